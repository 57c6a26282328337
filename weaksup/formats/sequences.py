"""Slot-filling corpora keep texts in `seq.in`, and each line's tags in the same line of `seq.out`."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import PurePath

from weaksup.errors import WeaksupError
from weaksup.formats.input_file import InputFile
from weaksup.formats.objects import as_record
from weaksup.formats.tagged import are_characters, join_tokens, spans_from_tags
from weaksup.spans import Record


def is_part(file: InputFile) -> bool:
    """Tell whether the file belongs to such a corpus, whose other files hold intents."""
    return any(_beside(file, name) for name in ("seq.in", "seq.out"))


def _beside(file: InputFile, name: str) -> InputFile | None:
    return file.siblings.get(file.name.removesuffix(PurePath(file.name).name) + name)


def read(file: InputFile) -> Iterator[Record]:
    text_file, tag_file = _beside(file, "seq.in"), _beside(file, "seq.out")
    if text_file is None or tag_file is None:
        raise WeaksupError("seq.in and seq.out belong together; load the folder that has both, or a zip of it")
    if file is not text_file:
        return iter(())

    def parse(lines: tuple[str, str]) -> Record | None:
        words, tags = (line.split() for line in lines)
        if len(words) != len(tags):
            raise WeaksupError("it has {words} words, but {tags} tags", words=len(words), tags=len(tags))
        text, ranges = join_tokens(words, by_character=are_characters(words))
        return as_record(text, spans_from_tags(ranges, tags)) if words else None

    texts, tags = ((line for _, line in one.lines()) for one in (file, tag_file))
    return file.parse_each(enumerate(zip_longest(texts, tags, fillvalue=""), 1), parse)
