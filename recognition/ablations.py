"""Tables 2 and 3."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from common.io import images
from common.metrics.text import standard, word_scores
from common.reports import ablation
from common.reports.ablation import Study, Variant
from common.reports.sheets import sheet
from recognition.api import RECIPES
from recognition.inference import reading
from recognition.store import MODELS
from recognition.train import train

_PAPER = ablation.Paper(MODELS, RECIPES, train)
_COLUMNS = "mean accuracy", "1 − NED"
_TABLES = {
    2: (
        "what comes before HSAT",
        [
            Variant("nothing", "no_bottlenecks", "85.3"),
            Variant("MobileNetV2", "mobilenet", "80.9"),
            Variant("bottleneck blocks", "paper", "85.6"),
        ],
    ),
    3: (
        "what reads the features",
        [
            Variant("BiLSTM + CTC", "bilstm_ctc"),
            Variant("BiLSTM + attention", "bilstm_attention"),
            Variant("HSAT", "paper", "85.6"),
        ],
    ),
}


def show(table: int, study: Study, sets: Mapping[str, Sequence[tuple[np.ndarray, str]]], out: Path | None) -> None:
    def measure(graph: Any) -> tuple[ablation.Columns, list[np.ndarray]]:
        scores, tiles = [], []
        for samples in sets.values():
            crops = [cv2.cvtColor(images.to_rgb(crop), cv2.COLOR_RGB2GRAY) for crop, _ in samples]
            texts = [standard(reading.read_once(graph, graph.config, crop)) for crop in crops]
            scores += [word_scores([text], [standard(label)]) for text, (_, label) in zip(texts, samples, strict=True)]
            tiles.append(sheet([images.resized(crop, (40, 150)) for crop in crops[:3]], 1, texts[:3]))
        weights = [1 / len(samples) for samples in sets.values() for _ in samples]  # each set counts alike
        return dict(zip(_COLUMNS, np.transpose(scores), strict=True)) | {"weight": np.array(weights)}, tiles[:6]

    def summary(words: ablation.Columns) -> dict[str, float]:
        return {name: float(np.average(words[name], weights=words["weight"])) for name in _COLUMNS}

    subject, variants = _TABLES[table]
    title = f"Table {table}: {subject}. Data: {', '.join(sets)}; {sum(map(len, sets.values()))} words."
    ablation.show(_PAPER, title, study, variants, measure, out, summary)
