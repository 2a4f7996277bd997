"""CSV, TSV and workbooks as people save them, read into records."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from judgekit.errors import InputError
from judgekit.samples.family import is_row_name
from judgekit.samples.fields import FIELDS, listed, normal
from judgekit.samples.records import MAX_ROW_SIZE, TOO_LARGE, Record, Text

_HEADER_LINES = 50
MAX_WORKBOOK_SIZE = 256 * 2**20
_MAX_HEADER = 2**17
_DELIMITERS = ",\t;|"
_QUOTING = 'Put a cell that holds a separator or a quote in double quotes, with "" for each quote'


@dataclass(frozen=True)
class _Header:
    names: list[str]
    delimiter: str
    padded: bool
    """Typed with a space after each separator."""
    familiar: frozenset[str]

    @property
    def evidence(self) -> tuple[int, bool]:
        """How many names are familiar, and whether there are several cells, as few titles have."""
        return len(self.familiar), sum(map(bool, self.names)) > 1


def table_records(text: Text, columns: Collection[str]) -> Iterator[Record]:
    lines = text.lines()
    top: list[str] = []
    header, at = _as_header(text.head, columns), 0
    for number, line in enumerate(islice(lines, _HEADER_LINES)):
        top.append(line)
        rival = _as_header(line, columns)
        if len(header.familiar) < 2:
            if rival.evidence > header.evidence:
                header, at = rival, number
        elif rival.familiar >= header.familiar:  # A title may name the columns too.
            header, at = rival, number
        elif any(rival.names):
            break
    _check(header, text.where(text.first_line + at))
    return _records(chain(top[at + 1 :], lines), header, text, text.first_line + at + 1)


def is_header(line: str, columns: Collection[str]) -> bool:
    return bool(_as_header(line, columns).familiar)


def _as_header(line: str, columns: Collection[str]) -> _Header:
    readings = []
    line = " ".join(line[:_MAX_HEADER].splitlines())  # A workbook's row may hold line breaks.
    for delimiter in _DELIMITERS:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        names = [normal(cell) for cell in cells]
        familiar = {n for n in names if n in FIELDS or is_row_name(n, columns)}
        readings.append(_Header(names, delimiter, f"{delimiter} " in line, frozenset(familiar)))
    return max(readings, key=lambda header: header.evidence)


def _check(header: _Header, where: str) -> None:
    if not header.familiar:
        raise InputError(
            f"{where}: no header with columns such as 'prompt' and 'response'. This line has "
            f"{listed(header.names)}. Add a header, or name columns with --map response=COLUMN."
        )
    if repeated := [name for name, count in Counter(header.names).items() if name and count > 1]:
        raise InputError(f"{where}: the header repeats {listed(repeated)}. Rename one of them.")


def _records(lines: Iterator[str], header: _Header, text: Text, number: int) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_SIZE))
    taken: list[str] = []

    def taking() -> Iterator[str]:
        size = 0
        for line in lines:
            size = size + len(line) if taken else len(line)
            if size > MAX_ROW_SIZE:
                raise InputError(f"{text.where(number)}: {TOO_LARGE}. Is a quote left open?")
            taken.append(line)
            yield line

    reader = csv.reader(
        taking(), delimiter=header.delimiter, skipinitialspace=header.padded, strict=True
    )
    while True:
        number += len(taken)
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield _misquoted(taken, header, text.where(number), error)
            continue
        if any(map(str.strip, cells)) and cells != ["```"] and not _repeats(cells, header):
            yield _record(cells, header, text.where(number))


def _repeats(cells: list[str], header: _Header) -> bool:
    """Files that were joined have the header again."""
    return len(cells) == len(header.names) and all(
        len(cell) < 200 and normal(cell.removeprefix("\ufeff")) == name
        for cell, name in zip(cells, header.names, strict=True)
    )


def _misquoted(lines: list[str], header: _Header, where: str, error: csv.Error) -> Record:
    if len(lines) > 1:  # There is no telling where the next row starts.
        raise InputError(f"{where}: a quote is left open ({error}). {_QUOTING}.") from error
    if header.delimiter == "\t":  # Many programs write TSV with no quoting at all.
        return _record(lines[0].removesuffix("\n").split("\t"), header, where)
    return Record(where, problem=f"a quote is out of place ({error}). {_QUOTING}")


def _record(cells: list[str], header: _Header, where: str) -> Record:
    named = enumerate(zip(header.names, cells, strict=False), 1)
    data = {name or f"column_{i}": cell for i, (name, cell) in named if name or cell.strip()}
    problem = None
    if any(map(str.strip, cells[len(header.names) :])):
        problem = f"the row has {len(cells)} cells and the header {len(header.names)}. {_QUOTING}"
    return Record(where, data, problem, cells=True)


def workbook_records(path: Path, columns: Collection[str]) -> Iterator[Record]:
    """The first visible sheet that has a header."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name) for name in names}
            tables = {
                name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    names = [name for name in names if tables[name]]
    if not names:
        return
    headed = (
        n for n in names if any(is_header(_line(r), columns) for r in tables[n][:_HEADER_LINES])
    )
    name = next(headed, names[0])
    others = listed(other for other in names if other != name)
    notices = (f"The sheet {name!r} is read, and not {others}.",) if len(names) > 1 else ()
    text = Text(_Rows(tables[name]), f"{path}, sheet {name}", unit="row")
    for record in table_records(text, columns):
        yield replace(record, notices=(*record.notices, *notices))


def _check_size(path: Path) -> None:
    """A sheet is read whole, and a small file may unpack to any size."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MAX_WORKBOOK_SIZE:
        raise InputError(f"{path} is over the limit of 256 MiB for a workbook. Save it as CSV.")


class _Rows(io.StringIO):
    """Gives each row as one line, whatever its cells hold, so that lines count as rows do."""

    def __init__(self, rows: Sequence[Sequence[object]]) -> None:
        super().__init__()
        self._lines = map(_line, rows)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return next(self._lines, "")


def _line(cells: Sequence[object]) -> str:
    line = io.StringIO()
    # A workbook holds every number as a float.
    shown = (int(c) if isinstance(c, float) and c.is_integer() else c for c in cells)
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(shown)
    return line.getvalue()
