"""Whether a command can open a window."""

import subprocess
import sys

NO_WINDOW = "No window can be opened: that takes a screen, OpenGL and the gui extra."

_WINDOW_TEST = """
from qtpy.QtGui import QGuiApplication, QOpenGLContext
app = QGuiApplication([])
assert app.platformName() not in ("offscreen", "minimal") and QOpenGLContext().create()
"""


def can_open_window() -> bool:
    # Qt aborts the process if it cannot reach a screen, so another process tries it first.
    return not subprocess.run([sys.executable, "-c", _WINDOW_TEST], capture_output=True).returncode
