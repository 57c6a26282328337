"""The queries page and the dictionary page."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from labeling.corpus import counts, finding, reading
from labeling.corpus.models import GOLD_SPLITS, Query, Split
from labeling.paging import COUNTED, Merge, Shortcut, number_in, page_of
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.spans import UNSTORABLE
from weaksup.splits import UNSEEN_KEY_LIMIT
from weaksup.tokens import fold


@project_view(Role.ANNOTATOR)
def queries(request: Request, project: Project) -> HttpResponse:
    split = request.GET.get("split", "")
    split = split if split in Split.values else ""
    sought, sizes = _sought(request), counts.splits(project)
    rows = Query.objects.visible(project)
    shortcut: Shortcut = Merge([Q(split=name) for name in ([split] if split else GOLD_SPLITS)])
    if sought and split == Split.RAW:
        rows, shortcut = rows.filter(split=split), finding.raw_queries(project, sought)
    context = {
        "page": page_of(request, rows.filter(folded__contains=sought) if sought else rows, shortcut),
        "split": split,
        "splits": [(name, sizes[name]) for name in Split],
        "gold_count": sum(sizes[name] for name in GOLD_SPLITS),
    }
    return render(request, "corpus/queries.html", context)


@project_view(Role.ANNOTATOR)
def dictionary(request: Request, project: Project) -> HttpResponse:
    sought, type_id = _sought(request), number_in(request, "type")
    rows = reading.entries(project).filter(type=type_id) if type_id else reading.entries(project)
    search = finding.entries(request.types, sought, type_id)
    if sought:
        rows = rows.filter(folded__contains=sought)
    page = page_of(request, rows, search if sought or type_id else None)
    if page.rows and not (page.previous or page.next):
        count = len(page.rows)
    elif sought:
        count = len(search.first(rows.values_list("pk"), COUNTED)) if page.rows else 0
    else:
        count = counts.entries(project, type_id)
    context = {"page": page, "type_id": type_id, "count": count, "has_more": bool(sought) and count == COUNTED}
    return render(request, "corpus/dictionary.html", context | {"unseen_key_limit": UNSEEN_KEY_LIMIT})


def _sought(request: Request) -> str:
    return fold(UNSTORABLE.sub("", request.GET.get("q", "")))
