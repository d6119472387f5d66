"""One pass of a dewarper, with the geometry that follows it."""

from keras import ops

from common.layers import Tensor, f32
from common.models.graph import InferenceGraph
from common.models.network import Network
from dewarp.compact.config import MARGIN
from dewarp.inference import geometry, line_slopes

_TRIM = 0.01  # of the page, cut from each blank side, so that no sliver of the desk is left


class DewarperGraph(InferenceGraph):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.signature = {
            "view": ((1, self.config.size, self.config.size, 3), "uint8"),
            "page": ((1, None, None, 1), "uint8"),
            "previous": ((1, self.config.nodes, self.config.nodes, 2), "float32"),
            "again": ((1,), "float32"),
            "size": ((2,), "float32"),
        }

    def infer(self, view: Tensor, page: Tensor, previous: Tensor, again: Tensor, size: Tensor) -> dict[str, Tensor]:
        """`previous` is the map along which `view` and the grey `page` were cut, and `size` the photo's (x, y)."""
        checks, span = self.config.checks, 1 - 2 * MARGIN
        output = self.forward(image=f32(view), again=again, patches=geometry.print_patches(page)[None])
        grid = output["map"]
        if checks:
            grid = grid + span * line_slopes.correction((grid - MARGIN) / span, page)
        found = geometry.compose(previous, grid, again)
        trimmed = geometry.trim_blank_sides(grid, output["mask"], found, _TRIM * checks)
        return {
            "map": found,
            "next_view": geometry.extend(found, MARGIN),
            "spared": geometry.compose(previous, trimmed, again),
            "page_size": geometry.page_size(found, size),
            "flat": output["flat"][:, 0] > 0 if checks else ops.zeros_like(again, "bool"),
            "turns": geometry.quarter_turns(output["votes"][0]) if checks else ops.zeros_like(again, "int32"),
        }
