"""Our addition: contours pass from frame to frame as chains of sub-pixel points."""
