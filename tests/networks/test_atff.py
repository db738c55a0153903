"""ATFF's equations against slow, literal versions, and what only ATFF offers."""

import math
import subprocess
import sys
from itertools import product

import pytest
import torch
from pydantic import ValidationError
from torch.testing import assert_close

from napari_transgunet.networks.atff.attention import WindowAttention
from napari_transgunet.networks.atff.config import ATFFConfig
from napari_transgunet.networks.atff.encoder import EncoderStage
from napari_transgunet.networks.atff.network import ATFF
from napari_transgunet.networks.atff.transformer import AdvancedMixFFN

TINY = ATFFConfig(
    stem_width=8,
    widths=(8, 8, 16, 16),
    pairs=(1, 1, 1, 1),
    head_size=4,
    window=4,
    expansion=2,
    decoder_widths=(8, 8, 8, 8),
)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def scrambled(module):
    """In float64, with no gain of 1 or bias of 0 for a mistake to hide behind."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return module.double().eval().requires_grad_(False)


def window_of(patch, shape, side, shifted):
    """The window that a patch lies in, with no padding or rolling."""
    return [
        (place - (side // 2 if shifted and length > side else 0)) // side
        for place, length in zip(patch, shape, strict=True)
    ]


def literal_attention(layer, maps, shifted):
    """Equation 2 for one (h, w, C) map: the output, and (heads, h * w, h * w) weights."""
    shape, side = maps.shape[:2], layer.side
    patches = list(product(*map(range, shape)))
    windows = [window_of(patch, shape, side, shifted) for patch in patches]
    q, k, v = layer.qkv(maps).reshape(len(patches), 3, layer.heads, -1).permute(1, 2, 0, 3)
    scores = torch.full((layer.heads, len(patches), len(patches)), -math.inf, dtype=maps.dtype)
    for head in range(layer.heads):
        tau = max(math.exp(layer.log_temperature[head]), 0.01)
        table = layer.position_bias[head].reshape(2 * side - 1, 2 * side - 1)
        for (i, query), (j, key) in product(enumerate(patches), repeat=2):
            if windows[i] == windows[j]:
                cosine = q[head, i] @ k[head, j] / (q[head, i].norm() * k[head, j].norm())
                bias = table[query[0] - key[0] + side - 1, query[1] - key[1] + side - 1]
                scores[head, i, j] = cosine / tau + bias
    weights = scores.softmax(-1)
    return layer.project(torch.cat(list(weights @ v), dim=1)).reshape(maps.shape), weights


def literal_norm(norm, x):
    centred = x - x.mean(-1, keepdim=True)
    return (
        centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt() * norm.weight + norm.bias
    )


def literal_ffn(ffn, x):
    """Equations 3 to 5 for one (h, w, C) map."""
    fc = ffn.expand(x)
    convolved = ffn.depthwise.bias.expand_as(fc).clone()
    for row, column, down, right in product(*map(range, x.shape[:2]), (-1, 0, 1), (-1, 0, 1)):
        if 0 <= row + down < x.shape[0] and 0 <= column + right < x.shape[1]:
            tap = ffn.depthwise.weight[:, 0, down + 1, right + 1]
            convolved[row, column] += tap * fc[row + down, column + right]
    y1 = literal_norm(ffn.first_norm, convolved + fc)
    y2 = literal_norm(ffn.second_norm, y1 + fc)
    return ffn.reduce(y2 * (1 + torch.erf(y2 / math.sqrt(2))) / 2)


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize(
    ("shape", "side"), [((8, 8), 4), ((5, 11), 4), ((3, 9), 4), ((7, 4), 3), ((1, 1), 4)]
)
def test_equation_2_in_padded_and_shifted_windows(shape, side, shifted):
    layer = scrambled(WindowAttention(8, 4, side, shifted))
    layer.log_temperature[0] = -9  # below the clamp
    maps = torch.randn(2, *shape, 8).double()
    expected = [literal_attention(layer, one, shifted)[0] for one in maps]
    assert_close(layer(maps)[0], torch.stack(expected))


def test_equations_3_to_5():
    ffn, maps = scrambled(AdvancedMixFFN(4, 12)), torch.randn(1, 3, 5, 4).double()
    assert_close(ffn(maps)[0], literal_ffn(ffn, maps[0]))


def test_equation_1_is_post_norm_with_a_window_then_a_shifted_window():
    stage, maps = scrambled(EncoderStage(3, 8, 1, TINY)), torch.randn(1, 3, 11, 14).double()
    z = stage.bottleneck(maps)[0].permute(1, 2, 0)
    for block, shifted in zip(stage.blocks, (False, True), strict=True):
        attended, _ = literal_attention(block.attention, z, shifted)
        z_hat = literal_norm(block.attention_norm, attended) + z
        z = literal_norm(block.ffn_norm, literal_ffn(block.ffn, z_hat)) + z_hat
    assert_close(stage(maps)[0][0], z.permute(2, 0, 1))


def test_explained_attention_is_the_blocks_own_on_the_right_patches():
    network, seen = ATFF(TINY).eval().requires_grad_(False), []
    layer = network.encoder[1].blocks[-1].attention
    layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    maps = network.explain(torch.randn(2, 3, 39, 56))
    weights, patches = maps["window_attention"], maps["window_patches"]
    assert weights.shape == patches.shape == (2, 5, 7, 16)
    assert torch.equal(weights == 0, patches == -1)
    dense = torch.zeros(35, 35).scatter_add(
        1, patches[1].flatten(0, 1).clamp(min=0), weights[1].flatten(0, 1)
    )
    assert_close(dense, literal_attention(layer, seen[0][1], shifted=True)[1].mean(0))


@pytest.mark.parametrize("labels", [1, 3])
def test_explain_shows_the_heads(labels):
    network, images = ATFF(TINY, labels).eval(), torch.randn(2, 3, 33, 64)
    (*sides, fused), boundaries = network.heads(images)
    maps = network.explain(images)
    assert set(maps) == {"logits", "features", "window_patches", *TINY.maps}
    assert boundaries == []
    assert torch.equal(maps["logits"], fused)
    assert [side.shape[-2:] for side in sides] == [(3, 4), (5, 8), (9, 16), (17, 32)]
    for number, side in enumerate(sides, 1):
        expected = side.sigmoid() if labels == 1 else side.softmax(1)[:, 1:].sum(1, keepdim=True)
        assert_close(maps[f"side_{number}"], expected)


@pytest.mark.parametrize("size", [(1, 1), (31, 5), (45, 67)])
def test_one_image_of_any_size_trains_channels_last_in_bfloat16(size):
    network = ATFF(TINY).to(memory_format=torch.channels_last)
    images = torch.randn(1, 3, *size).to(memory_format=torch.channels_last)
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(images)
    logits.float().square().mean().backward()
    assert logits.shape == (1, 1, *size)
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_an_export_explains_another_image_alike():
    network, (first, second) = ATFF(TINY, 2).eval(), torch.randn(2, 1, 3, 45, 70)
    network.forward = network.explain
    exported = torch.export.export(network, (first,), strict=False).module()
    assert_close(exported(second), network.explain(second))


def test_the_compact_size_fits_6_mb_in_float16():
    weights = ATFF(ATFFConfig.compact(), labels=4).state_dict().values()
    assert 2 * sum(tensor.numel() for tensor in weights) < 6e6


@pytest.mark.parametrize(
    "fields", [{"window": 999}, {"widths": (64, 128)}, {"head_size": 24}, {"depth": 2}]
)
def test_a_bad_card_is_refused(fields):
    with pytest.raises(ValidationError):
        ATFFConfig(**fields)


def test_the_configuration_loads_without_torch():
    code = "import sys, napari_transgunet.networks.atff.config; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
