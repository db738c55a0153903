"""Data folders and runs that are not as the recipes expect."""

import numpy as np
import pytest
import torch

from napari_transgunet import InputError, read_scan
from napari_transgunet.models.folder import save_model
from napari_transgunet.networks import build_network
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.writing import write_mask
from napari_transgunet.trainer.examples import find_labels, read_examples
from napari_transgunet.trainer.losses import Objective
from napari_transgunet.trainer.recipe import Source, read_recipe
from napari_transgunet.trainer.training import train
from tests import tiny
from tests.scans import builders

IMAGE, MASK = tiny.disc(0)
CORNER = np.pad(np.ones((4, 4), np.uint8), ((0, 44), (0, 60)))


def with_masks(folder, *masks):
    for number, mask in enumerate(masks):
        tiny.save_picture(image := folder / f"images/{number}.png", IMAGE)
        if isinstance(mask, Mask):
            write_mask(mask, read_scan(image), folder / f"masks/{number}.seg.nrrd")
        else:
            tiny.save_picture(folder / f"masks/{number}.png", mask)
    return folder


def named(*names):
    labels = [Label(id, name, "#123456") for id, name in enumerate(names, 1)]
    return Mask.of(MASK + CORNER * 2 * (len(names) > 1), labels)


def read(folder, source=None):
    sources = [source or Source()]
    labels = find_labels(sources, folder)
    return labels, list(read_examples(sources, folder, [label.id for label in labels]))


@pytest.fixture
def run(tmp_path):
    (tmp_path / "recipe.toml").write_text(tiny.RECIPE)

    def run(*settings, **options):
        recipe = read_recipe(tmp_path / "recipe.toml", settings)
        return train(recipe, tmp_path, tmp_path / "out", "cpu", **options)

    return run


@pytest.mark.parametrize(
    ("other", "white", "ids"),
    [(128, 255, [128, 255]), ((255, 0, 0), (255, 255, 255), [1, 7])],
)
def test_white_alone_is_the_label_that_it_is_in_other_masks(tmp_path, other, white, ids):
    alone = np.multiply.outer(MASK, np.uint8(white))
    both = alone + np.multiply.outer(CORNER, np.uint8(other))
    labels, examples = read(with_masks(tmp_path, alone, both))
    assert [label.id for label in labels] == ids
    assert np.array_equal(examples[0].classes, MASK * 2)


@pytest.mark.parametrize("place", [".", "train", "train/masks"])
def test_label_names_are_found(tmp_path, place):
    with_masks(tmp_path / "train", MASK)
    (tmp_path / place / "labels.json").write_text('{"1": "polyp"}')
    (tmp_path / "train/dataset.json").write_text('{"training": []}')
    assert [label.name for label in read(tmp_path, Source(folder="train"))[0]] == ["polyp"]


def test_masks_name_and_colour_their_labels(tmp_path):
    mask = named("liver", "spleen")
    assert read(with_masks(tmp_path, MASK, mask))[0] == mask.labels


def test_masks_that_number_structures_differently_are_refused(tmp_path):
    with_masks(tmp_path, named("liver", "spleen"), named("spleen"))
    with pytest.raises(InputError, match="calls label 1 spleen, which elsewhere is liver"):
        read(tmp_path)
    (tmp_path / "labels.json").write_text('{"1": "liver", "2": "spleen"}')
    with pytest.raises(InputError, match="spleen as label 1, which elsewhere is 2"):
        read(tmp_path)


@pytest.mark.parametrize("count", [1, 3])
def test_dicom_slices_with_a_mask_each(tmp_path, count):
    for number, dataset in enumerate(builders.slices(np.stack([IMAGE] * count))):
        builders.save(tmp_path / f"images/{number}.dcm", dataset)
        tiny.save_picture(tmp_path / f"masks/{number}.png", MASK)
    assert np.array_equal([example.classes for example in read(tmp_path)[1]], [MASK] * count)


def test_empty_masks_are_refused_even_with_named_labels(tmp_path, run):
    (with_masks(tmp_path, MASK * 0) / "labels.json").write_text('{"1": "polyp"}')
    with pytest.raises(InputError, match="Every mask"):
        run()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["schedule.learning_rate=inf"], "finite"),
        ([f"schedule.seed={2**70}"], "seed"),
        (["model.preprocessing.hounsfield_window=[200,-200]"], "lowest value"),
        (["schedule.batch_size=1", "model.preprocessing.size=[32,32]"], "batch_size"),
    ],
)
def test_settings_that_cannot_train(tmp_path, run, settings, message):
    with_masks(tmp_path, MASK)
    with pytest.raises(InputError, match=message):
        run(*settings)


def test_a_checkpoint_that_does_not_fit(tmp_path, run):
    def stop(now):
        if now.step == 2:
            raise KeyboardInterrupt

    with_masks(tmp_path, MASK)
    with pytest.raises(KeyboardInterrupt):
        run(progress=stop)
    with_masks(tmp_path, MASK + CORNER * 2)
    with pytest.raises(InputError, match="other labels"):
        run()
    (tmp_path / "out/checkpoint.pt").write_text("hello")
    with pytest.raises(InputError, match="damaged"):
        run()


def test_a_full_gpu_names_the_remedy(tmp_path, run, monkeypatch):
    def forward(*arguments):
        raise torch.OutOfMemoryError

    with_masks(tmp_path, MASK)
    monkeypatch.setattr(Objective, "forward", forward)
    with pytest.raises(InputError, match=r"lower schedule\.batch_size"):
        run()


def test_weights_that_overflow_are_not_saved(tmp_path):
    network = build_network(tiny.TRANSGUNET, 1)
    torch.nn.init.constant_(next(p for p in network.parameters() if p.ndim > 1), 1e6)
    with pytest.raises(InputError, match="diverged"):
        save_model(tmp_path, tiny.card(), network)
    assert not list(tmp_path.iterdir())


def test_masks_with_no_background_are_pointed_out_once(tmp_path, run):
    viridis, told = np.uint8([(68, 1, 84), (253, 231, 36)])[MASK], []
    with_masks(tmp_path, viridis, viridis)
    run("schedule.steps=1", announce=told.append)
    assert ["none is background" in sentence for sentence in told] == [True]
