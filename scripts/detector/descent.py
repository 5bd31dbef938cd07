"""Gradient descent for a set time, so that a recipe suits any machine."""

import time
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from fieldwalker.core.feedback import log

_REPORTS, _WARM_UP, _COOL_DOWN = 8, 0.03, 0.7


def descend(part: nn.Module, loss_of_a_batch: Callable[[], Tensor], seconds: float, rate: float) -> Iterator[None]:
    """Train a part of a network. It pauses now and then, so that the caller can keep a checkpoint."""
    groups = [
        {"params": [each for each in part.parameters() if (each.ndim > 1) == decays], "weight_decay": 0.05 * decays}
        for decays in (True, False)
    ]
    optimiser, started = torch.optim.AdamW(groups, rate, fused=True), time.monotonic()
    part.train()
    for report in range(1, _REPORTS + 1):
        losses = []
        while (done := (time.monotonic() - started) / seconds) < report / _REPORTS:
            for group in optimiser.param_groups:
                group["lr"] = rate * min(1, 0.02 + done / _WARM_UP, 0.01 + (1 - done) / _COOL_DOWN)
            loss = loss_of_a_batch()
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(part.parameters(), 3)
            optimiser.step()
            losses.append(loss.item())
        log.info(f"{report} of {_REPORTS}: {len(losses):,} steps, loss {sum(losses) / max(len(losses), 1):.4f}.")
        yield
    part.eval()
