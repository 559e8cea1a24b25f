"""What the fitting of every network shares: its layers, and its export for `cv2.dnn`."""

import warnings

import torch
from torch import nn

from segtrack.networks import Network


def layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def export(model: nn.Module, channels: int, network: Network) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # OpenCV 4 reads this exporter's files
        torch.onnx.export(
            model.eval(),
            (torch.zeros(1, channels, 128, 128),),
            network.path,
            input_names=[network.input_name],
            output_names=[network.output_name],
            dynamic_axes={network.input_name: {0: "pictures", 2: "rows", 3: "columns"}},
            opset_version=13,
            dynamo=False,
        )
