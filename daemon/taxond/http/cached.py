"""Keeps costly figures, so that any number of open dashboards takes only a small share of a worker's time."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

# A value is kept for so many times as long as it took to make. One that is nearly free is not kept at all.
_REST_FACTOR, _FREE_SECONDS = 10, 0.05
_PATIENCE_SECONDS = 0.2
# A value is dropped after so many times the longest that it may be kept.
_IDLE_FACTOR = 5


class Cached[T]:
    def __init__(self, make: Callable[[], Coroutine[Any, Any, T]], most_seconds: float = 10) -> None:
        self._make, self._most_seconds = make, most_seconds
        self._making: asyncio.Task[T] | None = None
        self._value: T | None = None
        self._expires_at = 0.0
        self._dropping: asyncio.TimerHandle | None = None

    async def get(self, patience: float | None = None) -> T:
        """While a slow successor is made, the last value is given. Raises TimeoutError if the first takes too long."""
        if self._value is not None and time.monotonic() < self._expires_at:
            return self._value
        if self._making is None or self._making.done():
            self._making = asyncio.create_task(self._renew())
            # Nobody may be waiting when it fails. The next caller then tries again.
            self._making.add_done_callback(lambda task: task.cancelled() or task.exception())
        making = self._making
        await asyncio.wait([making], timeout=patience if self._value is None else _PATIENCE_SECONDS)
        if making.done():
            return making.result()
        if self._value is None:
            raise TimeoutError
        return self._value

    async def _renew(self) -> T:
        started_at = time.monotonic()
        try:
            self._value = await self._make()
        except Exception:
            self._value = None
            raise
        seconds = time.monotonic() - started_at
        self._expires_at = time.monotonic() + min(_REST_FACTOR * (seconds - _FREE_SECONDS), self._most_seconds)
        if self._dropping is not None:
            self._dropping.cancel()
        self._dropping = asyncio.get_running_loop().call_later(_IDLE_FACTOR * self._most_seconds, self._drop)
        return self._value

    def _drop(self) -> None:
        """What nobody asks for any more must not be served much later, nor keep a forgotten page's text."""
        self._value = None
        if self._making is not None and self._making.done():
            self._making = None
