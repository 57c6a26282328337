"""Taggers: one interface in `base`, and a module for each architecture. Importing this does not load torch."""

import json
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from weaksup.errors import WeaksupError

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

ARCHITECTURES = {"transformer": "weaksup.taggers.transformer:TransformerTagger"}
DEFAULT_ARCHITECTURE = "transformer"
DESCRIPTION_FILE = "tagger.json"
FORMAT_VERSION = 1


def check_architecture(architecture: str) -> None:
    if architecture not in ARCHITECTURES:
        raise WeaksupError(
            "There is no tagger {architecture!r}; choose from {choices}.",
            architecture=architecture,
            choices=", ".join(ARCHITECTURES),
        )


def tagger_class(architecture: str) -> "type[Tagger]":
    check_architecture(architecture)
    module, name = ARCHITECTURES[architecture].split(":")
    found: type[Tagger] = getattr(import_module(module), name)
    return found


def load_tagger(folder: str | Path) -> "Tagger":
    """Open a folder written by `Tagger.save`, on a GPU if there is one."""
    folder = Path(folder)
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise WeaksupError(
            "{folder} is not a model folder: it has no {file}.", folder=folder, file=DESCRIPTION_FILE
        ) from None
    if description["format"] > FORMAT_VERSION:
        raise WeaksupError("{folder} was written by a newer Weaksup; upgrade to open it.", folder=folder)
    return tagger_class(description["architecture"]).load(folder, description)
