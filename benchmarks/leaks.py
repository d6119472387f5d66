"""What redaction leaves and loses, judged on the known ink of seeded pages: `python -m benchmarks.leaks`."""

import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

from benchmarks import private_pages
from common.cli import console, progress, run
from common.io import images, regions
from common.io.files import find
from common.reports import tables
from common.synth.assets import Assets, bundled_fonts
from inkwright import Finding, Redaction, Redactor
from inkwright.redaction import outlined

Redact = Callable[[np.ndarray, list[str]], Redaction]
_TRACE = 0.5  # of an average character's ink; a secret of which more is left has leaked
_HARMED = 0.1  # of a word's ink
# The families of text fonts that `common.synth.gather` fetches.
_FAMILIES = (
    "croscore crosextra-caladea crosextra-carlito dejavu-core open-sans lato inter roboto-unhinted paratype go "
    "cantarell clear-sans freefont-ttf jetbrains-mono hack sil-charis vollkorn texgyre"
).split()


def text_fonts(folder: Path | None) -> list[Path]:
    if folder is None:
        return [bundled_fonts() / f"{name}.ttf" for name in ("DejaVuSans", "DejaVuSerif", "DejaVuSansMono")]
    paths = [path for family in _FAMILIES for path in find(folder / f"fonts-{family}", {".ttf", ".otf"})]
    unusual = "italic", "oblique", "thin", "light", "hairline", "black", "heavy", "math", "chorus", "caps", "variable"
    return [path for path in paths if not any(word in path.name.lower() for word in unusual)]


def judge(page: private_pages.Page, erased: np.ndarray) -> tuple[list[str], list[str]]:
    """The secrets that leak, and the other words that are harmed."""
    ink, gone = (np.bincount(x.ravel(), minlength=len(page.texts)) for x in (page.labels, page.labels[erased > 0]))
    shares = [(*text, gone[i] / ink[i]) for i, text in enumerate(page.texts) if i and ink[i]]
    leaks = [text for text, secret, share in shares if secret and (1 - share) * len(text) > _TRACE + len(text) / 25]
    return leaks, [text for text, secret, share in shares if not secret and share > _HARMED]


@contextmanager
def _presidio(python: Path) -> Iterator[Redact]:
    """It calls every page reliable."""
    line = [str(python), "-I", str(Path(__file__).with_name("presidio_boxes.py"))]
    with tempfile.TemporaryDirectory() as folder, Popen(line, stdin=PIPE, stdout=PIPE, text=True) as peer:

        def redact(image: np.ndarray, words: list[str]) -> Redaction:
            assert peer.stdin and peer.stdout
            images.save(path := Path(folder, "page.bmp"), image)
            print(json.dumps([str(path), words]), file=peer.stdin, flush=True)
            found = tuple(Finding("", regions.polygon(box)) for box in json.loads(peer.stdout.readline()))
            return Redaction(image, found, "", (), frozenset())

        yield redact


@lru_cache(2)
def _redactor(words: tuple[str, ...]) -> Redactor:
    return Redactor(words=words)


def main(
    count: int = 200,
    seed: int = 0,
    fonts: Path | None = None,
    photos: Path | None = None,
    presidio: Path | None = None,
    out: Path | None = None,
) -> None:
    """Args:
    fonts: The folder that `common.synth.gather` filled.
    photos: What lies around the photographed pages.
    presidio: A Python that has presidio-image-redactor, which is then measured in our place.
    out: Receives each page with a fault.
    """
    faces, assets = text_fonts(fonts), Assets(photos=photos)
    pages = (private_pages.page(np.random.default_rng([seed, index]), faces, assets) for index in range(count))
    ours = nullcontext(lambda image, words: _redactor(tuple(words)).redact(image))
    with _presidio(presidio) if presidio else ours as redact:
        redact(np.zeros((64, 64, 3), np.uint8), [])  # loading is not timed
        _measure(redact, progress(pages, "Redacting", count), out)


def _measure(redact: Redact, pages: Iterable[private_pages.Page], out: Path | None) -> None:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for index, page in enumerate(pages):
        started = time.perf_counter()
        result = redact(page.image, page.listed)
        seconds = time.perf_counter() - started
        leaks, harmed = judge(page, regions.draw((finding.box for finding in result.findings), page.image.shape))
        secrets = sum(secret for _, secret in page.texts)
        counts = {"pages": 1, "refused": not result.reliable, "secrets": secrets, "left": result.reliable * len(leaks)}
        counts |= {"words": len(page.texts) - 1 - secrets, "harmed": len(harmed), "ms": round(1000 * seconds)}
        for name in (page.kind, "~all"):
            totals[name].update({key: int(value) for key, value in counts.items()})
        if out and (leaks or harmed or not result.reliable):
            images.save(out / f"{index}.png", outlined(page.image, result.findings))
            console.print(f"{index} {page.kind}: left {leaks}; harmed {harmed}; {result.doubt}")
    rows: list[dict[str, tables.Cell]] = []
    for name, x in sorted(totals.items()):
        rows.append(
            {"kind": name.strip("~"), **{key: x[key] for key in ("pages", "refused", "secrets", "left", "words")}}
        )
        rows[-1] |= {"kept %": 100 - 100 * x["harmed"] / x["words"], "ms a page": x["ms"] // x["pages"]}
    tables.show("Secrets left on pages that were called reliable, and other words kept.", rows)


if __name__ == "__main__":
    run(main)
