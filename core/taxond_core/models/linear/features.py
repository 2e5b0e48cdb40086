"""A page as a unit vector of weighted features, and a node's counts in the terms of the same features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from taxond_core.arrays.numbering import number
from taxond_core.arrays.sparse import Sparse, summed
from taxond_core.counts.tally import OPENING_PAGES, PAGES
from taxond_core.counts.word_counts import Parts, tally_of_parts
from taxond_core.kernel import Array, inline, kernel, mix
from taxond_core.models.tuning import Features
from taxond_core.text.tokens import FIELD_MASK, FOLLOWS, OPENING, SILENT, Tokens
from taxond_core.text.words import BODY, TITLE, URL

# A feature's kind is in the low bits of its key.
WORD, STEM, PAIR, OPENING_WORD, URL_WORD, URL_PAIR = range(6)
_KIND_MASK = 7
# The three parts of a vector, which are scaled apart, and the part that each kind belongs to.
_TEXT, _OPENING, _URL = range(3)
_PART = (_TEXT, _TEXT, _TEXT, _OPENING, _URL, _URL)
# Well above the most features that the limits on words allow a page.
LARGEST_BAG = 8192


def kinds_of(keys: Array) -> Array:
    return keys.astype(np.uint8) & _KIND_MASK


def is_pair(keys: Array) -> Array:
    kinds = kinds_of(keys)
    return np.asarray((kinds == PAIR) | (kinds == URL_PAIR))


def counted_features(nodes: Sequence[Parts], column: int = PAGES) -> tuple[Array, Sparse]:
    """The keys of the features in these nodes' counts, and for each node how many pages have each feature.

    A page with two words of one stem counts twice for it. There are no pairs, since only single words are counted.
    """
    _, tokens, numbers = tally_of_parts(nodes)
    entries = _entries_of_counts(tokens, numbers, column)
    keys, features = number(entries.columns)
    return keys, summed(entries._replace(columns=features), len(keys))


@inline
def _key(hashed: Any, kind: int) -> Any:
    return (hashed + np.uint64(kind * 0x9E3779B9)) & ~np.uint64(_KIND_MASK) | np.uint64(kind)


@kernel
def _entries_of_counts(tokens: Tokens, numbers: Array, column: int) -> Sparse:
    token_starts, words, stems, flags = tokens
    starts = np.zeros_like(token_starts)
    keys, pages = np.empty(3 * len(words), np.uint64), np.empty(3 * len(words), np.float32)
    count = 0
    for node in range(len(starts) - 1):
        for at in range(token_starts[node], token_starts[node + 1]):
            if flags[at] & SILENT or numbers[at, column] <= 0:
                continue
            keys[count] = _key(words[at], URL_WORD if flags[at] & FIELD_MASK == URL else WORD)
            keys[count + 1], keys[count + 2] = _key(stems[at], STEM), _key(words[at], OPENING_WORD)
            pages[count] = pages[count + 1] = numbers[at, column]
            pages[count + 2] = numbers[at, OPENING_PAGES]
            count += 3 if numbers[at, OPENING_PAGES] > 0 else 2
        starts[node + 1] = count
    return Sparse(starts, keys[:count], pages[:count])


@inline
def _add(key: Any, weight: Any, slots: Array, keys: Array, sums: Array, first: int, count: int) -> int:
    """Add to the page's entry for a feature. `slots` holds positions in `keys`, and those before `first` are stale."""
    mask = np.uint64(len(slots) - 1)
    slot = (key >> np.uint64(8)) & mask
    while slots[slot] >= first:
        if keys[np.uint64(slots[slot])] == key:
            sums[np.uint64(slots[slot])] += weight
            return count
        slot = (slot + np.uint64(1)) & mask
    slots[slot], keys[np.uint64(count)], sums[np.uint64(count)] = count, key, weight
    return count + 1


