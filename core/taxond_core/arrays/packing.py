"""The binary form of a value that holds arrays. Nothing in it is ever run, so it is safe to read."""

from typing import Any

import msgspec
import numpy as np

from taxond_core.kernel import Array

_ALIGNMENT = 8


def pack(value: object) -> memoryview:
    """Every array's data, then a MessagePack description that points into it, then that description's length."""
    parts: list[Array] = []

    def append(array: Array) -> Any:
        start = sum(map(len, parts))
        parts.extend((array.ravel().view(np.uint8), np.zeros(-array.nbytes % _ALIGNMENT, np.uint8)))
        return array.dtype.str, array.shape, start

    description = msgspec.msgpack.encode(value, enc_hook=append)
    return np.concatenate([*parts, np.frombuffer(description + len(description).to_bytes(8), np.uint8)]).data


def unpack[Value](data: bytes | bytearray | memoryview, kind: type[Value]) -> Value:
    """The arrays are views of `data` if it is writable, so loading takes no second copy."""
    # Numba would compile every kernel a second time for read-only arrays.
    buffer = memoryview(bytearray(data) if memoryview(data).readonly else data)

    def view(_: type, place: Any) -> Array:
        dtype, shape, start = place
        return np.frombuffer(buffer, dtype, int(np.prod(shape)), start).reshape(shape)

    return msgspec.msgpack.decode(buffer[-8 - int.from_bytes(buffer[-8:]) : -8], type=kind, dec_hook=view)
