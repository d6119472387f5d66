import shutil

import numpy as np
import pytest
from helpers import close, printed
from hypothesis import given
from hypothesis import strategies as st

from common.errors import InputError
from recognition import Recognizer, learn_spelling
from recognition.compact.config import PRINTABLE
from recognition.inference import decoding, spelling
from recognition.store import MODELS

TABLE = spelling.load(MODELS.shipped)
WORDS = ["tea", "tea", "team", "steam", "mates", "at", "statements"]


def grams(text):
    symbols = [spelling.symbol(character) for character in text]
    spans = [symbols[i : i + n] for n in range(1, 7) for i in range(len(symbols) - n + 1)]
    return [sum(symbol * 32**place for place, symbol in enumerate(reversed(span))) for span in spans]


def chance(text):
    """Witten-Bell's interpolation for the last character, from counts taken afresh."""
    padded = [f" {word} " for word in WORDS]
    found = 1 / spelling.EDGE
    for length in range(min(6, len(text))):
        context = text[len(text) - 1 - length : -1]
        after = [
            word[i] for word in padded for i in range(max(1, length), len(word)) if word[i - length : i] == context
        ]
        if after:
            found = (after.count(text[-1]) + 2 * len(set(after)) * found) / (len(after) + 2 * len(set(after)))
    return found


@given(st.text("teams", max_size=10))
def test_the_weights_add_up_to_the_interpolated_model(word):
    weights = learn_spelling.weights(WORDS)

    def gap(text):
        summed = sum(weights.get(key, 0) for key in grams(text))
        return summed - sum(np.log(chance(text[:end])) for end in range(2, len(text) + 1))

    assert gap(f" {word} ") == pytest.approx(gap(" tea "))


def test_the_graph_looks_up_every_gram():
    text = "Coffee 4 u"
    symbols = np.int32([[x for character in text for x in (0, spelling.symbol(character))]])
    entries = [(TABLE[key % len(TABLE)], key // len(TABLE)) for key in grams(f" {text} ")]
    close(decoding.spelling_score(symbols, TABLE), sum(e % 256 - 128 for e, check in entries if e // 256 == check) / 16)


def decoded(*columns, table=TABLE):
    """Each column is a character, or the probabilities of some. '' is the blank."""
    probabilities = np.full((1, len(columns), len(PRINTABLE) + 1), 1e-9, np.float32)
    for i, column in enumerate(columns):
        for character, value in (column if isinstance(column, dict) else {column: 1}).items():
            probabilities[0, i, PRINTABLE.index(character) + 1 if character else 0] = value
    classes, _, score = decoding.decode_spelled(probabilities, PRINTABLE, table)
    return "".join(PRINTABLE[i - 1] for i in np.asarray(classes)[0] if i), float(np.exp(score[0]))


def test_a_doubtful_letter_is_settled_and_a_sure_one_is_not():
    doubt = {"c": 0.7, "e": 0.3}
    assert decoded(*"Mark", doubt, doubt, "t")[0] == "Market"
    assert decoded(*"Restau", {"": 0.6, "r": 0.4}, *"ant")[0] == "Restaurant"
    assert decoded(*"Markct") == ("Markct", pytest.approx(1))
    assert decoded(*"Mark", doubt, "t", table=spelling.NO_TABLE) == ("Markct", pytest.approx(0.7))


def test_codes_and_numbers_are_read_as_they_look():
    assert decoded(*"X7Q", {"8": 0.6, "B": 0.4}, *"ZK")[0] == "X7Q8ZK"
    assert decoded(*"19", {"3": 0.51, "8": 0.49}, "4") == ("1934", pytest.approx(0.51))


def test_the_table_leaves_codes_and_the_spaces_in_numbers_alone():
    assert decoded(*"Flat 38", {"A": 0.55, "4": 0.45}) == ("Flat 38A", pytest.approx(0.55))
    assert decoded("B", {"2": 0.55, "E": 0.45}, "D")[0] == "B2D"
    assert decoded(*"4151", {" ": 0.55, "": 0.45}, *"2345")[0] == "4151 2345"
    assert decoded(*"41", {" ": 0.45, "": 0.55}, *"23")[0] == "4123"
    assert decoded(*"12 H", {"0": 0.6, "O": 0.4}, *"TEL")[0] == "12 HOTEL"


def test_a_model_gets_its_own_table_and_a_damaged_one_is_named(tmp_path, command):
    shutil.copytree(MODELS.shipped, tmp_path, dirs_exist_ok=True)
    (tmp_path / "words.txt").write_text("\n".join(["markct"] * 500 + WORDS))
    command("recognition.learn_spelling", "--words", tmp_path / "words.txt", "--model", tmp_path)
    assert decoded(*"Mark", {"c": 0.4, "e": 0.6}, "t", table=spelling.load(tmp_path))[0] == "Markct"
    assert Recognizer(tmp_path).read(printed("Market")).text == "Market"
    (tmp_path / spelling.FILE).write_bytes(b"PK")
    with pytest.raises(InputError, match=r"spelling\.npz: damaged"):
        Recognizer(tmp_path)
