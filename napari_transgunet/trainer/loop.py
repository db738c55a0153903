"""The one training loop, for one CPU or GPU or for several of either."""

import math
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader

from napari_transgunet.errors import InputError
from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.torch_engine import half_precision
from napari_transgunet.trainer.checkpoint import Checkpoint, Standing
from napari_transgunet.trainer.depthwise import float32_depthwise
from napari_transgunet.trainer.losses import Objective
from napari_transgunet.trainer.recipe import Plan, Schedule
from napari_transgunet.trainer.shared_norm import SharedBatchNorm

LOGS = "logs"
_CHECKPOINT_SECONDS = 60
_PRECISIONS = {torch.bfloat16: "bf16", torch.float16: "fp16", None: "no"}


class Lessons(Protocol):
    epoch_size: int

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        """The objective's arguments for this step, the images first."""


def make_accelerator(device: str) -> Accelerator:
    """With mixed precision where the hardware has it, unless the launcher says otherwise."""
    precision = _PRECISIONS[half_precision(device.partition(":")[0])]
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", precision)
    return Accelerator(cpu=device == "cpu", mixed_precision=precision)


def fit(
    objective: Objective,
    plan: Plan,
    batches: Lessons,
    folder: Path | None,
    accelerator: Accelerator,
    validate: Callable[[Network], float | None] = lambda network: None,
    progress: Callable[[Standing], None] = lambda standing: None,
    stop: Callable[[], bool] = lambda: False,
) -> Standing:
    """Train the objective's network in place. `folder` keeps logs and a checkpoint to resume.

    It ends with the weights that `validate` scored highest, or with the last if that gives None.
    `progress` is called after every step, and may raise to abandon the run; `stop` ends it well.
    """
    schedule, network = plan.schedule, objective.network
    network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective, optimiser = accelerator.prepare(objective, _make_optimiser(network, schedule))
    checkpoint = Checkpoint(folder, plan, network, optimiser) if folder else None
    now = checkpoint.resume() if checkpoint else Standing()
    loader = _loader(batches, now.step, accelerator.device)
    started, saved = time.monotonic() - now.seconds, now.seconds
    writes, stopped = accelerator.is_main_process, False
    with _log(folder if writes else None, now.step) as log, float32_depthwise(network):
        while now.done < 1 and not stopped:
            images, *truth = next(loader)
            torch.manual_seed(hash((schedule.seed, now.step, accelerator.process_index)) % 2**32)
            rate = learning_rate(schedule, now.done)
            for group in optimiser.param_groups:
                group["lr"] = rate * group["factor"]
            objective.train()
            for module in network.modules() if schedule.frozen_statistics else ():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eval()
            with SharedBatchNorm() if accelerator.num_processes > 1 else nullcontext():
                images = images.contiguous(memory_format=torch.channels_last)
                loss = objective(images, *truth)
            accelerator.backward(loss)
            if schedule.gradient_limit:
                accelerator.clip_grad_norm_(network.parameters(), schedule.gradient_limit)
            optimiser.step()
            optimiser.zero_grad()

            # Every process takes the same reading of the clock, so that all stop together.
            reading = torch.stack([loss.detach(), loss.new_tensor(time.monotonic() - started)])
            now.loss, now.seconds = accelerator.reduce(reading, "mean").tolist()
            if not math.isfinite(now.loss):
                raise InputError(f"Training diverged at step {now.step}; lower the learning rate.")
            now.step += 1
            before, now.done = now.done, _share_spent(schedule, now, batches.epoch_size)
            if log:
                log.add_scalar("train/loss", now.loss, now.step)
                log.add_scalar("train/learning_rate", rate, now.step)
            due = int(now.done * schedule.validations) > int(before * schedule.validations)
            stopped = stop()
            if (due or stopped) and (dice := validate(network)) is not None:
                now.note_validation(dice, network)
                if log:
                    log.add_scalar("validation/dice", dice, now.step)
            if checkpoint and writes and (due or now.seconds - saved > _CHECKPOINT_SECONDS):
                checkpoint.save(now)
                saved = now.seconds
            progress(now)
    if now.best_weights and (stopped or schedule.keep == "best"):
        network.load_state_dict(now.best_weights, strict=False)
    return now


def _loader(batches: Lessons, first: int, device: torch.device) -> Iterator[list[torch.Tensor]]:
    """Beside a GPU, other processes make the batches. Only forked ones share the samples, and
    leave the caller's script alone; forking is safe on Linux alone."""
    start, most = ("fork", 8) if sys.platform == "linux" else ("spawn", 2)
    workers = 0 if device.type == "cpu" else min(most, (os.process_cpu_count() or 1) - 1)
    pins = device.type == "cuda"
    loader: DataLoader[Any] = DataLoader(
        batches,  # type: ignore[arg-type]
        batch_size=None,
        sampler=range(first, sys.maxsize),
        num_workers=workers,
        pin_memory=pins,
        multiprocessing_context=start if workers else None,
    )
    return ([x.to(device, non_blocking=pins) for x in batch] for batch in loader)


def learning_rate(schedule: Schedule, done: float) -> float:
    """The rate once this share of the budget is spent."""
    peak, final = schedule.learning_rate, schedule.final_learning_rate or schedule.learning_rate
    if done < schedule.warm_up:
        return peak * max(done / schedule.warm_up, 0.01)
    angle = math.pi * (done - schedule.warm_up) / (1 - schedule.warm_up)
    return final + (peak - final) * (1 + math.cos(angle)) / 2


def _log(folder: Path | None, step: int) -> AbstractContextManager[Any]:
    if folder is None:
        return nullcontext()
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(folder / LOGS, purge_step=step + 1)


def _share_spent(schedule: Schedule, now: Standing, epoch_size: int) -> float:
    spent = (
        (now.step * schedule.batch_size / epoch_size, schedule.epochs),
        (now.step, schedule.steps),
        (now.seconds / 60, schedule.minutes),
    )
    return min(1.0, max(used / budget for used, budget in spent if budget))


def _make_optimiser(network: Network, schedule: Schedule) -> torch.optim.Optimizer:
    factors = dict.fromkeys(network.output_layers, schedule.head_rate)
    factors["encoder"] = schedule.encoder_rate
    by_factor = defaultdict(list)
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            by_factor[factors.get(name.partition(".")[0], 1.0)].append(parameter)
    groups = [{"params": own, "factor": factor} for factor, own in by_factor.items()]
    kind = torch.optim.AdamW if schedule.optimiser == "adamw" else torch.optim.Adam
    return kind(groups, weight_decay=schedule.weight_decay, fused=True)
