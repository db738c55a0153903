"""From data sets as they are downloaded to training batches."""

import json

import nibabel
import numpy as np
import pytest

from napari_transgunet.errors import InputError
from napari_transgunet.models.preprocessing import Preprocessing
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.augmentation.settings import Augmentation
from napari_transgunet.trainer.examples import find_labels, read_examples
from napari_transgunet.trainer.recipe import Source
from napari_transgunet.trainer.samples import cut_samples
from napari_transgunet.trainer.teaching import completed
from tests import tiny

IMAGE, MASK = tiny.disc(0)
AXIAL = Preprocessing(size=(32, 32), plane="axial")


def examples(folder, ids=(1,), **source):
    return list(read_examples([Source(**source)], folder, ids))


def save_volume(path, array, affine=None):
    path.parent.mkdir(exist_ok=True)
    affine = np.diag([-1, -1, 1, 1]) if affine is None else affine
    nibabel.Nifti1Image(array.T, affine).to_filename(path)


@pytest.mark.parametrize(
    ("images", "mask"),
    [
        (["images/a.jpg"], "masks/A.PNG"),
        (["image/a.png"], "masks/a.png"),
        (["Original/1.tif"], "Ground Truth/1.tif"),
        (["benign/benign (1).png"], "benign/benign (1)_mask.png"),
        (
            ["ISIC2018_Task1-2_Training_Input/ISIC_0000000.jpg"],
            "ISIC2018_Task1_Training_GroundTruth/ISIC_0000000_segmentation.png",
        ),
        (
            [f"ISIC-2017_Training_Data/ISIC_0000000{end}" for end in (".jpg", "_superpixels.png")],
            "ISIC-2017_Training_Part1_GroundTruth/ISIC_0000000_segmentation.png",
        ),
    ],
)
def test_picture_layouts(tmp_path, images, mask):
    for image in images:
        tiny.save_picture(tmp_path / image, IMAGE)
    tiny.save_picture(tmp_path / mask, MASK * 255)
    (example,) = examples(tmp_path)
    assert np.array_equal(example.classes, MASK)


def test_busi_masks_of_one_image_are_joined(tmp_path):
    other = tiny.disc(1)[1]
    for name, array in {"": IMAGE, "_mask": MASK * 255, "_mask_1": other * 255}.items():
        tiny.save_picture(tmp_path / "malignant" / f"malignant (2){name}.png", array)
    assert np.array_equal(examples(tmp_path)[0].classes, MASK | other)


def test_synapse_slices(tmp_path):
    (tmp_path / "train_npz").mkdir()
    np.savez(tmp_path / "train_npz/case0005_slice000.npz", image=IMAGE / 255, label=MASK * 6.0)
    assert [label.id for label in find_labels([Source()], tmp_path)] == [6]
    assert np.array_equal(examples(tmp_path, (6,))[0].classes, MASK)


@pytest.mark.parametrize(
    ("suffix", "labels"),
    [("_0000", {"background": 0, "liver": 1}), ("", {"0": "background", "1": "liver"})],
)
def test_nnu_net_and_decathlon(tmp_path, suffix, labels):
    save_volume(tmp_path / f"imagesTr/case_1{suffix}.nii.gz", np.stack([IMAGE] * 2))
    save_volume(tmp_path / "labelsTr/case_1.nii.gz", np.stack([MASK] * 2))
    (tmp_path / "imagesTr/._case_1.nii.gz").write_text("left by macOS")
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels, "name": "x"}))
    assert [label.name for label in find_labels([Source()], tmp_path)] == ["liver"]
    assert np.array_equal(examples(tmp_path)[0].classes[1], MASK)


def test_the_ignore_label_of_nnu_net(tmp_path):
    save_volume(tmp_path / "imagesTr/a_0000.nii.gz", np.stack([IMAGE] * 2))
    save_volume(tmp_path / "labelsTr/a.nii.gz", np.stack([MASK, np.full_like(MASK, 2)]))
    (tmp_path / "dataset.json").write_text('{"labels": {"background": 0, "liver": 1, "ignore": 2}}')
    assert [label.id for label in find_labels([Source()], tmp_path)] == [1]
    assert (examples(tmp_path)[0].classes[1] == IGNORED).all()


