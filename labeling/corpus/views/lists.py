"""The queries page and the dictionary page."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from labeling.corpus import reading
from labeling.corpus.models import GOLD_SPLITS, Split
from labeling.paging import number_in, page_of
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.spans import UNSTORABLE
from weaksup.splits import UNSEEN_KEY_LIMIT
from weaksup.tokens import fold


@project_view(Role.ANNOTATOR)
def queries(request: Request, project: Project) -> HttpResponse:
    split = request.GET.get("split", "")
    split = split if split in Split.values else ""
    rows = _searched(request, reading.queries(project, *([split] if split else GOLD_SPLITS)))
    counts = reading.split_counts(project)
    context = {"page": page_of(request, rows), "split": split, "splits": [(name, counts[name]) for name in Split]}
    return render(request, "corpus/queries.html", context | {"gold_count": sum(counts[name] for name in GOLD_SPLITS)})


@project_view(Role.ANNOTATOR)
def dictionary(request: Request, project: Project) -> HttpResponse:
    rows = _searched(request, reading.entries(project))
    if type_id := number_in(request, "type"):
        rows = rows.filter(type=type_id)
    context = {"page": page_of(request, rows), "type_id": type_id, "unseen_key_limit": UNSEEN_KEY_LIMIT}
    return render(request, "corpus/dictionary.html", context | {"count": rows.count})


def _searched(request: Request, rows: QuerySet) -> QuerySet:
    sought = fold(UNSTORABLE.sub("", request.GET.get("q", "")))
    return rows.filter(folded__contains=sought) if sought else rows
