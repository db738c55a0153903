"""One round of fine-tuning, from accepted work to a model folder with its verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from napari_transgunet.errors import InputError
from napari_transgunet.files import check_writable
from napari_transgunet.models.card import Card, Score
from napari_transgunet.models.folder import CARD, read_card, read_familiar, save_model
from napari_transgunet.models.lineage import Lineage
from napari_transgunet.models.loading import load_model, model_folder
from napari_transgunet.models.looks import Look
from napari_transgunet.models.model import Model
from napari_transgunet.networks.adapters import blend, learned_state
from napari_transgunet.projects import versions
from napari_transgunet.runtimes.devices import choose_device
from napari_transgunet.runtimes.torch_engine import TorchEngine, enough_memory
from napari_transgunet.trainer.checkpoint import Standing
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.loop import fit, make_accelerator
from napari_transgunet.trainer.losses import Objective
from napari_transgunet.trainer.recipe import Loss, Recipe
from napari_transgunet.trainer.records import familiar_with, training_record, with_traits
from napari_transgunet.trainer.samples import Batches
from napari_transgunet.trainer.tuning import comparing, lessons, pacing, planning, starting
from napari_transgunet.trainer.tuning.contest import contest
from napari_transgunet.trainer.tuning.holding import hold_out, patients
from napari_transgunet.trainer.tuning.study import Entry, read_study
from napari_transgunet.trainer.validation import frames_dice

_SAME_TASK, _ANOTHER_TASK = 0.3, 0.1
"""The earlier model's Dice on what it is to learn."""
_SCORING_SHARE = 0.05
_PLANNED_FROM = 24


@dataclass(frozen=True)
class Watcher:
    announce: Callable[[str], None] = lambda sentence: None
    progress: Callable[[Standing], None] = lambda standing: None
    stop: Callable[[], bool] = lambda: False
    """Asked after each step: whether to end now, with the best weights so far."""
    started: float = field(default_factory=time.monotonic)
    """When the time budget began."""


def finetune(
    data: Path,
    out: Path,
    model: str | None = None,
    minutes: float = 2,
    device: str = "auto",
    watcher: Watcher | None = None,
    pictures_path: Path | None = None,
) -> Card:
    """With no `model`, a project's current one goes on. Else, or with "", the task is new."""
    watcher = watcher or Watcher()
    if (out / CARD).exists():
        raise InputError(f"{out} already holds a model; choose another folder.")
    if not 0 < minutes < float("inf"):
        raise InputError(f"Cannot train for {minutes} minutes; give a time above zero.")
    tuning = _Round(data, model, minutes, choose_device(device), watcher)
    check_writable(out)
    with enough_memory("close the programs that use it, or choose the CPU"):
        return tuning.run(out, pictures_path)


