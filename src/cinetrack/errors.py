"""The error that users are meant to read."""


class CinetrackError(ValueError):
    """A refusal that names its cause; the command and the widgets show it with no traceback."""
