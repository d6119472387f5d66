"""Writing a SavedModel for TF Serving: its two signatures, its warm-up requests and its version folder."""

import inspect
from pathlib import Path
from typing import Any

import cv2
import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from common.errors import InputError
from common.io.files import replacing
from common.layers import Tensor
from common.models import serving

WARMUP = Path("assets.extra", "tf_serving_warmup_requests")
_SHAPES = {"image": (None, None, 3), "mask": (None, None)}
_DECODERS = {"image": serving.decode, "mask": serving.decode_mask}


def _for_each(function: Any, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
    """Two rows at a time, so that memory does not grow with the batch."""
    outputs = function.get_concrete_function().structured_outputs
    specs = tf.nest.map_structure(tf.type_spec_from_value, outputs)
    return dict(tf.map_fn(lambda row: function(*row), batches, fn_output_signature=specs, parallel_iterations=2))


def _archive(network: Any, endpoint: serving.Endpoint) -> Any:
    names = list(inspect.signature(endpoint).parameters)
    specs = [tf.TensorSpec(_SHAPES[name], tf.uint8) for name in names]
    one = tf.function(endpoint, input_signature=specs)

    @tf.function(input_signature=[tf.TensorSpec((), tf.string)] * len(names))
    def from_file(*files: Tensor) -> dict[str, Tensor]:
        outputs = dict(one(*(_DECODERS[name](file) for name, file in zip(names, files, strict=True))))
        if "image" in outputs:
            outputs["image_bytes"] = tf.io.encode_png(outputs.pop("image"), compression=1)
        return outputs

    @tf.function(input_signature=specs)
    def from_pixels(*pictures: Tensor) -> dict[str, Tensor]:
        with tf.control_dependencies([serving.within_limit(tf.shape(pictures[0])[:2])]):
            outputs = dict(one(*map(tf.identity, pictures)))
        if "image" in outputs:
            outputs["size"] = tf.shape(outputs["image"])[1::-1]
            outputs["image"] = tf.RaggedTensor.from_tensor(tf.ensure_shape(outputs["image"], _SHAPES["image"]))
        return outputs

    def tensors(*batches: Tensor) -> dict[str, Tensor]:
        return {name: x.to_tensor() if name == "image" else x for name, x in _for_each(from_pixels, batches).items()}

    archive = keras.export.ExportArchive()
    archive.track(network)
    files = [tf.TensorSpec((None,), tf.string, f"{name}_bytes") for name in names]
    archive.add_endpoint("serving_default", lambda *batches: _for_each(from_file, batches), files)
    archive.add_endpoint("tensors", tensors, [tf.TensorSpec((None, *_SHAPES[name]), tf.uint8, name) for name in names])
    return archive


def _write_warmup(path: Path, sample: dict[str, np.ndarray]) -> None:
    suffixes = {"image": ".jpg", "mask": ".png"}
    files = {f"{name}_bytes": cv2.imencode(suffixes[name], pixels)[1].tobytes() for name, pixels in sample.items()}
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in dict[str, dict[str, Any]](serving_default=files, tensors=sample).items():
            request = (log := PredictionLog()).predict_log.request
            request.model_spec.signature_name = signature
            for name, value in inputs.items():
                request.inputs[name].CopyFrom(
                    tf.make_tensor_proto([value] if isinstance(value, bytes) else value[None])
                )
            writer.write(log.SerializeToString())


def write(network: Any, endpoint: serving.Endpoint, sample: dict[str, np.ndarray], out: Path) -> Path:
    """Write `out/<next version>`. `endpoint` answers for one picture, and `sample` is what the server warms up on."""
    archive = _archive(network, endpoint)
    versions = [int(path.name) for path in out.glob("*") if path.name.isdecimal()]
    folder = out / str(max(versions, default=0) + 1)
    with replacing(folder) as temporary:  # TF Serving polls for new versions, and must not see half of one
        try:
            archive.write_out(str(temporary), verbose=False)
            _write_warmup(temporary / WARMUP, sample)
        except tf.errors.OpError as error:
            raise InputError(f"{folder}: cannot be written ({error.message.rsplit('; ', 1)[-1]})") from error
    return folder
