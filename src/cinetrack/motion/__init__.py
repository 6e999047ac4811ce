"""The flow between two frames, and the motion of every frame from a reference frame.

A flow is (2, y, x), in pixels, from the earlier frame to the later. The kernels read their weights
from `settings`, a float32 record with the names of `TrackParams`.
"""
