"""What the plugin relies on in napari. A failure here says which workaround to revisit."""

import numpy as np
import pytest
from napari.layers import Image, Labels


@pytest.fixture
def painted():
    layer = Labels(np.zeros((20, 20), np.uint8))
    layer.paint((10, 10), 1)
    return layer


def test_undo_and_redo_emit_no_paint_event(painted):
    events = []
    painted.events.paint.connect(events.append)
    painted.undo()
    assert not painted.data.any()
    painted.redo()
    assert painted.data.any()
    assert not events


def test_the_paint_event_comes_before_the_paint_and_not_at_all_over_the_same_label(painted):
    seen = []
    painted.events.paint.connect(lambda _event: seen.append(int(painted.data[10, 10])))
    painted.paint((10, 10), 1)
    painted.paint((10, 10), 2)
    assert seen == [1]


def test_assigning_data_keeps_a_stale_history(painted):
    painted.data = np.full((20, 20), 2, np.uint8)
    painted.undo()
    assert painted.data[10, 10] == 0


def test_locking_a_layer_erases_its_history(painted):
    painted.editable = False
    painted.undo()
    assert painted.data.any()


def test_showing_a_visible_layer_drops_its_tool(painted):
    painted.mode = "paint"
    painted.visible = True
    assert painted.mode == "pan_zoom"


def test_a_block_of_history_is_one_undo_step(painted):
    before = painted.data.copy()
    with painted.block_history():
        for row in (0, 1):
            painted.data_setitem((np.array([row]), np.array([0])), 3)
    painted.undo()
    np.testing.assert_array_equal(painted.data, before)


def test_the_brush_takes_anisotropy_from_scale_only():
    def stroke(**options):
        layer = Labels(np.zeros((41, 41), np.uint8), **options)
        layer.brush_size = 16
        layer.paint((20, 20), 1)
        return np.ptp(np.argwhere(layer.data), axis=0)

    tall, wide = stroke(scale=(2, 1))
    assert tall < 0.6 * wide
    assert len(set(stroke(affine=np.diag([2, 1, 1])))) == 1


def test_a_contour_replaces_the_fill(painted):
    painted.contour = 1
    assert painted._slice.image.view[10, 10] == 0
    assert painted._slice.image.view.any()


def test_three_columns_are_taken_for_colour_unless_told():
    assert Image(np.zeros((40, 40, 3))).rgb
    assert not Image(np.zeros((40, 40, 3)), rgb=False).rgb
