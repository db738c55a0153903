"""The card: everything about a model except its weights."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from napari_transgunet.models.clean_up import CleanUp
from napari_transgunet.models.hub import HubEncoder
from napari_transgunet.models.lineage import Lineage
from napari_transgunet.models.looks import Look
from napari_transgunet.models.preprocessing import Preprocessing
from napari_transgunet.networks import NetworkConfig
from napari_transgunet.scans.labels import Label

FORMAT_VERSION = 1
MAX_LABELS = 254


def _check_labels(labels: tuple[Label, ...]) -> tuple[Label, ...]:
    ids = [label.id for label in labels]
    if len(set(ids)) < len(ids) or not all(1 <= id <= 255 for id in ids):
        raise ValueError("label ids must be distinct and from 1 to 255")
    if not all(len(label.colour) == 7 and len(label.rgb) == 3 for label in labels):
        raise ValueError("colours must be written as #rrggbb")
    return labels


Labels = Annotated[tuple[Label, ...], Field(max_length=MAX_LABELS), AfterValidator(_check_labels)]


class Credit(BaseModel, frozen=True, extra="forbid"):
    """A data set or set of weights that the model learned from."""

    name: str
    authors: str
    terms: str


class Score(BaseModel, frozen=True, extra="forbid"):
    data: str
    dice: float = Field(ge=0, le=1)
    method: str
    """The command or procedure that measured it."""


class Training(BaseModel, frozen=True, extra="forbid"):
    steps: int
    samples: int
    minutes: float
    hardware: str


class Design(BaseModel, frozen=True, extra="forbid"):
    """What a recipe decides about a model before it is trained."""

    name: str
    summary: str = ""
    modalities: tuple[str, ...] = ()
    """DICOM codes of the scans that it is meant for; empty for any."""
    least_width: float = Field(default=0, ge=0, le=1000)
    """Millimetres. A scan whose slices are all cropped narrower shows another part of the body."""
    labels: Labels = ()
    network: NetworkConfig = Field(discriminator="kind")
    preprocessing: Preprocessing = Preprocessing()
    clean_up: CleanUp = CleanUp()
    credits: tuple[Credit, ...] = ()
    known_failures: tuple[str, ...] = ()


class Card(Design, frozen=True):
    format_version: Literal[1] = 1
    labels: Labels = Field(min_length=1)
    weights_sha256: str = Field(default="", pattern="^([0-9a-f]{64})?$")
    """Empty until the model is saved."""
    hub_encoder: HubEncoder | None = None
    training: Training | None = None
    scores: tuple[Score, ...] = ()
    look: Look | None = None
    lineage: Lineage | None = None

    @model_validator(mode="after")
    def _check_encoder(self) -> Self:
        """A card can have nothing downloaded but its own encoder."""
        name = getattr(self.network, "encoder", "").partition(".")[0].replace("_quickgelu", "")
        if self.hub_encoder and self.hub_encoder.repository.partition(".")[0] != f"timm/{name}":
            raise ValueError("hub_encoder's repository is not that of the network's encoder")
        return self
