"""The "grid" solver: the paper's eq. 16 to 18, on a box of pixels round the outline."""
