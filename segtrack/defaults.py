"""Every default and limit, written once for the library, the flags and pipeline files.

It imports nothing, so `--help` can show them at once.
"""

KERNELS = ("epanechnikov", "biweight", "gaussian")
COLORS = ("auto", "rgb", "bgr", "bands")
DEVICES = ("cpu", "cuda")

# Images
SPATIAL_BANDWIDTH = 5.0
MIN_SIZE = 20
MERGE = 0.5
IMAGE_KERNEL = "epanechnikov"
IMAGE_TOL = 0.1
IMAGE_MAX_ITER = 100
COLOR = "auto"
CHANNEL_AXIS = "auto"
DEVICE = "cpu"
PREVIEW_SIDE = 4096

# Tracking
CUES = ("color", "template")
MAX_GAP = 15
COLOR_TOLERANCE = 60.0

# Points
POINT_KERNEL = "gaussian"
POINT_TOL = 1e-6
POINT_MAX_ITER = 2000

# Limits
MAX_VALUE = 1e30  # anything larger is a marker for "no data", like infinity
MAX_BANDS = 256
MAX_PIXELS_IN_MEMORY = 500_000_000
MAX_WINDOW_SAMPLES = 300_000
MAX_ITER = 30_000
MAX_DIMENSIONS = 4096
MAX_TARGETS = 2000
MAX_FRAME_PIXELS = 150_000_000

# Tiles
TILE_SIZE = 1536
VOLUME_TILE_SIZE = 160
MOST_PIXELS_UNTILED = 52_000_000  # of three bands; just above a 50-megapixel camera


def needs_tiles(pixels: int, bands: int) -> bool:
    """Whether an image file is segmented in tiles. Memory per pixel grows with the bands."""
    return pixels * (max(bands, 3) + 5) > MOST_PIXELS_UNTILED * 8
