"""The map from documents' fields to entity types, and the candidates that it makes of a click log's phrases."""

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

# The most clicked ones.
PHRASES_KEPT = 100_000


def keep_phrases(project: Project, phrases: Sequence[ClickPhrase], source: str) -> None:
    """In place of the last log's. A new field gets the type of its name, or the one that the dictionary suggests."""
    phrases, types = phrases[:PHRASES_KEPT], ProjectTypes(project)
    project.clicked_phrases.all().delete()
    insert_rows(ClickedPhrase, list(map(vars, phrases)), project_id=project.pk, source=source)
    known: dict[str, list[str]] = {}
    for keys in batched(text_key(phrase.text) for phrase in phrases):
        for folded, type_id in selectors.entries(project).filter(key__in=sql_list(keys)).values_list("folded", "type"):
            known.setdefault(folded, []).append(types.name(type_id))
    names = sorted({name for phrase in phrases for name in phrase.fields})
    guessed = (
        likely_types(phrases, known) | near_duplicates([*types.ids, *names], names) | {name: name for name in types.ids}
    )
    for name in names:
        project.document_fields.get_or_create(name=name, defaults={"type_id": types.ids.get(guessed.get(name, ""))})


def map_fields(project: Project, chosen: Mapping[str, int | None]) -> int:
    """Give fields their types, or none, and remake the click log's candidates. Returns how many those are."""
    with project.locked():
        types = ProjectTypes(project)
        for name, type_id in chosen.items():
            if type_id is not None and type_id not in types.by_id:
                raise WeaksupError("The project has no type {name}. Reload the page.", name=quoted(type_id))
            project.document_fields.update_or_create(name=name, defaults={"type_id": type_id})
        type_ids = {name: str(types.ids[label]) for name, label in selectors.field_types(types).items()}
        stored = project.clicked_phrases.values_list(*(field.name for field in fields_of(ClickPhrase)))
        found = filter(None, (ClickPhrase(*row).as_candidate(type_ids) for row in stored.iterator()))
        best = sorted(found, key=lambda candidate: -candidate.score)[:MAX_CANDIDATES]
        source = project.clicked_phrases.values_list("source", flat=True).first() or ""
        return candidates.store(project, best, CandidateOrigin.CLICKS, source)
