"""The "front" solver, which is ours: a quick one for chambers, on the outline's own points."""
