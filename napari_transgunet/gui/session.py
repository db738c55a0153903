"""What a viewer is working on. It holds no widget, and outlives the dock."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from psygnal import Signal

from napari_transgunet.gui.compass import Compass
from napari_transgunet.gui.foreign import moved
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.keeping.keeper import Keeper
from napari_transgunet.gui.layers import (
    ASIDE,
    KEY,
    Tag,
    assign,
    is_scan,
    own_grid,
    tag_of,
)
from napari_transgunet.gui.mask_layer import MaskLayer
from napari_transgunet.gui.opengl import mend_removal
from napari_transgunet.gui.placement import (
    add_unselected,
    coincide,
    discard,
    fill_canvas,
    layer_index,
    placement,
    show_plane,
    stay_inside,
)
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.scan import Scan

if TYPE_CHECKING:
    from napari_transgunet.models.segmentation import Segmentation


@dataclass(eq=False)
class Case:
    """An image layer and what has been made for it."""

    image: Image
    grid: Grid
    masks: list[MaskLayer] = field(default_factory=list)
    """The one that was selected last comes last."""
    works: dict[tuple[int, ...], Work] = field(default_factory=dict)
    """What was shown last, by `Grid.lead`, even if its layer has been deleted."""
    is_busy: bool = False
    """Whether a model's mask is on its way, so that what is shown cannot be reviewed yet."""
    results: dict[tuple[int, ...], Segmentation] = field(default_factory=dict)
    """The model's last finished run, by `Grid.lead`."""

    @property
    def scan(self) -> Scan:
        return self.grid.scan

    @property
    def mask(self) -> MaskLayer | None:
        return self.masks[-1] if self.masks else None

    @property
    def work(self) -> Work | None:
        return self.mask.works.get(self.grid.lead) if self.mask else None

    @property
    def result(self) -> Segmentation | None:
        return self.results.get(self.grid.lead)

    def holds(self, layer: Layer) -> bool:
        """Whether the layer is a mask of this scan."""
        tag = tag_of(layer.metadata)
        return isinstance(layer, Labels) and tag is not None and tag.grid.view is self.grid.view


