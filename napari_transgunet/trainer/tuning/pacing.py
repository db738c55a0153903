"""What fits into the time, on this device."""

from napari_transgunet.models.preprocessing import Preprocessing
from napari_transgunet.trainer.recipe import Schedule


def frame_side(device: str, minutes: float) -> int:
    """Larger frames give finer masks, and fewer steps."""
    usual = 224 if device == "cpu" else 320
    return round(usual * min(1.5, max(0.7, (minutes / 2) ** 0.2)))


def trust(cases: int) -> float:
    """How much of the way from the old weights to the new a gentle round keeps. With few cases,
    the rest of the way mostly forgets (Wortsman et al. 2022)."""
    return max(0.45, cases / (cases + 20))


def schedule(view: Preprocessing, side: int, device: str, seconds: float, gentle: bool) -> Schedule:
    """A model that knows the task learns `gentle`, which keeps what it knew."""
    is_large = view.size[0] * view.size[1] > 1.6 * side**2
    patch = tuple(min(length, round(side / 32) * 32) for length in view.size) if is_large else None
    rows, columns = patch or view.size
    batch = 4 if device == "cpu" else 8
    return Schedule.model_validate(
        {
            "minutes": seconds / 60,
            "batch_size": batch * (2 if rows * columns < side**2 / 2 else 1),
            "patch": patch,
            "learning_rate": 4e-4 if gentle else 2e-3,
            "final_learning_rate": 1e-5,
            "encoder_rate": 0.6,
            "head_rate": 1 if gentle else 5,
            "warm_up": 0.05,
            "weight_decay": 0.05,
            "gradient_limit": 5,
            "frozen_statistics": gentle,
            "validations": 6,
            "keep": "last",
        }
    )
