"""This module trains a seed model with no gold: matches in raw queries are partial labels, and the rest is unknown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from weaksup.dictionary.matching import Dictionary
from weaksup.dictionary.paths import is_trivial, plain_path
from weaksup.dictionary.rules import rule_spans
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.spans import Entry, Record, overlay
from weaksup.tagger_specs import tagger_spec
from weaksup.taggers.examples import BatchSource, Example
from weaksup.tokens import Match, Token, fold, token_range, tokenize
from weaksup.training.augmentation import Augmenter
from weaksup.training.material import BATCH_SIZE, Material

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger
    from weaksup.training.trainer import Trainer

STEPS = 200
# Then nearly every token has a label, so there is more to learn.
STEPS_WITH_PHRASES = 600
# A single word that is in more of the queries than this is likelier a function word than a name.
COMMON_SHARE = 0.03
COMMON_COUNT = 20

Words = tuple[str, ...]


def train_on_matches(tagger: "Tagger", material: Material, trainer: "Trainer") -> None:
    if tagger_spec(tagger.name).why_no_paths:
        raise WeaksupError(
            "The tagger {tagger} cannot learn from partial labels, so it needs gold.", tagger=tagger.name
        )
    augmenter = Augmenter(material, trainer.random)
    matched = trusted_matches(material.raw, material.entries, augmenter.dictionary)
    phrases = Dictionary(Entry(text, "") for text in material.phrases) if material.phrases else None
    trainer.run(
        Message("Dictionary matches as partial labels"),
        tagger,
        tagger.step_multiplier * (STEPS_WITH_PHRASES if phrases else STEPS),
        BatchSource(matched, BATCH_SIZE // 2, lambda record: partly_labelled(record, phrases), use_all=False),
        BatchSource(
            matched, BATCH_SIZE // 2, lambda record: partly_labelled(augmenter.swap(record), phrases), use_all=False
        ),
    )


def partly_labelled(record: Record, phrases: Dictionary | None = None) -> Example:
    """Mark unlabelled tokens as unknown: all of them or, as in AutoNER (Shang et al. 2018), those in `phrases`."""
    example = Example.of(record)
    known = {position for span in record.spans for position in range(*token_range(example.tokens, span))}
    ranges = [(0, len(example.tokens))] if phrases is None else [match[:2] for match in phrases.matches(example.tokens)]
    return replace(example, unknown=sorted({index for bounds in ranges for index in range(*bounds)} - known))


def trusted_matches(texts: Sequence[str], entries: Iterable[Entry], dictionary: Dictionary) -> list[Record]:
    """Return the texts with their maximum matches, less those that are probably accidents, and their rules' spans.

    With no gold, only the dictionary can judge: a text's likely type is that of most entries that contain it.
    """
    containing: dict[Words, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        tokens = tokenize(entry.text)
        for words in {_words(tokens, match) for match in dictionary.matches(tokens)}:
            containing[words][entry.type] += 1
    tokenized = [tokenize(text) for text in texts]
    seen_in = Counter(word for tokens in tokenized for word in {fold(token.text) for token in tokens})
    common = max(COMMON_COUNT, COMMON_SHARE * len(texts))

    def trusted(tokens: Sequence[Token], match: Match) -> Match | None:
        words = _words(tokens, match)
        joined, votes = "".join(words), containing[words]
        label = max(match.types, key=votes.__getitem__)
        if is_trivial(joined) or votes[label] < max(votes.values()) or (len(words) == 1 and seen_in[joined] > common):
            return None
        return match._replace(types=(label,))

    records = []
    for text, tokens in zip(texts, tokenized, strict=True):
        path = plain_path([kept for match in dictionary.matches(tokens) if (kept := trusted(tokens, match))])
        spans = overlay((match.as_span(tokens) for match in path), rule_spans(dictionary.rules, text))
        records.append(Record(text, tuple(spans)))
    return records


def _words(tokens: Sequence[Token], match: Match) -> Words:
    return tuple(fold(token.text) for token in tokens[match.first : match.stop])
