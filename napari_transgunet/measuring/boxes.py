"""The part of a grid that holds anything, so that large empty margins cost nothing."""

import numpy as np


def bounding_box(*arrays: np.ndarray, margin: int = 0) -> tuple[slice, ...]:
    """The box around what is not 0 in any of the arrays; an empty box if nothing is."""
    box: list[slice] = []
    for axis, length in enumerate(arrays[0].shape):
        others = tuple(other for other in range(arrays[0].ndim) if other != axis)
        used = np.flatnonzero(np.any([array[tuple(box)].any(others) for array in arrays], axis=0))
        if not used.size:
            return (slice(0, 0),) * arrays[0].ndim
        box.append(slice(max(used[0] - margin, 0), min(used[-1] + 1 + margin, length)))
    return tuple(box)
