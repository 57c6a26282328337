"""BIO and BIOES tags: between spans on characters and one tag index a token."""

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
        """What a span's last token adds to its tag."""
        return 2 if self.scheme == "bioes" else 0

    @cached_property
    def tags_per_label(self) -> int:
        return 2 + self.end_shift

    def step(self, is_first: bool, is_last: bool) -> int:
        """From a span's begin tag to that of one of its tokens."""
        return (not is_first) + self.end_shift * is_last

    @cached_property
    def begin_tags(self) -> dict[str, int]:
        return {label: self.tags_per_label * index + 1 for index, label in enumerate(self.labels)}

    @cached_property
    def merged_tags(self) -> list[tuple[int, int]]:
        """Where labels were given one name: each tag that is no longer used, with the one that stands for it."""
        begins = [(self.tags_per_label * index + 1, self.begin_tags[label]) for index, label in enumerate(self.labels)]
        return [(own + step, used + step) for own, used in begins if own != used for step in range(self.tags_per_label)]

    def may_follow(self, previous: int, tag: int) -> bool:
        """Whether `tag` can come after `previous`. The start and the end of a text count as outside."""
        is_open = previous != OUTSIDE and (previous - 1) % self.tags_per_label < 2
        if tag == OUTSIDE or tag % 2 == 1:
            return not (is_open and self.end_shift)
        return is_open and (previous - 1) // self.tags_per_label == (tag - 1) // self.tags_per_label

    def penalties(self) -> FloatArray:
        """From a tag (row) to the next (column). A further row is a text's start, and a further column its end."""
        tags = [*range(len(self)), OUTSIDE]
        return np.array(
            [[0 if self.may_follow(before, tag) else FORBIDDEN for tag in tags] for before in tags], np.float32
        )

    def encode(self, tokens: Sequence[Token], spans: Iterable[Span]) -> list[int]:
        """The tag of each token. `tokens` must be cut at the spans' edges."""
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
        goes_on = np.zeros(len(begins), bool)
        goes_on[:-1] = (path[1:] != OUTSIDE) > begins[1:]
        lasts = ((path != OUTSIDE) > goes_on).nonzero()[0]
        text_starts = text.text_starts[text.offsets.searchsorted(firsts, "right") - 1]
        starts, ends = (text.starts[firsts] - text_starts).tolist(), (text.ends[lasts] - text_starts).tolist()
        labels = map(self.labels.__getitem__, (path[firsts] // self.tags_per_label).tolist())
        spans = tuple(map(_as_span, zip(starts, ends, labels, strict=True)))
        return split_at(spans, firsts.searchsorted(text.offsets))  # type: ignore[return-value]


# Shared, so that a tag set's tables are worked out once.
get_tagset = lru_cache(maxsize=64)(TagSet)


def transition_matrix(start: FloatArray, transitions: FloatArray, end: FloatArray) -> FloatArray:
    """A CRF's weights in one matrix, laid out as `TagSet.penalties` are."""
    return np.block([[transitions, end[:, None]], [start, np.float32(0)]])
