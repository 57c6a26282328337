"""This module recognises a query log that was loaded before and has since been repaired or has grown.

Its counts then take the place of the earlier copy's. Those of any other log are added.
"""

from collections.abc import Collection

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from labeling.corpus.models import Load, LoadKind, Query, Split
from labeling.corpus.parsed_file import ParsedFile
from labeling.projects.models import Project
from weaksup.messages import Message

# Two different logs never agree on this share of so many queries' exact counts.
MIN_SHARE = 0.9
MIN_QUERIES = 20
QUERIES_COMPARED = 1_000


def earlier_copy(project: Project, contents: ParsedFile) -> Load | None:
    """Return the latest load of raw queries, if nearly all of its queries are in this file with the same counts."""
    latest = project.loads.filter(state=Load.State.VISIBLE, kind=LoadKind.QUERIES).first()
    if latest is None:
        return None
    rows = with_frequency_before(Query.objects.filter(load=latest), ids_of_copies(latest))
    counts = list(rows.values_list("text", "frequency", "before")[:QUERIES_COMPARED])
    same = sum(sum(row[1] for row in contents.rows_for(text)) == total - before for text, total, before in counts)
    is_telling = len(counts) >= MIN_QUERIES or (latest.job and latest.job.params.get("left_out"))
    return latest if counts and is_telling and same >= MIN_SHARE * len(counts) else None


def explanation(copy: Load) -> Message:
    return Message("This is {file} again, with changes, so its counts replace that load's.", file=copy)


def ids_of_copies(load: Load | None) -> set[int]:
    return {load.pk, *ids_of_copies(load.repeats)} if load else set()


def with_frequency_before(rows: QuerySet[Query], load_ids: Collection[int]) -> QuerySet:
    """Annotate each raw query with `before`, the frequency that it had before these loads."""
    if not load_ids:
        return rows
    same = Query.objects.filter(project=OuterRef("project"), key=OuterRef("key"), text=OuterRef("text"))
    earlier = same.filter(split=Split.RAW, replaced_by__in=load_ids).exclude(load__in=load_ids).values("frequency")
    return rows.annotate(before=Coalesce(Subquery(earlier[:1]), 0, output_field=Query._meta.get_field("frequency")))
