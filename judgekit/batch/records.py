"""The store's record of which requests are in which batch.

Every write stands alone, and they come in an order that is safe to stop at any point.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from judgekit.judges.protocol import Failure, Request
from judgekit.store.sqlite import Store
from judgekit.values import Usage, Value


class Attempts(Value):
    """What has come of a request so far."""

    tries: float = 0
    adjusted: dict[str, Any] = {}  # noqa: RUF012
    usage: Usage | None = None
    """What was spent that no result shows yet."""
    failure: Failure | None = None
    """Why it is not asked again."""


class Learned(Value):
    """What earlier rounds showed about a judge."""

    adjusted: dict[str, Any] = {}  # noqa: RUF012
    queue_tokens: int | None = None
    """The most input tokens to have waiting at once."""


@dataclass(frozen=True)
class Batch:
    number: int
    name: str | None
    """The id of its uploaded file, or its name in a folder."""
    remote: str | None
    """Its id on the server."""
    named_at: float


@dataclass(frozen=True)
class BatchRequest:
    key: str
    request: Request
    attempts: Attempts


class BatchRecords:
    """The records of one judge and way of submitting, whose hash is in the column `lane`."""

    def __init__(self, store: Store, owner: str) -> None:
        self._sql, self._owner = store.execute, owner
        # Unsent requests are temporary, so that no later run pays for those of an abandoned run.
        self._sql(
            "CREATE TEMP TABLE IF NOT EXISTS wanted "
            "(lane TEXT, key TEXT, request TEXT, UNIQUE (lane, key))"
        )

    def look_up(self, key: str) -> tuple[int | None, Attempts]:
        """The batch that a request is in, if any, and its past."""
        sql = "SELECT batch, attempts FROM batch_requests WHERE lane = ? AND key = ?"
        batch, attempts = next(iter(self._sql(sql, self._owner, key)), (None, "{}"))
        return batch, Attempts.model_validate_json(attempts)

    def want(self, key: str, request: Request) -> None:
        self._sql("INSERT OR IGNORE INTO wanted VALUES (?, ?, ?)", self._owner, key, _json(request))

    def want_nothing(self) -> None:
        self._sql("DELETE FROM wanted WHERE lane = ?", self._owner)

    def wanted(self) -> Iterator[tuple[str, Request]]:
        sql = "SELECT rowid, key, request FROM wanted WHERE rowid > ? AND +lane = ? ORDER BY rowid"
        return self._one_by_one(sql, self._owner)

    def new_batch(self) -> int:
        self._sql("INSERT INTO batches (lane) VALUES (?)", self._owner)
        return int(self._sql("SELECT last_insert_rowid()")[0][0])

    def add(self, number: int, entry: BatchRequest, most_cost: float) -> None:
        values = entry.key, _json(entry.attempts), number, most_cost, _json(entry.request)
        sql = "INSERT OR REPLACE INTO batch_requests VALUES (?, ?, ?, ?, ?, ?)"
        self._sql(sql, self._owner, *values)

    def batch(self, number: int) -> Batch | None:
        sql = "SELECT number, name, remote, named_at FROM batches WHERE number = ?"
        rows = self._sql(sql, number)
        return Batch(*rows[0]) if rows else None

    def note(self, number: int, name: str, remote: str | None = None) -> None:
        """On disk before it returns, since money is spent next."""
        sql = "UPDATE batches SET name = ?, remote = ?, named_at = ? WHERE number = ?"
        self._sql("PRAGMA synchronous = FULL")
        self._sql(sql, name, remote, time.time(), number)
        self._sql("PRAGMA synchronous = NORMAL")

    def size(self, number: int) -> tuple[int, float]:
        """How many of a batch's requests are open, and the most that they can cost."""
        sql = "SELECT count(*), total(most_cost) FROM batch_requests WHERE batch = ?"
        count, cost = self._sql(sql, number)[0]
        return count, cost

    def emptied(self) -> set[int]:
        """Batches whose run stopped after reading them, and before deleting their files."""
        sql = "SELECT number FROM batches WHERE lane = ? AND remote IS NOT NULL"
        return {number for (number,) in self._sql(sql, self._owner) if not self.size(number)[0]}

    def entry(self, number: int, key: str) -> BatchRequest | None:
        batch, attempts = self.look_up(key)
        if batch != number:
            return None
        sql = "SELECT request FROM batch_requests WHERE lane = ? AND key = ?"
        (request,) = self._sql(sql, self._owner, key)[0]
        return BatchRequest(key, Request.model_validate_json(request), attempts)

    def entries(self, number: int) -> Iterator[BatchRequest]:
        sql = "SELECT rowid, key, request FROM batch_requests WHERE rowid > ? AND batch = ? "
        for key, request in self._one_by_one(sql + "ORDER BY rowid", number):
            yield BatchRequest(key, request, self.look_up(key)[1])

    def settle(self, key: str, attempts: Attempts) -> None:
        """Take a request out of its batch."""
        sql = "INSERT OR REPLACE INTO batch_requests (lane, key, attempts) VALUES (?, ?, ?)"
        self._sql(sql, self._owner, key, _json(attempts))

    def forget(self, key: str) -> None:
        self._sql("DELETE FROM batch_requests WHERE lane = ? AND key = ?", self._owner, key)

    def close(self, number: int) -> None:
        """End a batch. Any request that is still in it is free to go into another."""
        self._sql("UPDATE batch_requests SET batch = NULL, request = NULL WHERE batch = ?", number)
        self._sql("DELETE FROM batches WHERE number = ?", number)

    def learned(self) -> Learned:
        sql = "SELECT learned FROM batch_lanes WHERE lane = ?"
        rows = self._sql(sql, self._owner)
        return Learned.model_validate_json(rows[0][0]) if rows else Learned()

    def learn(self, **facts: object) -> None:
        known = self.learned()
        if (learned := known.replace(**facts)) != known:
            sql = "INSERT OR REPLACE INTO batch_lanes VALUES (?, ?)"
            self._sql(sql, self._owner, _json(learned))

    def start_afresh(self) -> None:
        """Let the next run ask again for what failed, and find the server's limits anew."""
        self._sql(
            "DELETE FROM batch_requests WHERE lane = ? AND batch IS NULL "
            "AND json_extract(attempts, '$.failure.reason') = 'request_failed'",
            self._owner,
        )
        self._sql("DELETE FROM batch_lanes WHERE lane = ?", self._owner)

    def _one_by_one(self, sql: str, value: object) -> Iterator[tuple[str, Request]]:
        place = 0
        while rows := self._sql(f"{sql} LIMIT 1", place, value):
            place, key, request = rows[0]
            yield key, Request.model_validate_json(request)


def _json(value: Value) -> str:
    return value.model_dump_json(exclude_defaults=True)
