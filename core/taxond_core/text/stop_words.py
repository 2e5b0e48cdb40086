"""Words that say nothing about a subject, in whichever language a page or a corpus is written."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import stopwordsiso

from taxond_core.arrays.numbering import find, look_up, lookup_table
from taxond_core.kernel import Array, kernel
from taxond_core.text.tokens import FIELD_MASK, NUMBER, SILENT, Tokens, tokenize
from taxond_core.text.words import URL, split_texts

# The published English list also has subjects, such as "computer", "research" and "web", so this one stands in for
# it. Pages of every language quote English, so it applies to all of them.
_ENGLISH = """
a about above across after again against all almost along already also although always am among an and another any
anybody anyone anything are aren around as at be because been before behind being below beside besides between both but
by can cannot could couldn d did didn do does doesn doing don done down during each either else enough etc even ever
every everybody everyone everything few for from further had hadn has hasn have haven having he hence her here hers
herself him himself his how however i if in indeed instead into is isn it its itself just least less ll m many may
maybe me might more moreover most much must my myself neither never nevertheless no nobody none nor not nothing now of
off often on once one only onto or other others otherwise ought our ours ourselves out over own per perhaps quite
rather re really s same several shall she should shouldn since so some somebody someone something sometimes still such
t than that the their theirs them themselves then there therefore these they thing things this those though through
throughout thus to too toward towards under unless until up upon us ve very via was wasn we were weren what whatever
when whenever where whereas wherever whether which while who whoever whom whose why will with within without would
wouldn yes yet you your yours yourself yourselves
"""
# A page is in another language if that one's list has this share of its words, and more than one of them. So "war"
# and "car" are subjects in English, and say nothing in German and French.
_SMALLEST_PAGE_COVER = 0.15
# A language's list is used for a corpus if it covers this share of the words that the lists before it left.
_SMALLEST_CORPUS_COVER = 0.03
_SAMPLE_WORDS = 200_000


class _Lists(NamedTuple):
    table: Array
    words: Array  # their hashes, the English words first
    english_words: int
    starts: Array  # for each word, its run in `languages`
    languages: Array
    language_count: int


def marked_tokens(pages: Sequence[bytes]) -> Tokens:
    """The pages' tokens, with SILENT set on numbers and on the stop words of each page's language."""
    tokens = tokenize(pages)
    _mark(tokens, _lists(), _SMALLEST_PAGE_COVER)
    return tokens


def mark_always_silent(tokens: Tokens) -> None:
    """Set SILENT on the words that say nothing whatever page they are on."""
    _mark(tokens, _lists(), np.inf)


def stop_words_for(tokens: Tokens) -> Array:
    """The stop-list of a whole corpus, as the papers use one: word hashes, sorted."""
    sample = tokens.word[:: len(tokens.word) // _SAMPLE_WORDS + 1]
    words, uses = np.unique(sample, return_counts=True)
    lists = list(_published_lists().values())
    is_listed = look_up(_lists().table, _lists().words, words) >= 0
    is_listed |= np.isin(words, _published_lists()["en"], assume_unique=True)
    words, uses = words[is_listed], uses[is_listed]
    covered = np.array([np.isin(words, stop_list, assume_unique=True) for stop_list in lists])
    chosen = [np.zeros(0, np.uint64)]
    while (cover := covered @ uses).max() > _SMALLEST_CORPUS_COVER * len(sample):
        chosen.append(lists[cover.argmax()])
        uses[covered[cover.argmax()]] = 0
    return np.unique(np.concatenate(chosen))


@kernel
def _mark(tokens: Tokens, lists: _Lists, smallest_cover: float) -> None:
    token_starts, words, _, flags = tokens
    table, listed, english_words, starts, languages, language_count = lists
    cover = np.zeros(language_count, np.int64)
    foreign, numbers = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    for page in range(len(token_starts) - 1):
        size, found = 0, np.int64(0)
        for at in range(token_starts[page], token_starts[page + 1]):
            if flags[at] & FIELD_MASK == URL:
                break
            number = find(table, listed, words[at])[1] + 1
            flags[at] |= SILENT * ((0 < number <= english_words) | (flags[at] & NUMBER != 0))
            foreign[found], numbers[found] = at, number
            size, found = size + 1, found + (number > english_words)
        needed = max(2.0, smallest_cover * size)
        if found < needed:
            continue
        cover[:] = 0
        best = 0
        for number in numbers[:found]:
            for language in languages[starts[number - 1] : starts[number]]:
                cover[language] += 1
                best = language if cover[language] > cover[best] else best
        for place in range(found if cover[best] >= needed else 0):
            for language in languages[starts[numbers[place] - 1] : starts[numbers[place]]]:
                flags[foreign[place]] |= SILENT * (language == best)


@cache
def _lists() -> _Lists:
    english = _hashes(_ENGLISH.split())
    others = [np.setdiff1d(words, english, True) for language, words in _published_lists().items() if language != "en"]
    words, language = np.concatenate(others), np.repeat(np.arange(len(others)), [len(words) for words in others])
    distinct, uses = np.unique(words, return_counts=True)
    starts = np.concatenate([np.zeros(len(english) + 1, np.int64), np.cumsum(uses)])
    listed, languages = np.concatenate([english, distinct]), language[np.argsort(words, kind="stable")]
    return _Lists(lookup_table(listed, room=2 * len(listed)), listed, len(english), starts, languages, len(others))


@cache
def _published_lists() -> dict[str, Array]:
    return {language: _hashes(stopwordsiso.stopwords(language)) for language in sorted(stopwordsiso.langs())}


def _hashes(entries: Iterable[str]) -> Array:
    """Of the entries that are one word each."""
    tokens = tokenize(split_texts(list(entries)))
    return np.unique(tokens.word[tokens.starts[:-1][np.diff(tokens.starts) == 1]])
