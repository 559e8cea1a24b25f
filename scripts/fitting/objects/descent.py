"""Gradient descent for the detector's networks."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.04
_WARM_UP, _COOL_DOWN = 0.02, 0.75  # shares of the steps
_REPORTS = 10


def as_batch(crops: list[np.ndarray]) -> Tensor:
    """From (rows, columns, channels) each, with the channels left last in memory."""
    return torch.from_numpy(np.stack(crops, dtype=np.float32)).permute(0, 3, 1, 2)


def descend(model: nn.Module, next_loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    """Muon (Jordan et al., 2024) moves the wide convolutions, and AdamW the rest."""
    model.to(memory_format=torch.channels_last)
    wide = [one for one in model.parameters() if one.ndim == 4 and one.shape[-1] > 1]
    rest = [one for one in model.parameters() if one.ndim < 4 or one.shape[-1] == 1]
    matrices = [nn.Parameter(_as_matrix(one.data)) for one in wide]  # they share their memory
    optimisers = [
        torch.optim.Muon(matrices, rate, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, weight_decay=0, fused=True),
    ]

    def share_of_rate(step: int) -> float:
        return min((step + 1) / (_WARM_UP * steps), 1, (1 - step / steps) / _COOL_DOWN)

    schedules = [torch.optim.lr_scheduler.LambdaLR(one, share_of_rate) for one in optimisers]
    losses = []
    for step in range(1, steps + 1):
        model.zero_grad()
        loss = next_loss()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0, foreach=True)
        for matrix, one in zip(matrices, wide, strict=True):
            matrix.grad = _as_matrix(one.grad.contiguous(memory_format=torch.channels_last))
        for one in (*optimisers, *schedules):
            one.step()
        losses.append(loss.item())
        if step % (steps // _REPORTS) == 0:
            usual = np.mean(losses[-steps // _REPORTS :])
            print(f"{type(model).__name__}: step {step} of {steps}, loss {usual:.4f}", flush=True)


def _as_matrix(weights: Tensor) -> Tensor:
    return weights.permute(0, 2, 3, 1).view(len(weights), -1)
