"""A file as text: unpacked, decoded, and read as a stream, so that its size does not matter."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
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
# Among all code pages, a few accents are too little to go by. Any other can be named.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030", "big5")

Row = TypeVar("Row")
Item = TypeVar("Item")

_ZIP, _GZIP, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
ZLIB = b"\x78\x9c"
_NO_DATA = ("readme", "license", "licence")


@dataclass
class InputFile:
    """One file, or one member of a zip or a folder. `neighbours` are all of those, by name."""

    name: str
    open: Callable[[], IO[bytes]]
    options: Options
    report: FileReport
    is_workbook: bool = False
    neighbours: Mapping[str, "InputFile"] = field(default_factory=dict)
    place: Message = field(default=Message("line {number}"))

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def magic(self) -> bytes:
        with self.open() as file:
            return file.read(4)

    @cached_property
    def encoding(self) -> str:
        if self.options.encoding:
            return self.options.encoding
        import chardet  # slow to import, and only reading needs it

        telling = self._telling_bytes()
        found = chardet.detect(telling, include_encodings=ENCODINGS, max_bytes=HEAD_LENGTH)
        if found["encoding"] is None:
            raise WeaksupError("this is not text or a spreadsheet; if it is packed twice, unpack it once")
        if not telling.isascii() and not found["encoding"].lower().startswith("utf"):
            self.report.note("Read as {name}. If letters look wrong, name the encoding.", name=found["encoding"])
        return found["encoding"]

    def _telling_bytes(self) -> bytes:
        """The first lines that are not ASCII, however late they come: only they tell encodings apart."""
        lines: list[bytes] = []
        with self.open() as file:
            chunks = iter(lambda: file.read(HEAD_LENGTH) + file.readline(HEAD_LENGTH), b"")
            first = next(chunks, b"")
            for chunk in () if b"\0" in first else chain([first], chunks):  # UTF-16 cannot be cut at a byte
                if not chunk.isascii():
                    lines += (line for line in chunk.splitlines(keepends=True) if not line.isascii())
                if sum(map(len, lines)) > HEAD_LENGTH:
                    break
        # One line that was cut in the middle of a character would have all the others misread.
        whole = [line for line in lines if "\ufffd" not in line.decode(errors="replace")]
        return b"".join(whole if 2 * len(whole) > len(lines) else lines) or first

    def text(self, newline: str = "") -> IO[str]:
        """A byte that the encoding lacks becomes half a character, which the row that holds it is refused for."""
        return io.TextIOWrapper(self.open(), self.encoding, errors="surrogateescape", newline=newline)

    @cached_property
    def head(self) -> str:
        with self.text() as text:
            return text.read(HEAD_LENGTH).lstrip("\ufeff")

    def lines_with_ends(self) -> Iterator[str]:
        # A file that was converted to Windows line ends twice has two returns in each.
        with self.text("\n" if "\r\r\n" in self.head else "") as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH), ""), 1):
                if len(line) == MAX_LINE_LENGTH:
                    raise LineError(number, Message("it has over {limit:,} characters", limit=MAX_LINE_LENGTH))
                yield line.lstrip("\ufeff")  # files joined end to end each bring their mark

    def lines(self) -> Iterator[tuple[int, str]]:
        """With their numbers, blank ones too."""
        return enumerate((line.rstrip("\r\n") for line in self.lines_with_ends()), 1)

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        return (numbered for numbered in self.lines() if numbered[1].strip())

    def parse_each(self, rows: Iterable[tuple[int, Row]], parse: Callable[[Row], Item | None]) -> Iterator[Item]:
        """A row that `parse` refuses is reported with its place; one that it gives None for is left out."""
        for number, row in rows:
            try:
                item = parse(row)
            except WeaksupError as error:
                self.fault(number, error.message, row)
            else:
                if item is not None:
                    yield item

    def fault(self, number: int, cause: Message, row: Any) -> None:
        self.report.on_fault(BadRow(self.name, Message(self.place, number=number), cause, row))


def is_plain(file: IO[bytes]) -> bool:
    """Whether the file is not packed, so that its size bounds the work of reading it. It is closed."""
    with file:
        return not file.read(4).startswith((_ZIP, _GZIP, _OLD_EXCEL, ZLIB))


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise WeaksupError(
            "{name} is larger than {limit:,} MB; split it and load the parts.", name=name, limit=MAX_FILE_BYTES // 10**6
        )


def check_unpacked_size(sizes: Iterable[int]) -> None:
    total = 0
    for size in sizes:
        total += size
        if total > MAX_UNPACKED_BYTES:
            raise WeaksupError(
                "it unpacks to more than {limit:,} MB; split it and load the parts", limit=MAX_UNPACKED_BYTES // 10**6
            )


@contextmanager
def input_files(path: Path, name: str, options: Options, report: FileReport) -> Iterator[list[InputFile]]:
    with ExitStack() as stack, naming(name):
        openers, is_workbook = _openers(path, name, stack)
        found: dict[str, InputFile] = {}
        found |= {key: InputFile(key, opener, options, report, is_workbook, found) for key, opener in openers.items()}
        yield list(found.values())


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
            named = (member for member in members if member.filename and not member.is_dir())
            wanted = (member for member in named if _is_data(PurePath(member.filename)))
            return {f"{name}/{member.filename}": partial(archive.open, member) for member in wanted}, False
    return {name: _opener(path)}, magic in (_ZIP, _OLD_EXCEL)


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def _is_data(member: PurePath) -> bool:
    is_hidden = any(part.startswith((".", "__")) for part in member.parts)
    return not is_hidden and member.stem.lower() not in _NO_DATA and member.suffix != ".conf"  # brat's


class _NamedError(WeaksupError):
    """Says already which file it is about."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Whatever goes wrong while the file is read becomes one line that names it."""
    try:
        yield
    except _NamedError:
        raise
    except LineError as error:
        raise _NamedError(Message("{file}, {cause}", file=name, cause=error.message)) from None
    except WeaksupError as error:
        raise _NamedError(Message("{file}: {cause}", file=name, cause=error.message)) from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise _NamedError(Message("{name} cannot be read: {cause}.", name=name, cause=cause)) from None
