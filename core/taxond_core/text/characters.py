"""What each Unicode character folds to, as a table that kernels can read.

Folding removes case, width, composition and invisible characters, so that every spelling of a word is the same.
An entry packs a kind (3 bits), a combining class or a length (8 bits), and a code point or an offset (21 bits).
"""

import threading
import unicodedata

import numpy as np
import regex

from taxond_core.kernel import Array

# UNSPACED is a letter of a script that puts no spaces between words. A SEQUENCE points into `SEQUENCES`.
UNSEEN, LETTER, UNSPACED, MARK, SPACE, SYMBOL, SEQUENCE = range(7)
KIND_SHIFT, DETAIL_SHIFT, CODE_MASK = 29, 21, (1 << 21) - 1

# Filled as characters turn up, because describing all of Unicode would take seconds at every start.
TABLE = np.zeros(0x110000, np.uint32)
SEQUENCES = np.zeros(1 << 17, np.uint32)

# Arabic's tatweel and the vowel points of Arabic and Hebrew are written or left out at will.
_DROPPED = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\u0640\u064b-\u0652\u0670[\u0591-\u05c7&&\p{Mn}]]", flags=regex.V1
)
_KINDS = [
    # Hangul's vowels and final consonants finish a syllable just as marks finish a letter.
    (MARK, regex.compile(r"[\p{M}\u1160-\u11ff]")),
    (UNSPACED, regex.compile(r"(?=[\p{L}\p{Nl}])[\p{Han}\p{Hira}\p{Kana}\p{Hang}\p{Line_Break=SA}\u30fc]")),
    (LETTER, regex.compile(r"(?!\u02bc)[\p{L}\p{N}]")),
    (SPACE, regex.compile(r"[\s\-\u2010_'\u2019\u02bc]")),
]
_lock = threading.Lock()
_sequences_used = 0


def describe(codes: Array) -> None:
    """Add these code points to the table."""
    global _sequences_used
    with _lock:
        for code in np.unique(codes[TABLE[codes] == UNSEEN]).tolist():
            entries = [_entry(character) for character in _fold(chr(code))]
            if len(entries) == 1:
                TABLE[code] = entries[0]
            else:
                SEQUENCES[_sequences_used : _sequences_used + len(entries)] = entries
                TABLE[code] = SEQUENCE << KIND_SHIFT | len(entries) << DETAIL_SHIFT | _sequences_used
                _sequences_used += len(entries)


def _fold(character: str) -> str:
    for _ in range(2):
        character = unicodedata.normalize("NFKD", character).casefold()
    # Turkish capitalises dotless ı as I, which other languages lower to i.
    return _DROPPED.sub("", character).replace("ı", "i")


def _entry(character: str) -> int:
    kind = next((kind for kind, pattern in _KINDS if pattern.match(character)), SYMBOL)
    code = ord("0") + int(character) if character.isdecimal() else ord(character)
    return kind << KIND_SHIFT | unicodedata.combining(character) << DETAIL_SHIFT | code
