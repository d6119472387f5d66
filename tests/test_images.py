import io
import struct
import zlib

import numpy as np
import pytest
from helpers import encoded, oriented, printed
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

from common.errors import InputError
from common.io import images
from common.io.files import find, replacing

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_open_upright(orientation, kind):
    pixels = printed("Up")
    assert np.abs(images.load(oriented(pixels, orientation, kind)) - pixels.astype(int)).mean() < 2


def test_every_kind_of_source_gives_the_same_pixels(tmp_path):
    pixels, path = printed("a"), tmp_path / "ü [1].PNG"
    path.write_bytes(encoded(pixels))
    for source in (path, str(path), path.read_bytes(), Image.open(path), pixels):
        assert (images.load(source) == pixels).all()


def test_sixteen_bit_grey_is_scaled_and_keeps_its_depth(tmp_path):
    deep = np.array([[0, 1000, 32896, 65535]], np.uint16)
    [page] = images.pages(encoded(deep))
    assert page.pixels.tolist() == [[0, 4, 128, 255]]
    images.save(tmp_path / "a.png", [page.edited(np.full((1, 4), 9, np.uint8), np.array([[0, 0, 0, 1]]))])
    assert np.asarray(Image.open(tmp_path / "a.png")).tolist() == [[0, 1000, 32896, 9 * 257]]


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
def test_text_on_a_transparent_ground_stays_visible(ink, ground):
    pixels = np.array([[[ink] * 3 + [255], [ink] * 3 + [0]]], np.uint8)
    assert images.to_rgb(pixels)[0, :, 0].tolist() == [ink, ground]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_the_profile_is_written_and_no_other_metadata(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x010E] = "SECRET"
    source = encoded(printed("abc"), "JPEG", exif=exif, xmp=b"<x>SECRET</x>", comment="SECRET", icc_profile=PROFILE)
    images.save(path := tmp_path / f"a{suffix}", images.pages(source))
    assert b"SECRET" in source
    assert b"SECRET" not in path.read_bytes()
    [page] = images.pages(path)
    assert (page.profile, page.pixels.shape) == (PROFILE, printed("abc").shape)


def test_a_png_keeps_its_gamma(tmp_path):
    (chunks := PngImagePlugin.PngInfo()).add(b"gAMA", struct.pack(">I", 250_000))
    images.save(tmp_path / "a.png", images.pages(encoded(printed("a"), pnginfo=chunks)))
    assert Image.open(tmp_path / "a.png").info["gamma"] == 2.5


def test_a_jpeg_keeps_its_quality(tmp_path, sign):
    source = encoded(sign, "JPEG", quality=60)
    images.save(tmp_path / "a.jpg", images.pages(source))
    assert Image.open(tmp_path / "a.jpg").quantization == Image.open(io.BytesIO(source)).quantization


def test_every_page_of_a_tiff_is_kept_or_nothing_is_written(tmp_path):
    first, second = Image.fromarray(printed("one")), Image.fromarray(printed("second")).convert("1")
    first.save(tmp_path / "in.tif", save_all=True, append_images=[second])
    images.save(tmp_path / "out.tif", images.pages(tmp_path / "in.tif"))
    written = [(frame.mode, frame.tobytes()) for frame in ImageSequence.Iterator(Image.open(tmp_path / "out.tif"))]
    assert written == [("RGB", first.tobytes()), ("1", second.tobytes())]
    with pytest.raises(InputError, match="several pages"):
        images.save(tmp_path / "out.png", images.pages(tmp_path / "in.tif"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.tif", "out.tif"]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF"])
def test_a_truncated_file_is_named(tmp_path, sign, kind):
    data = encoded(sign[:200, :200], kind)
    (tmp_path / "cut").write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match=r"cut: .*damaged"):
        images.load(tmp_path / "cut")


@pytest.mark.parametrize("side", [17_000, 100_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    data = encoded(printed("a"))
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(InputError, match="limit of 256 megapixels"):
        images.load(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize("array", [np.zeros((4, 4)), np.zeros((4, 4, 2), np.uint8), np.zeros((0, 4), np.uint8)])
def test_other_arrays_are_refused(array):
    with pytest.raises(InputError):
        images.load(array)


def test_files_are_found_in_natural_order(tmp_path):
    for name in ("p10.JPG", "p2.png", "._p2.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in find(tmp_path, images.SUFFIXES)] == ["p2.png", "p10.JPG"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match=r"a\.txt"), replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
