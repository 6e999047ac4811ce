"""The views of one heart together: long axes, and the short-axis stack that they cut."""
