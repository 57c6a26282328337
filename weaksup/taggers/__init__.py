"""Taggers: one interface in `base`, and a module for each architecture. Importing this does not load torch."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weaksup.errors import WeaksupError
from weaksup.taggers.design import tagger_class as tagger_class

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

DESCRIPTION_FILE = "tagger.json"
WEIGHTS_FILE = "weights.safetensors"
ENCODER_FOLDER = "encoder"
# A downloaded version that fuses has these too.
DICTIONARY_FILE = "dictionary.jsonl"
RULES_FILE = "rules.jsonl"
FORMAT_VERSION = 1


def load_tagger(folder: str | Path) -> "Tagger":
    """Open a folder written by `Tagger.save` for further training, on a GPU if there is one."""
    description = described(Path(folder))
    return tagger_class(description["architecture"]).load(Path(folder), description)


def described(folder: Path) -> dict[str, Any]:
    try:
        description: dict[str, Any] = json.loads((folder / DESCRIPTION_FILE).read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise WeaksupError(
            "{folder} is not a model folder: it has no {file}.", folder=folder, file=DESCRIPTION_FILE
        ) from None
    if description["format"] > FORMAT_VERSION:
        raise WeaksupError("{folder} was written by a newer Weaksup; upgrade to open it.", folder=folder)
    return description
