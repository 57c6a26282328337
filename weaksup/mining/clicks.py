"""This module mines a click log. A query's phrases are the segments that explain why its documents were clicked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import sqrt

from weaksup.formats.clicks import Click
from weaksup.mining import Candidate, Usage
from weaksup.tokenized import memoize
from weaksup.tokens import Token, fold, tokenize

MAX_PHRASES = 4
MAX_QUERY_TOKENS = 64
MAX_PHRASE_TOKENS = 16
MAX_USAGES = 4
# Above 1, so that a match is worth more whole than in pieces.
LENGTH_POWER = 1.2
# A phrase with this many clicks has half the score that its fields and its boundaries would give it.
HALF_SCORE_CLICKS = 3.0
_folded = memoize(fold)
Segment = tuple[int, int]


@dataclass
class ClickPhrase:
    """`fields` is the phrase's click distribution, summing to 1. `fill` is how much of a field's value it covers."""

    text: str
    clicks: float = 0
    fill: float = 0
    fields: dict[str, float] = field(default_factory=dict)
    usages: list[Usage] = field(default_factory=list)

    def as_candidate(self, types: Mapping[str, str]) -> Candidate | None:
        """Return a candidate of the type whose fields take most of its clicks, or None if no field has a type."""
        shares: dict[str, float] = defaultdict(float)
        for name in self.fields.keys() & types.keys():
            shares[types[name]] += self.fields[name]
        if not shares:
            return None
        label = max(sorted(shares), key=shares.__getitem__)
        # One query can match by chance, however many clicks it has.
        confidence = self.clicks / (self.clicks + HALF_SCORE_CLICKS) * max(1, len(self.usages)) / MAX_USAGES
        score = shares[label] * sqrt(self.fill) * confidence
        return Candidate(self.text, label, score, max(1, round(self.clicks)), tuple(self.usages))


def click_phrases(
    clicks: Iterable[Click], progress: Callable[[int, int], None] = lambda done, total: None
) -> list[ClickPhrase]:
    """Return the phrases of a click log, the most clicked first."""
    by_query: dict[str, list[Click]] = defaultdict(list)
    for click in clicks:
        if click.clicks > 0:
            by_query[fold(click.query)].append(click)
    phrases: dict[str, ClickPhrase] = {}
    for done, rows in enumerate(by_query.values()):
        progress(done, len(by_query))
        total = sum(row.clicks for row in rows)
        for usage, key, fields, fill in _segment_query(rows):
            phrase = phrases.setdefault(key, ClickPhrase(usage.phrase))
            phrase.clicks += total * sum(fields.values())
            phrase.fill += total * fill
            for name, share in fields.items():
                phrase.fields[name] = phrase.fields.get(name, 0) + total * share
            phrase.usages += [usage] * (len(phrase.usages) < MAX_USAGES)
    for phrase in phrases.values():
        phrase.fill /= phrase.clicks
        phrase.fields = {name: count / phrase.clicks for name, count in phrase.fields.items()}
    return sorted(phrases.values(), key=lambda phrase: -phrase.clicks)


def _segment_query(rows: Sequence[Click]) -> Iterator[tuple[Usage, str, dict[str, float], float]]:
    """Yield each phrase of one query: its usage, folded text, share of the query's clicks by field, and fill."""
    text = rows[0].query
    tokens = tokenize(text)[:MAX_QUERY_TOKENS]
    words = [_folded(token.text) for token in tokens]
    has_rates = all(row.impressions for row in rows)
    weights = [row.clicks / (row.impressions or 1) if has_rates else row.clicks for row in rows]
    values: dict[Segment, float] = defaultdict(float)
    fills: dict[Segment, float] = defaultdict(float)
    fields: dict[Segment, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row, weight in zip(rows, weights, strict=True):
        weight /= sum(weights)
        for segment, by_field in _matches(words, row.fields).items():
            # A field's weight is how nearly the phrase is its whole value: a dish, rather than part of a name.
            fill = max(by_field.values())
            values[segment] += (segment[1] - segment[0]) ** LENGTH_POWER * weight * sqrt(fill)
            fills[segment] += weight * fill
            for name, field_fill in by_field.items():
                fields[segment][name] += weight * field_fill / sum(by_field.values())
    allowed = {segment: value for segment, value in values.items() if _could_be_name(tokens[slice(*segment)])}
    for first, stop in best_segments(allowed, MAX_PHRASES):
        usage = Usage(text, tokens[first].start, tokens[stop - 1].end)
        yield usage, " ".join(words[first:stop]), fields[first, stop], fills[first, stop]


def _matches(words: Sequence[str], fields: Mapping[str, Sequence[str]]) -> dict[Segment, dict[str, float]]:
    """Find the query's segments in a document. Return, by field, the largest share of a value that each covers."""
    matches: dict[Segment, dict[str, float]] = defaultdict(dict)
    for name, values in fields.items():
        for padded, length in map(_padded_words, values):
            for first in range(len(words)):
                needle = " "
                for stop in range(first + 1, min(len(words), first + MAX_PHRASE_TOKENS) + 1):
                    needle += words[stop - 1] + " "
                    if needle not in padded:
                        break
                    matches[first, stop][name] = max((stop - first) / length, matches[first, stop].get(name, 0))
    return matches


@lru_cache(maxsize=200_000)
def _padded_words(value: str) -> tuple[str, int]:
    """Return the folded words, each between spaces so that a search finds only whole words, and their count."""
    words = [_folded(token.text) for token in tokenize(value)]
    return f" {' '.join(words)} ", len(words)


def _could_be_name(tokens: Sequence[Token]) -> bool:
    first, last = tokens[0], tokens[-1]
    has_letter = any(token.text[0].isalpha() for token in tokens)
    has_clean_ends = first.text[0].isalnum() and (last.text[0].isalnum() or last.text in ")）")
    return has_letter and has_clean_ends and last.end - first.start > 1


def likely_types(phrases: Iterable[ClickPhrase], known: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Guess each field's type from its phrases' types in `known`, which is keyed by folded text. Skip unclear ones."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for phrase in phrases:
        votes[max(phrase.fields, key=phrase.fields.__getitem__)].update(known.get(fold(phrase.text), ()))
    tops = {name: counts.most_common(1)[0] for name, counts in votes.items() if counts}
    return {name: label for name, (label, count) in tops.items() if count >= max(3, 0.6 * votes[name].total())}


def best_segments(values: Mapping[Segment, float], limit: int) -> list[Segment]:
    """Solve the integer program: maximise the sum of value[s] x[s], with each x[s] 0 or 1, no token in two chosen
    segments (first, stop), and at most `limit` chosen.

    Segments lie on a line, so dynamic programming is exact, and far quicker than a general solver.
    """
    ending_at: dict[int, list[int]] = defaultdict(list)
    for first, stop in values:
        ending_at[stop].append(first)
    # best[stop][count]: the greatest sum of at most `count` segments within the first `stop` tokens, and which.
    best: list[list[tuple[float, tuple[Segment, ...]]]] = [[(0.0, ())] * (limit + 1)]
    for stop in range(1, max(ending_at, default=0) + 1):
        row = list(best[-1])
        for first in ending_at.get(stop, ()):
            value = values[first, stop]
            for count, (total, chosen) in enumerate(best[first][:-1], 1):
                if total + value > row[count][0]:
                    row[count] = total + value, (*chosen, (first, stop))
        best.append(row)
    return list(best[-1][-1][1])
