"""The parts of the heart: their roles, names and usual label numbers."""

from collections.abc import Mapping
from typing import Literal

Role = Literal["lv", "wall", "rv"]
#: The label that plays each role.
Roles = dict[Role, int]

#: The numbers that we give to labels. Those of labels that users bring carry no meaning.
RIGHT_VENTRICLE, MYOCARDIUM, LEFT_VENTRICLE = 1, 2, 3
LEFT_ATRIUM, RIGHT_ATRIUM = 4, 5
USUAL_LABELS: Roles = {"lv": LEFT_VENTRICLE, "wall": MYOCARDIUM, "rv": RIGHT_VENTRICLE}
ROLE_TITLES: dict[Role, str] = {
    "lv": "Left ventricle",
    "wall": "Myocardium",
    "rv": "Right ventricle",
}
#: Vermilion, green and blue from Okabe and Ito's palette, which suits common colour blindness.
#: The blue is lighter than theirs, so that a thin line of it shows on a dark image.
ROLE_COLOURS: dict[Role, str] = {"lv": "#d55e00", "wall": "#009e73", "rv": "#1f8fe5"}
LABEL_NAMES = {USUAL_LABELS[role]: title.lower() for role, title in reversed(ROLE_TITLES.items())}


def named_roles(label_names: Mapping[int, str]) -> Roles:
    """The roles of the labels that are called by one of `ROLE_TITLES`."""
    return {
        role: label
        for role, title in ROLE_TITLES.items()
        for label, name in label_names.items()
        if name.strip().casefold() == title.casefold()
    }


def known_atria(label_names: Mapping[int, str], is_long_axis: bool) -> list[int]:
    """The labels that are known to be atria, which by their shape would pass for ventricles."""
    named = [label for label, name in label_names.items() if "atrium" in name.casefold()]
    return [*named, LEFT_ATRIUM, RIGHT_ATRIUM] if is_long_axis else named


def overruled(roles: Roles, by: Roles) -> Roles:
    """`roles` with those of `by` in their place; label 0 takes a role away."""
    merged = {role: label for role, label in roles.items() if label not in by.values()} | by
    return {role: merged[role] for role in ROLE_TITLES if merged.get(role)}
