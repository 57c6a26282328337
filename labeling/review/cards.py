"""A card is a sample as the Review page's script gets it: the editor's initial state and the evidence beside it."""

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
from labeling.review.similar_texts import similar_labelled
from weaksup.splits import text_key

# A long text can have hundreds of spans.
MAX_ENTRIES = 12


def cards(access: ProjectAccess, samples: Sequence[Sample]) -> list[dict[str, Any]]:
    non_blind = [sample for sample in samples if sample.origin != Origin.BLIND]
    entries = entries_behind(access, non_blind) if non_blind else {}
    similar = similar_labelled(access.project, non_blind) if non_blind else {}
    return [_card(access, sample, entries=entries.get(sample.pk), similar=similar.get(sample.pk)) for sample in samples]


def _card(access: ProjectAccess, sample: Sample, **evidence: object) -> dict[str, Any]:
    current, spans = sample.current_decision, sample.spans
    labellings = [] if sample.origin == Origin.BLIND else [(sample.proposal, sample.log_ratio), *sample.rivals]
    options = [stored for stored, _ in labellings]
    if current and sample.state == SampleState.DISPUTED and access.is_reviewer:
        opinions = [first_opinion(current), current]
        options = [opinion.spans for opinion in opinions if opinion.action != Decision.Action.REJECT]
        spans = options[0]
        evidence |= {"opinions": opinions, "shared": [span for span in spans if options[1:] and span in options[1]]}
    elif current and sample.state == SampleState.SECOND and current.user_id == access.user.pk:
        spans = current.spans
    elif sample.state not in FOR_ANYONE:
        evidence["history"] = history(access, sample)[-1:]
    findings = [[*span, *finding] for span, finding in zip(sample.proposal, sample.findings, strict=False)]
    context = {"types": access.types, "sample": sample, "corrections": labellings, "findings": findings, **evidence}
    card = {"id": sample.pk, "seen": sample.current_decision_id, "why": render_to_string("review/_why.html", context)}
    return card | editor_state(sample.text, access.types, spans, options)


def entries_behind(access: ProjectAccess, samples: Sequence[Sample]) -> dict[int, list[DictionaryEntry]]:
    """Return, by sample id, the dictionary entries for its text or, for a query, for its spans."""

    def keys(sample: Sample) -> list[int]:
        if sample.origin == Origin.ENTRY:
            return [sample.key]
        return list(dict.fromkeys(text_key(sample.text[start:end]) for start, end, _ in sample.proposal[:MAX_ENTRIES]))

    keys_by_id = {sample.pk: keys(sample) for sample in samples}
    all_keys = {key for group in keys_by_id.values() for key in group}
    rows = selectors.entries(access.project).filter(key__in=all_keys).order_by()
    by_key = selectors.by_text(rows)
    return {pk: [entry for key in group for entry in by_key.get(key, ())] for pk, group in keys_by_id.items()}
