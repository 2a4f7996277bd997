"""One SQLite file. Each write is committed at once, so a killed run loses none."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tenacity import retry, retry_if_exception_message, stop_after_delay, wait_random

from judgekit.errors import InputError, RunStopped
from judgekit.files import PathLike
from judgekit.results.model import Result
from judgekit.results.sharing import packed, restored
from judgekit.store.migrations import APPLICATION_ID, MIGRATIONS

DEFAULT_PATH = Path(".judgekit/store.sqlite")

_PATIENCE_SECONDS = 60
_DAMAGED = "It is damaged, or is no store. Move it away, and a new one is made."
_CAUSES = {
    "SQLITE_FULL": "Is the disk full?",
    "SQLITE_IOERR": "Is the disk full, or failing?",
    "SQLITE_BUSY": "Another program holds it locked.",
    "SQLITE_READONLY": "It may not be written to. Name another with --store.",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
}


class Store:
    def __init__(self, path: PathLike | None) -> None:
        """With no path, the store lasts only until it is closed."""
        self.path = path
        try:
            if path:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path or "", _PATIENCE_SECONDS, isolation_level=None)
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise self._stopped(error) from error
            raise InputError(f"Cannot open the store {path}: {_explained(error)}") from error

    # SQLite does not wait its turn to change the journal mode, which two new runs both try.
    @retry(
        retry=retry_if_exception_message(match=".*locked"),
        wait=wait_random(0.01, 0.1),
        stop=stop_after_delay(_PATIENCE_SECONDS),
        reraise=True,
    )
    def _prepare(self) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for statements in list(MIGRATIONS.values())[self._version() :]:
                for statement in statements:
                    self._db.execute(statement)
            self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _version(self) -> int:
        (owner,) = self._db.execute("PRAGMA application_id").fetchone()
        if owner != APPLICATION_ID and self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{self.path} is another program's database, not a judgekit store.")
        version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise InputError(f"{self.path} was written by a newer judgekit. Upgrade judgekit.")
        return version

    def reply(self, key: str) -> str | None:
        with self._explaining():
            row = self._db.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def add_reply(self, key: str, judge: str, reply: str) -> None:
        sql = "INSERT OR IGNORE INTO replies (key, judge, reply) VALUES (?, ?, ?)"
        self._run(sql, key, judge, reply)

    def judges(self, name: str) -> list[str]:
        """The identities that have gone by this name, the latest first."""
        sql = "SELECT identity FROM judges WHERE name = ? ORDER BY rowid DESC"
        with self._explaining():
            return [identity for (identity,) in self._run(sql, name)]

    def add_judge(self, name: str, fingerprint: str, identity: str) -> None:
        self._run("INSERT OR REPLACE INTO judges VALUES (?, ?, ?)", name, fingerprint, identity)

    def add_result(self, *row: Result) -> None:
        """One result, or a conversation's turns and then its roll-up, which holds their text."""
        self.add_rows([row])

    def add_rows(self, rows: Iterable[Sequence[Result]]) -> None:
        """All in one transaction, which costs far less than one for each."""
        values = [
            (one.evaluation_id, one.id, one.rubric.name, one.judge.name, one.model_dump_json())
            for row in rows
            for one in packed(row)
        ]
        with self._explaining(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", values)

    def results(self) -> Iterator[Result]:
        rollup = None
        with self._explaining():
            for (text,) in self._db.execute("SELECT result FROM results ORDER BY rowid"):
                result = Result.model_validate_json(text)
                if result.shared and not (rollup and rollup.evaluation_id == result.shared.rollup):
                    sql = "SELECT result FROM results WHERE evaluation_id = ?"
                    rollup = Result.model_validate_json(*next(self._run(sql, result.shared.rollup)))
                yield restored(result, rollup or result)

    def close(self) -> None:
        self._db.close()

    def _run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        with self._explaining():
            return self._db.execute(sql, values)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._stopped(error) from error

    def _stopped(self, error: Exception) -> RunStopped:
        return RunStopped(f"Cannot use the store {self.path}: {_explained(error)}")


def _explained(error: Exception) -> str:
    # Text that is not UTF-8 has no SQLite code, and its error would quote the whole value.
    if "decode" in str(error):
        return f"it holds broken text. {_DAMAGED}"
    code = getattr(error, "sqlite_errorname", "")
    cause = next((words for name, words in _CAUSES.items() if code.startswith(name)), "")
    return f"{error}. {cause}".strip()
