"""This package does weak supervision for named-entity recognition, with no Django and no Celery."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from weaksup.model import Model


def load(path: str | Path) -> "Model":
    """Load a downloaded model version from its zip or its folder."""
    from weaksup import model  # here, so that importing any part of the library stays quick

    return model.load(path)
