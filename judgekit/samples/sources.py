"""Files, folders, stdin and rows in memory, as records. A file's format is settled once."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Any

import click

from judgekit.errors import InputError
from judgekit.files import PathLike, is_path, not_utf8, open_text
from judgekit.samples.cells import unquoted
from judgekit.samples.family import families
from judgekit.samples.fields import listed
from judgekit.samples.json_files import json_records
from judgekit.samples.model import Sample
from judgekit.samples.records import MAX_ROW_SIZE, TOO_LARGE, Record, Text
from judgekit.samples.tables import is_header, table_records, workbook_records
from judgekit.samples.transcripts import is_transcript

Item = PathLike | Mapping[str, Any] | Sample
Source = Item | Iterable[Item]

_JSON = (".jsonl", ".ndjson", ".json")
_JSON_START = re.compile(r"\s*(\{|\[\s*([\[\]{]|$))")  # `[10:01] User:` is not JSON
_TABLES = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*_JSON, *_TABLES, *_WORKBOOKS, ".parquet", ".txt")
DPO_EXPORT_START = '{"input":\t'
"""OpenAI's format takes no field of ours, so the tab tells an export from a user's own set."""
_VERSIONED = re.compile(r'\{\s*"format_version"')
_OWN_FIELDS = ('"evaluation_id"', '"label_id"', '"fingerprint"', '"checks"', '"conditions"')


def records(source: Source, columns: Collection[str]) -> Iterator[Record]:
    """`columns` holds the mapped ones, which help to recognise a header."""
    return chain.from_iterable(records_by_file(source, columns))


def records_by_file(source: Source, columns: Collection[str]) -> Iterator[Iterator[Record]]:
    """Rows in memory that follow each other count as one file."""
    stream = is_stream(source)
    numbered = enumerate(_items(source), 1)
    for are_paths, run in groupby(numbered, lambda item: is_path(item[1])):
        if not are_paths:
            yield _as_rows((Record(f"row {number}", row) for number, row in run), stream)
            continue
        for _, name in run:
            paths, notices = ([None], ()) if name == "-" else _expanded(Path(name))
            for path in paths:
                found = _as_rows(_file_records(path, columns), stream)
                yield (replace(r, notices=r.notices + notices) for r in found) if notices else found


def _as_rows(records: Iterator[Record], stream: bool) -> Iterator[Record]:
    """The first sound record shows whether a family must join or split them into rows."""
    for first in records:
        if first.problem or not isinstance(first.data, dict):
            yield first
            continue
        for family in families("records"):
            if family.records and (rows := family.records(first.data, chain([first], records))):
                yield from _marked(rows, family.name)
                return
        yield from unquoted(first, records, stream=stream)


def source_files(source: Source) -> list[Path]:
    """The files that a source names, folders expanded. An iterator is not looked into."""
    return [file for path in _paths(source) if path != "-" for file in _expanded(Path(path))[0]]


def is_stream(source: Source) -> bool:
    """Whether the source can be read only once: stdin, a pipe or rows of no known length."""
    if not isinstance(source, Sized | os.PathLike | Sample) or isinstance(source, Iterator):
        return True
    return any(path == "-" or _is_pipe(Path(path)) for path in _paths(source))


def _is_pipe(path: Path) -> bool:
    return os.access(path, os.F_OK) and (path.is_fifo() or path.is_char_device())


def _items(source: Source) -> Iterable[Any]:
    if isinstance(source, Mapping) and hasattr(source, "with_format"):  # a Hugging Face DatasetDict
        raise InputError(f"The data set has the splits {listed(map(str, source))}. Pass one.")
    if isinstance(source, str | os.PathLike | Mapping | Sample):
        return [source]
    if hasattr(source, "with_format"):  # A Hugging Face Dataset may be set to give tensors.
        source = source.with_format(None)
    if hasattr(source, "itertuples") and hasattr(source, "columns"):  # a pandas DataFrame
        rows = source.itertuples(index=False, name=None)
        return (dict(zip(source.columns, row, strict=True)) for row in rows)
    if not isinstance(source, Iterable):
        raise InputError(f"Expected files or rows, but got {type(source).__name__}.")
    return source


def _paths(source: Source) -> list[PathLike]:
    if is_path(source):
        return [source]
    if not isinstance(source, Sequence | Set):
        return []
    return [item for item in source if is_path(item)]


def _expanded(path: Path) -> tuple[list[Path], tuple[str, ...]]:
    """The files that a path stands for, and a notice of any that were skipped."""
    if not (os.access(path, os.F_OK) and path.is_dir()):
        return [path], ()
    found = sorted(
        file
        for file in path.rglob("*")
        if _suffix(file) in SUFFIXES
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    )
    own = {file: None for file in found if _is_own(file)}
    names = listed(str(file.relative_to(path)) for file in own)
    notices = (f"judgekit's own files are skipped: {names}. Name one to read it.",) * bool(own)
    if len(own) == len(found):
        raise InputError(
            " ".join((f"The folder {path} has no {', '.join(SUFFIXES)} files.", *notices))
        )
    return [file for file in found if file not in own], notices


def _is_own(path: Path) -> bool:
    """An earlier run's results, labels or exports must not become the input of its rerun."""
    with suppress(InputError), open_text(path, errors="replace") as file:
        head = file.readline(MAX_ROW_SIZE)
        if head.startswith(DPO_EXPORT_START):
            return True
        if _VERSIONED.match(start := head + file.read(2**16)):
            return any(field in start for field in _OWN_FIELDS)
        return all(field in head for field in ('"evaluation_id"', '"labelled_by"', '"labeller"'))
    return False


