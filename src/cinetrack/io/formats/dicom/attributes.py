"""Looking up an attribute of one frame, wherever the file keeps it."""

import math
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple

from pydicom import Dataset
from pydicom.datadict import keyword_dict
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag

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
_EMPTY_ITEM = b"\xfe\xff\x00\xe0\x00\x00\x00\x00"


class _Value(NamedTuple):
    values: tuple[Any, ...] = ()
    text: str = ""
    numbers: tuple[float, ...] = ()


_MISSING = _Value()


class Attributes:
    """The attributes of one frame. A missing, empty or malformed one is None or empty."""

    def __init__(self, dataset: Dataset) -> None:
        names = dataset.original_character_set
        self._encoding = (names,) if isinstance(names, str) else tuple(names)
        self._elements = _elements(dataset)

    def overruled_by(self, groups: Dataset) -> "Attributes":
        """These attributes, overruled by an item of a functional groups sequence."""
        elements, present = dict(self._elements), _elements(groups)
        for tag in _GROUPS:
            if tag in present and groups[tag].value:
                given = _elements(groups[tag].value[0]).items()
                elements |= {key: each for key, each in given if each.value not in (None, b"")}
        overruled = copy(self)
        overruled._elements = elements
        return overruled

    def has(self, keyword: str) -> bool:
        return keyword_dict[keyword] in self._elements

    def values(self, key: str | int) -> tuple[Any, ...]:
        return self._value(keyword_dict[key] if isinstance(key, str) else key).values

    def text(self, keyword: str) -> str:
        return self._value(keyword_dict[keyword]).text

    def uid(self, keyword: str) -> str:
        """`text`, without the cost of converting a value that each file may have its own of."""
        value = getattr(self._elements.get(keyword_dict[keyword]), "value", None)
        return (
            value.decode("latin-1").strip("\0 ") if isinstance(value, bytes) else str(value or "")
        )

    def numbers(self, keyword: str, count: int | None = None) -> tuple[float, ...] | None:
        numbers = self._value(keyword_dict[keyword]).numbers
        return numbers if numbers and count in (None, len(numbers)) else None

    def number(self, *keywords: str) -> float | None:
        """The first of these attributes that is given."""
        for keyword in keywords:
            if numbers := self._value(keyword_dict[keyword]).numbers:
                return numbers[0]
        return None

    def _value(self, tag: int) -> _Value:
        element = self._elements.get(tag)
        if element is None or element.value is None:
            return _MISSING
        if element.is_raw:
            little = element.is_little_endian
            return _converted(tag, element.VR, element.value, little, self._encoding)
        return _value_of(element.value)


def frame_attributes(dataset: Dataset, top: Attributes, count: int) -> Iterator[Attributes]:
    """For each frame: its own groups, then the shared ones, then the top level."""
    shared, own = (
        _items(dataset, keyword) if top.has(keyword) else ()
        for keyword in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
    )
    common = top.overruled_by(shared[0]) if shared else top
    if own and len(own) != count:
        raise ValueError(f"it has {count} frames but describes {len(own)}")
    for index in range(count):
        yield common.overruled_by(own[index]) if own else common


def _items(dataset: Dataset, keyword: str) -> Any:
    # Some classic series have one empty item in every file; parsing those adds a tenth to the time.
    is_empty = dataset.get_item(keyword, keep_deferred=True).value == _EMPTY_ITEM
    return [Dataset()] if is_empty else dataset[keyword].value


def _elements(dataset: Dataset) -> dict[int, Any]:
    # Plain integers as keys, because pydicom's tags compare slowly.
    return dict(zip(map(int, dataset.keys()), dataset.values(), strict=True))


# Most values recur in every file of a series. Converting each only once opens a folder a fifth
# sooner.
@lru_cache(maxsize=4096)
def _converted(
    tag: int, vr: str | None, raw: bytes, little_endian: bool, encoding: tuple[str, ...]
) -> _Value:
    element = RawDataElement(BaseTag(tag), vr, len(raw), raw, 0, vr is None, little_endian)
    try:
        return _value_of(convert_raw_data_element(element, encoding=list(encoding) or None).value)
    except ValueError:
        return _MISSING


def _value_of(value: Any) -> _Value:
    values = tuple(value) if isinstance(value, MultiValue | list) else (value,)
    if value is None or values == ("",):
        return _MISSING
    finite = all(isinstance(each, int | float) and math.isfinite(each) for each in values)
    text = "\\".join(str(each).strip() for each in values)
    return _Value(values, text, tuple(map(float, values)) if finite else ())
