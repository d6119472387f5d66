"""A PDF's pictures: painting over what is private in them, and over what other things hide."""

import io
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image, JpegImagePlugin

from common.io import images, regions
from inkwright.fill import cover
from inkwright.pdf.drawing import transformed
from inkwright.pdf.fonts import Unsupported

_COVERED = 48  # levels by which the page differs from a picture where something lies over it
_DESCRIBING = "/Metadata", "/PieceInfo", "/Alternates", "/OPI", "/AF"


class Area:
    """What is to go from a page, in the pixels of its drawing."""

    def __init__(self, rgb: np.ndarray, boxes: list[np.ndarray]) -> None:
        self.rgb, self.boxes, self.touched, self.mask = rgb, boxes, bool(boxes), regions.draw(boxes, rgb.shape)

    @cached_property
    def near(self) -> np.ndarray:
        return regions.grow(self.mask, 3)


def _corners(to_pixels: np.ndarray) -> np.ndarray:
    return transformed([(0, 0), (1, 0), (1, 1), (0, 1)], to_pixels)


def placed_over(to_pixels: np.ndarray, mask: np.ndarray) -> bool:
    x0, y0, x1, y1 = np.maximum(regions.bounds(_corners(to_pixels)), 0).astype(int)
    return bool(mask[y0:y1, x0:x1].any())


def without_comments(jpeg: bytes) -> bytes:
    """Without EXIF, XMP, IPTC and comments, which can hold a place, a name or a thumbnail."""
    kept, at = [jpeg[:2]], 2
    while jpeg[at : at + 1] == b"\xff" and jpeg[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4])
        kept += [jpeg[at:end]] * (jpeg[at + 1] not in (0xE1, 0xED, 0xFE))
        at = end
    return b"".join([*kept, jpeg[at:]])


def _decoded(stream: Any) -> Image.Image:
    try:
        if int(stream.Width) * int(stream.Height) > images.MAX_PIXELS:
            raise Unsupported
        return pikepdf.PdfImage(stream).as_pil_image(apply_mask=False)
    except (pikepdf.PikepdfError, NotImplementedError, OSError) as error:
        raise Unsupported from error


def _hidden(
    rgb: np.ndarray, opaque: np.ndarray, to_page: np.ndarray, page: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the picture is covered, clipped or off the page, and what the page shows there; at about 50 dpi."""
    shape = [int(np.clip(np.linalg.norm(to_page[1 - i, :2]) * rgb.shape[i] / 4, 1, rgb.shape[i])) for i in (0, 1)]
    steps = np.array(rgb.shape[1::-1]) / shape[::-1]
    quarter = np.array([[0.25, 0, 0], [0, 0.25, 0], [-0.375, -0.375, 1]])
    view = np.array([[steps[0], 0, 0], [0, steps[1], 0], [*(steps / 2 - 0.5), 1]]) @ to_page @ quarter
    reduced = cv2.resize(page, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shown = cv2.warpAffine(reduced, view[:, :2].T, shape[::-1], flags=flags, borderValue=(255, 255, 255))
    picture = images.resized(rgb, tuple(shape))
    # Only a flat patch hides; print that lies over a picture leaves it to be seen between the strokes.
    flat = cv2.morphologyEx(shown, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2) < 6
    detail = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2) > _COVERED / 2
    differs = (cv2.absdiff(picture, shown).max(2) > _COVERED) | detail
    solid = cv2.erode(images.resized(opaque, tuple(shape)), np.ones((3, 3), np.uint8)) > 250
    return regions.grow((flat & differs & solid).astype(np.uint8), 1), shown


def _encoded(document: pikepdf.Pdf, pixels: np.ndarray, original: Image.Image, stream: Any) -> Any:
    grey = original.mode in ("1", "L")
    image = Image.fromarray(pixels).convert(original.mode if grey else "RGB", dither=Image.Dither.NONE)
    space = stream.ColorSpace if original.mode in ("L", "RGB") else Name.DeviceGray if grey else Name.DeviceRGB
    facts = Dictionary(Subtype=Name.Image, Width=image.width, Height=image.height, ColorSpace=space)
    facts.BitsPerComponent = 1 if original.mode == "1" else 8
    if not {"/DCTDecode", "/JPXDecode"} & set(pikepdf.PdfImage(stream).filters):
        return document.make_stream(image.tobytes(), facts)
    same = isinstance(original, JpegImagePlugin.JpegImageFile) and original.mode != "CMYK"
    image.save(buffer := io.BytesIO(), "JPEG", **({"qtables": original.quantization} if same else {"quality": 88}))  # type: ignore[attr-defined]
    facts.Filter = Name.DCTDecode
    return document.make_stream(buffer.getvalue(), facts)


def edited(document: pikepdf.Pdf, stream: Any, to_pixels: np.ndarray, area: Area) -> Any:
    """The picture as it may stay: the same stream, or a new one."""
    for key in set(_DESCRIBING) & set(stream.keys()):
        del stream[key]
    if stream.get("/ImageMask") or "/Mask" in stream:
        if placed_over(to_pixels, area.mask):
            raise Unsupported
        return stream
    original = _decoded(stream)
    rgb = images.load_rgb(original)
    alpha = np.array(_decoded(stream.SMask).convert("L").resize(original.size)) if "/SMask" in stream else None
    height, width = rgb.shape[:2]
    to_page = np.array([[1 / width, 0, 0], [0, -1 / height, 0], [0.5 / width, 1 - 0.5 / height, 1]]) @ to_pixels
    hidden, shown = _hidden(rgb, np.full_like(rgb[..., 0], 255) if alpha is None else alpha, to_page, area.rgb)
    boxes = [transformed(box, np.linalg.inv(to_page)) for box in area.boxes]
    boxes = [box for box in boxes if (box.max(0) >= 0).all() and (box.min(0) < (width, height)).all()]
    planes = rgb if alpha is None else np.dstack([rgb, alpha])
    inside = planes[regions.draw(boxes, rgb.shape) > 0] if boxes else planes[:0, 0]
    if not hidden.any() and (not len(inside) or np.ptp(inside, axis=0).max() < 3):
        if stream.get("/Filter") == "/DCTDecode":
            stream.write(without_comments(stream.read_raw_bytes()), filter=Name.DCTDecode)
        return stream
    covered = cv2.resize(hidden, (width, height), interpolation=cv2.INTER_NEAREST)[..., None] > 0
    rgb = cover(np.where(covered, cv2.resize(shown, (width, height)), rgb), boxes)
    result = _encoded(document, rgb, original, stream)
    if alpha is not None:
        result.SMask = _encoded(document, images.to_rgb(cover(alpha, boxes)), Image.new("L", (1, 1)), stream.SMask)
    return result
