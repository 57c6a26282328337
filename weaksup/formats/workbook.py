"""This module reads and writes spreadsheet files as rows of cells. A sheet is held in memory whole."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from tempfile import TemporaryFile

from weaksup.errors import WeaksupError, quoted
from weaksup.formats.cells import Rows, strip_rows
from weaksup.formats.input_file import InputFile
from weaksup.messages import Message


def sheets(file: InputFile) -> dict[str, Rows]:
    """Return the rows of each visible sheet, or of the one that the options name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file.place = Message("row {number}")
    try:
        with file.open() as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if chosen := file.options.sheet:
            if chosen not in book.sheet_names:
                raise WeaksupError("it has no sheet {name}, only {names}", name=quoted(chosen), names=quoted(names))
            names = [chosen]
        by_name = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise WeaksupError("the spreadsheet cannot be read: {cause}", cause=str(error)) from None
    return {
        name: strip_rows((number, list(map(_as_text, row))) for number, row in enumerate(sheet.iter_rows(), 1))
        for name, sheet in by_name.items()
        if sheet.height
    }


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def write(rows: Iterable[Sequence[str | int]]) -> Iterator[bytes]:
    """Write an xlsx file. Text is stored as text, so that none of it runs as a formula or turns into a number."""
    import xlsxwriter

    with TemporaryFile() as file:
        with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if (sheet.write_string if isinstance(cell, str) else sheet.write_number)(number, column, cell):
                        raise WeaksupError("This has more rows, or longer cells, than xlsx can hold; use csv or jsonl.")
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")
