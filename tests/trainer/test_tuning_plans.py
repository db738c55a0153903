from dataclasses import replace

import numpy as np
import pytest
import torch

from napari_transgunet.models.lineage import Lineage
from napari_transgunet.models.preprocessing import Preprocessing
from napari_transgunet.networks import build_network
from napari_transgunet.networks.base import Heads
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.losses import total_loss
from napari_transgunet.trainer.recipe import Loss
from napari_transgunet.trainer.samples import cut_samples
from napari_transgunet.trainer.tuning import comparing, lessons, pacing, planning
from napari_transgunet.trainer.tuning.holding import hold_out
from napari_transgunet.trainer.tuning.study import Entry, Study
from tests import tiny


def example(classes, array=None, geometry=None, labels=1, **fields):
    array = 50 + 100 * (classes > 0).astype(np.uint8) if array is None else array
    scan = Scan(array, geometry or Geometry.unplaced(classes.shape))
    fields.setdefault("known", np.ones((len(classes) if classes.ndim == 3 else 1, labels), bool))
    return Example(scan, classes.astype(np.uint8), **fields)


def blocks(shape, *boxes):
    classes = np.zeros(shape, np.uint8)
    for number, box in enumerate(boxes, 1):
        classes[box] = number
    return classes


def entries(numbers, patient=str):
    return [
        Entry(f"{n * 7919 % 1000:012}", patient(n), None, None, None, True, True, False)
        for n in numbers
    ]


def after_round(learned, held):
    marks = {k: [x.mark for x in v] for k, v in {"learned": learned, "held_out": held}.items()}
    return tiny.card(lineage=Lineage(**marks, cases=1, slices=1, verdict="first", summary=""))


def test_patients_are_held_out_whole_and_for_good():
    cards, held, learned = [], set(), set()
    for count in (10, 20, 44, 90):
        study = entries(range(count), lambda n: str(n // 2))
        now = hold_out(study, cards, has_rival=bool(cards))
        rest = [x for x in study if x not in now]
        assert {x.patient for x in now}.isdisjoint(x.patient for x in rest)
        assert held <= (held := {x.mark for x in now})
        assert held.isdisjoint(learned := learned | {x.mark for x in rest})
        cards = [after_round(rest, now)]
    assert len(held) == 12


def test_few_cases_are_all_learned_and_copies_are_one_patient():
    assert not hold_out(entries([1]), [], has_rival=True)
    assert not hold_out(entries(range(14)), [], has_rival=False)
    copies = [replace(x, mark="0" * 12) for x in entries(range(9))]
    assert not hold_out(copies, [], has_rival=True)


def verdict(cases):
    """Each case is how far the old and the new model draw a bar whose truth is 20 long."""
    truth = example(blocks((1, 40), np.s_[:, :20]))
    found = [comparing.outcomes(truth, *(blocks((1, 40), np.s_[:, :n]) for n in x)) for x in cases]
    return comparing.verdict(found, has_rival=True)[0]


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([(14, 18)] * 3, "better"),
        ([(14, 18)] * 2, "too few"),
        ([(18, 14)] * 3, "not better"),
        ([(10, 18), (17, 18), (18, 12)], "not better"),  # a gain that chance explains
        ([(18, 17), (18, 17), (2, 20)], "not better"),
        ([(17, 18)] * 3 + [(20, 18)] * 9, "better"),  # Unchanged masks do not flatter the old,
        ([(17, 18)] * 3 + [(20, 5)] * 2, "not better"),  # but the new may not ruin them.
        ([(20, 19)] * 9, "too few"),
    ],
)
def test_the_verdict(cases, expected):
    assert verdict(cases) == expected


def test_a_model_that_draws_nothing_or_forgets_a_label_is_not_better():
    lesion, speck = blocks((20, 20), np.s_[:10]), blocks((20, 20), np.s_[:2, :2])
    ill = comparing.outcomes(example(lesion), lesion * (np.arange(20) < 15), 0 * lesion)
    well = comparing.outcomes(example(0 * lesion), speck, 0 * lesion)
    assert comparing.verdict([ill] + [well] * 5, has_rival=True)[0] == "not better"
    case, other = (
        example(lesion, known=np.array([[True, False]])),
        blocks((20, 20), 0, np.s_[12:]) & 2,
    )
    for new, expected in ((lesion + other, "better"), (lesion, "not better")):
        found = comparing.outcomes(case, other, new, kept=[1])
        assert comparing.verdict([found] * 3, has_rival=True)[0] == expected


