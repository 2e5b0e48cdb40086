"""Guesses the capitals that stored words have lost, for an encoder that tells capitals from small letters.

Without them such an encoder breaks names and German nouns into meaningless pieces.
"""

import json
import re

from tokenizers import CompiledTokenizer, Tokenizer

_WORD, _SENTENCE_START = re.compile(r"\w+"), re.compile(r"(?:^|\. )\w")
_SPELLINGS = str.lower, str.capitalize, str.upper
_REMEMBERED_WORDS = 200_000


class Casing:
    """Each word gets the spelling that the tokenizer finds likeliest, or else splits into the fewest pieces."""

    def __init__(self, tokenizer: CompiledTokenizer, source: Tokenizer) -> None:
        self._tokenizer = tokenizer
        model = json.loads(source.to_str())["model"]
        is_scored, size = model["type"] == "Unigram", tokenizer.get_vocab_size()
        self._scores = [score for _, score in model["vocab"]] if is_scored else [-1.0] * size
        # By the word's hash, so that nothing readable of a forgotten page stays here.
        self._chosen: dict[int, int] = {}

    @staticmethod
    def matters_to(tokenizer: CompiledTokenizer) -> bool:
        return tokenizer.encode("a").ids != tokenizer.encode("A").ids

    def restore(self, text: str, most_words: int) -> str:
        if len(self._chosen) > _REMEMBERED_WORDS:
            self._chosen = {}
        cased = _WORD.sub(lambda word: self._likeliest(word[0]), text, most_words)
        return _SENTENCE_START.sub(lambda start: start[0].upper(), cased) + "."

    def _likeliest(self, word: str) -> str:
        if not word.islower():
            return word
        if (chosen := self._chosen.get(hash(word))) is None:
            scores = [sum(self._scores[piece] for piece in self._pieces(spell(word))) for spell in _SPELLINGS]
            chosen = self._chosen[hash(word)] = scores.index(max(scores))
        return _SPELLINGS[chosen](word)

    def _pieces(self, word: str) -> list[int]:
        return self._tokenizer.encode(word, add_special_tokens=False).ids
