"""Build the paper's eraser, fit it, save it, export it and send it a request. It writes into `out/`.

The recipe `smoke` is tiny, so this takes seconds and learns little. Use `paper` for the full network.
"""

import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import textremoval

model = textremoval.build_model("smoke")
model.summary()
model.compile(keras.optimizers.Adam(3e-3))  # without `loss`, it uses the paper's losses
model.fit(textremoval.dataset("smoke", batches=10), callbacks=[keras.callbacks.TerminateOnNaN()])

textremoval.save_model(model, "out/model")
export = [sys.executable, "-m", "textremoval.export", "--model", "out/model", "--out", "out/serving"]
version = subprocess.check_output(export, text=True).strip()  # the folder of the new SavedModel

picture = Path(__file__).with_name("word.png").read_bytes()
mask = tf.io.encode_png(np.full((*tf.io.decode_png(picture).shape[:2], 1), 255, np.uint8))
served = tf.saved_model.load(version)
answer = served.signatures["serving_default"](image_bytes=tf.constant([picture]), mask_bytes=mask[None])
Path("out/erased.png").write_bytes(answer["image_bytes"][0].numpy())
