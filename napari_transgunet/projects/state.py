"""All that is stored of one case, and a consistent picture of it while it is being changed."""

from pathlib import Path
from threading import RLock
from typing import NamedTuple

import numpy as np

from napari_transgunet.files import atomic_write
from napari_transgunet.projects.acceptance import WHOLE, Acceptance
from napari_transgunet.projects.folder import (
    VOLUMES,
    case_file,
    check_room,
    damaged,
    kept_scan_file,
    next_revision,
    parse,
    read_bytes,
    write_bytes,
)
from napari_transgunet.projects.records import (
    Case,
    Grid,
    Review,
    Revisions,
    Stage,
    Summary,
)
from napari_transgunet.projects.volumes import Volume, header_member
from napari_transgunet.scans.scan import Scan

_PASSES_UNLOCKED = 3


class _Snapshot(NamedTuple):
    summary: Summary
    review: dict[str, object]
    volumes: dict[str, tuple[int, list[bytes]]]
    """For those that changed: their count of changes, and their members."""


def read_review(folder: Path, case: Case) -> Review:
    path = case_file(folder, case.id, "review", case.revisions.review)
    return parse(path, read_bytes(path), Review)


class State:
    def __init__(self, folder: Path, case: Case, scan: Scan) -> None:
        check_room(folder, case.id)
        self.scan, self.drawn = scan, case.summary
        self.lock = RLock()
        """Held for every change."""
        shape = scan.geometry.shape
        self.volumes = {name: Volume(shape) for name in VOLUMES}
        self.acceptance = Acceptance(shape)
        self._review = Review(grid=_grid_of(scan), modality=scan.modality)
        if case.revisions.review:
            stored = read_review(folder, case)
            if stored.grid.shape != shape:
                raise damaged(folder / "cases" / case.id, "it is not on the scan's grid")
            self.acceptance.restore(stored)
            self._review = stored.but(grid=self._review.grid)
        for name, volume in self.volumes.items():
            if revision := getattr(case.revisions, name):
                volume.read(case_file(folder, case.id, name, revision))

    @property
    def summary(self) -> Summary:
        with self.lock:
            table = self.acceptance.table
            stage: Stage = "new"
            if (table[:, WHOLE] > 0).all():
                stage = "accepted"
            elif table.any() or self.volumes["edited"].any():
                stage = "edited"
            elif self.drawn.models or self.volumes["mask"].any():
                stage = "segmented"
            latest = int(table.max())
            return self.drawn.but(
                stage=stage,
                accepted_slices=int((table[:, 1:] > 0).any(1).sum()),
                accepted_at=self.acceptance.stamps[latest - 1].at if latest > 0 else None,
            )

    def write(self, folder: Path, case: Case, everything: bool) -> tuple[Summary, Revisions]:
        """Write what changed under new names, which count once the manifest has them."""
        if case.source.path is None and not (path := kept_scan_file(folder, case.id)).exists():
            with atomic_write(path) as draft:
                np.save(draft, self.scan.array, allow_pickle=False)
        if everything:
            with self.lock:
                for volume in self.volumes.values():
                    volume.put(np.empty(0, np.intp), 0)
        snapshot = self._snapshot()
        number = next_revision(folder, case)
        for name, (_, members) in snapshot.volumes.items():
            path = case_file(folder, case.id, name, number)
            write_bytes(path, header_member(self.scan), *members)
        review = self._review.but(**snapshot.review).model_dump_json()
        write_bytes(case_file(folder, case.id, "review", number), review.encode())
        for name, (changes, _) in snapshot.volumes.items():
            self.volumes[name].changes_saved = changes
        written = dict.fromkeys(("review", *snapshot.volumes), number)
        return snapshot.summary, case.revisions.but(**written)

    def _snapshot(self) -> _Snapshot:
        # Compressing needs no lock: a slice that is painted meanwhile is stale again.
        for _ in range(_PASSES_UNLOCKED):
            for volume in self.volumes.values():
                with self.lock:
                    stale, volume.stale = volume.stale, set()
                try:
                    volume.compress(stale)
                except BaseException:
                    with self.lock:
                        volume.stale |= stale
                    raise
        with self.lock:
            for volume in self.volumes.values():
                volume.compress(volume.stale)
                volume.stale = set()
            changed = {
                name: (volume.changes, list(volume.members))
                for name, volume in self.volumes.items()
                if volume.changes != volume.changes_saved
            }
            return _Snapshot(self.summary, self.acceptance.fields(), changed)


def _grid_of(scan: Scan) -> Grid:
    fields = {name: getattr(scan.geometry, name) for name in Grid.model_fields}
    return Grid.model_validate(
        {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in fields.items()}
    )
