"""ATFF's convolutional parts, all on (N, C, h, w)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.base import resize


class BatchNorm(nn.BatchNorm2d):
    """Batch norm that also trains on one image whose map has shrunk to a single patch."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.numel() == self.num_features:
            return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)
        return super().forward(input)


class Conv(nn.Conv2d):
    """A convolution that also halves a map one column wide."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and self.stride[1] == 2 and input.shape[-1] == 1:
            # There PyTorch's bfloat16 CPU kernel leaves garbage in the weights' gradient.
            # A column of zeros avoids that and leaves the result as it is.
            input = F.pad(input, (0, 1))
        return super().forward(input)


def convolution(
    inputs: int, outputs: int, kernel: int, stride: int = 1, relu: bool = True
) -> nn.Sequential:
    """Convolution, batch norm and ReLU. A stride of 2 halves each side, rounding up."""
    return nn.Sequential(
        Conv(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        BatchNorm(outputs),
        nn.ReLU(inplace=True) if relu else nn.Identity(),
    )


class Bottleneck(nn.Module):
    """The residual block that opens an encoder stage and halves the resolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        narrow = outputs // 2
        self.branch = nn.Sequential(
            convolution(inputs, narrow, 1),
            convolution(narrow, narrow, 3, stride=2),
            convolution(narrow, outputs, 1, relu=False),
        )
        self.shortcut = convolution(inputs, outputs, 1, stride=2, relu=False)

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(self.branch(maps) + self.shortcut(maps))


class DecoderStage(nn.Module):
    """Convolve, upsample to the skip's size, join the skip, and convolve again."""

    def __init__(self, inputs: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.reduce = convolution(inputs, outputs, 3)
        self.merge = convolution(outputs + skip, outputs, 3)

    def forward(self, maps: Tensor, skip: Tensor) -> Tensor:
        upsampled = resize(self.reduce(maps), skip.shape[-2:])
        return self.merge(torch.cat([upsampled, skip], dim=1))
