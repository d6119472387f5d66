"""The web page. It listens on loopback, sends nothing anywhere, and removes its uploads when it stops."""

import html
import os
import re
import signal
import tempfile
import threading
from collections.abc import Callable
from functools import cache, wraps
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from common.errors import InputError
from common.io import images
from dewarp import Dewarper
from inkwright.redaction import Redactor, outlined
from quality import QualityScorer
from quality.inference.predictor import advice, overlay
from recognition import Recognizer
from textremoval import TextRemover

_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_remover, _recognizer, _dewarper, _scorer = cache(TextRemover), cache(Recognizer), cache(Dewarper), cache(QualityScorer)
Answer = tuple[np.ndarray | None, np.ndarray | None, str]  # before, after, and a message


def _erase(pixels: np.ndarray, brushed: np.ndarray | None, words: str) -> Answer:
    result = _remover().erase(pixels, brushed)
    return pixels, result.image, f"Erased text in {len(result.regions)} regions."


def _redact(pixels: np.ndarray, brushed: np.ndarray | None, words: str) -> Answer:
    result = Redactor(words=re.split("[\n,;]", words)).redact(pixels)
    message = f"Erased: {', '.join(finding.kind for finding in result.findings) or 'nothing'}. Check the boxes."
    if not result.reliable:
        warning = f"This page cannot be read reliably ({result.doubt}), so private text may remain."
        return outlined(pixels, result.findings), None, warning
    return outlined(pixels, result.findings), result.image, message


def _read(pixels: np.ndarray, brushed: np.ndarray | None, words: str) -> Answer:
    return pixels, None, "\n".join(line.text for line in _recognizer().read_lines(pixels)) or "No text was found."


def _flatten(pixels: np.ndarray, brushed: np.ndarray | None, words: str) -> Answer:
    result = _dewarper().flatten(pixels)
    return pixels, result.image, "Flattened." if result.changed else "This page is flat already."


def _score(pixels: np.ndarray, brushed: np.ndarray | None, words: str) -> Answer:
    result = _scorer().score(pixels)
    message = f"{result.verdict}: {result.score:.2f}. {advice(result.reasons)}"
    return pixels, overlay(images.to_rgb(pixels), result.heatmap), message


class _OwnContentOnly:
    """Has the browser refuse whatever a page would fetch from, or send to, another site."""

    def __init__(self, app: Any) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"content-security-policy", _POLICY)]
            await send(message)

        await self.app(scope, receive, with_policy)


def _page(folder: Path) -> Any:
    import gradio as gr

    def explained(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any) -> Any:
            try:
                return function(*arguments)
            except InputError as error:
                raise gr.Error(html.escape(str(error).rsplit(os.sep, 1)[-1]), print_exception=False) from error

        return call

    @explained
    def preview(path: str | None) -> Any:
        return images.shrink(images.load_rgb(path), 1400) if path else None, None, None, "", None

    def handler(job: Callable[..., Answer]) -> Callable[..., Any]:
        @explained
        def handle(path: str | None, drawing: Any, words: str) -> Any:
            if not path:
                raise InputError("Drop in an image first.")
            page, *more = islice(images.pages(path), 2)
            layers = [layer[..., 3] for layer in (drawing or {}).get("layers") or () if layer[..., 3].any()]
            brushed = images.resized(np.max(layers, 0), page.pixels.shape) if layers else None
            before, after, message = job(page.pixels, brushed, words)
            download = None
            if after is not None:
                download = Path(tempfile.mkdtemp(dir=folder), f"{job.__name__[1:]}.png")
                images.save(download, [images.Page(after, page.profile if after.ndim == page.pixels.ndim else None)])
            shown = (None if x is None else images.shrink(images.to_rgb(x), 1400) for x in (before, after))
            return *shown, message + " Only the first page is shown." * bool(more), download and str(download)

        return handle

    with gr.Blocks(title="inkwright", analytics_enabled=False) as page:
        gr.Markdown("# inkwright\nYour pictures stay on this computer.")
        with gr.Row():
            with gr.Column():
                upload = gr.File(label="Image", height=120, elem_id="upload")
                editor = gr.ImageEditor(
                    label="Brush over the text to erase, or leave it to be found",
                    sources=(),
                    transforms=(),
                    layers=False,
                    brush=gr.Brush(colors=["#e61414"], color_mode="fixed"),
                    format="png",
                    elem_id="editor",
                )
                words = gr.Textbox(label="Names or words to redact as well, one a line", lines=2)
            with gr.Column():
                with gr.Row():
                    jobs = _erase, _redact, _read, _flatten, _score
                    buttons = [gr.Button(job.__name__[1:].title(), min_width=70, variant="primary") for job in jobs]
                with gr.Row():
                    pictures = [
                        gr.Image(label=name, interactive=False, format="png", buttons=["fullscreen"])
                        for name in ("Before", "After")
                    ]
                outputs = [
                    *pictures,
                    gr.Textbox(label="Result", lines=3),
                    gr.File(label="Download", elem_id="download"),
                ]
        upload.change(preview, upload, [editor, *outputs])
        for button, job in zip(buttons, jobs, strict=True):
            button.click(handler(job), [upload, editor, words], outputs)
    return page


def serve(port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="inkwright-") as folder:
        os.environ.update(GRADIO_TEMP_DIR=folder, GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1")
        tempfile.tempdir = folder  # uploads pass through the process's own temporary files too
        import gradio as gr
        from starlette.middleware import Middleware
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        stop = threading.Event()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(getattr(signal, name, signal.SIGINT), lambda *_: stop.set())
        guards = [
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(_OwnContentOnly),
        ]
        page = _page(Path(folder))
        page.launch(
            server_name="127.0.0.1",
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            quiet=True,
            prevent_thread_lock=True,
            max_file_size="500mb",
            footer_links=[],
            theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            app_kwargs={"middleware": guards},
        )
        print(f"Open http://127.0.0.1:{port}  (Ctrl-C stops it, and removes the uploads)", flush=True)
        while not stop.wait(0.5):
            pass
        page.close(verbose=False)
