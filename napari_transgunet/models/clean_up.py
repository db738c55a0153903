"""What is done to the network's labels once all slices are in."""

import cc3d
import numpy as np
from pydantic import BaseModel

_CUT_OFF_SHARE = 0.1


class CleanUp(BaseModel, frozen=True, extra="forbid"):
    single_piece: tuple[int, ...] = ()
    """The ids of structures that a patient has only one of."""

    def apply(self, stack: np.ndarray) -> None:
        """Clean (slices, rows, columns) in place.

        Each single-piece structure keeps its largest piece. A sizeable piece that leaves the stack
        at the same end stays too, since they may join beyond it, as the liver's lobes often do.
        """
        if not self.single_piece or not len(filled := np.flatnonzero(stack.any((1, 2)))):
            return
        first, last = filled[0], filled[-1]
        slab = stack[first : last + 1]
        pieces = cc3d.connected_components(np.ascontiguousarray(slab), connectivity=6)
        found = cc3d.statistics(pieces)
        sizes, boxes = found["voxel_counts"][1:], found["bounding_boxes"][1:]
        ids = np.array([slab[b][0][pieces[b][0] == n][0] for n, b in enumerate(boxes, 1)])
        ends = np.array([(first + b[0].start == 0, first + b[0].stop == len(stack)) for b in boxes])
        for id in set(self.single_piece) & set(ids.tolist()):
            own = np.flatnonzero(ids == id)
            largest = own[sizes[own].argmax()]
            for n in own[own != largest]:
                sizeable = sizes[n] >= _CUT_OFF_SHARE * sizes[largest]
                if not (sizeable and (ends[n] & ends[largest]).any()):
                    slab[boxes[n]][pieces[boxes[n]] == n + 1] = 0
