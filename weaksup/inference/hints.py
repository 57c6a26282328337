"""Hints are dictionary matches as token features: for each type, the roles that a token has in its matches."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from weaksup.tags import TagSet
from weaksup.tokenized import FloatArray, IntArray
from weaksup.tokens import Match

HintFeatures = NDArray[np.bool_]

# A token's place in a match. Short matches are kept apart, being so often accidental.
ALONE, FIRST_OF_TWO, LAST_OF_TWO, FIRST, MIDDLE, LAST = range(6)
PLACES = 6
# The same again for a match that lies inside a longer one.
ROLES = 2 * PLACES
# The optimiser gives both one learning rate; these scales slow the embedding and speed up the bonus.
EMBEDDING_SCALE = 0.2
BONUS_SCALE = 4.0


def hint_features(rows: Sequence[Sequence[Match]], offsets: IntArray, labels: Sequence[str]) -> HintFeatures:
    """Return each token's hint features; shape (tokens, labels * roles)."""
    width = len(labels) * ROLES
    column_of = {label: index * ROLES for index, label in enumerate(labels)}
    features = np.zeros((offsets[-1], width), bool)
    cells = [
        (first + position) * width + column_of[label] + role
        for first, matches in zip(offsets.tolist(), rows, strict=False)
        if matches
        for match, position, role in _roles(matches)
        for label in match.types
        if label in column_of
    ]
    features.flat[cells] = True
    return features


def bonus_layout(tagset: TagSet) -> FloatArray:
    """Return the scale of each feature's bonus on the tag that it suggests, and 0 elsewhere; shape (features, tags)."""
    firsts, lasts = (ALONE, FIRST_OF_TWO, FIRST), (ALONE, LAST_OF_TWO, LAST)
    steps = [tagset.step(role % PLACES in firsts, role % PLACES in lasts) for role in range(ROLES)]
    tags = [begin + step for begin in range(1, len(tagset), tagset.tags_per_label) for step in steps]
    return np.float32(BONUS_SCALE) * np.eye(len(tagset), dtype=np.float32)[tags]


def _roles(matches: Sequence[Match]) -> Iterator[tuple[Match, int, int]]:
    max_stop = 0
    for match in sorted(matches, key=lambda match: (match.first, -match.stop)):
        is_inside, max_stop = match.stop <= max_stop, max(max_stop, match.stop)
        places = {1: [ALONE], 2: [FIRST_OF_TWO, LAST_OF_TWO]}.get(match.length)
        for offset, place in enumerate(places or [FIRST, *[MIDDLE] * (match.length - 2), LAST]):
            yield match, match.first + offset, place + PLACES * is_inside
