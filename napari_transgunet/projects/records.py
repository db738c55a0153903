"""What a project's JSON files hold. Every later release must read all of this as it stands.

Fields that are not known here are kept, so an optional one can be added within a format.
"""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
)

from napari_transgunet.scans.blanking import Blank
from napari_transgunet.scans.labels import Label

FORMAT = 1
HIGHEST_ID = 255
LAST_REVISION = 10**12 - 1

type Many[T] = Annotated[tuple[T, ...], Field(fail_fast=True)]
"""The report of a million faults would take gigabytes."""
Key = Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Revision = Annotated[int, Field(ge=0, le=LAST_REVISION)]
Shape = Annotated[Many[PositiveInt], Field(min_length=2, max_length=3)]
Point = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
Runs = Many[tuple[NonNegativeInt, NonNegativeInt]]
"""The first and the last slice of each run."""
Stage = Literal["new", "segmented", "edited", "accepted"]


def new_key() -> str:
    return secrets.token_hex(6)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


Text = Annotated[str, AfterValidator(_storable)]
"""Half a surrogate pair, which JSON cannot hold, would stop every save."""


class Record(BaseModel, frozen=True, extra="allow"):
    @property
    def fields(self) -> dict[str, Any]:
        """As `dict(self)`, which an unknown field named `keys` would break."""
        return dict(iter(self))

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed, checked so that it can be read back."""
        return self.model_validate({**self.fields, **changes})


class ProjectLabel(Record, frozen=True):
    id: int = Field(ge=1, le=HIGHEST_ID)
    name: str = Field(min_length=1)
    colour: str = Field(pattern=r"^#[0-9a-fA-F]{6}$")
    hidden: bool = False
    locked: bool = False
    aliases: Many[str] = ()
    """What models call it, so that renaming it does not part it from them."""

    @property
    def plain(self) -> Label:
        return Label(self.id, self.name, self.colour)


class Options(BaseModel, frozen=True, extra="forbid"):
    """The keyword arguments of `read_scan`."""

    series: int | str | None = None
    volume: int | None = None
    whole_series: bool = False


class Content(Record, frozen=True):
    """What identifies a scan wherever it lies."""

    shape: Shape
    dtype: str
    is_rgb: bool
    voxels_sha256: Digest
    files_sha256: Digest | None = None
    corners: Many[Point] = ()
    """The patient positions of the first and the last voxel."""


class Source(Record, frozen=True):
    path: str | None = None
    """None for a scan that has no file, and is kept in the case's folder."""
    relative: str | None = None
    """From the project's folder, for when both are moved together."""
    options: Options = Options()


class ModelUse(Record, frozen=True):
    name: Text
    version: str
    """The SHA-256 of its weights."""


class Summary(Record, frozen=True):
    stage: Stage = "new"
    uncertainty: FiniteFloat | None = None
    models: Many[ModelUse] = ()
    """Those that drew the mask, from the one that it began with to the latest."""
    accepted_slices: NonNegativeInt = 0
    """How many hold truth for at least one label."""
    accepted_at: AwareDatetime | None = None
    """The latest acceptance that still stands."""

    @property
    def is_reviewed(self) -> bool:
        """Whether it holds any of a person's work."""
        return self.stage in ("edited", "accepted")

    @property
    def awaits_model(self) -> bool:
        """Whether no person has worked on it, and no model on more than single slices."""
        return not self.is_reviewed and self.uncertainty is None


class Revisions(Record, frozen=True):
    """The number in the name of each current file of a case; 0 where there is none."""

    mask: Revision = 0
    edited: Revision = 0
    original: Revision = 0
    review: Revision = 0


class Case(Record, frozen=True):
    id: Key
    name: Text
    source: Source
    content: Content | None = None
    """None until the scan is first opened."""
    patient: Key | None = None
    """Shared by one patient's cases. None where only this case is known to be theirs."""
    flagged: bool = False
    note: Text = ""
    blanks: Many[Blank] = ()
    summary: Summary = Summary()
    revisions: Revisions = Revisions()

    @property
    def state(self) -> str:
        return "flagged" if self.flagged else self.summary.stage

    @property
    def group(self) -> str:
        """The patient's pseudonym, by which to hold cases out."""
        return self.patient or self.id

    @property
    def pseudonym(self) -> str:
        return f"{self.group}_{self.id}"


class Settings(Record, frozen=True):
    format: int = FORMAT
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    """Makes the patients' pseudonyms impossible to guess from their identifiers."""
    model: Text | None = None
    """The name or folder of the project's current model."""
    labels: Many[ProjectLabel] = Field(default=(), max_length=HIGHEST_ID)
    blanks: Many[Blank] = ()


class Manifest(Settings, frozen=True):
    cases: Many[Case] = Field(max_length=200_000)


class Grid(Record, frozen=True):
    """As `Geometry`."""

    shape: Shape
    spacing: Many[Annotated[FiniteFloat, Field(gt=0)] | None]
    origins: Many[Point] | None = None
    steps: tuple[Point, Point, Point] | None = None


class Stamp(Record, frozen=True):
    by: Text
    at: AwareDatetime


class Accepted(Stamp, frozen=True):
    slices: dict[Annotated[int, Field(ge=0, le=HIGHEST_ID)], Runs]
    """By label. Under 0 are the slices that were accepted as a whole."""


class Review(Record, frozen=True):
    grid: Grid
    modality: Text | None = None
    axis: int = Field(default=0, ge=0, le=2)
    """Along which `accepted` and `held` count slices."""
    accepted: Many[Accepted] = ()
    held: dict[Annotated[int, Field(ge=0, le=HIGHEST_ID)], Runs] = Field(default_factory=dict)
    """Not truth, but closed to models: corrected since acceptance, or imported."""
    shown: dict[Annotated[int, Field(ge=0, le=2)], Runs] = Field(default_factory=dict)
    """By axis."""
