"""Every recipe, and the functions for Keras users. Imports no Keras."""

import sys
from typing import Any

from common.api import KerasApi
from dewarp import config
from dewarp.compact.config import COMPACT
from dewarp.store import MODELS

RECIPES = {"compact": COMPACT, **config.RECIPES}


def _source(recipe: config.Recipe, options: Any) -> Any:
    from dewarp import data

    return data.source(recipe, options)


_API = KerasApi(RECIPES, MODELS, _source)
build_model, load_model, save_model, dataset = _API.build_model, _API.load_model, _API.save_model, _API.dataset
if "keras" in sys.modules:  # it costs nothing then, and `keras.saving.load_model` needs it
    _API.register()
