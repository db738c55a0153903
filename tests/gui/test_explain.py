import numpy as np
import pytest

from napari_transgunet.gui.explain.lines import segments
from napari_transgunet.models import loading
from napari_transgunet.models.explanation import Patch
from napari_transgunet.models.folder import read_network, save_model
from napari_transgunet.models.model import Model
from napari_transgunet.networks import build_network
from napari_transgunet.runtimes.torch_engine import TorchEngine
from tests import tiny
from tests.gui.helpers import FLIPPED, SAGITTAL, open_body, segment, settle, value_at


def explain(dock, view):
    dock.tabs.setCurrentIndex(1)
    settle()
    dock.explain.choose(view)
    settle()
    return dock.explain.explorer


def offered(dock):
    return [dock.explain.view.itemData(n) for n in range(dock.explain.view.count())]


def spotted():
    """A dim body well inside the image, with a bright spot that moves with the slice."""
    array = np.zeros((6, 120, 200), np.int16)
    array[:, 30:100, 60:180] = 60
    for number, plane in enumerate(array):
        plane[40:58, 70 + 15 * number : 92 + 15 * number] = 200
    return array


@pytest.fixture(params=[FLIPPED, SAGITTAL], ids=["flipped", "sagittal"])
def image(request, dock, viewer, model, tmp_path):
    model.card = tiny.card(preprocessing={"size": (64, 96), "plane": "axial", "crop": "body"})
    image = open_body(viewer, tmp_path, request.param, array=spotted())
    image.translate = (10, -20, 30)
    viewer.dims.order = (0, 1, 2)
    viewer.dims.set_current_step(0, 1)
    segment(dock)
    return image


def in_view(viewer, layer):
    return layer.data[round(layer.world_to_data(viewer.dims.point)[0])]


@pytest.mark.parametrize("view", ["attention", "probability"])
def test_a_map_lies_on_the_pixels_that_it_is_about_and_follows_the_slice(dock, viewer, image, view):
    layer = explain(dock, view).heat_layer.layer
    np.testing.assert_allclose(layer.extent.world, image.extent.world)
    assert list(viewer.layers).index(layer) == 1
    for step in (1, 4):
        viewer.dims.set_current_step(0, step)
        assert step == 1 or np.isnan(layer.data).all()
        settle()
        hot, spot = in_view(viewer, layer) > 0.6, in_view(viewer, image) > 100
        assert (hot & spot).sum() / (hot | spot).sum() > 0.8
        assert not in_view(viewer, layer)[0, 0] > 0


def test_a_line_runs_from_the_patch_under_the_mouse_to_its_neighbour(dock, viewer, image):
    explorer = explain(dock, "neighbours")
    mouse = np.array(image.data_to_world((1, 90, 80)))
    explorer.hover(mouse)
    layer = explorer.lines_layer.layer
    assert len(layer._view_data) == len(layer.data)
    vectors = layer.data[layer.edge_color[:, 0] > 0]
    starts = np.array([layer.data_to_world(start) for start in vectors[:, 0]])
    assert (starts[:4].min(0) <= mouse).all()
    assert (mouse <= starts[:4].max(0)).all()
    longest = vectors[np.linalg.norm(vectors[:, 1], axis=1).argmax()]
    assert np.abs(longest[0] - (1, 90, 80)).max() < 8
    assert value_at(image, layer.data_to_world(longest.sum(0))) == 200


def test_pins_keep_their_colours_and_their_slice(dock, viewer, image):
    explorer = explain(dock, "neighbours")
    places = [image.data_to_world((1, 90, column)) for column in (80, 120, 160)]
    for place in (*places, places[2], image.data_to_world((1, 0, 0))):
        explorer.pin(place)
    layer = explorer.lines_layer.layer
    assert len(explorer.pins) == 2
    assert len(np.unique(layer.edge_color, axis=0)) == 2 + 1  # and the shadow
    drawn = layer.data.copy()
    viewer.dims.set_current_step(0, 2)
    assert not len(layer.data)
    viewer.dims.set_current_step(0, 1)
    settle()
    np.testing.assert_allclose(layer.data, drawn)
    dock.explain.links.affinity.click()
    settle()
    assert value_at(explorer.heat_layer.layer, places[1]) == pytest.approx(1)


def test_it_opens_on_uncertainty_and_takes_the_brush_away_for_pinning(dock, image):
    layer = dock.session.case.mask.layer
    layer.mode = "paint"
    dock.tabs.setCurrentIndex(1)
    assert (dock.explain.view.currentText(), layer.mode) == ("Uncertainty", "paint")
    explain(dock, "neighbours")
    assert layer.mode == "pan_zoom"


