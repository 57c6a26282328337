"""CoNLL: a token and its tag a line, and a blank line between texts.

Read with the tag first or last, in IOB1, BIO, BIOES, BILOU or BMES; written as token, tab, BIO tag.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from weaksup.errors import LineError, quoted
from weaksup.formats.lines import parse_each, split
from weaksup.phrases import Phrase
from weaksup.spans import Record, Span, checked_spans, checked_text
from weaksup.tags import OUTSIDE, TagSet
from weaksup.tokens import CJK_CHARACTER, tokenize

_TAG = re.compile(r"O|[BIESLUM][-_].+")


def read(content: str) -> Iterator[Record]:
    rows = [(number, _columns(line)) for number, line in enumerate(split(content), 1)]
    tags_first, tags_last = (
        sum(bool(columns and _TAG.fullmatch(columns[side])) for _, columns in rows) for side in (0, -1)
    )
    texts = []
    for is_text, group in groupby(rows, key=lambda row: bool(row[1])):
        if is_text:
            block = list(group)
            texts.append((block[0][0], [_token_and_tag(*row, tag_first=tags_first > tags_last) for row in block]))
    # Chinese corpora often give every character a line, Latin ones too, and then spaces are tokens.
    by_character = bool(CJK_CHARACTER.search(content)) and all(
        len(token) == 1 for _, pairs in texts for token, _ in pairs
    )
    return parse_each(texts, lambda pairs: _record(pairs, by_character=by_character))


def _columns(line: str) -> list[str]:
    if not line.strip() or line.startswith("-DOCSTART-") or re.match(r"# \w+ = ", line):
        return []
    separated = line.rstrip(" \t").split("\t") if "\t" in line.rstrip() else re.findall("[^ \t]+", line)
    if line[0] == " " and len(separated) == 1:
        return [" ", *separated]
    return [column.strip() or " " for column in separated]


def _token_and_tag(number: int, columns: Sequence[str], *, tag_first: bool) -> tuple[str, str]:
    if len(columns) < 2:
        raise LineError(
            number,
            Phrase("expected a token and its tag (CoNLL) or a JSON record, not {found}", found=quoted(columns[0])),
        )
    token, tag = (columns[1], columns[0]) if tag_first else (columns[0], columns[-1])
    if not _TAG.fullmatch(tag):
        raise LineError(
            number, Phrase("{tag} is not a tag such as O or B-dish; labelled text is JSONL or CoNLL", tag=quoted(tag))
        )
    return token, tag


def _record(pairs: Sequence[tuple[str, str]], *, by_character: bool) -> Record:
    text = ""
    spans: list[Span] = []
    open_label = None
    for token, tag in pairs:
        if text and not by_character and not any(map(_needs_no_space, (text[-1], token[0]))):
            text += " "
        start = len(text)
        text += token
        role, label = tag[0], tag[2:]
        if role in "IMEL" and label == open_label:
            spans[-1] = spans[-1]._replace(end=len(text))
        elif role != "O":
            spans.append(Span(start, len(text), label))
        open_label = label if role in "BIM" else None
    return Record(checked_text(text), checked_spans(text, spans))


def _needs_no_space(character: str) -> bool:
    return character.isspace() or bool(CJK_CHARACTER.match(character))


def write(records: Iterable[Record]) -> Iterator[str]:
    """Tokens are cut at the spans' edges, so every span survives. The spacing between tokens does not."""
    for record in records:
        tagset = TagSet(()).grown(span.label for span in record.spans)
        tokens = tokenize(record.text, record.spans)
        names = {OUTSIDE: "O"} | dict(enumerate((f"{role}-{label}" for label in tagset.labels for role in "BI"), 1))
        tags = tagset.encode(tokens, record.spans)
        yield "".join(f"{token.text}\t{names[tag]}\n" for token, tag in zip(tokens, tags, strict=True)) + "\n"
