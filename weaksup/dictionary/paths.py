"""This module chooses a non-overlapping path through a text's overlapping matches."""

import math
from collections.abc import Iterable, Sequence

from weaksup.tokens import Match, Token

# A token that the segmenter left outside outweighs a one-token match, but two of them not a two-token match.
LONE_TOKEN_WEIGHT = 1.5
# Over 2, so that two entries which the segmenter separates outweigh the one entry that joins them.
AGREEMENT_FACTOR = 2.5
# Frequency only settles near ties: its part of a weight stays below this.
MAX_FREQUENCY_WEIGHT = 0.4


def is_trivial(text: str) -> bool:
    """Tell whether the text is a single character or number, which matches by accident."""
    return len(text) < 2 or not any(map(str.isalpha, text))


def plain_path(matches: Sequence[Match]) -> list[Match]:
    """Run maximum matching from the left and from the right. The path with fewer pieces wins, then frequency."""
    forward = _greedy(sorted(matches, key=lambda match: (match.first, -match.length)))
    backward = _greedy(sorted(matches, key=lambda match: (-match.stop, -match.length)))[::-1]

    def rank(path: list[Match]) -> tuple[int, float]:
        return sum(match.length - 1 for match in path), sum(math.log1p(match.frequency) for match in path)

    return max(backward, forward, key=rank)


def _greedy(matches: Iterable[Match]) -> list[Match]:
    path: list[Match] = []
    for match in matches:
        if not path or match.first >= path[-1].stop or match.stop <= path[-1].first:
            path.append(match)
    return path


def repaired_path(
    matches: Sequence[Match], terms: Iterable[tuple[int, int]], tokens: Sequence[Token], *, lone_words: bool = False
) -> list[Match]:
    """Return the matches on the heaviest path through one lattice of the matches and a segmenter's terms.

    A term is a range of the tokens. A piece weighs its length squared, so a name that the
    dictionary lacks is not cut apart by the entries inside it; a match that is also a term weighs much more.
    `lone_words` lets one-word matches through where the segmenter saw nothing, for a caller that judges them.
    """
    terms = set(terms)
    in_terms = {position for first, stop in terms for position in range(first, stop)}
    incoming: list[list[tuple[int, float, Match | None]]] = [[] for _ in range(len(tokens) + 1)]
    for position, token in enumerate(tokens):
        is_weighted = position not in in_terms and (not lone_words or is_trivial(token.text))
        incoming[position + 1].append((position, LONE_TOKEN_WEIGHT if is_weighted else 0, None))
    for first, stop in terms:
        incoming[stop].append((first, (stop - first) ** 2, None))
    for match in matches:
        popularity = MAX_FREQUENCY_WEIGHT * (1 - 1 / math.log(math.e + match.frequency))
        weight = match.length**2 * (AGREEMENT_FACTOR if (match.first, match.stop) in terms else 1) + popularity
        incoming[match.stop].append((match.first, weight, match))

    best: list[tuple[float, int, Match | None]] = [(0, 0, None)]  # to each position: weight, previous position, match
    for edges in incoming[1:]:
        best.append(
            max(((best[first][0] + weight, first, match) for first, weight, match in edges), key=lambda step: step[0])
        )
    path, position = [], len(tokens)
    while position:
        _, position, taken = best[position]
        if taken:
            path.append(taken)
    return path[::-1]
