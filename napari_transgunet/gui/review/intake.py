"""Bringing scans and masks into the worklist, and segmenting them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui import asking
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.keeping.keeper import Keeper
from napari_transgunet.gui.parts import button, column, entry, menu_button, row
from napari_transgunet.gui.review.models import Models, first_scan
from napari_transgunet.gui.review.tasks import Tasks
from napari_transgunet.gui.review.worklist import Worklist
from napari_transgunet.projects import importing, jobs
from napari_transgunet.projects.jobs import Progress
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.finding import find_scans

NEW_TASK = "Start a new task"
_STRANGE = "These scans are unlike those that the best-suited model learned from."
_DOTS = "\N{HORIZONTAL ELLIPSIS}"


class Intake(QWidget):
    def __init__(
        self,
        keeper: Keeper,
        models: Models,
        tasks: Tasks,
        worklist: Worklist,
        open_case: Callable[[Project, str], None],
    ) -> None:
        super().__init__()
        self._keeper, self._models, self._tasks = keeper, models, tasks
        self._worklist, self._open_case = worklist, open_case
        self.add_button = button(
            f"Add scans{_DOTS}",
            "List every scan in a folder; the files stay where they are",
            lambda: self._with_folder("Add a folder of scans", self.add),
        )
        tip = "Segment every new case in the background"
        self.segment_button = button("Segment all", tip, self.segment_all)
        self.more, menu = menu_button("More", "Import masks, find moved scans, group by patient")
        tip = "Give each case the mask file of its name"
        title = "Choose the folder of masks"
        entry(
            menu, f"Import masks{_DOTS}", tip, lambda: self._with_folder(title, self.import_masks)
        )
        tip = "Replace the mask in view with a file, as one step to undo"
        self._import_one = entry(menu, f"Import this case's mask{_DOTS}", tip, self._ask_mask)
        tip = "Look in a folder for the scans that have moved"
        entry(menu, f"Relink scans{_DOTS}", tip, lambda: self._with_folder(tip, self.relink))
        tip = "Cases with the same identifier stay together in training sets"
        self._patient = entry(menu, f"Set this case's patient{_DOTS}", tip, self._ask_patient)
        column(row(self.add_button, self.segment_button, self.more), into=self)

    def refresh(self) -> None:
        cases = self._worklist.model.cases.values()
        has_model = (project := self._keeper.project) and not self._models.has_none_for(project)
        is_waiting = any(case.summary.awaits_model for case in cases)
        self.segment_button.setEnabled(bool(has_model and is_waiting))
        self.more.setEnabled(bool(cases) or self._keeper.work is not None)
        self._import_one.setEnabled(self._keeper.work is not None)
        self._patient.setEnabled(self._worklist.current is not None)

    def add(self, folder: Path) -> None:
        """To the open project, or else to the default one of the model that suits the scans."""
        shown = self._keeper.project
        if shown and not shown.is_default:
            self._add(folder, lambda: shown)
            return

        def pick() -> tuple[str, bool]:
            scan = first_scan(find_scans(folder))
            key = self._models.key_for(None, scan)
            return key, self._models.is_stranger(key, scan)

        def start(picked: tuple[str, bool]) -> None:
            card, is_stranger = self._models.card(picked[0]), picked[1]
            if card and is_stranger:
                if (answer := asking.ask(_STRANGE, NEW_TASK, f"Use {card.name}")) is None:
                    return
                card = None if answer == NEW_TASK else card
            self._add(folder, partial(self._keeper.desk.default, card))

        self._tasks.look_up("Looking for scans", pick, start)

    def segment_all(self) -> None:
        if (project := self._keeper.project) is None:
            return
        ids = list(self._worklist.model.ids)

        def start(key: str) -> None:
            try:
                if card := self._models.card(key):
                    asking.share_labels(project, card)
            except InputError as error:
                self._tasks.complain(str(error))
                return
            self._tasks.start("Segmenting all", "Segmented.", lambda job: steps(job, key))

        def steps(job: Job, key: str) -> Iterator[Progress]:
            say, advance = self._tasks.listeners(job)
            model = self._models.load(project, key, say, advance)
            say(f"Segmenting all{_DOTS}")
            return jobs.segment_all(project, model, ids)

        self._tasks.look_up(
            "Choosing the model",
            lambda: self._models.key_for(project, first_scan(project.scan_paths())),
            start,
        )

    def import_masks(self, folder: Path) -> None:
        if project := self._keeper.project:
            self._tasks.start(
                "Importing", "Imported.", lambda _job: importing.import_masks(project, folder)
            )

    def import_mask(self, path: Path) -> None:
        def steps(_job: Job) -> Iterator[Progress]:
            notes = importing.import_mask(work, path) if work else ()
            yield Progress(1, note=" ".join(notes))

        work = self._keeper.work
        self._tasks.start("Importing", "Imported.", steps)

    def relink(self, folder: Path) -> None:
        """The missing scans, and the clicked one if it did not open because it has changed."""
        project, work, current = self._keeper.project, self._keeper.work, self._worklist.current
        stuck = [current] if current and (work is None or work.id != current) else []

        def steps(_job: Job) -> Iterator[Progress]:
            assert project is not None
            ids = [*{*stuck, *(case.id for case in jobs.missing(project))}]
            if not ids:
                raise InputError("No scan is missing; click the case that does not open first.")
            return jobs.relink(project, folder, ids)

        if project:
            self._tasks.start("Looking for the scans", "Relinked.", steps)

    def _add(self, folder: Path, home: Callable[[], Project]) -> None:
        def steps(job: Job) -> Iterator[Progress]:
            new = (project := home()).add(folder)
            job.tell(self._on_added, project, {case.id for case in new})
            yield Progress(1, note=None if new else "These scans are all listed already.")

        self._tasks.start("Looking for scans", "", steps)

    def _on_added(self, project: Project, new: set[str]) -> None:
        self._keeper.desk.chosen = project
        self._worklist.model.show_project(project)
        first = next((id for id in self._worklist.model.ids if id in new), None)
        if first and (self._keeper.work is None or self._keeper.project is not project):
            self._open_case(project, first)
        self._keeper.refresh()

    def _with_folder(self, title: str, action: Callable[[Path], None]) -> None:
        if folder := asking.ask_folder(title):
            action(Path(folder))

    def _ask_mask(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Import a mask of this scan")[0]:
            self.import_mask(Path(name))

    def _ask_patient(self) -> None:
        project, id = self._keeper.project, self._worklist.current
        question = "Any identifier of the patient. It is not stored."
        if project and id and (identifier := asking.ask_text(question)) is not None:
            project.set_patient(id, identifier)
