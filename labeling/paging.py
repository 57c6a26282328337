"""Pages of a long list, by primary key, so that the last page is as quick as the first."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

PAGE_ROWS = 50


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    previous: int | None
    next: int | None


def number_in(request: HttpRequest, name: str) -> int | None:
    value = request.GET.get(name, "")
    return int(value) if value.isascii() and value.isdigit() and len(value) < 19 else None


def page_of(request: HttpRequest, rows: QuerySet, *, newest_first: bool = False) -> Page:
    after, before = number_in(request, "after"), number_in(request, "before")
    later, earlier = ("pk__lt", "pk__gt") if newest_first else ("pk__gt", "pk__lt")
    rows = rows.order_by("-pk" if newest_first else "pk")
    if before is not None:
        found = list(rows.filter(**{earlier: before}).reverse()[: PAGE_ROWS + 1])
        shown = found[:PAGE_ROWS][::-1]
        has_previous, has_next = len(found) > PAGE_ROWS, True
    else:
        found = list((rows if after is None else rows.filter(**{later: after}))[: PAGE_ROWS + 1])
        shown = found[:PAGE_ROWS]
        has_previous, has_next = after is not None, len(found) > PAGE_ROWS
    return Page(shown, shown[0].pk if shown and has_previous else None, shown[-1].pk if shown and has_next else None)
