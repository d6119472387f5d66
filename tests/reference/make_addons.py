"""Write addons.json: what tensorflow-addons computes for small inputs.

It needs an environment of its own: pip install tensorflow==2.15.1 tensorflow-addons==0.23.0
"""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

rng = np.random.default_rng(0)
image = rng.random((2, 4, 5, 2)).round(3).astype(np.float32)
points = rng.uniform(-1, 5, (2, 12, 2)).round(3).astype(np.float32)
kernel, u = rng.normal(size=(5, 5, 1, 3)).round(3).astype(np.float32), rng.normal(size=(1, 3)).astype(np.float32)
layer = tfa.layers.SpectralNormalization(tf.keras.layers.Conv2D(3, 5))
layer.build((1, 8, 8, 1))
layer.w.assign(kernel)
layer.u.assign(u)
layer.normalize_weights()
values = {
    "image": image,
    "points": points,
    "samples": tfa.image.interpolate_bilinear(image, points, indexing="xy"),
    "kernel": kernel,
    "u": u,
    "normalized": layer.w,
    "next_u": layer.u,
}
rounded = {name: np.array(tf.convert_to_tensor(value), float).round(6).tolist() for name, value in values.items()}
Path(__file__).with_name("addons.json").write_text(json.dumps(rounded) + "\n")
