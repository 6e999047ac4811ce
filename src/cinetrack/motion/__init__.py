"""The flow between two frames.

A flow is (2, y, x), in pixels, from the earlier frame to the later. The kernels read their weights
from `settings`, a float32 record with the names of `TrackParams`.
"""
