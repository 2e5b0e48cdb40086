"""Mends for kafka-python 3.0.13, which is pinned for their sake."""

import logging
import ssl
from typing import Any

from kafka import errors
from kafka.net import transport
from kafka.protocol.frame import KafkaBytes


def keep_joining(consumer: Any) -> None:
    """A group join that outlasts one poll is otherwise never taken up again, and the consumer stalls with no error."""
    coordinator, need_rejoin = consumer._coordinator, consumer._coordinator.need_rejoin
    coordinator.need_rejoin = lambda: coordinator.rejoining or need_rejoin()


def drain_before_fetching(consumer: Any) -> None:
    """A response that lands just before a fetch leaves it only the idle partitions, for which it waits in vain."""
    fetcher, send = consumer._fetcher, consumer._fetcher._send_fetches_async

    async def send_if_drained() -> Any:
        return [] if fetcher._completed_fetches else await send()

    fetcher._send_fetches_async = send_if_drained


def is_joining(consumer: Any) -> bool:
    return bool(consumer._coordinator.need_rejoin())


def positions(consumer: Any) -> dict[Any, int]:
    """The positions that are known. `position()` would block on the others."""
    states = consumer._subscription.assignment.copy().items()
    return {partition: state.position.offset for partition, state in states if state.position is not None}


class _BootstrapFailures(logging.Handler):
    """The library only logs why a first connection failed, and then raises a bare timeout."""

    latest: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection"):
            failure = next((part for part in record.args or () if isinstance(part, Exception)), None)
            # The last attempt is cut short by the deadline, which says nothing of why the others failed.
            cut_short = isinstance(failure, errors.RequestTimedOutError | errors.KafkaTimeoutError)
            # A broker hangs up after refusing a login, and that may be noticed first.
            if not cut_short and not isinstance(self.latest, errors.SaslAuthenticationFailedError):
                self.latest = failure


def _receive(connection: Any) -> tuple[bytes, Exception | None]:
    """The library reads 4 KiB at a time, which for whole pages costs a tenth of a worker's time."""
    pieces = []
    try:
        while piece := connection._sock.recv(2**18):
            pieces.append(piece)
        # The library drops what comes with a failure, such as a broker's last word on a wrong password.
        failure = None if pieces else errors.KafkaConnectionError("socket disconnected")
    except (BlockingIOError, InterruptedError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        failure = None
    except Exception as error:
        failure = errors.KafkaConnectionError(error)
    return b"".join(pieces), failure


def _read(frame: Any, size: int | None = None) -> bytes:
    """The library copies a response twice here."""
    start = frame.tell()
    frame.seek(len(frame) if size is None else min(start + size, len(frame)))
    return bytes(memoryview(frame)[start : frame.tell()])


KafkaBytes.read = _read
transport.KafkaTCPTransport._sock_recv = transport.KafkaSSLTransport._sock_recv = _receive

bootstrap_failures = _BootstrapFailures()
_manager_log = logging.getLogger("kafka.net.manager")
_manager_log.addHandler(bootstrap_failures)
_manager_log.setLevel(logging.WARNING)
_manager_log.propagate = False
