"""What is wrong with this worker just now. Each change is logged once."""

import logging
import time

from taxond.outage import Outage
from taxond.worker import metrics

log = logging.getLogger(__name__)

_SERVERS = ("kafka", "redis", "state")
_REMINDER_SECONDS = 60


class Health:
    def __init__(self) -> None:
        self._outages: dict[str, Outage] = {}
        self._warnings: dict[str, str] = {}
        self._logged_at: dict[str, float] = {}
        for server in _SERVERS:
            metrics.OUTAGE.labels(server).set_function(lambda server=server: server in self.servers_down)  # type: ignore[misc]
        metrics.WARNINGS.set_function(lambda: len(self._warnings))

    @property
    def problems(self) -> list[str]:
        """What keeps the worker from being ready."""
        return sorted({str(outage) for outage in list(self._outages.values())})

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings.values())

    @property
    def servers_down(self) -> set[str]:
        return {outage.server for outage in list(self._outages.values())}

    def held_up(self, part: str, outage: Outage) -> None:
        self._outages[part] = outage
        self._log(outage.server, f"paused: {outage}")

    def working(self, part: str) -> None:
        outage = self._outages.pop(part, None)
        if outage and outage.server not in self.servers_down:
            self._logged_at.pop(outage.server, None)
            log.info("resumed: the problem with %s is over", outage.server)

    def warn(self, subject: str, message: str | None) -> None:
        """Raise a warning, or withdraw it with None."""
        if message is None:
            self._warnings.pop(subject, None)
        else:
            self._warnings[subject] = message
            self._log(subject, message)

    def _log(self, subject: str, message: str) -> None:
        if time.monotonic() > self._logged_at.get(subject, -_REMINDER_SECONDS) + _REMINDER_SECONDS:
            self._logged_at[subject] = time.monotonic()
            log.error("%s", message)
