"""Build the paper's recogniser, fit it, save it, export it and send it a request. It writes into `out/`.

The recipe `smoke` is tiny, so this takes seconds and learns to read nothing. Use `paper` for the full network.
"""

import subprocess
import sys
from pathlib import Path

import keras
import tensorflow as tf

import recognition

model = recognition.build_model("smoke")
model.summary()
model.compile(keras.optimizers.Adam(3e-3))  # without `loss`, it uses the paper's
model.fit(recognition.dataset("smoke", batches=10), callbacks=[keras.callbacks.TerminateOnNaN()])

recognition.save_model(model, "out/model")
export = [sys.executable, "-m", "recognition.export", "--model", "out/model", "--out", "out/serving"]
version = subprocess.check_output(export, text=True).strip()  # the folder of the new SavedModel

served, picture = tf.saved_model.load(version), Path(__file__).with_name("word.png").read_bytes()
answer = served.signatures["serving_default"](image_bytes=tf.constant([picture]))
print(f"It reads: {answer['text'][0].numpy().decode()}")
