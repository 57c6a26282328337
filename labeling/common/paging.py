"""This module paginates long lists by primary key, so that the last page is as quick as the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

PAGE_ROWS = 50
# A search stops counting its matches at this number, and the page says so.
COUNT_LIMIT = 500

Parts = Sequence[Q] | None


def first_rows(rows: QuerySet, count: int, parts: Parts) -> list[Any]:
    """Given `parts`, query each of those filters and merge by id, since an index orders each part but not the whole."""
    if parts is None:
        return list(rows[:count])
    ids = [pk for part in parts for pk in rows.filter(part).values_list("pk", flat=True)[:count]]
    ids.sort(reverse=not rows.query.standard_ordering)
    by_pk = rows.model.objects.in_bulk(ids[:count])
    return [by_pk[pk] for pk in ids[:count] if pk in by_pk]


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    previous: int | None
    next: int | None


def int_param(request: HttpRequest, name: str) -> int | None:
    value = request.GET.get(name, "")
    return int(value) if value.isascii() and value.isdigit() and len(value) < 19 else None


def paginate(request: HttpRequest, rows: QuerySet, parts: Parts = None, *, newest_first: bool = False) -> Page:
    after, before = int_param(request, "after"), int_param(request, "before")
    later, earlier = ("pk__lt", "pk__gt") if newest_first else ("pk__gt", "pk__lt")
    rows = rows.order_by("pk").reverse() if newest_first else rows.order_by("pk")
    if before is not None:
        fetched = first_rows(rows.filter(**{earlier: before}).reverse(), PAGE_ROWS + 1, parts)
        items = fetched[:PAGE_ROWS][::-1]
        has_previous, has_next = len(fetched) > PAGE_ROWS, True
    else:
        fetched = first_rows(rows if after is None else rows.filter(**{later: after}), PAGE_ROWS + 1, parts)
        items = fetched[:PAGE_ROWS]
        has_previous, has_next = after is not None, len(fetched) > PAGE_ROWS
    return Page(items, items[0].pk if items and has_previous else None, items[-1].pk if items and has_next else None)
