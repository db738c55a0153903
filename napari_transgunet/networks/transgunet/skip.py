"""The skip connection: from the encoder's four maps to the decoder's (equations 1 to 6)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from napari_transgunet.networks.base import resize
from napari_transgunet.networks.transgunet.config import TransGUNetConfig
from napari_transgunet.networks.transgunet.efs import EFSAttention
from napari_transgunet.networks.transgunet.graph import ACSGNN, pointwise


class Refinement(nn.Module):
    """ACS-GNN, across the scales or on each alone, then EFS attention."""

    def __init__(self, config: TransGUNetConfig) -> None:
        super().__init__()
        graphs = 4 if config.graph == "single-scale" else 1
        width = 4 * config.reduced_channels // graphs
        self.graphs = nn.ModuleList(ACSGNN(width, config) for _ in range(graphs))
        self.efs = EFSAttention(config.kept_channels)

    def forward(self, joined: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        parts = joined.chunk(len(self.graphs), 1)
        refined, graphs = zip(*(g(x) for g, x in zip(self.graphs, parts, strict=True)), strict=True)
        weighted, selection = self.efs(torch.cat(refined, 1))
        return weighted, graphs[-1] | selection


class SkipConnection(nn.Module):
    def __init__(self, widths: Sequence[int], config: TransGUNetConfig) -> None:
        super().__init__()
        self.target = (4, 8, 16, 32).index(config.graph_stride)
        self.reductions = nn.ModuleList(
            nn.Sequential(pointwise(width, config.reduced_channels), nn.ReLU()) for width in widths
        )
        repetitions = 0 if config.graph == "none" else config.repetitions
        self.refinements = nn.ModuleList(Refinement(config) for _ in range(repetitions))

    def forward(self, maps: Sequence[Tensor]) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Four maps of C_r channels, and what the last graph and the last EFS saw."""
        reduced = [reduce(x) for reduce, x in zip(self.reductions, maps, strict=True)]
        if not self.refinements:
            return reduced, {}
        joined = torch.cat([resize(x, reduced[self.target].shape[-2:]) for x in reduced], 1)
        for refine in self.refinements:
            joined, seen = refine(joined)
        parts = zip(reduced, joined.chunk(4, 1), strict=True)
        return [x + resize(part, x.shape[-2:]) for x, part in parts], seen
