"""Outline moving anatomy on one frame and have it on every frame.

The public names are listed in __init__.pyi. They load on first use, so the command starts quickly.
"""

import lazy_loader

__version__ = "0.2.0.dev0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
