"""A decoded batch, and the CRF's answers to questions about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from weaksup.dictionary.matching import Match
from weaksup.inference.batching import TOKENS_PER_BATCH
from weaksup.spans import Span
from weaksup.tokens import Token, token_range

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger


@dataclass(frozen=True)
class Reading:
    """Row i is the caller's text number `positions[i]`."""

    tagger: "Tagger"
    positions: list[int]
    tokens: list[list[Token]]
    matches: list[list[Match]]
    predictions: list[tuple[Span, ...]]
    emissions: Tensor
    mask: Tensor
    paths: Tensor

    @torch.inference_mode()
    def log_ratios(self, options: Sequence[tuple[int, Iterable[Span]]]) -> list[float]:
        """log P(spans) - log P(prediction) for each (row, spans). The CRF's normaliser cancels."""
        crf, length = self.tagger.crf, self.mask.size(1)
        best = crf.path_scores(self.emissions, self.paths, self.mask)
        step = max(1, 64 * TOKENS_PER_BATCH // length)  # a long text has many options, each as long as itself
        ratios: list[float] = []
        for first in range(0, len(options), step):
            some = options[first : first + step]
            rows = [row for row, _ in some]
            tags = self.tagger.tag_tensor(((self.tokens[row], spans) for row, spans in some), length)
            scores = crf.path_scores(self.emissions[rows], tags, self.mask[rows])
            ratios += (scores - best[rows]).clamp(max=0).tolist()
        return ratios

    @torch.inference_mode()
    def probabilities(self, spans: Sequence[Sequence[Span]]) -> tuple[list[float], list[list[float | None]]]:
        """Of each row's prediction as a whole, and of each of its `spans`: None where the label is unknown."""
        crf, begin_tags = self.tagger.crf, self.tagger.tagset.begin_tags
        asked = [
            (row, *token_range(self.tokens[row], span), begin_tags[span.label])
            for row, some in enumerate(spans)
            for span in some
            if span.label in begin_tags
        ]
        table = torch.tensor(asked, dtype=torch.long, device=self.mask.device).view(-1, 4)
        answers = iter(crf.span_probabilities(self.emissions, self.mask, table).tolist())
        whole = (-crf.loss(self.emissions, self.paths, self.mask)).exp().clamp(max=1).tolist()
        return whole, [[next(answers) if span.label in begin_tags else None for span in some] for some in spans]
