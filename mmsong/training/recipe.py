"""A recipe: a YAML file that says what to train, on what, and for how long. It loads without torch."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import yaml

from mmsong.errors import MmsongError
from mmsong.files import expanded, write_file
from mmsong.settings import build, convert, override

RECIPES = next(folder for top in Path(__file__).parents[1:3] if (folder := top / "recipes").is_dir())
"""The shipped recipes: inside the package in a wheel, and beside it in a checkout."""
_SUFFIXES = (".yaml", ".yml")
TASKS = {
    "encoder": "mmsong.training.tasks.encoder:EncoderTask",
    "melody": "mmsong.training.tasks.melody:MelodyTask",
    "lyrics": "mmsong.training.tasks.lyrics:LyricTask",
    "melody-adapter": "mmsong.training.tasks.melody_adapter:MelodyAdapterTask",
    "lyrics-adapter": "mmsong.training.tasks.lyrics_adapter:LyricAdapterTask",
}


@dataclass(frozen=True)
class Data:
    """Which prepared songs to read. `corpora` gives each its weight: how often it is seen in one pass.

    `songs` keeps only that many training songs. Subsets are nested: the 25-song set is in the 100-song set.
    `package` is a folder of songs in an installed package, which is prepared on first use and takes `folder`'s place.
    """

    corpora: dict[str, float]
    folder: str | None = None
    languages: list[str] | None = None
    open_only: bool = True
    songs: int | None = None
    package: str | None = None

    def __post_init__(self) -> None:
        if not any(self.corpora.values()) or min(self.corpora.values()) < 0:
            raise MmsongError("data.corpora needs a corpus with a weight above 0, and no weight below 0.")
        if self.songs is not None and self.songs < 1:
            raise MmsongError(f"data.songs is {self.songs}. It must be above 0.")

    @property
    def names(self) -> list[str]:
        """The corpora that are read."""
        return [name for name, weight in self.corpora.items() if weight]


@dataclass(frozen=True)
class Train:
    """The optimiser and the budget. The rate decays over `steps` or `minutes`, whichever ends first.

    A step learns from `batches` batches, which the processes share. By default each takes one.
    """

    steps: int = 10_000
    minutes: float | None = None
    batch_tokens: int = 4096
    batches: int | None = None
    optimizer: str = "adamw"
    device: str = "auto"
    precision: str = "auto"
    learning_rate: float = 1e-3
    final_rate: float = 0.05
    warmup_steps: int = 100
    weight_decay: float = 0.0
    adam_beta2: float = 0.999
    max_grad_norm: float = 1.0
    evaluations: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        if self.optimizer not in ("adamw", "muon"):
            raise MmsongError(f"train.optimizer is {self.optimizer!r}. Use adamw or muon.")
        if self.device not in ("auto", "cpu"):
            raise MmsongError(f"train.device is {self.device!r}. Use auto or cpu.")
        if self.precision not in ("auto", "bf16", "fp32"):
            raise MmsongError(f"train.precision is {self.precision!r}. Use auto, bf16 or fp32.")
        for name in ("steps", "minutes", "batch_tokens", "batches", "learning_rate", "evaluations"):
            if getattr(self, name) is not None and not getattr(self, name) > 0:
                raise MmsongError(f"train.{name} is {getattr(self, name)}. It must be above 0.")
        for name in ("final_rate", "warmup_steps", "weight_decay", "max_grad_norm"):
            if not getattr(self, name) >= 0:
                raise MmsongError(f"train.{name} is {getattr(self, name)}. It must be 0 or more.")
        if not 0 <= self.adam_beta2 < 1 or not 0 <= self.seed < 2**32:
            raise MmsongError("train.adam_beta2 must be from 0 to below 1, and train.seed from 0 to below 2**32.")


@dataclass(frozen=True)
class Recipe:
    """`model` holds keys of the head's config, and `task` the head's own training settings."""

    head: str
    output: str
    data: Data
    description: str = ""
    model: dict[str, Any] = field(default_factory=dict)
    task: dict[str, Any] = field(default_factory=dict)
    train: Train = field(default_factory=Train)

    def __post_init__(self) -> None:
        if self.head not in TASKS:
            raise MmsongError(f"head is {self.head!r}. Use one of {', '.join(TASKS)}.")


def list_recipes() -> dict[str, str]:
    """Return the shipped recipes' names and descriptions."""
    return {path.stem: _values(path)["description"] for path in sorted(RECIPES.glob("*.yaml"))}


def load_recipe(name: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """Load a shipped recipe or a YAML file, with `key=value` overrides such as `train.minutes=5`.

    A recipe whose `base` names a shipped one takes from it every key that it does not set itself.
    `data.corpora` may be a name or a list of names, which then weigh 1 each.
    """
    try:
        values = override(_values(name), overrides)
        data = values.get("data") if isinstance(values, dict) else None
        if isinstance(data, dict) and isinstance(data.get("corpora"), str | int | list):
            data["corpora"] = dict.fromkeys(convert(data["corpora"], list[str], "data.corpora"), 1)
        return build(Recipe, values)
    except yaml.YAMLError as error:
        raise MmsongError(f"{name}: this is not valid YAML: {' '.join(str(error).split())}") from error
    except MmsongError as error:
        raise MmsongError(f"{name}: {error}") from error


def save_recipe(recipe: Recipe, path: Path, *, force: bool = False) -> None:
    """Write a recipe with every key of `data` and `train` spelt out."""
    write_file(path, yaml.safe_dump(asdict(recipe), sort_keys=False, allow_unicode=True).encode(), force=force)


def copy_recipe(name: str | Path, path: Path, overrides: Sequence[str] = (), *, force: bool = False) -> None:
    """Write a recipe out to be edited: as it is, with its comments, or resolved if there are overrides."""
    if path.suffix not in _SUFFIXES:
        raise MmsongError(f"{path}: a recipe is a YAML file. End its name with .yaml.")
    if overrides:
        save_recipe(load_recipe(name, overrides), path, force=force)
    else:
        write_file(path, _path(name).read_bytes(), force=force)


def _path(name: str | Path, *, shipped: bool = False) -> Path:
    path = expanded(name) if Path(name).suffix in _SUFFIXES and not shipped else RECIPES / f"{name}.yaml"
    if not path.is_file():
        raise MmsongError(f"there is no recipe {name}. Give a .yaml file, or one of {', '.join(list_recipes())}.")
    return path


def _values(name: str | Path, *, shipped: bool = False) -> Any:
    values = yaml.safe_load(_path(name, shipped=shipped).read_bytes())
    if not isinstance(values, dict) or "base" not in values:
        return values
    base = _values(str(values.pop("base")), shipped=True)
    groups = [key for key in values if isinstance(values[key], dict) and isinstance(base.get(key), dict)]
    return base | values | {key: base[key] | values[key] for key in groups}
