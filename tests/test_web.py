"""The web page in headless Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import numpy as np
import pypdfium2 as pdfium
import pytest
from helpers import NOTE, assert_redacted, printed
from playwright.sync_api import expect, sync_playwright
from test_pdf import document

from common.io import images
from common.ocr import paddle

pytestmark = pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs Chromium")
PHONE = {"viewport": {"width": 390, "height": 640}, "has_touch": True, "is_mobile": True}


class Tab:
    def __init__(self, browser, address, **device):
        self.page, self.errors = browser.new_page(**device or {"viewport": {"width": 1400, "height": 900}}), []
        self.page.on("request", lambda x: x.url.startswith((address, "data:", "blob:")) or self.errors.append(x.url))
        self.page.on("pageerror", self.errors.append)
        self.page.goto(address)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def hears(self, message):
        expect(self.page.get_by_role("status")).to_have_text(re.compile(message), timeout=60_000)

    def open(self, *paths, message="Opened"):
        self.page.locator("#files").set_input_files(paths)
        self.hears(message)

    def press(self, name, message):
        self.button(name).click()
        self.hears(message)

    def at(self, x, y):
        """The place on the screen of a pixel of the picture."""
        area, width = self.page.locator("#stage").bounding_box(), self.page.locator("#marks").get_attribute("viewBox")
        scale = area["width"] / int(width.split()[2])
        return area["x"] + scale * x, area["y"] + scale * y

    def brush(self, x0, x1, y):
        self.page.locator("#size").fill("80")
        self.page.mouse.move(*self.at(x0, y))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(x1, y), steps=3)
        self.page.mouse.up()

    def download(self):
        with self.page.expect_download(timeout=60_000) as download:
            self.button("Download").click()
        self.hears("Downloaded")
        return download.value.suggested_filename, download.value.path()

    def text(self):
        return paddle.read_text(images.load_rgb(self.download()[1]))


@contextmanager
def running(uploads, root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line, environment = [sys.executable, "-m", "inkwright", "ui", "--port", str(port)], os.environ | {"TMPDIR": uploads}
    with subprocess.Popen(line, cwd=root, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def address(tmp_path_factory, examples):
    with running(tmp_path_factory.mktemp("uploads"), examples.parent) as found:
        yield found


@pytest.fixture
def tab(browser, address):
    yield (opened := Tab(browser, address))
    assert opened.errors == []
    opened.page.close()


@pytest.fixture
def note(tmp_path):
    images.save(tmp_path / "note.png", [images.Page(printed(NOTE, margin=60), dpi=(150, 150))])
    return tmp_path / "note.png"


def test_erasing_a_camera_photo_builds_on_what_is_shown_and_can_be_undone(tab, sign, tmp_path):
    images.save(tmp_path / "sign.jpg", images.resized(sign, (2688, 4032)))
    tab.open(tmp_path / "sign.jpg")
    tab.press("Erase", r"Erased \d lines")
    tab.page.mouse.click(*tab.at(2000, 1600))
    tab.hears("Kept it")
    assert tab.text() == "020 7946 0958"
    for y in (1540, 1660):
        tab.brush(950, 3100, y)
    tab.press("Erase", "under the brush")
    assert tab.text() == ""
    tab.press("Undo", "Undone")
    name, path = tab.download()
    assert (name, images.load(path).shape, path.read_bytes()[:2]) == ("sign.jpg", (2688, 4032, 3), b"\xff\xd8")
    assert paddle.read_text(images.load(path)) == "020 7946 0958"


def test_a_redaction_stays_and_the_brush_adds_to_it(tab, note):
    tab.open(note)
    tab.brush(270, 305, 75)
    tab.press("Redact", "Redacted 3 places")
    tab.brush(75, 140, 75)
    tab.press("Download", "not erased yet")
    tab.press("Erase", "under the brush")
    assert not any(word in tab.text() for word in ("Anna", "Please", "7946", "@"))
    assert next(images.pages(tab.download()[1])).dpi == pytest.approx((150, 150), abs=0.1)
    tab.press("Read", "Read 2 lines")
    assert "about order 4839" in tab.page.locator("#text").input_value()
    tab.press("Score", r"scores \d+ of 100")
    expect(tab.page.locator("#legend")).to_be_visible()
    for _ in range(2):
        tab.press("Undo", "Undone")
    tab.brush(75, 140, 75)
    tab.button("Clear brush").click()
    expect(tab.button("Undo")).to_be_disabled()
    assert np.array_equal(images.load(tab.download()[1]), images.load(note))


def test_every_page_of_a_pdf_and_a_tiff_is_redacted(tab, note, tmp_path):
    document().save(tmp_path / "a.pdf")
    images.save(tmp_path / "b.tif", [*images.pages(note)] * 2)
    tab.open(tmp_path / "a.pdf", tmp_path / "b.tif", message="Opened 3 pages")
    tab.press("Redact", "Redacted 6 places")
    with zipfile.ZipFile(tab.download()[1]) as file:
        assert b"/Image" not in file.read("a.pdf")
        texts = [pdfium.PdfDocument(file.read("a.pdf"))[0].get_textpage().get_text_bounded()]
        texts += [paddle.read_text(page.pixels) for page in images.pages(file.read("b.tif"))]
    assert len(texts) == 3
    for text in texts:
        assert_redacted(text)


def test_photos_are_flattened_redacted_and_scanned_into_one_pdf(tab, examples, note):
    tab.open(examples / "letter_photo.jpg", note, message="Opened 2 pages")
    tab.press("Flatten", "Flattened")
    tab.press("Redact", "Redacted")
    tab.press("Scan", "Scanned 2 pages")
    name, path = tab.download()
    first, second = (page.get_textpage().get_text_bounded() for page in pdfium.PdfDocument(path))
    assert (name, "bookcases" in first, "@" in first) == ("letter_photo.pdf", True, False)
    assert_redacted(second)


def test_another_file_during_a_job_drops_its_result_and_a_bad_one_gets_one_sentence(tab, note, examples, tmp_path):
    tab.open(examples / "letter.png")
    with tab.page.expect_response(re.compile("actions")):
        tab.button("Read").click()
        tab.open(note)
    tab.page.wait_for_timeout(200)
    tab.hears("Opened 1 page")
    expect(tab.page.locator("#reading")).to_be_hidden()
    (tmp_path / "<b>.png").write_text("no picture")
    tab.open(tmp_path / "<b>.png", message=r"^<b>\.png: not an image")
    expect(tab.button("Download")).to_be_disabled()


def test_a_phone_scrolls_unless_the_brush_is_on_and_a_stopped_server_leaves_nothing(browser, tmp_path, examples):
    with running(tmp_path, examples.parent) as own:
        tab = Tab(browser, own, **PHONE)
        tab.open(examples / "letter.png")
        assert list(tmp_path.rglob("letter.png"))
        touch = tab.page.context.new_cdp_session(tab.page)

        def swipe():
            x, y = tab.at(500, 900)
            steps = [("touchStart", 0), *(("touchMove", 20 * i) for i in range(1, 6))]
            for kind, rise in steps:
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]})
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        swipe()
        tab.page.wait_for_function("scrollY > 20")
        expect(tab.page.locator("#strokes > *")).to_have_count(0)
        tab.button("Brush").click()
        swipe()
        expect(tab.page.locator("#strokes > *")).to_have_count(1)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
    assert list(tmp_path.iterdir()) == []
    tab.press("Erase", "^inkwright has stopped")
