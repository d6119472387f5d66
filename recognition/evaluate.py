"""`python -m recognition.evaluate`"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from common.cli import console, describe, progress, run
from common.errors import InputError
from common.io import images
from common.metrics.text import standard, word_scores
from common.models import runtime
from common.ocr import paddle
from common.reports import tables
from common.reports.ablation import Study
from common.reports.sheets import sheet
from common.synth.assets import Assets
from common.synth.words import word
from recognition import ablations, datasets
from recognition.inference.predictor import Recognizer
from recognition.inference.reading import read_once
from recognition.store import MODELS

Sample = tuple[np.ndarray, str]
_BANDS = 0.0, 0.5, 0.8, 0.95, 0.99  # of confidence


def _usable(words: datasets.WordSet, limit: int | None) -> list[Sample]:
    samples = []
    for i, label in enumerate(words.labels[:limit]):
        if not standard(label):
            words.skipped["without a letter or a digit"] += 1
            continue
        try:
            samples.append((words.rgb(i), label))
        except InputError as error:
            console.print(f"left out: {describe(error)}")
            words.skipped["unreadable"] += 1
    if words.skipped:
        console.print(words.summary())
    if not samples:
        raise InputError(f"{words.path}: none of its images can be read")
    return samples


def _calibration(readings: list[tuple[float, bool]]) -> list[tables.Row]:
    confidence, right = np.transpose(readings)
    bands = np.digitize(confidence, _BANDS) - 1
    return [
        {
            "confidence from": low,
            "words": int(inside.sum()),
            "mean confidence %": 100 * float(confidence[inside].mean()),
            "right %": 100 * float(right[inside].mean()),
        }
        for band, low in enumerate(_BANDS)
        if (inside := bands == band).any()
    ]


def evaluate(
    study: Study,
    model: Path | None = None,
    data: Path | None = None,
    table: Literal[2, 3, 4] = 4,
    limit: int | None = None,
    no_peer: bool = False,
    no_spelling: bool = False,
    out: Path | None = None,
) -> None:
    """Word accuracy by the standard protocol (NFKD, lower case, 0-9a-z, no lexicon), beside RapidOCR.

    Args:
        model: A model folder. Default: the shipped model.
        data: A labelled set, or a folder of them. Default: 500 synthetic words.
        table: The paper's table: 2 and 3 are its ablations.
        limit: Use only the first so many crops of each set.
        no_peer: Leave RapidOCR out.
        no_spelling: Read without the spelling table.
        out: A folder for table.csv and a sheet of the errors.
    """
    rng = np.random.default_rng(7)
    found = datasets.read(data) if data else []
    drawn = [] if data else [word(rng, Assets(), (32, 30 + 14 * (i % 10)), 1 + i % 10) for i in range(limit or 500)]
    sets = ((words.path.parent.name, _usable(words, limit)) for words in found) if data else [("synthetic", drawn)]
    if table != 4:
        ablations.show(table, study, dict(sets), out)
        return
    recognizer = Recognizer(model, not no_spelling)
    graph = runtime.Graph(MODELS, model, 2)
    readers: dict[str, Callable[[np.ndarray], str]] = {
        "inkwright": lambda crop: recognizer.read(crop).text,
        "its network alone": lambda crop: read_once(
            graph, graph.config, cv2.cvtColor(images.to_rgb(crop), cv2.COLOR_RGB2GRAY)
        ),
    }
    if not no_peer:
        readers["RapidOCR"] = lambda crop: paddle.read_line(images.to_rgb(crop))[0]
    results: dict[str, list[tuple[str, int, float, float, float]]] = {name: [] for name in readers}
    errors, confidences = [], []
    for title, samples in sets:
        truths = [standard(label) for _, label in samples]
        readings = zip(recognizer.read_many(crop for crop, _ in samples), truths, strict=True)
        confidences += [(reading.confidence, standard(reading.text) == truth) for reading, truth in readings]
        for name, read in readers.items():
            read(samples[0][0])
            started = time.perf_counter()
            texts = [standard(read(crop)) for crop, _ in progress(samples, f"{name} on {title}", len(samples))]
            milliseconds = 1000 * (time.perf_counter() - started) / len(samples)
            results[name].append((title, len(samples), *word_scores(texts, truths), milliseconds))
            wrong = [i for i, text in enumerate(texts) if text != truths[i] and name == "inkwright"]
            errors += [(images.resized(samples[i][0], (40, 150)), f"{texts[i]} | {truths[i]}") for i in wrong[:50]]
    rows: list[dict[str, Any]] = []
    for name, lines in results.items():
        mean = ("mean of the sets", sum(line[1] for line in lines), *np.mean([line[2:] for line in lines], 0).tolist())
        for line in [*lines, mean] if len(lines) > 1 else lines:
            rows.append(
                dict(zip(("reader", "set", "words", "accuracy", "1 − NED", "ms a word"), (name, *line), strict=True))
            )
    title = f"Table 4. Model: {MODELS.origin(model)}. The paper's: a five-set mean of 85.6"
    tables.show(f"{title}, and 6.24 ms a word on an RTX 2080 Ti.", rows, out and out / "table.csv")
    tables.show("How often the product is right at each confidence.", _calibration(confidences))
    if out and errors:
        images.save(out / "errors.jpg", sheet([tile for tile, _ in errors], 10, [caption for _, caption in errors]))


if __name__ == "__main__":
    run(evaluate)
