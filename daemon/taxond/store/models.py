"""The published model: a base in compressed pieces, its patches, the manifest over both, and the lease."""

import asyncio
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched
from typing import Any

import msgspec
import numpy as np
import zstandard
from xxhash import xxh3_64_hexdigest

from taxond.store.connection import SMALL_WRITES, Command, Store
from taxond.store.summary import Summary
from taxond_core.kernel import Array
from taxond_core.models.options import ModelOptions

_PIECE_BYTES, _PIECES_AT_ONCE = 2**21, 4
# Most of a base is 4-byte numbers, which compress to about half once like bytes stand together.
_NUMBER_BYTES = 4
# Before the first piece of a patch: its checksum and its size.
_PATCH_HEADER = struct.Struct("<16sQ")


class Manifest(msgspec.Struct, frozen=True):
    # The Unix time at which it was published, so that no number is used twice, even after a restore.
    version: int
    format: int
    options: ModelOptions
    # The fitter that made the base. Only that one can patch it.
    maker: str
    # The base's checksum, size and pages, and how many patches follow it.
    base: str
    base_bytes: int
    base_pages: int
    fit_seconds: float
    patches: int
    pages: int
    choices: int
    # The summary's fields of these names, as it reflects them.
    knowledge: str
    lessons: int
    taxonomy_edit: str


def manifest_in(summary: Summary) -> Manifest | None:
    return msgspec.json.decode(summary.manifest, type=Manifest) if summary.manifest else None


def upcoming_in(summary: Summary) -> Manifest | None:
    return msgspec.json.decode(summary.upcoming, type=Manifest) if summary.upcoming else None


def is_stale(manifest: Manifest | None, summary: Summary) -> bool:
    return summary.knowledge != (manifest.knowledge if manifest else Summary().knowledge)


def checksum(data: bytes | memoryview) -> str:
    return xxh3_64_hexdigest(data)


async def upload_base(store: Store, maker: str, data: memoryview) -> None:
    """No worker reads it until `announce` or `publish` names it. One that is abandoned goes before the next fit."""
    async with store.redis() as client:
        await client.sadd(store.key("bases"), maker)
        try:
            for number, piece in enumerate(_pieces(np.frombuffer(data, np.uint8))):
                await client.hset(_model_key(store, maker), number, _compressed(piece))
        except Exception:
            # If Redis is full, half a model must not keep it so.
            await client.unlink(_model_key(store, maker))
            raise


async def announce(store: Store, epoch: str, manifest: Manifest) -> None:
    """Tell the workers of a base that has been uploaded, ahead of the switch to it."""
    await store.write({"epoch": epoch}, store.setting(upcoming=msgspec.json.encode(manifest)), even_if_full=True)


async def publish(store: Store, seen: Summary, holder: str, manifest: Manifest, patches: Sequence[bytes]) -> bool:
    """Switch to the manifest, whose last patches these are. False if the lease or the model changed hands."""
    expected = {"epoch": seen.epoch, "lease": holder, "manifest": seen.manifest}
    commands: list[Command] = []
    for number, patch in enumerate(patches, manifest.patches - len(patches)):
        for field, piece in _patch_pieces(number, patch):
            # A bulk load makes patches of many megabytes, which would hold Redis up. Only the last piece waits.
            if commands and not await store.write(expected, commands.pop()):
                return False
            commands.append(("HSET", _model_key(store, manifest.maker), field, piece))
    switch = store.setting(manifest=msgspec.json.encode(manifest))
    if (served := manifest_in(seen)) is None or served.maker != manifest.maker:
        commands.append(store.setting(upcoming=""))
    return await store.write(expected, *commands, switch, even_if_full=not patches)


async def drop_unused_bases(store: Store, holder: str) -> None:
    """All but the one that is being served, unless the lease has changed hands."""
    summary, (makers,) = await store.read(("SMEMBERS", store.key("bases")))
    served = manifest_in(summary)
    for maker in {maker.decode() for maker in makers} - {served.maker if served else ""}:
        drop = ("UNLINK", _model_key(store, maker)), ("SREM", store.key("bases"), maker), store.setting(upcoming="")
        await store.write({"manifest": summary.manifest, "lease": holder}, *drop, even_if_full=True)


