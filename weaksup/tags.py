"""BIO tags: between spans on characters and one tag index a token."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weaksup.spans import Span
from weaksup.tokenized import Floats
from weaksup.tokens import Token, token_range

OUTSIDE = 0
# Finite, so that gradients stay defined, and kept outside the learned weights, so that it never decays.
FORBIDDEN = -10_000.0


@dataclass(frozen=True)
class TagSet:
    """Tag 0 is outside; label i begins with tag 2i + 1 and continues with 2i + 2.

    New labels go at the end, so a grown tag set keeps the meaning of every learned weight.
    """

    labels: tuple[str, ...]

    def __len__(self) -> int:
        return 1 + 2 * len(self.labels)

    @cached_property
    def begin_tags(self) -> dict[str, int]:
        return {label: 2 * index + 1 for index, label in enumerate(self.labels)}

    @cached_property
    def twins(self) -> list[tuple[int, int]]:
        """Where labels were given one name: each tag that is no longer used, with the one that stands for it."""
        begins = [(2 * index + 1, self.begin_tags[label]) for index, label in enumerate(self.labels)]
        return [(own + step, used + step) for own, used in begins if own != used for step in (0, 1)]

    def grown(self, labels: Iterable[str]) -> "TagSet":
        return TagSet((*self.labels, *sorted(set(labels) - set(self.labels))))

    def may_follow(self, previous: int, tag: int) -> bool:
        """Whether `tag` can come after `previous`. The start of a text counts as outside."""
        return tag == OUTSIDE or tag % 2 == 1 or previous in (tag - 1, tag)

    def penalties(self) -> Floats:
        """Shape (previous tag, tag)."""
        tags = range(len(self))
        return np.array(
            [[0 if self.may_follow(before, tag) else FORBIDDEN for tag in tags] for before in tags], np.float32
        )

    def moves(self, start: Floats, transitions: Floats, end: Floats) -> Floats:
        """A CRF's weights and the penalties in one matrix, whose last row is a text's start and last column its end."""
        penalties, moves = self.penalties(), np.zeros((len(self) + 1, len(self) + 1), np.float32)
        moves[:-1, :-1], moves[-1, :-1], moves[:-1, -1] = transitions + penalties, start + penalties[OUTSIDE], end
        return moves

    def encode(self, tokens: Sequence[Token], spans: Iterable[Span]) -> list[int]:
        """The tag of each token. `tokens` must be cut at the spans' edges."""
        tags = [OUTSIDE] * len(tokens)
        for span in spans:
            first, stop = token_range(tokens, span)
            begin = self.begin_tags[span.label]
            for position in range(first, stop):
                tags[position] = begin if position == first else begin + 1
        return tags
