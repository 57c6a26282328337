"""This module names the files of a saved model."""

import json
from pathlib import Path
from typing import Any

from weaksup.errors import WeaksupError

DESCRIPTION_FILE = "tagger.json"
WEIGHTS_FILE = "weights.safetensors"
ENCODER_FOLDER = "encoder"
# A downloaded version that fuses has these too.
DICTIONARY_FILE = "dictionary.jsonl"
RULES_FILE = "rules.jsonl"
FORMAT_VERSION = 1


def read_description(folder: Path) -> dict[str, Any]:
    try:
        description: dict[str, Any] = json.loads((folder / DESCRIPTION_FILE).read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise WeaksupError(
            "{folder} is not a model folder: it has no {file}.", folder=folder, file=DESCRIPTION_FILE
        ) from None
    if description["format"] > FORMAT_VERSION:
        raise WeaksupError("{folder} was written by a newer Weaksup; upgrade to open it.", folder=folder)
    return description
