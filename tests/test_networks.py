"""What every paper's network and every model folder must do."""

import importlib
import re
import shutil

import keras
import numpy as np
import onnx
import pytest
from helpers import PAPERS, close, models

from common.errors import InputError
from common.models import runtime, store
from recognition.inference import spelling

RECIPES = {paper: importlib.import_module(f"{paper}.api").RECIPES for paper in PAPERS}
DISTINCT = {
    recipe.network: (paper, name)
    for paper in PAPERS
    for name, recipe in reversed(RECIPES[paper].items())
    if not name.startswith(("small_", "reduced_"))
}
SHIPPED = [
    (paper, str(folder.parent)) for paper in PAPERS for folder in sorted(models(paper).shipped.rglob(store.CONFIG))
]


def inputs(graph, rng):
    made = {}
    for name, (shape, dtype) in graph.signature.items():
        shape = [length or (2 if axis == 0 else 64) for axis, length in enumerate(shape)]
        made[name] = np.asarray(rng.random(shape) * (256 if dtype == "uint8" else 1), dtype)
    return made | ({"spelling": spelling.load(models("recognition").shipped)} if "spelling" in made else {})


def assert_same_answers(paper, folder, network, rng):
    graph = models(paper).graph(network)
    given = inputs(graph, rng)
    found = runtime.Graph(models(paper), folder)(**given)
    for name, value in graph(**given).items():
        close(found[name].astype(float), value.astype(float), 1 if value.dtype == np.uint8 else 2e-3)


@pytest.mark.parametrize(("paper", "name"), DISTINCT.values())
def test_every_recipes_network_builds_and_runs(paper, name, rng):
    graph = models(paper).graph(network := RECIPES[paper][name].build())
    outputs = graph.infer(**{key: keras.ops.convert_to_tensor(x) for key, x in inputs(graph, rng).items()})
    assert all(np.isfinite(np.asarray(x)).all() for x in outputs.values())
    assert not [
        x.name for x in network.layers if re.match(r"conv2d|dense|add|re_lu|activation|\w+_normalization", x.name)
    ]


@pytest.mark.parametrize("paper", PAPERS)
def test_a_saved_network_comes_back_and_gets_its_graph_on_first_use(paper, tmp_path, rng):
    network = RECIPES[paper]["smoke"].build()
    models(paper).save(tmp_path, network)
    assert_same_answers(paper, tmp_path, network, rng)
    assert (tmp_path / store.GRAPH).exists()


@pytest.mark.parametrize(("paper", "folder"), SHIPPED, ids=[folder.partition(paper)[2] for paper, folder in SHIPPED])
def test_a_shipped_graph_is_its_network_and_holds_no_second_copy_of_the_weights(paper, folder, rng):
    folder = models(paper).resolve(folder)
    graph, network = (folder / store.GRAPH).read_bytes(), models(paper).load(folder)
    assert graph.endswith(models(paper).read_weights(folder)[1].encode())
    referred = [tensor for tensor in onnx.load_from_string(graph).graph.initializer if tensor.external_data]
    assert sum(np.prod(tensor.dims) for tensor in referred) > 0.8 * network.count_params()
    assert_same_answers(paper, folder, network, rng)


def test_a_graph_from_other_weights_is_not_used(tmp_path, rng):
    shutil.copytree(models("quality").shipped, tmp_path, dirs_exist_ok=True)
    network = models("quality").read_config(tmp_path).build()
    network.save_weights(tmp_path / store.WEIGHTS)
    assert_same_answers("quality", tmp_path, network, rng)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (store.CONFIG, lambda data: data.replace(b'"format": 2', b'"format": 99'), "newer"),
        (store.CONFIG, lambda data: data.replace(b'"textremoval"', b'"dewarp"'), "holds a dewarp model"),
        (store.CONFIG, lambda data: data[:40], "damaged"),
        (store.WEIGHTS, lambda data: data[:4000], "damaged"),
    ],
)
def test_a_bad_model_folder_is_explained(tmp_path, file, change, cause):
    shutil.copytree(models("textremoval").shipped, tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_bytes(change((tmp_path / file).read_bytes()))
    with pytest.raises(InputError, match=cause):
        runtime.Graph(models("textremoval"), tmp_path)


@pytest.mark.parametrize("installed", [["CPU"], ["Tensorrt", "CUDA", "CPU"], ["Azure", "CPU"]])
def test_prediction_asks_for_a_gpu_only_where_onnx_runtime_has_one(monkeypatch, installed):
    import onnxruntime

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [f"{x}ExecutionProvider" for x in installed])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, providers: [name for name, _ in providers])
    assert runtime.session(b"", 1) == [f"{x}ExecutionProvider" for x in ("CUDA", "CPU") if x in installed]
