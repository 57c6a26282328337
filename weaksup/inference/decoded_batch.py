"""A decoded batch holds the best paths of some texts, and gives the CRF's scores for other spans."""

from collections.abc import Sequence

import numpy as np

from weaksup.engine import MatchRows, TaggedBatch
from weaksup.inference import decoding
from weaksup.spans import Span
from weaksup.tags import TagSet
from weaksup.tokenized import FloatArray, IntArray, Tokenized


class DecodedBatch(TaggedBatch):
    def __init__(
        self, tagset: TagSet, transitions: FloatArray, text: Tokenized, matches: MatchRows, emissions: FloatArray
    ) -> None:
        self.tagset, self.emissions = tagset, emissions
        self._lattice = emissions, text.offsets, transitions
        self.path = decoding.best_paths(*self._lattice)
        super().__init__(tagset.labels, text, matches, tagset.decode(self.path, text))

    def log_ratios(self, changes: Sequence[tuple[int, Span]]) -> list[float]:
        ratios: list[float] = np.minimum(
            decoding.log_ratios(*self._lattice, self.path, self._table(changes), self.tagset.end_shift), 0
        ).tolist()
        return ratios

    def probabilities(
        self, spans: Sequence[Sequence[Span]], temperature: float = 1
    ) -> tuple[list[float], list[list[float | None]]]:
        known = self.tagset.begin_tags
        valid = [(row, span) for row, group in enumerate(spans) for span in group if span.label in known]
        emissions, offsets, transitions = self._lattice
        lattice = emissions / temperature, offsets, transitions / temperature
        whole, marginals = decoding.probabilities(*lattice, self.path, self._table(valid), self.tagset.end_shift)
        values = iter(marginals.tolist())
        return whole.tolist(), [[next(values) if span.label in known else None for span in group] for group in spans]

    def _table(self, spans: Sequence[tuple[int, Span]]) -> IntArray:
        """Return the spans as the array that `decoding` takes. They must be on token boundaries."""
        begin_tags = self.tagset.begin_tags
        cells = [cell for row, (start, end, label) in spans for cell in (row, start, end, begin_tags[label])]
        table = np.array(cells, np.int64).reshape(-1, 4)
        table[:, 1:3] = self.text.starts.searchsorted(table[:, 1:3] + self.text.text_starts[table[:, :1]])
        return table
