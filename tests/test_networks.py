"""What every paper's network and every recipe must do."""

import importlib
import shutil

import keras
import numpy as np
import pytest
from helpers import close

from common.errors import InputError
from common.models import runtime, store
from recognition.inference import spelling

PAPERS = ["textremoval", "recognition", "dewarp", "quality"]
RECIPES = {paper: importlib.import_module(f"{paper}.config").RECIPES for paper in PAPERS}
DISTINCT = {
    recipe.network: (paper, name)
    for paper in PAPERS
    for name, recipe in reversed(RECIPES[paper].items())
    if "small" not in name
}


def build(paper, config):
    return importlib.import_module(f"{paper}.model").Network(config)


def inputs(network, rng):
    made = {}
    for name, (shape, dtype) in network.signature.items():
        shape = [length or (2 if axis == 0 else 64) for axis, length in enumerate(shape)]
        made[name] = np.asarray(rng.random(shape) * (256 if dtype == "uint8" else 1), dtype)
    return made | ({"spelling": spelling.load(store.resolve("recognition", None))} if "spelling" in made else {})


@pytest.mark.parametrize(("paper", "name"), DISTINCT.values())
def test_every_recipes_network_builds_and_runs(paper, name, rng):
    network = build(paper, RECIPES[paper][name].network)
    outputs = network.infer(**{key: keras.ops.convert_to_tensor(x) for key, x in inputs(network, rng).items()})
    assert all(np.isfinite(np.asarray(x)).all() for x in outputs.values())


@pytest.mark.parametrize("paper", PAPERS)
def test_a_saved_network_comes_back_and_gets_its_graph_on_first_use(paper, tmp_path, rng):
    network = build(paper, RECIPES[paper]["smoke"].network)
    assert type(network).from_config(network.get_config()).config == network.config
    store.save(tmp_path, paper, network.config, network)
    given = inputs(network, rng)
    found, wanted = runtime.Graph(paper, tmp_path)(**given), network.run(**given)
    assert (tmp_path / store.GRAPH).exists()
    for name, value in wanted.items():
        close(found[name].astype(float), value.astype(float), 1 if value.dtype == np.uint8 else 2e-3)


@pytest.mark.parametrize("paper", PAPERS)
def test_the_shipped_graph_is_the_shipped_network(paper, rng):
    folder = store.resolve(paper, None)
    shipped = runtime.session(folder / store.GRAPH, 1)
    assert shipped.get_modelmeta().custom_metadata_map["source"] == store.fingerprint(paper, folder)
    network = store.load_network(paper, folder)
    given = inputs(network, rng)
    found = runtime.Graph(paper, None)(**given)
    for name, value in network.run(**given).items():
        close(found[name].astype(float), value.astype(float), 1 if value.dtype == np.uint8 else 2e-3)


def test_a_graph_from_other_weights_is_not_used(tmp_path, rng):
    shutil.copytree(store.resolve("quality", None), tmp_path, dirs_exist_ok=True)
    network = build("quality", store.read_config("quality", tmp_path))
    network.save_weights(tmp_path / store.WEIGHTS)
    given = inputs(network, rng)
    close(runtime.Graph("quality", tmp_path)(**given)["score"], network.run(**given)["score"])


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (store.CONFIG, lambda data: data.replace(b'"format": 1', b'"format": 99'), "newer"),
        (store.CONFIG, lambda data: data.replace(b'"textremoval"', b'"dewarp"'), "holds a dewarp model"),
        (store.CONFIG, lambda data: data[:40], "damaged"),
        (store.WEIGHTS, lambda data: data[:4000], "damaged"),
    ],
)
def test_a_bad_model_folder_is_explained(tmp_path, file, change, cause):
    shutil.copytree(store.resolve("textremoval", None), tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_bytes(change((tmp_path / file).read_bytes()))
    with pytest.raises(InputError, match=cause):
        runtime.Graph("textremoval", tmp_path)
