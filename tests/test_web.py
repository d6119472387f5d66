"""The web page in headless Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from common.io import images
from common.ocr import paddle


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs Chromium")
def test_every_job_works_and_nothing_leaves_or_stays(tmp_path, examples, sign):
    (uploads := tmp_path / "uploads").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line, environment = (
        [sys.executable, "-m", "inkwright", "ui", "--port", str(port)],
        os.environ | {"TMPDIR": str(uploads)},
    )
    server = subprocess.Popen(line, cwd=examples.parent, env=environment, stdout=subprocess.PIPE, text=True)
    try:
        assert f"http://127.0.0.1:{port}" in server.stdout.readline()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page, outside = browser.new_page(viewport={"width": 1400, "height": 1000}), []
            page.set_default_timeout(40_000)
            page.route(
                lambda url: "//127.0.0.1:" not in url, lambda route: (outside.append(route.request.url), route.abort())
            )
            page.goto(f"http://127.0.0.1:{port}")
            with page.expect_response(lambda response: "/file=" in response.url):
                page.locator("#upload input[type=file]").set_input_files(examples / "sign.jpg")

            def press(button, message):
                page.get_by_role("button", name=button, exact=True).last.click()
                expect(page.get_by_label("Result")).to_have_value(re.compile(message), timeout=40_000)
                page.screenshot(path=tmp_path / f"{button}.png")

            def downloaded():
                with page.expect_download() as download:
                    page.locator("#download a").first.click()
                return images.load(download.value.path())

            press("Read", "FLAT TO LET")
            press("Erase", "Erased text in [4-9]")
            assert paddle.read_text(downloaded()) == ""
            press("Redact", "Erased: phone")
            assert "7946" not in paddle.read_text(downloaded())
            press("Score", r"^(good|doubtful): [01]\.")
            press("Flatten", "Flattened|flat already")
            page.locator("#editor").get_by_role("button", name="Brush", exact=True).click()
            area = page.locator("#editor canvas").first.bounding_box()
            page.mouse.move(area["x"] + 0.35 * area["width"], area["y"] + 0.5 * area["height"])
            page.mouse.down()
            page.mouse.move(area["x"] + 0.65 * area["width"], area["y"] + 0.5 * area["height"], steps=8)
            page.mouse.up()
            press("Erase", "Erased text in 1 ")
            assert 0 < (downloaded() != sign).mean() < 0.1
            assert outside == []
        assert list(uploads.rglob("sign.jpg"))
    finally:
        server.terminate()
        server.communicate()
    assert list(uploads.iterdir()) == []
