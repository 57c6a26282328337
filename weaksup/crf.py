"""A linear-chain CRF (Lafferty et al. 2001) that forbids impossible tag sequences.

Shapes: emissions are (batch, length, tags) in float32; a mask is (batch, length), true on a
row's tokens, which come first and number at least one.
"""

import torch
import torchcrf
from torch import Tensor, nn

from weaksup.tags import OUTSIDE, TagSet

# Finite, so that gradients stay defined, and kept outside the learned weights, so that it never decays.
FORBIDDEN = -10_000.0


class Crf(nn.Module):
    start_penalty: Tensor
    transition_penalty: Tensor

    def __init__(self, tagset: TagSet) -> None:
        super().__init__()
        self.weights = torchcrf.CRF(len(tagset), batch_first=True)
        tags = range(len(tagset))
        possible = torch.tensor([[tagset.may_follow(previous, tag) for tag in tags] for previous in tags])
        penalty = torch.where(possible, 0.0, FORBIDDEN)  # (previous tag, tag)
        self.register_buffer("transition_penalty", penalty, persistent=False)
        self.register_buffer("start_penalty", penalty[OUTSIDE].clone(), persistent=False)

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

    def _forward(self, emissions: Tensor, mask: Tensor) -> list[Tensor]:
        """For each position, the summed scores of the paths that reach each tag there; each (batch, tags)."""
        start, transitions, _ = self._scores()
        steps = emissions.unbind(1)
        forward = [start + steps[0]]
        for position in range(1, len(steps)):
            advanced = (forward[-1].unsqueeze(2) + transitions).logsumexp(1) + steps[position]
            forward.append(torch.where(mask[:, position, None], advanced, forward[-1]))
        return forward

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """The log of the summed scores of all paths; shape (batch,)."""
        _, _, end = self._scores()
        return (self._forward(emissions, mask)[-1] + end).logsumexp(1)

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The negative log-likelihood of each row's tags; shape (batch,)."""
        return self.log_partition(emissions, mask) - self.path_scores(emissions, tags, mask)

    def partial_loss(self, emissions: Tensor, log_weights: Tensor, mask: Tensor) -> Tensor:
        """For partial labels: `log_weights`, shaped as the emissions, is FORBIDDEN where a tag is ruled out."""
        return self.log_partition(emissions, mask) - self.log_partition(emissions + log_weights, mask)

    def span_probabilities(self, emissions: Tensor, mask: Tensor, spans: Tensor) -> Tensor:
        """The marginal probability of each of `spans` (count, 4): its row, first token, stop token and begin tag."""
        _, transitions, end = self._scores()
        forward = torch.stack(self._forward(emissions, mask), dim=1)  # (batch, length, tags)
        backward = [end.expand_as(emissions[:, 0])]  # the paths that leave each tag, last position first
        for position in range(emissions.size(1) - 1, 0, -1):
            onward = (transitions + (emissions[:, position] + backward[-1]).unsqueeze(1)).logsumexp(2)
            backward.append(torch.where(mask[:, position, None], onward, end))
        ahead = emissions + torch.stack(backward[::-1], dim=1)  # (batch, length, tags)

        row, first, stop, begin = spans.unbind(1)
        inside, extra = begin + 1, stop - first - 1
        summed = emissions.double().cumsum(1)
        within = (summed[row, stop - 1, inside] - summed[row, first, inside]).float()
        within += (extra > 0) * (transitions[begin, inside] + (extra - 1) * transitions[inside, inside])
        last_tag = torch.where(extra > 0, inside, begin)
        following = transitions[last_tag] + ahead[row, stop.clamp(max=emissions.size(1) - 1)]  # (count, tags)
        leaving = following.scatter(1, inside.unsqueeze(1), -torch.inf).logsumexp(1)  # the span must not go on
        after = torch.where(stop == mask.sum(1)[row], end[last_tag], leaving)
        partition = (forward[:, -1] + end).logsumexp(1)
        return (forward[row, first, begin] + within + after - partition[row]).exp().clamp(max=1)

    def best_paths(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """Viterbi decoding; shape (batch, length), where padding repeats a row's last tag."""
        start, transitions, end = self._scores()
        stay = torch.arange(emissions.size(2), device=emissions.device)
        best = start + emissions[:, 0]  # (batch, tags)
        pointers = []
        for position in range(1, emissions.size(1)):
            advanced, previous = (best.unsqueeze(2) + transitions).max(1)
            present = mask[:, position, None]
            best = torch.where(present, advanced + emissions[:, position], best)
            pointers.append(torch.where(present, previous, stay))
        path = [(best + end).argmax(1, keepdim=True)]  # each (batch, 1), last position first
        for previous in reversed(pointers):
            path.append(previous.gather(1, path[-1]))
        return torch.cat(path[::-1], dim=1)
