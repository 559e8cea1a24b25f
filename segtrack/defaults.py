"""The defaults that several layers share, and every limit. Other defaults are in `options`.

It imports nothing, so `--help` can show them at once.
"""

KERNELS = ("epanechnikov", "biweight", "gaussian")
SPATIAL_BANDWIDTH = 5.0
MIN_SIZE = 20
MIN_SCORE = 0.5
MERGE = 0.5
PREVIEW_SIDE = 4096
PIXEL_UNIT = "px"
CUES = ("color", "template")
MAX_GAP = 60
POINT_KERNEL = "gaussian"

# Limits
MAX_VALUE = 1e30  # anything larger is a marker for "no data", like infinity
MAX_BANDS = 256
MAX_PIXELS_IN_MEMORY = 500_000_000
MAX_WINDOW_SAMPLES = 300_000
MAX_ITER = 30_000
MAX_DIMENSIONS = 4096
DIAMETERS = (3, 1000)  # of objects, in pixels
MAX_TARGETS = 2000
MAX_FRAME_PIXELS = 150_000_000

# Tiles
TILE_SIZE = 1536
VOLUME_TILE_SIZE = 160
MOST_PIXELS_UNTILED = 52_000_000  # of three bands; just above a 50-megapixel camera


def needs_tiles(pixels: int, bands: int) -> bool:
    """Whether an image file is segmented in tiles. Memory per pixel grows with the bands."""
    return pixels * (max(bands, 3) + 5) > MOST_PIXELS_UNTILED * 8
