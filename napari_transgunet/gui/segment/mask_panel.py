"""The mask in view: its legend, its look, and its files."""

from contextlib import suppress
from pathlib import Path

from napari.layers import Labels
from napari.utils.notifications import show_error, show_info
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.layers import tag_of
from napari_transgunet.gui.parts import Text, button, column, row, switch
from napari_transgunet.gui.reader import open_path
from napari_transgunet.gui.segment.legend import Legend
from napari_transgunet.gui.segment.look import Look
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.wires import Wires
from napari_transgunet.gui.writer import grid_under, mask_in
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.writing import (
    FORMATS,
    check_format,
    default_format,
    format_of,
    mask_path,
    write_mask,
)


class MaskPanel(QWidget):
    def __init__(self, session: Session, wires: Wires) -> None:
        super().__init__()
        self._session, self.look = session, Look(session, wires)
        self.legend = Legend()
        self.fill = switch("Fill", "Tint the inside of each structure", self._restyle, on=True)
        self.outline = switch("Outline", "Draw the edge of each structure", self._restyle)
        self.open_button = button(
            "Open mask\N{HORIZONTAL ELLIPSIS}", "Lay a mask file over this scan", self._ask_to_open
        )
        self.save_button = button(
            "Save mask\N{HORIZONTAL ELLIPSIS}", "Write the mask on the scan's grid", self._ask_path
        )
        self._switches = row(self.fill, self.outline)
        files = row(self.open_button, self.save_button)
        column(Text("Mask", "heading"), self.legend, self._switches, files, into=self)
        selection = session.viewer.layers.selection.events.active
        for signal in (session.case_changed, session.segmented, session.mask_removed, selection):
            wires.connect(signal, self._update)
        wires.connect(session.mask_added, self._on_mask_added)
        self._update()

    def save(self, path: Path) -> None:
        if (layer := self._layer()) is None:
            return
        data, options, _ = layer.as_layer_data_tuple()
        try:
            grid = grid_under(data, options, self._session)
        except InputError as error:
            show_error(str(error))
            return
        mask = mask_in(data, options, grid)
        Job(lambda _job: write_mask(mask, grid.scan, path), lambda _: show_info(f"Saved {path}"))

    def _layer(self) -> Labels | None:
        """The selected mask of this scan, else the model's, else the topmost."""
        case, layers = self._session.case, self._session.viewer.layers
        if case is None:
            return None
        choices = (layers.selection.active, case.mask and case.mask.layer, *reversed(layers))
        return next((layer for layer in choices if layer and case.holds(layer)), None)

    def _on_mask_added(self, case: Case) -> None:
        if case.mask:
            case.mask.relabelled.connect(self._update)
        self._update()

    def _update(self) -> None:
        case, layer = self._session.case, self._layer()
        tag = tag_of(layer.metadata) if layer else None
        self.legend.show_labels(tag.labels if tag else ())
        self.setVisible(case is not None)
        self._switches.setVisible(bool(case and case.mask))
        self.save_button.setEnabled(layer is not None)

    def _restyle(self) -> None:
        self.look.set(self.fill.isChecked(), self.outline.isChecked())

    def _ask_to_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a mask of this scan")[0]:
            open_path(self._session, Path(name), as_mask=True)

    def _ask_path(self) -> None:
        if (case := self._session.case) is None:
            return
        filters = _filters(case.scan)
        name, chosen = QFileDialog.getSaveFileName(
            self, "Save the mask", f"{case.scan.name}-mask", ";;".join(filters)
        )
        if not name:
            return
        path = Path(name)
        try:
            format_of(path)
        except InputError:
            path = mask_path(path.parent, path.name, filters.get(chosen, default_format(case.scan)))
            if path.exists():  # the dialog did not ask about this name
                show_error(f"{path} exists already; choose it in the dialog to replace it.")
                return
        self.save(path)


def _filters(scan: Scan) -> dict[str, str]:
    """The formats that can hold this scan's mask, the usual one first."""
    filters = {}
    for key in sorted(FORMATS, key=lambda key: key != default_format(scan)):
        with suppress(InputError):
            check_format(scan, key)
            filters[f"{FORMATS[key].title} (*{FORMATS[key].suffixes[0]})"] = key
    return filters
