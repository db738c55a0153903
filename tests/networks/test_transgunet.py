"""TransGUNet's sizes, and its equations against slow, literal versions."""

import math

import pytest
import torch
from torch.nn import functional as F

from napari_transgunet.networks import TransGUNet, TransGUNetConfig
from napari_transgunet.networks.transgunet.efs import EFSAttention
from napari_transgunet.networks.transgunet.graph import ACSGNN, max_relative, nearest_nodes
from napari_transgunet.networks.transgunet.skip import SkipConnection
from tests import tiny


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def count(*modules):
    return sum(p.numel() for module in modules for p in module.parameters() if p.requires_grad)


def test_the_default_has_the_authors_parameter_counts():
    network = TransGUNet()
    assert count(network.encoder) == 23_566_848
    assert count(network.skip) == 859_716
    assert [count(stage) for stage in network.decoder] == [1_106_176, 577_664, 165_952]
    assert count(network.region_heads, network.boundary_heads) == 1_032
    with torch.no_grad():
        assert network.eval()(torch.rand(1, 3, 50, 70)).shape == (1, 1, 50, 70)


def embedding(row, column, channels):
    speeds = [10000 ** (-4 * k / channels) for k in range(channels // 4)]
    waves = (math.sin, math.cos)
    return torch.tensor([f(x * speed) for x in (row, column) for f in waves for speed in speeds])


def literal_neighbours(nodes, k, dilation):
    height, width, channels = nodes.shape
    unit = [node / node.norm() for node in nodes.flatten(0, 1)]
    places = [embedding(row, column, channels) for row in range(height) for column in range(width)]

    def ranked(i):
        def distance(j):
            return ((unit[i] - unit[j]) ** 2).sum() - 2 / channels * places[i] @ places[j]

        return sorted(range(len(unit)), key=distance)[: k * dilation : dilation]

    return [ranked(i) for i in range(len(unit))]


@pytest.mark.parametrize(("k", "dilation"), [(5, 1), (3, 2), (30, 1)])
def test_dilated_knn(k, dilation):
    nodes = torch.randn(2, 3, 5, 16)
    expected = [literal_neighbours(image, k, dilation) for image in nodes]
    assert nearest_nodes(nodes, k, dilation).tolist() == expected


def test_both_ways_of_aggregating_agree():
    nodes = torch.randn(2, 3, 5, 16)
    neighbours = nearest_nodes(nodes, 4, 1)
    plain = max_relative(nodes, neighbours)
    assert torch.equal(max_relative(nodes.requires_grad_(), neighbours), plain)


@torch.no_grad()
def test_acs_gnn_follows_equations_2_and_3_on_the_neighbours_that_it_reports():
    graph, maps = ACSGNN(16, TransGUNetConfig(neighbours=4)).eval(), torch.randn(1, 16, 3, 5)
    result, seen = graph(maps)

    nodes = graph.embed(maps)[0].flatten(1).T
    rows = []
    for node, joined in zip(nodes, seen["neighbours"][0], strict=True):
        relative = torch.stack([nodes[j] - node for j in joined]).max(0).values
        rows.append(torch.tensor([x for pair in zip(node, relative, strict=True) for x in pair]))
    x = F.gelu(graph.update(torch.stack(rows).T.reshape(1, 32, 3, 5))).flatten(2)
    conv = graph.attention.conv
    weights = (conv(x.mean(1, keepdim=True)) + conv(x.max(1, keepdim=True).values)).sigmoid()
    refined = graph.project((x * weights).reshape(1, 32, 3, 5)) + maps
    first, _, second = graph.feed_forward

    torch.testing.assert_close(seen["node_attention"].flatten(), weights.flatten())
    torch.testing.assert_close(result, second(first(refined).relu()) + refined)


@torch.no_grad()
def test_efs_follows_equations_4_and_5():
    efs, maps = EFSAttention(3), 2 * torch.randn(2, 8, 4, 5)
    result, seen = efs(maps)
    for n, image in enumerate(maps):
        entropy = [(-c.sigmoid() * c.sigmoid().log()).sum() / 20 for c in image]
        kept = sorted(range(8), key=entropy.__getitem__)[:3]
        attention = F.conv2d(image[kept], efs.mix.weight[..., None, None], efs.mix.bias).sigmoid()
        assert seen["kept"][n].tolist() == kept
        torch.testing.assert_close(seen["entropy"][n], torch.stack(entropy))
        torch.testing.assert_close(result[n], image * attention)


def test_entropy_stays_float32_under_mixed_precision():
    with torch.autocast("cpu"):
        _, seen = EFSAttention(3)(torch.randn(1, 8, 4, 4).bfloat16())
    assert seen["entropy"].dtype == torch.float32


@torch.no_grad()
def test_the_skip_connection_follows_equations_1_and_6():
    skip = SkipConnection([3, 4, 5, 6], tiny.TRANSGUNET).eval()
    maps = [torch.randn(1, 3 + i, 16 >> i, 24 >> i) for i in range(4)]
    reduced = [reduce(x) for reduce, x in zip(skip.reductions, maps, strict=True)]
    joined = torch.cat([F.interpolate(x, (8, 12), mode="bilinear") for x in reduced], 1)
    refined = skip.refinements[0](joined)[0]
    for i, result in enumerate(skip(maps)[0]):
        back = F.interpolate(refined[:, 8 * i : 8 * i + 8], result.shape[2:], mode="bilinear")
        torch.testing.assert_close(result, reduced[i] + back)


@pytest.mark.parametrize(
    ("changes", "nodes", "neighbours", "kept"),
    [
        ({"graph": "single-scale", "node_attention": False}, 64, 11, 8),
        ({"graph_stride": 4}, 256, 11, 8),
        ({"graph_stride": 32}, 4, 4, 8),
        ({"kept_channels": 32, "neighbours": 5, "dilation": 2}, 64, 5, 32),
        ({"attention_kernel": 7, "repetitions": 3}, 64, 11, 8),
    ],
)
def test_ablations(changes, nodes, neighbours, kept):
    config = tiny.TRANSGUNET.model_copy(update=changes)
    seen = TransGUNet(config).eval().explain(torch.rand(1, 3, 64, 64))
    assert seen["neighbours"].shape == (1, nodes, neighbours)
    assert seen["kept"].shape == (1, kept)
    assert ("node_attention" in seen) == config.node_attention
