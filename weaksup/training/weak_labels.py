"""This module makes labelled texts from what no person has checked: the model's predictions and sources' proposals."""

import math
from collections.abc import Container, Mapping, Sequence

from weaksup.dictionary.fusion import Prediction
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.tagging import tag_by_matching
from weaksup.messages import Message
from weaksup.metrics import score
from weaksup.sources import MODEL, Proposals, SourceTrust
from weaksup.spans import Record
from weaksup.training.material import Material

CONFIDENT_SHARE = 0.6
# So many labelled texts are enough to judge a source by.
MIN_JUDGED = 20
# Fewer voted texts than this make a worse first model than a dictionary does.
MIN_VOTED = 100
VOTED_PER_BATCH = 24
VOTED_PASSES = 4
MAX_VOTED_STEPS = 3_000
LEARNING_SOURCES = Message("Learning from the label sources")


def voted_steps(voted: Sequence[Record]) -> int:
    return min(MAX_VOTED_STEPS, math.ceil(VOTED_PASSES * len(voted) / VOTED_PER_BATCH))


def most_confident(predictions: Mapping[str, Prediction], labels: Container[str]) -> list[Record]:
    """Return the most confident pseudo-labels.

    Confidence is taken span by span, and predictions with no span are ranked apart, or short texts would win.
    """
    kept = []
    for has_spans in (True, False):
        group = [pair for pair in predictions.items() if bool(pair[1].findings) == has_spans]
        group.sort(key=lambda pair: -(pair[1].confidence ** (1 / max(1, len(pair[1].findings)))))
        for text, prediction in group[: round(CONFIDENT_SHARE * len(group))]:
            kept.append(Record(text, tuple(span for span in prediction.spans if span.label in labels)))
    return kept


def voted_labels(
    material: Material, dev: Sequence[Record], predictions: Mapping[str, Prediction], labels: Container[str]
) -> list[Record]:
    """Return the proposed texts with the spans that win the sources' vote, less those where the model wins alone.

    `predictions` are the model's, for those texts and for dev. They are empty if there is no model yet.
    """
    model: dict[str, Proposals] = {text: {MODEL: prediction.spans} for text, prediction in predictions.items()}
    confident = most_confident({text: predictions[text] for text in material.proposals if text in model}, labels)
    # The model has learned train by heart, so only dev can judge it. Train has the hard queries that people reviewed,
    # and would make a source look worse beside it. So a source gets a further kind of judge only if it has too few.
    judged = [(record, model.get(record.text, {})) for record in dev]
    known = {**material.proposals, **material.gold_proposals}
    for judges in (dev, material.gold, confident):
        counts = SourceTrust(judged).texts
        for record in judges:
            proposals = known.get(record.text, {})
            judged.append((record, {name: spans for name, spans in proposals.items() if counts[name] < MIN_JUDGED}))
    trust, records = SourceTrust(judged), []
    for text, proposals in material.proposals.items():
        spans = trust.vote({**proposals, **model.get(text, {})})
        if spans in proposals.values() or spans != model.get(text, {}).get(MODEL, ()):
            records.append(Record(text, tuple(span for span in spans if span.label in labels)))
    return records


def outdo_matches(voted: Sequence[Record], material: Material, dev: Sequence[Record]) -> bool:
    """Tell whether a first model with no gold should learn from the voted labels, not from the dictionary's matches."""
    if not (voted and material.entries and material.raw):
        return bool(voted)
    if len(voted) < MIN_VOTED:
        return False
    judged = [
        (record, material.gold_proposals[record.text]) for record in dev if record.text in material.gold_proposals
    ]
    records = [record for record, _ in judged] if len(judged) >= MIN_JUDGED else voted
    matches = [one.spans for one in tag_by_matching(Dictionary(material.entries), [one.text for one in records])]
    if records is voted:  # with nothing to judge by, only a source that finds far less is passed over
        return 2 * sum(len(record.spans) for record in voted) >= sum(map(len, matches))
    trust = SourceTrust(judged)
    return score(records, [trust.vote(proposals) for _, proposals in judged]).f1 > score(records, matches).f1
