"""Results files: JSON Lines, one result a line, each marked with its place in its run.

Everything reads them through `RowReader`, so no two commands count a file differently.
"""

import json
import logging
import marshal
from array import array
from collections.abc import Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import Literal, NamedTuple
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from judgekit.errors import InputError, RunStopped
from judgekit.files import PathLike, is_path, open_text
from judgekit.results.completeness import Completeness, Gap
from judgekit.results.model import UNFINISHED, Reason, Result, RubricInfo, RunPlace, Shared
from judgekit.results.row import Row, conversation_id
from judgekit.results.sharing import packed, restored
from judgekit.values import Value, json_or, parse_stored

ResultSource = PathLike | Iterable[Result]

_KIND = "judgekit result", "Results files come from `judgekit score` or `judgekit compare`."
_START = '{"format_version"'
_SPOOL_IN_MEMORY = 1 << 20

log = logging.getLogger(__name__)


class _Head(Value):
    """The fields that say where a line belongs, which are quick to read."""

    format_version: Literal[1, 2] = 1
    id: str
    evaluation_id: str
    kind: Literal["judgment", "rollup"] = "judgment"
    turn: int | None = None
    rubric: RubricInfo
    reason: Reason | None = None
    passed: bool | None = None
    critical: tuple[str, ...] = ()
    run_rows: int | None = None
    run: RunPlace | None = None
    shared: Shared | None = None


class _Line(NamedTuple):
    head: _Head | Result
    """A result in memory is its own."""
    text: str = ""
    where: str = ""


