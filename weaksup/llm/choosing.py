"""This module chooses the texts whose labels would teach a model most."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping

from weaksup.dictionary.fusion import Prediction
from weaksup.tokens import fold, tokenize


def most_instructive(predictions: Mapping[str, Prediction], labelled: Iterable[str], count: int) -> list[str]:
    """Return texts that the model doubts, and whose words are common in the others but rare in the `labelled`."""
    texts = list(predictions)
    words = [_words(text) for text in texts]
    frequency = Counter(word for group in words for word in group)
    seen = Counter(word for text in labelled for word in _words(text))

    def loss(index: int) -> float:
        novelty = math.fsum(math.log1p(frequency[word]) / (1 + seen[word]) for word in words[index])
        return -(1 - predictions[texts[index]].confidence) * novelty

    # A text's worth only falls as others are chosen, so it is computed again only when it comes to the top.
    heap, chosen = sorted((loss(index), index) for index in range(len(texts))), list[str]()
    while heap and len(chosen) < count:
        earlier, index = heapq.heappop(heap)
        if (now := loss(index)) > earlier:
            heapq.heappush(heap, (now, index))
        else:
            chosen.append(texts[index])
            seen.update(words[index])
    return chosen


def _words(text: str) -> set[str]:
    return {token.text for token in tokenize(fold(text))}
