"""This module unpacks and decodes input files, and streams them so that their size does not matter."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, chain
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

from weaksup.errors import LineError, WeaksupError
from weaksup.formats.options import Options
from weaksup.formats.report import BadRow, FileReport
from weaksup.messages import Message

MAX_FILE_BYTES = 2_000 * 10**6
MAX_UNPACKED_BYTES = 2_000 * 10**6
MAX_MEMBERS = 100_000
MAX_LINE_LENGTH = 10**7
HEAD_LENGTH = 2**18
# Detection is limited to these, as a few accents cannot tell all code pages apart. The user can name any other.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1251", "cp1252", "gb18030", "big5", "cp932", "cp949"),
)

Row = TypeVar("Row")
Item = TypeVar("Item")

_ZIP, _GZIP, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
ZLIB_MAGIC = b"\x78\x9c"
_IGNORED_STEMS = ("readme", "license", "licence")


@dataclass
class InputFile:
    """An input is one file, or one member of a zip or a folder. `siblings` holds all the members, by name."""

    name: str
    open: Callable[[], IO[bytes]]
    options: Options
    report: FileReport
    is_workbook: bool = False
    siblings: Mapping[str, "InputFile"] = field(default_factory=dict)
    place: Message = field(default=Message("line {number}"))

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def magic(self) -> bytes:
        with self.open() as stream:
            return stream.read(4)

    @cached_property
    def encoding(self) -> str:
        if self.options.encoding:
            return self.options.encoding
        import chardet  # slow to import, and only reading needs it

        sample = self._encoding_sample()
        detected = chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=HEAD_LENGTH)
        if detected["encoding"] is None:
            raise WeaksupError("this is not text or a spreadsheet; if it is packed twice, unpack it once")
        if not sample.isascii() and not detected["encoding"].lower().startswith("utf"):
            self.report.note("Read as {name}. If letters look wrong, name the encoding.", name=detected["encoding"])
        return detected["encoding"]

    def _encoding_sample(self) -> bytes:
        """Return the first non-ASCII lines, however late they come, since only they tell encodings apart."""
        lines: list[bytes] = []
        with self.open() as stream:
            chunks = iter(lambda: stream.read(HEAD_LENGTH) + stream.readline(HEAD_LENGTH), b"")
            first = next(chunks, b"")
            for chunk in () if b"\0" in first else chain([first], chunks):  # UTF-16 cannot be cut at a byte
                if not chunk.isascii():
                    lines += (line for line in chunk.splitlines(keepends=True) if not line.isascii())
                if sum(map(len, lines)) > HEAD_LENGTH:
                    break
        # One line that was cut in the middle of a character would make the detector misread all the others.
        intact = [line for line in lines if "\ufffd" not in line.decode(errors="replace")]
        return b"".join(intact if 2 * len(intact) > len(lines) else lines) or first

    def text(self, newline: str = "") -> IO[str]:
        """Open the file as text. An undecodable byte becomes a lone surrogate, which gets its row rejected."""
        return io.TextIOWrapper(self.open(), self.encoding, errors="surrogateescape", newline=newline)

    @cached_property
    def head(self) -> str:
        with self.text() as text:
            return text.read(HEAD_LENGTH).lstrip("\ufeff")

    def lines_with_ends(self) -> Iterator[str]:
        # A file that was converted to Windows line ends twice has two carriage returns on each line.
        with self.text("\n" if "\r\r\n" in self.head else "") as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH), ""), 1):
                if len(line) == MAX_LINE_LENGTH:
                    raise LineError(number, Message("it has over {limit:,} characters", limit=MAX_LINE_LENGTH))
                yield line.lstrip("\ufeff")  # concatenated files each bring a byte order mark

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield every line with its number, including blank ones."""
        return enumerate((line.rstrip("\r\n") for line in self.lines_with_ends()), 1)

    def nonblank_lines(self) -> Iterator[tuple[int, str]]:
        return (numbered for numbered in self.lines() if numbered[1].strip())

    def parse_each(self, rows: Iterable[tuple[int, Row]], parse: Callable[[Row], Item | None]) -> Iterator[Item]:
        """Parse each row, reporting those that `parse` rejects and skipping those for which it returns None."""
        for number, row in rows:
            try:
                item = parse(row)
            except WeaksupError as error:
                self.report_bad_row(number, error.message, row)
            else:
                if item is not None:
                    yield item

    def report_bad_row(self, number: int, cause: Message, row: Any) -> None:
        self.report.on_bad_row(BadRow(self.name, Message(self.place, number=number), cause, row))


