"""Tesseract, for users who have it installed."""

import os
import shutil
import subprocess

import cv2
import numpy as np

from common.errors import InputError


def words(rgb: np.ndarray, *options: str) -> list[tuple[str, float]]:
    """Each word that Tesseract reads, in order, with its confidence in 0..1."""
    if not shutil.which("tesseract"):
        raise InputError("tesseract: not installed; on Debian, apt install tesseract-ocr")
    picture = cv2.imencode(".ppm", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its threads slow it down
    command = ["tesseract", "stdin", "stdout", *options, "tsv"]
    done = subprocess.run(command, input=picture, capture_output=True, env=environment, check=False)
    if done.returncode:
        raise InputError(f"tesseract failed: {done.stderr.decode(errors='replace').strip()}")
    rows = [line.split("\t") for line in done.stdout.decode().splitlines()[1:]]
    return [(row[11], float(row[10]) / 100) for row in rows if len(row) == 12 and row[11].strip()]


def read(rgb: np.ndarray, *options: str) -> str:
    return " ".join(word for word, _ in words(rgb, *options))
