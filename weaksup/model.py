"""A downloaded model version is a tagger, with the dictionary and rules that it uses, if any."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.rules import Rule
from weaksup.engine import Engine
from weaksup.errors import WeaksupError
from weaksup.inference.precision import load_engine
from weaksup.model_files import DICTIONARY_FILE, RULES_FILE
from weaksup.spans import Entry, Span


class Model:
    def __init__(self, engine: Engine, dictionary: Dictionary | None = None) -> None:
        self.engine = engine
        self.dictionary = dictionary

    def annotate(self, texts: Sequence[str]) -> list[Prediction]:
        """Return each span with its source and confidence."""
        return annotate(self.engine, _checked(texts), self.dictionary)

    def predict(self, texts: Sequence[str]) -> list[tuple[Span, ...]]:
        if self.dictionary is None:
            return self.engine.predict(_checked(texts))
        return [prediction.spans for prediction in self.annotate(texts)]


def _checked(texts: Sequence[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, such as [text].")
    return list(texts)


def load(path: str | Path) -> Model:
    """Load a downloaded zip, or the folder that it unpacks to. No network is needed, and no code in it runs."""
    if Path(path).is_dir():
        return _from_folder(Path(path))
    if not zipfile.is_zipfile(path):
        raise WeaksupError("{path} is neither a downloaded model nor its folder.", path=path)
    with TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
        return _from_folder(Path(folder))


def _from_folder(folder: Path) -> Model:
    engine = load_engine(folder)
    if not (folder / DICTIONARY_FILE).exists():
        return Model(engine)
    with (folder / DICTIONARY_FILE).open("rb") as entries, (folder / RULES_FILE).open("rb") as patterns:
        rules = [Rule(**json.loads(line)) for line in patterns]
        return Model(engine, Dictionary((Entry(**json.loads(line)) for line in entries), rules))
