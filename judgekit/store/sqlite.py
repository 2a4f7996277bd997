"""One SQLite file. Each write is committed at once, so a killed run loses none."""

import os
import sqlite3
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from weakref import WeakSet

from tenacity import retry, retry_if_exception_message, stop_after_delay, wait_random

from judgekit.errors import InputError, RunStopped
from judgekit.files import PathLike
from judgekit.store.migrations import APPLICATION_ID, MIGRATIONS
from judgekit.store.privacy import OWN_FOLDER, make_folder, make_private

DEFAULT_PATH = Path(OWN_FOLDER, "store.sqlite")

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

# A child that inherits a connection, above all one in mid-write, believes that it holds its locks.
_in_use = threading.RLock()
_open: "WeakSet[Store]" = WeakSet()


def _close_inherited() -> None:
    for store in list(_open):
        store.close()
    _in_use.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_in_use.acquire, after_in_parent=_in_use.release, after_in_child=_close_inherited
    )


class Store:
    def __init__(self, path: PathLike | None, *, read_only: bool = False) -> None:
        """With no path, it lasts only until it is closed. If `read_only`, additions are dropped."""
        self.path, self._read_only = path, read_only
        try:
            with _in_use:
                self._connect()
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise self._stopped(error) from error
            raise InputError(f"Cannot open the store {path}: {_explained(error)}") from error

    def _connect(self) -> None:
        file = Path(self.path) if self.path and not self._read_only else None
        if file:
            make_folder(file)
        self._db = sqlite3.connect(
            file or "", _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )
        _open.add(self)
        if file:
            self._prepare()
            make_private(file)
        else:
            self._prepare_temporary()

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
            self._migrate(self._version("main"))
            self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _prepare_temporary(self) -> None:
        """A file is read as it is, with temporary tables in place of those that it lacks."""
        if self.path and Path(self.path).exists():
            self._db.execute("ATTACH ? AS kept", (str(self.path),))
            self._migrate(self._version("kept"))
        else:
            self._migrate(0)

    def _migrate(self, version: int) -> None:
        for statements in list(MIGRATIONS.values())[version:]:
            for statement in statements:
                self._db.execute(statement)

    def _version(self, schema: str) -> int:
        (owner,) = self._db.execute(f"PRAGMA {schema}.application_id").fetchone()
        in_use = self._db.execute(f"SELECT 1 FROM {schema}.sqlite_master").fetchall()
        if owner != APPLICATION_ID and in_use:
            raise InputError(f"{self.path} is another program's database, not a judgekit store.")
        version: int = self._db.execute(f"PRAGMA {schema}.user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise InputError(f"{self.path} was written by a newer judgekit. Upgrade judgekit.")
        return version

    def reply(self, key: str) -> str | None:
        rows = self.execute("SELECT reply FROM replies WHERE key = ?", key)
        return rows[0][0] if rows else None

    def add_reply(self, key: str, judge: str, reply: str) -> None:
        self.add_replies(judge, {key: reply})

    def add_replies(self, judge: str, replies: Mapping[str, str]) -> None:
        if self._read_only:
            return
        sql = "INSERT OR IGNORE INTO replies (key, judge, reply) VALUES (?, ?, ?)"
        try:
            with _in_use, self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._db.executemany(sql, [(key, judge, text) for key, text in replies.items()])
        except sqlite3.DatabaseError as error:
            raise self._stopped(error) from error

    def judges(self, name: str) -> list[str]:
        """The identities that have gone by this name, the latest first."""
        sql = "SELECT identity FROM judges WHERE name = ? ORDER BY rowid DESC"
        return [identity for (identity,) in self.execute(sql, name)]

    def add_judge(self, name: str, fingerprint: str, identity: str) -> None:
        if not self._read_only:
            sql = "INSERT OR REPLACE INTO judges VALUES (?, ?, ?)"
            self.execute(sql, name, fingerprint, identity)

    def execute(self, sql: str, *values: object) -> list[Any]:
        """No cursor stays open, so the caller may go on to write, and so may another process."""
        try:
            with _in_use:
                return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._stopped(error) from error

    def close(self) -> None:
        with _in_use:
            self._db.close()

    def _stopped(self, error: Exception) -> RunStopped:
        return RunStopped(f"Cannot use the store {self.path}: {_explained(error)}")


def _explained(error: Exception) -> str:
    # Text that is not UTF-8 has no SQLite code, and its error would quote the whole value.
    if "decode" in str(error):
        return f"it holds broken text. {_DAMAGED}"
    code = getattr(error, "sqlite_errorname", "")
    cause = next((words for name, words in _CAUSES.items() if code.startswith(name)), "")
    return f"{error}. {cause}".strip()
