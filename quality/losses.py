"""The error of each stream."""

from keras import ops

from common.layers import Tensor, cross_entropy, f32
from common.training.loop import Objective
from quality.config import Recipe
from quality.model import Network, weighted


def squared_error(predicted: Tensor, truth: Tensor) -> Tensor:
    """Over the samples that have this label; the others hold −1."""
    return weighted(ops.square(predicted - truth), f32(truth >= 0), 0)


def logistic_error(predicted: Tensor, truth: Tensor) -> Tensor:
    """Half the cross-entropy. Like the squared error it is least at the mean, and as steep around 0.5."""
    p = 0.002 + 0.996 * predicted
    return weighted(-truth * ops.log(p) - (1 - truth) * ops.log(1 - p), f32(truth >= 0), 0) / 2


class QualityObjective(Objective):
    def __init__(self, recipe: Recipe) -> None:
        weights = {"accuracy": 1.0, "appearance": 1.0, "area": recipe.area_weight, "reasons": recipe.reason_weight}
        super().__init__(Network(recipe.network), weights)
        self.accuracy_error = logistic_error if recipe.logistic else squared_error

    def terms(self, batch: dict[str, Tensor], training: bool) -> dict[str, Tensor]:
        count, *shape = batch["crops"].shape[1:]
        output = self.network(ops.reshape(batch["crops"], (-1, *shape)), training=training)
        output = {name: ops.reshape(x, (-1, count, *x.shape[1:])) for name, x in output.items()}
        weight, area, reasons = output["weight"], batch["text_area"], batch["reasons"]
        fixed = ops.stop_gradient(weight)
        pooled = weighted(output["reasons"], fixed[..., None], 1)
        return {
            "accuracy": self.accuracy_error(weighted(output["accuracy"], weight, 1), batch["accuracy"]),
            "appearance": squared_error(weighted(output["appearance"], fixed, 1), batch["appearance"]),
            # Between roots, so that a little text and none are far apart.
            "area": squared_error(
                ops.sqrt(ops.mean(weight, 1) + 1e-4), ops.where(area >= 0, ops.sqrt(ops.abs(area)), -1)
            ),
            "reasons": cross_entropy(pooled, reasons, f32(reasons >= 0)),
        }
