"""A recogniser with its decoding."""

from keras import ops

from common.layers import Tensor, f32
from common.models.graph import InferenceGraph
from common.models.network import Network
from recognition.inference.decoding import decode_slots, decode_spelled


class ReaderGraph(InferenceGraph):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.signature = {
            "image": ((None, self.config.height, self.config.width, 1), "uint8"),
            "allowed": ((self.config.classes,), "bool"),
            "spelling": ((None,), "int32"),
        }

    def infer(self, image: Tensor, allowed: Tensor, spelling: Tensor) -> dict[str, Tensor]:
        """Decode with the allowed classes only. `classes` is 0 where no character is written."""
        output = self.forward(image=f32(image))
        probabilities = ops.softmax(output["logits"] - 1e4 * (1 - f32(allowed)))
        classes, certainty, score = (
            decode_spelled(probabilities, self.config.alphabet, spelling)
            if self.config.ctc
            else decode_slots(probabilities)
        )
        confidence = ops.minimum(ops.exp(score), 1.0)
        upright = ops.sigmoid(output["upright"][:, 0]) if self.config.orientation else ops.ones_like(confidence)
        length = ops.maximum(ops.sum(f32(classes > 0), 1), 1.0)
        score = upright * ops.exp(score / length)  # by which the readings of a crop's turns are compared
        return {"classes": classes, "certainty": certainty, "confidence": confidence, "score": score}
