"""Putting a project's case into the viewer, in place of the other scans."""

from napari.layers import Image, Labels

from napari_transgunet.gui.layers import LayerData, own_grid, refill
from napari_transgunet.gui.placement import discard
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.strokes import is_drawing
from napari_transgunet.projects.work import Work

_BRUSH = ("mode", "selected_label", "brush_size", "preserve_labels", "contiguous")


def stage(session: Session, work: Work, scan: LayerData) -> Case:
    """The brush stays as it was."""
    session.keeper.loose.finish()
    viewer, before = session.viewer, session.case
    layer = before.mask.layer if before and before.mask else None
    brush = {name: getattr(layer, name) for name in _BRUSH} if layer else {}
    leaving = [case for case in session.cases if _can_go(session, case, work)]
    kept = _reusable(before, scan) if before in leaving else None
    going = [layer for case in leaving for layer in session.layers_of(case)]
    discard(viewer, *(layer for layer in going if layer not in (kept or ())))
    if kept:
        session.keeper.release(kept[1])
        refill(*kept, scan)
    else:
        viewer.add_image(scan[0], **scan[1])
    case = session.case
    assert case is not None
    case.is_busy = True  # so that no slice on the way counts as seen
    try:
        session.keeper.show(case, work, alone=True, spare=kept[1] if kept else None)
        if kept:
            session.present(case.image, case.grid)
            viewer.status = "Ready"  # It names the layer that was last under the mouse.
    finally:
        case.is_busy = False
    if case.mask and not kept:
        for name, value in brush.items():
            setattr(case.mask.layer, name, value)
    return case


def _can_go(session: Session, case: Case, work: Work) -> bool:
    """Whether all that it shows is in a project, or was never edited."""
    is_ours = any(other.project is work.project for other in case.works.values())
    is_unsaved = any(map(case.holds, session.keeper.loose.unsaved))
    return (is_ours and not is_unsaved) or session.is_dispensable(case)


def _reusable(case: Case | None, scan: LayerData) -> tuple[Image, Labels] | None:
    """The layers that can take the next case, which is far quicker than making new ones. Not
    where napari remembers a file for them, or a stroke would go on into the other patient."""
    if case is None or case.mask is None or not own_grid(case.image):
        return None
    image, layer, (data, options, _) = case.image, case.mask.layer, scan
    is_alike = (image.data.ndim, image.dtype, image.rgb) == (data.ndim, data.dtype, options["rgb"])
    is_free = not (
        any(x.source.path or x.source.sample for x in (image, layer)) or is_drawing(layer)
    )
    return (image, layer) if is_alike and is_free else None
