"""What the papers share: files, synthetic data, metrics, training, inference and export."""

import os
from pathlib import Path


def cpu_has(feature: str) -> bool:
    """Whether Linux lists the feature; elsewhere, no."""
    info = Path("/proc/cpuinfo")
    return info.exists() and feature in info.read_text()


# These libraries read their settings once, when they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime otherwise reports usage over HTTPS
if cpu_has("avx512f"):  # with AVX2 alone, oneDNN takes hundreds of times as long for a batch of one
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
