"""Looking up an attribute of one frame, wherever the file keeps it."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydicom import Dataset
from pydicom.datadict import keyword_dict
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.multival import MultiValue

#: The functional groups of PS3.3 C.7.6.16 and C.8.13.5 that describe the frame itself. Private
#: groups and references to other images hold the same tags with other meanings.
_GROUPS = [
    keyword_dict[f"{name}Sequence"]
    for name in (
        "UnassignedSharedConvertedAttributes",
        "UnassignedPerFrameConvertedAttributes",
        "PixelMeasures",
        "FrameContent",
        "PlanePosition",
        "PlaneOrientation",
        "CardiacSynchronization",
        "TemporalPosition",
        "PixelValueTransformation",
        "MRImageFrameType",
        "MREcho",
        "MRVelocityEncoding",
    )
]


class Attributes:
    """The attributes of one frame. A missing, empty or malformed one is None or empty."""

    def __init__(self, elements: dict[int, Any], encoding: tuple[str, ...]) -> None:
        self._elements = elements
        self._encoding = encoding

    @classmethod
    def of(cls, dataset: Dataset) -> "Attributes":
        """The top level alone."""
        names = dataset.original_character_set
        return cls(_elements(dataset), (names,) if isinstance(names, str) else tuple(names))

    def under(self, groups: Dataset) -> "Attributes":
        """These attributes, overruled by an item of a functional groups sequence."""
        elements = dict(self._elements)
        for tag in _GROUPS:
            if tag in groups and groups[tag].value:
                elements |= _elements(groups[tag].value[0])
        return Attributes(elements, self._encoding)

    def values(self, key: str | int) -> tuple[Any, ...]:
        element = self._elements.get(key if isinstance(key, int) else keyword_dict[key])
        if element is None:
            return ()
        if isinstance(element, RawDataElement):
            return _converted(element._replace(value_tell=0), self._encoding)
        return _as_tuple(element.value)

    def text(self, key: str | int) -> str:
        return "\\".join(str(value).strip() for value in self.values(key))

    def numbers(self, keyword: str, count: int | None = None) -> tuple[float, ...] | None:
        try:
            numbers = tuple(float(value) for value in self.values(keyword))
        except (TypeError, ValueError):
            return None
        complete = numbers and count in (None, len(numbers))
        return numbers if complete and all(map(math.isfinite, numbers)) else None

    def number(self, *keywords: str) -> float | None:
        """The first of these attributes that is given."""
        for keyword in keywords:
            if numbers := self.numbers(keyword):
                return numbers[0]
        return None


def frame_attributes(dataset: Dataset, top: Attributes, count: int) -> Iterator[Attributes]:
    """For each frame: its own groups, then the shared ones, then the top level."""
    shared = dataset.get("SharedFunctionalGroupsSequence")
    common = top.under(shared[0]) if shared else top
    own = dataset.get("PerFrameFunctionalGroupsSequence")
    if own and len(own) != count:
        raise ValueError(f"it has {count} frames but describes {len(own)}")
    for index in range(count):
        yield common.under(own[index]) if own else common


def _elements(dataset: Dataset) -> dict[int, Any]:
    return {int(tag): element for tag, element in dataset.items() if element.value is not None}


# Converting a value costs more than reading it, and most values recur in every file of a series.
@lru_cache(maxsize=4096)
def _converted(element: RawDataElement, encoding: tuple[str, ...]) -> tuple[Any, ...]:
    try:
        return _as_tuple(convert_raw_data_element(element, encoding=list(encoding) or None).value)
    except ValueError:
        return ()


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if isinstance(value, MultiValue | list):
        return tuple(value)
    return () if value is None or value == "" else (value,)
