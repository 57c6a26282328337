"""The one training loop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import torch

from weaksup.taggers.learner import Learner
from weaksup.training.master_weights import MasterWeights

TOP_LEARNING_RATE = 5e-3
WARM_UP_SHARE = 0.1


Loss = Callable[[Sequence[Any]], torch.Tensor]


def fit(
    learner: Learner, batches: Sequence[Sequence[Any]], loss_of: Loss, *, rate_scale: float = 1.0, first: int = 0
) -> Iterator[float]:
    """Take one AdamW step a batch from the `first` on, with warm-up and linear decay, and yield each step's loss."""
    top = learner.top_parameters()
    frozen_or_top = {*top, *(parameter for parameter in learner.parameters() if not parameter.requires_grad)}
    below = MasterWeights([parameter for parameter in learner.parameters() if parameter not in frozen_or_top])
    optimizer = torch.optim.AdamW(
        [
            {"params": below.weights, "lr": learner.learning_rate * rate_scale},
            {"params": top, "lr": TOP_LEARNING_RATE * rate_scale},
        ],
        fused=True,
    )
    steps = len(batches)
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((first + step + 1) / warm_up, (steps - first - step) / max(1, steps - warm_up))
    )
    halve = learner.uses_bfloat16
    learner.train()
    with below.halved(learner) if halve else nullcontext():
        for batch in batches[first:]:
            with torch.autocast(learner.device.type, torch.bfloat16, enabled=halve):
                loss = loss_of(batch)
            loss.backward()
            below.take_gradients()
            torch.nn.utils.clip_grad_norm_([*below.weights, *top], 1.0, foreach=True)
            optimizer.step()
            schedule.step()
            below.give_weights()
            learner.zero_grad()
            yield loss.item()
    learner.eval()
