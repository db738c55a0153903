"""Changes that a camera or a screen makes. Pixels are (rows, columns, 1 or 3) float32."""

import string

import cv2
import numpy as np
from numpy.random import Generator

_LETTERS = list(string.ascii_uppercase + string.digits + "  :/")


def smooth_field(size: tuple[int, ...], knots: int, rng: Generator) -> np.ndarray:
    noise = rng.standard_normal((knots, knots), np.float32)
    return cv2.resize(noise, (size[1], size[0]), interpolation=cv2.INTER_CUBIC)


def expose(pixels: np.ndarray, strength: float, rng: Generator) -> np.ndarray:
    lighting = 0.4 * rng.random() * smooth_field(pixels.shape, 3, rng)[..., None]
    gain = np.float32(rng.uniform(-0.4, 0.4) + rng.uniform(-0.2, 0.2, pixels.shape[2]))
    gamma = float(np.exp(strength * rng.uniform(-1, 1)))
    return pixels.clip(0, 1) ** gamma * np.exp(strength * (lighting + gain))


def tint(pixels: np.ndarray, strength: float, rng: Generator) -> np.ndarray:
    if pixels.shape[2] == 3:
        hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
        hsv[..., 0] = (hsv[..., 0] + 20 * strength * rng.standard_normal()) % 360
        hsv[..., 1] = (hsv[..., 1] * float(np.exp(strength * rng.uniform(-1, 0.7)))).clip(0, 1)
        pixels = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    mean = pixels.mean()
    return mean + (pixels - mean) * float(np.exp(0.6 * strength * rng.uniform(-1, 1)))


def surround(pixels: np.ndarray, classes: np.ndarray, rng: Generator) -> np.ndarray:
    """Structures stay in view."""
    rows, columns = (
        np.abs(np.linspace(-1, 1, side, dtype=np.float32) + np.float32(rng.uniform(-0.1, 0.1)))
        for side in classes.shape
    )
    power = int(rng.choice([2, 4, 30]))
    reach = (rows[:, None] ** power + columns**power) ** (1 / power)
    edge = max(rng.uniform(0.75, 1.1), float(reach[classes > 0].max(initial=0)) + 0.03)
    cover = ((reach - edge) / rng.uniform(0.005, 0.08)).clip(0, 1)[..., None]
    return pixels + cover * (0.2 * rng.random() ** 2 - pixels)


def letter(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    ink = np.zeros((2 * height, 2 * width), np.uint8)
    size = rng.uniform(0.4, 0.9) * height / 256
    for _ in range(rng.integers(1, 6)):
        place = rng.integers(0, ink.shape[::-1]).tolist()
        text = "".join(rng.choice(_LETTERS, rng.integers(3, 14))) if rng.random() < 0.7 else "+"
        cv2.putText(ink, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, 255, int(rng.integers(1, 3)))
    cover = cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
    return pixels + cover[..., None] * (rng.uniform(0.7, 1) - pixels)
