"""Simultaneous registration and segmentation, with and without a dynamic prior."""
