"""The suite that both networks pass."""

import pytest
import torch

from napari_transgunet.models.folder import read_card, read_network, save_model
from napari_transgunet.networks import build_network
from napari_transgunet.trainer.losses import Objective
from napari_transgunet.trainer.recipe import Loss
from tests import tiny


@pytest.fixture(params=[tiny.TRANSGUNET, tiny.ATFF], ids=["transgunet", "atff"])
def config(request):
    torch.manual_seed(0)
    return request.param


@pytest.mark.parametrize("size", [(64, 64), (37, 91), (5, 3), (1, 1)])
@pytest.mark.parametrize(("labels", "outputs"), [(1, 1), (3, 4)])
def test_any_size_comes_back_at_that_size(config, size, labels, outputs):
    with torch.no_grad():
        logits = build_network(config, labels).eval()(torch.rand(2, 3, *size))
    assert logits.shape == (2, outputs, *size)
    assert logits.isfinite().all()


def test_explaining_gives_the_same_result_and_the_declared_maps(config):
    network, images = build_network(config, 2).eval(), torch.rand(2, 3, 64, 96)
    with torch.no_grad():
        tensors = network.explain(images)
        assert torch.equal(tensors["logits"], network.heads(images).regions[-1])
    assert set(config.maps) <= set(tensors)


def test_an_image_does_not_depend_on_its_batch(config):
    network, images = build_network(config, 1).double().eval(), torch.rand(3, 3, 64, 64).double()
    with torch.no_grad():
        torch.testing.assert_close(network(images)[1:2], network(images[1:2]))


def test_every_parameter_gets_a_gradient(config):
    network = build_network(config, 2)
    classes, known = torch.randint(3, (2, 96, 96)), torch.ones(2, 2, dtype=torch.bool)
    Objective(network, Loss())(torch.rand(2, 3, 96, 96), classes, known).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None] == []
    assert [name for name, p in network.named_parameters() if p.ndim > 1 and not p.grad.any()] == []


def test_saving_and_loading_give_equal_outputs(config, tmp_path):
    network, images = build_network(config, 1).eval(), torch.rand(1, 3, 64, 64)
    network.load_state_dict({name: value.half() for name, value in network.state_dict().items()})
    save_model(tmp_path, tiny.card(config), network)
    with torch.no_grad():
        assert torch.equal(read_network(tmp_path, read_card(tmp_path))(images), network(images))


def test_overfits_a_tiny_batch(config):
    pictures, masks = zip(*(map(torch.from_numpy, tiny.disc(seed)) for seed in (0, 1)), strict=True)
    images, classes = torch.stack(pictures)[:, None].expand(-1, 3, -1, -1) / 255, torch.stack(masks)
    network = build_network(config, 1)
    objective, optimiser = Objective(network, Loss()), torch.optim.Adam(network.parameters(), 5e-3)
    for _ in range(40):
        optimiser.zero_grad()
        objective(images, classes, torch.ones(2, 1, dtype=torch.bool)).backward()
        optimiser.step()
    found = network(images)[:, 0] > 0
    assert 2 * (found & classes.bool()).sum() / (found.sum() + classes.sum()) > 0.9