class _Round:
    def __init__(
        self, data: Path, model: str | None, minutes: float, device: str, watcher: Watcher
    ) -> None:
        self._minutes, self._device, self._watcher = minutes, device, watcher
        self._side = pacing.frame_side(device, minutes)
        self._folder = model_folder(model) if model else None
        study = self._study = read_study(data, watcher.announce)
        if model is None and study.project and (current := versions.checked_current(study.project)):
            self._folder = model_folder(current)
        self._parent = read_card(self._folder) if self._folder else None
        earlier = [*study.earlier_rounds(), *filter(None, [self._parent])]
        self._held = hold_out(study.entries, earlier, self._parent is not None)
        self._learned = [entry for entry in study.entries if entry not in self._held]
        if not any(entry.is_marked for entry in self._learned):
            raise InputError("Only held-out cases show a structure; accept another patient's.")
        # A label that nobody accepted anywhere can be learned from nothing here.
        self._positions = np.flatnonzero(np.any([x.known for x in self._learned], 0)).tolist()
        self._labels = tuple(study.labels[position] for position in self._positions)
        self._old_ids: dict[int, int] = {}
        """By the position of a label, its id in the earlier model."""

    def run(self, out: Path, pictures_path: Path | None) -> Card:
        torch.manual_seed(0)
        watcher, marked = self._watcher, [entry for entry in self._learned if entry.is_marked]
        at_hand = [entry for entry in marked if entry.is_loaded][:_PLANNED_FROM] or marked[:1]
        (card, network, is_new_task), gentle = self._start(at_hand)
        view, count = card.preprocessing, len(card.labels)
        taught = {n: id for n, id in self._old_ids.items() if n >= len(self._labels)}
        seen: list[np.ndarray] = []
        taken = lessons.fitting(self._learned, view)
        examples = with_traits(self._read(taken, count), seen)
        teacher = self._rival if taught and count > len(self._labels) else None
        samples = lessons.cut(examples, len(taken), view, teacher, taught)
        held = lessons.glance(self._read(self._held[:12], count), view) if self._held else []
        augmentation = planning.plan_augmentation(samples, card.labels, view)
        if is_new_task:
            whole = list(self._read(at_hand, count))
            clean_up = planning.plan_clean_up(whole, card.labels, augmentation)
            card = card.model_copy(update={"clean_up": clean_up})
        elif len(self._old_ids) < count and (augmentation.upright or not augmentation.mirror):
            unflipped = card.clean_up.model_copy(update={"flips": ()})  # A new label has sides.
            card = card.model_copy(update={"clean_up": unflipped})

        budget = 60 * self._minutes
        left = budget * (1 - _SCORING_SHARE) - (time.monotonic() - watcher.started)
        schedule = pacing.schedule(view, self._side, self._device, max(left, budget / 2), gentle)
        recipe = Recipe(model=card, augmentation=augmentation, schedule=schedule)
        accelerator = make_accelerator(self._device)
        earlier = deepcopy(learned_state(network))
        end = fit(
            Objective(network, Loss(side_stride=4)),
            recipe,
            Batches(lessons.balanced(samples), recipe),
            None,
            accelerator,
            partial(frames_dice, samples=held),
            watcher.progress,
            watcher.stop,
        )
        if gentle:
            blend(network, earlier, pacing.trust(len(taken)))
        frames = int(np.clip(32 * 256**2 / np.prod(view.size), 8, 64))
        familiar = familiar_with(network, samples, recipe, len(seen), frames)
        if self._folder and self._parent and not is_new_task:
            bodies = read_familiar(self._folder, self._parent)
            known = (*bodies[:1], *bodies[1:][-2:], familiar)
        else:
            known = (familiar,)
        engine = TorchEngine(network, accelerator.device, fast=True)
        lineage = self._judge(Model(card, engine), is_new_task, len(samples), pictures_path)
        method = "on held-out patients, where their masks needed correcting"
        scored = [x for x in lineage.scores if x.after is not None]
        changes = {
            "training": training_record(end, recipe, accelerator),
            "look": Look.of(seen),
            "lineage": lineage,
            "modalities": self._modalities(card, is_new_task),
            "scores": tuple(
                Score(data=f"held-out cases, {x.name}", dice=x.after or 0, method=method)
                for x in scored
            ),
        }
        return save_model(out, card.model_copy(update=changes), network.cpu(), known)

    def _start(self, entries: Sequence[Entry]) -> tuple[starting.Start, bool]:
        """And whether it is to learn gently."""
        announce, labels = self._watcher.announce, self._labels

        def view() -> planning.Preprocessing:
            return planning.plan_view(list(self._read(entries, len(labels))), self._side)

        if not (self._folder and self._parent):
            return starting.new_task(labels, view(), announce), False
        ids = {label.id for label in labels}
        matches = {a: b for a, b in self._study.matches(self._parent).items() if b in ids}
        start, self._old_ids = starting.continued(self._folder, labels, matches, announce)
        shared = [position for position in range(len(labels)) if position in self._old_ids]
        examples = self._read(entries[:8], len(start.card.labels))
        score = frames_dice(
            start.network, lessons.glance(examples, start.card.preprocessing), shared
        )
        if score >= _ANOTHER_TASK if score is not None else self._is_at_home(entries[0]):
            knows_task = len(shared) == len(labels) and (score or 0) >= _SAME_TASK
            return start, knows_task and self._could_forget()
        announce(
            f"{self._parent.name} does not know this kind of task, so its weights begin a new task."
        )
        return starting.from_weights(self._folder, labels, view(), announce), False

    def _could_forget(self) -> bool:
        """Not if all that the earlier model learned from is learned again now."""
        before = self._parent.lineage if self._parent else None
        marks = {entry.mark for entry in self._learned}
        return before is None or before.inherits or not marks.issuperset(before.learned)

    def _is_at_home(self, entry: Entry) -> bool:
        """Whether the earlier model finds its own structures in a scan that is familiar to it."""
        rival = self._rival
        result = rival.segment(entry.read().scan) if rival else None
        return bool(result and result.labels.any() and not result.is_unfamiliar)

    def _read(self, entries: Sequence[Entry], count: int) -> Iterator[Example]:
        return (lessons.on_labels(entry.read(), self._positions, count) for entry in entries)

    @cached_property
    def _rival(self) -> Model | None:
        if self._folder is None:
            return None
        return load_model(self._folder, self._device, self._watcher.announce)

    def _modalities(self, card: Card, is_new_task: bool) -> tuple[str, ...]:
        found = {entry.modality for entry in self._learned}
        is_any = not card.modalities and (None in found or not is_new_task)
        return () if is_any else tuple(sorted({*card.modalities, *filter(None, found)}))

    def _judge(
        self, model: Model, is_new_task: bool, slices: int, pictures_path: Path | None
    ) -> Lineage:
        labels, parent = model.card.labels, self._parent
        groups = (self._read(group, len(labels)) for group in patients(self._held))
        rival = self._rival if self._held else None
        by_patient = contest(groups, rival, model, self._old_ids, pictures_path)
        drawn = {id for position, id in self._old_ids.items() if position < len(labels)}
        lost = [label.name for label in parent.labels if label.id not in drawn] if parent else []
        verdict, summary = comparing.verdict(by_patient, parent is not None, lost)
        before = parent.lineage if parent else None
        return Lineage(
            parent=parent.name if parent else None,
            parent_sha256=parent.weights_sha256 if parent else None,
            inherits=not is_new_task and (before is None or before.inherits),
            learned=_marks(self._learned, before.learned if before else ()),
            held_out=_marks(self._held, before.held_out if before else ()),
            cases=len(self._learned),
            slices=slices,
            scores=comparing.label_scores([x for own in by_patient for x in own], labels),
            verdict=verdict,
            summary=summary,
        )


def _marks(entries: Sequence[Entry], earlier: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted({*earlier, *(entry.mark for entry in entries)}))
