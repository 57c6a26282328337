"""The other ways in which people type an entry: with a typo, other spacing or punctuation, or a short form."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from weaksup.tokenized import Tokenized, split_at
from weaksup.tokens import CJK_CHARACTER

# Shorter words are one letter away from too many others.
MIN_TYPO_LENGTH = 4
MAX_TYPO_LENGTH = 30
# An ending that so many of a type's entries share is generic, and people leave it out: 市 in 杭州市.
MIN_ENDING_SHARE = 0.05
MIN_ENDING_COUNT = 5
ENDING_TOKENS = (1, 2)


def variants(texts: Sequence[str], types: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield each variant of the folded `texts`, after the index of the text that it comes from."""
    tokenized = Tokenized(texts)
    rows, totals = split_at(tokenized.words, tokenized.offsets), Counter(types)
    endings = Counter(
        (label, *words[-size:])
        for label, words in zip(types, rows, strict=True)
        for size in ENDING_TOKENS
        if len(words) > size
    )
    for index, (label, words) in enumerate(zip(types, rows, strict=True)):
        found = set(_respellings(words))
        for size in ENDING_TOKENS:
            is_generic = endings[label, *words[-size:]] >= max(MIN_ENDING_COUNT, MIN_ENDING_SHARE * totals[label])
            if is_generic and len("".join(words[:-size])) > 1:
                found.add(" ".join(words[:-size]))
        yield from ((index, text) for text in sorted(found - {" ".join(words), ""}))


def _respellings(words: Sequence[str]) -> Iterator[str]:
    plain = [word for word in words if word[0].isalnum() and word != "and"]
    if len(plain) < len(words) and len("".join(plain)) > 2:
        yield " ".join(plain)
        for conjunction in ("and", "&"):
            yield " ".join(conjunction if word in ("&", "+", "and") else word for word in words)
    if 1 < len(plain) <= 3 and not CJK_CHARACTER.match(plain[0]):  # CJK matches ignore spaces already
        yield "".join(plain)


class SpellChecker:
    """This finds a known word that is one edit from a given one, by the deletions of both (as in SymSpell)."""

    def __init__(self, ids: Mapping[str, int]) -> None:
        """Where several words fit, the earliest wins."""
        self._ids = {form: ids[word] for word in reversed(list(ids)) for form in _deletions(word)}

    def id_of(self, word: str) -> int | None:
        return min((self._ids[form] for form in _deletions(word) if form in self._ids), default=None)


def _deletions(word: str) -> list[str]:
    if not (MIN_TYPO_LENGTH <= len(word) <= MAX_TYPO_LENGTH and word.isalpha()):
        return []
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)) if len(word) > MIN_TYPO_LENGTH)]
