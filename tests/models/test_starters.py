import numpy as np
import pytest
import skimage.data
from pydicom.examples import get_path

from napari_transgunet import load_model, read_scan
from napari_transgunet.models.clean_up import CleanUp
from napari_transgunet.models.fit import best_fit
from napari_transgunet.models.folder import STARTERS
from napari_transgunet.models.loading import starter_cards
from napari_transgunet.models.model import Model
from napari_transgunet.models.preprocessing import Preprocessing, Slicer
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from tests import tiny

MEGABYTES = {"abdomen": 10, "abdomen-atff": 6, "polyp-atff": 6}


def picture(array, spacing=None):
    return Scan(array, Geometry.unplaced(array.shape[:2], spacing))


@pytest.mark.parametrize("name", starter_cards())
def test_a_card_is_complete_and_its_weights_are_small(name):
    card = starter_cards()[name]
    assert all((card.summary, card.credits, card.scores, card.training, card.known_failures))
    assert (card.hub_encoder is None) == (name in MEGABYTES)
    assert (STARTERS / name / "weights.safetensors").stat().st_size < MEGABYTES.get(name, 5) * 1e6


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("polyp/val", "polyp"),
        ("skin-lesion/val", "skin-lesion"),
        ("breast-ultrasound/val", "breast-ultrasound"),
        ("abdomen/ct-curvas", "abdomen"),
        ("abdomen/mr-val", "abdomen"),
    ],
)
def test_the_model_is_suggested_from_the_content(shared, folder, name):
    paths, cards = sorted((shared / "data" / folder / "images").iterdir())[::4], starter_cards()
    assert np.mean([best_fit(read_scan(path), cards) == name for path in paths]) >= 0.85


def test_a_strange_scan_is_told_from_a_familiar_one(abdomen):
    sample = read_scan(get_path("overlay"))
    assert abdomen.segment(sample).warnings == ()
    assert "does not look like" in abdomen.segment(picture(skimage.data.coins())).warnings[-1]
    head_sized = picture(sample.array, (0.35, 0.35))
    assert "from side to side" in " ".join(abdomen.segment(head_sized).warnings)
    grey = " ".join(load_model("polyp-atff").begin(picture(sample.array)).warnings)
    assert "is grey" in grey


@pytest.mark.parametrize("flip", ["horizontal", "vertical", "both"])
def test_flipped_views_are_turned_back_before_they_are_averaged(flip):
    scan, plain = picture(tiny.disc(3)[0]), tiny.thresholder()
    card = plain.card.model_copy(update={"clean_up": CleanUp(flips=(flip,))})
    flipping = Model(card, plain.engine)
    np.testing.assert_array_equal(flipping.segment(scan).labels, plain.segment(scan).labels)


def test_a_black_border_with_text_is_cropped_away():
    screen = np.zeros((400, 600), np.uint8)
    screen[100:350, 200:500], screen[20:24, 10:300] = 90, 255
    rows, columns = Slicer(picture(screen), Preprocessing(crop="picture")).frame(0).box
    assert 85 < rows.start <= 100 < 350 <= rows.stop < 365
    assert 185 < columns.start <= 200 < 500 <= columns.stop < 515


def test_neighbouring_slices_fill_the_other_channels():
    array = np.arange(5, dtype=np.uint8)[:, None, None] * np.full((32, 32), 51, np.uint8)
    slicer = Slicer(Scan(array, Geometry.unplaced(array.shape)), Preprocessing(context=2))
    seen = [slicer.frame(number).pixels[0, 0] * 5 for number in (0, 3)]
    np.testing.assert_allclose(seen, [[0, 0, 2], [1, 3, 4]], atol=1e-5)
