"""What a training run is given. Imports no Keras."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from common.errors import UsageError
from common.synth.assets import Assets


@dataclass(frozen=True)
class Schedule:
    """The part of a recipe that the loop reads."""

    steps: int
    batch: int
    optimizer: Literal["adam", "adadelta", "muon"]
    rate: float
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: float = 0.0
    clip: float | None = None  # on the global gradient norm
    shape: Literal["constant", "one_cycle", "trapezoid"] = "constant"
    mixed: bool = False  # compute in bfloat16 where the hardware has it
    echo: int = 1  # how often a rendered batch is used, newly augmented each time

    def rate_at(self, done: float) -> float:
        """The learning rate when the share `done` of the run is over."""
        if self.shape == "constant":
            return self.rate
        rise, fall = (0.1, 0.9) if self.shape == "one_cycle" else (0.02, 0.6)
        return self.rate * max(0.01, min(done / rise, 1.0, (1 - done) / fall))


@dataclass(frozen=True)
class Options:
    """Train a model. The same command resumes an interrupted run."""

    recipe: str = "paper"
    """paper, compact, smoke, or one of the ablations in the manual."""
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

    def choose[R](self, recipes: Mapping[str, R]) -> R:
        if self.recipe not in recipes:
            raise UsageError(f"no recipe named {self.recipe!r}; choose from {', '.join(recipes)}")
        return recipes[self.recipe]
