"""CoNLL has a token and its tag on each line, and a blank line between texts. The columns may be in any order."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice, pairwise, starmap
from operator import eq
from typing import NamedTuple

from weaksup.errors import quoted
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_record
from weaksup.formats.tagged import TAG, are_characters, join_tokens, spans_from_tags, tokens_and_tags
from weaksup.messages import Message
from weaksup.spans import MAX_TEXT_LENGTH, Record
from weaksup.tokens import CJK_CHARACTER

SAMPLED_TEXTS = 500
_COMMENT = re.compile(r"# ?[\w. ]+ = |# (id|sent|doc)[ :\t]|# [\w-]+: |#\thttps?:|#\t.*\t\[[\d-]+\]")
_HEADER = re.compile(r"((word|token|pos|chunk|ner|tag|label)s?\s*){2,6}", re.IGNORECASE)
_PLACED = re.compile(r".\d{1,2}")
_CODE = re.compile(r"[A-Z$_]{1,6}|\W+")
_ANY_AFFIX = re.compile(r"^[BIESLUM]([-_]|$)|[-_][BIES]$", re.IGNORECASE)
# CoNLL-2003 has a column of phrase chunks, which are tagged just as entities are.
_CHUNK = re.compile(r"O|[BI]-(NP|VP|PP|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP)")

Block = list[tuple[int, list[str]]]


class _Layout(NamedTuple):
    """A layout locates the columns. `tag` counts from the end, as a token may hold a space. Bare tags get `prefix`."""

    token: int
    tag: int
    width: int
    prefix: str = ""

    def word(self, cells: Sequence[str]) -> str:
        spaces = max(0, len(cells) - self.width) if self.token < self.width + self.tag else 0
        return " ".join(cells[self.token : self.token + 1 + spaces])


def read(file: InputFile) -> Iterator[Record]:
    blocks = _blocks(file)
    sample = list(islice(blocks, SAMPLED_TEXTS))
    layout = _detect_layout(sample)
    tokens = [cells[layout.token] for block in sample for _, cells in block if len(cells) > max(1, layout.token)]
    # Some Chinese corpora write each character's place in its word after it.
    has_places = bool(tokens) and all(map(_PLACED.fullmatch, tokens)) and bool(CJK_CHARACTER.search("".join(tokens)))
    by_character = has_places or are_characters(tokens)

    def parse(block: Block, words: list[str]) -> Record:
        text, ranges = join_tokens(words, by_character=by_character and all(len(word) == 1 for word in words))
        return as_record(text, spans_from_tags(ranges, [_tag(cells, layout) for _, cells in block]))

    for block in chain(sample, blocks):
        if bad_line := next((line for line in block if not _is_valid(line[1], layout)), None):
            shown = quoted(" ".join(bad_line[1]))
            cause = Message("expected a token and its tag, such as O or B-dish, not {line}", line=shown)
            file.report_bad_row(bad_line[0], cause, " ".join(cells[0] for _, cells in block))
        else:
            words = [layout.word(cells)[: 1 if has_places else None] for _, cells in block]
            yield from file.parse_each([(block[0][0], words)], partial(parse, block))


def _blocks(file: InputFile) -> Iterator[Block]:
    lines = (
        (number, line)
        for number, line in file.lines()
        if not _COMMENT.match(line) and not (number == 1 and _HEADER.fullmatch(line))
    )
    rows = ((number, _cells(line)) for number, line in lines)
    for is_text, group in groupby(rows, key=lambda row: bool(row[1])):
        if is_text:
            yield from _sentences(group)


def _sentences(rows: Iterator[tuple[int, list[str]]]) -> Iterator[Block]:
    """Split rows that no blank line divides, where each begins with its sentence's number instead."""
    head = list(islice(rows, MAX_TEXT_LENGTH + 1))
    ids = [cells[0] for _, cells in head]
    # A token's own number rises with every row, and a sentence's repeats.
    if all(len(cells) > 2 for _, cells in head) and all(map(str.isdecimal, ids)) and any(starmap(eq, pairwise(ids))):
        for _, group in groupby(chain(head, rows), key=lambda row: row[1][0]):
            yield list(islice(group, MAX_TEXT_LENGTH + 1))
    else:
        yield head


def _cells(line: str) -> list[str]:
    if not line.strip() or line.startswith("-DOCSTART-"):
        return []
    separated = line.rstrip(" \t").split("\t") if "\t" in line.rstrip() else re.findall("[^ \t]+", line)
    if line[0] == " " and len(separated) == 1:
        return [" ", *separated]
    return [cell.strip() or " " for cell in separated]


def _detect_layout(blocks: Sequence[Block]) -> _Layout:
    rows = [cells for block in blocks for _, cells in block if len(cells) > 1]
    width = max({len(cells) for cells in rows}, key=[len(cells) for cells in rows].count, default=2)
    columns = list(zip(*(cells for cells in rows if len(cells) == width), strict=True))
    if not columns:
        return _Layout(0, -1, 2)

    def holds_tags(column: Sequence[str]) -> bool:
        return 2 * sum(bool(TAG.fullmatch(cell)) for cell in column) >= len(column)

    tag_columns = [index for index, column in enumerate(columns) if holds_tags(column)] or [width - 1]
    if len(tag_columns) == width:  # so few tokens that they look like tags too
        tag_columns = [width - 1]
    entity_columns = [index for index in tag_columns if not all(map(_CHUNK.fullmatch, columns[index]))]
    tag = entity_columns[0] if entity_columns else tag_columns[-1]
    others = [index for index in range(width) if index not in tag_columns]

    # Ids and offsets are numbers, and parts of speech are few and in capitals.
    def word_likeness(index: int) -> tuple[bool, bool, int]:
        column = set(columns[index])
        return not all(map(str.isdecimal, column)), not all(map(_CODE.fullmatch, column)), len(column)

    token, names = max(others, key=word_likeness), set(columns[tag])
    is_bare = "O" in names and len(names) > 1 and not any(_ANY_AFFIX.search(name) for name in names)
    return _Layout(token, tag - width if tag else 0, width, "I-" if is_bare else "")


def _tag(cells: Sequence[str], layout: _Layout) -> str:
    tag = cells[layout.tag]
    return tag if tag == "O" else layout.prefix + tag


def _is_valid(cells: Sequence[str], layout: _Layout) -> bool:
    return len(cells) > max(1, layout.token, -layout.tag - 1) and bool(TAG.fullmatch(_tag(cells, layout)))


def write(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        yield "".join(f"{token}\t{tag}\n" for token, tag in zip(*tokens_and_tags(record), strict=True)) + "\n"


def preserves_text(record: Record) -> bool:
    return join_tokens(tokens_and_tags(record)[0])[0] == record.text
