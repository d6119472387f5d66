"""What a training run is given. Imports no Keras."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from common.errors import UsageError
from common.models.store import ModelStore
from common.recipes import Recipe, choose, override
from common.synth.assets import Assets
from common.training import record


@dataclass(frozen=True)
class Options:
    """Train a model. The same command resumes an interrupted run."""

    recipe: str = "paper"
    """paper, compact, smoke, or one of the ablations in the manual."""
    set: tuple[str, ...] = ()
    """Change fields of the recipe, such as loss_weights.mask=2. A wrong name lists the right ones."""
    data: Path | None = None
    """A labelled data set to train on. Default: endless synthetic samples."""
    synthetic: float = 0.0
    """The share of synthetic samples to mix into --data."""
    val: Path | None = None
    """A labelled data set that chooses the best checkpoint. Default: unseen synthetic samples."""
    out: Path | None = None
    """The run's folder. Default: runs/PAPER-RECIPE."""
    minutes: float | None = None
    """Fit the whole schedule into this much time."""
    steps: int | None = None
    """Fit the whole schedule into this many steps. Default: the recipe's."""
    init: Path | None = None
    """Start from this model folder's weights; 'shipped' names the default one in the package."""
    batch: int | None = None
    """Samples in a step. Default: the recipe's."""
    rate: float | None = None
    """The peak learning rate. Default: the recipe's."""
    seed: int = 0
    workers: int | None = None
    """Processes that prepare batches; 0 for none. Default: all cores but one."""
    pool: int | None = None
    """For a GPU that outruns the workers: keep the newest N batches, and train on those without waiting."""
    validate: bool = True
    """Score no checkpoint, and keep the last. By default the best is kept, which may be that of --init."""
    devices: int | None = None
    """Devices of this machine that share each batch. Default: all GPUs, else the CPU as one."""
    coordinator: str | None = None
    """HOST:PORT of process 0, for a run across machines with KERAS_BACKEND=jax."""
    processes: int = 1
    """How many processes such a run has."""
    process: int = 0
    """Which of them this is. Process 0 writes the run's folder, and all must be able to read it."""
    fonts: Path | None = None
    """A folder of fonts for synthetic samples."""
    photos: Path | None = None
    """A folder of photos without text for synthetic samples."""
    words: Path | None = None
    """A text file of words for synthetic samples."""

    def __post_init__(self) -> None:
        for name in ("minutes", "steps", "batch", "rate", "pool", "devices", "processes"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UsageError(f"--{name} must be above 0")
        if not 0 <= self.synthetic <= 1:
            raise UsageError("--synthetic must be between 0 and 1")
        if self.seed < 0 or (self.workers or 0) < 0:
            raise UsageError("--seed and --workers cannot be negative")
        if self.pool and (self.workers == 0 or self.coordinator):
            raise UsageError("--pool needs at least one worker, and runs on one machine")
        if self.val and not self.validate:
            raise UsageError("--val and --no-validate contradict each other")
        if not 0 <= self.process < self.processes or bool(self.coordinator) != (self.processes > 1):
            raise UsageError("a run across machines takes --coordinator, --processes N, and --process from 0 to N − 1")

    @property
    def real_share(self) -> float:
        return 1 - self.synthetic if self.data else 0.0

    @property
    def assets(self) -> Assets:
        return Assets(self.fonts, self.photos, self.words)

    def folder(self, paper: str) -> Path:
        return self.out or Path("runs", f"{paper}-{self.recipe}")

    def resolve[R: Recipe[Any]](self, recipes: Mapping[str, R], models: ModelStore) -> R:
        """The recipe, with the network of the run that is resumed, or else of the model that it starts from."""
        recipe = choose(recipes, self.recipe)
        if self.init:
            start = models.read_config(self.init)
            if start.variant != recipe.network.variant:
                fitting = next((name for name, one in recipes.items() if one.network.variant == start.variant), None)
                advice = f"; give --recipe {fitting}" if fitting else ""
                raise UsageError(f"{self.init}: holds another kind of network than --recipe {self.recipe}{advice}")
            recipe = replace(recipe, network=start)
        recipe = override(recipe, self.set)
        given = {name: value for name in ("steps", "batch", "rate") if (value := getattr(self, name))}
        recipe = replace(recipe, schedule=replace(recipe.schedule, **given))
        if (checkpoint := self.folder(models.paper) / record.CHECKPOINT).exists():
            return replace(recipe, network=models.parse(record.load_checkpoint(checkpoint)[0].network))
        return recipe
