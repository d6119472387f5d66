"""Our scorer: the paper's two streams, narrow, behind a convolutional stem, with a head that names the damage."""

import keras
import numpy as np
from keras import layers, ops

from common.layers import Float32Layer, Shape, Standardize, Tensor, as_output, conv
from common.models.network import Network, Tensors
from quality import model
from quality.compact import losses
from quality.compact.config import LOSS_WEIGHTS, REASONS, CompactConfig

_STEM = (6, 4), (3, 2), (3, 1)  # kernel and stride of the first, the second and any further convolution
_LUMA = np.kron(np.eye(16), [[0.299], [0.587], [0.114]]).astype(np.float32)  # 16 pixels at a time is faster than one


class Grey(Float32Layer):
    def call(self, crops: Tensor) -> Tensor:
        grey = ops.matmul(ops.reshape(crops, (-1, len(_LUMA))), ops.convert_to_tensor(_LUMA))
        return ops.reshape(grey, (-1, *crops.shape[1:3], 1))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return *shape[:-1], 1


class Exposure(Float32Layer):
    """A crop's brightness and the log of its variance, which standardising hides. Both are about 0 on a usual page."""

    def call(self, grey: Tensor) -> Tensor:
        level = ops.mean(grey, (1, 2, 3), keepdims=True)
        variance = ops.mean((grey - level) * (grey - level), (1, 2, 3), keepdims=True)
        return ops.concatenate([level / 64 - 2, ops.log(1 + variance) / 2 - 3], -1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], 1, 1, 2


class VitBlock(model.VitBlock):
    activation = staticmethod(ops.relu)


def stem_embedding(config: CompactConfig, crops: Tensor) -> Tensor:
    """Patches from convolutions on the crop's grey, at unit contrast."""
    grey = Grey(name="grey")(crops)
    x = Standardize(name="standardized")(grey)
    for i, width in enumerate(config.stem_widths):
        x = conv(width, *_STEM[min(i, 2)], activation="relu", name=f"stem_{i + 1}")(x)
    patches = layers.Conv2D(config.width, config.patch, config.patch, name="vit_patches")(x)
    exposure = layers.Dense(config.width, name="exposure_embedding")(Exposure(name="exposure")(grey))
    return layers.Add(name="vit_input")([patches, exposure])


class CompactScorer(Network):
    """As `DsiqaNet`, and the logit of each of the `reasons`."""

    config_class = CompactConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: CompactConfig) -> None:
        crops = keras.Input((config.crop, config.crop, 3), name="crops")
        if config.stem_widths:
            features = model.vit(config, stem_embedding(config, crops), VitBlock)
        else:
            features = model.vit(config, model.patch_embedding(config, crops))
        features, accuracy, weight = model.document_stream(config, features)
        if config.imagenet_resnet:
            stages = model.resnet(config, model.imagenet_input(crops))
        else:
            scaled = layers.Rescaling(1 / 64, -3, dtype="float32", name="resnet_input")(crops)
            stages = model.resnet(config, scaled, stem=(5, 4), batch_norm=False)
        natural, appearance = model.natural_stream(stages)
        both = layers.Concatenate(name="both_streams")(
            [layers.GlobalAveragePooling1D(name="mean_F")(features), natural]
        )
        reasons = as_output(model.mlp(both, 64, len(REASONS), "reasons"), "reasons")
        outputs = model.scores(accuracy, weight, appearance) | {"reasons": reasons}
        super().__init__(config, crops, outputs, "compact_scorer")

    def loss_terms(self, inputs: Tensor, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        return losses.terms(targets, outputs)
