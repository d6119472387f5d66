"""A scorer with the pooling of one page's crops."""

from keras import ops

from common.layers import Tensor, f32
from common.models.graph import InferenceGraph
from common.models.network import Network
from quality.compact.config import REASONS
from quality.config import DOCUMENT_SHARE
from quality.losses import weighted_mean

NO_TEXT = 0.04  # a crop of no more weight than this is paper, desk or picture
_HIDDEN_GAIN = 6  # most crops around a hidden area lose little, or lie along the margin


class ScorerGraph(InferenceGraph):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.signature = {
            "crops": ((None, self.config.crop, self.config.crop, 3), "uint8"),
            "bordering": ((None,), "float32"),
            "hidden": ((), "float32"),
        }

    def infer(self, crops: Tensor, bordering: Tensor, hidden: Tensor) -> dict[str, Tensor]:
        """`hidden` more crops are solid black or burnt out, and `bordering` marks those next to them.

        A margin costs nothing. What eats into text is taken to hide text, the more surely the more is lost at its edge.
        """
        output = self.forward(crops=f32(crops))
        accuracy, weight = output["accuracy"][:, 0], ops.relu(output["weight"][:, 0] - NO_TEXT)
        edge_loss = weighted_mean(weight * ops.relu(0.95 - accuracy), bordering, 0)
        total = ops.sum(weight) + hidden * ops.minimum(_HIDDEN_GAIN * edge_loss, ops.max(weight)) + 1e-6
        page_accuracy, appearance = (ops.sum(weight * x) / total for x in (accuracy, output["appearance"][:, 0]))
        reasons = ops.sigmoid(output["reasons"]) if self.config.gives_reasons else ops.zeros((1, len(REASONS)))
        return {
            "score": DOCUMENT_SHARE * page_accuracy + (1 - DOCUMENT_SHARE) * appearance,
            "ocr_accuracy": page_accuracy,
            "appearance": appearance,
            "reasons": weighted_mean(reasons, (weight * (1.05 - accuracy))[:, None], 0),
            "text": ops.max(weight),
            "crop_accuracy": accuracy,
            "crop_weight": weight,
        }
