"""Per-node word counts. They are kept at the node that a page was filed in."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import suppress
from itertools import chain
from zlib import crc32

import msgspec
import numpy as np

from taxond_core.arrays.threads import on_all_cores, stretches
from taxond_core.counts.tally import NO_SPELLINGS, OCCURRENCES, PAGES, Tally, sum_groups, tally_counts, tally_pages
from taxond_core.kernel import offsets
from taxond_core.pages.examples import Example
from taxond_core.text.stop_words import mark_always_silent

COUNTS_FORMAT = 2
# Small enough for the arrays in between to stay in the processor's cache.
_BYTES_AT_ONCE = 1 << 18


class WordCounts(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How often each word occurs on some pages, and on how many of them. A change to counts has the same form."""

    size: int = 0  # the number of pages
    words: int = 0  # the number of words on them
    spellings: bytes = NO_SPELLINGS
    numbers: bytes = b""

    @property
    def occurrences(self) -> dict[bytes, int]:
        return self._by_word(OCCURRENCES)

    @property
    def pages(self) -> dict[bytes, int]:
        """On how many pages each word is. A page counts twice for a word that is in both its text and its URL."""
        return self._by_word(PAGES)

    def _by_word(self, column: int) -> dict[bytes, int]:
        sums: Counter[bytes] = Counter()
        for word, count in zip(self.spellings.split(), tally_of([self]).numbers[:, column].tolist(), strict=True):
            sums[word] += count
        return {word: count for word, count in sums.items() if count}


NO_COUNTS = WordCounts()
# Counts that stand for their sum. Reading them one after the other costs less than summing them first.
Parts = Sequence[WordCounts]
_decode = msgspec.msgpack.Decoder(tuple[int, WordCounts]).decode


def tally_of(counts: Sequence[WordCounts]) -> Tally:
    return tally_counts([part.spellings for part in counts], [part.numbers for part in counts])


def count_groups(groups: Sequence[tuple[Sequence[bytes], Sequence[bytes]]]) -> list[WordCounts]:
    """For each pair of added and removed pages, the counts of the first less those of the second."""

    def count(stretch: slice) -> list[WordCounts]:
        some = groups[stretch]
        sums = _signed_sums(tally_pages(list(chain.from_iterable(chain.from_iterable(some)))), some)
        return [WordCounts(len(added) - len(removed), *rest) for (added, removed), rest in zip(some, sums, strict=True)]

    return _in_pieces(count, [sum(map(len, added)) + sum(map(len, removed)) for added, removed in groups])


def total(added: Iterable[WordCounts], removed: Iterable[WordCounts] = ()) -> WordCounts:
    """The sum, without the words whose counts come to nothing."""
    return totals([(list(added), list(removed))])[0]


def totals(groups: Sequence[tuple[Parts, Parts]]) -> list[WordCounts]:
    """Many sums in one call, which is far quicker than a call for each."""

    def add_up(stretch: slice) -> list[WordCounts]:
        some = groups[stretch]
        sums = _signed_sums(tally_of(list(chain.from_iterable(chain.from_iterable(some)))), some)
        return [
            WordCounts(size_of(added) - size_of(removed), *rest)
            for (added, removed), rest in zip(some, sums, strict=True)
        ]

    return _in_pieces(add_up, [sum([len(part.spellings) for part in added]) for added, _ in groups])


def pieces_of(nodes: Sequence[Parts]) -> list[slice]:
    """Cuts many nodes' counts into runs that are good to read at once."""
    return stretches(offsets([sum([len(part.spellings) for part in parts]) for parts in nodes]), _BYTES_AT_ONCE)


def tally_of_parts(nodes: Sequence[Parts]) -> Tally:
    """Each node is one member, which has a word once for each of its parts that has it. Silent words are marked."""
    text, tokens, numbers = tally_of(list(chain.from_iterable(nodes)))
    mark_always_silent(tokens)
    return Tally(text, tokens._replace(starts=tokens.starts[offsets(list(map(len, nodes)))]), numbers)


def size_of(parts: Parts) -> int:
    return sum([part.size for part in parts])


def _signed_sums(tally: Tally, groups: Sequence[tuple[Sized, Sized]]) -> list[tuple[int, bytes, bytes]]:
    sizes = np.array([(len(added), len(removed)) for added, removed in groups], np.int64)
    return sum_groups(tally, np.repeat(np.tile([1, -1], len(groups)), sizes.ravel()), offsets(sizes.sum(axis=1)))


def _in_pieces(work: Callable[[slice], list[WordCounts]], lengths: list[int]) -> list[WordCounts]:
    pieces = stretches(offsets(lengths), _BYTES_AT_ONCE) if lengths else []
    return list(chain.from_iterable(on_all_cores(work, pieces)))


def pages_by_node(examples: Iterable[Example]) -> dict[str, list[bytes]]:
    filed: defaultdict[str, list[bytes]] = defaultdict(list)
    for example in examples:
        if example.words:
            for node in example.labels:
                filed[node].append(example.words)
    return filed


def count_changes(before: Iterable[Example], after: Iterable[Example]) -> dict[str, tuple[int, WordCounts]]:
    """For each node, the change in its number of pages and in its word counts when pages are replaced."""
    removed, added = pages_by_node(before), pages_by_node(after)
    nodes = list(added | removed)
    changes = count_groups([(added.get(node, ()), removed.get(node, ())) for node in nodes])
    return {node: (change.size, change) for node, change in zip(nodes, changes, strict=True)}


def encode_counts(counts: WordCounts) -> bytes:
    """The format's number and the counts in MessagePack, then a checksum. Empty counts are no bytes at all."""
    if counts == NO_COUNTS:
        return b""
    body = msgspec.msgpack.encode((COUNTS_FORMAT, counts))
    return body + crc32(body).to_bytes(4)


def sum_encoded(entries: Iterable[bytes]) -> WordCounts:
    """A damaged entry counts as nothing, which `taxond check` then finds and repairs."""
    return sum_encoded_lists([entries])[0]


def sum_encoded_lists(lists: Iterable[Iterable[bytes]]) -> list[WordCounts]:
    """`sum_encoded` of each list. For many nodes this is far quicker than a call for each."""
    decoded = [[_decoded(entry) for entry in entries] or [NO_COUNTS] for entries in lists]
    sums = iter(totals([(parts, ()) for parts in decoded if len(parts) > 1]))
    return [next(sums) if len(parts) > 1 else parts[0] for parts in decoded]


def _decoded(entry: bytes) -> WordCounts:
    if crc32(entry[:-4]).to_bytes(4) == entry[-4:]:
        with suppress(msgspec.DecodeError):
            version, counts = _decode(entry[:-4])
            if version == COUNTS_FORMAT:
                return counts
    return NO_COUNTS
