"""The dewarper beside UVDoc, and flat pages through both: `python -m benchmarks.uvdoc --data INV3D_REAL`."""

from pathlib import Path

from benchmarks import peers
from common.cli import run
from common.reports import tables
from dewarp import Dewarper, datasets
from dewarp.evaluate import READERS, compare


def main(data: Path) -> None:
    dewarper, examples = Dewarper(), datasets.read(data)
    methods = {
        "untouched": lambda photo: photo,
        "UVDoc": peers.load("dewarp"),
        "inkwright": lambda photo: dewarper.flatten(photo).image,
    }
    samples = ((*example.load(), example.true_words()) for example in examples)
    tables.show(f"{len(examples)} photos, read by Tesseract", compare(methods, samples, READERS["tesseract"])[0])
    scans = [example.load()[1] for example in {example.scan: example for example in examples}.values()]
    if flat := [(scan, scan, list[str]()) for scan in scans if scan is not None]:
        tables.show(f"{len(flat)} flat pages, against themselves", compare(methods, flat, None)[0])


if __name__ == "__main__":
    run(main)