@kernel
def bag_of(tokens: Tokens, tuned: Features) -> Sparse:
    """Each page's distinct features, by key, with their damped frequencies. A silent word counts only in a pair."""
    token_starts, words, stems, flags = tokens
    starts = np.zeros(len(token_starts), np.int64)
    keys, sums = np.empty(4 * len(words), np.uint64), np.empty(4 * len(words), np.float32)
    slots = np.full(LARGEST_BAG, -1, np.int32)
    count = 0
    for page in range(len(starts) - 1):
        first, field, position = count, -1, 0
        for at in range(token_starts[page], token_starts[page + 1]):
            position = position + 1 if flags[at] & FIELD_MASK == field else 0
            field, word = flags[at] & FIELD_MASK, words[at]
            weight = tuned.title_weight if field == TITLE else 1.0
            if field == BODY:
                weight += tuned.early_bonus * tuned.early_words / (tuned.early_words + position)
            if 0 < position < tuned.pair_words and (field == URL or flags[at] & FOLLOWS):
                pair = _key(mix(words[at - 1], word), URL_PAIR if field == URL else PAIR)
                count = _add(pair, weight, slots, keys, sums, first, count)
            if flags[at] & SILENT:
                continue
            count = _add(_key(word, URL_WORD if field == URL else WORD), weight, slots, keys, sums, first, count)
            count = _add(_key(stems[at], STEM), weight, slots, keys, sums, first, count)
            if flags[at] & OPENING:
                count = _add(_key(word, OPENING_WORD), 1.0, slots, keys, sums, first, count)
        starts[page + 1] = count
    for at in range(count):
        # Within a few percent of log(1 + x) over the range that matters, at a fraction of its cost.
        root = np.sqrt(np.sqrt(sums[at] + np.float32(1)))
        sums[at] = np.float32(8) * (root - np.float32(1)) / (root + np.float32(1))
    return Sparse(starts, keys[:count], sums[:count])


@kernel
def known_share(bag: Sparse, is_known: Array) -> Array:
    """For each page, the share of its distinct words that are known."""
    starts, keys, _ = bag
    shares = np.empty(len(starts) - 1, np.float32)
    for page in range(len(shares)):
        words = known = 0
        for at in range(np.uint64(starts[page]), np.uint64(starts[page + 1])):
            is_word = keys[at] & np.uint64(_KIND_MASK) == WORD
            words, known = words + is_word, known + (is_word & is_known[at])
        shares[page] = known / max(words, 1)
    return shares


@kernel
def weigh(bag: Sparse, numbers: Array, rarity: Array, usual_size: float, tuned: Features) -> Sparse:
    """Turn the bag's frequencies into the vectors' values, in place, and return the known entries by number.

    `numbers` are the keys' numbers, or -1 for the last entry of `rarity`. An unknown word adds to a page's length, so
    a page of them is near no node. An unknown pair counts for nothing.
    """
    bag_starts, keys, values = bag
    starts = np.zeros_like(bag_starts)
    features, known_values = np.empty(len(keys) + 1, np.uint32), np.empty(len(keys) + 1, np.float32)
    kind_weights = np.array([1.0, tuned.stem_weight, tuned.pair_weight, 1.0, 1.0, 1.0], np.float32)
    unknown_weights = np.array([1.0, tuned.stem_weight, 0.0, 1.0, 1.0, 0.0], np.float32)
    part_lengths, part_of = np.array([1.0, tuned.opening_length, tuned.url_length]), np.array(_PART, np.uint8)
    scales, count = np.empty(len(part_lengths), np.float32), 0
    for page in range(len(starts) - 1):
        entries = range(np.uint64(bag_starts[page]), np.uint64(bag_starts[page + 1]))
        text = opening = url = np.float32(0)
        for at in entries:
            kind = keys[at] & np.uint64(_KIND_MASK)
            known_weight, unknown_weight = kind_weights[kind], unknown_weights[kind]
            values[at] *= rarity[numbers[at]] * (known_weight if numbers[at] >= 0 else unknown_weight)
            square, part = values[at] * values[at], part_of[kind]
            text += square * np.float32(part == _TEXT)
            opening += square * np.float32(part == _OPENING)
            url += square * np.float32(part == _URL)
        length = 0.0
        for part, square in enumerate((text, opening, url)):
            scales[part] = part_lengths[part] / np.sqrt(square) if square else 0
            length += part_lengths[part] ** 2 if square else 0
        excess = len(entries) / usual_size
        scale = np.float32((excess**-tuned.length_power if excess > 1 else 1) / np.sqrt(length) if length else 0)
        for at in entries:
            values[at] *= scales[part_of[keys[at] & np.uint64(_KIND_MASK)]] * scale
            features[np.uint64(count)], known_values[np.uint64(count)] = numbers[at], values[at]
            count += numbers[at] >= 0
        starts[page + 1] = count
    return Sparse(starts, features[:count], known_values[:count])
