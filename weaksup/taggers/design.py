"""A design says which tagger to make, and with which options. Importing this does not load torch."""

from collections.abc import Sequence
from dataclasses import MISSING, asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.params import Params, param
from weaksup.tagger_specs import DEFAULT_TAGGER, TAGGERS, TaggerSpec, tagger_class, tagger_spec
from weaksup.taggers.examples import TrainingData

if TYPE_CHECKING:
    from weaksup.taggers.base import StageRunner, Tagger

Head = Literal["linear", "mlp"]
Scheme = Literal["bio", "bioes"]
# What `vectors` can be, besides a file.
VECTOR_SOURCES = ("encoder", "learned")


@dataclass(frozen=True, kw_only=True)
class TaggerOptions(Params):
    """Each tagger takes some of these, which `TAGGERS` lists."""

    layers: int | None = param(
        None,
        Message("Layers to keep"),
        Message("Fewer layers are quicker, and much less accurate."),
        minimum=1,
        maximum=1_000,
    )
    head: Head = param(
        "linear", Message("Head"), choices={"linear": Message("One linear layer"), "mlp": Message("Two layers (MLP)")}
    )
    scheme: Scheme = param("bio", Message("Tags"), choices={"bio": "BIO", "bioes": "BIOES"})
    vectors: str = param(
        "encoder",
        "An LSTM's word vectors",
        "They are the encoder's table (encoder), learned from the gold (learned), or read from a file.",
        metavar="SOURCE",
        is_path=lambda source: source not in VECTOR_SOURCES,
    )
    pipeline: str | None = param(None, "A spaCy pipeline to start from", metavar="NAME", is_path=bool)
    characters: bool = param(True, Message("Do not use the spelling of words"))
    frozen: bool = param(False, Message("Freeze the encoder, and train only the head"))

    @property
    def options(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        defaults = asdict(TaggerOptions())
        return {name: getattr(self, name) for name, default in defaults.items() if getattr(self, name) != default}


@dataclass(frozen=True)
class Design(TaggerOptions):
    """A design is a tagger with its options. One that is no transformer takes only its `encoder`'s embedding table."""

    encoder: str = param(MISSING, "The encoder")
    tagger: str = param(DEFAULT_TAGGER, "The tagger", choices=TAGGERS.keys())

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := self.options.keys() - set(self.spec.options):
            raise WeaksupError("The tagger {tagger} has no option {name}.", tagger=self.tagger, name=min(unknown))

    @property
    def spec(self) -> TaggerSpec:
        return tagger_spec(self.tagger)

    @property
    def settings(self) -> dict[str, Any]:
        """Return the keywords from which `Design(**settings)` rebuilds this design."""
        return {"tagger": self.tagger, "encoder": self.encoder, **self.options}

    def create(self, labels: Sequence[str], material: TrainingData, trainer: "StageRunner") -> "Tagger":
        tagger: Tagger = tagger_class(self.tagger).create(labels, encoder=self.encoder, **self.options)
        tagger.prepare(material, trainer)
        return tagger
