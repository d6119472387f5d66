"""Ask TF Serving over gRPC: `python examples/grpc_client.py textremoval examples/sign.jpg --signature detect`.

It prints a line of JSON for each picture, and writes any pictures that come back into `--out`.
It needs `tensorflow-serving-api`, and nothing of inkwright.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def predict(server: str, model: str, signature: str, inputs: dict[str, list[bytes]]) -> list[dict[str, Any]]:
    """The outputs for each instance. Every input has one value for each."""
    request = predict_pb2.PredictRequest()
    request.model_spec.name, request.model_spec.signature_name = model, signature
    for name, values in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(values, tf.string))
    with grpc.insecure_channel(server, [("grpc.max_receive_message_length", -1)]) as channel:  # 4 MB otherwise
        reply = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=300)
    columns = {name: tf.make_ndarray(tensor).tolist() for name, tensor in reply.outputs.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["textremoval", "recognition", "dewarp", "quality"])
    parser.add_argument("pictures", nargs="+", type=Path)
    parser.add_argument("--server", default="127.0.0.1:8500")
    parser.add_argument("--signature", default="serving_default")
    parser.add_argument("--set", nargs=2, action="append", default=[], metavar=("INPUT", "VALUE"), help="or @FILE")
    parser.add_argument("--out", type=Path, default=Path("out"))
    options = parser.parse_args(arguments)

    inputs = {"image_bytes": [path.read_bytes() for path in options.pictures]}
    for name, value in options.set:
        content = Path(value[1:]).read_bytes() if value.startswith("@") else value.encode()
        inputs[name] = [content] * len(options.pictures)
    try:
        answers = predict(options.server, options.model, options.signature, inputs)
    except grpc.RpcError as error:
        print(f"{options.server}: {error.details()}", file=sys.stderr)
        return 1

    failed = False
    for path, answer in zip(options.pictures, answers, strict=True):
        file = answer.pop("image_bytes", None)
        failed |= file == b"" or bool(answer.get("error"))
        if file:
            options.out.mkdir(parents=True, exist_ok=True)
            answer["written"] = str(options.out / (path.stem + (".png" if file.startswith(b"\x89PNG") else ".jpg")))
            Path(answer["written"]).write_bytes(file)
        print(json.dumps({"path": str(path)} | answer, default=bytes.decode, ensure_ascii=False))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
