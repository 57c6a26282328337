"""This module reads and writes spaCy's DocBin through spaCy, an optional extra. A DocBin is held in memory whole."""

import zlib
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from weaksup.errors import WeaksupError
from weaksup.formats.input_file import InputFile, check_unpacked_size
from weaksup.formats.objects import as_record, extras_of
from weaksup.messages import Message
from weaksup.spans import Record
from weaksup.tokens import tokenize


def _spacy() -> ModuleType:
    try:
        import spacy
    except ImportError:
        raise WeaksupError("a .spacy file needs spaCy: pip install 'weaksup[spacy]'") from None
    return spacy  # type: ignore[no-any-return, unused-ignore]


def read(file: InputFile) -> Iterator[Record]:
    spacy = _spacy()
    with file.open() as stream:
        packed = stream.read()
    unpacker = zlib.decompressobj()
    check_unpacked_size(len(unpacker.decompress(packed[i : i + 2**14])) for i in range(0, len(packed), 2**14))
    try:
        docs = spacy.tokens.DocBin(store_user_data=True).from_bytes(packed).get_docs(spacy.vocab.Vocab())
    except (ValueError, KeyError, TypeError):
        raise WeaksupError("this is not a spaCy DocBin") from None

    def parse(doc: Any) -> Record:
        if not doc.ents and not doc.has_annotation("ENT_IOB"):
            raise WeaksupError("its entities were never set; only doc.ents is read")
        if not doc.has_annotation("ENT_IOB", require_complete=True):
            raise WeaksupError("some of its tokens are marked as missing, and would count as having no entity")
        return as_record(doc.text, [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents], doc.user_data)

    file.place = Message("item {number}")
    return file.parse_each(enumerate(docs, 1), parse)


def write(records: Iterable[Record]) -> Iterator[bytes]:
    spacy = _spacy()
    vocab, docs = spacy.vocab.Vocab(), spacy.tokens.DocBin(attrs=["ENT_IOB", "ENT_TYPE"], store_user_data=True)
    for record in records:
        words = [token.text for token in tokenize(record.text, record.spans)]
        doc = spacy.tokens.Doc(vocab, *spacy.util.get_words_and_spaces(words, record.text), user_data=extras_of(record))
        doc.set_ents([doc.char_span(*span) for span in record.spans])
        docs.add(doc)
    yield docs.to_bytes()
