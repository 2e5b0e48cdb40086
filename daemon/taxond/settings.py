"""Every setting, defined once for flags, TAXOND_* variables and the TOML file."""

import difflib
import ipaddress
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import click
from click import FloatRange, IntRange

from taxond_core.errors import TaxondError
from taxond_core.models.options import DEFAULT_THRESHOLD, MEASURES, MODELS, ModelOptions

SERVERS, INPUT, MODEL, WORKER, SERVE, LOGS = "servers", "input", "model", "worker", "serve", "logs"
_PATH = click.Path(readable=False)


def _setting(
    group: str, default: Any, text: str, kind: Any = click.STRING, pattern: str = "", secret: bool = False
) -> Any:
    """`kind` is the click type that converts and completes a value, and `pattern` is what its text must match."""
    return field(
        default=default, repr=not secret, metadata={"group": group, "help": text, "kind": kind, "pattern": pattern}
    )


def _one_of(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


@dataclass(frozen=True)
class Settings:
    name: str = _setting(
        SERVERS, "taxond", "prefix of the topics, the group and the Redis keys", pattern=r"[\w.-]{1,200}"
    )
    data: str | None = _setting(SERVERS, None, "folder of a `taxond serve`, whose Kafka and Redis to use", _PATH)
    kafka: str = _setting(
        SERVERS, "localhost:9092", "Kafka brokers, as host:port,host:port", pattern=r"([^\s,/@]+:\d{1,5}(, ?|$))+"
    )
    kafka_protocol: str = _setting(
        SERVERS, "PLAINTEXT", "how to reach Kafka", _one_of("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
    )
    kafka_mechanism: str = _setting(
        SERVERS, "PLAIN", "SASL mechanism", _one_of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
    )
    kafka_username: str | None = _setting(SERVERS, None, "SASL user")
    kafka_password: str | None = _setting(SERVERS, None, "SASL password", secret=True)
    kafka_ca: str | None = _setting(
        SERVERS, None, "PEM file of the authority that signed the brokers' certificates", _PATH
    )
    kafka_certificate: str | None = _setting(SERVERS, None, "PEM file with a client certificate and its key", _PATH)
    redis: str = _setting(
        SERVERS,
        "redis://localhost:6379",
        "Redis URL: redis://, rediss://, unix:// or redis+sentinel://host:port,host:port/service",
        secret=True,
        pattern=r"(rediss?|unix)://\S+|rediss?\+sentinel://(\S*@)?[^\s/@]+/[^\s/?]+(/\d+)?(\?\S*)?",
    )

    format: str = _setting(INPUT, "taxond", "shape of the messages: a crawler preset or a field map's path")
    labels_at: str | None = _setting(INPUT, None, "dotted path of the labels in a message")

    model: str = _setting(MODEL, "linear", "the kind of classifier", _one_of(*MODELS))
    measure: str | None = _setting(MODEL, None, "feature scoring measure, such as odds-ratio", _one_of(*MEASURES))
    vector_size: float | None = _setting(
        MODEL, None, "features kept, relative to those in a node's pages", FloatRange(0.0001, 100)
    )
    encoder: str | None = _setting(
        MODEL, None, "pretrained encoder: english, multilingual, a Hugging Face name or a folder"
    )
    threshold: float = _setting(
        MODEL, DEFAULT_THRESHOLD, "probability that a node needs to be assigned", FloatRange(0.05, 1)
    )

    inputs: str | None = _setting(
        WORKER, None, "more topics to read, as topic=format,topic=format", pattern=r"([\w.-]+(=[^,]+)?(, ?|$))+"
    )
    http: str = _setting(
        WORKER, "127.0.0.1:8080", "host:port of the dashboard, the API and the metrics", pattern=r"[^\s/]*:\d{1,5}"
    )
    token: str | None = _setting(WORKER, None, "secret that HTTP clients must send; required off loopback", secret=True)
    refresh_seconds: float = _setting(WORKER, 1, "shortest time between refreshes", FloatRange(0, 86400))
    session_timeout_seconds: float = _setting(
        WORKER, 20, "silence after which a worker's duties pass to others", FloatRange(1, 1800)
    )
    directory_pages: int = _setting(
        WORKER,
        1_000_000,
        "newest pages that Redis indexes for look-up; 0 turns the directory off",
        IntRange(0, 1_000_000_000),
    )
    partitions: int = _setting(WORKER, 6, "partitions of each topic that taxond creates", IntRange(1, 10000))

    disk_gb: float = _setting(
        SERVE,
        10,
        "size of the data folder above which the oldest handled records are deleted",
        FloatRange(0.001, 1_000_000),
    )

    log_format: str = _setting(LOGS, "text", "how to write logs", _one_of("text", "json"))
    log_level: str = _setting(
        LOGS, "info", "least severe messages to log", _one_of("debug", "info", "warning", "error")
    )

    @property
    def pages_topic(self) -> str:
        return f"{self.name}.pages"

    @property
    def assignments_topic(self) -> str:
        return f"{self.name}.assignments"

    @property
    def pending_topic(self) -> str:
        return f"{self.name}.pending"

    @property
    def dead_letters_topic(self) -> str:
        return f"{self.name}.dead-letters"

    @property
    def taxonomy_topic(self) -> str:
        return f"{self.name}.taxonomy"

    @property
    def directory_topic(self) -> str:
        return f"{self.name}.directory"

    @property
    def own_topics(self) -> tuple[str, ...]:
        """The topics that only taxond writes."""
        return (
            self.assignments_topic,
            self.pending_topic,
            self.dead_letters_topic,
            self.taxonomy_topic,
            self.directory_topic,
        )

    @property
    def input_formats(self) -> dict[str, str]:
        """Each input topic's format. The pages topic is always read, because labels from the API go there."""
        pairs = [entry.strip().partition("=") for entry in (self.inputs or "").split(",") if entry.strip()]
        formats = {self.pages_topic: self.format} | {topic: shape or self.format for topic, _, shape in pairs}
        if own := formats.keys() & set(self.own_topics):
            raise TaxondError(f"taxond writes {own.pop()}, so it cannot be an input; take it out of --inputs")
        return formats

    @property
    def model_options(self) -> ModelOptions:
        return ModelOptions(self.model, self.measure, self.vector_size, self.encoder or None)

    @property
    def http_address(self) -> tuple[str, int]:
        host, _, port = self.http.rpartition(":")
        return host.strip("[]") or "0.0.0.0", int(port)

    @property
    def redis_address(self) -> str:
        """The URL without its credentials, fit for messages."""
        scheme, _, rest = self.redis.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


class _Choice(NamedTuple):
    value: Any
    origin: str
    rank: int  # The lowest wins.


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def flag(setting: Field[Any]) -> str:
    return "--" + setting.name.replace("_", "-")


def variable(setting: Field[Any]) -> str:
    return "TAXOND_" + setting.name.upper()


def load_settings(
    flags: Mapping[str, Any], environment: Mapping[str, str], config: str | None, find_servers: bool = True
) -> Settings:
    """A flag wins over a variable, and a variable over the file. `find_servers` looks into the `data` folder."""
    config = config or environment.get("TAXOND_CONFIG")
    in_file = _read_file(config) if config else {}
    chosen = {}
    for setting in fields(Settings):
        offers = [
            (flag(setting), flags.get(setting.name)),
            (variable(setting), environment.get(variable(setting)) or None),
            (f"{setting.name} in {config}", in_file.get(setting.name)),
        ]
        for rank, (origin, value) in enumerate(offers):
            if value is not None:
                chosen[setting.name] = _Choice(_parse(setting, value, origin), origin, rank)
                break
    values = {name: choice.value for name, choice in chosen.items()}
    return Settings(**(_with_data_folder(values, chosen) if find_servers and "data" in values else values))


def as_variables(settings: Settings) -> dict[str, str]:
    """What gives a child process the same settings."""
    return {variable(s): str(value) for s in fields(Settings) if (value := getattr(settings, s.name)) is not None}


def _with_data_folder(values: dict[str, Any], chosen: Mapping[str, _Choice]) -> dict[str, Any]:
    """A folder names both servers, so it stands or yields as a whole. Half of another deployment would corrupt it."""
    from taxond.local.folder import DataFolder

    data, rivals = chosen["data"], [chosen[name] for name in ("kafka", "redis") if name in chosen]
    rival = min(rivals, key=lambda choice: choice.rank, default=None)
    if rival and rival.rank < data.rank:
        return values | {"data": None}
    service = DataFolder(data.value).running_service()
    for other in rivals:
        if other.rank == data.rank and other.value not in (service.kafka, service.redis):
            raise TaxondError(f"{data.origin} and {other.origin} name different servers; leave out one of them")
    # A name that is set more weakly than the folder was meant for other servers.
    own = {name: value for name, value in values.items() if name != "name" or chosen[name].rank <= data.rank}
    return service.shared_settings | own | service.connection


def misspelt_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Variables that are nearly a setting's. Others are let be, since Kubernetes makes TAXOND_* ones of its own."""
    known = [*map(variable, fields(Settings)), "TAXOND_CONFIG"]
    unknown = [name for name in environment if name.startswith("TAXOND_") and name not in known]
    return {name: near[0] for name in unknown if (near := difflib.get_close_matches(name, known, 1, 0.87))}


def _read_file(path: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise TaxondError(f"cannot read the settings in {path}: {error}") from None
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    known = [setting.name for setting in fields(Settings)]
    for key in values.keys() - set(known):
        raise TaxondError(
            f"{path} has no setting {key!r}; the nearest is {difflib.get_close_matches(key, known, 1, 0)[0]!r}"
        )
    return values


def _parse(setting: Field[Any], given: Any, origin: str) -> Any:
    kind, pattern = setting.metadata["kind"], setting.metadata["pattern"]
    text = ",".join(map(str, given)) if isinstance(given, list) else str(given)
    with suppress(click.BadParameter):
        value = kind.convert(text, None, None)
        # NaN passes every range, and is the one value that differs from itself.
        if value == value and (not pattern or re.fullmatch(pattern, text, re.ASCII)):
            return value
    if isinstance(kind, click.Choice):
        remedy = f"choose one of {', '.join(kind.choices)}"
    elif isinstance(kind, IntRange | FloatRange):
        remedy = f"give a {'whole ' * isinstance(kind, IntRange)}number from {kind.min} to {kind.max}"
    else:
        remedy = f"expected: {setting.metadata['help']}"
    raise TaxondError(f"{origin} is {repr(text) if setting.repr else 'not valid'}; {remedy}")
