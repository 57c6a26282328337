"""This module converts between character spans and one BIO or BIOES tag index per token."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from weaksup.spans import Span
from weaksup.tokenized import FloatArray, IntArray, Tokenized, split_at
from weaksup.tokens import Token, token_range

OUTSIDE = 0
# Finite, so that gradients stay defined, and kept outside the learned weights, so that it never decays.
FORBIDDEN = -10_000.0

_as_span = partial(tuple.__new__, Span)  # several times as quick as `Span._make`


@dataclass(frozen=True)
class TagSet:
    """Tag 0 is outside. Then each label has B and I and, in BIOES, S and E; so an odd tag always begins a span.

    New labels go at the end, so a grown tag set keeps the meaning of every learned weight.
    """

    labels: tuple[str, ...]
    scheme: str = "bio"

    def __len__(self) -> int:
        return 1 + self.tags_per_label * len(self.labels)

    @cached_property
    def end_shift(self) -> int:
        """Return what a span's last token adds to its tag."""
        return 2 if self.scheme == "bioes" else 0

    @cached_property
    def tags_per_label(self) -> int:
        return 2 + self.end_shift

    def step(self, is_first: bool, is_last: bool) -> int:
        """Return the offset from a span's begin tag to the tag of one of its tokens."""
        return (not is_first) + self.end_shift * is_last

    @cached_property
    def begin_tags(self) -> dict[str, int]:
        return {label: self.tags_per_label * index + 1 for index, label in enumerate(self.labels)}

    @cached_property
    def merged_tags(self) -> list[tuple[int, int]]:
        """Return (unused tag, tag that replaces it) pairs, for labels that were merged under one name."""
        begins = [(self.tags_per_label * index + 1, self.begin_tags[label]) for index, label in enumerate(self.labels)]
        return [(old + step, new + step) for old, new in begins if old != new for step in range(self.tags_per_label)]

    def may_follow(self, previous: int, tag: int) -> bool:
        """Tell whether `tag` can come after `previous`. The start and the end of a text count as outside."""
        is_open = previous != OUTSIDE and (previous - 1) % self.tags_per_label < 2
        if tag == OUTSIDE or tag % 2 == 1:
            return not (is_open and self.end_shift)
        return is_open and (previous - 1) // self.tags_per_label == (tag - 1) // self.tags_per_label

    def penalties(self) -> FloatArray:
        """Return the penalty from a tag (row) to the next (column). An extra row and column mean start and end."""
        tags = [*range(len(self)), OUTSIDE]
        rows = [[0 if self.may_follow(before, tag) else FORBIDDEN for tag in tags] for before in tags]
        return np.array(rows, np.float32)

    def encode(self, tokens: Sequence[Token], spans: Iterable[Span]) -> list[int]:
        """Return the tag of each token. `tokens` must be cut at the spans' edges."""
        tags = [OUTSIDE] * len(tokens)
        for span in spans:
            first, stop = token_range(tokens, span)
            begin = self.begin_tags[span.label]
            for position in range(first, stop):
                tags[position] = begin + self.step(position == first, position == stop - 1)
        return tags

    def decode(self, path: IntArray, text: Tokenized) -> Sequence[tuple[Span, ...]]:
        """Return each text's spans, given a tag for each of all their tokens."""
        begins = path & 1 == 1
        firsts = begins.nonzero()[0]
        continues = np.zeros(len(begins), bool)
        continues[:-1] = (path[1:] != OUTSIDE) > begins[1:]
        lasts = ((path != OUTSIDE) > continues).nonzero()[0]
        text_starts = text.text_starts[text.offsets.searchsorted(firsts, "right") - 1]
        starts, ends = (text.starts[firsts] - text_starts).tolist(), (text.ends[lasts] - text_starts).tolist()
        labels = map(self.labels.__getitem__, (path[firsts] // self.tags_per_label).tolist())
        spans = tuple(map(_as_span, zip(starts, ends, labels, strict=True)))
        return split_at(spans, firsts.searchsorted(text.offsets))  # type: ignore[return-value]


# Shared, so that a tag set's tables are worked out once.
get_tagset = lru_cache(maxsize=64)(TagSet)


def transition_matrix(start: FloatArray, transitions: FloatArray, end: FloatArray) -> FloatArray:
    """Return a CRF's weights in one matrix, laid out as `TagSet.penalties` are."""
    return np.block([[transitions, end[:, None]], [start, np.float32(0)]])
