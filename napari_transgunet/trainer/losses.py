"""Both papers' losses, for one label or many, and for masks that are only partly known."""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.base import Heads, Network, resize
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.recipe import Loss

_EXCLUDED = -1e4


class Truth:
    """A batch's masks, in the forms that the losses need.

    `classes` is (N, H, W): 0 for the background, n for the n-th label, or IGNORED.
    `known` is (N, labels). An unknown label may lie anywhere outside the known ones, so there the
    loss asks only for "background or any unknown label" (the marginal loss, Shi et al. 2021).
    """

    def __init__(self, classes: Tensor, known: Tensor, edge_weight: float) -> None:
        numbers = torch.arange(1, known.shape[1] + 1, device=classes.device)[:, None, None]
        self.known = known
        self.is_complete = bool(known.all())  # Asked once, since it waits for a GPU.
        self.masks = ((classes[:, None] == numbers) & known[..., None, None]).float()
        self.inside = self.masks.sum(1, keepdim=True)
        self.valid = (classes != IGNORED)[:, None].float()
        around = _box_mean(self.masks, 31)
        self.clear = self.valid
        """Where edges are known: a mask that meets what is ignored need not end there."""
        if not self.valid.all():
            self.clear = 1 - F.max_pool2d(1 - self.valid, 3, 1, 1)
            around = around / (1 - _box_mean(1 - self.valid, 31)).clamp(min=1e-3)
        contrast = (around - self.masks).abs()
        self.weights = (1 + edge_weight * contrast) * self.valid
        self._coarser = {1: (self.masks, self.weights)}

    @cached_property
    def edges(self) -> Tensor:
        return _sobel_edges(self.masks)

    def coarse(self, stride: int) -> tuple[Tensor, Tensor]:
        """The masks and weights. A cell that is partly ignored goes by the rest of it."""
        if stride not in self._coarser:
            masks, weights, valid = (
                _coarse(stride, x) for x in (self.masks, self.weights, self.valid)
            )
            self._coarser[stride] = masks / valid.clamp(min=1e-3), weights
        return self._coarser[stride]


def region_loss(logits: Tensor, truth: Truth, stride: int, with_iou: bool) -> Tensor:
    """(N,): cross entropy, plus IoU loss over the known labels, under the pixel weights."""
    masks, weights = truth.coarse(stride)
    logits = resize(logits.float().contiguous(), masks.shape[-2:])
    if logits.shape[1] == 1:  # a softmax against zero is the sigmoid
        logits = torch.cat([torch.zeros_like(logits), logits], 1)
    logs = logits.log_softmax(1)
    outside = logs[:, :1]
    if not truth.is_complete:
        possible = F.pad(~truth.known, (1, 0), value=True)[..., None, None]
        outside = logs.masked_fill(~possible, _EXCLUDED).logsumexp(1, keepdim=True)
    right = (masks * logs[:, 1:]).sum(1, keepdim=True) + (1 - masks.sum(1, keepdim=True)) * outside
    loss = _weighted_mean(-right, weights.amax(1, keepdim=True))
    if not with_iou:
        return loss
    predicted = logs[:, 1:].exp() * weights
    overlap = (predicted * masks).sum((2, 3))
    union = predicted.sum((2, 3)) + (masks * weights).sum((2, 3)) - overlap
    misses = (1 - (overlap + 1) / (union + 1)) * truth.known
    return loss + misses.sum(1) / truth.known.sum(1).clamp(min=1)


def boundary_loss(logits: Tensor, truth: Truth, stride: int) -> Tensor:
    """(N,): BCE against the Sobel edges. Where a label is unknown, so are the edges outside."""
    edges, inside = (_coarse(stride, x) for x in (truth.edges, truth.inside))
    complete = truth.known.all(1).float()[:, None, None, None]
    sure = (complete + edges + inside).clamp(max=1)
    logits = resize(logits.float().contiguous(), edges.shape[-2:])
    errors = F.binary_cross_entropy_with_logits(logits, edges, reduction="none")
    return _weighted_mean(errors * sure, _coarse(stride, truth.clear))


def total_loss(heads: Heads, classes: Tensor, known: Tensor, settings: Loss) -> Tensor:
    """TransGUNet's equation 7 ("structure") or ATFF's equations 6 and 7 ("cross-entropy")."""
    structure = settings.kind == "structure"
    truth = Truth(classes, known, edge_weight=5 if structure else 0)
    strides = [settings.side_stride] * (len(heads.regions) - 1) + [1]
    terms = [
        region_loss(r, truth, s, structure) for r, s in zip(heads.regions, strides, strict=True)
    ]
    terms += [boundary_loss(b, truth, s) for b, s in zip(heads.boundaries, strides, strict=False)]
    return torch.stack(terms).sum(0).mean()


class Objective(nn.Module):
    """A network with its loss, as the one module that Accelerate spreads over processes."""

    def __init__(self, network: Network, settings: Loss) -> None:
        super().__init__()
        self.network, self.settings = network, settings

    def forward(self, images: Tensor, classes: Tensor, known: Tensor) -> Tensor:
        heads = self.network.heads(images)
        with torch.autocast(images.device.type, enabled=False):
            return total_loss(heads, classes, known, self.settings)


def _coarse(stride: int, maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, stride) if stride > 1 else maps


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum((1, 2, 3)) / weights.sum((1, 2, 3)).clamp(min=1)


def _box_mean(maps: Tensor, side: int) -> Tensor:
    """The mean over side x side pixels, zero beyond the frame, from running sums."""
    reach = side // 2
    sums = F.pad(maps, (reach + 1, reach, reach + 1, reach)).cumsum(2)
    sums = (sums[:, :, side:] - sums[:, :, :-side]).cumsum(3)
    return (sums[..., side:] - sums[..., :-side]) / side**2


def _sobel_edges(masks: Tensor) -> Tensor:
    """(N, 1, H, W): 1 where the Sobel gradient of any label's mask is not zero."""
    padded = F.pad(masks, (1, 1, 1, 1), mode="replicate")
    down, across = padded[:, :, 2:] - padded[:, :, :-2], padded[..., 2:] - padded[..., :-2]
    down = down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]
    across = across[:, :, :-2] + 2 * across[:, :, 1:-1] + across[:, :, 2:]
    return (down.abs() + across.abs()).amax(1, keepdim=True).clamp(max=1)
