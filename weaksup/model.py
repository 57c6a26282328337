"""A downloaded model version: a tagger, with the dictionary and rules that it consults if it does."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.rules import Rule
from weaksup.errors import WeaksupError
from weaksup.spans import Entry, Span
from weaksup.taggers import load_tagger

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

DICTIONARY_FILE = "dictionary.jsonl"
RULES_FILE = "rules.jsonl"


class Model:
    def __init__(self, tagger: "Tagger", dictionary: Dictionary | None = None) -> None:
        self.tagger = tagger
        self.dictionary = dictionary
        self._is_hastened = False

    def annotate(self, texts: Sequence[str]) -> list[Prediction]:
        """Each span with its source and confidence."""
        from weaksup.inference.precision import hasten

        if isinstance(texts, str):
            raise TypeError("Give a list of texts, such as [text].")
        self._is_hastened = self._is_hastened or hasten(self.tagger, texts)
        return annotate(self.tagger, texts, self.dictionary)

    def predict(self, texts: Sequence[str]) -> list[tuple[Span, ...]]:
        return [prediction.spans for prediction in self.annotate(texts)]


def load(path: str | Path) -> Model:
    """From the downloaded zip, or the folder that it unpacks to. No network is needed, and no code in it runs."""
    if Path(path).is_dir():
        return _from_folder(Path(path))
    if not zipfile.is_zipfile(path):
        raise WeaksupError("{path} is neither a downloaded model nor its folder.", path=path)
    with TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
        return _from_folder(Path(folder))


def _from_folder(folder: Path) -> Model:
    tagger = load_tagger(folder)
    if not (folder / DICTIONARY_FILE).exists():
        return Model(tagger)
    with (folder / DICTIONARY_FILE).open("rb") as entries, (folder / RULES_FILE).open("rb") as patterns:
        rules = [Rule(**json.loads(line)) for line in patterns]
        return Model(tagger, Dictionary((Entry(**json.loads(line)) for line in entries), rules))
