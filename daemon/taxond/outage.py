"""The error for a server that cannot do its job just now."""

import asyncio
from collections.abc import Awaitable, Callable

from taxond_core.errors import TaxondError

RETRY_SECONDS = 0.5
UNREACHABLE = "cannot be reached"


class Outage(TaxondError):
    """No record is at fault. A worker waits and tries again; a command gives up."""

    def __init__(self, server: str, message: str) -> None:
        super().__init__(message)
        self.server = server

    @property
    def is_unreachable(self) -> bool:
        """As opposed to a server that answers, and refuses."""
        return UNREACHABLE in str(self)


async def persistently[T](attempt: Callable[[], Awaitable[T]], notice: Callable[[Outage], None] = lambda _: None) -> T:
    """Try until no outage is in the way."""
    while True:
        try:
            return await attempt()
        except Outage as outage:
            notice(outage)
            await asyncio.sleep(RETRY_SECONDS)
