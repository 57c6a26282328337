"""Each tagger has a module here, and their interface is in `base`. Importing this does not load torch."""

from pathlib import Path
from typing import TYPE_CHECKING

from weaksup.model_files import read_description
from weaksup.tagger_specs import tagger_class

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger


def load_tagger(folder: str | Path) -> "Tagger":
    """Open a folder written by `Tagger.save` for further training, on a GPU if there is one."""
    description = read_description(Path(folder))
    tagger: Tagger = tagger_class(description["architecture"]).load(Path(folder), description)
    return tagger
