"""Kafka's default partitioner for many keys at once, so that a page lands where any other client would put it."""

from collections.abc import Sequence

import numpy as np

from taxond_core.kernel import Array, kernel, offsets

_SEED, _MULTIPLIER, _LOW_32 = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def partitions_of(keys: Sequence[bytes], count: int) -> Array:
    starts = offsets(np.fromiter(map(len, keys), np.int64, len(keys)))
    return np.asarray((_murmur2(np.frombuffer(b"".join(keys), np.uint8), starts) & 0x7FFFFFFF) % count)


@kernel
def _murmur2(data: Array, starts: Array) -> Array:
    hashes = np.empty(len(starts) - 1, np.int64)
    for key in range(len(hashes)):
        end = starts[key + 1]
        state = _SEED ^ (end - starts[key])
        for at in range(starts[key], end, 4):
            word = 0
            for byte in range(min(4, end - at)):
                word |= data[at + byte] << 8 * byte
            if end - at >= 4:
                word = word * _MULTIPLIER & _LOW_32
                state = (state * _MULTIPLIER ^ (word ^ word >> 24) * _MULTIPLIER) & _LOW_32
            else:
                state = (state ^ word) * _MULTIPLIER & _LOW_32
        state = (state ^ state >> 13) * _MULTIPLIER & _LOW_32
        hashes[key] = state ^ state >> 15
    return hashes
