"""Two large networks label the things in photos, since few of ours come with masks.

DETR (Carion et al., 2020) finds boxes, and SAM 2.1 (Ravi et al., 2024) turns a box into a mask.
Both are under the Apache 2.0 licence, and are downloaded from Hugging Face on first use.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional
from transformers import (
    AutoImageProcessor,
    DetrForObjectDetection,
    Sam2Config,
    Sam2Model,
    Sam2Processor,
)

DETECTOR, SEGMENTER = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
SIDE = 512  # half of SAM's own, which is over four times as quick
LEAST_CHANCE, LEAST_QUALITY = 0.5, 0.7  # by each teacher's own score
LEAST_SIDE, MOST_THINGS = 20, 10


class Teachers:
    def __init__(self) -> None:
        self._detector = DetrForObjectDetection.from_pretrained(DETECTOR).eval()
        self._for_detector = AutoImageProcessor.from_pretrained(DETECTOR)
        config = Sam2Config.from_pretrained(SEGMENTER)
        config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // step] * 2 for step in (4, 8, 16)]
        self._segmenter = Sam2Model.from_pretrained(SEGMENTER, config=config).eval()
        self._for_segmenter = Sam2Processor.from_pretrained(SEGMENTER).image_processor

    @torch.no_grad()
    def things(self, photo: np.ndarray) -> list[np.ndarray]:
        """The masks of the whole things that both teachers are sure of."""
        size = {"shortest_edge": SIDE, "longest_edge": 2 * SIDE}
        with torch.autocast("cpu", torch.bfloat16):
            found = self._detector(**self._for_detector(photo, size=size, return_tensors="pt"))
        chances = 1 - found.logits[0].float().softmax(1)[:, -1].numpy()  # of any class at all
        boxes = found.pred_boxes[0].float().numpy() * np.tile(photo.shape[1::-1], 2)
        boxes[:, :2] -= boxes[:, 2:] / 2
        is_kept = (chances > LEAST_CHANCE) & (boxes[:, 2:].prod(1) > LEAST_SIDE**2)
        boxes = boxes[is_kept][np.argsort(-chances[is_kept])][:MOST_THINGS]
        return [mask for mask in self.masks(photo, boxes) if mask is not None]

    @torch.no_grad()
    def masks(self, photo: np.ndarray, boxes: Sequence[Sequence[float]]) -> list[np.ndarray | None]:
        """For each (x, y, width, height), a mask; or None where SAM is not sure of it."""
        if not len(boxes):
            return []
        corners = torch.tensor([[x, y, x + width, y + height] for x, y, width, height in boxes])
        corners = corners * SIDE / torch.tensor(photo.shape[1::-1]).tile(2)
        size = {"height": SIDE, "width": SIDE}
        pixels = self._for_segmenter(photo, size=size, return_tensors="pt")["pixel_values"]
        with torch.autocast("cpu", torch.bfloat16):
            found = self._segmenter(
                pixels, input_boxes=corners[None].float(), multimask_output=False
            )
        odds = functional.interpolate(found.pred_masks[0].float(), photo.shape[:2], mode="bilinear")
        return [
            mask if quality > LEAST_QUALITY and mask.any() else None
            for mask, quality in zip((odds[:, 0] > 0).numpy(), found.iou_scores[0], strict=True)
        ]
