"""The architectures, and the choices that make a tagger. Importing this does not load torch."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, get_args

from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.material import Material
    from weaksup.training.trainer import Trainer

Head = Literal["linear", "mlp"]
Scheme = Literal["bio", "bioes"]
# What `vectors` can be, besides a file.
VECTOR_SOURCES = ("encoder", "learned")


@dataclass(frozen=True)
class Architecture:
    """`compiled` is its form on ONNX Runtime. One that cannot score a path of tags says why in `no_paths`."""

    path: str
    summary: str
    options: Sequence[str] = ()
    compiled: str = ""
    no_paths: str = ""
    uses_dictionary: bool = False


_OF_TRANSFORMERS = ("layers", "head", "frozen", "scheme")
_OF_WORDS = ("vectors", "characters")
ARCHITECTURES = {
    "transformer": Architecture(
        "transformer:TransformerTagger",
        Phrase("A pretrained encoder under a CRF. The most accurate with few labels."),
        _OF_TRANSFORMERS,
        "bert:CompiledBert",
    ),
    "transformer-softmax": Architecture(
        "softmax:SoftmaxTagger",
        Phrase("The same with no CRF. Impossible sequences are still forbidden."),
        _OF_TRANSFORMERS,
        "bert:CompiledBert",
    ),
    "idcnn": Architecture(
        "idcnn:IdcnnTagger",
        Phrase("Dilated convolutions under a CRF. The fastest, and best as a student."),
        ["scheme"],
        "idcnn:CompiledIdcnn",
    ),
    "bilstm": Architecture(
        "bilstm:BilstmTagger", Phrase("Characters and word vectors, a BiLSTM and a CRF."), [*_OF_WORDS, "scheme"]
    ),
    "stack-lstm": Architecture(
        "stack_lstm:StackLstmTagger",
        Phrase("Builds each span by shift and reduce actions."),
        _OF_WORDS,
        no_paths=Phrase("it takes one action after another, and gives no other reading a score"),
    ),
    "lattice": Architecture(
        "lattice:LatticeTagger",
        Phrase("A BiLSTM and CRF with a shortcut for each entry or click-log phrase in the text."),
        [*_OF_WORDS, "scheme"],
        uses_dictionary=True,
    ),
    "two-stage": Architecture(
        "two_stage:TwoStageTagger",
        Phrase("An encoder finds the boundaries, then types them with what it learned from the dictionary."),
        ["layers"],
        no_paths=Phrase("it settles the boundaries before it weighs any type"),
        uses_dictionary=True,
    ),
    "spacy": Architecture(
        "spacy:SpacyTagger",
        Phrase("spaCy’s own NER. It downloads as a folder that spacy.load opens."),
        ["pipeline"],
        no_paths=Phrase("spaCy gives one reading and no probabilities"),
    ),
}
DEFAULT_ARCHITECTURE = "transformer"


def architecture_named(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise WeaksupError(
            "There is no tagger {architecture!r}; choose from {choices}.",
            architecture=name,
            choices=", ".join(ARCHITECTURES),
        )
    return ARCHITECTURES[name]


def is_installed(name: str) -> bool:
    return name != "spacy" or find_spec("spacy") is not None


def check_installed(name: str) -> None:
    if not is_installed(name):
        raise WeaksupError("This tagger needs spaCy: pip install 'weaksup[spacy]'.")


def class_at(package: str, path: str) -> Any:
    module, name = path.split(":")
    return getattr(import_module(f"weaksup.{package}.{module}"), name)


def tagger_class(name: str) -> "type[Tagger]":
    check_installed(name)
    found: type[Tagger] = class_at("taggers", architecture_named(name).path)
    return found


@dataclass(frozen=True)
class Design:
    """A tagger that is no transformer takes only the embedding table from its `encoder`."""

    encoder: str
    tagger: str = DEFAULT_ARCHITECTURE
    layers: int | None = None
    head: Head = "linear"
    frozen: bool = False
    scheme: Scheme = "bio"
    vectors: str = "encoder"
    characters: bool = True
    pipeline: str | None = None

    def __post_init__(self) -> None:
        if strange := self.options.keys() - set(self.architecture.options):
            raise WeaksupError("The tagger {tagger} has no option {name}.", tagger=self.tagger, name=min(strange))
        if self.head not in get_args(Head) or self.scheme not in get_args(Scheme):
            raise WeaksupError("The head is linear or mlp, and the scheme bio or bioes.")

    @property
    def architecture(self) -> Architecture:
        return architecture_named(self.tagger)

    @property
    def options(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        chosen = {name: value for name, value in asdict(self).items() if name not in ("encoder", "tagger")}
        return {name: value for name, value in chosen.items() if value != getattr(Design, name)}

    @property
    def settings(self) -> dict[str, Any]:
        """`Design(**settings)` gives it back."""
        return {"tagger": self.tagger, "encoder": self.encoder, **self.options}

    def create(self, labels: Sequence[str], material: "Material", trainer: "Trainer") -> "Tagger":
        tagger = tagger_class(self.tagger).create(labels, encoder=self.encoder, **self.options)
        tagger.prepare(material, trainer)
        return tagger
