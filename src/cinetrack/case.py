"""One subject's work: all that its figures rest on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel

from cinetrack.analysis.belonging import MISFIT, is_misfit, other_images
from cinetrack.analysis.measuring.options import Calibration, MeasureOptions, Options
from cinetrack.anchors import Anchors, Place
from cinetrack.cine import Array, Cine, Geometry
from cinetrack.heart import LABEL_NAMES, Roles, known_atria, named_roles, overruled
from cinetrack.labels import changed_planes, labels_in
from cinetrack.long_axis.landmarks import Landmarks
from cinetrack.progress import ProgressCallback, silent
from cinetrack.tracking.along import axis_for
from cinetrack.tracking.params import Along, Method, Overrides, Preset, resolve_params
from cinetrack.tracking.result import TrackResult
from cinetrack.validation import validated, values_set


class Review(BaseModel, frozen=True, extra="forbid"):
    """A reader's verdict on the outlines. It lapses when they change."""

    status: Literal["unreviewed", "accepted", "rejected"] = "unreviewed"
    remark: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Case(TrackResult):
    """Outlines, the images that they belong to, and all that the user has said of the subject.

    A case is a result, so `measure`, `score` and `write` take it, and nothing that the user chose
    is lost on the way through them. Before its first run, its labels are its anchors. It never
    changes: each method returns a new one. Its record is this object on disk.

    Attributes
    ----------
    run_anchors
        The anchors that the last run had; None for outlines that were only drawn.
    calibration
        The spacing and frame time that the user typed, in place of the file's.
    options
        The user's choices for measuring.
    landmarks
        Of a long axis: its hinges and apex. Each run follows them, and ends its chambers there.
    """

    run_anchors: Anchors | None = field(repr=False)
    calibration: Calibration = field(default_factory=Calibration)
    options: MeasureOptions = field(default_factory=MeasureOptions)
    review: Review = field(default_factory=Review)
    landmarks: Landmarks | None = field(default=None, repr=False)

    @classmethod
    def of(cls, result: TrackResult) -> Self:
        """A run of the tracker as a case."""
        if isinstance(result, cls):
            return result
        run = {each.name: getattr(result, each.name) for each in fields(result)}
        return cls(**run, run_anchors=result.anchors)

    @classmethod
    def drawn(cls, labels: Array, geometry: Geometry, **more: Any) -> Self:
        """(t, z, y, x) `labels` that were not tracked, with the values of any `more` fields."""
        return cls(
            labels=np.asarray(labels),
            doubt=np.zeros(geometry.shape[:2], np.float32),
            geometry=geometry,
            anchors=Anchors.from_labels(labels),
            method="srs-dp",
            preset="auto",
            params=resolve_params("auto"),
            cyclic=False,
            run_anchors=None,
            **more,
        )

    @classmethod
    def automatic(
        cls, cine: Cine, frame: int | None = None, *, progress: ProgressCallback | None = None
    ) -> Self:
        """The heart as `cinetrack.outline_heart` finds it, named and ready to track.

        Of two or three frames all are outlined, unless one is named.
        """
        from cinetrack.tracking.click import automatic_anchors

        anchors = automatic_anchors(cine, frame, progress or silent)
        known = {"label_names": LABEL_NAMES, "images_digest": cine.digest()}
        return replace(cls.drawn(anchors.labels, cine.geometry, **known), anchors=anchors)

    @property
    def tracked(self) -> bool:
        return self.run_anchors is not None

    @property
    def is_accepted(self) -> bool:
        return self.review.status == "accepted"

    @property
    def untracked(self) -> list[Place]:
        """The planes that were corrected since the last run."""
        return [] if self.run_anchors is None else self.anchors.differences(self.run_anchors)

    @property
    def told_roles(self) -> Roles:
        """The heart's labels as the user chose or else named them; 0 for a part that has none."""
        return overruled(named_roles(self.label_names), self.options.roles) | self.options.roles

    def without_atria(self, volume: Array) -> Array:
        """A `volume` of its labels in which to look for the ventricles by their shapes."""
        atria = known_atria(self.label_names, self.landmarks is not None)
        return np.where(np.isin(volume, atria), 0, volume)

    @property
    def own_params(self) -> dict[str, Any]:
        """The parameters that are not the preset's."""
        if self.preset == "auto":
            return values_set(self.params)
        usual = resolve_params(self.preset)
        return {name: value for name, value in self.params if value != getattr(usual, name)}

    def with_choices(
        self, options: Options = None, calibration: Calibration | Mapping[str, Any] | None = None
    ) -> Self:
        """Lay these choices over the case's own. A value of None takes a choice back."""
        return replace(
            self,
            options=validated(MeasureOptions, values_set(self.options) | values_set(options)),
            calibration=validated(
                Calibration, values_set(self.calibration) | values_set(calibration)
            ),
        )

    def reviewed(self, status: str, remark: str = "") -> Self:
        """With a reader's verdict: "accepted", "rejected" or "unreviewed"."""
        return replace(self, review=validated(Review, {"status": status, "remark": remark}))

    def with_choices_of(self, other: "Case") -> Self:
        """Take the label names, the calibration and the measuring choices of the `other`."""
        return replace(self, **other._choices())

    def says_the_same_as(self, other: "Case") -> bool:
        """Whether the user has told both the same: their anchors and all their choices."""
        same = self._choices() == other._choices() and self.landmarks == other.landmarks
        return same and not self.anchors.differences(other.anchors)

    def with_outlines(self, labels: Array, anchors: Anchors) -> Self:
        """Take corrected `labels`, and the `anchors` that account for them."""
        shares = {label: own.copy() for label, own in self.shares.items()}
        for place in anchors.differences(self.anchors):
            for label in anchors.known(*place) & shares.keys():
                shares[label][place] = label in anchors.pixels(*place)
        return replace(self, labels=labels, anchors=anchors, shares=shares, review=Review())

    def with_strokes(self, pixels: Array) -> Self:
        """Take in whatever was painted on `pixels`, a copy of the labels.

        The labels that gained or lost pixels on a plane become anchors there. Erasing all of a
        tracked outline says that it is absent; erasing one that was only drawn takes it back.
        """
        painted = changed_planes(self.labels, pixels)
        if not painted:
            return self
        shape, planes = self.anchors.shape, dict(self.anchors.planes)
        for place in painted:
            before, after = self.labels[place], pixels[place]
            touched = labels_in(before[before != after]) | labels_in(after[before != after])
            # One plane at a time, so that the cost does not grow with the number of anchors.
            here = Anchors(shape, {place: planes.pop(place)} if place in planes else {})
            here = here.with_drawn(*place, after, touched)
            if self.tracked:
                followed = (touched & labels_in(before)) - self.anchors.known(*place)
                here = here.with_plane(*place, here.plane(*place).marked(corrected=followed))
            else:
                here = here.without(*place, touched - labels_in(after))
            planes.update(here.planes)
        return self.with_outlines(np.array(pixels, order="C"), Anchors(shape, planes))

    def with_whole_frames(self, along: Along | None = None) -> Self:
        """Take each frame that has an anchor drawn as complete: what it lacks is absent.

        Through slices it is each drawn slice that is complete, or there would be nothing to track.
        """
        drawn = self.anchors.labels
        # Nobody has vouched for what an automatic frame lacks.
        drawn[[frame for frame, _ in self.anchors.automatic]] = 0
        complete = Anchors.whole_frames(drawn).planes
        if axis_for(self.anchors.shape, along or self.along) == "slices":
            complete = {place: plane for place, plane in complete.items() if plane.pixels.any()}
        anchors = Anchors(self.anchors.shape, {**self.anchors.planes, **complete})
        return replace(self, anchors=anchors.with_origins_of(self.anchors.planes))

    def settings(
        self,
        method: Method | None = None,
        preset: Preset | None = None,
        params: Overrides = None,
        along: Along | None = None,
    ) -> dict[str, Any]:
        """These arguments of `cinetrack.track`, with the case's own where they are not given."""
        return {
            "method": method or self.method,
            "preset": preset or ("auto" if self.preset_reason else self.preset),
            "params": self.own_params | values_set(params),
            "along": axis_for(self.anchors.shape, along or self.along),
        }

    def track(
        self,
        cine: Cine,
        method: Method | None = None,
        preset: Preset | None = None,
        params: Overrides = None,
        threads: int | None = None,
        *,
        along: Along | None = None,
        shares: Mapping[int, Any] | None = None,
        keep_params: bool = True,
        progress: ProgressCallback | None = None,
    ) -> Self:
        """Track from the anchors, as `cinetrack.track` does. What is not given stays the case's.

        Without `keep_params`, `params` are laid over the preset's values alone.
        """
        from cinetrack.tracking.tracker import track

        known = cine.geometry.or_from(self.geometry)
        cine = replace(cine, spacing_mm=known.spacing_mm, frame_interval_ms=known.frame_interval_ms)
        settings = self.settings(method, preset, params, along)
        settings |= {} if keep_params else {"params": params}
        # To ask for "auto" takes back a preset that was named.
        previous = replace(self, preset=settings["preset"])
        settings |= {"threads": threads, "shares": shares, "previous": previous}
        result = track(cine, self.anchors, **settings, progress=progress)
        if not isinstance(result, type(self)):
            raise other_images("The case")
        result = result._ended_at_valves(cine)
        if self.landmarks and np.array_equal(result.labels, self.labels):
            result = replace(result, review=self.review)
        # A run follows whatever it is given, so only the seed can show that it is another's.
        unsure = self.images_digest is None or MISFIT in self.notes
        if unsure and is_misfit(self.anchors.labels, cine):
            return replace(result, notes=(MISFIT, *result.notes))
        return result

    def _ended_at_valves(self, cine: Cine) -> Self:
        if self.landmarks is None:
            return self
        from cinetrack.long_axis.valves import ended_at_valves, tracked_landmarks

        landmarks, doubt = tracked_landmarks(cine, self.landmarks, self.cyclic)
        labels = ended_at_valves(self.labels, self.anchors, landmarks, cine.geometry)
        unsure = self.with_doubt(lambda own: np.maximum(own, doubt))
        return replace(unsure, labels=labels, landmarks=landmarks)

    def _choices(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("label_names", "calibration", "options")}

    def tracked_again(self, **run: Any) -> Self:
        kept = self.review != Review() and np.array_equal(self.labels, run["labels"])
        review = self.review if kept else Review()
        return replace(self, **run, run_anchors=run["anchors"], review=review)
