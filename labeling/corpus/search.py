"""Searching a large table by its rows' signatures, which are stored a slot at a time (a bit-sliced signature file).

They only nominate rows; the query's own filters decide. Rows that are not yet signed are all nominated.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from operator import and_, or_
from typing import Any

from django.db import models, transaction
from django.db.models import Max, Q, QuerySet

from labeling.corpus import signatures
from labeling.corpus.models import Slice
from labeling.database import batched, id_among, insert_rows, refresh_statistics

# Consecutive ids that are signed together, once the table has gone past them.
SEGMENT = 8_192
# Besides its text, a row can be sought by a few whole numbers, its tags. Each kind has this many slots.
TAG_SLOTS = 64
# More of a text's slots would cost more to read than they save.
SLOTS_READ = 10
# Marks a segment as signed. Its bits are the ids that had no row, which a transaction may yet have committed.
VACANT = -1
IDS_A_QUERY = 2_000
# With more of a segment nominated, it is quicker to read it all.
DENSE = 0.25


def _tag_slot(kind: int, value: int) -> int:
    return signatures.TEXT_SLOTS + kind * TAG_SLOTS + value % TAG_SLOTS


@dataclass(frozen=True)
class Index:
    """`tags` gives a row's values for each kind of tag, from its `columns`. The project is always a tag."""

    model: type[models.Model]
    columns: Sequence[str] = ()
    tags: Callable[..., Sequence[Iterable[int]]] = lambda: ()

    @property
    def slices(self) -> QuerySet[Slice]:
        return Slice.objects.filter(table=self.model._meta.db_table)

    def last_segment(self) -> int:
        return int(self.model._default_manager.aggregate(last=Max("pk", default=0))["last"] // SEGMENT)

    def catch_up(self) -> None:
        """After inserting rows, and best outside their transaction. It is quick when no segment has filled."""
        signed = set(self.slices.filter(slot=VACANT).values_list("segment", flat=True))
        last = self.last_segment()
        for segment in sorted(set(range(last)) - signed):
            about = {"table": self.model._meta.db_table, "segment": segment}
            bits = self._sign(segment * SEGMENT)
            with transaction.atomic():
                if Slice.objects.get_or_create(slot=VACANT, defaults={"bits": bits.pop(VACANT)}, **about)[1]:
                    insert_rows(Slice, [{"slot": slot, "bits": some} for slot, some in bits.items()], **about)
        if last.bit_length() > len(signed).bit_length():  # the table has doubled
            refresh_statistics(self.model)
            refresh_statistics(Slice)

    def _sign(self, first: int) -> dict[int, bytes]:
        texts, vacant = [""] * SEGMENT, (1 << SEGMENT) - 1
        tagged: dict[int, int] = defaultdict(int)
        rows = self.model._default_manager.filter(pk__gte=first, pk__lt=first + SEGMENT)
        for pk, project_id, folded, *values in rows.values_list("pk", "project", "folded", *self.columns):
            texts[pk - first], bit = folded, 1 << pk - first
            vacant ^= bit
            for kind, tags in enumerate([[project_id], *self.tags(*values)]):
                for tag in tags:
                    tagged[_tag_slot(kind, tag)] |= bit
        others = {slot: bits.to_bytes(SEGMENT // 8, "little") for slot, bits in (tagged | {VACANT: vacant}).items()}
        return dict(signatures.sliced(texts)) | others


@dataclass(frozen=True)
class Search:
    """For rows whose folded text has `text` and that have, of each kind, one of the `tags`, if any are given.

    `changed` are the ids of rows that may no longer be as they were signed.
    """

    index: Index
    project_id: int
    text: str = ""
    tags: Sequence[Collection[int]] = ()
    changed: Collection[int] = ()
    _read: dict[range, dict[int, int | None]] = field(default_factory=dict, init=False)

    def first(self, rows: QuerySet, count: int, start: int | None = None) -> list[Any]:
        """As `rows[:count]`, for rows in either order of id that are filtered as above and begin beyond `start`."""
        found: list[Any] = []
        for part in self._parts(start, backwards=not rows.query.standard_ordering):
            found += rows.filter(part)[: count - len(found)]
            if len(found) == count:
                break
        return found

    def _parts(self, start: int | None, *, backwards: bool) -> Iterator[Q]:
        last = self.index.last_segment()
        begun = None if start is None else min(last, start // SEGMENT)
        segments = range(last if begun is None else begun, -1, -1) if backwards else range(begun or 0, last + 1)
        step = 4  # a frequent text needs only the first few
        while some := segments[:step]:
            if some not in self._read:  # a page asks for its rows, and again for their count
                self._read[some] = self._nominees(some)
            yield from _conditions(self._read[some], backwards=backwards)
            segments, step = segments[step:], step * 4

    def _needs(self) -> list[list[int]]:
        """A nominee has a slot from each list."""
        slots = signatures.slots_of(self.text)
        if (longest := min(len(slots), len(self.text) - 2)) > SLOTS_READ:  # from all along it, not its first words
            slots = [slots[at * longest // SLOTS_READ] for at in range(SLOTS_READ)]
        kinds = enumerate([[self.project_id], *self.tags])
        tagged = [[_tag_slot(kind, tag) for tag in tags] for kind, tags in kinds if tags]
        return [[slot] for slot in slots[:SLOTS_READ]] + tagged

    def _nominees(self, segments: range) -> dict[int, int | None]:
        """Each segment's as bits; None if it is not signed."""
        needs = self._needs()
        stored: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        slices = self.index.slices.filter(
            slot__in={VACANT}.union(*needs), segment__range=(min(segments), max(segments))
        )
        for segment, slot, bits in slices.values_list("segment", "slot", "bits"):
            stored[segment][slot] = int.from_bytes(bits, "little")
        for pk in self.changed:
            if pk // SEGMENT in stored:
                stored[pk // SEGMENT][VACANT] |= 1 << pk % SEGMENT

        def nominated(slots: dict[int, int]) -> int:
            return reduce(and_, (reduce(or_, (slots[slot] for slot in need)) for need in needs)) | slots[VACANT]

        return {segment: nominated(stored[segment]) if segment in stored else None for segment in segments}


def _conditions(nominees: dict[int, int | None], *, backwards: bool) -> Iterator[Q]:
    """In the segments' order: ranges of ids where many are nominated, and lists of them elsewhere."""

    def is_crowded(bits: int | None) -> bool:
        return bits is None or bits.bit_count() > DENSE * SEGMENT

    for is_dense, run in groupby(nominees.items(), lambda pair: is_crowded(pair[1])):
        if is_dense:
            segments = [segment for segment, _ in run]
            yield Q(pk__gte=min(segments) * SEGMENT, pk__lt=(max(segments) + 1) * SEGMENT)
            continue
        ids = (pk for segment, bits in run for pk in _ids(segment, bits or 0)[:: -1 if backwards else 1])
        yield from map(id_among, batched(ids, IDS_A_QUERY))


def _ids(segment: int, bits: int) -> list[int]:
    ids = []
    while bits:
        highest = bits.bit_length() - 1
        ids.append(segment * SEGMENT + highest)
        bits ^= 1 << highest
    return ids[::-1]
