"""Multiframe dictionary relaxation: the evidence, the dictionary and the update."""
