"""What the papers share: files, synthetic data, metrics, training, inference and export."""

import os

# These libraries read their settings once, when they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime otherwise reports usage over HTTPS
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
