"""Whether napari's private parts are as the canvas knows them.

pyproject.toml allows no other napari, but pip only warns when napari is upgraded past it. Outlines
are then shown as napari shows any labels, and the canvas has no buttons.
"""

import napari

#: Run the plugin's tests before you change this, and pyproject.toml with it.
TRIED_WITH = "0.10"


def knows_napari() -> bool:
    return bool(napari.__version__.startswith(f"{TRIED_WITH}."))
