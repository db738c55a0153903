"""What a fine-tuned model's card says of where it came from. Nothing here names a case."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeInt

Dice = Annotated[float, Field(ge=0, le=1)]
Mark = Annotated[str, Field(pattern="^[0-9a-f]{12}$")]
"""The start of the SHA-256 of a scan's voxels, by which it is known in a later round."""
Verdict = Literal["better", "not better", "too few", "first"]


class LabelScores(BaseModel, frozen=True, extra="forbid"):
    """Mean Dice on the held-out cases."""

    name: str
    before: Dice | None = None
    after: Dice | None = None
    """Like `before`, on what differs from the earlier model's own mask."""
    cases: NonNegativeInt = 0
    agreement: Dice | None = None
    """With the masks that were accepted just as the earlier model draws them."""


class Lineage(BaseModel, frozen=True, extra="forbid"):
    parent: str | None = None
    parent_sha256: str | None = None
    inherits: bool = False
    """Whether it knows its task from more than `learned`, as from a starter model."""
    learned: tuple[Mark, ...] = ()
    held_out: tuple[Mark, ...] = ()
    """Like `learned`, in this round and all before it."""
    cases: NonNegativeInt
    slices: NonNegativeInt
    """Like `cases`, how many this round learned from."""
    scores: tuple[LabelScores, ...] = ()
    verdict: Verdict
    summary: str
    """The verdict as a sentence."""

    @property
    def deserves_adoption(self) -> bool:
        return self.verdict in ("better", "first")
