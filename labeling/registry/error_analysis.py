"""Error analysis compares a version's stored predictions with the current dev labels. It never reads test."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from labeling.common.database import batched
from labeling.corpus import selectors
from labeling.corpus.models import DictionaryEntry, Query, Split
from labeling.projects.types import ProjectTypes, StoredSpans
from labeling.registry import promotion
from labeling.registry.models import Evaluation, ModelVersion
from weaksup import analysis, gate
from weaksup.messages import Message
from weaksup.metrics import score
from weaksup.spans import Record
from weaksup.splits import text_key

MAX_ROWS = 20
# Above this, the model thinks its whole reading likelier right than wrong.
MIN_SUSPECT_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Case:
    """A case is a dev query with a version's prediction and, in `earlier`, its baseline's."""

    query: Query
    predicted: StoredSpans
    confidence: float
    earlier: StoredSpans | None


def cases(version: ModelVersion, baseline: ModelVersion | None, types: ProjectTypes) -> list[Case]:
    """Return a case for each current dev query that both versions have a prediction for."""
    new, old = _predictions(version, types), _predictions(baseline, types) if baseline else {}
    return [
        Case(
            query,
            predicted=new[query.text][0],
            confidence=new[query.text][1],
            earlier=old[query.text][0] if old else None,
        )
        for query in selectors.queries(version.project, Split.DEV)
        if query.text in new and (not old or query.text in old)
    ]


def _predictions(version: ModelVersion, types: ProjectTypes) -> dict[str, Any]:
    latest = version.evaluations.filter(subject=Evaluation.Subject.DEV).last()
    # A type that only the dictionary or a rule supplied may have been deleted since.
    return {
        text: (types.canonical([span for span in spans if span[2] in types.by_id]), confidence)
        for text, (spans, confidence) in (latest.predictions.items() if latest else ())
    }


def analyse(rows: list[Case], types: ProjectTypes) -> dict[str, Any]:
    gold = [Record(case.query.text, types.from_stored(case.query.spans)) for case in rows]
    predicted = [types.from_stored(case.predicted) for case in rows]
    mentions = {case.query.text[start:end] for case in rows for start, end, _ in (*case.query.spans, *case.predicted)}
    entry_keys = {entry.key for entry in _entries_for_keys(types, {text_key(mention) for mention in mentions})}
    wrong = [case for case in rows if case.predicted != case.query.spans]
    context = {
        "coverage": [
            (_("In the dictionary"), analysis.score_where(gold, predicted, lambda text: text_key(text) in entry_keys)),
            (
                _("Not in the dictionary"),
                analysis.score_where(gold, predicted, lambda text: text_key(text) not in entry_keys),
            ),
        ],
        "confusions": [
            (types.ids.get(confusion.gold or ""), types.ids.get(confusion.predicted or ""), count)
            for confusion, count in sorted(
                analysis.confusions(gold, predicted).items(), key=lambda pair: (-pair[1], str(pair))
            )[:12]
        ],
    }
    if rows[0].earlier is None:
        return context
    earlier = [types.from_stored(case.earlier or ()) for case in rows]
    low, high = analysis.f1_difference_interval(gold, earlier, predicted)
    return context | {
        "difference": {"f1": score(gold, predicted).f1 - score(gold, earlier).f1, "low": low, "high": high},
        "is_clear": low > 0 or high < 0,
        "fixed": [case for case in rows if case.earlier != case.query.spans == case.predicted],
        "broke": [case for case in wrong if case.earlier == case.query.spans],
    }


def clear_losses(
    rows: list[Case], version: ModelVersion, baseline: ModelVersion, types: ProjectTypes
) -> Message | None:
    """Return a phrase that lists where a version clearly loses to its baseline, as the gate sees it."""
    compared = [case for case in rows if case.earlier is not None]
    new, old = (row.evaluations.filter(subject=Evaluation.Subject.UNSEEN).last() for row in (version, baseline))
    comparison = gate.compare(
        [Record(case.query.text, types.from_stored(case.query.spans)) for case in compared],
        [types.from_stored(case.earlier or ()) for case in compared],
        [types.from_stored(case.predicted) for case in compared],
        unseen=promotion.unseen_change(old, new) if old and new and old.data_state == new.data_state else None,
    )
    return promotion.describe_losses(comparison)


def doubtful_gold(rows: list[Case]) -> list[Query]:
    """Return the dev queries for which the version is fairly sure of other labels, the surest first."""
    wrong = [case for case in rows if case.predicted != case.query.spans and case.confidence > MIN_SUSPECT_CONFIDENCE]
    return [case.query for case in sorted(wrong, key=lambda case: -case.confidence)]


def doubtful_entries(types: ProjectTypes) -> list[tuple[DictionaryEntry, int, int]]:
    """Return the entries whose text people labelled, but never with a type that the dictionary gives it.

    Each comes with the type that they chose most and its count. The highest count is first.
    """
    type_counts: dict[int, Counter[int]] = defaultdict(Counter)
    # This order follows an index. Ordered by id alone, the database would scan the raw queries too.
    gold = selectors.queries(types.project, Split.TRAIN, Split.DEV).order_by("split", "pk")
    for text, spans in gold.values_list("text", "spans"):
        for start, end, type_id in spans:
            type_counts[text_key(text[start:end])][type_id] += 1
    doubtful = [
        (group[0], *type_counts[key].most_common(1)[0])
        for key, group in selectors.by_text(_entries_for_keys(types, set(type_counts))).items()
        if not any(entry.type_id in type_counts[key] for entry in group)
    ]
    return sorted(doubtful, key=lambda row: -row[2])[:MAX_ROWS]


def _entries_for_keys(types: ProjectTypes, keys: set[int]) -> list[DictionaryEntry]:
    return [
        entry for batch in batched(keys) for entry in selectors.entries(types.project).filter(key__in=batch).order_by()
    ]
