"""What the compiled hot loops share: their decorators, their array type and a few helpers."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[Any]


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk, and release the GIL."""
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a kernel's small helpers, where a call would cost more than the work."""
    return cast(Callable[P, R], numba.njit(inline="always", error_model="numpy")(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts loading an entry into the cache. The index may be out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        # For reading, into every level, as data.
        builder.call(function, [address, cgutils.int32_t(0), cgutils.int32_t(3), cgutils.int32_t(1)])
        return context.get_dummy_value()

    return numba.types.void(array, numba.types.int64), generate


@inline
def mix(first: Any, second: Any) -> Any:
    """A well-spread, non-zero 64-bit hash of two 64-bit values, in order."""
    value = (np.uint64(first) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(second)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)
    return (value ^ (value >> np.uint64(29))) | np.uint64(1 << 63)


def offsets(lengths: Any) -> Array:
    """Where each row starts in a flat array, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def row_numbers(starts: Array) -> Array:
    """The row of each entry in a flat array."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


@inline
def keep_best(values: Array, items: Array, count: int, value: Any, item: Any) -> int:
    """Insert into a list that is sorted best first, dropping the worst if it is full. Returns the new count."""
    at = min(count, len(values) - 1)
    while at and values[at - 1] < value:
        values[at], items[at] = values[at - 1], items[at - 1]
        at -= 1
    values[at], items[at] = value, item
    return min(count + 1, len(values))
