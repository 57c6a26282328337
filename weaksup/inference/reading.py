"""A decoded block of texts, and the CRF's answers to questions about it."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from weaksup.dictionary.matching import Match
from weaksup.inference import decoding
from weaksup.spans import Span
from weaksup.tags import OUTSIDE, TagSet
from weaksup.tokenized import Floats, Integers, Tokenized, split_at

_as_span = partial(tuple.__new__, Span)  # several times as quick as `Span._make`


class Reading:
    def __init__(
        self,
        tagset: TagSet,
        moves: Floats,
        text: Tokenized,
        matches: Sequence[Sequence[Match]],
        emissions: Floats,
        *,
        is_scored: bool = True,
    ) -> None:
        self.tagset, self.text, self.matches, self.emissions = tagset, text, matches, emissions
        self._is_scored = is_scored
        self._lattice = emissions, text.edges, moves
        self.path = decoding.best_paths(*self._lattice)

    @cached_property
    def predictions(self) -> Sequence[tuple[Span, ...]]:
        text, begins = self.text, self.path & 1 == 1
        firsts = begins.nonzero()[0]
        goes_on = np.zeros(len(begins), bool)
        goes_on[:-1] = (self.path[1:] != OUTSIDE) > begins[1:]
        lasts = ((self.path != OUTSIDE) > goes_on).nonzero()[0]
        offsets = text.offsets[text.edges.searchsorted(firsts, "right") - 1]
        starts, ends = (text.starts[firsts] - offsets).tolist(), (text.ends[lasts] - offsets).tolist()
        labels = map(self.tagset.labels.__getitem__, (self.path[firsts] // self.tagset.stride).tolist())
        spans = tuple(map(_as_span, zip(starts, ends, labels, strict=True)))
        return split_at(spans, firsts.searchsorted(text.edges))  # type: ignore[return-value]

    def log_ratios(self, offers: Sequence[tuple[int, Span]]) -> list[float]:
        """For each (row, span): log P(the prediction with that span laid over it) - log P(the prediction)."""
        ratios: list[float] = np.minimum(
            decoding.log_ratios(*self._lattice, self.path, self._table(offers), self.tagset.closing), 0
        ).tolist()
        return ratios

    def probabilities(self, spans: Sequence[Sequence[Span]]) -> tuple[list[float], list[list[float | None]]]:
        """Of each row's prediction as a whole, and of each of its `spans`: None where the model has no say."""
        if not self._is_scored:
            return [0.0] * len(spans), [[None] * len(some) for some in spans]
        known = self.tagset.begin_tags
        asked = [(row, span) for row, some in enumerate(spans) for span in some if span.label in known]
        whole, marginals = decoding.probabilities(*self._lattice, self.path, self._table(asked), self.tagset.closing)
        answers = iter(marginals.tolist())
        return whole.tolist(), [[next(answers) if span.label in known else None for span in some] for some in spans]

    def _table(self, spans: Sequence[tuple[int, Span]]) -> Integers:
        """As `decoding` takes them. The spans must be on tokens' edges."""
        begin_tags = self.tagset.begin_tags
        cells = [cell for row, (start, end, label) in spans for cell in (row, start, end, begin_tags[label])]
        table = np.array(cells, np.int64).reshape(-1, 4)
        table[:, 1:3] = self.text.starts.searchsorted(table[:, 1:3] + self.text.offsets[table[:, :1]])
        return table
