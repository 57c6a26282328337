"""Dictionary matches as a tagger's input features, and as a learned bonus on the tags that they suggest."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from weaksup.dictionary.matching import Match

# A token's place in a match. Short matches are kept apart, being so often accidental.
ALONE, FIRST_OF_TWO, LAST_OF_TWO, FIRST, MIDDLE, LAST = range(6)
PLACES = 6
# The same again for a match that lies inside a longer one.
ROLES = 2 * PLACES
# The shared optimiser moves every weight at one pace; these make it gentle for one and brisk for the other.
EMBEDDING_SCALE = 0.2
BONUS_SCALE = 4.0


class Hints(nn.Module):
    begins: Tensor

    def __init__(self, label_count: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.zeros(label_count * ROLES, width))
        self.bonus = nn.Parameter(torch.zeros(label_count, ROLES))
        self.bonus.data[:, FIRST_OF_TWO:PLACES] = 1 / BONUS_SCALE
        begins = torch.tensor([role % PLACES in (ALONE, FIRST_OF_TWO, FIRST) for role in range(ROLES)])
        self.register_buffer("begins", begins, persistent=False)

    def features(self, rows: Sequence[Sequence[Match]], labels: Sequence[str], length: int) -> Tensor:
        """1 where a token has a role in a match of a type; shape (batch, length, labels, roles)."""
        index_of = {label: index for index, label in enumerate(labels)}
        cells = [
            (row, position, index_of[label], role)
            for row, matches in enumerate(rows)
            for match, position, role in _roles(matches)
            for label in match.types
            if label in index_of
        ]
        features = torch.zeros(len(rows), length, len(labels), ROLES)
        if cells:
            features[tuple(torch.tensor(cells).T)] = 1
        return features.to(self.bonus.device)

    def vectors(self, features: Tensor) -> Tensor:
        """What to add to the tokens' embeddings; shape (batch, length, width)."""
        return EMBEDDING_SCALE * features.flatten(2) @ self.embedding

    def bonuses(self, features: Tensor) -> Tensor:
        """What to add to the emissions; shape (batch, length, tags)."""
        earned = BONUS_SCALE * features * self.bonus  # (batch, length, labels, roles)
        by_tag = torch.stack([earned[..., self.begins].sum(3), earned[..., ~self.begins].sum(3)], dim=3)
        return nn.functional.pad(by_tag.flatten(2), (1, 0))


def _roles(matches: Sequence[Match]) -> Iterator[tuple[Match, int, int]]:
    reach = 0
    for match in sorted(matches, key=lambda match: (match.first, -match.stop)):
        is_inside, reach = match.stop <= reach, max(reach, match.stop)
        places = {1: [ALONE], 2: [FIRST_OF_TWO, LAST_OF_TWO]}.get(match.length)
        for offset, place in enumerate(places or [FIRST, *[MIDDLE] * (match.length - 2), LAST]):
            yield match, match.first + offset, place + PLACES * is_inside
