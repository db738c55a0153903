import re

import pytest
import torch
from torch.nn import functional as F

from napari_transgunet.errors import InputError
from napari_transgunet.networks import TransGUNet, TransGUNetConfig
from napari_transgunet.networks.adapters import add_adapters, learned_state, merged
from napari_transgunet.networks.encoders.dino import DinoEncoder
from napari_transgunet.networks.encoders.p2t import P2T
from napari_transgunet.networks.encoders.timm_encoder import TimmEncoder
from napari_transgunet.networks.pooling_transformer import PoolingAttention, PyramidPooling
from napari_transgunet.trainer.pretrained import prepare_encoder
from napari_transgunet.trainer.recipe import Recipe

DINO = "vit_small_patch14_reg4_dinov2"
TABLE_9 = ["resnet50", "res2net50_26w_4s", "resnest50d", "pvt_v2_b2", "vit_base_patch16_224"]


@pytest.mark.parametrize("name", [*TABLE_9, "p2t_tiny", "p2t_base", "swin_tiny_patch4_window7_224"])
@torch.no_grad()
def test_encoders_give_four_strides(name):
    encoder = (P2T if name.startswith("p2t") else TimmEncoder)(name).eval()
    shapes = [tuple(maps.shape[1:]) for maps in encoder(torch.rand(1, 3, 64, 96))]
    assert shapes == [(width, 16 >> i, 24 >> i) for i, width in enumerate(encoder.widths)]


@pytest.mark.parametrize(("size", "patches"), [((56, 84), (4, 6)), ((64, 96), (5, 7))])
@torch.no_grad()
def test_dino_covers_a_frame_of_any_size_with_whole_patches(size, patches):
    encoder, seen = DinoEncoder(DINO).eval(), []
    encoder.backbone.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    maps = encoder(torch.ones(1, 3, *size))
    assert tuple(x.shape[1] for x in maps) == encoder.widths
    grids = [tuple(x.shape[2:]) for x in maps[:3]]
    assert grids == [(size[0] // 4, size[1] // 4), (size[0] // 8, -(-size[1] // 8)), patches]
    torch.testing.assert_close(seen[0], torch.ones(1, 3, 14 * patches[0], 14 * patches[1]))


@pytest.mark.parametrize("name", [DINO, "vit_tiny_patch16_224"])
def test_layers_that_no_download_holds_learn_and_are_stored_beside_adapters(name):
    encoder = TransGUNet(TransGUNetConfig(encoder=name)).encoder
    add_adapters(encoder, re.compile(r"blocks\.11\."), rank=2)
    own = {key for key in encoder.state_dict() if not key.startswith("backbone.")}
    assert own
    assert {key for key in learned_state(encoder) if "blocks.11." not in key} == own


@pytest.mark.parametrize("name", ["resnet5", "resnet18.nonsense"])
def test_an_unknown_encoder_is_named(name):
    with pytest.raises(InputError, match=name):
        TimmEncoder(name)


@torch.no_grad()
def test_pooling_attention_against_a_literal_version():
    pooling, attention = PyramidPooling(8, (2, 3, 20)), PoolingAttention(8, 2, bias=True)
    maps, tokens = torch.randn(1, 8, 7, 11), []
    for conv, size in zip(pooling.convs, [(4, 6), (2, 4), (1, 1)], strict=True):
        pooled = F.adaptive_avg_pool2d(maps, size)
        tokens.append((pooled + conv(pooled)).flatten(2)[0].T)
    q, kv = attention.q(maps.flatten(2)[0].T), attention.kv(attention.norm(torch.cat(tokens)))
    k, v = kv[:, :8], kv[:, 8:]
    heads = [(q[:, h] @ k[:, h].T / 2).softmax(1) @ v[:, h] for h in (slice(4), slice(4, 8))]
    x = maps.permute(0, 2, 3, 1)
    result = attention(x, pooling(x)).flatten(0, 2)
    torch.testing.assert_close(result, attention.proj(torch.cat(heads, 1)))


def authors_layout(encoder):
    modules = {"head": torch.nn.Linear(384, 1000)}
    for s, stage in enumerate(encoder.stages, 1):
        modules |= {f"patch_embed{s}.proj": stage.proj, f"patch_embed{s}.norm": stage.norm}
        modules |= {f"d_convs{s}.{i}": conv for i, conv in enumerate(stage.pooling.convs)}
        for i, block in enumerate(stage.blocks):
            for key in ["norm1", "norm2", "attn.q.0", "attn.kv.0", "attn.proj", "attn.norm"]:
                modules[f"block{s}.{i}.{key}"] = block.get_submodule(key.removesuffix(".0"))
            for key in ("fc1", "conv", "fc2"):
                modules[f"block{s}.{i}.mlp.{key}"] = block.mlp.get_submodule(key)
    return {f"{n}.{k}": v for n, module in modules.items() for k, v in module.state_dict().items()}


def start_from(path):
    config = TransGUNetConfig(encoder="p2t_tiny")
    network, model = TransGUNet(config), {"name": "p2t", "network": config}
    prepare_encoder(
        network, Recipe(model=model, encoder_weights=str(path), schedule={"steps": 1}), print
    )
    return network.encoder


def test_p2t_loads_its_authors_files(tmp_path):
    source = P2T("p2t_tiny")
    torch.save(authors_layout(source), tmp_path / "p2t.pth")
    torch.testing.assert_close(start_from(tmp_path / "p2t.pth").state_dict(), source.state_dict())


@pytest.mark.parametrize("content", [{"head.bias": torch.zeros(1)}, {"code": re.compile("x")}, [1]])
def test_p2t_refuses_other_files(tmp_path, content):
    torch.save(content, tmp_path / "p2t.pth")
    with pytest.raises(InputError, match="plain tensors"):
        start_from(tmp_path / "p2t.pth")


@torch.no_grad()
def test_merged_adapters_compute_the_same():
    encoder, images = TimmEncoder("test_convnext2").eval(), torch.rand(1, 3, 64, 64)
    base = {name: value.clone() for name, value in encoder.state_dict().items()}
    add_adapters(encoder, re.compile(r"stages_[23]\."), rank=2)
    for value in learned_state(encoder).values():
        value.normal_()
    plain = TimmEncoder("test_convnext2").eval()
    plain.load_state_dict(merged(base, learned_state(encoder)))
    assert all("stages_2" in name or "stages_3" in name for name in learned_state(encoder))
    torch.testing.assert_close(plain(images), encoder(images), rtol=1e-3, atol=1e-3)
