"""Made-up structures on real textures, so that the refiner learns no particular anatomy."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from napari_transgunet.editing.glimpse import SIDE
from napari_transgunet.trainer.augmentation.appearance import smooth_field
from training.refiner.scenes import SIZE, Scene, deformed

_GRID = np.indices(SIZE, np.float32) - SIDE / 2


def blob(rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """A field that is positive inside a bent, rough ellipse, and about 1 at its middle."""
    angle, stretch = rng.uniform(0, np.pi), float(np.exp(rng.uniform(0, 1.1) ** 2))
    down, across = (axis - float(at) for axis, at in zip(_GRID, centre, strict=True))
    along = (down * float(np.cos(angle)) + across * float(np.sin(angle))) / radius
    aside = (across * float(np.cos(angle)) - down * float(np.sin(angle))) / radius
    aside = (aside + rng.normal(0, 0.35) * along**2) * stretch
    knots = int(np.clip(SIDE / radius * 1.5, 4, 20))
    rough = sum(
        smooth_field(SIZE, knots * finer, rng) * (height * rng.random() ** 1.5)
        for finer, height in ((1, 0.35), (3, 0.15))
    )
    return 1 - cv2.magnitude(along, aside) + rough


def pair(texture: Callable[[], np.ndarray], rng: Generator, beside: bool) -> tuple[Scene, Scene]:
    """As `Library.pair`."""
    ground = 0.2 * rng.uniform(0.2, 1) * texture()
    radius = rng.uniform(24, 54) if beside or rng.random() < 0.8 else rng.uniform(6, 24)
    field = blob(rng, rng.normal(0, 7, 2), radius)
    for _ in range(rng.poisson(0.7)):  # lobes, and other pieces
        field = np.maximum(field, blob(rng, rng.normal(0, 32, 2), radius * rng.uniform(0.15, 0.7)))
    if rng.random() < 0.3:  # a bite or a hole
        field = np.minimum(field, -blob(rng, rng.normal(0, 20, 2), radius * rng.uniform(0.2, 0.7)))
    if rng.random() < 0.4:  # ragged
        field = field + smooth_field(SIZE, int(rng.integers(10, 36)), rng) * rng.uniform(0.08, 0.3)
    contrast = float(rng.choice([-1, 1])) * rng.uniform(0.06, 0.5)
    if rng.random() < 0.35:  # The texture's own edges shape it.
        edges = cv2.GaussianBlur(ground, (0, 0), rng.uniform(1, 3))
        field = field + edges / (edges.std() + 1e-3) * np.float32(np.sign(contrast) * 0.3)
        contrast *= 0.5
    fill = contrast + 0.1 * rng.random() ** 2 * texture() + rng.random() * ground
    fill += 0.35 * contrast * rng.random() * smooth_field(SIZE, int(rng.integers(3, 14)), rng)
    if rng.random() < 0.35:  # a faint veil, through which the ground shows
        contrast = float(np.sign(contrast)) * rng.uniform(0.4, 2) * float(ground.std())
        fill = ground + contrast * (1 + 0.4 * rng.random() * texture())
    softness = rng.uniform(0.5, 1.5) if rng.random() < 0.6 else rng.uniform(1.5, 5)

    def lay(below: np.ndarray, region: np.ndarray, above: np.ndarray | float) -> np.ndarray:
        cover = cv2.GaussianBlur(region.astype(np.float32), (0, 0), softness)
        return below + cover * (above - below)

    for _ in range(rng.poisson(1)):  # neighbours, some of them much like it
        other = blob(rng, rng.normal(0, 45, 2), radius * rng.uniform(0.4, 1.5)) > 0
        ground = lay(ground, other, fill * rng.uniform(-1, 2))
    if rng.random() < 0.35:  # It lies along a wall, which may be as bright as itself.
        wall = blob(rng, rng.normal(0, 1, 2) * (20 + radius), rng.uniform(50, 110))
        wall = wall if wall[SIDE // 2, SIDE // 2] < 0 else -wall
        field = np.minimum(
            field + rng.uniform(0, 0.8) - (-wall).clip(0) * rng.uniform(0, 3), -4 * wall
        )
        ground = lay(ground, wall > 0, contrast * rng.uniform(1, 3) + 0.1 * ground)
    if rng.random() < 0.25:  # a rim
        ground = lay(ground, field > -rng.uniform(0.05, 0.2), -contrast * rng.random())
    # Where only convention says that it ends, as between the parts of one organ.
    part = blob(rng, rng.normal(0, 40, 2), 60) < 0 if rng.random() < 0.15 else True
    colours = rng.uniform(0.3, 1, 3).astype(np.float32) if rng.random() < 0.15 else np.float32([1])

    def scene(level: float) -> Scene:
        pixels = (0.5 + 0.6 * lay(ground, field > level, fill))[..., None] * colours
        return Scene(pixels.clip(0, 1).astype(np.float32), (field > level) & part)

    first = scene(0)
    if not beside:
        return first, first
    return first, deformed(scene(9 if rng.random() < 0.15 else rng.normal(0.03, 0.15)), rng)
