"""This dropout draws one random byte per element. On a CPU, torch's own takes a tenth of a training step."""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        dropped = round(256 * self.p)
        if not self.training or dropped == 0:
            return input
        words = torch.empty(input.numel() // 8 + 1, dtype=torch.int64, device=input.device).random_(-(2**63), None)
        kept = words.view(torch.uint8)[: input.numel()].view(input.shape) >= dropped
        return input * kept.view(torch.uint8).to(input.dtype).mul_(256 / (256 - dropped))


def speed_up_dropout(module: nn.Module) -> None:
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, ByteDropout(child.p))