class Session:
    """The case follows the selected layer: an image, or a mask of one."""

    case_changed = Signal()
    """`image`, `case` or the case's time point is another."""
    case_closed = Signal(Case)
    mask_added = Signal(Case)
    """Also when another of the case's masks is selected."""
    mask_removed = Signal(Case, MaskLayer)
    segmented = Signal(Case)
    """A run has finished: `case.result` is set and the mask has taken it."""

    _by_viewer: ClassVar[WeakValueDictionary[int, Session]] = WeakValueDictionary()

    @classmethod
    def of(cls, viewer: ViewerModel) -> Session:
        viewer = getattr(viewer, "__wrapped__", viewer)  # a proxy would hide layers' identity
        if (session := cls._by_viewer.get(id(viewer))) is None:
            session = cls._by_viewer[id(viewer)] = cls(viewer)
        return session

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.image: Image | None = None
        self.cases: list[Case] = []
        mend_removal(viewer)
        self._compass = Compass(viewer)
        # napari refers weakly to bound methods; this function lets the viewer keep its session.
        viewer.layers.events.removed.connect(lambda event: self._on_removed(event.value))
        viewer.layers.events.inserted.connect(self._on_inserted, position="last")
        viewer.layers.selection.events.active.connect(self._on_selected)
        viewer.dims.events.point.connect(self._on_moved)
        for event in (viewer.dims.events.point, viewer.dims.events.order):
            event.connect(self._stay_inside, position="last")
        for layer in viewer.layers:
            self._register(layer)
        self._on_selected()
        self.keeper = Keeper(self)

    @property
    def case(self) -> Case | None:
        """None with no image, and for another reader's image until `adopt` is given its grid."""
        return next((case for case in self.cases if case.image is self.image), None)

    def adopt(self, image: Image, grid: Grid) -> None:
        if image in self.viewer.layers and all(case.image is not image for case in self.cases):
            self.cases.append(Case(image, grid))
            if image is self.image:
                self._on_moved()
                self._announce()

    def add_mask(self, case: Case, mask: MaskLayer) -> None:
        """Make this the case's mask, and add its layer to the viewer if it is not there."""
        case.masks[:] = [*(other for other in case.masks if other is not mask), mask]
        if mask.layer not in self.viewer.layers:
            if case is self.case:
                self.viewer.add_layer(mask.layer)
            else:
                mask.layer.visible = False
                add_unselected(self.viewer, mask.layer)
        self.mask_added.emit(case)

    def remove_mask(self, layer: Layer) -> None:
        """It is no case's mask any more, even if it stays in the viewer."""
        for case in self.cases:
            for mask in [mask for mask in case.masks if mask.layer is layer]:
                case.masks.remove(mask)
                self.mask_removed.emit(case, mask)

    def layers_of(self, case: Case) -> list[Layer]:
        """Its masks, then its image."""
        return [*filter(case.holds, self.viewer.layers), case.image]

    def is_dispensable(self, case: Case) -> bool:
        """Whether its layers hold nothing but our reader's scan, and masks that a project keeps."""
        kept = [case.image, *(mask.layer for mask in case.masks)]
        return bool(own_grid(case.image)) and {*self.layers_of(case)} <= {*kept}

    def put_samples_away(self) -> None:
        """Those that nobody worked on. The program starts with one, which is then in the way."""
        for case in list(self.cases):
            is_untouched = all(work.id not in work.project for work in case.works.values())
            if case.image.source.sample and is_untouched and self.is_dispensable(case):
                discard(self.viewer, *self.layers_of(case))

    def _register(self, layer: Layer) -> None:
        if is_scan(layer):
            layer.events.data.connect(self._on_new_voxels)
            if (grid := own_grid(layer)) and all(case.image is not layer for case in self.cases):
                self.cases.append(Case(layer, grid))

    def _on_inserted(self, event: Any) -> None:
        layer, case = event.value, self.case
        self._register(layer)
        if is_scan(layer) and (grid := own_grid(layer)):
            self._focus(layer)
            self.present(layer, grid)  # again, now that napari has made room for it
        elif case and isinstance(layer, Labels) and not {KEY, ASIDE} & layer.metadata.keys():
            # Drawn by hand on this scan, whichever other scan of the same size is opened later.
            options = layer.as_layer_data_tuple()[1]
            if layer.data.shape == case.grid.shape and coincide(
                options, placement(case.image, case.grid), case.grid.shape
            ):
                layer.metadata[KEY] = Tag(case.grid)

    def present(self, image: Image, grid: Grid) -> None:
        """The middle slice, in the plane that it was acquired in."""
        dims = self.viewer.dims
        show_plane(dims, image, grid, 0 if grid.scan.is_volume else None)
        middle = image.data_to_world(np.subtract(grid.shape, 1) // 2)
        dims.set_point(range(dims.ndim - image.ndim, dims.ndim), middle)
        fill_canvas(self.viewer, image)

    def _on_removed(self, layer: Layer) -> None:
        for case in list(self.cases):
            if case.image is layer:
                self._close(case)
        self.remove_mask(layer)
        self._on_selected()

    def _on_new_voxels(self, event: Any) -> None:
        for case in [case for case in self.cases if case.image is event.source]:
            self._close(case)
        self._register(event.source)
        if event.source is self.image:
            self._announce()

    def _close(self, case: Case) -> None:
        self.cases.remove(case)
        self.case_closed.emit(case)

    def _on_selected(self) -> None:
        layers = self.viewer.layers
        active = layers.selection.active
        if active is not None and active in layers and is_scan(active):
            self._register(active)
            self._focus(active)
        elif active is not None and (owners := [c for c in self.cases if c.holds(active)]):
            self._focus(owners[0].image)
            if others := [mask for mask in owners[0].masks[:-1] if mask.layer is active]:
                self.add_mask(owners[0], others[0])
        elif self.image is None or self.image not in layers:
            self._focus(next(filter(is_scan, reversed(layers)), None))

    def _focus(self, image: Image | None) -> None:
        if image is not self.image:
            self.image = image
            if image and (grid := own_grid(image)) and self.viewer.dims.ndim >= image.ndim:
                self.present(image, grid)
            self._show_alone()  # only now, or the slices on the way would count as seen
            self._on_moved()
            self._announce()

    def _show_alone(self) -> None:
        """Scans all start at the viewer's origin, so one's mask would seem to be another's."""
        for case in self.cases if self.image else ():
            if own_grid(case.image) or own_grid(self.image) or case.image is self.image:
                for layer in self.layers_of(case):
                    assign(layer, {"visible": case.image is self.image})
        for layer in self.viewer.layers if self.image else ():
            is_mask = isinstance(layer, Labels) and tag_of(layer.metadata)
            if is_mask and not any(case.holds(layer) for case in self.cases):
                assign(layer, {"visible": False})  # its scan has been closed

    def _stay_inside(self) -> None:
        image, dims = self.image, self.viewer.dims
        if image and (grid := own_grid(image)) and dims.ndim >= image.ndim:
            stay_inside(dims, image, grid)

    def _on_moved(self) -> None:
        case = self.case
        if case and case.grid.lead and self.viewer.dims.ndim >= case.image.ndim:
            index = layer_index(case.image, case.grid, self.viewer.dims.point)[:-3].round()
            lead = tuple(index.clip(0, np.subtract(case.grid.lead_shape, 1)).astype(int).tolist())
            if lead != case.grid.lead:
                case.grid = moved(case.grid, case.image, lead)
                for mask in case.masks:
                    mask.grid = case.grid
                self._announce()

    def _announce(self) -> None:
        self._compass.show(self.image, self.case.grid if self.case else None)
        self.case_changed.emit()
