"""This module finds spans in a text when another tool gave them on an inexact copy of it, or with no offsets."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from weaksup.errors import WeaksupError, quoted
from weaksup.spans import Record, Span, checked_spans
from weaksup.tokens import Token, fold, token_range, tokenize

# A copy that shares less with the text than this is some other text.
MIN_SIMILARITY = 0.8
MIN_SPAN_SIMILARITY = 0.6
# More new letters in a row than this are a word that was added, not a mended typo.
MAX_ADDED_LETTERS = 3
# Comparing takes time in the square of the length, so beyond this only case, width and spacing may differ.
MAX_INEXACT_LENGTH = 1_000


def transfer(copy: Record, text: str) -> tuple[Span, ...] | None:
    """Return the copy's spans on `text`, or None if they have no sure place there.

    The copy may differ in case, width and spacing, and by a few characters, as when an LLM mends a typo.
    """
    if copy.text == text:
        return copy.spans
    ours, theirs = tokenize(text), tokenize(copy.text, copy.spans)
    (our_letters, owners), (their_letters, their_owners) = _letters(ours), _letters(theirs)
    starts, ends = _common_edges(their_letters, our_letters)
    spans = []
    for span in copy.spans:
        first, stop = token_range(theirs, span)
        positions = [at for at, owner in enumerate(their_owners) if first <= owner < stop]
        start, end = (starts.get(positions[0]), ends.get(positions[-1] + 1)) if positions else (None, None)
        if start is None or end is None or start >= end:
            return None
        if _similarity(their_letters[positions[0] : positions[-1] + 1], our_letters[start:end]) < MIN_SPAN_SIMILARITY:
            return None
        spans.append(Span(ours[owners[start]].start, ours[owners[end - 1]].end, span.label))
    with suppress(WeaksupError):  # two spans have grown into one token
        return checked_spans(text, spans) if starts else None
    return None


def _similarity(left: str, right: str) -> float:
    return 1 if left == right else SequenceMatcher(None, left, right, autojunk=False).ratio()


def _letters(tokens: Sequence[Token]) -> tuple[str, list[int]]:
    """Return the tokens' folded characters, and the token that each belongs to."""
    words = [fold(token.text) for token in tokens]
    return "".join(words), [index for index, word in enumerate(words) for _ in word]


def _common_edges(copy: str, original: str) -> tuple[dict[int, int], dict[int, int]]:
    """Map the places where a span may start and end in the copy to those in the original. With no likeness, none."""
    blocks = [("equal", 0, len(copy), 0, len(original))]
    if copy != original:
        if max(len(copy), len(original)) > MAX_INEXACT_LENGTH:
            return {}, {}
        matcher = SequenceMatcher(None, copy, original, autojunk=False)
        blocks = list(matcher.get_opcodes())
        added = max(stop - first - (our_stop - our_first) for _, first, stop, our_first, our_stop in blocks)
        if matcher.ratio() < MIN_SIMILARITY or added > MAX_ADDED_LETTERS:
            return {}, {}
    starts, ends = dict[int, int](), dict[int, int]()
    for _, first, stop, our_first, our_stop in blocks:
        if stop - first == our_stop - our_first:
            starts |= dict(zip(range(first, stop), range(our_first, our_stop), strict=True))
            ends |= dict(zip(range(first + 1, stop + 1), range(our_first + 1, our_stop + 1), strict=True))
        elif stop > first:
            starts[first], ends[stop] = our_first, our_stop
    return starts, ends


def locate(text: str, mentions: Iterable[tuple[str, str]]) -> list[Span]:
    """Return a span for each place where a (mention, label) stands as whole tokens. The longer mention wins.

    A mention that is listed several times gives its labels to its places in turn.
    """
    labels: dict[str, list[str]] = {}
    for mention, label in mentions:
        labels.setdefault(_letters(tokenize(mention))[0], []).append(label)
    tokens = tokenize(text)
    letters, owners = _letters(tokens)
    edges = {0, len(letters), *(at for at in range(1, len(owners)) if owners[at] != owners[at - 1])}
    spans, taken = [], set[int]()
    for mention in sorted(labels, key=len, reverse=True):
        start, count, is_present = -1, 0, False
        while mention and (start := letters.find(mention, start + 1)) >= 0:
            end = start + len(mention)
            is_present |= {start, end} <= edges
            if {start, end} <= edges and taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                label = labels[mention][min(count, len(labels[mention]) - 1)]
                spans.append(Span(tokens[owners[start]].start, tokens[owners[end - 1]].end, label))
                count += 1
        if not is_present:
            raise WeaksupError("the span {mention} is not in the text as whole words", mention=quoted(mention))
    return spans
