"""Finding a user's words and patterns in what OCR read, in spite of its usual mistakes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import regex
from rapidfuzz import fuzz, process

from common.errors import InputError, UsageError
from common.io.files import read_lines

_LIKE_DIGITS = str.maketrans("OoQDIil|!ZzSsBGbgq", "000011111225586699")
_MOSTLY_DIGITS = re.compile(r"[0-9OoQDIil|!ZzSsBGbgq]+")
_BETWEEN_DIGITS = re.compile(r"(?:(?<=\d[-./ ])|(?<=[+(]))[IlOo|]{1,4}(?=[-./ )] ?\d)")  # as old-style figures are read
_ASCII = str.maketrans("‐‑‒–—−一·•。×", "-------...x")
_PLAIN_LETTERS = str.maketrans("łøđðħıŧ", "loddhit") | str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"})
# Digits, Cyrillic and Greek that look like Latin letters, as capitals or as small letters.
_LOOK_ALIKES = str.maketrans("0i1|5аевкмнорстухіјѕαβεζηικμνορτυχ", "olllsaebkmhopctyxljsabezhlkmnoptyx")
_SPELLINGS: list[dict[int, Any]] = [
    str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}),
    str.maketrans("ß", "b"),
    str.maketrans("ηήςνυύγпигь", "nnsvuuynurb"),  # small letters that look like other Latin ones than their capitals
]
_WHOLE_WORD = 6  # letters; a shorter word is not looked for inside others. "Ann" must not take "annual" with it
_FORGIVING = 8  # letters from which one may be misread; from twelve, one in five
_SECONDS = 1.0  # that a pattern may take on one line


class Match(NamedTuple):
    kind: str
    start: int
    end: int


def plain(text: str) -> str:
    """Full-width and typographic forms as ASCII, character for character."""
    return "".join(unicodedata.normalize("NFKC", character)[0] for character in text).translate(_ASCII)


def _as_digits(run: re.Match[str]) -> str:
    digits = sum(map(str.isdigit, run[0]))
    return run[0].translate(_LIKE_DIGITS) if digits and 2 * (digits + run[0].count("O")) >= len(run[0]) else run[0]


def with_digits(text: str) -> str:
    """With the letters that were misread in a number put right."""
    return _BETWEEN_DIGITS.sub(lambda run: run[0].translate(_LIKE_DIGITS), _MOSTLY_DIGITS.sub(_as_digits, text))


def with_letters(text: str) -> str:
    """With the lone digits that were misread in a word put right."""
    lone = r"(?<![\d_])(?:(?<=[A-Za-z])[015](?=[A-Za-z])|\b[015](?=['’]?[A-Za-z]{3}))"
    return re.sub(lone, lambda digit: "OlS"["015".index(digit[0])], text)


@cache
def _fold(character: str) -> str:
    letters = unicodedata.normalize("NFKD", character).casefold().translate(_PLAIN_LETTERS).translate(_LOOK_ALIKES)
    return "".join(filter(str.isalnum, letters))


def fold(text: str) -> str:
    """The letters and digits alone, without accents or case, and with look-alikes made one."""
    return "".join(map(_fold, text))


def split_words(text: str) -> list[str]:
    return [word.strip(' "\r') for word in re.split("[\n\t,;，；、]", text) if word.strip(' "\r')]


def read_words(path: Path) -> list[str]:
    """A text file of words or names: one on each line, or between commas."""
    if words := split_words("\n".join(read_lines(path))):
        return words
    raise InputError(f"{path}: holds no words")


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """The span of the words of which much lies between `start` and `end`."""
    spans = [word.span() for word in re.finditer(r"\w+", text)]
    taken = [(a, b) for a, b in spans if min(b, end) - max(a, start) >= min(3, (b - a + 1) / 2)]
    return (max(taken[0][0], start - 3), min(taken[-1][1], end + 3)) if taken else (start, end)


def _strings(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Terms:
    """Regular expressions and words, both in any letter case."""

    def __init__(self, patterns: Iterable[str] = (), words: Iterable[str] = ()) -> None:
        self.patterns = []
        for pattern in _strings(patterns):
            try:
                self.patterns.append(regex.compile(pattern, regex.IGNORECASE))
            except regex.error as error:
                raise UsageError(f"pattern {pattern}: {error}") from error
        for probe in ("a" * 60 + "!", "1" * 60 + "!", "ab 12 " * 12 + "!"):
            list(self._pattern_matches(probe))
        self.words = list(dict.fromkeys(unicodedata.normalize("NFC", x.strip()) for x in _strings(words) if x.strip()))
        self._listed = {
            fold(spelling): word
            for word in self.words
            for spelling in (word, *(word.lower().translate(table) for table in _SPELLINGS))
            if fold(spelling)
        }
        self._long = [folded for folded in self._listed if len(folded) >= _FORGIVING]

    def _pattern_matches(self, text: str) -> Iterator[Match]:
        for pattern in self.patterns:
            try:
                yield from (Match("pattern", *match.span()) for match in pattern.finditer(text, timeout=_SECONDS))
            except TimeoutError:
                cause = "backtracks without end; avoid a repeat inside a repeat, such as (a+)+"
                raise UsageError(f"pattern {pattern.pattern}: {cause}") from None

    def _places(self, letters: str) -> Iterator[tuple[str, int, int]]:
        exact = [folded for folded in self._listed if folded in letters]
        yield from ((folded, *match.span()) for folded in exact for match in re.finditer(folded, letters))
        for folded in exact:
            letters = letters.replace(folded, "#" * len(folded))
        scores = process.cdist(self._long, [letters], scorer=fuzz.partial_ratio, score_cutoff=80)
        for folded in (self._long[i] for i in np.flatnonzero(scores)):
            rest, least = letters, 80 if len(folded) >= 12 else 87
            while 100 * len(rest) >= least * len(folded) and (
                near := fuzz.partial_ratio_alignment(folded, rest, score_cutoff=least)
            ):
                yield folded, near.dest_start, near.dest_end
                rest = rest[: near.dest_start] + "#" * (near.dest_end - near.dest_start) + rest[near.dest_end :]

    def listed(self, text: str) -> Iterator[tuple[str, Match]]:
        """Each listed word that is in the text, and where. OCR drops and adds spaces, so those do not count."""
        origins = [i for i, character in enumerate(text) for _ in _fold(character)]
        for folded, first, last in self._places(fold(text)) if self._listed else ():
            start, end = origins[first], origins[last - 1] + 1
            if last - first != len(folded) or fold(text[start:end]) != folded:  # a near match, whose ends are unsure
                start, end = _whole_words(text, start, end)
            inside = any(x.isalpha() and x.lower() != x.upper() for x in text[start - 1 : start] + text[end : end + 1])
            if len(folded) >= _WHOLE_WORD or not inside or text[start].lower() == text[start].upper():
                yield self._listed[folded], Match("word", start, end)

    def find(self, text: str) -> list[Match]:
        """The spans, in no order. They may overlap."""
        simple = plain(text)
        found = [match for _, match in self.listed(simple)]
        found += [match for version in {text, simple, with_digits(simple)} for match in self._pattern_matches(version)]
        return [match for match in found if match.end > match.start]
