"""The Python that repeats a widget's run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Layer


def python_for(widget_key: str, settings: Mapping[str, Any]) -> str:
    """A script that opens the widget and runs it with `settings`, on layers of the same names."""
    arguments = "".join(f"    {name}={_source(value)},\n" for name, value in settings.items())
    return (
        "import napari\n"
        "from cinetrack.plugin import open_widget\n\n"
        "viewer = napari.current_viewer()\n"
        f"result = open_widget(viewer, {widget_key!r}).run(\n{arguments}).wait()\n"
    )


def _source(value: Any) -> str:
    """Python for `value`. Text goes through `repr`, so it can only ever be text."""
    if isinstance(value, Layer):
        return f"viewer.layers[{value.name!r}]"
    return repr(value.item() if isinstance(value, np.generic) else value)