def test_labels_match_by_name_then_as_the_only_one_then_by_id():
    def matches(theirs, mine):
        labels = [tuple(Label.numbered(*x) for x in own.items()) for own in (theirs, mine)]
        return Study(labels[1], []).matches(tiny.card().model_copy(update={"labels": labels[0]}))

    organs = {1: "liver", 4: "spleen"}
    assert matches(organs, {1: "Spleen", 2: "tumour"}) == {4: 1}
    assert matches(organs, {1: None, 2: None}) == {1: 1}
    assert matches({1: "lesion"}, {1: "mass"}) == {1: 1}
    assert matches({1: "lesion"}, {7: "duct"}) == {}


@pytest.mark.parametrize("config", [tiny.TRANSGUNET, tiny.ATFF], ids=["transgunet", "atff"])
@torch.no_grad()
def test_new_labels_leave_the_old_ones_as_they_were(config):
    network, images = build_network(config, 2).eval(), torch.rand(1, 3, 64, 64)
    before = network.heads(images).regions[0]
    network.relabel([1, None, 0])
    after = network.heads(images).regions[0]
    torch.testing.assert_close(after[:, [3, 1]] - after[:, :1], before[:, 1:] - before[:, :1])
    assert network(images).shape == (1, 4, 64, 64)


def test_small_structures_in_large_pictures_stay_visible_and_are_sampled():
    case = example(blocks((2000, 3000), np.s_[900:916, 400:416]))
    view = planning.plan_view([case], 224)
    (sample,) = cut_samples([case], view)
    assert sample.classes.sum() >= 36
    patch = pacing.schedule(view, 224, "cpu", 60, gentle=False).patch
    pieces = [sample.piece(patch, np.random.default_rng(seed)) for seed in range(30)]
    assert {piece.classes.shape for piece in pieces} == {(224, 224)}
    assert sum(piece.is_marked for piece in pieces) > 15


def test_a_ct_gets_its_sharpest_plane_and_a_window_around_the_structure():
    classes = blocks((12, 60, 60), np.s_[3:9, 20:40, 20:40])
    array = np.where(classes, 120, 30).astype(np.int16)
    array[:, :12] = -1000
    coronal = np.array([[0, 0, 1, 0], [5, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    view = planning.plan_view(
        [example(classes, array, Geometry.from_affine(classes.shape, coronal))], 224
    )
    assert (view.plane, view.hounsfield_window, view.colour) == ("coronal", (40, 200), False)


@pytest.mark.parametrize(
    ("name", "swap", "mirror"), [("a", False, 0), ("a", True, 0.5), ("Kidney_L", True, 0)]
)
def test_nothing_is_mirrored_where_labels_have_sides(name, swap, mirror):
    classes = blocks((64, 64), np.s_[24:40, 5:20], np.s_[24:40, 44:59])
    cases = [example(classes[:, ::-1] if swap and n % 2 else classes, labels=2) for n in range(6)]
    view, labels = (
        Preprocessing(size=(64, 64), colour=False),
        [Label.numbered(n, name) for n in (1, 2)],
    )
    assert planning.plan_augmentation(cut_samples(cases, view), labels, view).mirror == mirror


def test_corrected_slices_come_more_often_and_unaccepted_ones_never():
    classes = blocks((40, 32, 32), np.s_[:3, 8:20, 8:20])
    known = (np.arange(40) != 2)[:, None]
    case = example(classes, known=known, corrected=blocks(classes.shape, np.s_[1, 8]) > 0)
    epoch = lessons.balanced(cut_samples([case], Preprocessing(size=(32, 32))))
    assert len({id(sample) for sample in epoch}) == 39
    corrected, marked = (
        sum(map(f, epoch)) for f in (lambda x: x.corrected is not None, lambda x: x.is_marked)
    )
    assert corrected == 3 * (marked - corrected)
    assert marked > 0.7 * len(epoch)


def test_what_is_ignored_pulls_no_output_towards_background():
    classes = torch.ones(1, 32, 32, dtype=torch.uint8)
    classes[:, 1::2] = IGNORED
    regions = [torch.full((1, 1, side, side), 3.0, requires_grad=True) for side in (8, 32)]
    edges = [torch.zeros(1, 1, side, side, requires_grad=True) for side in (8, 32)]
    known = torch.ones(1, 1, dtype=torch.bool)
    total_loss(Heads(regions, edges), classes, known, Loss(side_stride=4)).backward()
    assert all((x.grad <= 0).all() and x.grad.any() for x in regions)
    assert not any(x.grad.any() for x in edges)
