"""spaCy's NER behind the shared interface. The model's folder is also a pipeline that `spacy.load` opens."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import spacy
import torch
from spacy.training import Example as SpacyExample
from torch import Tensor

from weaksup.crf import Softmax
from weaksup.errors import WeaksupError
from weaksup.examples import Example
from weaksup.inference.hints import Features
from weaksup.spans import Record, Span
from weaksup.taggers.base import Tagger
from weaksup.tokenized import Floats, Tokenized
from weaksup.tokens import script_of

if TYPE_CHECKING:
    from weaksup.training.material import Material
    from weaksup.training.trainer import Trainer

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

    architecture = "spacy"
    chain = Softmax
    scores_paths = False
    keeps_checkpoints = False
    patience = 3
    learning_rate = 0.0
    input_width = 1

    def __init__(self, labels: Sequence[str], nlp: Any, names: Sequence[str] = ()) -> None:
        super().__init__(labels, 1, names=list(names or labels))
        self.nlp, self._optimizer = nlp, None

    @classmethod
    def create(cls, labels: Sequence[str], *, encoder: str, pipeline: str | None = None, **options: Any) -> Self:
        try:
            return cls(labels, spacy.load(pipeline) if pipeline else None)
        except OSError as error:
            raise WeaksupError(
                "The spaCy pipeline {name!r} is not installed, and is no folder.", name=pipeline
            ) from error

    def prepare(self, material: "Material", trainer: "Trainer") -> None:
        spacy.util.fix_random_seed(trainer.random.randrange(2**32))
        texts = [*(record.text for record in material.gold), *material.raw[:1_000]]
        self.nlp = self.nlp or _blank(LANGUAGES[script_of(texts)])
        if "ner" not in self.nlp.pipe_names:
            ner = self.nlp.add_pipe("ner")
            examples = [self._example(Example.of(Record(text))) for text in texts[:10]]
            ner.initialize(lambda: examples, nlp=self.nlp)
        for name, component in self.nlp.pipeline:  # a copy of its own, so that the others' stays as it is
            if "ner" in getattr(component, "listener_map", ()):
                self.nlp.replace_listeners(name, "ner", ["model.tok2vec"])

    @classmethod
    def _rebuild(cls, folder: Path, labels: Sequence[str], **options: Any) -> Self:
        return cls(labels, spacy.load(folder), options["names"])

    def _save_shape(self, folder: Path) -> None:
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

    def loss(self, examples: Sequence[Example]) -> Tensor:
        """spaCy takes its own step here. Nothing is left for torch but to report the loss."""
        ner = self.nlp.get_pipe("ner")
        if self._optimizer is None:
            for name in self.options["names"]:
                ner.add_label(name)
            self._optimizer = self.nlp.create_optimizer()
        losses = ner.update(list(map(self._example, examples)), drop=DROPOUT, sgd=self._optimizer)
        return torch.tensor(float(losses["ner"]) / len(examples), requires_grad=True)

    def _emissions(self, text: Tokenized, features: Features | None) -> Floats:
        label_of, tags = dict(zip(self.options["names"], self.labels, strict=True)), list[int]()
        with self.nlp.select_pipes(enable="ner"):
            for row, document in enumerate(self.nlp.pipe(text.texts)):
                found = (entity for entity in document.ents if entity.label_ in label_of)
                spans = [Span(entity.start_char, entity.end_char, label_of[entity.label_]) for entity in found]
                tags += self.tagset.encode(text.tokens(row), spans)
        return self.tagset.decided(np.array(tags))
