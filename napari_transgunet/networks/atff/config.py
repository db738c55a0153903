"""The sizes of an ATFF. The paper gives none, so all of them are our choice."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Width = Annotated[int, Field(ge=8, le=1024)]
Pairs = Annotated[int, Field(ge=1, le=9)]

SIDES = ("side_1", "side_2", "side_3", "side_4")


class ATFFConfig(BaseModel):
    """The defaults are the standard size, whose windows tile a 352 px image exactly."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["atff"] = "atff"
    stem_width: Width = 32
    widths: tuple[Width, Width, Width, Width] = (64, 128, 256, 512)
    """Channels of the encoder stages, at strides 4, 8, 16 and 32."""
    pairs: tuple[Pairs, Pairs, Pairs, Pairs] = (1, 1, 3, 1)
    """In each stage, how many times a window block is followed by a shifted-window block."""
    head_size: int = Field(default=32, ge=4, le=128)
    window: int = Field(default=11, ge=2, le=24)
    """M: the side of an attention window, in patches."""
    expansion: int = Field(default=4, ge=1, le=8)
    """The Advanced MixFFN's hidden width over its input's."""
    decoder_widths: tuple[Width, Width, Width, Width] = (256, 128, 64, 32)
    """Channels of the decoder stages, at strides 16, 8, 4 and 2."""

    @classmethod
    def compact(cls) -> Self:
        """Under 3 M parameters, for a CPU. Its windows tile a 256 px image exactly."""
        return cls(
            stem_width=16,
            widths=(32, 64, 128, 256),
            pairs=(1, 1, 2, 1),
            window=8,
            expansion=2,
            decoder_widths=(96, 64, 32, 16),
        )

    @property
    def maps(self) -> tuple[str, ...]:
        """The names of the maps that explain this network's result."""
        return (*SIDES, "window_attention")

    @model_validator(mode="after")
    def _heads_divide_widths(self) -> Self:
        if any(width % self.head_size for width in self.widths):
            raise ValueError(f"widths {self.widths} must be multiples of {self.head_size}")
        return self
