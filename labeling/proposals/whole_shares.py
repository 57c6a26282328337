"""How often each type's entries turn out to be one whole span: in the gold, and in reviewers' decisions."""

from collections import defaultdict
from collections.abc import Iterator

from labeling.common.database import batched, sql_list
from labeling.corpus import selectors
from labeling.corpus.models import Split
from labeling.projects.types import ProjectTypes, StoredSpans
from labeling.review.models import Origin, SampleState
from weaksup.correction import whole_shares_from, wholeness
from weaksup.spans import Record, Span
from weaksup.splits import text_key
from weaksup.tokens import tokenize

# The latest few hundred examples are enough for a share, and keep the cost the same as a project grows.
GOLD_READ = 500
DECISIONS_READ = 2_000
TOKENS_READ = 50
MAX_ENTRY_TOKENS = 8


def whole_shares(types: ProjectTypes) -> dict[str, float]:
    """Return the shares by type id, as text. An entry of one token is always whole, so it tells nothing."""
    return whole_shares_from(_in_gold(types), _in_decisions(types))


def _record(types: ProjectTypes, text: str, spans: StoredSpans) -> Record:
    return Record(text, tuple(Span(start, end, str(type_id)) for start, end, type_id in types.canonical(spans)))


def _in_gold(types: ProjectTypes) -> Iterator[tuple[str, bool]]:
    places: dict[int, list[tuple[Record, int, int]]] = defaultdict(list)
    for text, spans in selectors.queries(types.project, Split.TRAIN).reverse().values_list("text", "spans")[:GOLD_READ]:
        record, tokens = _record(types, text, spans), tokenize(text)[:TOKENS_READ]
        for index, first in enumerate(tokens):
            for last in tokens[index + 1 : index + MAX_ENTRY_TOKENS]:
                places[text_key(text[first.start : last.end])].append((record, first.start, last.end))
    entries = selectors.entries(types.project).order_by()
    for keys in batched(places):
        for key, type_id in entries.filter(key__in=sql_list(keys)).values_list("key", "type"):
            for place in places[key]:
                yield from wholeness(*place, [str(type_id)])


def _in_decisions(types: ProjectTypes) -> Iterator[tuple[str, bool]]:
    """Read only what a person approved one by one: a bulk approval would confirm whatever had been proposed."""
    latest = types.project.decisions.order_by("-pk").values_list("sample", flat=True)[:DECISIONS_READ]
    for sample in types.project.samples.filter(pk__in=sql_list(latest)):
        is_approved = sample.origin == Origin.ENTRY and sample.state == SampleState.APPROVED and not sample.is_undecided
        if is_approved and len(tokens := tokenize(sample.text)) > 1:
            record = _record(types, sample.text, sample.spans)
            yield from wholeness(record, tokens[0].start, tokens[-1].end, [str(sample.target_type)])