@pytest.mark.parametrize(
    ("path", "array", "message"),
    [
        ("images/extra.png", IMAGE, "extra.png has no mask"),
        ("masks/extra.png", MASK, "extra.png has no image"),
        ("images/0.jpg", IMAGE, "the same stem"),
        ("masks/0.png", MASK[:20], "0.png"),
        ("masks/0.png", MASK * 7, "label 7"),
    ],
)
def test_bad_data_is_named(tmp_path, path, array, message):
    tiny.save_picture(tiny.disc_folder(tmp_path) / path, array)
    with pytest.raises(InputError, match=message):
        examples(tmp_path)


def partly_known(folder, affine=None):
    mask = np.ones((4, 32, 32), np.uint8)
    save_volume(folder / "images/a.nii", mask * np.uint8([10, 20, 30, 40])[:, None, None], affine)
    save_volume(folder / "masks/a.nii", mask, affine)
    (folder / "masks/a.json").write_text('{"1": [0, 1], "2": [1]}')
    return cut_samples(examples(folder, (1, 2)), AXIAL)


def test_only_slices_that_the_sidecar_lists_are_samples(tmp_path):
    known = {round(float(s.pixels.mean())): s.known.tolist() for s in partly_known(tmp_path)}
    assert known == {10: [True, False], 20: [True, True]}


def test_unknown_slices_across_the_models_plane_are_ignored(tmp_path):
    coronal = np.array([[-1, 0, 0, 0], [0, 0, -1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    for sample in partly_known(tmp_path, coronal):
        assert sample.classes[4::8, 0].tolist() == [1, 1, IGNORED, IGNORED]


def test_a_source_can_leave_cases_and_labels_out(tmp_path):
    chosen = examples(tiny.disc_folder(tmp_path), (1, 2), without=("[01]",), labelled=(1,))
    assert [(e.scan.name, e.known.tolist()) for e in chosen] == [(n, [[True, False]]) for n in "23"]


def test_a_teacher_marks_only_what_people_did_not(tmp_path):
    picture = np.uint8([0, 115, 255, 255]).repeat(24)[None].repeat(64, 0)
    tiny.save_picture(tmp_path / "images/a.png", picture)
    tiny.save_picture(tmp_path / "masks/a.png", (np.indices((64, 96))[1] >= 72).astype("u1") * 2)
    (example,) = examples(tmp_path, (1, 2), labelled=(2,))
    taught = completed(example, tiny.thresholder())
    assert taught.classes[0, ::24].tolist() == [0, IGNORED, 1, 2]
    assert taught.known.all()


@pytest.mark.parametrize("seed", range(5))
def test_augmentation_moves_image_and_mask_together(seed):
    moves = Augmentation(mirror=0.5, rotation=180, zoom=0.3, shift=0.1, warp=0.03)
    pixels = MASK[..., None].astype(np.float32)
    image, mask = moves.apply(pixels, MASK, (64, 96), np.random.default_rng(seed))
    assert mask.sum() > 300
    assert ((image[..., 0] > 0.5) != mask).sum() < 0.04 * mask.sum()


def test_no_augmentation_changes_nothing():
    pixels = IMAGE[..., None] / np.float32(255)
    image, mask = Augmentation().apply(pixels, MASK, MASK.shape, np.random.default_rng(0))
    assert np.array_equal(image, pixels)
    assert np.array_equal(mask, MASK)


@pytest.mark.parametrize("seed", range(8))
def test_a_moved_structure_takes_its_pixels_along(seed):
    pixels = 0.1 + 0.8 * MASK[..., None].astype(np.float32)
    rng = np.random.default_rng(seed)
    image, mask = Augmentation(structure_move=1).apply(pixels, MASK, MASK.shape, rng)
    assert not np.array_equal(mask, MASK)
    assert ((image[..., 0] > 0.5) != mask).sum() < 0.08 * MASK.sum()
