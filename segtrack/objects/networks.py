"""The detector's networks. Both take a `network_input` of sides that are multiples of COARSEST.

`scripts/fit_objects.py` fits them.
"""

from pathlib import Path

from segtrack.networks import Network

COARSEST = 16  # pixels to a side of their innermost features
CENTRE_FOLD, SIZE_FOLD = 2, 4  # see `network_input`

# For each pixel: the log-odds that it is on an object, and its shift to the object's centre.
CENTRE_NETWORK = Network(
    Path(__file__).with_name("centre_network.onnx"), ["red_green_blue"], ["odds_down_across"]
)

# For each cell of COARSEST pixels a side: the share of it that lies on objects of each diameter.
SIZE_NETWORK = Network(
    Path(__file__).with_name("size_network.onnx"), ["red_green_blue"], ["cover_6_12_24_48"]
)
DIAMETERS = (6, 12, 24, 48)
