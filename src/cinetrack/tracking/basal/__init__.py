"""The base of the heart, which moves down through the top slices in systole."""
