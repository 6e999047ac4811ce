"""The tracker's compiled loops: float32, without the GIL."""
