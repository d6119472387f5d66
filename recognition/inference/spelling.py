"""A model folder's spelling table, which settles doubtful letters.

It is a character 6-gram model of single words, blind to letter case, to accents,
to which digit and to which punctuation mark.
"""

import string
import unicodedata
import zipfile
import zlib
from pathlib import Path

import numpy as np

from common.errors import InputError

FILE = "spelling.npz"
ORDER, BASE = 6, 32  # an n-gram's key is its symbols as the digits of a number
DIGIT, APOSTROPHE, MARK, EDGE = 27, 28, 29, 30  # 1 to 26 are the letters
STEP = 1 / 16  # nats; a table's entry is 256 × (key // size) + 128 + the n-gram's weight in steps
NO_TABLE = np.array([-1], np.int32)
_UNACCENTED = dict(zip("ÆæÐðØøÞþßŒœ", "aaddoottsoo", strict=True))  # letters that Unicode does not decompose


def symbol(character: str) -> int:
    if (letter := _UNACCENTED.get(character) or unicodedata.normalize("NFD", character)[0]) in string.ascii_letters:
        return ord(letter.lower()) - ord("a") + 1
    return DIGIT if character.isdigit() else {"'": APOSTROPHE, " ": EDGE}.get(character, MARK)


def load(folder: Path) -> np.ndarray:
    if not (folder / FILE).exists():
        return NO_TABLE
    try:
        with np.load(folder / FILE) as file:
            return np.asarray(file["table"], np.int32)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{folder / FILE}: damaged") from error
