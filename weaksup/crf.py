"""A linear-chain CRF (Lafferty et al. 2001) that forbids impossible tag sequences: its losses.

Shapes: emissions are (batch, length, tags) in float32; a mask is (batch, length), true on a
row's tokens, which come first and number at least one.
"""

import torch
import torchcrf
from torch import Tensor, nn

from weaksup.tags import OUTSIDE, TagSet
from weaksup.tokenized import Floats


class Crf(nn.Module):
    start_penalty: Tensor
    transition_penalty: Tensor

    def __init__(self, tagset: TagSet) -> None:
        super().__init__()
        self.weights = torchcrf.CRF(len(tagset), batch_first=True)
        penalty = torch.from_numpy(tagset.penalties())
        self.register_buffer("transition_penalty", penalty, persistent=False)
        self.register_buffer("start_penalty", penalty[OUTSIDE].clone(), persistent=False)

    @torch.no_grad()
    def adopt(self, moves: Floats) -> None:
        """Take over another CRF's weights, given as `TagSet.moves` gives them."""
        given = torch.from_numpy(moves).to(self.start_penalty.device)
        self.weights.start_transitions.copy_(given[-1, :-1] - self.start_penalty)
        self.weights.transitions.copy_(given[:-1, :-1] - self.transition_penalty)
        self.weights.end_transitions.copy_(given[:-1, -1])

    def _scores(self) -> tuple[Tensor, Tensor, Tensor]:
        return (
            self.weights.start_transitions + self.start_penalty,
            self.weights.transitions + self.transition_penalty,
            self.weights.end_transitions,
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
