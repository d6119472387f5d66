"""`python -m quality INPUT...`"""

from pathlib import Path
from typing import Any

from common.cli import Inputs, print_json, run
from common.errors import UsageError
from common.io import images
from common.io.batch import Batch, Input, Scale
from common.io.journal import Journal
from common.models import runtime
from quality.inference.predictor import QualityScorer, advice, overlay

_FIELDS = {"score": float, "ocr_accuracy": float, "appearance": float, "verdict": str, "reasons": str}


def main(
    inputs: Inputs,
    scale: Scale,
    json: bool = False,
    csv: Path | None = None,
    heatmaps: Path | None = None,
    min_score: float | None = None,
    model: Path | None = None,
) -> int:
    """Score pages before OCR. Prints path, score, verdict and advice, separated by tabs.

    Args:
        json: Print one JSON object a page.
        csv: Also write the scores to this .csv file.
        heatmaps: A folder for pictures that show where each page is poor.
        min_score: Exit with status 1 if a page scores less.
        model: A model folder. Default: the shipped model.
    """
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError("--min-score must be between 0 and 1")
    if min_score and scale.skip_existing and not csv:
        raise UsageError("--min-score with --skip-existing needs --csv, which holds the earlier scores")
    sheet = Journal(csv, {"path": str, "page": int, **_FIELDS})
    batch, scorer = Batch(inputs, scale, heatmaps), QualityScorer(model)

    def score_file(item: Input) -> list[dict[str, Any]]:
        rows, pictures = [], []
        for number, page in enumerate(images.pages(item.path), 1):
            result = scorer.score(page.pixels)
            rows.append({"path": str(item.path), "page": number} | {name: getattr(result, name) for name in _FIELDS})
            pictures += [images.Page(overlay(images.to_rgb(page.pixels), result.heatmap))] if heatmaps else []
        if heatmaps:
            images.save(item.target, pictures)
        return rows

    with sheet.writing(batch) as add:
        lowest = min((row["score"] for row in sheet.kept), default=1.0)
        for _, rows in batch.run(score_file, min(4, runtime.cores())):
            add([row | {"reasons": " ".join(row["reasons"])} for row in rows])
            for row in rows:
                if json:
                    print_json(row)
                else:
                    print(row["path"], f"{row['score']:.3f}", row["verdict"], advice(row["reasons"]), sep="\t")
                lowest = min(lowest, row["score"])
    return batch.status or int(lowest < (min_score or 0))


if __name__ == "__main__":
    run(main)