class RowReader:
    """The rows of files, or of results in memory, each once. Its counts are set as it is read.

    Of a row that was judged twice, the worse finished verdict counts, so that trying again cannot
    pass it. That is known only at the end, so a file's lines wait in a temporary file until then.
    A `live` file may be being written, and a half-written line in it is skipped.
    """

    def __init__(self, *sources: ResultSource, live: bool = False) -> None:
        self._sources, self._live = sources, live
        self.gap = Gap()
        self.runs = 0
        """How many runs marked their lines. One that left no line is not among them."""
        self.repeats = 0
        self.half_written: list[str] = []

    def __iter__(self) -> Iterator[Row]:
        return (row for row, counts in self.with_repeats() if counts)

    def with_repeats(self) -> Iterator[tuple[Row, bool]]:
        """Every row, and whether it is the one of its copies that counts."""
        keys, ranks = array("q"), array("q")
        in_memory: dict[int, list[Result]] = {}
        try:
            with SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
                for lines in (row for source in self._sources for row in self._rows(source)):
                    if given := [line.head for line in lines if isinstance(line.head, Result)]:
                        in_memory[len(keys)] = given
                    else:
                        marshal.dump([(line.text, line.where) for line in lines], spool)
                    keys.append(_key(lines[-1].head))
                    ranks.append(_rank(lines))
                counted = _highest_of_each(np.asarray(keys), np.asarray(ranks))
                self.repeats += int((~counted).sum())
                spool.seek(0)
                for number, counts in enumerate(counted):
                    results = in_memory.pop(number, None) or _parsed(marshal.load(spool))
                    yield Row.of(results), bool(counts)
        except OSError as error:
            raise RunStopped(
                f"Cannot hold the results in a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from error

    def _rows(self, source: ResultSource) -> Iterator[list[_Line]]:
        """Each row's lines: a conversation's turns in order, and then its roll-up if that came."""
        waiting: dict[str, dict[int, _Line]] = {}
        for line in self._placed(source):
            head = line.head
            if head.turn is not None:
                waiting.setdefault(conversation_id(head.id), {})[head.turn] = line
            else:
                turns = waiting.pop(head.id, {}) if head.kind == "rollup" else {}
                yield [*turns.values(), line]
        yield from ([*turns.values()] for turns in waiting.values())

    def _placed(self, source: ResultSource) -> Iterator[_Line]:
        """Lines with no repeats, and those of one row of a run together."""
        found, orphans = Completeness[_Line](), 0
        lines = self._lines(source) if is_path(source) else map(_Line, source)
        for line in lines:
            head = line.head
            if head.run and line.text:
                yield from found.place(line, head.run)
            elif head.shared:
                orphans += 1
            else:
                if head.run_rows and head.turn is None:
                    found.count(_key(head), head.run_rows)
                yield line
        for row in found.partial_rows():
            if row[-1].head.shared:
                orphans += len(row)
            else:
                yield from row
        if orphans and not self._live:
            why = "the roll-up that holds their conversation is missing"
            log.warning("%s: %s turns are left out, as %s.", source, f"{orphans:,}", why)
        # Results that were loaded from a file remember what it lacked.
        inherited = getattr(source, "gap", None) or Gap(open_ended=bool(orphans))
        self.gap = self.gap or found.gap or inherited
        self.runs += found.runs
        self.repeats += found.repeats

    def _lines(self, path: PathLike) -> Iterator[_Line]:
        with open_text(path, errors="replace" if self._live else "strict") as lines:
            for number, line in enumerate(lines, 1):
                where = f"{path}, line {number}"
                try:
                    if (line := line.removeprefix("\ufeff")).strip():  # Joined files keep theirs.
                        yield _Line(parse_stored(_Head, line, where, *_KIND), line, where)
                except InputError:
                    if not (self._live and _is_half_written(line)):
                        raise
                    self.half_written.append(where)


def iter_results(source: ResultSource) -> Iterator[Result]:
    """The results of each row in turn, with every roll-up after its turns."""
    return (result for row in RowReader(source) for result in row.results)


def starts_with_result(path: PathLike) -> bool:
    try:
        with open_text(path) as lines:
            first = json.loads(next((line for line in lines if line.strip()), ""))
    except (InputError, ValueError, RecursionError):
        return False  # Whatever reads the file will say what is wrong with it.
    return isinstance(first, dict) and first.keys() >= {"format_version", "evaluation_id", "sample"}


def to_line(result: Result) -> str:
    return result.model_dump_json() + "\n"


class RunWriter:
    """Makes the lines of one run's file. `rows` must be known by the time of its last row."""

    def __init__(self, rows: int | None) -> None:
        self.rows, self.written, self._id = rows, 0, uuid4().hex[:16]

    def lines(self, row: Sequence[Result]) -> list[str]:
        """For the next row: one result, or a conversation's turns and then its roll-up."""
        self.written += 1
        place = RunPlace(id=self._id, row=self.written, rows=self.rows, parts=len(row))
        return [
            to_line(result.replace(run=place.replace(part=part)))
            for part, result in enumerate(packed(row), 1)
        ]


def _key(head: _Head | Result) -> int:
    """The criterion too, since results that were made by hand may share an `evaluation_id`."""
    return hash((head.id, head.evaluation_id, repr(head.rubric.criterion)))


def _rank(lines: Sequence[_Line]) -> int:
    """Finished before unfinished, then critical, then not passed, then with the most turns."""
    head = lines[-1].head
    verdict = 4 * (head.reason not in UNFINISHED) + 2 * bool(head.critical) + (not head.passed)
    return verdict << 32 | len(lines)


def _highest_of_each(keys: NDArray[np.int64], ranks: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Marks, for each key, the first of its rows with the highest rank."""
    order = np.lexsort((-ranks, keys))
    marks = np.zeros(len(keys), dtype=bool)
    marks[order[np.unique(keys[order], return_index=True)[1]]] = True
    return marks


def _parsed(lines: Iterable[tuple[str, str]]) -> list[Result]:
    stored = [parse_stored(Result, text, where, *_KIND).replace(run=None) for text, where in lines]
    return [restored(result, stored[-1]) for result in stored]


def _is_half_written(line: str) -> bool:
    return _START.startswith(line.strip()[: len(_START)]) and json_or(line) is None
