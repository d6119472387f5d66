"""The page's server. It listens on loopback, sends nothing anywhere, and removes its uploads when it stops."""

import asyncio
import base64
import os
import secrets
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from common.cli import describe
from common.errors import InputError
from common.io import images
from inkwright.web.document import Answer, Document

MOST_BYTES = 500_000_000  # of one file
_OPEN = 4  # documents, one a tab; a further one closes the oldest
_PREVIEW = 4096  # px
_STATIC = Path(__file__).with_name("static")
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
_PRIVATE = {"cache-control": "no-store"}


@dataclass
class _Tab:
    document: Document
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


def _brushed(strokes: list[dict[str, Any]], shape: tuple[int, ...]) -> np.ndarray | None:
    mask = np.zeros(shape[:2], np.uint8)
    for stroke in strokes:
        points = np.round(stroke["points"] * 2 if len(stroke["points"]) == 1 else stroke["points"]).astype(np.int32)
        cv2.polylines(mask, [points], False, 255, int(np.clip(round(stroke["width"]), 1, 2000)))
    return mask if mask.any() else None


def _act(document: Document, order: dict[str, Any]) -> Answer:
    number = int(order["page"])
    brushed = _brushed(order["strokes"], document.leaves[number].page.pixels.shape)
    actions: dict[str, Callable[[], Answer]] = {
        "erase": lambda: document.erase(number, brushed),
        "redact": lambda: document.redact(number, brushed, str(order["words"])),
        "toggle": lambda: document.toggle(number, int(order["index"])),
        "flatten": lambda: document.flatten(number),
        "read": lambda: document.read(number),
        "score": lambda: document.score(number),
        "scan": document.scan,
        "undo": document.undo,
    }
    return actions[order["action"]]()


def _state(document: Document, answer: Answer) -> Response:
    pages = [
        {
            "name": leaf.source.name,
            "size": leaf.page.pixels.shape[1::-1],
            "changed": leaf.before is not None,
            "boxes": [
                {"kind": finding.kind, "points": finding.box.round().tolist(), "kept": i in leaf.kept}
                for i, finding in enumerate(leaf.findings)
            ],
        }
        for leaf in document.leaves
    ]
    heatmap = None if answer.heatmap is None else base64.b64encode(images.jpeg(answer.heatmap)).decode()
    said = {"message": answer.message, "text": answer.text, "heatmap": heatmap}
    return JSONResponse(said | {"pages": pages, "canUndo": document.can_undo})


def application(folder: Path) -> Starlette:
    """A document's address is a secret, so no other site can act on it."""
    tabs: dict[str, _Tab] = {}

    def tab_of(request: Request) -> _Tab:
        if (key := request.path_params["key"]) not in tabs:
            raise InputError("This document has been closed. Open its files again.")
        return tabs[key]

    async def home(request: Request) -> Response:
        return FileResponse(_STATIC / "index.html", headers={"content-security-policy": _POLICY})

    async def create(request: Request) -> Response:
        if request.headers.get("content-type") != "application/json":  # which another site's form cannot send
            return Response(status_code=415)
        for key in [*list(tabs)[: 1 - _OPEN], (await request.json()).get("replaces")]:
            if closed := tabs.pop(key, None):
                shutil.rmtree(closed.document.folder, ignore_errors=True)
        tabs[key := secrets.token_urlsafe(16)] = _Tab(Document(folder))
        return JSONResponse({"key": key})

    async def upload(request: Request) -> Response:
        tab = tab_of(request)
        path = tab.document.place_for(request.query_params["name"])
        with path.open("wb") as file:
            async for chunk in request.stream():
                if file.tell() + file.write(chunk) > MOST_BYTES:
                    raise InputError(f"{path}: over the limit of {MOST_BYTES // 10**6} MB")
        async with tab.lock:
            return _state(tab.document, await run_in_threadpool(tab.document.add, path))

    async def act(request: Request) -> Response:
        async with (tab := tab_of(request)).lock:
            return _state(tab.document, await run_in_threadpool(_act, tab.document, await request.json()))

    def picture(request: Request) -> Response:
        leaf = tab_of(request).document.leaves[request.path_params["number"]]
        page = (leaf.before if "before" in request.query_params and leaf.before else leaf).page
        content = images.jpeg(images.to_rgb(images.shrink(page.pixels, _PREVIEW)))
        return Response(content, media_type="image/jpeg", headers=_PRIVATE)

    async def download(request: Request) -> Response:
        async with (tab := tab_of(request)).lock:
            path = await run_in_threadpool(tab.document.export)
        return FileResponse(path, headers=_PRIVATE | {"x-name": path.name.encode().hex()}, filename=path.name)

    def explain(request: Request, error: Exception) -> Response:
        message = describe(error)
        return JSONResponse({"error": message.rsplit(os.sep, 1)[-1] if str(folder) in message else message}, 400)

    routes = [
        Route("/", home),
        Route("/documents", create, methods=["POST"]),
        Route("/documents/{key}/files", upload, methods=["POST"]),
        Route("/documents/{key}/actions", act, methods=["POST"]),
        Route("/documents/{key}/pages/{number:int}", picture),
        Route("/documents/{key}/download", download),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    guard = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    handlers: Any = dict.fromkeys((InputError, OSError, IndexError), explain)
    return Starlette(routes=routes, middleware=[guard], exception_handlers=handlers)


def serve(port: int) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(f"port {port}: in use or not allowed; choose another with --port") from error
    for name in ("SIGTERM", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGTERM), lambda *_: sys.exit(0))
    with listener, tempfile.TemporaryDirectory(prefix="inkwright-", ignore_cleanup_errors=True) as folder:
        print(f"Open http://127.0.0.1:{port}  (Ctrl-C stops it, and removes the uploads)", flush=True)
        config = uvicorn.Config(application(Path(folder)), log_level="error", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])