async def download_base(store: Store, manifest: Manifest) -> memoryview | None:
    """None if it has been replaced meanwhile, or is damaged."""
    data = np.zeros(manifest.base_bytes, np.uint8)
    waiting = list(enumerate(_pieces(data)))

    async def download_some() -> None:
        async with store.redis() as client:
            while waiting:
                number, piece = waiting.pop()
                if (compressed := await client.hget(_model_key(store, manifest.maker), number)) is None:
                    return
                await asyncio.to_thread(_decompress, compressed, piece)

    try:
        await asyncio.gather(*[download_some() for _ in range(_PIECES_AT_ONCE)])
    finally:
        # If one has failed, the others stop too.
        waiting.clear()
    return data.data if await asyncio.to_thread(checksum, data.data) == manifest.base else None


async def download_patches(store: Store, manifest: Manifest, first: int) -> Sequence[bytes] | None:
    """The patches from this number on, or None as for a base."""
    patches, key, numbers = [], _model_key(store, manifest.maker), range(first, manifest.patches)
    async with store.redis() as client:
        for some in batched(numbers, 16, strict=False):
            for number, value in zip(some, await client.hmget(key, [_patch_field(n) for n in some]), strict=True):
                if (patch := await _whole_patch(client, key, number, value)) is None:
                    return None
                patches.append(patch)
    return patches


async def _whole_patch(client: Any, key: str, number: int, first_piece: bytes | None) -> bytes | None:
    """Fetches its other pieces. None if one is missing or damaged."""
    if first_piece is None or len(first_piece) < _PATCH_HEADER.size:
        return None
    expected, size = _PATCH_HEADER.unpack_from(first_piece)
    pieces = [first_piece[_PATCH_HEADER.size :]]
    for start in range(_PIECE_BYTES, size, _PIECE_BYTES):
        if (piece := await client.hget(key, _patch_field(number, start))) is None:
            return None
        pieces.append(piece)
    patch = b"".join(pieces)
    return patch if checksum(patch).encode() == expected else None


async def withdraw(store: Store, seen: Summary) -> None:
    """Take back a manifest whose model cannot be read, so that the fitter makes another."""
    await store.write({"manifest": seen.manifest}, store.setting(manifest=""), even_if_full=True)


async def hold_lease(store: Store, holder: str, seconds: float) -> bool:
    """Take or renew the lease. With 0 seconds, give it up."""
    return bool(await store.run("lease", SMALL_WRITES, holder, int(seconds * 1000)))


def _model_key(store: Store, maker: str) -> str:
    return store.key(f"base:{maker}")


def _patch_field(number: int, start: int = 0) -> str:
    return f"patch {number} from {start}" if start else f"patch {number}"


def _patch_pieces(number: int, patch: bytes) -> Iterator[tuple[str, bytes]]:
    yield _patch_field(number), _PATCH_HEADER.pack(checksum(patch).encode(), len(patch)) + patch[:_PIECE_BYTES]
    for start in range(_PIECE_BYTES, len(patch), _PIECE_BYTES):
        yield _patch_field(number, start), patch[start : start + _PIECE_BYTES]


def _pieces(data: Array) -> list[Array]:
    return [data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES)]


def _planes(piece: Array) -> list[Array]:
    return [piece[first::_NUMBER_BYTES] for first in range(_NUMBER_BYTES)]


def _compressed(piece: Array) -> bytes:
    return zstandard.compress(np.concatenate(_planes(piece)).data, 1)


def _decompress(compressed: bytes, piece: Array) -> None:
    """Damage leaves the piece wrong, which the base's checksum shows."""
    with suppress(zstandard.ZstdError), zstandard.ZstdDecompressor().stream_reader(compressed) as reader:
        for plane in _planes(piece):
            found = np.frombuffer(reader.read(len(plane)), np.uint8)
            plane[: len(found)] = found
