"""TLS, SASL, passwords and rights, each against the real server."""

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka import KafkaAdminClient
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from harness import Deployment, taxond, write_lines
from sample_pages import pages
from taxond.local import KafkaServer, RedisServer, free_port


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """Servers, and the settings of a user who may read and write topics but not create them."""
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA()
    ca, pem = folder / "ca.pem", folder / "server.pem"
    authority.cert_pem.write_to_path(ca)
    key = folder / "key.pem"
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem)
    key.write_bytes(_pkcs8(certificate.private_key_pem.bytes()) + certificate.cert_chain_pems[0].bytes())
    kafka_port, redis_port = free_port(), free_port()
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(key),
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule "
        'required user_ann="kafka-secret";',
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    options = ["--tls-port", str(redis_port), "--tls-cert-file", str(pem), "--tls-key-file", str(pem)]
    options += ["--tls-auth-clients", "no", "--requirepass", "redis-secret"]
    with (
        KafkaServer(folder / "kafka", {"SASL_SSL": kafka_port}, properties) as kafka,
        RedisServer(folder / "redis", options) as redis,
    ):
        admin = KafkaAdminClient(bootstrap_servers=kafka.wait().address)
        rights = [
            (ACLOperation.READ, ResourceType.TOPIC),
            (ACLOperation.WRITE, ResourceType.TOPIC),
            (ACLOperation.READ, ResourceType.GROUP),
        ]
        admin.create_acls(
            [ACL("User:ann", "*", right, ACLPermissionType.ALLOW, ResourcePattern(kind, "*")) for right, kind in rights]
        )
        admin.close()
        redis.wait().url = f"rediss://:redis-secret@127.0.0.1:{redis_port}?ssl_ca_certs={ca}"
        settings = {"kafka": f"127.0.0.1:{kafka_port}", "kafka_protocol": "SASL_SSL", "kafka_ca": ca}
        yield kafka, redis, settings | {"kafka_username": "ann", "kafka_password": "kafka-secret", "redis": redis.url}


def _pkcs8(pem):
    key = serialization.load_pem_private_key(pem, None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def test_the_job_runs_over_tls_and_sasl_with_no_right_to_create_topics(secure, tmp_path):
    kafka, redis, settings = secure
    with Deployment(tmp_path, kafka, redis) as deployment:
        worker = deployment.start(**settings, log_level="debug")
        given = [*pages(50), *pages(5, labelled=False, prefix="q")]
        deployment.run("feed", write_lines(tmp_path / "pages.jsonl", given))
        deployment.assert_nothing_lost(given)
        assert "-secret" not in worker.log + str(worker.status) + worker.call("/metrics")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "may not create it"),
        ({"kafka_password": "wrong-secret"}, "TAXOND_KAFKA_PASSWORD"),
        ({"kafka_ca": ""}, "certificate"),
        ({"redis": "wrong"}, "refused the login"),
    ],
)
def test_a_refusal_is_one_line_without_the_secret(secure, change, message):
    _, redis, settings = secure
    settings = (
        settings
        | change
        | {"redis": redis.url.replace("redis-secret", "wrong-secret") if "redis" in change else redis.url}
    )
    environment = {f"TAXOND_{name.upper()}": str(value) for name, value in settings.items()}
    (line,) = taxond("run", "--http", "127.0.0.1:0", environment=environment, status=1).stderr.splitlines()
    assert message in line
    assert "-secret" not in line
