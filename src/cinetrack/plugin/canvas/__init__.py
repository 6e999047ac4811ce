"""How the main canvas shows the workspace: way up, zoom, lines, colours, sliders and playing."""
