"""These functions store and read the label sources' proposals."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any

from django.db.models import QuerySet

from labeling.common.database import batched, insert_rows, sql_list
from labeling.corpus.models import LabelSource, Proposal, text_fields
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes, StoredSpans
from weaksup.alignment import transfer
from weaksup.errors import WeaksupError, quoted
from weaksup.sources import BUILT_IN, Proposals
from weaksup.spans import Record, Span
from weaksup.splits import text_key

MAX_NAME_LENGTH = 200


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise WeaksupError("A source's name must have 1 to {limit} characters.", limit=MAX_NAME_LENGTH)
    if name.lower() in BUILT_IN:
        raise WeaksupError("{name} is the name of a built-in source; choose another.", name=quoted(name))
    return name


def name_for_file(file_name: str) -> str:
    return PurePath(file_name).stem[:MAX_NAME_LENGTH]


def named(project: Project, name: str) -> LabelSource:
    """Return the source of this name, which is created if it is new."""
    return project.sources.get_or_create(name=name)[0]


def proposals(project: Project) -> QuerySet[Proposal]:
    """Return all sources' proposals, whether or not they are switched on."""
    return Proposal.objects.visible(project).exclude(spans=None)


def outside_proposals(project: Project) -> QuerySet[Proposal]:
    """Return the proposals of LLMs and files."""
    return proposals(project).filter(source__in=project.sources.exclude(name__in=BUILT_IN))


def teaching(project: Project) -> list[LabelSource]:
    """Return the sources that training learns from. It has the built-in ones at first hand."""
    return list(project.sources.filter(is_enabled=True).exclude(name__in=BUILT_IN))


def proposals_for(
    types: ProjectTypes, texts: Iterable[str], sources: Iterable[LabelSource] | None = None
) -> dict[str, Proposals]:
    """Return the proposals for those of the texts that have any, by default from all sources that are switched on.

    A proposal also stands for the texts that differ from its own in case, width or spacing.
    """
    rows = proposals(types.project).order_by()
    rows = rows.filter(source__is_enabled=True) if sources is None else rows.filter(source__in=sources)
    found: dict[str, Proposals] = {}
    for batch in batched(texts):
        spellings: dict[int, list[str]] = {}
        for text in batch:
            spellings.setdefault(text_key(text), []).append(text)
        matching = rows.filter(key__in=sql_list(spellings)).values_list("pk", "key", "source__name", "text", "spans")
        for _, key, name, proposed_text, stored in sorted(matching):
            proposed = Record(proposed_text, _live_spans(types, stored))
            for text in spellings[key]:
                spans = transfer(proposed, text)
                if spans is not None and (text == proposed_text or name not in found.get(text, ())):
                    found[text] = {**found.get(text, {}), name: spans}
    return found


def _live_spans(types: ProjectTypes, stored: StoredSpans | None) -> tuple[Span, ...]:
    """Leave out deleted types, which a built-in source's last proposals may still hold."""
    return types.from_stored([span for span in stored or () if span[2] in types.by_id])


def store(source: LabelSource, spans_by_text: Mapping[str, StoredSpans | None], **shared: Any) -> None:
    """Store proposals that were made here, in place of any earlier such ones for their texts."""
    rows: list[dict[str, Any]] = [text_fields(text) | {"spans": spans} for text, spans in spans_by_text.items()]
    forget(source, [row["key"] for row in rows])
    shared |= {"project_id": source.project_id, "source_id": source.pk}
    insert_rows(Proposal, [row for row in rows if row["spans"] is not None], **shared)
    # Among the others, None would be written as JSON's null.
    insert_rows(Proposal, [text_fields(row["text"]) for row in rows if row["spans"] is None], **shared)


def forget(source: LabelSource, keys: Iterable[int]) -> None:
    Proposal.objects.filter(project=source.project_id, key__in=sql_list(keys), source=source, load=None).delete()


def as_objects(project: Project) -> Iterator[dict[str, Any]]:
    """Yield the proposals as JSON records. Their "proposal" key keeps them from being loaded as gold."""
    types = ProjectTypes(project)
    for name, text, spans in proposals(project).order_by("pk").values_list("source__name", "text", "spans").iterator():
        objects = [span._asdict() for span in _live_spans(types, spans)]
        yield {"text": text, "spans": objects, "source": name, "proposal": True}
