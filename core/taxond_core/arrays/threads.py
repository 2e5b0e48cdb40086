"""Shares work among the cores. Kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from taxond_core.kernel import Array


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores[Part, Result](work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """The results, in the order of the parts."""
    if len(parts) < 2 or cores() == 1:
        return list(map(work, parts))
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, parts))


def at_once[Part, Result](first: Callable[[], Part], second: Callable[[], Result]) -> tuple[Part, Result]:
    """The results of two pieces of work that do not depend on each other."""
    if cores() == 1:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(second)
        return first(), other.result()


def stretches(starts: Array, size: int) -> list[slice]:
    """Cuts rows into at least one stretch of about `size` entries each, given where each row starts."""
    cuts = np.unique(np.searchsorted(starts[:-1], np.arange(0, starts[-1], size))).tolist()
    inner = [cut for cut in cuts if 0 < cut < len(starts) - 1]
    return [slice(first, end) for first, end in pairwise([0, *inner, len(starts) - 1])]
