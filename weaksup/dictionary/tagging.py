"""This module uses the dictionary as a tagger of its own."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from weaksup.dictionary.fusion import Finding, Prediction, apply_rules
from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.paths import plain_path, repaired_path
from weaksup.tokens import Match, Token, token_range

if TYPE_CHECKING:
    from weaksup.engine import Engine


def tag_by_matching(dictionary: Dictionary, texts: Sequence[str]) -> list[Prediction]:
    """Tag by bidirectional maximum matching. An ambiguous entry takes its most frequent type."""
    from weaksup.tokenized import Tokenized

    text = Tokenized(texts)
    return [
        Prediction(_findings(plain_path(matches), text.tokens(row)) if matches else ())
        for row, matches in enumerate(dictionary.matches_in(text))
    ]


def tag_by_repaired_matching(dictionary: Dictionary, texts: Sequence[str], segmenter: "Engine") -> list[Prediction]:
    """Tag by matching that respects the boundaries which the segmenter's CRF finds, then apply the rules."""
    tagged = []
    for batch in segmenter.tag_batches(texts):
        for row, matches in enumerate(dictionary.matches_in(batch.text)):
            tokens = batch.text.tokens(row)
            path = repaired_path(matches, (token_range(tokens, span) for span in batch.predictions[row]), tokens)
            tagged.append(Prediction(apply_rules(_findings(path, tokens), dictionary, batch.text.texts[row])))
    return tagged


def _findings(path: Iterable[Match], tokens: Sequence[Token]) -> tuple[Finding, ...]:
    return tuple(Finding(match.as_span(tokens), "dictionary", None) for match in path)
