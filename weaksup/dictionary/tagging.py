"""The dictionary as a tagger of its own."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from weaksup.dictionary.fusion import Finding, Prediction, ruled
from weaksup.dictionary.matching import Dictionary, Match
from weaksup.dictionary.paths import plain_path, repaired_path
from weaksup.tokens import Token, token_range, tokenize

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger


def tag_plainly(dictionary: Dictionary, texts: Iterable[str]) -> list[Prediction]:
    """Bidirectional maximum matching. An ambiguous entry takes its most frequent type."""
    return [Prediction(_findings(plain_path(dictionary.matches(tokens)), tokens)) for tokens in map(tokenize, texts)]


def tag_with_repairs(dictionary: Dictionary, texts: Sequence[str], segmenter: "Tagger") -> list[Prediction]:
    """Matching that respects the boundaries which the segmenter's CRF finds, and then the rules."""
    tagged = []
    for text, segments in zip(texts, segmenter.predict(texts), strict=True):
        tokens = tokenize(text)
        path = repaired_path(dictionary.matches(tokens), (token_range(tokens, span) for span in segments), tokens)
        tagged.append(Prediction(ruled(_findings(path, tokens), dictionary, text)))
    return tagged


def _findings(path: Iterable[Match], tokens: Sequence[Token]) -> tuple[Finding, ...]:
    return tuple(Finding(match.as_span(tokens), "dictionary", None) for match in path)
