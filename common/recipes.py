"""What every paper's recipes are made of, and changing one from the command line. Imports no Keras."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass, make_dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_type_hints

from common.errors import UsageError

if TYPE_CHECKING:
    from common.models.network import Network


@dataclass(frozen=True)
class Architecture:
    """A network's shape. A model folder's config.json holds its `design` and its fields."""

    design: ClassVar[str]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()})

    @property
    def variant(self) -> Hashable:
        """The same for two networks that differ only in size."""
        return self.design

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the network's inputs, as a batch has them."""
        return ("image",)

    @staticmethod
    def network_class() -> "Callable[[Any], Network]":
        """Imported only now, since it needs Keras."""
        raise NotImplementedError

    def build(self) -> "Network":
        return self.network_class()(self)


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
    augment: bool = False  # mirror, turn or invert the batches, which none of the papers does

    def rate_at(self, done: float) -> float:
        """The learning rate when the share `done` of the run is over."""
        if self.shape == "constant":
            return self.rate
        rise, fall = (0.1, 0.9) if self.shape == "one_cycle" else (0.02, 0.6)
        return self.rate * max(0.01, min(done / rise, 1.0, (1 - done) / fall))


def fast_schedule(steps: int, batch: int, rate: float, weight_decay: float, clip: float, echo: int = 1) -> Schedule:
    """Ours, for a small budget: Muon in bfloat16, on augmented batches."""
    return Schedule(steps, batch, "muon", rate, (0.9, 0.99), weight_decay, clip, "trapezoid", True, echo, augment=True)


@dataclass(frozen=True)
class Recipe[A: Architecture]:
    network: A
    schedule: Schedule
    loss_weights: Mapping[str, float]  # a loss of weight 0 is left out

    def weighing(self, **weights: float) -> Self:
        return replace(self, loss_weights={**self.loss_weights, **weights})

    def build(self) -> "Network":
        """With new weights. Its `compile` uses this recipe's losses."""
        network = self.network.build()
        network.default_loss_weights = {
            name: self.loss_weights.get(name, weight) for name, weight in network.default_loss_weights.items()
        }
        return network


def choose[R](recipes: Mapping[str, R], name: str) -> R:
    if name not in recipes:
        raise UsageError(f"no recipe named {name!r}; choose from {', '.join(recipes)}")
    return recipes[name]


def _parsed(text: str, kind: Any) -> Any:
    """A value of the annotated type, as tyro reads it from a command line. Commas part a tuple's items."""
    import tyro

    option = make_dataclass("Option", [("value", kind)])
    words = {"true": "True", "false": "False", "none": "None"}
    parts = [text] if kind is str else [words.get(part.lower(), part) for part in text.split(",")]
    try:
        parsed: Any = tyro.cli(
            option, args=["--value", *parts], console_outputs=False, config=[tyro.conf.FlagConversionOff]
        )
    except SystemExit:
        raise ValueError(f"expected {kind.__name__ if type(kind) is type else kind}") from None
    return parsed.value


def _with_value(part: Any, path: list[str], text: str) -> Any:
    name, *rest = path
    values = {field.name: getattr(part, field.name) for field in fields(part)} if is_dataclass(part) else part
    if not isinstance(values, Mapping) or name not in values:
        raise ValueError(f"choose from {', '.join(values)}" if isinstance(values, Mapping) else f"{name} is no field")
    kind = get_type_hints(type(part))[name] if is_dataclass(part) else float
    if not rest and (is_dataclass(values[name]) or isinstance(values[name], Mapping)):
        rest = [""]
    value = _with_value(values[name], rest, text) if rest else _parsed(text, kind)
    return {**part, name: value} if isinstance(part, Mapping) else replace(part, **{name: value})


def override[R](recipe: R, assignments: Iterable[str]) -> R:
    """The recipe with each of the assignments, such as `network.widths=16,32` or `loss_weights.luma=0`."""
    for assignment in assignments:
        path, _, text = assignment.partition("=")
        try:
            recipe = _with_value(recipe, path.replace("-", "_").split("."), text)
        except ValueError as error:
            raise UsageError(f"--set {assignment}: {error}") from error
    return recipe
