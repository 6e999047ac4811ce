"""The numbers that were tuned on labelled contours; docs/ridge-method.md says how."""

from pathlib import Path

from pydantic import BaseModel

PATH = Path(__file__).with_suffix(".json")


class Fitted(BaseModel, frozen=True, extra="forbid"):
    """Unless it says otherwise, each is a term of the log odds of a ridge, or a term's weight."""

    # A crest's initial odds.
    bias: float
    strength: float  # Of ln(strength / threshold).
    level: float  # Of its height above the surroundings, over its strength.
    link: float  # In place of those three, on a link between crests.
    # Where frames differ much, the frame before speaks through eq. 4 alone.
    field: float
    field_bias: float

    # Elsewhere its contours pool their evidence.
    bar: float  # The response that is neither for nor against, as a share of the threshold.
    vote: float  # Of one point's response over that, in units of the cost of an end.
    pooled: float  # Of the pooled votes.
    claimed: float  # Of the same, against a crest that runs beside that contour.

    # The dictionary.
    counts: tuple[int, ...]  # How often an entry of each family is seen in labelled contours.
    prior: float  # The log odds of a ridge at the window's centre.
    ending: float  # The log of a factor on the counts of each kind of entry.
    junction: float
    passing: float
    stopping_short: float

    # Logistic calibrations: a constant, and then the weights of `chance_terms` in `network`...
    network_chance: tuple[float, ...]
    # ...and of the support of a curve that keeps to its crest, or to its profile.
    crest_chance: tuple[float, float]
    profile_chance: tuple[float, float]


FITTED = Fitted.model_validate_json(PATH.read_bytes())
