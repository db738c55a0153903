"""The menu of everything that a project can be exported as."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_transgunet.gui import asking
from napari_transgunet.gui.keeping.keeper import Keeper
from napari_transgunet.gui.parts import column, entry, menu_button
from napari_transgunet.gui.review.tasks import Tasks
from napari_transgunet.projects.exporting import EXPORTS, export

_MASKS = "With measurements. The files carry the scans' names"
_TRAINING = "Accepted work only, under pseudonyms, with areas blanked; needs an empty folder"
_TIPS = {"csv": "A line for each label and each lesion", "training": _TRAINING, "nnunet": _TRAINING}


class Exports(QWidget):
    def __init__(self, keeper: Keeper, tasks: Tasks) -> None:
        super().__init__()
        self._keeper, self._tasks = keeper, tasks
        self.button, menu = menu_button("Export", "Write masks, measurements or a training set")
        self.entries = {}
        for key, title in [(None, "Masks, each as suits its scan"), *EXPORTS.items()]:
            if key in ("csv", "training"):
                menu.addSeparator()
            tip = _TIPS.get(key or "", _MASKS)
            title += "\N{HORIZONTAL ELLIPSIS}"
            self.entries[key] = entry(menu, title, tip, partial(self._ask, key))
        menu.addSeparator()
        tip = "Leave out cases that are not wholly accepted"
        self.accepted_only = entry(menu, "Accepted cases only", tip, lambda: None)
        self.accepted_only.setCheckable(True)
        column(self.button, into=self)

    def export(self, folder: Path, format: str | None) -> None:
        project, work, only = (
            self._keeper.project,
            self._keeper.work,
            self.accepted_only.isChecked(),
        )
        if project:
            self._keeper.collect()
            ids = [case.id for case in project.cases]
            ids += [work.id] if work and work.id not in project else []
            self._tasks.start(
                "Exporting",
                f"Exported to {folder}.",
                lambda _job: export(project, folder, format, ids, only),
            )

    def _ask(self, format: str | None) -> None:
        if folder := asking.ask_folder("Choose the folder to export to"):
            self.export(Path(folder), format)
