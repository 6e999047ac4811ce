"""Scores against a truth, cardiac function and tuning."""
