"""Draw the examples: `python -m examples.make`. They use the built-in fonts and nothing from outside."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from common.io import images, regions
from common.reports.sheets import sheet
from common.synth import assets, camera, desk, words
from dewarp import Dewarper
from quality import QualityScorer
from quality.inference.predictor import overlay
from recognition import Recognizer
from textremoval import TextRemover

HERE = Path(__file__).parent
LETTER = """Dear Ms Okafor,

Thank you for your order of two oak bookcases.
They leave our workshop on Monday morning and
should reach you before the end of the week.
The driver will ring when he is an hour away.

Each case is two metres high and holds seven
shelves. Please keep the hall clear, and let
the wood rest for a day before you load it.

We still owe you the brass handles, which will
follow by post as soon as the foundry is done.

Questions go to orders@example.com or, on any
working day, to the office on 020 7946 0958.

With best wishes,
Harbour Street Joinery"""


def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(assets.bundled_fonts() / f"{name}.ttf", size)


def sign(rng: np.random.Generator) -> np.ndarray:
    wall = np.full((600, 900, 3), (190, 180, 165), np.uint8)
    for row, y in enumerate(range(0, 600, 40)):
        for x in range(-55 * (row % 2), 900, 110):
            cv2.rectangle(
                wall, (x + 3, y + 3), (x + 106, y + 36), (rng.uniform(0.8, 1.15) * np.array([160, 78, 58])).tolist(), -1
            )
    picture = Image.fromarray(camera.add(wall, cv2.GaussianBlur(camera.noise(rng, wall.shape, 18), (0, 0), 1.2)))
    draw = ImageDraw.Draw(picture)
    draw.rounded_rectangle((150, 90, 750, 440), 24, (244, 238, 220), (30, 70, 110), 10)
    draw.rectangle((160, 310, 740, 400), (30, 70, 110))
    draw.text((450, 175), "FLAT TO LET", (180, 30, 35), font("DejaVuSans-Bold", 72), "mm")
    draw.text((450, 262), "Two rooms, garden, no fees", (40, 40, 40), font("DejaVuSerif", 34), "mm")
    draw.text((450, 355), "020 7946 0958", (255, 220, 90), font("DejaVuSans-Bold", 56), "mm")
    draw.text(
        (450, 520), "Harbour Street", "white", font("DejaVuSerif-Bold", 52), "mm", stroke_width=3, stroke_fill="black"
    )
    return camera.relight(cv2.GaussianBlur(np.asarray(picture), (0, 0), 0.7), camera.light(rng, wall.shape))


def letter() -> np.ndarray:
    page = Image.new("RGB", (1000, 1400), "white")
    ImageDraw.Draw(page).multiline_text((100, 150), LETTER, (25, 25, 25), font("DejaVuSerif", 32), spacing=28)
    return np.asarray(page)


if __name__ == "__main__":
    images.save(HERE / "sign.jpg", sign(np.random.default_rng(3)))
    images.save(HERE / "word.png", images.load(HERE / "sign.jpg")[318:394, 205:695])
    images.save(HERE / "letter.png", letter()[..., 0])
    images.save(HERE / "letter_photo.jpg", desk.whole_page(np.random.default_rng(14), assets.Assets(), letter(), 1400))
    images.save(HERE / "sign_mask.png", regions.draw([regions.polygon((205, 322, 695, 390))], (600, 900)))
    pictures = HERE.parent / "docs/images"
    before = images.load(HERE / "sign.jpg")
    erased = TextRemover().erase(before, regions=[(205, 322, 695, 390)]).image
    images.save(pictures / "erase.jpg", sheet([images.shrink(x, 440) for x in (before, erased)], 2))
    before = images.load(HERE / "letter_photo.jpg")
    images.save(
        pictures / "flatten.jpg", sheet([images.shrink(x, 440) for x in (before, Dewarper().flatten(before).image)], 2)
    )
    rng = np.random.default_rng(1)
    drawn = [words.word(rng, assets.Assets(), (48, 170), 6) for _ in range(600)]
    wanted = "street coffee market office school museum garden public number please".split()
    crops = [*{label.lower(): crop for crop, label in drawn if label.lower() in wanted}.values()][:8]
    captions = [f"{found.text}  {found.confidence:.2f}" for found in Recognizer().read_many(crops)]
    images.save(pictures / "read.jpg", sheet(crops, 4, captions))
    sharp = letter()[80:1300]
    pages = [sharp, np.vstack([sharp[:600], cv2.GaussianBlur(sharp[600:], (0, 0), 6)])]
    scored = list(zip(pages, QualityScorer().score_many(pages), strict=True))
    tiles = [images.shrink(overlay(page, found.heatmap), 400) for page, found in scored]
    images.save(pictures / "score.jpg", sheet(tiles, 2, [f"{found.score:.2f} {found.verdict}" for _, found in scored]))
