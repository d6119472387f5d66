"""Answer REST-shaped requests from a SavedModel with the graph loader, as TF Serving does, without the project."""

import base64
import json
import sys

import tensorflow.compat.v1 as tf


def from_json(value):
    return base64.b64decode(value["b64"]) if isinstance(value, dict) else value


def to_json(name, value):
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()} if name.endswith("_bytes") else value.decode()
    return value.tolist()


with tf.Session(graph=tf.Graph()) as session:
    graph = tf.saved_model.load(session, ["serve"], sys.argv[1])
    nodes = [*graph.graph_def.node, *(n for function in graph.graph_def.library.function for n in function.node_def)]
    assert not [node.op for node in nodes if "PyFunc" in node.op or node.op.startswith("Xla")]
    answers = []
    for request in json.load(sys.stdin):
        signature, rows = graph.signature_def[request.get("signature_name", "serving_default")], request["instances"]
        feed = {spec.name: [from_json(row[name]) for row in rows] for name, spec in signature.inputs.items()}
        try:
            outputs = session.run({name: spec.name for name, spec in signature.outputs.items()}, feed)
            named = [{k: to_json(k, v[i]) for k, v in outputs.items()} for i in range(len(rows))]
            # The server leaves a lone output's name out.
            answers.append({"predictions": [row if len(row) > 1 else row.popitem()[1] for row in named]})
        except tf.errors.OpError as error:
            answers.append({"error": error.message})
print(json.dumps(answers))
