"""This is the base class of every torch network, with the one training loop."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

TOP_LEARNING_RATE = 5e-3
WARM_UP_SHARE = 0.1

Loss = Callable[[Sequence[Any]], Tensor]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Network(nn.Module):
    head: nn.Linear
    # Whether it gains from bfloat16. Small recurrent networks do not.
    supports_half_precision: ClassVar[bool] = True
    keeps_checkpoints: ClassVar[bool] = True

    @property
    @abstractmethod
    def learning_rate(self) -> float:
        """Return the peak rate for everything but the `top_parameters`."""

    @abstractmethod
    def loss(self, examples: Sequence[Any]) -> Tensor: ...

    def top_parameters(self) -> list[nn.Parameter]:
        """Return the parameters that are not pretrained, and so get a higher learning rate."""
        return list(self.head.parameters())

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    @property
    def uses_bfloat16(self) -> bool:
        """Tell whether to use bfloat16, which needs hardware support: emulated, it is slower than float32."""
        if self.device.type == "cuda":
            return self.supports_half_precision and torch.cuda.is_bf16_supported(including_emulation=False)
        capabilities = torch.cpu.get_capabilities()
        return self.supports_half_precision and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))

    def fit(
        self,
        batches: Iterable[Sequence[Any]],
        steps: int,
        *,
        loss_of: Loss | None = None,
        rate_scale: float = 1.0,
        first: int = 0,
    ) -> Iterator[float]:
        """Take one AdamW step a batch from the `first` on, with warm-up and linear decay, and yield each loss."""
        top = self.top_parameters()
        body = [weights for weights in self.parameters() if weights.requires_grad and weights not in set(top)]
        rates = (body, self.learning_rate), (top, TOP_LEARNING_RATE)
        groups = [{"params": weights, "lr": rate * rate_scale} for weights, rate in rates]
        optimizer = torch.optim.AdamW(groups, fused=True)
        warm_up = max(1, round(WARM_UP_SHARE * steps))
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((first + step + 1) / warm_up, (steps - first - step) / max(1, steps - warm_up))
        )
        self.train()
        for batch in islice(batches, first, None):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16):
                loss = (loss_of or self.loss)(batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_([*body, *top], 1.0, foreach=True)
            optimizer.step()
            schedule.step()
            self.zero_grad()
            yield loss.item()
        self.eval()
