"""Answer REST-shaped requests from a SavedModel with the graph loader, as TF Serving does, without the project."""

import base64
import json
import sys

import tensorflow.compat.v1 as tf


def to_json(name, value):
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()} if name.endswith("_bytes") else value.decode()
    return value.tolist()


with tf.Session(graph=tf.Graph()) as session:
    graph = tf.saved_model.load(session, ["serve"], sys.argv[1])
    nodes = [*graph.graph_def.node, *(n for function in graph.graph_def.library.function for n in function.node_def)]
    assert not [node.op for node in nodes if "PyFunc" in node.op or node.op.startswith("Xla")]
    signature, answers = graph.signature_def["serving_default"], []
    for request in json.load(sys.stdin):
        rows = request["instances"]
        feed = {
            spec.name: [base64.b64decode(row[name]["b64"]) for row in rows] for name, spec in signature.inputs.items()
        }
        try:
            outputs = session.run({name: spec.name for name, spec in signature.outputs.items()}, feed)
            answers.append(
                {"predictions": [{k: to_json(k, v[i]) for k, v in outputs.items()} for i in range(len(rows))]}
            )
        except tf.errors.OpError as error:
            answers.append({"error": error.message})
print(json.dumps(answers))