def test_a_stronger_link_is_thicker_and_only_as_many_are_drawn_as_asked():
    corners = np.array([(0, 0), (0, 2), (2, 2), (2, 0)], float)
    patch = Patch(0, np.ones(2), corners, np.array([(1, 21.0), (31, 1)]), np.array([1, 0.1]))
    for count, strands in ((1, [5, 0]), (2, [5, 1])):
        lengths = np.linalg.norm(np.diff(segments(patch, count, 1), axis=1), axis=-1)
        assert [np.isclose(lengths, length).sum() for length in (20, 30)] == strands


def test_overlays_come_back_when_deleted_and_leave_with_the_tab(dock, viewer, image, model):
    explorer = explain(dock, "boundary")
    explorer.heat_layer.layer.name = "mine"
    del viewer.layers["mine"]
    viewer.dims.set_current_step(0, 3)
    settle()
    assert [layer.name for layer in viewer.layers] == ["body", "Boundary", "body mask"]
    dock.tabs.setCurrentIndex(0)
    calls = model.engine.calls
    viewer.dims.set_current_step(0, 5)
    settle()
    assert [layer.name for layer in viewer.layers] == ["body", "body mask"]
    assert (model.engine.calls, viewer.layers[-1].contour) == (calls, 0)


def test_overlays_leave_with_their_scan(dock, viewer, image, tmp_path):
    explain(dock, "attention")
    other = open_body(viewer, tmp_path, name="other")
    settle()
    assert [layer for layer in viewer.layers if layer.visible] == [other]
    assert dock.explain.empty.isVisible()
    viewer.layers.selection.active = image
    settle()
    viewer.layers.remove(image)
    assert [layer.name for layer in viewer.layers] == ["body mask", "other"]


def test_another_plane_shows_no_map_and_offers_the_way_back(dock, viewer, image):
    explorer = explain(dock, "attention")
    viewer.dims.order = (2, 0, 1)
    assert explorer.heat_layer.layer is None
    assert dock.explain.turn_button.isVisible()
    dock.explain.turn_button.click()
    settle()
    assert viewer.dims.order == (0, 1, 2)
    assert explorer.heat_layer.layer in viewer.layers


def test_the_key_visits_slices_from_the_most_doubtful(dock, viewer, tmp_path):
    array = spotted().astype(np.uint8)
    array[1, 60:90, 70:170] = array[4, 60:70, 70:170] = 128
    open_body(viewer, tmp_path, FLIPPED, array=array)
    segment(dock)
    visited = []
    for _ in range(2):
        next(action for key, action in viewer.keymap.items() if str(key) == "U")(viewer)
        visited.append(viewer.dims.current_step[0])
    assert visited == [5 - 1, 5 - 4]  # the viewer runs from head to foot
    assert (dock.explain.doubts.bars.values.argmax(), dock.explain.doubts.bars.current) == (4, 1)


def use(dock, viewer, network, folder, monkeypatch):
    card = tiny.card(network, preprocessing={"size": (64, 64)})
    card = save_model(folder, card, build_network(network, 1))
    model = Model(card, TorchEngine(read_network(folder, card)))
    monkeypatch.setattr(loading, "load_model", lambda key, announce: model)
    viewer.add_image(tiny.disc(0)[0])
    dock.segment.picker.add_folder(folder)
    segment(dock)


def test_atff_offers_its_own_views_and_no_others(dock, viewer, tmp_path, monkeypatch):
    use(dock, viewer, tiny.ATFF, tmp_path, monkeypatch)
    explorer = explain(dock, "window_attention")
    sides = [f"side_{number}" for number in range(1, 5)]
    assert offered(dock) == [*sides, "probability", "uncertainty", "window_attention"]
    explorer.hover((20, 30))
    assert len(explorer.lines_layer.layer.data)
    explain(dock, "side_2")
    assert [x.name for x in viewer.layers if not x.visible] == ["patch links"]
    np.testing.assert_array_equal(explorer.heat_layer.layer.data, explorer.result.map("side_2"))
    explain(dock, "window_attention").hover((40, 50))
    assert [x.name for x in viewer.layers if not x.visible] == ["Side output 2"]
    assert len(explorer.lines_layer.layer._view_data)


def test_a_clicked_channel_is_shown_and_a_figure_saved(
    dock, viewer, tmp_path, monkeypatch, notices
):
    use(dock, viewer, tiny.TRANSGUNET, tmp_path, monkeypatch)
    explorer, bars = explain(dock, "channels"), dock.explain.channels.bars
    assert bars.marked.sum() == tiny.TRANSGUNET.kept_channels
    bars.picked.emit(len(bars.values) - 1)
    explorer.ask(entropy=True)
    settle()
    channel = explorer.wish.channel
    assert explorer.explanation.entropies[channel] == explorer.explanation.entropies.max()
    expected = explorer.explanation.channel(channel)[1]
    np.testing.assert_array_equal(explorer.heat_layer.layer.data, expected)
    dock.explain.save_figure(tmp_path / "figure.png")
    settle()
    assert notices == [f"Saved {tmp_path / 'figure.png'}"]
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
