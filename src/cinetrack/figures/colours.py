"""The colours of every picture that is saved."""

from itertools import cycle

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.heart import ROLE_COLOURS

#: The rest of Okabe and Ito's palette: orange, pink, sky blue and yellow.
_OTHER_COLOURS = ("#e69f00", "#cc79a7", "#56b4e9", "#f0e442")
COLOURS = (*_OTHER_COLOURS, *ROLE_COLOURS.values())
DRAWN_COLOUR, DOUBTFUL_COLOUR = "#0072b2", "#e69f00"


def label_colours(measurements: Measurements) -> dict[int, str]:
    """A colour for each label, by rising number. A part of the heart always has its own."""
    of_heart = {label: ROLE_COLOURS[role] for role, label in measurements.roles.items()}
    spare = cycle(colour for colour in COLOURS if colour not in of_heart.values())
    return {label: of_heart.get(label) or next(spare) for label in sorted(measurements.curves)}
