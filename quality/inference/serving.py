"""The SavedModel's graph: a page in, its scores out."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import tensors
from common.layers import Tensor
from common.models import serving
from quality.inference.crops import VERDICTS, content_box, score_crops, score_page


def endpoint(graph: Any, folder: Path) -> serving.Endpoint:
    infer = graph.frozen()

    @tf.function(input_signature=[tf.TensorSpec((None, None, 3), tf.uint8), tf.TensorSpec((), tf.int32)])
    def score_at(page: Tensor, longest: Tensor) -> dict[str, Tensor]:
        return score_crops(tensors, infer, graph.config.crop, page, longest)

    def score(image: Tensor) -> dict[str, Tensor]:
        output = score_page(tensors, score_at, tensors.crop(image, *content_box(tensors, image)))
        scores = {name: output[name] for name in ("score", "ocr_accuracy", "appearance")}
        return scores | {"verdict": tf.gather(VERDICTS, output["verdict"])}

    return serving.Endpoint(score)
