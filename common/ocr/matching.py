"""Finding a user's words and patterns in what OCR read, in spite of its usual mistakes."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from common.errors import InputError, UsageError
from common.io.files import read_lines

_LIKE_DIGITS = str.maketrans("OoQDIil|!ZzSsBGbgq", "000011111225586699")
_MOSTLY_DIGITS = re.compile(r"[0-9OoQDIil|!ZzSsBGbgq]+")
_DASHES = str.maketrans("‐‑‒–—−一·•。", "-------...")


class Match(NamedTuple):
    kind: str
    start: int
    end: int


def plain(text: str) -> str:
    """Full-width and typographic forms as ASCII, character for character."""
    return "".join(unicodedata.normalize("NFKC", character)[0] for character in text).translate(_DASHES)


def _as_digits(run: re.Match[str]) -> str:
    digits = sum(map(str.isdigit, run[0]))
    return run[0].translate(_LIKE_DIGITS) if digits and 2 * (digits + run[0].count("O")) >= len(run[0]) else run[0]


def with_digits(text: str) -> str:
    """With the letters that were misread in a number put right."""
    return _MOSTLY_DIGITS.sub(_as_digits, text)


def _folded(text: str) -> str:
    """Without accents or case, and with look-alikes made one, character for character."""
    bare = "".join(unicodedata.normalize("NFKD", character)[0].lower()[0] for character in text)
    return bare.translate(str.maketrans("0i1|5", "ollls"))


def _word_pattern(word: str) -> str:
    letters = [character for character in _folded(word) if character.isalnum()] or list(_folded(word))
    body = r"[\W_]{0,2}".join(map(re.escape, letters))
    # OCR drops spaces, so a long word is found inside others too. "Ann" must not take "annual" with it.
    return rf"(?<![a-z]){body}(?![a-z])" if len(letters) < 6 and letters[0].isascii() else body


def split_words(text: str) -> list[str]:
    return [word for word in re.split("[\n\t,;，；、]", text) if word.strip()]


def read_words(path: Path) -> list[str]:
    """A text file of words or names: one on each line, or between commas."""
    if words := split_words("\n".join(read_lines(path))):
        return words
    raise InputError(f"{path}: holds no words")


class Terms:
    """Regular expressions and words, both in any letter case."""

    def __init__(self, patterns: Iterable[str] = (), words: Iterable[str] = ()) -> None:
        self.patterns = []
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            try:
                self.patterns.append(re.compile(pattern, re.IGNORECASE))
            except re.error as error:
                raise UsageError(f"pattern {pattern}: {error}") from error
        listed = {unicodedata.normalize("NFC", word.strip()) for word in ([words] if isinstance(words, str) else words)}
        self.words = re.compile("|".join(map(_word_pattern, sorted(listed - {""}, key=len, reverse=True))))

    def find(self, text: str) -> list[Match]:
        """The spans, in no order. They may overlap."""
        simple = plain(text)
        found = [Match("word", *match.span()) for match in self.words.finditer(_folded(simple))]
        for version in {text, simple, with_digits(simple)}:
            found += [
                Match("pattern", *match.span()) for pattern in self.patterns for match in pattern.finditer(version)
            ]
        return [match for match in found if match.end > match.start]
