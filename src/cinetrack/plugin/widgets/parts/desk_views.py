"""The views that "All slices" shows: a stack, and those of the same study that cut it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from napari.layers import Labels

from cinetrack import Case, Cine, CinetrackError, Geometry
from cinetrack.cine import Array
from cinetrack.figures.tiles import crop_round
from cinetrack.heart import Roles
from cinetrack.labels import Box, spread
from cinetrack.plugin.qt.pictures import Look, Pictures
from cinetrack.plugin.workspace.axes import axes_of, full_resolution
from cinetrack.plugin.workspace.grids import lies_on, same_place
from cinetrack.plugin.workspace.layers import cine_from_layer, contrast_limits
from cinetrack.plugin.workspace.other_views import cut_each_other
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.plugin.workspace.workspace import Workspace

#: The crop holds the outlines of so many frames, which are all of a gated cine's.
_SAMPLED_FRAMES = 40
#: A crop stays put until a side is off by this share of it, which its margin allows for.
_SLACK = 0.08


@dataclass(eq=False)
class View:
    """One series. Its `image` layer is None if it is in the stack's folder, but was not opened."""

    cine: Cine
    name: str
    image: Any = None
    outlines: Any = None
    roles: Roles = field(default_factory=dict)
    #: The crop, and the pictures of it.
    box: Box | None = None
    pictures: Pictures | None = field(default=None, repr=False)

    @cached_property
    def geometry(self) -> Geometry:
        return self.cine.geometry

    @property
    def title(self) -> str:
        """What its outlines say that it is, since a series' name can be wrong; else that name."""
        return self.case.landmarks.view if self.case and self.case.landmarks else self.name

    @property
    def middle(self) -> int:
        """The slice that stands for a long axis, which most often has no other."""
        return self.cine.shape[1] // 2

    @property
    def case(self) -> Case | None:
        case = self.outlines and tag_of(self.outlines).case
        return case if case and case.labels.shape == self.cine.shape else None

    @property
    def is_heart(self) -> bool:
        """A round cell has the shape of a ventricle too, so that alone does not count."""
        case = self.case
        if case and case.rhythm:
            return case.rhythm.is_heart or bool(case.options.one_heartbeat)
        return "wall" in self.roles or bool(case and any(case.told_roles.values()))

    @property
    def labels(self) -> Any:
        """The layer's own pixels as (t, z, y, x), so with every stroke; None if there are none."""
        if self.outlines is None:
            return None
        return axes_of(self.image).labels_to_cine(full_resolution(self.outlines))

    def covered(self) -> Array:
        """(z, y, x): wherever there is an outline on some frame."""
        covered, labels = np.zeros(self.cine.shape[1:], bool), self.labels
        drawn = self.case.anchors.frames if self.case else []
        for frames in () if labels is None else (range(len(labels)), drawn):
            for frame in spread(frames, _SAMPLED_FRAMES):
                covered |= np.asarray(labels[frame]) != 0
        return covered

    def crop_to(self, covered: Array) -> None:
        """Crop round all that is `covered` (y, x). A small correction moves nothing."""
        box = crop_round(covered)
        if self.box is not None:
            old, new = ([(side.start, side.stop) for side in each] for each in (self.box, box))
            if abs(np.subtract(old, new)).max() <= _SLACK * np.diff(new).max():
                box = self.box
        self.box = box
        self.follow_layers()

    def follow_layers(self) -> None:
        """Take the contrast and the colours that the layers have now."""
        assert self.box is not None
        if self.image is None:
            look = Look(contrast_limits(self.cine) or (0, 255))
        else:
            look = Look(tuple(self.image.contrast_limits), self.image.gamma, self.image.colormap)
        if self.pictures is None or (self.pictures.box, self.pictures.look) != (self.box, look):
            self.pictures = Pictures(self.cine, self.box, look)
        self.pictures.outline(self.labels, self.roles, self.outlines and self.outlines.colormap)


class DeskViews:
    """Follows the workspace. While a long axis is on the canvas, its stack stays the stack."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.stack: View | None = None
        self.long_axes: list[View] = []
        #: The long axes in the stack's folder; None until they have been looked for.
        self.unopened: list[View] | None = None
        self._of_layers: dict[Any, View] = {}
        self._cut: dict[frozenset[View], bool] = {}

    def follow(self) -> None:
        workspace, before, known = self._workspace, self.stack, self._of_layers
        self._of_layers = {}
        for image in workspace.images:
            with suppress(CinetrackError):
                cine = cine_from_layer(image)
                key = image.unique_id, id(image.data), axes_of(image), cine.spacing_mm
                view = self._of_layers[key] = known.get(key) or View(cine, "", image)
                view.name, view.outlines = image.name, self._outlines_of(image)
                # The canvas knows the roles of our own layers; finding another's may take long.
                is_ours = view.outlines is not None and tag_of(view.outlines).geometry
                view.roles = workspace.canvas.colours.roles_of(view.outlines) if is_ours else {}
        views = list(self._of_layers.values())
        self._cut = {pair: cuts for pair, cuts in self._cut.items() if pair <= set(views)}
        chosen = next((view for view in views if view.image is workspace.image), None)
        crossing = self._crossing(chosen, views)
        crossing.sort(key=lambda view: (view is not before, -view.cine.shape[1]))
        self.stack = next((v for v in (chosen, *crossing) if v and v.cine.shape[1] > 1), chosen)
        if self.stack is not before:
            self.unopened = None
        layers = workspace.viewer.layers
        opened = sorted(self._crossing(self.stack, views), key=lambda v: layers.index(v.image))
        # A view that is opened keeps the place, and so the colour, that it had before.
        in_folder = [_twin(view, opened) or view for view in self.unopened or ()]
        self.long_axes = list(dict.fromkeys([*in_folder, *opened]))

    def _crossing(self, view: View | None, views: Sequence[View]) -> list[View]:
        if view is None:
            return []
        for other in views:
            if (pair := frozenset([view, other])) not in self._cut:
                self._cut[pair] = other is not view and cut_each_other(view.cine, other.cine)
        return [other for other in views if self._cut[frozenset([view, other])]]

    def _outlines_of(self, image: Any) -> Any:
        """Those that are seen on the canvas, and of several the selected."""
        layers, axes = self._workspace.viewer.layers, axes_of(image)
        ranked = [
            (layer.visible, layer.visible and layer is layers.selection.active, merit, height)
            for height, layer in enumerate(layers)
            if isinstance(layer, Labels) and not tag_of(layer).display
            if lies_on(layer, image, axes)
            if (merit := self._workspace.pairing.merit(layer, image)) is not None
        ]
        return layers[max(ranked)[-1]] if ranked else None


def _twin(view: View, others: Sequence[View]) -> View | None:
    return next((other for other in others if same_place(view.geometry, other.geometry)), None)
