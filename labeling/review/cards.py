"""A sample as the desk's script gets it: what the editor starts from, and the reasons drawn beside it."""

from collections.abc import Sequence
from typing import Any

from django.template.loader import get_template

from labeling.corpus import reading
from labeling.corpus.models import DictionaryEntry
from labeling.projects.access import Seat
from labeling.projects.forms import editor_state
from labeling.review.decisions import first_opinion
from labeling.review.history import history
from labeling.review.models import FOR_ANYONE, Decision, Origin, Sample, State
from labeling.review.precedents import precedents
from weaksup.splits import text_key

# A long text can have hundreds of spans.
ENTRIES_SHOWN = 12


def cards(seat: Seat, samples: Sequence[Sample]) -> list[dict[str, Any]]:
    sighted = [sample for sample in samples if sample.origin != Origin.BLIND]
    entries, similar = (entries_behind(seat, sighted), precedents(seat.project, sighted)) if sighted else ({}, {})
    template = get_template("review/_why.html")
    made = []
    for sample in samples:
        options = _options(sample)
        context = {
            "types": seat.types,
            "sample": sample,
            "options": options,
            "findings": [[*span, *found] for span, found in zip(sample.proposal, sample.findings, strict=False)],
            "entries": entries.get(sample.pk),
            "similar": similar.get(sample.pk),
            "history": history(seat, sample)[-1:] if sample.state not in (*FOR_ANYONE, State.DISPUTED) else None,
        }
        own = sample.in_force if sample.in_force and sample.in_force.user_id == seat.user.pk else None
        spans = own.spans if own and sample.state == State.SECOND else sample.spans
        made.append(
            {"id": sample.pk, "seen": sample.in_force_id, "why": template.render(context)}
            | editor_state(sample.text, seat.types, spans, [option["spans"] for option in options])
        )
    return made


def _options(sample: Sample) -> list[dict[str, Any]]:
    """The readings that one key takes: two people's in a dispute, else the machine's."""
    if sample.state == State.DISPUTED and sample.in_force:
        opinions = first_opinion(sample.in_force), sample.in_force
        one, other = ([] if opinion.action == Decision.Action.REJECT else opinion.spans for opinion in opinions)
        return [
            {"spans": one, "shared": other, "opinion": opinions[0]},
            {"spans": other, "shared": one, "opinion": opinions[1]},
        ]
    readings = [] if sample.origin == Origin.BLIND else [(sample.proposal, sample.log_ratio), *sample.rivals]
    return [{"spans": spans, "log_ratio": log_ratio} for spans, log_ratio in readings]


def entries_behind(seat: Seat, samples: Sequence[Sample]) -> dict[int, list[DictionaryEntry]]:
    """By the sample's id: its text's entries or, for a query, those of its spans."""

    def keys(sample: Sample) -> list[int]:
        if sample.origin == Origin.ENTRY:
            return [sample.key]
        return list(
            dict.fromkeys(text_key(sample.text[start:end]) for start, end, _ in sample.proposal[:ENTRIES_SHOWN])
        )

    sought = {sample.pk: keys(sample) for sample in samples}
    rows = reading.entries(seat.project).filter(key__in={key for some in sought.values() for key in some}).order_by()
    found = reading.by_text(rows)
    return {pk: [entry for key in some for entry in found.get(key, ())] for pk, some in sought.items()}
