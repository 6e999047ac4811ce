"""Curves in an image, compiled: sampling, outlines of masks, polygons and smoothing."""
