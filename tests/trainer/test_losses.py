import pytest
import torch
from scipy import ndimage
from torch.nn import functional as F

from napari_transgunet.networks.base import Heads
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.losses import total_loss
from napari_transgunet.trainer.recipe import Loss


@pytest.fixture
def classes():
    torch.manual_seed(0)
    masks = torch.zeros(2, 40, 48, dtype=torch.uint8)
    masks[0, 5:20, :30] = masks[1, 22:31, 10:17] = 1
    return masks


def coarse(outputs):
    return [torch.randn(2, outputs, 5 * n, 6 * n) for n in (1, 2)]


def full(logits):
    return F.interpolate(logits, (40, 48), mode="bilinear")


def test_equation_7_of_transgunet(classes):
    heads, mask = Heads(coarse(1), coarse(1)), classes[:, None].float()
    weights = 1 + 5 * (F.avg_pool2d(mask, 31, 1, 15) - mask).abs()
    sobel = [ndimage.generic_gradient_magnitude(m[0].numpy(), ndimage.sobel) for m in mask]
    edges = torch.stack([torch.from_numpy(s > 0) for s in sobel])[:, None].float()
    expected = 0
    for region, boundary in zip(map(full, heads.regions), map(full, heads.boundaries), strict=True):
        bce = F.binary_cross_entropy_with_logits(region, mask, reduction="none")
        overlap = (region.sigmoid() * mask * weights).sum((2, 3))
        union = ((region.sigmoid() + mask) * weights).sum((2, 3)) - overlap
        expected += ((bce * weights).sum((2, 3)) / weights.sum((2, 3))).mean()
        expected += (1 - (overlap + 1) / (union + 1)).mean()
        expected += F.binary_cross_entropy_with_logits(boundary, edges)
    known = torch.ones(2, 1, dtype=torch.bool)
    torch.testing.assert_close(total_loss(heads, classes, known, Loss()), expected)


def test_equations_6_and_7_of_atff(classes):
    classes[:, 35:] = 2
    regions, known = coarse(3), torch.ones(2, 2, dtype=torch.bool)
    expected = sum(F.cross_entropy(full(logits), classes.long()) for logits in regions)
    loss = total_loss(Heads(regions, []), classes, known, Loss(kind="cross-entropy"))
    torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize("kind", ["structure", "cross-entropy"])
def test_an_unknown_label_is_not_background(classes, kind):
    right = 20.0 * F.one_hot(classes.long(), 3).permute(0, 3, 1, 2)
    with_spleen = right.clone()
    with_spleen[:, :, 33:, 30:] = torch.tensor([0.0, 0, 20])[:, None, None]

    def loss(logits, *known):
        heads = Heads([logits], [])
        return total_loss(heads, classes, torch.tensor([known] * 2), Loss(kind=kind)).item()

    assert loss(with_spleen, True, False) == pytest.approx(loss(right, True, False), abs=1e-5)
    assert loss(with_spleen, True, True) > loss(right, True, True) + 0.5


@pytest.mark.parametrize("outputs", [1, 3])
def test_unknown_slices_and_ignored_pixels_teach_nothing(classes, outputs):
    region = torch.randn(2, outputs, 40, 48, requires_grad=True)
    boundary = torch.randn(2, 1, 40, 48, requires_grad=True)
    classes[0, 30:] = IGNORED
    known = torch.tensor([[True], [False]]).expand(2, max(1, outputs - 1))
    total_loss(Heads([region], [boundary]), classes, known, Loss()).backward()
    for gradient in (region.grad, boundary.grad):
        assert gradient[0, :, :30].abs().max() > 1e-5
        assert gradient[0, :, 30:].abs().max() == 0
        assert gradient[1].abs().max() < 1e-9
