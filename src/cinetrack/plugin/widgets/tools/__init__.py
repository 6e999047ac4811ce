"""What the mouse does on the canvas: clicks, drags and the brush."""
