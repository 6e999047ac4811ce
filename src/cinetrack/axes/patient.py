"""Which way an image's axes run in the patient, and whether its position can be believed."""

import numpy as np

from cinetrack.cine import Array, Cine, Geometry

#: A usual heart, in RAS: toward its apex, its anterior wall and its lateral wall.
APEX, ANTERIOR_WALL, LATERAL_WALL = np.array(
    [[-0.68, 0.57, -0.46], [-0.35, 0.3, 0.89], [-0.64, -0.77, 0.0]]
)
#: A direction with a smaller part than this along one of those does not tell its two ends apart.
_CLEAR = 0.3


def directions_in_patient(geometry: Geometry | Cine) -> Array | None:
    """The unit directions of z, y and x in RAS, as rows; None unless they are truly known.

    A converter that has no position writes axes along the patient's. So such axes are believed
    only of DICOM, and of a still volume that has an origin.
    """
    if geometry.affine is None:
        return None
    affine = np.asarray(geometry.affine, float)
    directions = (affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)).T[::-1]
    is_oblique = np.count_nonzero(directions.round(4)) > 3
    is_dicom = getattr(geometry.source, "images", None) is not None
    is_placed_volume = geometry.shape[0] == 1 and affine[:3, 3].all()
    return directions if is_oblique or is_dicom or is_placed_volume else None


def runs_to_apex(geometry: Geometry) -> bool | None:
    """Whether the slices run from the base to the apex; None if their position does not tell."""
    return leads_toward(geometry, np.array([1, 0, 0]), APEX)


def leads_toward(geometry: Geometry, step: Array, side: Array) -> bool | None:
    """Whether a `step` (z, y, x) in a short axis leads toward that `side` of the heart, or away.

    None if that is not clear, or if the slices are axial, coronal or sagittal: no short axis is.
    """
    directions = directions_in_patient(geometry)
    if directions is None or np.isclose(abs(directions[0]).max(), 1, atol=1e-4):
        return None
    along = step @ directions @ side / np.linalg.norm(step)
    return bool(along > 0) if abs(along) > _CLEAR else None
