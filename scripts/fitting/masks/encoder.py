"""The encoder is the first stages of MobileNetV4 (Qin et al., 2024), as timm fitted it on ImageNet.

It is not fitted further: there are too few masks here to do that without harm.
"""

import numpy as np
import timm
import torch
from torch import Tensor, nn

from fitting.networks import export_for
from segtrack.masks.networks import ENCODER, SIDE
from segtrack.masks.window import resized

PRETRAINED = "mobilenetv4_conv_small.e2400_r224_in1k"  # Apache 2.0; downloaded on first use
WIDTHS = (32, 64, 96)  # channels at 1/4, 1/8 and 1/16 of the size


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        whole = timm.create_model(PRETRAINED, pretrained=True).eval()
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(whole.pretrained_cfg[name])[:, None, None])
        self.stem, self.stages = nn.Sequential(whole.conv_stem, whole.bn1), whole.blocks[:3]
        self.standardise = nn.ModuleList(
            nn.BatchNorm2d(width, momentum=None, affine=False) for width in WIDTHS
        )

    def forward(self, patches: Tensor) -> tuple[Tensor, ...]:
        features, outputs = self.stem((patches - self.mean) / self.std), []
        for stage, standardise in zip(self.stages, self.standardise, strict=True):
            features = stage(features)
            outputs.append(standardise(features))
        return tuple(outputs)


@torch.no_grad()
def write_encoder(photos: list[np.ndarray]) -> None:
    """Write it into the package, with outputs that are standardised over these photos."""
    patches = np.stack([resized(photo, SIDE, SIDE) for photo in photos])
    patches = torch.from_numpy(patches).permute(0, 3, 1, 2) / 255
    model = Encoder()
    for some in patches.split(32):
        model(some)
    export_for(model, [patches[:1].contiguous()], ENCODER)
