"""Training in bfloat16, where the processor has it, with the optimiser on float32 copies of the weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class MasterWeights:
    """Float32 weights for the optimiser, behind parameters of which the matrices may be bfloat16.

    Autocast alone would make a new copy of every matrix and every gradient at each step.
    """

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        self._parameters = parameters
        self.weights: list[Tensor] = [parameter.detach() for parameter in parameters]
        for weight in self.weights:
            weight.grad = torch.zeros_like(weight)

    @contextmanager
    def halved(self, module: nn.Module) -> Iterator[None]:
        """Hold those of our parameters that are in the module's linear layers in bfloat16 for a while."""
        linear = {p for layer in module.modules() if isinstance(layer, nn.Linear) for p in layer.parameters()}
        for parameter in linear.intersection(self._parameters):
            parameter.data = parameter.data.bfloat16()
        try:
            yield
        finally:
            for parameter, weight in zip(self._parameters, self.weights, strict=True):
                parameter.grad = None
                parameter.data = weight.detach()

    def take_gradients(self) -> None:
        for parameter, weight in zip(self._parameters, self.weights, strict=True):
            if parameter.grad is not None and weight.grad is not None:
                weight.grad.copy_(parameter.grad)
                parameter.grad = None

    def give_weights(self) -> None:
        for parameter, weight in zip(self._parameters, self.weights, strict=True):
            if parameter.dtype != weight.dtype:
                parameter.data.copy_(weight)
