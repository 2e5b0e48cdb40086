"""Keeps the management of memory from costing a fit much time or space."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def give_back_memory() -> None:
    """GNU's allocator keeps what many small arrays have freed, although no large array can use it."""
    if _trim is not None:
        _trim(0)


@contextmanager
def without_collections() -> Iterator[None]:
    """For work that makes many objects and no cycles. A collection would only walk all of the caller's pages."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
