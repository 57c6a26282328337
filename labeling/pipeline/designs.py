"""From a user's choices to a tagger's design, and who may name a place on the server."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from weaksup.errors import WeaksupError
from weaksup.phrases import Phrase
from weaksup.taggers.design import VECTOR_SOURCES, Design, check_installed

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_NO_FOLDERS = Phrase("Give a Hugging Face name. Only an administrator can use a folder on the server.")


def check_places(user: User, choices: Mapping[str, Any]) -> None:
    encoder, vectors = choices.get("encoder"), choices.get("vectors")
    is_local = encoder and (not _HUB_NAME.fullmatch(encoder) or Path(encoder).exists())
    if not user.is_superuser and (is_local or choices.get("pipeline") or (vectors and vectors not in VECTOR_SOURCES)):
        raise WeaksupError(_NO_FOLDERS)


def resolved(place: str) -> str:
    """Workers, and later fine-tunes, run in other directories."""
    return str(Path(place).resolve()) if os.path.exists(place) else place


def checked_encoder(encoder: str) -> str:
    """In a job. An administrator's path is absolute by now, but a name that was no folder then may be one here."""
    if not os.path.isabs(encoder) and os.path.exists(encoder):
        raise WeaksupError(_NO_FOLDERS)
    return encoder


def designed(encoder: str, **choices: Any) -> Design:
    """Of those of `Design`'s options that are given."""
    given = {name: value for name, value in choices.items() if value not in (None, "")}
    for name in given.keys() & {"vectors", "pipeline"}:
        if given[name] not in VECTOR_SOURCES:
            given[name] = resolved(given[name])
    design = Design(resolved(encoder), **given)
    check_installed(design.tagger)
    return design
