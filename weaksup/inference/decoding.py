"""The CRF's dynamic programs for inference, compiled, over many texts that lie end to end.

`emissions` is (tokens, tags), and text i has tokens `edges[i]` up to `edges[i + 1]`.
`transitions` is (tags + 1, tags + 1): the score of going from one tag to the next, where the last row is the start of
a text and the last column its end.
A span is a row of four: its text, its first and stop token among all the tokens, and its begin tag.
`end_shift` is what its last token adds to its tag, as in `TagSet`.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from weaksup.tags import OUTSIDE
from weaksup.tokenized import FloatArray, IntArray

Doubles = NDArray[np.float64]

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "nsz", "reassoc", "contract"})


@_compiled
def best_paths(emissions: FloatArray, offsets: IntArray, transitions: FloatArray) -> IntArray:
    """Viterbi decoding: the tag of each token."""
    count, tags = emissions.shape
    best = np.empty_like(emissions)  # the score of the best way to each tag
    path = np.empty(count, np.int64)
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        for at in range(first, stop):
            here = best[at]
            for tag in range(tags):
                here[tag] = transitions[tags, tag] if at == first else np.float32(-1e30)
            for previous in range(0 if at == first else tags):
                so_far, onward = best[at - 1, previous], transitions[previous]
                for tag in range(tags):
                    here[tag] = max(here[tag], so_far + onward[tag])
            for tag in range(tags):
                here[tag] += emissions[at, tag]
        following = tags
        for at in range(stop - 1, first - 1, -1):
            chosen = 0
            for tag in range(1, tags):
                if best[at, tag] + transitions[tag, following] > best[at, chosen] + transitions[chosen, following]:
                    chosen = tag
            path[at] = following = chosen
    return path


@_compiled
def log_ratios(
    emissions: FloatArray, offsets: IntArray, transitions: FloatArray, path: IntArray, spans: IntArray, end_shift: int
) -> Doubles:
    """For each span, by how much the path's score changes if it replaces the spans that it touches."""
    border = emissions.shape[1]
    changes = np.zeros(len(spans))
    for index in range(len(spans)):
        row, first, stop, begin = spans[index]
        low, high = first, stop
        while path[low] != OUTSIDE and path[low] % 2 == 0:
            low -= 1
        while high < offsets[row + 1] and path[high] != OUTSIDE and path[high] % 2 == 0:
            high += 1
        old = new = border if low == offsets[row] else path[low - 1]
        for at in range(low, high):
            tag = begin + (at > first) + end_shift * (at == stop - 1) if first <= at < stop else OUTSIDE
            changes[index] += np.float64(transitions[new, tag]) + emissions[at, tag]
            changes[index] -= np.float64(transitions[old, path[at]]) + emissions[at, path[at]]
            old, new = path[at], tag
        following = border if high == offsets[row + 1] else path[high]
        changes[index] += transitions[new, following] - transitions[old, following]
    return changes


def probabilities(
    emissions: FloatArray, offsets: IntArray, transitions: FloatArray, path: IntArray, spans: IntArray, end_shift: int
) -> tuple[Doubles, Doubles]:
    """Of each text's path as a whole, and the marginal one of exactly each span."""
    # The floor keeps a way open where the only tag with any weight is an impossible one.
    lowered = np.maximum(emissions - emissions.max(1, keepdims=True), -500, dtype=np.float64)
    return _forward_backward(np.exp(lowered), offsets, np.exp(transitions, dtype=np.float64), path, spans, end_shift)


@_compiled
def _forward_backward(
    weights: Doubles, offsets: IntArray, odds: Doubles, path: IntArray, spans: IntArray, end_shift: int
) -> tuple[Doubles, Doubles]:
    """In products rather than logarithms. Each token's `weights` are scaled so that its forward sum is 1."""
    tags = weights.shape[1]
    forward, backward = np.zeros_like(weights), np.zeros_like(weights)
    whole = np.ones(len(offsets) - 1)
    for row in range(len(whole)):
        first, stop = offsets[row], offsets[row + 1]
        for at in range(first, stop):
            here, total = forward[at], 0.0
            for previous in range(0 if at == first else tags):
                so_far, onward = forward[at - 1, previous], odds[previous]
                for tag in range(tags):
                    here[tag] += so_far * onward[tag]
            for tag in range(tags):
                weights[at, tag] *= odds[tag, tags] if at == stop - 1 else 1.0
                here[tag] = (odds[tags, tag] if at == first else here[tag]) * weights[at, tag]
                total += here[tag]
            for tag in range(tags):
                here[tag] /= total
                weights[at, tag] /= total
            whole[row] *= odds[tags if at == first else path[at - 1], path[at]] * weights[at, path[at]]
        for at in range(stop - 1, first - 1, -1):
            for tag in range(tags):
                total = 1.0 if at == stop - 1 else 0.0
                for following in range(0 if at == stop - 1 else tags):
                    total += odds[tag, following] * weights[at + 1, following] * backward[at + 1, following]
                backward[at, tag] = total

    marginals = np.empty(len(spans))
    for index in range(len(spans)):
        row, first, stop, begin = spans[index]
        last, inside = begin + end_shift * (stop == first + 1), begin + 1
        chance = forward[first, last]
        for at in range(first + 1, stop):
            tag = inside + end_shift * (at == stop - 1)
            chance, last = chance * odds[last, tag] * weights[at, tag], tag
        leaving = backward[stop - 1, last]
        if stop < offsets[row + 1]:  # the span must not go on
            leaving -= odds[last, inside] * weights[stop, inside] * backward[stop, inside]
        marginals[index] = min(1.0, max(0.0, chance * leaving))
    return np.minimum(whole, 1.0), marginals
