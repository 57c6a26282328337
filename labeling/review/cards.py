"""A card is a sample as the Review page's script gets it: the editor's initial state and the evidence beside it."""

from collections.abc import Sequence
from typing import Any

from django.template.loader import render_to_string

from labeling.corpus import selectors, sources
from labeling.corpus.models import DictionaryEntry, Split
from labeling.corpus.span_editor import editor_state
from labeling.projects.access import ProjectAccess
from labeling.projects.types import StoredSpans
from labeling.review.decisions import first_opinion
from labeling.review.history import history
from labeling.review.models import FOR_ANYONE, WITHOUT_MODEL, Decision, Origin, Sample, SampleState
from labeling.review.similar_texts import similar_labelled
from weaksup.sources import BUILT_IN, MODEL, Proposals
from weaksup.splits import text_key

# A long text can have hundreds of spans.
MAX_ENTRIES = 12


def cards(access: ProjectAccess, samples: Sequence[Sample]) -> list[dict[str, Any]]:
    proposed = [sample for sample in samples if sample.origin not in WITHOUT_MODEL]
    entries = entries_behind(access, proposed) if proposed else {}
    similar = similar_labelled(access.project, proposed) if proposed else {}
    proposals = sources.proposals_for(access.types, [one.text for one in proposed if one.origin == Origin.QUERY])
    return [
        _card(access, one, proposals.get(one.text, {}), entries=entries.get(one.pk), similar=similar.get(one.pk))
        for one in samples
    ]


def _card(access: ProjectAccess, sample: Sample, proposals: Proposals, **evidence: object) -> dict[str, Any]:
    current, spans = sample.current_decision, sample.spans
    is_blind = sample.origin == Origin.BLIND or sample.is_suspect
    labellings = [] if is_blind else [(sample.proposal, sample.log_ratio), *sample.rivals]
    options = [stored for stored, _ in labellings]
    if sample.origin == Origin.QUERY:
        readings = evidence["readings"] = _readings(access, sample, proposals)
        options = [stored for stored, _ in readings]
    if sample.origin == Origin.GOLD:
        matches = list(sample.new_type_matches.order_by("start", "-end").values_list("start", "end", "type"))
        evidence["new_types"] = sorted({type_id for *_, type_id in matches})
        # Dev and test judge the dictionary too, so only train is shown its matches.
        if not is_blind and selectors.queries(access.project, Split.TRAIN).filter(pk=sample.gold_id or 0).exists():
            options.append(_with_matches(sample.proposal, matches))
            evidence["choices"] = options
    if current and sample.state == SampleState.DISPUTED and access.is_reviewer:
        old_labels = Decision(action=Decision.Action.APPROVE, spans=sample.old_spans)
        opinions = [old_labels if sample.is_suspect else first_opinion(current), current]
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


def _readings(access: ProjectAccess, sample: Sample, proposals: Proposals) -> list[tuple[StoredSpans, list[str]]]:
    """Return each different labelling with the sources that propose it: the model's, then the outside sources'."""
    names = {access.types.from_stored(sample.proposal): [MODEL]}
    for name in sorted(proposals.keys() - {MODEL}, key=lambda name: (name in BUILT_IN, name)):
        names.setdefault(proposals[name], []).append(name)
    return [(access.types.to_stored(spans), group) for spans, group in names.items()]


def _with_matches(spans: StoredSpans, matches: StoredSpans) -> StoredSpans:
    """Return the spans with the matches laid over them. Of overlapping matches, the first wins."""
    kept: list[Sequence[int]] = []
    for span in (*matches, *spans):
        if all(span[1] <= start or end <= span[0] for start, end, _ in kept):
            kept.append(span)
    return sorted(map(list, kept))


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
