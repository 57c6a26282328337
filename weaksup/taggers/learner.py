"""What the training loop needs of a network."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Learner(nn.Module):
    head: nn.Linear
    # Whether it gains from bfloat16. Small recurrent networks do not.
    halves: ClassVar[bool] = True
    # False where torch does not hold the weights.
    keeps_checkpoints: ClassVar[bool] = True

    @property
    @abstractmethod
    def learning_rate(self) -> float:
        """The peak rate for everything but the `top_parameters`."""

    @abstractmethod
    def loss(self, examples: Sequence[Any]) -> Tensor: ...

    def top_parameters(self) -> list[nn.Parameter]:
        """Those that start from nothing, and so learn faster."""
        return list(self.head.parameters())

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    @property
    def uses_bfloat16(self) -> bool:
        """Only in hardware: emulated, it is slower than float32."""
        if self.device.type == "cuda":
            return self.halves and torch.cuda.is_bf16_supported(including_emulation=False)
        capabilities = torch.cpu.get_capabilities()
        return self.halves and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
