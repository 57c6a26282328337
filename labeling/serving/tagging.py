"""This module tags texts with a model, or with the dictionary alone."""

from collections.abc import Sequence
from typing import Literal

from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.tagging import tag_by_matching, tag_by_repaired_matching
from weaksup.engine import Engine

Matching = Literal["plain", "repaired"]


def tag(
    engine: Engine | None, dictionary: Dictionary | None, texts: Sequence[str], *, matching: Matching | None
) -> list[Prediction]:
    """Tag with the model or, given `matching`, with the dictionary alone. Plain matching needs no model."""
    if engine is None or matching == "plain":
        return tag_by_matching(dictionary or Dictionary([]), texts)
    if matching == "repaired" and dictionary is not None:
        return tag_by_repaired_matching(dictionary, texts, engine)
    return annotate(engine, texts, dictionary)
