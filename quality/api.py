"""Every recipe, and the functions for Keras users. Imports no Keras."""

from common.api import KerasApi
from quality import config
from quality.compact.config import COMPACT
from quality.store import MODELS

RECIPES = {"compact": COMPACT, **config.RECIPES}
_API = KerasApi(RECIPES, MODELS, "quality.data")
build_model, load_model, save_model, dataset = _API.build_model, _API.load_model, _API.save_model, _API.dataset
