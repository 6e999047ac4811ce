"""Pictures of outlines and their measurements: the report, the contact sheet and the movie."""
