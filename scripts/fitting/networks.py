"""What the fitting of every network shares: its layers, and its export for `cv2.dnn`."""

import warnings
from collections.abc import Sequence

import torch
from torch import nn

from segtrack.networks import Network


def layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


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
