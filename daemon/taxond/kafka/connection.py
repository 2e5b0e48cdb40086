"""Makes kafka-python clients with safe settings, and puts their errors into words."""

import logging
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaConsumer, TopicPartition, errors

from taxond.kafka import patches
from taxond.kafka.records import PollBudget, Record
from taxond.outage import UNREACHABLE, Outage
from taxond.settings import Settings
from taxond_core import limits
from taxond_core.errors import TaxondError

# Room for the largest record, with its key and headers.
MESSAGE_BYTES = limits.RECORD_BYTES + 2**20
REQUEST_MS = 10_000
_PATIENCE_SECONDS = 5


patches.allow_empty_control_batches()
patches.allow_any_header_name()
patches.bound_decompression()
patches.read_before_hanging_up()


class _BootstrapFailures(logging.Handler):
    """kafka-python only logs why a first connection failed, and then raises a bare timeout."""

    latest: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        failure = next((part for part in record.args or () if isinstance(part, Exception)), None)
        if str(record.msg).startswith("Bootstrap connection"):
            # The last attempt is cut short by the deadline, which says nothing of why the others failed.
            cut_short = isinstance(failure, errors.RequestTimedOutError | errors.KafkaTimeoutError)
            # A broker hangs up after refusing a login, and that may be noticed first.
            if not cut_short and not isinstance(self.latest, errors.SaslAuthenticationFailedError):
                self.latest = failure


_bootstrap_failures = _BootstrapFailures()
_manager_log = logging.getLogger("kafka.net.manager")
_manager_log.addHandler(_bootstrap_failures)
_manager_log.setLevel(logging.WARNING)
_manager_log.propagate = False


def client_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": [broker.strip() for broker in settings.kafka.split(",") if broker.strip()],
        "client_id": settings.name,
        "security_protocol": settings.kafka_protocol,
        "bootstrap_timeout_ms": 5000,
        "request_timeout_ms": REQUEST_MS,
        "reconnect_backoff_max_ms": 1000,
    }
    if settings.kafka_protocol.endswith("SSL"):
        options["ssl_context"] = _tls(settings)
    if settings.kafka_protocol.startswith("SASL"):
        if not (settings.kafka_username and settings.kafka_password):
            raise TaxondError("SASL needs credentials; set TAXOND_KAFKA_USERNAME and TAXOND_KAFKA_PASSWORD")
        options["sasl_mechanism"] = settings.kafka_mechanism
        options["sasl_plain_username"], options["sasl_plain_password"] = (
            settings.kafka_username,
            settings.kafka_password,
        )
    return options


class Consumer(KafkaConsumer):  # type: ignore[misc]
    """Reads only committed records, commits nothing by itself, and holds a bounded amount of what it polls."""

    def __init__(self, settings: Settings, **options: Any) -> None:
        self._budget = PollBudget()
        defaults = {
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            "fetch_max_bytes": 8 * 2**20,
            "max_partition_fetch_bytes": 2 * 2**20,
            "value_deserializer": self._budget,
        }
        with kafka_errors(settings):
            super().__init__(**client_options(settings) | defaults | options)
        patches.drain_before_fetching(self)

    def take(self, timeout_ms: int, most: int = 1000) -> dict[TopicPartition, list[Record]]:
        self._budget.spent = 0
        return dict(self.poll(timeout_ms, most))

    def leave(self) -> None:
        self.close(autocommit=False, timeout_ms=2000)


@contextmanager
def kafka_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        raise Outage("kafka", f"Kafka at {settings.kafka} {_problem(error)}") from error


def ask[T](settings: Settings, request: Callable[[], T]) -> T:
    """Make a request, again for a few seconds while it fails in a way that passes, as in a change of leader."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with kafka_errors(settings):
        while True:
            try:
                return request()
            # A partition that has no leader just now is said to have one that is unknown.
            except errors.RetriableError, errors.UnknownBrokerIdError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)


def _problem(error: Exception) -> str:
    if "Unable to bootstrap" in str(error):
        error = _bootstrap_failures.latest or error
    said = " ".join(str(error).split())[:200] or type(error).__name__
    if isinstance(error, errors.AuthorizationError):
        return f"denied access ({said}); grant this user read and write on taxond's topics and read on its group"
    if isinstance(error, errors.SaslAuthenticationFailedError):
        return "refused the login; check TAXOND_KAFKA_USERNAME, TAXOND_KAFKA_PASSWORD and TAXOND_KAFKA_MECHANISM"
    if isinstance(error, errors.InvalidSessionTimeoutError):
        return "refused the session timeout; keep TAXOND_SESSION_TIMEOUT_SECONDS within the broker's limits"
    if isinstance(error, errors.MessageSizeTooLargeError | errors.RecordListTooLargeError):
        return "refused a record as too large; raise the topic's max.message.bytes"
    if "certificate" in said.lower():
        return f"could not agree on TLS ({said}); check TAXOND_KAFKA_CA and TAXOND_KAFKA_CERTIFICATE"
    unanswered = isinstance(error, errors.KafkaConnectionError | errors.RequestTimedOutError)
    if isinstance(error, errors.BrokerResponseError) and not unanswered:
        return f"refused a request ({said}); see the broker's log"
    return f"{UNREACHABLE} ({said}); check that it runs, and TAXOND_KAFKA with its protocol and credentials"


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca)
        if settings.kafka_certificate:
            context.load_cert_chain(settings.kafka_certificate)
    except OSError as error:
        raise TaxondError(
            f"cannot load TAXOND_KAFKA_CA or TAXOND_KAFKA_CERTIFICATE ({error}); give PEM files"
        ) from None
    return context
