"""This wraps spaCy's NER as a tagger. The model's folder is also a pipeline that `spacy.load` opens."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import spacy
from spacy.training import Example as SpacyExample

from weaksup.engine import MatchRows, TaggedBatch
from weaksup.errors import WeaksupError
from weaksup.spans import Record, Span
from weaksup.taggers.base import StageRunner, Tagger
from weaksup.taggers.examples import Example, TrainingData
from weaksup.tokenized import Tokenized
from weaksup.tokens import Token, script_of, token_range

DROPOUT = 0.1
LANGUAGES = {"english": "en", "chinese": "zh", "multilingual": "xx"}
# Where our tokens end and spaCy's would not: around a CJK character, and between a letter and a digit.
_CJK = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_CUTS = (f"(?<={_CJK})(?=.)", f"(?<=.)(?={_CJK})", r"(?<=[^\W\d])(?=\d)", r"(?<=\d)(?=[^\W\d])")


def _blank(language: str) -> Any:
    nlp = spacy.blank(language)
    if language != "zh":  # that one already cuts at every character
        nlp.tokenizer.infix_finditer = spacy.util.compile_infix_regex([*nlp.Defaults.infixes, *_CUTS]).finditer
    return nlp


class SpacyTagger(Tagger):
    """The option `names` has spaCy's name for each label, which stays as it is when a label is renamed."""

    name = "spacy"
    step_multiplier = 3

    def __init__(self, labels: Sequence[str], nlp: Any, names: Sequence[str] = ()) -> None:
        self.labels, self.options = tuple(labels), {"names": list(names or labels)}
        self.nlp, self._optimizer = nlp, None

    @classmethod
    def create(cls, labels: Sequence[str], *, encoder: str, pipeline: str | None = None, **options: Any) -> Self:
        try:
            return cls(labels, spacy.load(pipeline) if pipeline else None)
        except OSError as error:
            raise WeaksupError(
                "The spaCy pipeline {name!r} is not installed, and is no folder.", name=pipeline
            ) from error

    def prepare(self, data: TrainingData, trainer: StageRunner) -> None:
        spacy.util.fix_random_seed(trainer.random.randrange(2**32))
        texts = [*(record.text for record in data.gold), *data.raw[:1_000]]
        self.nlp = self.nlp or _blank(LANGUAGES[script_of(texts)])
        if "ner" not in self.nlp.pipe_names:
            ner = self.nlp.add_pipe("ner")
            examples = [self._example(Example.of(Record(text))) for text in texts[:10]]
            ner.initialize(lambda: examples, nlp=self.nlp)
        for name, component in self.nlp.pipeline:  # give NER its own tok2vec, so the shared one is not trained
            if "ner" in getattr(component, "listener_map", ()):
                self.nlp.replace_listeners(name, "ner", ["model.tok2vec"])

    @classmethod
    def load(cls, folder: Path, description: Mapping[str, Any]) -> Self:
        return cls(description["labels"], spacy.load(folder), description["options"]["names"])

    def _save_weights(self, folder: Path) -> None:
        self.nlp.to_disk(folder)

    def grow(self, labels: Iterable[str]) -> None:
        super().grow(labels)
        names = self.options["names"]
        for label in self.labels[len(names) :]:
            names.append(f"{label} {len(names)}" if label in names else label)

    def _example(self, example: Example) -> Any:
        text, names = "", dict(zip(self.labels, self.options["names"], strict=True))
        for start, end, word in example.tokens:
            text = text.ljust(start) + (word or "_" * (end - start))
        document, reference = self.nlp.make_doc(text), self.nlp.make_doc(text)
        # A span that cuts one of spaCy's tokens takes all of it.
        spans = (
            reference.char_span(start, end, names[label], alignment_mode="expand")
            for start, end, label in example.spans
        )
        reference.set_ents(spacy.util.filter_spans(list(filter(None, spans))))
        return SpacyExample(document, reference)

    def fit(self, batches: Iterable[Sequence[Example]], steps: int) -> Iterator[float]:
        ner = self.nlp.get_pipe("ner")
        if self._optimizer is None:
            for name in self.options["names"]:
                ner.add_label(name)
            self._optimizer = self.nlp.create_optimizer()
        for batch in batches:
            losses = ner.update(list(map(self._example, batch)), drop=DROPOUT, sgd=self._optimizer)
            yield float(losses["ner"]) / len(batch)

    def _tag(self, text: Tokenized, matches: MatchRows) -> TaggedBatch:
        with self.nlp.select_pipes(enable="ner"):
            documents = enumerate(self.nlp.pipe(text.texts))
            predictions = [tuple(self._spans(document, text.tokens(row))) for row, document in documents]
        return TaggedBatch(self.labels, text, matches, predictions)

    def _spans(self, document: Any, tokens: Sequence[Token]) -> Iterator[Span]:
        """Yield the document's entities that have our labels, moved onto our token boundaries."""
        label_of = dict(zip(self.options["names"], self.labels, strict=True))
        for entity in document.ents:
            first, stop = token_range(tokens, Span(entity.start_char, entity.end_char, entity.label_))
            if entity.label_ in label_of and first < stop:
                yield Span(tokens[first].start, tokens[stop - 1].end, label_of[entity.label_])
