"""A sample as the desk's script gets it: what the editor starts from, and the reasons drawn beside it."""

from collections.abc import Sequence
from typing import Any

from django.template.loader import render_to_string

from labeling.corpus import selectors
from labeling.corpus.models import DictionaryEntry
from labeling.corpus.span_editor import editor_state
from labeling.projects.access import ProjectAccess
from labeling.review.decisions import first_opinion
from labeling.review.history import history
from labeling.review.models import FOR_ANYONE, Decision, Origin, Sample, SampleState
from labeling.review.similar_texts import precedents
from weaksup.splits import text_key

# A long text can have hundreds of spans.
ENTRIES_SHOWN = 12


def cards(access: ProjectAccess, samples: Sequence[Sample]) -> list[dict[str, Any]]:
    sighted = [sample for sample in samples if sample.origin != Origin.BLIND]
    entries, similar = (entries_behind(access, sighted), precedents(access.project, sighted)) if sighted else ({}, {})
    return [_card(access, sample, entries=entries.get(sample.pk), similar=similar.get(sample.pk)) for sample in samples]


def _card(access: ProjectAccess, sample: Sample, **reasons: object) -> dict[str, Any]:
    standing, spans = sample.current_decision, sample.spans
    readings = [] if sample.origin == Origin.BLIND else [(sample.proposal, sample.log_ratio), *sample.rivals]
    options = [stored for stored, _ in readings]
    if standing and sample.state == SampleState.DISPUTED and access.is_reviewer:
        opinions = [first_opinion(standing), standing]
        options = [opinion.spans for opinion in opinions if opinion.action != Decision.Action.REJECT]
        spans = options[0]
        reasons |= {"opinions": opinions, "shared": [span for span in spans if options[1:] and span in options[1]]}
    elif standing and sample.state == SampleState.SECOND and standing.user_id == access.user.pk:
        spans = standing.spans
    elif sample.state not in FOR_ANYONE:
        reasons["history"] = history(access, sample)[-1:]
    findings = [[*span, *found] for span, found in zip(sample.proposal, sample.findings, strict=False)]
    context = {"types": access.types, "sample": sample, "readings": readings, "findings": findings, **reasons}
    card = {"id": sample.pk, "seen": sample.current_decision_id, "why": render_to_string("review/_why.html", context)}
    return card | editor_state(sample.text, access.types, spans, options)


def entries_behind(access: ProjectAccess, samples: Sequence[Sample]) -> dict[int, list[DictionaryEntry]]:
    """By the sample's id: its text's entries or, for a query, those of its spans."""

    def keys(sample: Sample) -> list[int]:
        if sample.origin == Origin.ENTRY:
            return [sample.key]
        return list(
            dict.fromkeys(text_key(sample.text[start:end]) for start, end, _ in sample.proposal[:ENTRIES_SHOWN])
        )

    sought = {sample.pk: keys(sample) for sample in samples}
    rows = (
        selectors.entries(access.project).filter(key__in={key for some in sought.values() for key in some}).order_by()
    )
    found = selectors.by_text(rows)
    return {pk: [entry for key in some for entry in found.get(key, ())] for pk, some in sought.items()}
