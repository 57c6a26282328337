"""Mining a click log: a query's phrases are the stretches that explain why its documents were clicked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import sqrt

from weaksup.formats.clicks import Click
from weaksup.mining import Candidate, Usage
from weaksup.mining.segmentation import Stretch, best_segments
from weaksup.tokenized import memoize
from weaksup.tokens import Token, fold, tokenize

MOST_PHRASES = 4
MAX_QUERY_TOKENS = 64
MAX_PHRASE_TOKENS = 16
USAGES_KEPT = 4
# Above 1, so that a match is worth more whole than in pieces.
LENGTH_POWER = 1.2
# A phrase with this many clicks has half the score that its fields and its boundaries would give it.
HALF_TRUST = 3.0

_folded = memoize(fold)


@dataclass
class ClickPhrase:
    """`fields` is its click distribution, which adds up to 1. `fill` is how much of a field's value it usually is."""

    text: str
    clicks: float = 0
    fill: float = 0
    fields: dict[str, float] = field(default_factory=dict)
    usages: list[Usage] = field(default_factory=list)

    def as_candidate(self, types: Mapping[str, str]) -> Candidate | None:
        """With the type whose fields take most of its clicks, if any of them has one."""
        shares: dict[str, float] = defaultdict(float)
        for name in self.fields.keys() & types.keys():
            shares[types[name]] += self.fields[name]
        if not shares:
            return None
        label = max(sorted(shares), key=shares.__getitem__)
        # One query can match by chance, however many clicks it has.
        trust = self.clicks / (self.clicks + HALF_TRUST) * max(1, len(self.usages)) / USAGES_KEPT
        score = shares[label] * sqrt(self.fill) * trust
        return Candidate(self.text, label, score, max(1, round(self.clicks)), tuple(self.usages))


def click_phrases(
    clicks: Iterable[Click], progress: Callable[[int, int], None] = lambda done, total: None
) -> list[ClickPhrase]:
    """The most clicked first."""
    by_query: dict[str, list[Click]] = defaultdict(list)
    for click in clicks:
        if click.clicks > 0:
            by_query[fold(click.query)].append(click)
    phrases: dict[str, ClickPhrase] = {}
    for done, rows in enumerate(by_query.values()):
        progress(done, len(by_query))
        total = sum(row.clicks for row in rows)
        for usage, spelled, fields, fill in _segmented(rows):
            phrase = phrases.setdefault(spelled, ClickPhrase(usage.phrase))
            phrase.clicks += total * sum(fields.values())
            phrase.fill += total * fill
            for name, share in fields.items():
                phrase.fields[name] = phrase.fields.get(name, 0) + total * share
            phrase.usages += [usage] * (len(phrase.usages) < USAGES_KEPT)
    for phrase in phrases.values():
        phrase.fill /= phrase.clicks
        phrase.fields = {name: count / phrase.clicks for name, count in phrase.fields.items()}
    return sorted(phrases.values(), key=lambda phrase: -phrase.clicks)


def _segmented(rows: Sequence[Click]) -> Iterator[tuple[Usage, str, dict[str, float], float]]:
    """Each phrase of one query, with the share of the query's clicks that it explains in each field, and its fill."""
    text = rows[0].query
    tokens = tokenize(text)[:MAX_QUERY_TOKENS]
    words = [_folded(token.text) for token in tokens]
    has_rates = all(row.impressions for row in rows)
    weights = [row.clicks / (row.impressions or 1) if has_rates else row.clicks for row in rows]
    values: dict[Stretch, float] = defaultdict(float)
    fills: dict[Stretch, float] = defaultdict(float)
    fields: dict[Stretch, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row, weight in zip(rows, weights, strict=True):
        weight /= sum(weights)
        for stretch, by_field in _matches(words, row.fields).items():
            # A field's weight is how nearly the phrase is its whole value: a dish, rather than part of a name.
            fill = max(by_field.values())
            values[stretch] += (stretch[1] - stretch[0]) ** LENGTH_POWER * weight * sqrt(fill)
            fills[stretch] += weight * fill
            for name, own in by_field.items():
                fields[stretch][name] += weight * own / sum(by_field.values())
    allowed = {stretch: value for stretch, value in values.items() if _could_be_name(tokens[slice(*stretch)])}
    for first, stop in best_segments(allowed, MOST_PHRASES):
        usage = Usage(text, tokens[first].start, tokens[stop - 1].end)
        yield usage, " ".join(words[first:stop]), fields[first, stop], fills[first, stop]


def _matches(words: Sequence[str], fields: Mapping[str, Sequence[str]]) -> dict[Stretch, dict[str, float]]:
    """The stretches of a query that a document holds: for each field, the most of a value that the stretch is."""
    found: dict[Stretch, dict[str, float]] = defaultdict(dict)
    for name, values in fields.items():
        for spelled, length in map(_spelled, values):
            for first in range(len(words)):
                sought = " "
                for stop in range(first + 1, min(len(words), first + MAX_PHRASE_TOKENS) + 1):
                    sought += words[stop - 1] + " "
                    if sought not in spelled:
                        break
                    found[first, stop][name] = max((stop - first) / length, found[first, stop].get(name, 0))
    return found


@lru_cache(maxsize=200_000)
def _spelled(value: str) -> tuple[str, int]:
    """With a space around every word, so that a search for a string finds only whole words."""
    words = [_folded(token.text) for token in tokenize(value)]
    return f" {' '.join(words)} ", len(words)


def _could_be_name(tokens: Sequence[Token]) -> bool:
    first, last = tokens[0], tokens[-1]
    has_letter = any(token.text[0].isalpha() for token in tokens)
    return (
        has_letter
        and last.end - first.start > 1
        and first.text[0].isalnum()
        and (last.text[0].isalnum() or last.text in ")）")
    )


def likely_types(phrases: Iterable[ClickPhrase], known: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each field that it can tell: the type that most of its phrases have in the dictionary, by folded text."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for phrase in phrases:
        votes[max(phrase.fields, key=phrase.fields.__getitem__)].update(known.get(fold(phrase.text), ()))
    tops = {name: some.most_common(1)[0] for name, some in votes.items() if some}
    return {name: label for name, (label, count) in tops.items() if count >= max(3, 0.6 * votes[name].total())}
