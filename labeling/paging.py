"""Pages of a long list, by primary key, so that the last page is as quick as the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from django.db.models import Q, QuerySet
from django.http import HttpRequest

PAGE_ROWS = 50
# A search stops counting here, and says so.
COUNTED = 500


class Shortcut(Protocol):
    """Finds a query's first rows sooner than the database would. `start` is the id that they come after."""

    def first(self, rows: QuerySet, count: int, start: int | None = None) -> list[Any]: ...


@dataclass(frozen=True)
class Merge:
    """For rows that lie in several `parts`, each of which an index has in order of id, though not all together."""

    parts: Sequence[Q]

    def first(self, rows: QuerySet, count: int, start: int | None = None) -> list[Any]:
        ids = [pk for part in self.parts for pk in rows.filter(part).values_list("pk", flat=True)[:count]]
        ids.sort(reverse=not rows.query.standard_ordering)
        found = rows.model.objects.in_bulk(ids[:count])
        return [found[pk] for pk in ids[:count] if pk in found]


def first(rows: QuerySet, count: int, shortcut: Shortcut | None, start: int | None = None) -> list[Any]:
    return shortcut.first(rows, count, start) if shortcut else list(rows[:count])


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    previous: int | None
    next: int | None


def number_in(request: HttpRequest, name: str) -> int | None:
    value = request.GET.get(name, "")
    return int(value) if value.isascii() and value.isdigit() and len(value) < 19 else None


def page_of(
    request: HttpRequest, rows: QuerySet, shortcut: Shortcut | None = None, *, newest_first: bool = False
) -> Page:
    after, before = number_in(request, "after"), number_in(request, "before")
    later, earlier = ("pk__lt", "pk__gt") if newest_first else ("pk__gt", "pk__lt")
    rows = rows.order_by("pk").reverse() if newest_first else rows.order_by("pk")
    if before is not None:
        found = first(rows.filter(**{earlier: before}).reverse(), PAGE_ROWS + 1, shortcut, before)
        shown = found[:PAGE_ROWS][::-1]
        has_previous, has_next = len(found) > PAGE_ROWS, True
    else:
        found = first(rows if after is None else rows.filter(**{later: after}), PAGE_ROWS + 1, shortcut, after)
        shown = found[:PAGE_ROWS]
        has_previous, has_next = after is not None, len(found) > PAGE_ROWS
    return Page(shown, shown[0].pk if shown and has_previous else None, shown[-1].pk if shown and has_next else None)
