"""BIO and BIOES tags: between spans on characters and one tag index a token."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weaksup.spans import Span
from weaksup.tokenized import Floats, Integers
from weaksup.tokens import Token, token_range

OUTSIDE = 0
# Finite, so that gradients stay defined, and kept outside the learned weights, so that it never decays.
FORBIDDEN = -10_000.0
DECIDED = 100.0


@dataclass(frozen=True)
class TagSet:
    """Tag 0 is outside. Then each label has B and I and, in BIOES, S and E; so an odd tag always begins a span.

    New labels go at the end, so a grown tag set keeps the meaning of every learned weight.
    """

    labels: tuple[str, ...]
    scheme: str = "bio"

    def __len__(self) -> int:
        return 1 + self.stride * len(self.labels)

    @cached_property
    def closing(self) -> int:
        """What a span's last token adds to its tag."""
        return 2 if self.scheme == "bioes" else 0

    @cached_property
    def stride(self) -> int:
        return 2 + self.closing

    def step(self, is_first: bool, is_last: bool) -> int:
        """From a span's begin tag to that of one of its tokens."""
        return (not is_first) + self.closing * is_last

    @cached_property
    def begin_tags(self) -> dict[str, int]:
        return {label: self.stride * index + 1 for index, label in enumerate(self.labels)}

    @cached_property
    def twins(self) -> list[tuple[int, int]]:
        """Where labels were given one name: each tag that is no longer used, with the one that stands for it."""
        begins = [(self.stride * index + 1, self.begin_tags[label]) for index, label in enumerate(self.labels)]
        return [(own + step, used + step) for own, used in begins if own != used for step in range(self.stride)]

    def grown(self, labels: Iterable[str]) -> "TagSet":
        return TagSet((*self.labels, *sorted(set(labels) - set(self.labels))), self.scheme)

    def may_follow(self, previous: int, tag: int) -> bool:
        """Whether `tag` can come after `previous`. The start and the end of a text count as outside."""
        is_open = previous != OUTSIDE and (previous - 1) % self.stride < 2
        if tag == OUTSIDE or tag % 2 == 1:
            return not (is_open and self.closing)
        return is_open and (previous - 1) // self.stride == (tag - 1) // self.stride

    def penalties(self) -> Floats:
        """From a tag (row) to the next (column). A further row is a text's start, and a further column its end."""
        tags = [*range(len(self)), OUTSIDE]
        return np.array(
            [[0 if self.may_follow(before, tag) else FORBIDDEN for tag in tags] for before in tags], np.float32
        )

    def decided(self, path: Integers) -> Floats:
        """Emissions that decode to this path, for a tagger that has settled on it by itself."""
        return np.where(np.arange(len(self)) == path[:, None], DECIDED, 0).astype(np.float32)

    def encode(self, tokens: Sequence[Token], spans: Iterable[Span]) -> list[int]:
        """The tag of each token. `tokens` must be cut at the spans' edges."""
        tags = [OUTSIDE] * len(tokens)
        for span in spans:
            first, stop = token_range(tokens, span)
            begin = self.begin_tags[span.label]
            for position in range(first, stop):
                tags[position] = begin + self.step(position == first, position == stop - 1)
        return tags


def bordered(start: Floats, transitions: Floats, end: Floats) -> Floats:
    """A CRF's weights in one matrix, laid out as `TagSet.penalties` are."""
    return np.block([[transitions, end[:, None]], [start, np.float32(0)]])
