"""What the fitting of every network shares: its layers, and its export for `cv2.dnn`."""

import itertools
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from segtrack.networks import Network


def layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class UNet(nn.Module):
    """Each stage `down` halves the size, and each on the way up adds the features of its size."""

    def __init__(self, down: Sequence[nn.Module], widths: Sequence[int], outputs: int) -> None:
        """`widths` are the stages' channels. The output is twice as fine as the first stage's."""
        super().__init__()
        self.down = nn.ModuleList(down)
        steps = list(itertools.pairwise(reversed(widths)))
        self.narrow = nn.ModuleList([nn.Conv2d(wide, narrow, 1) for wide, narrow in steps])
        self.up = nn.ModuleList([layer(narrow, narrow) for _, narrow in steps])
        self.head = nn.Conv2d(widths[0], 4 * outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for stage in self.down:
            features = stage(features)
            skips.append(features)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            features = up(skip + functional.interpolate(narrow(features), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(features), 2)


def export(model: nn.Module, channels: int, network: Network) -> None:
    """Write a model that takes any number of pictures, of any size."""
    free = {network.inputs[0]: {0: "pictures", 2: "rows", 3: "columns"}}
    export_for(model, [torch.zeros(1, channels, 128, 128)], network, free)


def export_for(
    model: nn.Module,
    inputs: Sequence[torch.Tensor],
    network: Network,
    free_axes: dict[str, dict[int, str]] | None = None,
) -> None:
    """Write a model that takes inputs of the same shapes as these."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # OpenCV 4 reads this exporter's files
        torch.onnx.export(
            model.eval(),
            tuple(inputs),
            network.path,
            input_names=network.inputs,
            output_names=network.outputs,
            dynamic_axes=free_axes,
            opset_version=13,
            dynamo=False,
        )
