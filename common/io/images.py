"""The only reader and writer of image files."""

import io
import os
import struct
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from common.errors import InputError
from common.io.files import replacing

Source = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
MAX_PIXELS = 256_000_000
FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"], "JPEG"),
    **dict.fromkeys([".tif", ".tiff"], "TIFF"),
    **dict.fromkeys([".heic", ".heif"], "HEIF"),
    **{".png": "PNG", ".webp": "WEBP", ".bmp": "BMP", ".gif": "GIF", ".avif": "AVIF"},
}
SUFFIXES = frozenset(FORMATS)
_DEFAULTS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "TIFF": {"compression": "tiff_adobe_deflate"},
    "WEBP": {"lossless": True, "method": 1, "quality": 25},
    "AVIF": {"quality": 90},
    "HEIF": {"quality": 70},
}
_SIXTEEN_BITS = ("I;16", "I;16L", "I;16B", "I;16N")
_FILTERS = threading.Lock()  # the warning filters belong to the whole process
_BAND = 512  # rows copied out of Pillow at a time; copying all at once takes twice the picture again

# Pillow's own guard refuses 200-megapixel phone photos. It is raised to our limit, and never lowered.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True)
class Page:
    """Upright pixels, and the only facts about their file that are written again."""

    pixels: np.ndarray  # uint8: grey (H, W), RGB or RGBA
    profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    bilevel: bool = False
    deep: np.ndarray | None = None  # the values of a 16-bit grey page
    encoding: dict[str, dict[str, Any]] = field(default_factory=dict)  # format -> options that keep the quality

    def edited(self, pixels: np.ndarray, area: np.ndarray | None = None) -> "Page":
        """This page with new pixels. Outside the mask `area`, if one is given, a 16-bit page keeps its depth."""
        if self.deep is None or area is None:
            return replace(self, pixels=pixels, deep=None)
        return replace(self, pixels=pixels, deep=np.where(area, pixels * np.uint16(257), self.deep))


def name_of(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "image"


@cache
def _enable_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)


@contextmanager
def _opened(source: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    name = name_of(source)
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            formats = ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF"]
            if file.read(12)[4:8] == b"ftyp":
                _enable_heif()
                formats.append("HEIF")
            with _FILTERS, warnings.catch_warnings(action="ignore"):
                image = Image.open(file, formats=formats)
            yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not an image, or its header is damaged") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged ({str(error).strip()})"
        raise InputError(f"{name}: {cause}") from error


def _check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if not width * height:
        raise InputError(f"{name}: has no pixels")


def _to_array(image: Image.Image, mode: str) -> np.ndarray:
    pixels = np.empty((image.height, image.width, len(mode)), np.uint8)
    for y in range(0, image.height, _BAND):
        band = image.crop((0, y, image.width, min(y + _BAND, image.height))) if image.height > _BAND else image
        pixels[y : y + _BAND] = np.atleast_3d(np.asarray(band if band.mode == mode else band.convert(mode)))
    return pixels[..., 0] if mode == "L" else pixels


def _encoding(image: Image.Image) -> dict[str, dict[str, Any]]:
    if isinstance(image, JpegImagePlugin.JpegImageFile) and image.mode != "CMYK":
        return {"JPEG": {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}}
    if image.format == "PNG":  # these two chunks say what its colours mean, where it has no profile
        chunks = PngImagePlugin.PngInfo()
        for name, key in ((b"gAMA", "gamma"), (b"cHRM", "chromaticity")):
            if key in image.info:
                chunks.add(name, np.round(np.atleast_1d(image.info[key]) * 1e5).astype(">u4").tobytes())
        return {"PNG": {"pnginfo": chunks, **_DEFAULTS["PNG"]}}
    return {}


def _page(image: Image.Image, name: str) -> Page:
    _check_size(name, *image.size)
    encoding = _encoding(image)
    image.load()
    profile, dpi = image.info.get("icc_profile"), image.info.get("dpi")
    if (orientation := image.getexif().get(0x0112, 1)) != 1:
        image = ImageOps.exif_transpose(image)
        dpi = dpi[::-1] if dpi and orientation in (5, 6, 7, 8) else dpi
    dpi = (float(dpi[0]), float(dpi[1])) if dpi and min(dpi) > 1 else None
    if image.mode in (*_SIXTEEN_BITS, "I", "F"):
        values = np.asarray(image)
        if image.mode not in _SIXTEEN_BITS:  # these have no agreed range: take the smallest usual one that fits
            top = next((top for top in (1, 255, 65535) if values.max() <= top), values.max())
            values = np.clip(values * (65535 / top), 0, 65535)
        deep = values.astype(np.uint16)
        pixels = cv2.convertScaleAbs(deep, alpha=1 / 257)
        if "transparency" in image.info:
            alpha = np.where(deep == image.info["transparency"], 0, 255).astype(np.uint8)
            return Page(np.dstack([pixels] * 3 + [alpha]), profile, dpi)
        return Page(pixels, profile, dpi, deep=deep)
    if image.mode == "CMYK" and profile:
        from PIL import ImageCms

        srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        profile = srgb.tobytes()
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return Page(_to_array(image, mode), profile, dpi, image.mode == "1", encoding=encoding)


def pages(source: Source) -> Iterator[Page]:
    """Every page of a TIFF, one at a time, or the one picture of any other source."""
    name = name_of(source)
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim < 2 or source.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"{name}: expected a uint8 grey, RGB or RGBA array, got {source.dtype} {source.shape}")
        _check_size(name, source.shape[1], source.shape[0])
        yield Page(source[..., 0] if source.shape[2:] == (1,) else source)
    elif isinstance(source, Image.Image):
        yield _page(source, name)
    elif isinstance(source, str | os.PathLike | bytes):
        with _opened(source) as image:
            frames = getattr(image, "n_frames", 1)
            if frames > 1 and image.format in ("GIF", "PNG", "WEBP", "AVIF"):
                raise InputError(f"{name}: is an animation of {frames} frames; give its frames as separate images")
            if not isinstance(image, TiffImagePlugin.TiffImageFile):
                page = _page(image, name)
                image.close()
                yield page
                return
            for frame in range(frames):
                image.seek(frame)
                if frame == 0 or not image.tag_v2.get(254, 0) & 1:  # bit 0 marks a thumbnail
                    yield _page(image, name)
    else:
        raise InputError(f"expected a path, bytes, a PIL image or an array, got {type(source).__name__}")


