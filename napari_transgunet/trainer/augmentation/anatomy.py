"""Changes to the body in a frame: its tissues' contrast, and where its structures lie."""

from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from napari_transgunet.trainer import IGNORED


def recurve_body(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Inside the body's outline black may turn white, as fat does between sequences."""
    body = _body(pixels, rng)
    knots = np.linspace(0, 1, rng.integers(3, 7)) ** 1.5
    heights = rng.random(len(knots))
    heights = (heights - heights.min()) / np.ptp(heights)
    smooth = np.atleast_3d(cv2.GaussianBlur(pixels, (0, 0), 0.7))
    curved = np.interp(smooth, knots, heights).astype(np.float32)
    return pixels + _soft(body) * rng.uniform(0.5, 1) * (curved - pixels)


def brighten_fat(pixels: np.ndarray, classes: np.ndarray, rng: Generator) -> np.ndarray:
    """What is darkest between the organs turns bright, and the rest dull, as in T1-weighted MRI."""
    body, smooth = _body(pixels, rng), cv2.GaussianBlur(pixels.mean(-1), (0, 0), 0.8)
    between = smooth[body & (classes == 0)]
    if not between.size:
        return pixels
    limit = np.float32(np.quantile(between, rng.uniform(0.35, 0.7)) + 0.02)
    fat = (0.5 + (limit - smooth) / rng.uniform(0.03, 0.15)).clip(0, 1)[..., None]
    dull = rng.uniform(0.1, 0.4) + rng.uniform(-0.3, 0.3) * pixels
    changed = dull + fat * (rng.uniform(0.55, 1) - dull)
    for number in _structures(classes):
        inside = classes == number
        organ = rng.uniform(0.03, 0.5) + rng.uniform(-0.3, 0.4) * (pixels - pixels[inside].mean())
        changed = changed + _soft(inside) * (organ - changed)
    return pixels + _soft(body) * (changed - pixels)


def _body(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """The tissue's outline, and some way beyond it, where dark fat may lie."""
    bright = (pixels.mean(-1) > 0.08).astype(np.uint8)
    body = cv2.morphologyEx(bright, cv2.MORPH_OPEN, np.ones((3, 3)))
    if body.any():
        outline = cv2.convexHull(cv2.findNonZero(body))
        cv2.fillConvexPoly(body, outline, 1)
        cv2.polylines(body, [outline], True, 1, int(rng.integers(1, 16)))
    return body > 0


def move_structure(
    pixels: np.ndarray, classes: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    numbers = _structures(classes)
    if not numbers.size:
        return pixels, classes
    number = rng.choice(numbers)
    inside = (classes == number).astype(np.uint8)
    rim = np.ones((5, 5), np.uint8)
    hole = cv2.dilate(inside, rim).astype(bool) & np.isin(classes, (0, number))
    fat = np.percentile(pixels[cv2.dilate(inside, rim, iterations=3) > 0], 10).astype(np.float32)
    # The other side of the body lends the hole its texture, except where that has a structure.
    lent = (cv2.dilate(classes, rim)[:, ::-1, None] == 0) & (rng.random() < 0.6)
    cleared = pixels + _soft(hole) * (np.where(lent, pixels[:, ::-1], fat) - pixels)
    classes = np.where(inside, 0, classes)
    if rng.random() < 0.25:
        return cleared, classes

    sides = np.array(classes.shape[::-1])
    centre = np.argwhere(inside).mean(0)[::-1]
    angle = rng.uniform(-0.6, 0.6) * (1 - np.sqrt(inside.mean()) * 2).clip(0.2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    target = sides * (0.5 + rng.uniform(0.8, 0.98) * turn @ (centre / sides - 0.5))
    linear = turn * np.exp(rng.uniform(-0.35, 0.25, 2))
    move = partial(
        cv2.warpAffine, M=np.column_stack([linear, target - linear @ centre]), dsize=sides.tolist()
    )
    moved = move(inside.astype(np.float32)) > 0.5
    cover = _soft(cv2.dilate(moved.astype(np.uint8), rim[:3, :3]))
    pasted = cleared + cover * (np.atleast_3d(move(pixels)) - cleared)
    return pasted, np.where(moved, number, classes).astype(np.uint8)


def graft(
    frame: tuple[np.ndarray, np.ndarray], donor: tuple[np.ndarray, np.ndarray], rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Set the donor's structures into the frame, at about their depth and its brightness."""
    (pixels, classes), sides = frame, np.array(frame[1].shape[::-1])
    centre, zoom = np.argwhere(donor[1]).mean(0)[::-1], rng.uniform(0.45, 1.1)
    target = (sides[0] * rng.uniform(0.2, 0.8), centre[1] + sides[1] * rng.uniform(-0.1, 0.1))
    matrix = np.column_stack([np.eye(2) * zoom, target - zoom * centre])
    move = partial(cv2.warpAffine, M=matrix, dsize=sides.tolist())
    theirs = np.atleast_3d(move(donor[0], borderMode=cv2.BORDER_REFLECT))
    moved = move(donor[1], flags=cv2.INTER_NEAREST)
    patch = cv2.dilate((moved > 0).astype(np.uint8), np.ones((15, 15), np.uint8)) > 0
    if not (rim := patch & (moved == 0)).any() or classes[patch].any():
        return frame
    gain = ((pixels[rim].mean(0) + 0.02) / (theirs[rim].mean(0) + 0.02)).clip(0.3, 2)
    cover = cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 4)[..., None]
    return pixels + cover * (gain * theirs - pixels), np.maximum(classes, moved)


def fade_structures(pixels: np.ndarray, classes: np.ndarray, rng: Generator) -> np.ndarray:
    """They become more like what surrounds them, in brightness and in grain."""
    inside = classes > 0
    rim = (cv2.dilate(inside.astype(np.uint8), np.ones((21, 21), np.uint8)) > 0) & ~inside
    if not rim.any():
        return pixels
    grain = np.roll(pixels - np.atleast_3d(cv2.blur(pixels, (7, 7))), classes.shape[1] // 3, 1)
    missing = pixels[rim].mean(0) - pixels[inside].mean(0) + grain
    cover = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), rng.uniform(1.5, 4))[..., None]
    return pixels + cover * rng.uniform(0.2, 0.65) * missing


def add_arms(
    pixels: np.ndarray, classes: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    height, width = classes.shape
    room = int(width * rng.uniform(0.04, 0.16))
    narrow, sides = (width - 2 * room, height), ((0, 0), (room, room))
    body = np.pad(np.atleast_3d(cv2.resize(pixels, narrow)), (*sides, (0, 0)))
    classes = np.pad(cv2.resize(classes, narrow, interpolation=cv2.INTER_NEAREST_EXACT), sides)
    rows, columns = np.ogrid[:height, :width]
    for column in (room * rng.uniform(0, 0.8), width - room * rng.uniform(0, 0.8)):
        row, across = height * rng.uniform(0.4, 0.75), width * rng.uniform(0.05, 0.09)
        oval = np.hypot((rows - row) / rng.uniform(1, 2.2), columns - column) < across
        source = (height * rng.uniform(0.4, 0.75), width * rng.uniform(0.2, 0.8))
        tissue = np.roll(pixels, (int(row - source[0]), int(column - source[1])), (0, 1))
        muscle = np.maximum(tissue, np.float32(pixels.mean() * rng.uniform(0.5, 2)))
        body = body + _soft(oval & (classes == 0)) * (muscle - body)
    return body, classes


def _structures(classes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(classes.ravel())[1:IGNORED]) + 1


def shift_structures(pixels: np.ndarray, classes: np.ndarray, rng: Generator) -> np.ndarray:
    for number in _structures(classes):
        inside = classes == number
        mean = float(pixels[inside].mean())
        new_mean = mean + rng.uniform(0, 0.8) * (rng.uniform(0.1, 0.9) - mean)
        changed = new_mean + (pixels - mean) * rng.uniform(0.2, 1.3)
        pixels = pixels + _soft(inside) * (changed - pixels)
    return pixels


def _soft(region: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(region.astype(np.float32), (0, 0), 1)[..., None]
