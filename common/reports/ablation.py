"""A paper's ablation tables: training each variant at one budget, and comparing them across seeds."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_type_hints

import numpy as np

from common.cli import console
from common.errors import UsageError
from common.io import images
from common.models import store
from common.recipes import Architecture, Recipe
from common.reports import tables
from common.reports.sheets import sheet
from common.training import record

Measure = Callable[
    [Any], tuple[dict[str, float], list[np.ndarray]]
]  # an `InferenceGraph`'s scores, the first decisive; pictures


@dataclass(frozen=True)
class Study:
    """For the ablation tables."""

    train: int | None = None
    """First train each variant that the table needs, for this many steps. The same command resumes."""
    size: Literal["small", "reduced", "paper"] = "small"
    """Small networks that train on a CPU, reduced ones for minutes of a GPU, or the paper's."""
    seeds: int = 2
    runs: Path = Path("runs")
    """The folder of the variants' runs. Tables share them."""
    train_data: Path | None = None
    """A labelled set to train on. Default: synthetic samples."""
    fonts: Path | None = None
    photos: Path | None = None
    words: Path | None = None

    def __post_init__(self) -> None:
        if self.seeds < 1 or (self.train is not None and self.train < 1):
            raise UsageError("--seeds and --train must be above 0")

    def recipe(self, variant: "Variant") -> str:
        return variant.recipe if self.size == "paper" else f"{self.size}_{variant.recipe}"

    def folders(self, paper: str, variant: "Variant") -> list[Path]:
        return [self.runs / f"{paper}-{self.recipe(variant)}-{seed}" for seed in range(self.seeds)]


class Variant(NamedTuple):
    """A row. The last of a table is the paper's own choice, which it finds better than the others."""

    label: str
    recipe: str
    published: str = ""


class Paper(NamedTuple):
    models: store.ModelStore
    recipes: Mapping[str, Recipe[Any]]
    train: Callable[[Any], None]


def _steps(folder: Path) -> int | None:
    """How long a finished run was."""
    if not (folder / record.CHECKPOINT).exists() or not (folder / "model" / store.CONFIG).exists():
        return None
    state = record.load_checkpoint(folder / record.CHECKPOINT)[0]
    return state.step if state.step == state.settings["steps"] and record.validated(state) else None


def _train(paper: Paper, study: Study, variants: Sequence[Variant], **more: Any) -> None:
    kind = get_type_hints(paper.train)["options"]
    shared = {"data": study.train_data, "fonts": study.fonts, "photos": study.photos, "words": study.words} | more
    for variant in variants:
        for seed, out in enumerate(study.folders(paper.models.paper, variant)):
            if _steps(out) != study.train:
                console.print(f"Training {out}")
                workers = 0 if study.size == "small" else None
                options = kind(study.recipe(variant), out=out, steps=study.train, seed=seed, workers=workers, **shared)
                with redirect_stdout(sys.stderr):
                    paper.train(options)


def cost(config: Architecture) -> dict[str, tables.Cell]:
    """A network's size, and its work on one picture."""
    from common.models import flops

    network = config.build()
    work = flops.count(network)
    return {"parameters (M)": network.count_params() / 1e6, "GFLOPs": work and work / 1e9}


def verdict(scores: Sequence[float], chosen: Sequence[float]) -> str:
    """How a variant's seeds compare with those of the paper's own choice. Higher is better."""
    if min(len(scores), len(chosen)) < 2:
        return "needs two seeds"
    lead = np.mean(chosen) - np.mean(scores)
    if not abs(lead) > max(np.ptp(scores), np.ptp(chosen)):
        return "within the seeds' spread"
    return "worse, as in the paper" if lead > 0 else "better, against the paper"


def show(
    paper: Paper,
    title: str,
    study: Study,
    variants: Sequence[Variant],
    measure: Measure,
    out: Path | None,
    **training: Any,
) -> None:
    """Print the table. `training` holds more options for the runs."""
    if study.train:
        _train(paper, study, variants, **training)
    recipes = paper.recipes
    results: list[list[dict[str, float]]] = []
    budgets: set[int] = set()
    pictures: list[tuple[np.ndarray, str]] = []
    for variant in variants:
        finished = {folder: steps for folder in study.folders(paper.models.paper, variant) if (steps := _steps(folder))}
        budgets.update(finished.values())
        if len(budgets) > 1:
            raise UsageError(f"{study.runs}: its runs differ in length, so they do not compare; choose another --runs")
        measured = [measure(paper.models.graph(paper.models.load(folder))) for folder in finished]
        results.append([scores for scores, _ in measured])
        pictures += [(tile, variant.label) for _, tiles in measured[:1] for tile in tiles]
    columns = next((list(seeds[0]) for seeds in results if seeds), ["score"])
    rows: list[Mapping[str, tables.Cell]] = []
    for variant, seeds in zip(variants, results, strict=True):
        first, chosen = ([scores[columns[0]] for scores in runs] for runs in (seeds, results[-1]))
        means = {column: float(np.mean([scores[column] for scores in seeds])) if seeds else None for column in columns}
        row: dict[str, tables.Cell] = {"variant": variant.label, **means}
        row[f"{columns[0]} spread"] = float(np.ptp(first)) if len(first) > 1 else None
        row["against the last row"] = "" if variant is variants[-1] else verdict(first, chosen) if seeds else None
        row |= cost(recipes[study.recipe(variant)].network)
        rows.append(row | ({"the paper's": variant.published} if any(one.published for one in variants) else {}))
    batch = recipes[study.recipe(variants[-1])].schedule.batch
    budget = f"{max(budgets):,} steps of {batch} samples" if budgets else "none yet; give --train STEPS"
    title = f"{title} Size: {study.size}. Budget: {budget}. Mean and spread of {max(map(len, results))} seeds."
    tables.show(title, rows, out and out / "table.csv")
    if out and pictures:
        tiles, captions = zip(*pictures, strict=True)
        images.save(out / "examples.jpg", sheet(tiles, len(tiles) // len(set(captions)), captions))
