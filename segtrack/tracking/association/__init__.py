"""Tracks from a detector's boxes. `associator.py` runs these steps."""
