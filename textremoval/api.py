"""Every recipe, and the functions for Keras users. Imports no Keras."""

from common.api import KerasApi
from textremoval import config
from textremoval.compact.config import COMPACT
from textremoval.store import MODELS

RECIPES = {"compact": COMPACT, **config.RECIPES}
_API = KerasApi(RECIPES, MODELS, "textremoval.data")
build_model, load_model, save_model, dataset = _API.build_model, _API.load_model, _API.save_model, _API.dataset
