"""An eraser with its retouching, on one window's bytes."""

from keras import ops

from common.layers import Tensor, f32
from common.models.graph import InferenceGraph
from textremoval.compact.planes import dilate, interleaved, planar
from textremoval.inference import retouching


class EraserGraph(InferenceGraph):
    signature = {name: ((1, n, None, None), "uint8") for name, n in (("image", 3), ("region", 1), ("target", 1))}

    def infer(self, image: Tensor, region: Tensor, target: Tensor) -> dict[str, Tensor]:
        """Erase a window's planes. `region` marks all text to go, and `target` the one region that the window is for.

        Returns bytes: the erased picture, the strokes, and how much of each pixel was replaced.
        """
        image, region, target = f32(image), f32(region) / 255, f32(target) / 255
        output = self.forward(image=interleaved(image), region=interleaved(region))
        cover = planar(output["cover"]) if "cover" in output else dilate(region)
        erased, flat = retouching.flatten_ground(image * (1 / 255), planar(output["image"]) * (1 / 255), cover, target)
        results = {"erased": erased, "strokes": planar(output["strokes"]), "cover": ops.maximum(cover, flat)}
        return {name: ops.cast(ops.relu6(6 * x) * (255 / 6) + 0.5, "uint8") for name, x in results.items()}
