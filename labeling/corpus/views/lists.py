"""These views render the Queries page and the Dictionary page."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from labeling.common.paging import COUNT_LIMIT, MergedScan, int_param, paginate
from labeling.corpus import counts, selectors
from labeling.corpus.models import GOLD_SPLITS, Query, Split
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.spans import UNSTORABLE
from weaksup.splits import UNSEEN_KEY_LIMIT
from weaksup.tokens import fold


@project_view(Role.ANNOTATOR)
def queries(request: Request, project: Project) -> HttpResponse:
    split = request.GET.get("split", "")
    split = split if split in Split.values else ""
    search, sizes = _search_text(request), counts.splits(project)
    rows = Query.objects.visible(project)
    scan = MergedScan([Q(split=name) for name in ([split] if split else GOLD_SPLITS)])
    context = {
        "page": paginate(request, rows.filter(folded__contains=search) if search else rows, scan),
        "split": split,
        "splits": [(name, sizes[name]) for name in Split],
        "gold_count": sum(sizes[name] for name in GOLD_SPLITS),
    }
    return render(request, "corpus/queries.html", context)


@project_view(Role.ANNOTATOR)
def dictionary(request: Request, project: Project) -> HttpResponse:
    search, type_id = _search_text(request), int_param(request, "type")
    rows = selectors.entries(project).filter(type=type_id) if type_id else selectors.entries(project)
    if search:
        rows = rows.filter(folded__contains=search)
    page = paginate(request, rows)
    if page.rows and not (page.previous or page.next):
        count = len(page.rows)
    elif search:
        count = rows.order_by()[:COUNT_LIMIT].count() if page.rows else 0
    else:
        count = counts.entries(project, type_id)
    context = {"page": page, "type_id": type_id, "count": count, "has_more": bool(search) and count == COUNT_LIMIT}
    return render(request, "corpus/dictionary.html", context | {"unseen_key_limit": UNSEEN_KEY_LIMIT})


def _search_text(request: Request) -> str:
    return fold(UNSTORABLE.sub("", request.GET.get("q", "")))
