"""Writing a SavedModel for TF Serving: its signatures, its warm-up requests and its version folder."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from common import tensors
from common.errors import InputError
from common.io.files import replacing
from common.layers import Tensor
from common.models import serving
from common.models.serving import Endpoint, Outputs

WARMUP = Path("assets.extra", "tf_serving_warmup_requests")
_SHAPES = {"image": (None, None, 3), "mask": (None, None)}
_STRING = tf.TensorSpec((), tf.string)


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _padded(pictures: tf.TensorArray, sizes: Tensor) -> Tensor:
    """Pictures as one batch, with zeros up to the largest."""

    def pad(i: Tensor) -> Tensor:
        return tf.pad(pictures.read(i), [[0, 0], [0, 0], [0, 0]] + spare[i][:, None] * [[0, 1]])

    spare = tf.pad(tf.reduce_max(sizes, 0) - sizes, [[0, 0], [1, 0]])[:, ::-1]
    batch = tf.cond(
        pictures.size() == 1,  # then nothing is copied
        lambda: pictures.read(0)[None],
        lambda: tf.map_fn(pad, tf.range(pictures.size()), fn_output_signature=tf.uint8),
    )
    return tf.ensure_shape(batch, (None, *_SHAPES["image"]))


def _for_each(function: Any, batches: Sequence[Tensor | None]) -> Outputs:
    """Two rows at a time, so that memory does not grow with the batch. An input that is None is "" in every row."""
    specs, count = function.get_concrete_function().structured_outputs, tf.shape(batches[0])[0]

    def step(i: Tensor, arrays: dict[str, tf.TensorArray]) -> Any:
        outputs = function(*("" if batch is None else batch[i] for batch in batches))
        return i + 1, {name: array.write(i, outputs[name]) for name, array in arrays.items()}

    empty = {
        name: tf.TensorArray(x.dtype, count, infer_shape=False, element_shape=x.shape) for name, x in specs.items()
    }
    arrays = tf.while_loop(lambda i, _: i < count, step, (0, empty), parallel_iterations=2)[1]
    outputs = {name: array.stack() for name, array in arrays.items() if name != "image"}
    return outputs | ({"image": _padded(arrays["image"], outputs["size"])} if "image" in arrays else {})


def _signature(function: Callable[..., Outputs], specs: Sequence[tf.TensorSpec]) -> Any:
    return tf.function(function, input_signature=specs, autograph=False).get_concrete_function()


def _file_signatures(endpoint: Endpoint, answer: Callable[..., Outputs]) -> dict[str, Any]:
    names = ["image_bytes", "format", *(_parameters(endpoint.from_strings)[1:] if endpoint.from_strings else ())]

    @tf.function(input_signature=[_STRING] * len(names))
    def from_file(file: Tensor, kind: Tensor, *more: Tensor) -> Outputs:
        image, error = serving.decode(file)
        error = serving.first_error((error != "", "image_bytes: " + error), (True, serving.format_error(kind)))
        outputs = serving.unless(error, lambda: answer(image, *more))
        if "image" in outputs:
            picture = outputs.pop("image")
            outputs |= serving.unless(outputs["error"], lambda: serving.encode(picture, kind))
        return outputs

    def signature(inputs: Sequence[str], lone_output: str) -> Any:
        def batch(*batches: Tensor) -> Outputs:
            outputs = _for_each(from_file, [*map(dict(zip(inputs, batches, strict=True)).get, names)])
            return {lone_output: outputs[lone_output]} if lone_output else outputs

        return _signature(batch, [tf.TensorSpec((None,), tf.string, name) for name in inputs])

    return {
        name: signature(["image_bytes", *inputs], endpoint.lone_output if name == "serving_default" else "")
        for name, inputs in {"serving_default": (), **endpoint.signatures}.items()
    }


def _tensors_signature(answer: Any, names: Sequence[str]) -> Any:
    """Arrays can be wrong only in their size, which a batch's rows share. So here an error fails the request."""

    @tf.function(input_signature=answer.input_signature)
    def from_pixels(*pictures: Tensor) -> Outputs:
        outputs = serving.unless(serving.size_error(tensors.size(pictures[0])), lambda: answer(*pictures))
        return outputs | ({"size": tensors.size(outputs["image"])[::-1]} if "image" in outputs else {})

    def batch(*batches: Tensor) -> Outputs:
        outputs = _for_each(from_pixels, batches)
        errors = outputs.pop("error")
        with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(errors == ""), [errors])]):
            return {name: tf.identity(x) for name, x in outputs.items()}

    return _signature(batch, [tf.TensorSpec((None, *_SHAPES[name]), tf.uint8, name) for name in names])


def _signatures(endpoint: Endpoint) -> dict[str, Any]:
    names = _parameters(endpoint.from_arrays)
    answer = tf.function(endpoint.from_arrays, input_signature=[tf.TensorSpec(_SHAPES[x], tf.uint8) for x in names])
    return _file_signatures(endpoint, endpoint.from_strings or answer) | {"tensors": _tensors_signature(answer, names)}


def _write_warmup(path: Path, signatures: dict[str, Any], sample: dict[str, np.ndarray]) -> None:
    suffixes = {"image": ".jpg", "mask": ".png"}
    rows: dict[str, Any] = {name: pixels[None] for name, pixels in sample.items()}
    rows |= {f"{name}_bytes": [cv2.imencode(suffixes[name], pixels)[1].tobytes()] for name, pixels in sample.items()}
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, function in signatures.items():
            request = (log := PredictionLog()).predict_log.request
            request.model_spec.signature_name = name
            for spec in function.structured_input_signature[0]:
                request.inputs[spec.name].CopyFrom(tf.make_tensor_proto(rows.get(spec.name, [b""])))
            writer.write(log.SerializeToString())


def write(endpoint: Endpoint, sample: dict[str, np.ndarray], out: Path) -> Path:
    """Write `out/<next version>`. `sample` is what the server warms up on."""
    holder, signatures = tf.Module(), _signatures(endpoint)
    holder.weights = list(endpoint.variables)
    versions = [int(path.name) for path in out.glob("*") if path.name.isdecimal()]
    folder = out / str(max(versions, default=0) + 1)
    with replacing(folder) as temporary:  # TF Serving polls for new versions, and must not see half of one
        try:
            options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
            tf.saved_model.save(holder, str(temporary), signatures, options)
            _write_warmup(temporary / WARMUP, signatures, sample)
        except tf.errors.OpError as error:
            raise InputError(f"{folder}: cannot be written ({error.message.rsplit('; ', 1)[-1]})") from error
    return folder
