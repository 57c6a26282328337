"""This module maps document fields to entity types, and turns a click log's phrases into candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import fields as fields_of

from labeling.common.database import batched, insert_rows, sql_list
from labeling.corpus import selectors
from labeling.mining import candidates
from labeling.mining.models import CandidateOrigin, ClickedPhrase
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes, near_duplicates
from weaksup.errors import WeaksupError, quoted
from weaksup.mining import MAX_CANDIDATES
from weaksup.mining.clicks import ClickPhrase, likely_types
from weaksup.splits import text_key

# Only this many of the most clicked phrases are stored.
MAX_PHRASES = 100_000


def replace_phrases(project: Project, phrases: Sequence[ClickPhrase], source: str) -> None:
    """Replace the stored phrases. A new field gets the type of the same name, or one that the dictionary suggests."""
    phrases, types = phrases[:MAX_PHRASES], ProjectTypes(project)
    project.clicked_phrases.all().delete()
    insert_rows(ClickedPhrase, list(map(vars, phrases)), project_id=project.pk, source=source)
    entry_types: dict[str, list[str]] = {}
    for keys in batched(text_key(phrase.text) for phrase in phrases):
        for folded, type_id in selectors.entries(project).filter(key__in=sql_list(keys)).values_list("folded", "type"):
            entry_types.setdefault(folded, []).append(types.name(type_id))
    names = sorted({name for phrase in phrases for name in phrase.fields})
    guessed = likely_types(phrases, entry_types) | near_duplicates([*types.ids, *names], names)
    guessed |= {name: name for name in types.ids}
    for name in names:
        project.document_fields.get_or_create(name=name, defaults={"type_id": types.ids.get(guessed.get(name, ""))})


def map_fields(project: Project, field_types: Mapping[str, int | None]) -> int:
    """Set or clear the fields' types, rebuild the click log's candidates, and return how many there are."""
    with project.locked():
        types = ProjectTypes(project)
        for name, type_id in field_types.items():
            if type_id is not None and type_id not in types.by_id:
                raise WeaksupError("The project has no type {name}. Reload the page.", name=quoted(type_id))
            project.document_fields.update_or_create(name=name, defaults={"type_id": type_id})
        type_ids = {name: str(types.ids[label]) for name, label in selectors.field_types(types).items()}
        stored = project.clicked_phrases.values_list(*(field.name for field in fields_of(ClickPhrase)))
        mined = filter(None, (ClickPhrase(*row).as_candidate(type_ids) for row in stored.iterator()))
        best = sorted(mined, key=lambda candidate: -candidate.score)[:MAX_CANDIDATES]
        source = project.clicked_phrases.values_list("source", flat=True).first() or ""
        return candidates.store(project, best, CandidateOrigin.CLICKS, source)
