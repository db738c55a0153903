"""From a recipe and a data folder to a model folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError

from napari_transgunet.errors import InputError, first_problem
from napari_transgunet.files import atomic_write, check_writable
from napari_transgunet.models.card import Card, Score
from napari_transgunet.models.folder import CARD, save_model
from napari_transgunet.models.looks import Look
from napari_transgunet.runtimes.devices import choose_device
from napari_transgunet.runtimes.torch_engine import enough_memory
from napari_transgunet.trainer.checkpoint import CHECKPOINT, Standing
from napari_transgunet.trainer.examples import (
    announced,
    find_labels,
    nothing_marked,
    read_examples,
    splits,
)
from napari_transgunet.trainer.loop import LOGS, fit, make_accelerator
from napari_transgunet.trainer.losses import Objective
from napari_transgunet.trainer.pretrained import first_network
from napari_transgunet.trainer.recipe import Recipe
from napari_transgunet.trainer.records import familiar_with, training_record, with_traits
from napari_transgunet.trainer.samples import Batches, cut_samples
from napari_transgunet.trainer.teaching import completed, read_teacher
from napari_transgunet.trainer.validation import mean_dice


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    device: str = "auto",
    progress: Callable[[Standing], None] = lambda standing: None,
    announce: Callable[[str], None] = lambda sentence: None,
) -> Card:
    """Train into `out`, or go on with the run that was stopped there."""
    if (out / CARD).exists() and not (out / CHECKPOINT).exists():
        raise InputError(f"{out} already holds a trained model; choose another folder.")
    if ":" in device:
        raise InputError("Choose a card for training with CUDA_VISIBLE_DEVICES and --device cuda.")
    accelerator = make_accelerator(choose_device(device))
    learned, held_out = splits(recipe, data)
    labels = recipe.model.labels or find_labels(learned, data)
    try:
        card = Card.model_validate(dict(recipe.model) | {"labels": labels})
    except ValidationError as error:
        raise InputError(
            f"The masks in {data} need correcting ({first_problem(error)})."
        ) from error
    torch.manual_seed(recipe.schedule.seed)
    with accelerator.local_main_process_first():
        network, hub_encoder = first_network(recipe, card, announce)
    ids = [label.id for label in labels]
    lessons = announced(read_examples(learned, data, ids), announce)
    if recipe.teacher:
        teacher = read_teacher(recipe.teacher, card, announce)
        lessons = (completed(example, teacher) for example in lessons)
    seen: list[np.ndarray] = []
    samples = cut_samples(with_traits(lessons, seen), card.preprocessing)
    if not any(sample.is_marked for sample in samples):
        raise nothing_marked(data)
    examples = [list(read_examples([source], data, ids)) for source in held_out]
    check_writable(out / LOGS)
    if accelerator.is_main_process and not (out / CHECKPOINT).exists():
        with atomic_write(out / "recipe.json") as draft:
            draft.write_text(recipe.model_dump_json(indent=2), encoding="utf-8")

    validate = partial(mean_dice, card, sources=examples)
    with enough_memory("lower schedule.batch_size, and train into a new folder"):
        batches = Batches(samples, recipe, accelerator.process_index, accelerator.num_processes)
        objective = Objective(network, recipe.loss)
        end = fit(objective, recipe, batches, out, accelerator, validate, progress)

    record = training_record(end, recipe, accelerator)
    method = "on the cases that chose the weights, with each source weighing the same"
    scores = (
        ()
        if end.best_dice is None
        else (Score(data="validation", dice=round(end.best_dice, 4), method=method),)
    )
    card = card.model_copy(
        update={
            "training": record,
            "scores": scores,
            "hub_encoder": hub_encoder,
            "look": Look.of(seen),
        }
    )
    if accelerator.is_main_process:
        familiar = familiar_with(network, samples, recipe, len(seen), min(512, 8 * end.step))
        card = save_model(out, card, network.cpu(), (familiar,))
        (out / CHECKPOINT).unlink()
    accelerator.end_training()
    return card
