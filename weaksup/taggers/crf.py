"""This is a linear-chain CRF (Lafferty et al. 2001) that forbids impossible tag sequences.

pytorch-crf holds the weights and computes the supervised loss. This module adds what it lacks for training: forbidden
transitions and partial labels. `inference.decoding` has batched decoding and marginals.

Shapes: emissions are (batch, length, tags) in float32; a mask is (batch, length), true on a
row's tokens, which come first and number at least one.
"""

import torch
import torchcrf
from torch import Tensor, nn
from torch.func import functional_call

from weaksup.tags import TagSet, transition_matrix
from weaksup.tokenized import FloatArray


class Crf(nn.Module):
    penalties: Tensor

    def __init__(self, tagset: TagSet) -> None:
        super().__init__()
        self.weights = torchcrf.CRF(len(tagset), batch_first=True)
        self.register_buffer("penalties", torch.from_numpy(tagset.penalties()), persistent=False)

    @property
    def transitions(self) -> FloatArray:
        """Return the transition scores, laid out as `decoding` takes them."""
        return transition_matrix(*(part.numpy(force=True) for part in self._scores()))

    @torch.no_grad()
    def set_transitions(self, matrix: FloatArray) -> None:
        """Copy another CRF's `transitions`."""
        scores = torch.from_numpy(matrix).to(self.penalties.device) - self.penalties
        self.weights.start_transitions.copy_(scores[-1, :-1])
        self.weights.transitions.copy_(scores[:-1, :-1])
        self.weights.end_transitions.copy_(scores[:-1, -1])

    def _scores(self) -> tuple[Tensor, Tensor, Tensor]:
        return (
            self.weights.start_transitions + self.penalties[-1, :-1],
            self.weights.transitions + self.penalties[:-1, :-1],
            self.weights.end_transitions + self.penalties[:-1, -1],
        )

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """Return the log of the summed scores of all paths; shape (batch,)."""
        start, transitions, end = self._scores()
        steps = emissions.unbind(1)
        forward = start + steps[0]  # (batch, tags): the summed scores of the paths that reach each tag
        for position in range(1, len(steps)):
            advanced = (forward.unsqueeze(2) + transitions).logsumexp(1) + steps[position]
            forward = torch.where(mask[:, position, None], advanced, forward)
        return (forward + end).logsumexp(1)

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Return the negative log-likelihood of each row's tags; shape (batch,)."""
        penalised = dict(zip(("start_transitions", "transitions", "end_transitions"), self._scores(), strict=True))
        likelihood: Tensor = functional_call(self.weights, penalised, (emissions, tags, mask), {"reduction": "none"})
        return -likelihood

    def partial_loss(self, emissions: Tensor, log_weights: Tensor, mask: Tensor) -> Tensor:
        """Return the partial-label loss. `log_weights`, shaped as the emissions, is FORBIDDEN on ruled-out tags."""
        return self.log_partition(emissions, mask) - self.log_partition(emissions + log_weights, mask)


class Softmax(Crf):
    """This learns no transitions, and normalises each token's tags alone. Decoding still obeys the penalties."""

    def __init__(self, tagset: TagSet) -> None:
        super().__init__(tagset)
        for parameter in self.requires_grad_(False).parameters():
            parameter.zero_()

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        return (emissions.logsumexp(2) * mask).sum(1)

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        return (nn.functional.cross_entropy(emissions.transpose(1, 2), tags, reduction="none") * mask).sum(1)
