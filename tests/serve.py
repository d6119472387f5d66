"""A stand-in for TF Serving that never imports the project: `serve.py VERSION OPTIMIZED_SIGNATURE...`.

It loads the SavedModel with the graph loader, prints the loopback port on which it answers gRPC, and answers the REST
body on each line of its input. Its rules are those of the server's predict_util.cc and json_tensor.cc.
"""

import base64
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import tensorflow.compat.v1 as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

version, *optimized = sys.argv[1:]
session = tf.Session(graph=tf.Graph())
model = tf.saved_model.load(session, ["serve"], version)
nodes = [*model.graph_def.node, *(n for function in model.graph_def.library.function for n in function.node_def)]
assert not [node.op for node in nodes if "PyFunc" in node.op or node.op.startswith("Xla")]
# The server optimises each signature by itself, which takes far longer than these tests' requests. So only those
# that are named get that, and the others are just inlined.
config = tf.ConfigProto()
config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
rewrites = config.graph_options.rewrite_options
rewrites.optimizers.append("function")
rewrites.meta_optimizer_iterations, rewrites.disable_tfg_optimizer = rewrites.ONE, True
plain = tf.Session(graph=session.graph, config=config)
plain.run(model.saver_def.restore_op_name, {model.saver_def.filename_tensor_name: f"{version}/variables/variables"})


def run(name, columns):
    name = name or "serving_default"
    if name not in model.signature_def:
        raise ValueError(f'Serving signature key "{name}" not found.')
    signature = model.signature_def[name]
    if set(columns) != set(signature.inputs):
        raise ValueError(f"keys must be equal to: {','.join(sorted(signature.inputs))}")
    feed = {spec.name: columns[key] for key, spec in signature.inputs.items()}
    return (session if name in optimized else plain).run({key: x.name for key, x in signature.outputs.items()}, feed)


def from_json(value):
    return base64.b64decode(value["b64"]) if isinstance(value, dict) else value


def to_json(name, value):
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()} if name.endswith("_bytes") else value.decode()
    return value.tolist()


def rest(body):
    rows = body["instances"]
    outputs = run(body.get("signature_name"), {name: [from_json(row[name]) for row in rows] for name in rows[0]})
    named = [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
    named = [{name: to_json(name, value) for name, value in row.items()} for row in named]
    return {"predictions": [row if len(row) > 1 else row.popitem()[1] for row in named]}  # a lone output has no name


class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
    def Predict(self, request, context):
        try:
            outputs = run(request.model_spec.signature_name, {k: tf.make_ndarray(x) for k, x in request.inputs.items()})
        except ValueError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        return predict_pb2.PredictResponse(outputs={name: tf.make_tensor_proto(x) for name, x in outputs.items()})


server = grpc.server(ThreadPoolExecutor(1), options=[("grpc.max_receive_message_length", -1)])
prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
for line in sys.stdin:
    try:
        print(json.dumps(rest(json.loads(line))), flush=True)
    except (ValueError, tf.errors.OpError) as error:
        print(json.dumps({"error": str(error)}), flush=True)
server.stop(0).wait()
