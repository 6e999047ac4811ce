"""The dock widgets, one a module, which are views of the workspace."""
