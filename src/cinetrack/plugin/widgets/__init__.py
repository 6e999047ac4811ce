"""The dock widgets, which are views of the workspace, and their parts."""
