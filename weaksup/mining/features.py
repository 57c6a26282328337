"""What tells a name from any other frequent sequence. Each family of features is a list of columns."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse, special, stats

from weaksup.mining.sequences import MAX_LENGTH, Sequences
from weaksup.mining.words import BREAK, Words
from weaksup.tokenized import FloatArray

Columns = Iterator[np.ndarray]
# Stop words are the corpus's own commonest, so that no language needs a list.
STOP_WORDS = 30


def features_of(found: Sequences, names: Sequence[str], is_known: np.ndarray) -> FloatArray:
    """Shape (sequences, features). A known name's row says nothing that it would not say if it were unknown."""
    families = [frequency(found), compactness(found), informativeness(found), completeness(found)]
    families += shape(found, names, is_known), company(found, is_known)
    return np.stack([column.astype(np.float32) for family in families for column in family], axis=1)


def untaught_scores(found: Sequences) -> np.ndarray:
    """From 0 to 1, where too few names are known to learn from: a name holds together, and is free on both sides."""
    freedom = np.minimum(_entropy(found.before), _entropy(found.after))
    ranks = stats.rankdata([next(compactness(found)), freedom], axis=1) / len(found)
    return np.asarray(ranks.prod(0))


def frequency(found: Sequences) -> Columns:
    yield found.lengths
    yield np.log(found.counts)
    yield np.log1p(found.frequencies / found.counts)


def compactness(found: Sequences) -> Columns:
    """PMI, t, chi-square and the likelihood ratio, at the cut where the two parts are likeliest to meet by chance."""
    total, seen, rows = len(found.words.numbers), found.counts.astype(float), np.arange(len(found))
    left, right = np.zeros((2, len(found)))
    for cut in range(MAX_LENGTH - 1):
        parts = seen[found.heads[:, cut]], seen[found.tails[rows, np.maximum(found.lengths - cut - 2, 0)]]
        is_weaker = (cut + 1 < np.maximum(found.lengths, 2)) & (parts[0] * parts[1] > left * right)
        left, right = np.where(is_weaker, parts, (left, right))
    observed = np.maximum([seen, left - seen, right - seen, total - left - right + seen], 0)
    expected = np.stack([one * other / total for one in (left, total - left) for other in (right, total - right)])
    yield np.log(seen / expected[0])
    yield np.arcsinh((seen - expected[0]) / np.sqrt(seen))
    yield np.log1p(((observed - expected) ** 2 / expected).sum(0))
    yield np.arcsinh(2 * special.rel_entr(observed, expected).sum(0))


def informativeness(found: Sequences) -> Columns:
    """With no part-of-speech tagger, how freely a word joins others stands for its class."""
    rarity = np.log(len(found.words.texts) / found.spread)
    is_stop = np.zeros(len(found))
    is_stop[np.argsort(-found.spread * (found.lengths == 1))[:STOP_WORDS]] = 1
    freedom = _entropy(found.before) + _entropy(found.after)
    for of_word in (rarity, is_stop, freedom):
        yield from _over_words(found, of_word)
    yield found.counts / found.spread


def completeness(found: Sequences) -> Columns:
    """Against the sequences that are one word shorter, and those that are one longer."""
    for chains, neighbours in ((found.heads, found.after), (found.tails, found.before)):
        yield found.counts / found.counts[_one_shorter(found, chains)]
        yield _entropy(neighbours)[_one_shorter(found, chains)]
        yield neighbours[:, BREAK + 1 :].max(axis=1).toarray() / found.counts
        yield neighbours[:, BREAK].toarray() / found.counts
        yield _entropy(neighbours)


def shape(found: Sequences, names: Sequence[str], is_known: np.ndarray) -> Columns:
    """How many other names begin as it does, end as it does, and hold its words."""
    listed = Words(names, found.vocabulary)
    begin, end, hold = np.zeros((3, len(found)))
    for length, (places, numbers) in enumerate(found.within(listed), 1):
        begin += np.bincount(numbers, listed.numbers[places - 1] == BREAK, len(found))
        end += np.bincount(numbers, listed.numbers[places + length] == BREAK, len(found))
        hold += np.bincount(np.unique(numbers << 32 | listed.rows[places]) >> 32, minlength=len(found))
    for chains, at_edge in ((found.heads, begin), (found.tails, end)):
        for part in (chains[:, 0], chains[:, 1], chains[:, -1]):
            others = np.maximum(at_edge[part] - is_known, 0)
            yield np.log1p(others)
            yield (others + 0.1) / (np.maximum(hold[part] - is_known, others) + 1)
            yield np.log((others + 0.1) / found.counts[part])
        yield is_known[_one_shorter(found, chains)] & (found.lengths > 1)
        yield (is_known[chains] * np.arange(1, MAX_LENGTH + 1) * (chains != chains[:, -1:])).max(1)
    words = _words_of(found)
    held = np.log((np.maximum(hold[words] - is_known[:, None], 0) + 0.1) / found.counts[words])
    yield held.min(1)
    yield held.mean(1, where=np.arange(MAX_LENGTH) < found.lengths[:, None])


def company(found: Sequences, is_known: np.ndarray) -> Columns:
    """How often the other sequences with its neighbours are known names."""
    for neighbours in (found.before, found.after):
        cells = neighbours.tocoo()
        shares = cells.data / found.counts[cells.row]
        known = shares * is_known[cells.row]
        by_names, by_all = (np.bincount(cells.col, weights)[cells.col] - weights for weights in (known, shares))
        usual = (is_known.sum() + 1) / (len(found) + 1)
        yield np.bincount(cells.row, shares * np.log((by_names + 10 * usual) / (by_all + 10)), len(found))


def _entropy(neighbours: sparse.csr_array) -> np.ndarray:
    """Each break counts as a different neighbour."""
    words, totals = neighbours[:, BREAK + 1 :], neighbours.sum(axis=1)
    words.data = special.xlogy(words.data, words.data)
    return np.asarray(np.log(totals) - words.sum(axis=1) / totals)


def _one_shorter(found: Sequences, chains: np.ndarray) -> np.ndarray:
    return np.asarray(chains[np.arange(len(found)), np.maximum(found.lengths - 2, 0)])


def _words_of(found: Sequences) -> np.ndarray:
    """Each word as a sequence, with the last one repeated; shape (sequences, MAX_LENGTH)."""
    return np.asarray(found.tails[found.heads, 0])


def _over_words(found: Sequences, values: np.ndarray) -> Columns:
    each = values[_words_of(found)]
    yield each[:, 0]
    yield each[:, -1]
    yield each.mean(1, where=np.arange(MAX_LENGTH) < found.lengths[:, None])
