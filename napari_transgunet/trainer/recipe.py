"""A recipe: the TOML file that says what to train, on what, and how."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from re import Pattern
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from napari_transgunet.errors import InputError, first_problem
from napari_transgunet.models.card import Design
from napari_transgunet.models.preprocessing import Side
from napari_transgunet.trainer.augmentation.settings import Augmentation


class Source(BaseModel, frozen=True, extra="forbid"):
    """Labelled scans in a folder under the data folder."""

    folder: str = "."
    only: tuple[str, ...] = ("*",)
    without: tuple[str, ...] = ()
    """Like `only`, shell patterns on the cases' names."""
    labelled: tuple[int, ...] | None = None
    """The ids that these masks mark, if not all. The others are unknown, not background. With
    none, the folder holds only scans, for the recipe's teacher to mark."""
    repeat: PositiveInt = 1
    """How often an epoch holds each slice."""


class Schedule(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Training ends with the first budget that runs out."""

    epochs: PositiveFloat | None = None
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    batch_size: PositiveInt = 16
    """Over all processes together."""
    optimiser: Literal["adam", "adamw"] = "adamw"
    learning_rate: PositiveFloat = 1e-4
    final_learning_rate: PositiveFloat | None = None
    """Reached along a cosine. Without it the rate is constant."""
    encoder_rate: PositiveFloat = 1.0
    """A factor on the learning rate for the encoder."""
    head_rate: PositiveFloat = 1.0
    """The same for the output layers, which otherwise hold a short run back."""
    warm_up: float = Field(default=0.0, ge=0, lt=1)
    """The share of the budget over which the rate rises from zero."""
    weight_decay: float = Field(default=0.0, ge=0)
    gradient_limit: PositiveFloat | None = None
    scales: tuple[PositiveFloat, ...] = Field(default=(1.0,), min_length=1)
    """Multi-scale training: each batch takes one of these factors on the frame's size."""
    patch: tuple[Side, Side] | None = None
    """Train on pieces of this size, most of them around a structure, in place of whole frames."""
    frozen_statistics: bool = False
    """Leave batch norm's statistics as they are, which a few small batches would spoil."""
    validations: PositiveInt = 10
    keep: Literal["best", "last"] = "best"
    """Which weights a run that uses its whole budget ends with."""
    seed: int = Field(default=0, ge=0, lt=2**63)

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if not (self.epochs or self.steps or self.minutes):
            raise ValueError("give a budget as epochs, steps or minutes")
        return self


class Loss(BaseModel, frozen=True, extra="forbid"):
    kind: Literal["structure", "cross-entropy"] = "structure"
    side_stride: Literal[1, 2, 4] = 1
    """All outputs but the result are compared with a mask this much coarser, to save time."""


class Adapters(BaseModel, frozen=True, extra="forbid"):
    """Keep the Hub's encoder frozen and store only a small difference from it."""

    layers: Pattern[str]
    """A regular expression on the names of the encoder's modules that may change."""
    rank: PositiveInt = 16


class Plan(BaseModel, frozen=True, extra="forbid"):
    """What the training loop needs of any recipe."""

    schedule: Schedule


class Recipe(Plan, frozen=True):
    model: Design
    encoder_weights: str = "random"
    """random, imagenet (timm's, from the Hugging Face Hub), or a file of P2T weights."""
    adapters: Adapters | None = None
    """Used only with imagenet weights."""
    start: str | None = None
    """A model of the same network and labels to go on from, in place of the two above."""
    teacher: str | None = None
    """A model of the same labels, which marks those that a source lacks."""
    train: tuple[Source, ...] = ()
    """By default `train/` under the data folder if it exists, else the data folder itself."""
    validation: tuple[Source, ...] = ()
    """By default `val/` beside `train/`. With none, the last weights are kept."""
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()


def read_recipe(path: Path, settings: Sequence[str] = ()) -> Recipe:
    """`settings` are lines of TOML, such as `schedule.batch_size=4`, that override the file."""
    fields = _read_fields(path, ())
    for setting in settings:
        fields = _merged(fields, _parse(setting, f"The setting {setting}"))
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"The recipe {path} needs correcting ({first_problem(error)}).") from error


def _read_fields(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"The recipe {path} extends itself; remove its `extends`.")
    try:
        fields = _parse(path.read_text(encoding="utf-8-sig"), f"The recipe {path}")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the recipe {path}; give the path of a TOML file.") from error
    if "extends" not in fields:
        return fields
    parent = path.parent / str(fields.pop("extends"))
    return _merged(_read_fields(parent, (*children, path.resolve())), fields)


def _parse(text: str, subject: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{subject} is not valid TOML ({error}); text needs quotes.") from error


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key, unless one names another `kind`."""
    if changes.get("kind", base.get("kind")) != base.get("kind"):
        return changes
    merged = base | changes
    for key in base.keys() & changes.keys():
        if isinstance(base[key], dict) and isinstance(changes[key], dict):
            merged[key] = _merged(base[key], changes[key])
    return merged
