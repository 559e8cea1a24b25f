"""Finding separate objects, to count and measure them."""
