"""Error analysis, from a version's stored predictions and today's dev labels. Test is never looked at."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from labeling.common.database import batched
from labeling.corpus import selectors
from labeling.corpus.models import DictionaryEntry, Query, Split
from labeling.projects.types import ProjectTypes, StoredSpans
from labeling.registry.models import Evaluation, ModelVersion
from weaksup import analysis
from weaksup.metrics import score
from weaksup.spans import Record
from weaksup.splits import text_key

SHOWN = 20
SURE = 0.9


@dataclass(frozen=True)
class Case:
    """A dev query, as a version and the one that it is compared with read it."""

    query: Query
    predicted: StoredSpans
    confidence: float
    earlier: StoredSpans | None
    predicted_json: str


def cases(version: ModelVersion, other: ModelVersion | None, types: ProjectTypes) -> list[Case]:
    """Those of today's dev queries that both versions have read."""
    now, before = _predictions(version, types), _predictions(other, types) if other else {}
    return [
        Case(
            query,
            predicted=now[query.text][0],
            confidence=now[query.text][1],
            earlier=before[query.text][0] if before else None,
            predicted_json=json.dumps(now[query.text][0]),
        )
        for query in selectors.queries(version.project, Split.DEV)
        if query.text in now and (not before or query.text in before)
    ]


def _predictions(version: ModelVersion, types: ProjectTypes) -> dict[str, Any]:
    latest = version.evaluations.filter(subject=Evaluation.Subject.DEV).last()
    # A type that only the dictionary or a rule supplied may have been deleted since.
    return {
        text: (types.canonical([span for span in spans if span[2] in types.by_id]), confidence)
        for text, (spans, confidence) in (latest.predictions.items() if latest else ())
    }


def analyse(found: list[Case], types: ProjectTypes) -> dict[str, Any]:
    gold = [Record(case.query.text, types.from_stored(case.query.spans)) for case in found]
    predicted = [types.from_stored(case.predicted) for case in found]
    mentions = {case.query.text[start:end] for case in found for start, end, _ in (*case.query.spans, *case.predicted)}
    listed = {entry.key for entry in _entries_with(types, {text_key(mention) for mention in mentions})}
    wrong = [case for case in found if case.predicted != case.query.spans]
    report = {
        "coverage": [
            (_("In the dictionary"), analysis.score_where(gold, predicted, lambda text: text_key(text) in listed)),
            (
                _("Not in the dictionary"),
                analysis.score_where(gold, predicted, lambda text: text_key(text) not in listed),
            ),
        ],
        "confusions": [
            (types.ids.get(confusion.gold or ""), types.ids.get(confusion.predicted or ""), count)
            for confusion, count in sorted(
                analysis.confusions(gold, predicted).items(), key=lambda pair: (-pair[1], str(pair))
            )[:12]
        ],
        "doubtful_gold": sorted((case for case in wrong if case.confidence >= SURE), key=lambda case: -case.confidence)[
            :SHOWN
        ],
    }
    if found[0].earlier is None:
        return report
    earlier = [types.from_stored(case.earlier or ()) for case in found]
    low, high = analysis.f1_difference_interval(gold, earlier, predicted)
    return report | {
        "difference": {"f1": score(gold, predicted).f1 - score(gold, earlier).f1, "low": low, "high": high},
        "is_clear": low > 0 or high < 0,
        "fixed": [case for case in found if case.earlier != case.query.spans == case.predicted],
        "broke": [case for case in wrong if case.earlier == case.query.spans],
    }


def doubtful_entries(types: ProjectTypes) -> list[tuple[DictionaryEntry, int, int]]:
    """Entries whose text people labelled, but never with a type that the dictionary gives it.

    Each comes with the type that they chose most, and how often; the most often first.
    """
    labelled: dict[int, Counter[int]] = defaultdict(Counter)
    # In the order of an index: by id alone, the database would walk the raw queries too.
    gold = selectors.queries(types.project, Split.TRAIN, Split.DEV).order_by("split", "pk")
    for text, spans in gold.values_list("text", "spans"):
        for start, end, type_id in spans:
            labelled[text_key(text[start:end])][type_id] += 1
    doubtful = [
        (group[0], *labelled[key].most_common(1)[0])
        for key, group in selectors.by_text(_entries_with(types, set(labelled))).items()
        if not any(entry.type_id in labelled[key] for entry in group)
    ]
    return sorted(doubtful, key=lambda found: -found[2])[:SHOWN]


def _entries_with(types: ProjectTypes, keys: set[int]) -> list[DictionaryEntry]:
    return [
        entry for some in batched(keys) for entry in selectors.entries(types.project).filter(key__in=some).order_by()
    ]
