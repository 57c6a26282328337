"""This module has the CRF's compiled dynamic programs for inference, over many concatenated texts.

`emissions` is (tokens, tags), and text i has tokens `offsets[i]` up to `offsets[i + 1]`.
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
    """Return the best tag of each token, by Viterbi decoding."""
    count, tags = emissions.shape
    best = np.empty_like(emissions)  # the score of the best path to each tag
    path = np.empty(count, np.int64)
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        for token in range(first, stop):
            current = best[token]
            for tag in range(tags):
                current[tag] = transitions[tags, tag] if token == first else np.float32(-1e30)
            for previous in range(0 if token == first else tags):
                prefix, outgoing = best[token - 1, previous], transitions[previous]
                for tag in range(tags):
                    current[tag] = max(current[tag], prefix + outgoing[tag])
            for tag in range(tags):
                current[tag] += emissions[token, tag]
        after = tags
        for token in range(stop - 1, first - 1, -1):
            chosen = 0
            for tag in range(1, tags):
                if best[token, tag] + transitions[tag, after] > best[token, chosen] + transitions[chosen, after]:
                    chosen = tag
            path[token] = after = chosen
    return path


@_compiled
def log_ratios(
    emissions: FloatArray, offsets: IntArray, transitions: FloatArray, path: IntArray, spans: IntArray, end_shift: int
) -> Doubles:
    """Return, for each span, how much the path's score changes if it replaces the spans that it touches."""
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
        for token in range(low, high):
            tag = begin + (token > first) + end_shift * (token == stop - 1) if first <= token < stop else OUTSIDE
            changes[index] += np.float64(transitions[new, tag]) + emissions[token, tag]
            changes[index] -= np.float64(transitions[old, path[token]]) + emissions[token, path[token]]
            old, new = path[token], tag
        following = border if high == offsets[row + 1] else path[high]
        changes[index] += transitions[new, following] - transitions[old, following]
    return changes


def probabilities(
    emissions: FloatArray, offsets: IntArray, transitions: FloatArray, path: IntArray, spans: IntArray, end_shift: int
) -> tuple[Doubles, Doubles]:
    """Return the probability of each text's whole path, and the marginal probability of exactly each span."""
    # The floor keeps a path possible where the only tag with any weight is an impossible one.
    shifted = np.maximum(emissions - emissions.max(1, keepdims=True), -500, dtype=np.float64)
    return _forward_backward(np.exp(shifted), offsets, np.exp(transitions, dtype=np.float64), path, spans, end_shift)


@_compiled
def _forward_backward(
    weights: Doubles, offsets: IntArray, odds: Doubles, path: IntArray, spans: IntArray, end_shift: int
) -> tuple[Doubles, Doubles]:
    """Run forward-backward on products, not logs. Each token's `weights` are scaled so that its forward sum is 1."""
    tags = weights.shape[1]
    forward, backward = np.zeros_like(weights), np.zeros_like(weights)
    whole = np.ones(len(offsets) - 1)
    for row in range(len(whole)):
        first, stop = offsets[row], offsets[row + 1]
        for token in range(first, stop):
            current, total = forward[token], 0.0
            for previous in range(0 if token == first else tags):
                prefix, outgoing = forward[token - 1, previous], odds[previous]
                for tag in range(tags):
                    current[tag] += prefix * outgoing[tag]
            for tag in range(tags):
                weights[token, tag] *= odds[tag, tags] if token == stop - 1 else 1.0
                current[tag] = (odds[tags, tag] if token == first else current[tag]) * weights[token, tag]
                total += current[tag]
            for tag in range(tags):
                current[tag] /= total
                weights[token, tag] /= total
            whole[row] *= odds[tags if token == first else path[token - 1], path[token]] * weights[token, path[token]]
        for token in range(stop - 1, first - 1, -1):
            for tag in range(tags):
                total = 1.0 if token == stop - 1 else 0.0
                for following in range(0 if token == stop - 1 else tags):
                    total += odds[tag, following] * weights[token + 1, following] * backward[token + 1, following]
                backward[token, tag] = total

    marginals = np.empty(len(spans))
    for index in range(len(spans)):
        row, first, stop, begin = spans[index]
        last, inside = begin + end_shift * (stop == first + 1), begin + 1
        prob = forward[first, last]
        for token in range(first + 1, stop):
            tag = inside + end_shift * (token == stop - 1)
            prob, last = prob * odds[last, tag] * weights[token, tag], tag
        leaving = backward[stop - 1, last]
        if stop < offsets[row + 1]:  # the span must not go on
            leaving -= odds[last, inside] * weights[stop, inside] * backward[stop, inside]
        marginals[index] = min(1.0, max(0.0, prob * leaving))
    return np.minimum(whole, 1.0), marginals
