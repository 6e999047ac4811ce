"""One long-axis view: its landmarks, and chambers that end at their valve."""
