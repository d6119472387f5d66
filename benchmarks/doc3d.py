"""A real UV map through BM and back to FM: `python -m benchmarks.doc3d UV.npz`."""

from pathlib import Path

import numpy as np
import tyro
from scipy.interpolate import LinearNDInterpolator

from common import warp
from common.cli import run

NODES, INSET = 128, 0.02  # the page's very edge lies between the photo's pixels


def main(path: tyro.conf.Positional[Path]) -> None:
    """The file's `uv` array holds a mask, v (upwards) and u."""
    mask, v, u = np.moveaxis(np.load(path)["uv"], -1, 0)
    places = (np.stack([u, 1 - v], -1) - INSET) / (1 - 2 * INSET) * (NODES - 1)
    backward = LinearNDInterpolator(places[mask > 0.99], np.argwhere(mask > 0.99)[:, ::-1])(warp.identity(NODES, NODES))
    inside = (mask > 0.99) & ((places >= 0) & (places <= NODES - 1)).all(-1)
    error = np.linalg.norm(warp.forward_map(backward, mask.shape) - places, axis=-1)[inside] * len(mask) / NODES
    print(f"{inside.sum()} pixels; error on a {len(mask)} px page: mean {error.mean():.3f}, largest {error.max():.3f}")


if __name__ == "__main__":
    run(main)
