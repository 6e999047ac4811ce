"""The parts that each belong to one widget."""
