"""This tagger finds boundaries, then types each segment from its context and a classifier of the dictionary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weaksup.engine import MatchRows, TaggedBatch
from weaksup.inference import decoding
from weaksup.inference.subwords import SubwordTokenizer
from weaksup.messages import Message
from weaksup.spans import Entry, Record, Span
from weaksup.taggers.base import StageRunner
from weaksup.taggers.crf import Crf
from weaksup.taggers.examples import BatchSource, Example, TrainingData
from weaksup.taggers.idcnn import WIDTH, IdcnnTagger, reduce_embeddings
from weaksup.taggers.transformer import EncoderTagger
from weaksup.tags import TagSet
from weaksup.tokenized import IntArray, Tokenized, to_offsets

ENTRIES_PER_BATCH = 64
DICTIONARY_PASSES = 6
MAX_DICTIONARY_STEPS = 1_500
_SEGMENTS = TagSet(("segment",))


class TwoStageTagger(EncoderTagger):
    """The head's begin tags score a segment's types."""

    name = "two-stage"

    def __init__(self, labels: Sequence[str], encoder: Any, subwords: SubwordTokenizer, **options: Any) -> None:
        super().__init__(labels, encoder, subwords, **options)
        self.boundaries, self.boundary_crf = nn.Linear(self.head.in_features, len(_SEGMENTS)), Crf(_SEGMENTS)
        table = encoder.get_input_embeddings().weight
        self.names = IdcnnTagger([], subwords, torch.zeros(len(table), min(WIDTH, table.size(1)))).requires_grad_(False)
        self.joined = nn.Linear(self.names.input_width, self.head.in_features)
        nn.init.zeros_(self.joined.weight)

    def prepare(self, data: TrainingData, trainer: StageRunner) -> None:
        if not data.entries:
            return
        types = sorted({entry.type for entry in data.entries})
        table = reduce_embeddings(self.encoder.get_input_embeddings().weight)
        classifier = IdcnnTagger(types, self.subwords, table).to(self.device)

        def loss(batch: Sequence[Example]) -> Tensor:
            names = [[token.text for token in item.tokens] for item in batch]
            scores = classifier.head(classifier.dropout(_encoded(classifier, names)))
            targets = np.array([types.index(item.spans[0].label) for item in batch])
            return nn.functional.cross_entropy(scores[:, 1::2].float(), self._tensor(targets))

        steps = min(MAX_DICTIONARY_STEPS, 1 + DICTIONARY_PASSES * len(data.entries) // ENTRIES_PER_BATCH)
        entries = BatchSource(data.entries, ENTRIES_PER_BATCH, _as_example, use_all=False)
        stage = Message("A classifier learns the dictionary")
        trainer.run(stage, classifier, steps, entries, loss_of=loss, scored=False)
        body = {name: part for name, part in classifier.state_dict().items() if not name.startswith(("head", "crf"))}
        self.names.load_state_dict(body, strict=False)

    def top_parameters(self) -> list[nn.Parameter]:
        modules = (self.boundaries, self.boundary_crf)
        return [*super().top_parameters(), *(parameter for part in modules for parameter in part.parameters())]

    def _type_scores(self, words: Sequence[str], vectors: Tensor, path: IntArray) -> tuple[Tensor, IntArray]:
        """Return the type scores and the length in tokens of each segment in a path of segment tags."""
        inside = np.flatnonzero(path)
        offsets = np.append(np.flatnonzero(path[inside] == 1), len(inside))
        context = nn.functional.embedding_bag(self._tensor(inside), vectors, self._tensor(offsets[:-1]))
        segments = [[words[index] for index in indices] for indices in np.split(inside, offsets[1:-1])]
        named = self.joined(_encoded(self.names.eval(), segments).to(self.joined.weight.dtype))
        return self.head(self.dropout(context + named))[:, 1::2].float(), np.diff(offsets)

    def loss(self, examples: Sequence[Example]) -> Tensor:
        words = [token.text for item in examples for token in item.tokens]
        lengths = [len(item.tokens) for item in examples]
        vectors = self._vectors(words, to_offsets(lengths), None)
        tags = np.concatenate([self.tagset.encode(item.tokens, item.spans) for item in examples])
        path = np.where(tags == 0, 0, 2 - tags % 2)
        emissions = self.boundaries(self.dropout(vectors)).float()
        loss = self.boundary_crf.loss(*self._padded(emissions, path, lengths)).mean()
        if not path.any():
            return loss
        scores, _ = self._type_scores(words, vectors, path)
        types = self._tensor(tags[path == 1] // 2)
        return loss + nn.functional.cross_entropy(scores, types, reduction="sum") / len(examples)

    @torch.inference_mode()
    def _tag(self, text: Tokenized, matches: MatchRows) -> TaggedBatch:
        path = np.zeros(0, np.int64)
        if text.words:
            vectors = self.eval()._vectors(text.words, text.offsets, None)
            emissions = self.boundaries(vectors).numpy(force=True)
            path = decoding.best_paths(emissions, text.offsets, self.boundary_crf.transitions)
        if path.any():
            scores, lengths = self._type_scores(text.words, vectors, path)
            path[path > 0] += 2 * scores.argmax(1).numpy(force=True).repeat(lengths)
        return TaggedBatch(self.labels, text, matches, self.tagset.decode(path, text))


def _as_example(entry: Entry) -> Example:
    return Example.of(Record(entry.text, (Span(0, len(entry.text), entry.type),)))


def _encoded(network: IdcnnTagger, segments: Sequence[Sequence[str]]) -> Tensor:
    """Return the mean of each segment's states, encoded with no context."""
    offsets = to_offsets(list(map(len, segments)))
    states = network._vectors([word for segment in segments for word in segment], offsets, None).float()
    return nn.functional.embedding_bag(network._tensor(np.arange(offsets[-1])), states, network._tensor(offsets[:-1]))
