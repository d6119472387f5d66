"""A paper's ablation tables: training each variant at one budget, and comparing them with intervals."""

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

Columns = Mapping[str, np.ndarray]  # each with a value for every test sample
Measure = Callable[[Any], tuple[Columns, list[np.ndarray]]]  # of an `InferenceGraph`, with pictures
Summary = Callable[[Columns], dict[str, float]]  # the scores of some samples, the first decisive
_RESAMPLES = 1000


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
    scored = record.validated(state) or not state.settings.get("validate", True)
    return state.step if state.step == state.settings["steps"] and scored else None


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


def means(columns: Columns) -> dict[str, float]:
    return {name: float(np.mean(values)) for name, values in columns.items()}


def _decisive(runs: Sequence[Columns], summary: Summary, samples: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Each run's first score, on these samples."""
    return np.array([next(iter(summary({name: x[samples] for name, x in run.items()}).values())) for run in runs])


def gap_interval(runs: Sequence[Columns], chosen: Sequence[Columns], summary: Summary = means) -> tuple[float, float]:
    """The 95% interval of a variant's lead over the paper's own choice: a paired bootstrap of the test samples."""
    count = len(next(iter(runs[0].values())))
    gaps = [
        _decisive(runs, summary, samples).mean() - _decisive(chosen, summary, samples).mean()
        for samples in np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    ]
    low, high = np.percentile(gaps, (2.5, 97.5))
    return float(low), float(high)


def verdict(runs: Sequence[Columns], chosen: Sequence[Columns], summary: Summary = means) -> str:
    """A gap counts if its interval leaves out 0, and it is wider than each row's range over its seeds."""
    scores, best = _decisive(runs, summary), _decisive(chosen, summary)
    gap, (low, high) = scores.mean() - best.mean(), gap_interval(runs, chosen, summary)
    if low <= 0 <= high or abs(gap) <= max(np.ptp(scores), np.ptp(best)):
        word = "no clear difference"
    else:
        word = "worse, as in the paper" if gap < 0 else "better, against the paper"
    digits = 3 if abs(best.mean()) <= 1 else 2
    return f"{gap:+.{digits}f} ({low:+.{digits}f} to {high:+.{digits}f}): {word}"


def show(
    paper: Paper,
    title: str,
    study: Study,
    variants: Sequence[Variant],
    measure: Measure,
    out: Path | None,
    summary: Summary = means,
    **training: Any,
) -> None:
    """Print the table. `training` holds more options for the runs."""
    if study.train:
        _train(paper, study, variants, **training)
    recipes = paper.recipes
    results: list[list[Columns]] = []
    budgets: set[int] = set()
    pictures: list[tuple[np.ndarray, str]] = []
    for variant in variants:
        finished = {folder: steps for folder in study.folders(paper.models.paper, variant) if (steps := _steps(folder))}
        budgets.update(finished.values())
        if len(budgets) > 1:
            raise UsageError(f"{study.runs}: its runs differ in length, so they do not compare; choose another --runs")
        measured = [measure(paper.models.graph(paper.models.load(folder))) for folder in finished]
        results.append([columns for columns, _ in measured])
        pictures += [(tile, variant.label) for _, tiles in measured[:1] for tile in tiles]
    names = next((list(summary(runs[0])) for runs in results if runs), ["score"])
    rows: list[Mapping[str, tables.Cell]] = []
    for variant, runs in zip(variants, results, strict=True):
        row: dict[str, tables.Cell] = {"variant": variant.label}
        row |= {name: float(np.mean([summary(run)[name] for run in runs])) if runs else None for name in names}
        compared = verdict(runs, results[-1], summary) if runs and results[-1] else None
        row[f"{names[0]} against the last row (95% interval)"] = "" if variant is variants[-1] else compared
        row |= cost(recipes[study.recipe(variant)].network)
        rows.append(row | ({"the paper's": variant.published} if any(one.published for one in variants) else {}))
    batch = recipes[study.recipe(variants[-1])].schedule.batch
    budget = f"{max(budgets):,} steps of {batch} samples" if budgets else "none yet; give --train STEPS"
    title = f"{title} Size: {study.size}. Budget: {budget}. Seeds: {max(map(len, results))}."
    tables.show(title, rows, out and out / "table.csv")
    if out and pictures:
        tiles, captions = zip(*pictures, strict=True)
        images.save(out / "examples.jpg", sheet(tiles, len(tiles) // len(set(captions)), captions))
