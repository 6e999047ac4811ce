"""Pieces of interface that know nothing of layers or cases."""