def _suffix(path: Path) -> str:
    """The ending that names the format: `.csv` for `DATA.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _file_records(path: Path | None, columns: Collection[str]) -> Iterator[Record]:
    """The records of a file, or of stdin for None."""
    name, kind = (str(path), _suffix(path)) if path else ("stdin", "")
    if kind == ".numbers":
        raise InputError(f"{name} is a Numbers file. Export it as Excel or CSV.")
    try:
        if path and kind == ".parquet":
            yield from _marked(_parquet_records(path), "Parquet")
        elif path and kind in _WORKBOOKS:
            yield from _marked(workbook_records(path, columns), "a workbook")
        else:
            with open_text(path) if path else _stdin() as file:
                yield from _text_records(Text(file, name), kind, columns)
    except UnicodeError as error:
        raise not_utf8(name) from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


def _marked(records: Iterator[Record], format: str) -> Iterator[Record]:
    return (replace(record, formats=(*record.formats, format)) for record in records)


def _stdin() -> AbstractContextManager[IO[str]]:
    if sys.stdin is sys.__stdin__:
        # Python aborts at exit if a thread is still waiting for a line inside sys.stdin itself.
        return open(0, encoding="utf-8-sig", closefd=False)
    return click.open_file("-", encoding="utf-8-sig")


def _text_records(text: Text, kind: str, columns: Collection[str]) -> Iterator[Record]:
    if "\0" in text.head[:4]:
        raise not_utf8(text.name)
    if not text.head:
        return iter(())
    if kind in _TABLES:
        return _marked(table_records(text, columns), "a table")
    if kind in _JSON or _JSON_START.match(text.head):
        return json_records(text, columns, by_line=kind != ".json")
    if is_header(text.head, columns) and not is_transcript(text.head):
        return _marked(table_records(text, columns), "a table")
    if kind in (".txt", ".md") or is_transcript(text.head):
        return _transcript_record(text)
    return json_records(text, columns, by_line=True)


def _transcript_record(text: Text) -> Iterator[Record]:
    transcript = text.read(MAX_ROW_SIZE + 1)
    if len(transcript) > MAX_ROW_SIZE:
        raise InputError(f"{text.name}: {TOO_LARGE}.")
    yield Record(text.name, {"messages": transcript}, formats=("a transcript",))


def _parquet_records(path: Path) -> Iterator[Record]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise InputError(
            f'Reading {path} needs the `parquet` extra: run pip install ".[parquet]" in your '
            "clone of judgekit."
        ) from error
    try:
        with path.open("rb") as file:
            batches = ParquetFile(file).iter_batches(batch_size=64)
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield Record(f"{path}, row {number}", row)
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error
