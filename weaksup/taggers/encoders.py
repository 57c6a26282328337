"""These encoders are offered for each script. Any other Hugging Face encoder or local folder works too."""

from dataclasses import dataclass

from weaksup.tokens import Script


@dataclass(frozen=True)
class Encoder:
    name: str
    megabytes: int


_MULTILINGUAL_MINILM = Encoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 480)

ACCURATE: dict[Script, Encoder] = {
    "english": Encoder("sentence-transformers/all-mpnet-base-v2", 440),
    "chinese": Encoder("google-bert/bert-base-chinese", 410),
    "multilingual": Encoder("google-bert/bert-base-multilingual-cased", 720),
}
QUICK: dict[Script, Encoder] = {
    "english": Encoder("sentence-transformers/all-MiniLM-L6-v2", 90),
    "chinese": _MULTILINGUAL_MINILM,
    "multilingual": _MULTILINGUAL_MINILM,
}
