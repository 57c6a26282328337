"""This table of taggers names their classes as text, so that importing it loads neither torch nor ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.model_files import WEIGHTS_FILE


@dataclass(frozen=True)
class TaggerSpec:
    """This describes one kind of tagger. One that only gives spans says why in `why_no_paths`."""

    tagger_class: str
    summary: str
    options: Sequence[str] = ()
    onnx_class: str = ""
    why_no_paths: str = ""
    uses_dictionary: bool = False
    weights_file: str = WEIGHTS_FILE


_TRANSFORMER_OPTIONS = ("layers", "head", "frozen", "scheme")
_WORD_OPTIONS = ("vectors", "characters")
TAGGERS = {
    "transformer": TaggerSpec(
        "weaksup.taggers.transformer:TransformerTagger",
        Message("A pretrained encoder under a CRF. The most accurate with few labels."),
        _TRANSFORMER_OPTIONS,
        "weaksup.inference.bert:OnnxBert",
    ),
    "transformer-softmax": TaggerSpec(
        "weaksup.taggers.transformer:SoftmaxTagger",
        Message("The same with no CRF. Impossible sequences are still forbidden."),
        _TRANSFORMER_OPTIONS,
        "weaksup.inference.bert:OnnxBert",
    ),
    "idcnn": TaggerSpec(
        "weaksup.taggers.idcnn:IdcnnTagger",
        Message("Dilated convolutions under a CRF. The fastest, and best as a student."),
        ["scheme"],
        "weaksup.inference.idcnn:OnnxIdcnn",
    ),
    "bilstm": TaggerSpec(
        "weaksup.taggers.bilstm:BilstmTagger",
        Message("Characters and word vectors, a BiLSTM and a CRF."),
        [*_WORD_OPTIONS, "scheme"],
    ),
    "stack-lstm": TaggerSpec(
        "weaksup.taggers.stack_lstm:StackLstmTagger",
        Message("Builds each span by shift and reduce actions."),
        _WORD_OPTIONS,
        why_no_paths=Message("it makes one prediction step by step, and scores no alternatives"),
    ),
    "lattice": TaggerSpec(
        "weaksup.taggers.lattice:LatticeTagger",
        Message("A BiLSTM and CRF with a shortcut for each entry or click-log phrase in the text."),
        [*_WORD_OPTIONS, "scheme"],
        uses_dictionary=True,
    ),
    "two-stage": TaggerSpec(
        "weaksup.taggers.two_stage:TwoStageTagger",
        Message("An encoder finds the boundaries, then types them with what it learned from the dictionary."),
        ["layers"],
        why_no_paths=Message("it settles the boundaries before it weighs any type"),
        uses_dictionary=True,
    ),
    "spacy": TaggerSpec(
        "weaksup.taggers.spacy:SpacyTagger",
        Message("spaCy’s own NER. It downloads as a folder that spacy.load opens."),
        ["pipeline"],
        why_no_paths=Message("spaCy gives one prediction and no probabilities"),
        weights_file="ner/model",
    ),
}
DEFAULT_TAGGER = "transformer"


def tagger_spec(name: str) -> TaggerSpec:
    if name not in TAGGERS:
        raise WeaksupError(
            "There is no tagger {architecture!r}; choose from {choices}.", architecture=name, choices=", ".join(TAGGERS)
        )
    return TAGGERS[name]


def is_installed(name: str) -> bool:
    return name != "spacy" or find_spec("spacy") is not None


def check_installed(name: str) -> None:
    if not is_installed(name):
        raise WeaksupError("This tagger needs spaCy: pip install 'weaksup[spacy]'.")


def tagger_class(name: str) -> Any:
    check_installed(name)
    return resolve_name(tagger_spec(name).tagger_class)
