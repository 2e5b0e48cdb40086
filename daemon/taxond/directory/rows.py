"""A page's row in the index: where its entry is, and enough to list and search it. It holds no text, only hashes."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from taxond.directory.entries import Entry, EntryStatus
from taxond_core.kernel import Array, kernel
from taxond_core.pages.messages import NEVER, Version
from taxond_core.pages.page import Reading
from taxond_core.text.words import BLANK, BODY, DESCRIPTION, FIELDS, TAB, TITLE, URL, split_pages

STATUSES: tuple[EntryStatus, ...] = get_args(EntryStatus)
_STATUS_NUMBERS = {status: number for number, status in enumerate(STATUSES)}
# The distinct words by which a page can be found. Its title gets half of them, and more if its URL has few.
SEARCH_WORDS = 24
_SLASH = ord("/")


class Head(NamedTuple):
    """The fixed part of a row. The hashes of its words follow, in 4 bytes each, and then its nodes' in 8."""

    partition: int
    offset: int
    # The version of the entry's text, or zeros.
    time: int
    sent_at: int
    position: int
    # When the page's last message was read.
    seen_at: float
    status: int
    # An editor has set the page aside, until its content changes.
    dismissed: bool
    # The node that ranks first.
    first: int
    probability: float
    novelty: float
    site: int
    url: int
    content: int
    words: int

    @property
    def version(self) -> Version:
        return (self.time, self.sent_at, self.position) if self.content else NEVER


_CODES = "HqqqqdB?QeeIIIB"
_HEAD = struct.Struct("<" + _CODES)
HEAD_TYPE = np.dtype([(name, "<" + code) for name, code in zip(Head._fields, _CODES, strict=True)])


class Indexed(NamedTuple):
    """What a row is made from."""

    entry: Entry
    words: bytes
    seen_at: float
    before: Head | None


def head_of(row: bytes) -> Head:
    return Head._make(_HEAD.unpack_from(row))


def with_head(row: bytes, head: Head) -> bytes:
    return _HEAD.pack(*head) + row[_HEAD.size :]


def make_rows(pages: Sequence[Indexed], places: Sequence[tuple[int, int]]) -> list[bytes]:
    """`places` are the partitions and offsets of the pages' entries."""
    hashes, counts, urls = _search_hashes([page.words for page in pages])
    flat, rows = hashes.tobytes(), []
    starts = range(0, len(flat), 4 * SEARCH_WORDS)
    columns = pages, places, starts, counts.tolist(), urls.tolist()
    for (entry, words, seen_at, before), place, start, count, url in zip(*columns, strict=True):
        content = xxh32_intdigest(words) | 1 if entry.state.version else 0
        first = entry.ranking[0] if entry.ranking else None
        head = _HEAD.pack(
            *place,
            *(entry.state.version or (0, 0, 0)),
            seen_at,
            _STATUS_NUMBERS[entry.status],
            before is not None and before.dismissed and before.content == content,
            node_hash(first.id) if first else 0,
            first.probability if first else 0,
            entry.novelty or 0,
            site_hash(entry.url),
            url,
            content,
            count,
        )
        rows.append(b"".join([head, flat[start : start + 4 * count], *[node_code(node.id) for node in entry.nodes]]))
    return rows


def node_hash(node_id: str) -> int:
    return xxh3_64_intdigest(node_id.encode())


@lru_cache(2**14)
def node_code(node_id: str) -> bytes:
    return node_hash(node_id).to_bytes(8, "little")


def site_hash(url: str | None) -> int:
    return xxh32_intdigest(url.partition("//")[2].partition("/")[0].lower().encode()) if url else 0


def query_hashes(query: str) -> tuple[Array, int]:
    """The hashes of a query's words, and its hash as a whole URL."""
    as_url = Reading("", query.strip())
    as_words = as_url if "://" in query else Reading("", title=query)
    hashes, counts, urls = _search_hashes(split_pages([as_words, as_url]))
    return hashes[0, : counts[0]], int(urls[1])


def _search_hashes(pages: Sequence[bytes]) -> tuple[Array, Array, Array]:
    text = np.frombuffer(b"".join([page or b"\t" * FIELDS for page in pages]), np.uint8)
    hashes = np.zeros((len(pages), SEARCH_WORDS), np.uint32)
    counts, urls = np.zeros(len(pages), np.uint8), np.zeros(len(pages), np.uint32)
    _hash_words(text, hashes, counts, urls)
    return hashes, counts, urls


@kernel
def _hash_words(text: Array, hashes: Array, counts: Array, urls: Array) -> None:
    """For each page, the FNV-1a hashes of the distinct words of its title and URL, and one of its URL's in order."""
    found = np.empty(256, np.uint32)
    at = 0
    for page in range(len(counts)):
        count = in_title = 0
        for field in range(FIELDS):
            word, length = 0x811C9DC5, 0
            while True:
                byte = text[at]
                at += 1
                if field in (DESCRIPTION, BODY):
                    pass
                elif byte > BLANK and byte != _SLASH:
                    word, length = (word ^ byte) * 0x01000193 & 0xFFFFFFFF, length + 1
                elif length:
                    if field == URL:
                        urls[page] = (urls[page] * 31 + word) & 0xFFFFFFFF
                    is_new = count < len(found)
                    for place in range(count):
                        is_new &= found[place] != word
                    if is_new:
                        found[count], count = word, count + 1
                    word, length = 0x811C9DC5, 0
                if byte == TAB:
                    break
            in_title = count if field == TITLE else in_title
        of_title = min(in_title, max(SEARCH_WORDS // 2, SEARCH_WORDS - (count - in_title)))
        counts[page] = min(count, SEARCH_WORDS)
        for place in range(min(count, SEARCH_WORDS)):
            hashes[page, place] = found[place if place < of_title else place - of_title + in_title]
