"""One workspace a viewer: it ties layers to cases, and the widgets are views of it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary, WeakSet, proxy

import numpy as np
from napari.layers import Labels, Shapes
from napari.utils.events import EventEmitter

from cinetrack import Case, CinetrackError
from cinetrack.anchors import Place
from cinetrack.axes import Axes
from cinetrack.io.placing import place_case
from cinetrack.plugin.canvas.canvas import Canvas
from cinetrack.plugin.notices import keep_notices_plain
from cinetrack.plugin.workspace.axes import (
    axes_of,
    face_the_plane,
    go_to,
    is_read_alike,
    plane_in_view,
)
from cinetrack.plugin.workspace.backups import Backups
from cinetrack.plugin.workspace.editor import Editor, is_editable
from cinetrack.plugin.workspace.foreground import Foreground, is_image
from cinetrack.plugin.workspace.grids import could_lie_on, labels_on, lies_on
from cinetrack.plugin.workspace.layers import cine_from_layer, labels_layer_like, unwrapped
from cinetrack.plugin.workspace.pairing import Pairing, is_bound, misfits
from cinetrack.plugin.workspace.tags import retag, tag_of


class Workspace:
    """Get it from `Workspace.of(viewer)`."""

    all: ClassVar[WeakKeyDictionary[Any, "Workspace"]] = WeakKeyDictionary()

    @classmethod
    def of(cls, viewer: Any) -> "Workspace":
        viewer = unwrapped(viewer)
        if viewer not in cls.all:
            cls.all[viewer] = cls(viewer)
        return cls.all[viewer]

    def __init__(self, viewer: Any) -> None:
        keep_notices_plain()
        self.viewer = proxy(viewer)
        self.pairing, self.foreground = Pairing(), Foreground(self.viewer)
        self.backups = Backups(self.pairing)
        #: The widgets that are open. Without one, the user's layers are never shown or hidden.
        self.views: WeakSet[Any] = WeakSet()
        #: Fires after any change to the list of layers or to `image`, with `added` and `removed`.
        self.layers_changed = EventEmitter(type_name="layers_changed")
        #: Fires with a `layer` whose case has changed, and whether the user `edited` its outlines.
        self.case_changed = EventEmitter(type_name="case_changed")
        #: The image layer that every widget works on, or None.
        self.image = self.foreground.image_in_view(None)
        #: Counts how often that became another image, or got other pixels.
        self.turn = 0
        self._editors: dict[Labels, Editor] = {}
        self._greeted: WeakSet[Any] = WeakSet()
        layers = list(viewer.layers)
        for height, layer in enumerate(layers):
            under = list(filter(is_image, reversed(layers[:height])))
            self._take_in(layer, sorted(under, key=lambda image: not image.visible))
        events = viewer.layers.events
        events.inserted.connect(self._on_inserted)
        events.removing.connect(self._on_removing)
        events.removed.connect(self._on_removed)
        events.reordered.connect(self._on_rearranged)
        events.renamed.connect(self._on_rearranged)
        self.canvas = Canvas(self)

    @property
    def images(self) -> list[Any]:
        """The one that is worked on, then the others from the top down."""
        images = filter(is_image, reversed(self.viewer.layers))
        return sorted(images, key=lambda image: image is not self.image)

    def choose(self, image: Any, **event: Any) -> None:
        """Work on `image`."""
        is_other, self.image = image is not self.image, image
        self.turn += is_other
        if is_other:
            self.uncover()
        self.layers_changed(**{"added": None, "removed": None} | event)

    def set_axes(self, axes: Axes) -> None:
        """Of the chosen image. A saved case may be seen to be its own only now."""
        retag(self.image, axes=axes)
        face_the_plane(self.viewer, self.image, axes)
        bound = filter(is_bound, self.viewer.layers)
        strays = [layer for layer in bound if not self.pairing.home_among(layer, self.images)]
        for layer in strays:
            self._find_home(layer, [self.image])
        self.uncover()
        self.choose(self.image, added=strays[-1] if strays else None)

    def uncover(self) -> None:
        """Bring the chosen image and its outlines into view, on a plane that it has."""
        if (image := self.image) is None or not self.views:
            return
        self.foreground.uncover(image, lambda layer: self.pairing.is_of_other_images(layer, image))
        with suppress(CinetrackError):
            self.go_to(*self.in_view())

    def in_view(self) -> Place:
        """The frame and slice of the chosen image that are nearest to the sliders."""
        return plane_in_view(self.viewer, self.image, axes_of(self.image))

    def go_to(self, frame: int, z: int | None = None) -> None:
        """Move the sliders to a frame of the chosen image, and to a slice if one is given."""
        index = {"T": frame} if z is None else {"T": frame, "Z": z}
        go_to(self.viewer, self.image, axes_of(self.image), **index)

    def greet(self, drawn_frames: list[int]) -> None:
        """napari opens on the middle frame. Work starts on a drawn one, or else on the first."""
        if (image := self.image) is not None and image not in self._greeted:
            self._greeted.add(image)
            with suppress(CinetrackError):
                frame, frames = self.in_view()[0], cine_from_layer(image).shape[0]
                if frame == (frames - 1) // 2 and frame not in drawn_frames:
                    self.go_to(min(drawn_frames, default=0))

    def case(self, layer: Any, image: Any, frame: int | None = None) -> Case:
        """The case of `layer` on `image`, with every stroke. A single volume lands on `frame`.

        It is refused if the layer is bound to other images.
        """
        editor = self.editor(layer, image)
        axes = axes_of(image)
        if editor is None:
            self._pair(layer, image, frame)
        case: Case = tag_of(layer).case  # type: ignore[assignment]
        case = case.with_strokes(labels_on(layer, image, axes, frame))
        if editor is None:
            retag(layer, case=case)
        else:
            editor.take(case)
        digest = case.images_digest and self.pairing.digest(image, axes)
        if digest != case.images_digest:  # Another channel of the same image is chosen.
            case = replace(case, images_digest=digest, slice_tracks=())
        return replace(case, geometry=cine_from_layer(image).geometry.or_from(case.geometry))

    def editor(self, layer: Any, image: Any) -> Editor | None:
        """The editor of outlines that can be painted on `image`, or None. Refused as `case` is."""
        axes = axes_of(image)
        if not (lies_on(layer, image, axes) and is_editable(layer, axes)):
            return None
        self._pair(layer, image)
        editor = self._editors.get(layer)
        if editor is None or editor.axes.order != axes.order or not editor.is_current:
            self._close_editor(layer)
            editor = self._editors[layer] = Editor(layer, axes, self._on_edited)
            editor.catch_up()
        return editor

    def add(
        self, image: Any, case: Case, name: str, *, unsaved: bool = False, seed: Any = None
    ) -> Any:
        """Add a case of `image` as a layer, ready for painting, coloured as a `seed` layer is."""
        layer = labels_layer_like(image, case.labels.copy(), name, axes_of(image), opacity=0.4)
        retag(layer, case=case, unsaved=unsaved)
        layer.brush_size, layer.selected_label = 3, max(case.anchors.label_numbers, default=1)
        self.pairing.move_home(layer, image)
        self.canvas.colour(layer, self.canvas.colours.roles_of(layer, seed))
        return self.viewer.add_layer(layer)

    def show_run(self, layer: Any, image: Any, axes: Axes, before: Case | None, run: Case) -> Any:
        """Show a `run` that started when `layer` had the case `before`, and return its layer.

        A tracked layer takes it in place. A drawing is kept, hidden, under a new layer.
        """
        if axes != axes_of(image):
            raise CinetrackError("The axes were changed during the run. Track again.")
        self.pairing.digest(image, axes, known=run.images_digest)
        editor = self.editor(layer, image)
        if editor is not None and editor.case.tracked:
            editor.show_run(run)
            self.announce(layer)
            return layer
        self.change(layer, image, unsaved=False)
        seed: Case = tag_of(layer).case  # type: ignore[assignment]
        # Shapes have no backup of their own.
        run, unsaved = run.with_choices_of(seed), tag_of(layer).unsaved or isinstance(layer, Shapes)
        layer.visible = False
        added = self.add(image, run, f"{image.name} tracked", unsaved=unsaved, seed=layer)
        since = seed.anchors.differences(before.anchors) if editor and before else []
        if late := {at: plane for at, plane in seed.anchors.planes.items() if at in since}:
            self._editors[added].draw(late)
        # The new layer has the drawing as its anchors, unless the run left some frames out.
        if set(seed.anchors.planes) <= {*run.anchors.planes, *late}:
            self.backups.mark_saved(layer, seed)
        return added

    def change(self, layer: Any, image: Any, *, unsaved: bool = True, **fields: Any) -> None:
        """Set `fields` of the layer's case, which binds it to `image` unless it misfits."""
        case = self.case(layer, image)
        if is_bound(layer) or not misfits(layer, image):
            fields["images_digest"] = self.pairing.digest(image, axes_of(image))
        retag(layer, case=replace(case, **fields))
        self.announce(layer, unsaved=unsaved)

    def announce(self, layer: Any, *, unsaved: bool = False, edited: bool = False) -> None:
        """Say that the layer's case has changed, and whether that is work to be `unsaved`."""
        if unsaved:
            retag(layer, unsaved=True)
        self.backups.keep(layer, self.images)
        self.case_changed(layer=layer, edited=edited)

    def unsaved(self) -> list[Any]:
        """The layers with work that is in no file of the user's. Their backups are written."""
        for editor in list(self._editors.values()):
            editor.catch_up()
        self.backups.flush()
        return [layer for layer in self.viewer.layers if tag_of(layer).unsaved]

    def _pair(self, layer: Any, image: Any, frame: int | None = None) -> None:
        """See that the layer has a case on the grid of `image`, or refuse."""
        tag, axes = tag_of(layer), axes_of(image)
        case, cine = tag.case, cine_from_layer(image)
        self.pairing.check(layer, image)
        lies = lies_on(layer, image, axes)
        turned = lies and not is_read_alike(layer, tag.axes or axes, axes)
        misplaced = case and not is_bound(layer) and case.labels.shape != cine.shape
        if case is None or (not case.tracked and (turned or misplaced)):
            pixels = np.array(labels_on(layer, image, axes, frame), order="C")
            drawn = Case.drawn(pixels, cine.geometry)
            case = drawn.with_choices_of(case or drawn)
        elif turned:
            raise CinetrackError(
                f"'{layer.name}' was tracked with other axes. Set the axes back, or start again "
                "from the outlines that you drew."
            )
        elif is_bound(layer) and not self.pairing.is_on(case, image, axes.order):
            self._close_editor(layer)
            case = place_case(case, cine, name=f"'{layer.name}'")
        elif case.tracked and not is_bound(layer):
            case = place_case(case, cine, name=f"'{layer.name}'")
        retag(layer, case=case, axes=Axes(axes.order) if lies else tag.axes)

    def _take_in(self, layer: Any, under: list[Any]) -> None:
        if is_image(layer):
            layer.events.visible.connect(self._on_rearranged)
            layer.events.data.connect(self._on_new_pixels)
            earlier = list(self.viewer.layers)[: self.viewer.layers.index(layer)]
            for outlines in filter(_shows_outlines, earlier):
                self._find_home(outlines, self.images, [layer])
        elif _shows_outlines(layer):
            self._find_home(layer, under)
            if isinstance(layer, Labels):
                layer.events.paint.connect(self._on_paint)

    def _find_home(self, layer: Any, under: list[Any], later: Any = ()) -> None:
        self.pairing.find_home(layer, under, later)
        home, tag = self.pairing.home_among(layer, self.images), tag_of(layer)
        # Strokes on a run are corrections, whether or not a widget is open.
        if home is not None and tag.case is not None and tag.case.tracked and not tag.display:
            with suppress(CinetrackError):
                self.editor(layer, home)

    def _on_inserted(self, event: Any) -> None:
        layer = event.value
        self._take_in(layer, self.images)
        self.backups.keep(layer, self.images)
        home = self.pairing.home_among(layer, self.images)
        image = self.foreground.image_in_view(self.image, layer) if home is None else home
        if image is self.image and is_bound(layer) and not tag_of(layer).display:
            self.uncover()
        self.choose(image, added=layer)
        if layer is image and (self.views or tag_of(image).geometry):
            # Outlines that were opened before their images would lie hidden under them.
            below = list(self.viewer.layers)[: self.viewer.layers.index(image)]
            own = [at for at, each in enumerate(below) if self.pairing.is_at_home(each, image)]
            self.viewer.layers.move_multiple(own, len(below) + 1)

    def _on_removing(self, event: Any) -> None:
        """Unsaved work is written while its images are still there to tell whose it is."""
        going = self.viewer.layers[event.index]
        for layer in self.unsaved():
            if is_image(going) and self.pairing.is_at_home(layer, going):
                with suppress(CinetrackError):
                    self.change(layer, going)
        self.backups.flush()

    def _on_removed(self, event: Any) -> None:
        layer = event.value
        self._close_editor(layer)
        self.pairing.forget_pixels(layer)
        layer.events.disconnect(self)
        self.choose(self.foreground.image_in_view(self.image), removed=layer)

    def _on_rearranged(self) -> None:
        if not self.foreground.is_held:
            self.choose(self.foreground.image_in_view(self.image))

    def _on_new_pixels(self, event: Any) -> None:
        self.pairing.forget_pixels(event.source)
        if event.source is self.image:
            self.turn += 1
            self.uncover()
        # A run on the old pixels stops, as it would if the layer had gone.
        self.choose(self.image, removed=event.source)

    def _on_paint(self, event: Any) -> None:
        layer, image, tag = event.source, self.image, tag_of(event.source)
        is_new = not tag.geometry and not (tag.case and tag.case.anchors.planes)
        if image is not None and is_new and could_lie_on(layer, image):
            self.pairing.move_home(layer, image)
        # A stroke on our labels or our cine is work to keep, whether or not a widget is open.
        home = self.pairing.home_among(layer, self.images)
        if layer in self._editors or not (tag.geometry or (home and tag_of(home).geometry)):
            return
        with suppress(CinetrackError):
            if home is not None:
                self.editor(layer, home)
            elif tag.case and is_editable(layer, axes_of(layer)):
                self._editors[layer] = Editor(layer, axes_of(layer), self._on_edited)
                self._editors[layer].catch_up()
        self.announce(layer, unsaved=layer in self._editors)

    def _on_edited(self, layer: Labels) -> None:
        self.announce(layer, unsaved=True, edited=True)

    def _close_editor(self, layer: Any) -> None:
        if (editor := self._editors.pop(layer, None)) is not None:
            editor.close()


def _shows_outlines(layer: Any) -> bool:
    return isinstance(layer, Labels | Shapes) or tag_of(layer).display
