"""Finding separate objects, to count and measure them. `tiles/detection.py` runs these steps."""
