"""The model, the dictionary and the rules store their proposals whenever raw queries are labelled."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from labeling.corpus import sources
from labeling.corpus.models import Split
from labeling.projects.models import Project
from labeling.projects.types import StoredSpans
from labeling.proposals.source_scores import MAX_GOLD, judges
from labeling.registry.loaded_model import with_type_ids
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.rules import rule_spans
from weaksup.dictionary.tagging import tag_by_matching
from weaksup.sources import DICTIONARY, MODEL, RULES
from weaksup.splits import text_key

if TYPE_CHECKING:
    from weaksup.engine import Engine

# Spans by source and then by text.
BySource = dict[str, dict[str, StoredSpans]]


def propose(texts: Sequence[str], predictions: Sequence[Prediction], dictionary: Dictionary) -> BySource:
    """Return the proposals, given a dictionary whose labels are type ids. The model may have read only some texts."""
    spans = {
        MODEL: [prediction.spans for prediction in predictions],
        DICTIONARY: [prediction.spans for prediction in tag_by_matching(dictionary, texts)],
        RULES: [tuple(rule_spans(dictionary.rules, text)) for text in texts],
    }
    return {name: dict(zip(texts, map(with_type_ids, rows), strict=False)) for name, rows in spans.items()}


def store(project: Project, proposals: BySource, *, is_gold: bool = False) -> None:
    """Store the proposals. Where the dictionary or the rules match nothing they abstain, but on gold that is a miss."""
    for name, by_text in proposals.items():
        source = sources.named(project, name)
        keeps_empty = name == MODEL or (is_gold and any(by_text.values()))
        kept = {text: spans for text, spans in by_text.items() if spans or keeps_empty}
        sources.forget(source, map(text_key, by_text.keys() - kept.keys()))
        sources.store(source, kept)


def label_gold(project: Project, engine: "Engine", dictionary: Dictionary) -> None:
    """Propose for the gold that judges sources. The model has learned train by heart, so it reads dev alone."""
    splits = dict(judges(project).values_list("text", "split")[:MAX_GOLD])
    dev = [text for text, split in splits.items() if split == Split.DEV]
    proposals = propose(list(dict.fromkeys([*dev, *splits])), annotate(engine, dev, dictionary), dictionary)
    with project.locked():
        store(project, proposals, is_gold=True)
