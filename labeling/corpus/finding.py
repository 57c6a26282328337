"""How entries and raw queries are searched. Gold is made by people, so there is little enough to read it all."""

from labeling.corpus.models import DictionaryEntry, Query
from labeling.corpus.search import Index, Search
from labeling.projects.models import Project
from labeling.projects.types import Types

ENTRIES = Index(DictionaryEntry, ["type"], lambda type_id: [[type_id]])
QUERIES = Index(Query)


def entries(types: Types, text: str, type_id: int | None) -> Search:
    """An entry changes only when a person edits it, and so leaves its load, or when its type is merged away."""
    edited = DictionaryEntry.objects.filter(load=None).values_list("pk", flat=True)
    return Search(ENTRIES, types.project.pk, text, [types.every_id_of(type_id) if type_id else []], edited)


def raw_queries(project: Project, text: str) -> Search:
    return Search(QUERIES, project.pk, text)
