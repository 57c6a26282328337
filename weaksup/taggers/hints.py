"""For each dictionary hint, a tagger learns an input vector and a bonus on the tag that it suggests."""

import torch
from torch import Tensor, nn

from weaksup.inference.hints import BONUS_SCALE, EMBEDDING_SCALE, FIRST_OF_TWO, PLACES, ROLES, bonus_layout
from weaksup.tags import TagSet


class Hints(nn.Module):
    layout: Tensor

    def __init__(self, tagset: TagSet, width: int) -> None:
        super().__init__()
        label_count = len(tagset.labels)
        self.embedding = nn.Parameter(torch.zeros(label_count * ROLES, width))
        self.bonus = nn.Parameter(torch.zeros(label_count, ROLES))
        self.bonus.data[:, FIRST_OF_TWO:PLACES] = 1 / BONUS_SCALE
        self.register_buffer("layout", torch.from_numpy(bonus_layout(tagset)), persistent=False)

    def vectors(self, features: Tensor) -> Tensor:
        """Return what to add to the tokens' embeddings; shape (tokens, width)."""
        return EMBEDDING_SCALE * features @ self.embedding

    def bonuses(self) -> Tensor:
        """Return what each hint feature adds to each tag's score; shape (features, tags)."""
        return self.bonus.view(-1, 1) * self.layout
