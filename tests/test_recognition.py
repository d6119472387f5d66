"""The shipped recogniser, through Python and the command."""

import itertools
import json

import numpy as np
import pytest
from helpers import printed

from common.errors import InputError
from common.io import images
from common.metrics.text import character_accuracy
from common.synth.assets import Assets
from common.synth.words import word
from recognition import Recognizer


@pytest.fixture(scope="module")
def reader():
    return Recognizer()


@pytest.mark.parametrize("text", ["Harbour", "EXIT", "7", "$12.50", "anna@example.com", "Open 9-5, daily!", "coffee"])
def test_case_digits_punctuation_and_spaces(reader, text):
    result = reader.read(printed(text))
    assert result.text == text == "".join(character.text for character in result.characters)
    assert 0.5 < result.confidence <= 1


def test_a_line_of_a_hundred_characters(reader):
    line = "The quick brown fox jumps over the lazy dog, and then it runs 42 miles back home to tell all the others."
    assert character_accuracy(reader.read(printed(line, 24, margin=5)).text, line) > 0.97


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turned_crops(reader, turns):
    assert reader.read(np.rot90(printed("Parking"), turns)).text == "Parking"


def test_letters_one_below_the_other(reader):
    assert reader.read(printed("\n".join("HOTEL"), face="DejaVuSansMono-Bold")).text == "HOTEL"


@pytest.mark.parametrize("shape", [(1, 1), (32, 100), (100, 30)])
def test_a_blank_crop_is_empty(reader, rng, shape):
    assert reader.read(rng.normal(200, 2, shape).astype(np.uint8)).text == ""


def test_confidence_is_low_when_the_reading_is_wrong(reader, rng):
    crops, labels = zip(*(word(rng, Assets(), (32, 80), 6) for _ in range(300)), strict=True)
    crops, labels = zip(*((x, label) for x, label in zip(crops, labels, strict=True) if label.isascii()), strict=True)
    results = list(reader.read_many(crops))
    right = np.array([result.text == label for result, label in zip(results, labels, strict=True)])
    whole = np.array([result.confidence for result in results])
    weakest = np.array([min((one.confidence for one in result.characters), default=0) for result in results])
    assert whole[~right].mean() < 0.5 < 0.8 < whole[right].mean()
    assert weakest[~right].mean() < weakest[right].mean() - 0.2


def test_allow_acts_inside_decoding(reader):
    crop = printed("SOS")
    assert reader.read(crop).text == "SOS"
    assert reader.read(crop, allow="0123456789").text == "505"
    with pytest.raises(InputError, match="ж"):
        reader.read(crop, allow="ж")


def test_read_many_is_read_in_order_and_lazy(reader):
    texts = [str(7**i)[:8] for i in range(150)]
    assert [result.text for result in reader.read_many(map(printed, texts))] == [
        reader.read(printed(t)).text for t in texts
    ]
    assert next(reader.read_many(itertools.repeat(printed("endless")))).text == "endless"


def test_the_command_finds_lines_in_reading_order(command, examples):
    lines = [
        json.loads(line)
        for line in command("recognition", examples / "sign.jpg", "--detect", "--json").stdout.splitlines()
    ]
    assert [line["text"] for line in lines] == [
        "FLAT TO LET",
        "Two rooms, garden, no fees",
        "020 7946 0958",
        "Harbour Street",
    ]
    assert np.abs(np.mean(lines[2]["box"], 0) - (450, 355)).max() < 10


@pytest.mark.parametrize("text", ["Café", "Müller", "Straße", "niño", "£12.50", "9,99€", "Flat 38A"])
def test_accents_currency_signs_and_codes_are_read(reader, text):
    assert reader.read(printed(text)).text == text


def test_the_papers_own_network_reads_plain_words():
    words = ["Market", "HOTEL", "Station", "coffee", "Garden", "OPEN", "Street", "2024"]
    readings = Recognizer("shipped/paper").read_many(map(printed, words))
    assert sum(reading.text == word.lower() for reading, word in zip(readings, words, strict=True)) >= 7


def test_fine_tuning_teaches_a_new_character(tmp_path, command, reader):
    texts = [("₪{:03}", "{:03}₪")[i % 2].format(i * 37 % 1000) for i in range(60)]  # of one width, to trace once
    for i, text in enumerate(texts):
        images.save(tmp_path / f"{i}.png", printed(text))
    (tmp_path / "labels.tsv").write_text("".join(f"{i}.png\t{text}\n" for i, text in enumerate(texts)), "utf-8")
    options = (
        "--recipe",
        "compact",
        "--init",
        "shipped",
        "--alphabet",
        "0123456789₪",
        "--steps",
        60,
        "--batch",
        8,
        "--no-validate",
        "--set",
        "schedule.optimizer=adam",  # whose step is far quicker to trace
    )
    command("recognition.train", *options, "--data", tmp_path, "--out", tmp_path / "run", "--workers", 0)
    assert Recognizer(tmp_path / "run").read(printed("₪508")).text == "₪508" != reader.read(printed("₪508")).text


def test_evaluate_counts_its_words(command):
    rows = [
        line.split("|")
        for line in command("recognition.evaluate", "--limit", 30).stdout.splitlines()
        if "synthetic" in line
    ]
    assert [(row[1].strip(), int(row[3]), float(row[4]) > 50) for row in rows] == [
        ("inkwright", 30, True),
        ("its network alone", 30, True),
        ("RapidOCR", 30, True),
    ]
