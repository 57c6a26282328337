"""A linear-chain CRF (Lafferty et al. 2001) that forbids impossible tag sequences: its losses.

Shapes: emissions are (batch, length, tags) in float32; a mask is (batch, length), true on a
row's tokens, which come first and number at least one.
"""

import torch
import torchcrf
from torch import Tensor, nn

from weaksup.tags import TagSet, bordered
from weaksup.tokenized import Floats


class Crf(nn.Module):
    penalties: Tensor

    def __init__(self, tagset: TagSet) -> None:
        super().__init__()
        self.weights = torchcrf.CRF(len(tagset), batch_first=True)
        self.register_buffer("penalties", torch.from_numpy(tagset.penalties()), persistent=False)

    @property
    def moves(self) -> Floats:
        """As `decoding` takes them."""
        return bordered(*(part.numpy(force=True) for part in self._scores()))

    @torch.no_grad()
    def adopt(self, moves: Floats) -> None:
        """Take over another CRF's `moves`."""
        given = torch.from_numpy(moves).to(self.penalties.device) - self.penalties
        self.weights.start_transitions.copy_(given[-1, :-1])
        self.weights.transitions.copy_(given[:-1, :-1])
        self.weights.end_transitions.copy_(given[:-1, -1])

    def _scores(self) -> tuple[Tensor, Tensor, Tensor]:
        return (
            self.weights.start_transitions + self.penalties[-1, :-1],
            self.weights.transitions + self.penalties[:-1, :-1],
            self.weights.end_transitions + self.penalties[:-1, -1],
        )

    def path_scores(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The unnormalised log-probability of each row's `tags` (batch, length); shape (batch,)."""
        start, transitions, end = self._scores()
        emitted = emissions.gather(2, tags.unsqueeze(2)).squeeze(2)  # (batch, length)
        moved = transitions[tags[:, :-1], tags[:, 1:]]  # (batch, length - 1)
        last_tags = tags.gather(1, mask.sum(1, keepdim=True) - 1).squeeze(1)  # (batch,)
        return start[tags[:, 0]] + (emitted * mask).sum(1) + (moved * mask[:, 1:]).sum(1) + end[last_tags]

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """The log of the summed scores of all paths; shape (batch,)."""
        start, transitions, end = self._scores()
        steps = emissions.unbind(1)
        forward = start + steps[0]  # (batch, tags): the summed scores of the paths that reach each tag
        for position in range(1, len(steps)):
            advanced = (forward.unsqueeze(2) + transitions).logsumexp(1) + steps[position]
            forward = torch.where(mask[:, position, None], advanced, forward)
        return (forward + end).logsumexp(1)

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The negative log-likelihood of each row's tags; shape (batch,)."""
        return self.log_partition(emissions, mask) - self.path_scores(emissions, tags, mask)

    def partial_loss(self, emissions: Tensor, log_weights: Tensor, mask: Tensor) -> Tensor:
        """For partial labels: `log_weights`, shaped as the emissions, is FORBIDDEN where a tag is ruled out."""
        return self.log_partition(emissions, mask) - self.log_partition(emissions + log_weights, mask)


class Softmax(Crf):
    """It learns no transitions, and each token's tags compete alone. Decoding still keeps to the penalties."""

    def __init__(self, tagset: TagSet) -> None:
        super().__init__(tagset)
        for parameter in self.requires_grad_(False).parameters():
            parameter.zero_()

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        return (emissions.logsumexp(2) * mask).sum(1)
