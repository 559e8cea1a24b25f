"""Gradient descent for the networks that detect objects and cut them out."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.04
_WARM_UP, _COOL_DOWN = 0.02, 0.75  # shares of the steps
_REPORTS = 10

Batch = tuple[Sequence[Tensor], Any]


def descend(
    model: nn.Module,
    next_batch: Callable[[], Batch],
    loss_of: Callable[[Any, Any], Tensor],
    steps: int,
    rate: float,
    between_batches: Callable[[int], None] = lambda step: None,
) -> None:
    """Muon (Jordan et al., 2024) moves the wide convolutions, and AdamW the rest.

    A batch is the model's inputs and the truth, and `loss_of` takes its output and the truth.
    Batches are made one ahead, on another thread, which rests while `between_batches` runs.
    """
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

    def batches() -> Iterator[Batch]:
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next_batch)
            for step in range(steps):
                batch = coming.result()
                between_batches(step)
                coming = pool.submit(next_batch)
                yield batch

    schedules = [torch.optim.lr_scheduler.LambdaLR(one, share_of_rate) for one in optimisers]
    losses = []
    for step, (inputs, truth) in enumerate(batches(), 1):
        model.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            output = model(*inputs)
        loss = loss_of(output, truth)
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