def load(source: Source) -> np.ndarray:
    """The upright pixels of the first page: grey, RGB or RGBA."""
    return next(pages(source)).pixels


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    """What a viewer shows. Transparent parts are white, or black behind a picture that is itself nearly white."""
    if pixels.ndim == 2:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    if pixels.shape[2] == 3:
        return pixels
    alpha = np.ascontiguousarray(pixels[..., 3])
    shown = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGBA2mRGBA), cv2.COLOR_RGBA2RGB)
    if min(cv2.mean(pixels, alpha)[:3]) > 200:
        return shown
    return cv2.add(shown, cv2.cvtColor(255 - alpha, cv2.COLOR_GRAY2RGB))


def load_rgb(source: Source) -> np.ndarray:
    return to_rgb(load(source))


def resized(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """At `shape`'s height and width, without aliasing. Halving first is several times faster than area averaging."""
    while True:
        fy, fx = (0.5 if have >= 2 * want else 1.0 for have, want in zip(pixels.shape[:2], shape[:2], strict=True))
        if fy == fx == 1:
            return cv2.resize(pixels, (shape[1], shape[0]))
        pixels = cv2.resize(pixels, (int(pixels.shape[1] * fx), int(pixels.shape[0] * fy)))


def shrink(pixels: np.ndarray, side: int) -> np.ndarray:
    """Reduce a picture, if need be, until its longer side is `side`."""
    scale = side / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    return resized(pixels, tuple(max(1, round(length * scale)) for length in pixels.shape[:2]))


def _encodable(page: Page, path: Path, kind: str) -> tuple[Image.Image, dict[str, Any]]:
    pixels = page.pixels
    if pixels.shape[2:] == (4,) and kind in ("JPEG", "BMP"):
        if pixels[..., 3].min() < 255:
            raise InputError(f"{path}: {kind} cannot hold this picture's transparency; write a .png")
        pixels = pixels[..., :3]
    if page.deep is not None and kind in ("PNG", "TIFF"):
        pixels = page.deep
    bilevel = page.bilevel and pixels.ndim == 2 and kind in ("PNG", "TIFF", "BMP")
    image = Image.fromarray(pixels > 127 if bilevel else pixels)
    if page.profile and page.profile[16:20] == b"GRAY" and image.mode == "RGBA":
        image = image.convert("LA")
    facts = {key: value for key, value in (("icc_profile", page.profile), ("dpi", page.dpi)) if value}
    fax = {"compression": "group4"} if bilevel and kind == "TIFF" else {}
    return image, facts | page.encoding.get(kind, _DEFAULTS.get(kind, {})) | fax


def jpeg(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()


def save(path: Path, content: np.ndarray | Iterable[Page]) -> None:
    """Write pixels or pages in the format that the suffix names. No EXIF, XMP, comment or thumbnail is written."""
    kind = FORMATS.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path}: unknown image format; use one of {' '.join(sorted(SUFFIXES))}")
    if kind == "HEIF":
        _enable_heif()
    remaining = iter([Page(content)] if isinstance(content, np.ndarray) else content)
    image, options = _encodable(next(remaining), path, kind)
    with replacing(path) as temporary:
        if kind == "TIFF":
            with TiffImagePlugin.AppendingTiffWriter(str(temporary), new=True) as file:
                image.save(file, kind, **options)
                for page in remaining:
                    file.newFrame()
                    image, options = _encodable(page, path, kind)
                    image.save(file, kind, **options)
        elif next(remaining, None):
            raise InputError(f"{path}: {kind} cannot hold several pages; write a .tif")
        else:
            try:
                image.save(temporary, kind, **options)
            except (ValueError, RuntimeError, struct.error) as error:
                raise InputError(f"{path}: cannot be written as {kind} ({error})") from error
