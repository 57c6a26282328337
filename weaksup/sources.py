"""A label source is anything that proposes spans under its own name: a model, a dictionary, an LLM or another tool."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import permutations

from weaksup.metrics import wilson_interval
from weaksup.spans import Record, Span, overlay

# These are one text's proposals: the spans of each source that has labelled it, by the source's name.
Proposals = Mapping[str, tuple[Span, ...]]

MODEL, DICTIONARY, RULES = BUILT_IN = "model", "dictionary", "rules"

# A source is presumed this precise and complete, with the weight of so many spans in the gold.
PRIOR_SHARE = 0.7
PRIOR_SPANS = 3


class _Shares:
    """This estimates the share of one source's spans, or of the gold's, that are right, by type.

    A type has few spans in a small dev set. So it gets the source's usual share, as far as its 95% interval allows.
    """

    def __init__(self, right: Counter[str], totals: Counter[str]) -> None:
        def pooled(labels: Collection[str]) -> float:
            hits, count = (sum(counts[label] for label in labels) for counts in (right, totals))
            return (hits + PRIOR_SPANS * PRIOR_SHARE) / (count + PRIOR_SPANS)

        intervals = {label: wilson_interval(right[label], count) for label, count in totals.items()}
        overall = pooled(intervals)
        # One broken type must not lower the others.
        self.usual = pooled([label for label, (_, high) in intervals.items() if high >= overall])
        self.by_type = {label: min(max(self.usual, low), high) for label, (low, high) in intervals.items()}

    def of(self, label: str) -> float:
        return self.by_type.get(label, self.usual)


class SourceTrust:
    """This measures each source's precision and recall by type, on the labelled texts that it has labelled too."""

    def __init__(self, judged: Iterable[tuple[Record, Proposals]]) -> None:
        self.texts = Counter[str]()
        right, proposed, expected = (defaultdict[str, Counter[str]](Counter) for _ in range(3))
        for record, proposals in judged:
            for source, spans in () if record.unknown else proposals.items():
                self.texts[source] += 1
                right[source].update(span.label for span in set(spans) & set(record.spans))
                proposed[source].update(span.label for span in spans)
                expected[source].update(span.label for span in record.spans)
        self._precisions = cache(lambda source: _Shares(right[source], proposed[source]))
        self._recalls = cache(lambda source: _Shares(right[source], expected[source]))

    def precision(self, source: str, label: str) -> float:
        return self._precisions(source).of(label)

    def recall(self, source: str, label: str) -> float:
        return self._recalls(source).of(label)

    def vote(self, proposals: Proposals) -> tuple[Span, ...]:
        """Return the spans that win a vote. The clearer win stands where two overlap.

        A source votes for its spans by its precision on their type, and against the others' by its recall. So one that
        finds little, but rightly, adds spans and takes none away. The weight is the square of the odds, since weak
        sources share their mistakes, and together should not outvote a good one.
        """

        def margin(span: Span) -> float:
            shares = (
                (1, self.precision(source, span.label)) if span in spans else (-1, self.recall(source, span.label))
                for source, spans in proposals.items()
            )
            return sum(sign * (share / (1 - share)) ** 2 for sign, share in shares)

        kept: list[Span] = []
        margins = {span: margin(span) for spans in proposals.values() for span in spans}
        for span in sorted(margins, key=margins.__getitem__):
            if margins[span] > 0:
                kept = overlay(kept, [span])
        return tuple(kept)

    def disagreement(self, proposals: Proposals) -> float:
        """Return, from 0 to 1, how surely one source is right about a span that another would hardly have missed."""
        return max(
            (
                self.precision(one, span.label) * self.recall(other, span.label)
                for one, other in permutations(proposals, 2)
                for span in set(proposals[one]) - set(proposals[other])
            ),
            default=0.0,
        )


def conflict_share(source: str, texts: Iterable[Proposals], *, others: Collection[str]) -> float | None:
    """Return the share of a source's spans that a different span of another overlaps, or None if it has no span."""
    conflicts = [
        any(
            rival != span and rival.start < span.end and span.start < rival.end
            for name in proposals.keys() & others
            for rival in proposals[name]
        )
        for proposals in texts
        for span in proposals.get(source, ())
    ]
    return sum(conflicts) / len(conflicts) if conflicts else None