def is_uncompressed(file: IO[bytes]) -> bool:
    """Return whether the file is uncompressed, so that its size bounds the work of reading it, and close it."""
    with file:
        return not file.read(4).startswith((_ZIP, _GZIP, _OLD_EXCEL, ZLIB_MAGIC))


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 10**6
        raise WeaksupError("{name} is larger than {limit:,} MB; split it and load the parts.", name=name, limit=limit)


def check_unpacked_size(sizes: Iterable[int]) -> None:
    if any(total > MAX_UNPACKED_BYTES for total in accumulate(sizes)):
        limit = MAX_UNPACKED_BYTES // 10**6
        raise WeaksupError("it unpacks to more than {limit:,} MB; split it and load the parts", limit=limit)


@contextmanager
def input_files(path: Path, name: str, options: Options, report: FileReport) -> Iterator[list[InputFile]]:
    with ExitStack() as stack, file_errors(name):
        openers, is_workbook = _openers(path, name, stack)
        files: dict[str, InputFile] = {}
        files |= {key: InputFile(key, opener, options, report, is_workbook, files) for key, opener in openers.items()}
        yield list(files.values())


def _openers(path: Path, name: str, stack: ExitStack) -> tuple[dict[str, Callable[[], IO[bytes]]], bool]:
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and _is_data(file.relative_to(path)))
        return {str(file): _opener(file) for file in files}, False
    if path.suffix in (".ann", ".txt") and path.with_suffix(".ann").is_file():  # brat's pair
        return {str(file): _opener(file) for file in map(path.with_suffix, (".ann", ".txt"))}, False
    with path.open("rb") as file:
        magic = file.read(4)
    if magic.startswith(_GZIP):
        with gzip.open(path) as unpacked:
            check_unpacked_size(map(len, iter(partial(unpacked.read, 2**22), b"")))
        return {name: lambda: io.BufferedReader(gzip.open(path))}, False
    if magic == _ZIP:
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = archive.infolist()
        check_unpacked_size(member.file_size for member in members)
        if len(members) > MAX_MEMBERS or any(member.flag_bits & 1 for member in members):
            raise WeaksupError("a zip must have no password, and at most {limit:,} files", limit=MAX_MEMBERS)
        if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
            regular = (member for member in members if member.filename and not member.is_dir())
            data_files = (member for member in regular if _is_data(PurePath(member.filename)))
            return {f"{name}/{member.filename}": partial(archive.open, member) for member in data_files}, False
    return {name: _opener(path)}, magic in (_ZIP, _OLD_EXCEL)


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def _is_data(member: PurePath) -> bool:
    is_hidden = any(part.startswith((".", "__")) for part in member.parts)
    return not is_hidden and member.stem.lower() not in _IGNORED_STEMS and member.suffix != ".conf"  # brat's settings


class _FileError(WeaksupError):
    """This error's message already names the file."""


@contextmanager
def file_errors(name: str) -> Iterator[None]:
    """Turn any error raised while the file is read into a one-line error that names the file."""
    try:
        yield
    except _FileError:
        raise
    except LineError as error:
        raise _FileError(Message("{file}, {cause}", file=name, cause=error.message)) from None
    except WeaksupError as error:
        raise _FileError(Message("{file}: {cause}", file=name, cause=error.message)) from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise _FileError(Message("{name} cannot be read: {cause}.", name=name, cause=cause)) from None
