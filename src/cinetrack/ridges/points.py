"""A table of points on ridges: float32, with a row for each point and these columns."""

Y, X = 0, 1  # Position, in pixels.
DY, DX = 2, 3  # Expected motion to the next frame.
STRENGTH = 4  # Filter response, in standard deviations of its noise.
EVIDENCE = 5  # Log odds that the point is on a ridge.
UPRIGHT = 6  # sin² of the line's angle: 0 horizontal, 1 vertical.
BEFORE = 7  # The label of the point that this one came from; 0 if none, or at a bend.
PARENT = 8  # Which chain of the frame before it came from, from 1; 0 if none.
MISSED = 9  # For how many frames its chain has not been seen.
COLUMNS = 10

POSITION = slice(Y, X + 1)
MOTION = slice(DY, DX + 1)
