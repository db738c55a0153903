"""TransGUNet's settings. The defaults are the paper's, and each of its ablations is a field."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

Width = Annotated[int, Field(ge=4, le=1024, multiple_of=4)]
Ratio = Annotated[int, Field(ge=1, le=64)]


class TransGUNetConfig(BaseModel, frozen=True, extra="forbid"):
    kind: Literal["transgunet"] = "transgunet"
    encoder: str = Field(default="p2t_small", pattern=r"^\w[\w.]*$", max_length=100)
    """p2t_tiny, p2t_small, p2t_base, or a timm name (Table 9)."""
    reduced_channels: Width = 64
    """C_r."""
    graph: Literal["cross-scale", "single-scale", "none"] = "cross-scale"
    """With `node_attention`, gives S0 to S4 of Table 4."""
    node_attention: bool = True
    graph_stride: Literal[4, 8, 16, 32] = 8
    """The target resolution (Table 5)."""
    neighbours: int = Field(default=11, ge=1, le=64)
    """K."""
    dilation: int = Field(default=1, ge=1, le=8)
    attention_kernel: Literal[1, 3, 5, 7, 9] = 3
    """k, the ECA kernel (Table 10)."""
    kept_channels: int = Field(default=64, ge=1)
    """M."""
    repetitions: int = Field(default=1, ge=1, le=9)
    """G (Table 11)."""
    decoder_widths: tuple[Width, Width, Width] = (256, 128, 64)
    decoder_heads: int = Field(default=8, ge=1)
    decoder_expansion: int = Field(default=4, ge=1, le=8)
    decoder_pooling: tuple[Annotated[tuple[Ratio, ...], Field(min_length=1, max_length=4)], ...] = (
        Field(default=((12, 16, 20, 24),) * 3, min_length=3, max_length=3)
    )
    """The pooling ratios of each decoder stage, coarsest stage first."""

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        if self.kept_channels > 4 * self.reduced_channels:
            raise ValueError("kept_channels must be at most 4 times reduced_channels")
        if any(width % self.decoder_heads for width in self.decoder_widths):
            raise ValueError("decoder_heads must divide each of decoder_widths")
        return self

    @property
    def maps(self) -> tuple[str, ...]:
        """What `explain` can show."""
        if self.graph == "none":
            return ("boundary",)
        nodes = ("node_attention",) if self.node_attention else ()
        return ("attention", *nodes, "boundary", "neighbours", "channels")
