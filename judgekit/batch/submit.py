"""The two ways that a batch travels: through the Batch API, or as files in a folder."""

import asyncio
import logging
import time
from pathlib import Path
from tempfile import TemporaryFile

from judgekit.batch.judge import BatchedJudge
from judgekit.batch.records import Batch
from judgekit.batch.service import BatchApi, NoAnswer, NotThere, Status
from judgekit.errors import InputError, RunStopped
from judgekit.files import atomic_write
from judgekit.judges.cost import estimate
from judgekit.judges.probe import probes
from judgekit.judges.protocol import Reply, Request
from judgekit.phrases import count

log = logging.getLogger(__name__)

SECONDS_TO_APPEAR = 30.0
"""How long a batch that was started may stay out of the server's list."""

_QUEUE_SHARE = 0.8  # our count of tokens is an estimate
_REQUESTS, _REPLIES = ".requests.jsonl", ".replies.jsonl"


class ApiSubmitter:
    def __init__(self, judge: BatchedJudge, spool: Path) -> None:
        self.judge, self._records, self._spool = judge, judge.records, spool
        self._service = BatchApi(judge.lines.endpoint, judge.lines.config)
        self._said: set[str] = set()

    async def prepare(self) -> None:
        """One tiny call shows a wrong key or model, or a refused parameter, without a wait."""
        request = Request(messages=probes().numbers[0], max_tokens=16, top_logprobs=20)
        (answer,) = await self.judge.ask([request])
        if isinstance(answer, Reply) and answer.adjustments:
            self._records.learn(adjusted=answer.adjustments | self._records.learned().adjusted)

    async def send(self, number: int) -> None:
        with TemporaryFile(dir=self._spool) as file:
            file.writelines(line.encode() for line in self.judge.request_lines(number))
            try:
                name = await self._service.upload(f"judgekit-{number}.jsonl", file)
            except NotThere as error:
                raise InputError(
                    f"{error} This server may have no Batch API. Leave out --batch, or write the "
                    "requests to files with --batch-dir."
                ) from None
        remote = await self._start(number, name)
        log.info("Submitted %s, with %s.", remote, count(self._records.size(number)[0], "request"))

    async def _start(self, number: int, name: str) -> str:
        retries = self.judge.lines.config.retries
        while True:
            # With the file's id on record, a batch can be found even if its own id never arrives.
            self._records.note(number, name)
            try:
                remote: str | None = await self._service.create(name)
            except NoAnswer:
                remote, retries = await self._find(name, time.time()), retries - 1
                if remote is None and retries < 0:
                    raise
            if remote:
                self._records.note(number, name, remote)
                return remote

    async def _find(self, name: str, asked_at: float) -> str | None:
        # Taken before the look, since a slow answer shows the list as it was when asked.
        left = min(asked_at + SECONDS_TO_APPEAR - time.time(), SECONDS_TO_APPEAR)
        remote = await self._service.find(name)
        if remote is None and left > 0:
            log.info("Making sure that a batch was not started already.")
            await asyncio.sleep(left)
            remote = await self._service.find(name)
        return remote

    async def collect(self, batch: Batch) -> bool:
        """Read a batch's replies if it has ended. True if anything changed."""
        remote = batch.remote
        if batch.name and not remote and (remote := await self._find(batch.name, batch.named_at)):
            self._records.note(batch.number, batch.name, remote)
        if batch.name is None or remote is None:
            await self._delete(batch.name)
            self.judge.close_batch(batch.number)
            return True
        try:
            status = await self._service.status(remote)
        except NotThere as error:
            if not self._records.size(batch.number)[0]:
                self.judge.close_batch(batch.number)
                return True
            raise RunStopped(
                f"{error} Use the key that submitted it. If it is gone for good, leave out --batch."
            ) from None
        self._report(remote, status)
        if status.ended:
            await self._finish(batch.number, batch.name, remote, status)
        return status.ended

    async def _finish(self, number: int, upload: str, remote: str, status: Status) -> None:
        for name in filter(None, (status.output_file_id, status.error_file_id)):
            with TemporaryFile(dir=self._spool) as file:
                try:
                    await self._service.download(name, file)
                except NotThere as error:
                    log.warning("%s", error)
                file.seek(0)
                await self.judge.take_in(number, file)
        self._records.note(number, upload, remote)  # This puts the replies on disk too.
        await self._delete(upload, status.output_file_id, status.error_file_id)
        if status.queue_full:
            tokens = (estimate(e.request).input_tokens for e in self._records.entries(number))
            limit = status.queue_limit or sum(tokens) // 2
            self._records.learn(queue_tokens=int(limit * _QUEUE_SHARE))
        why = f"{remote} ended as {status.status}, with no reply to this request. {status.error}"
        self.judge.close_batch(number, self._service.shown(why).strip())

    async def _delete(self, *files: str | None) -> None:
        for name in filter(None, files):
            try:
                await self._service.delete(name)
            except RunStopped as error:
                log.warning("%s It may still be in your account.", error)

    def _report(self, remote: str, status: Status) -> None:
        done = count((status.completed or 0) + (status.failed or 0), "request")
        line = f"{remote}: {str(status.status).replace('_', ' ')}, {done} done. {status.error}"
        if line not in self._said:
            self._said.add(line)
            log.info("%s", self._service.shown(line).strip())

    async def close(self) -> None:
        await self._service.close()


class FolderSubmitter:
    def __init__(self, judge: BatchedJudge, folder: Path) -> None:
        self.judge, self._records, self._folder = judge, judge.records, folder

    async def prepare(self) -> None:
        if self._folder.exists() and not self._folder.is_dir():
            raise InputError(f"{self._folder} is a file. --batch-dir takes a folder.")

    async def send(self, number: int) -> None:
        taken = (path.name.partition(".")[0] for path in self._folder.glob("[0-9]*.jsonl"))
        highest = max((int(name) for name in taken if name.isdecimal()), default=0)
        name = f"{max(highest + 1, number):04}"
        self._records.note(number, name)
        self._write(number, name)

    async def collect(self, batch: Batch) -> bool:
        """Read the replies that are there. The runner may be writing more, so the batch stays."""
        number, name = batch.number, batch.name
        if name is None:
            self.judge.close_batch(number)
            return True
        new = await self._read(number, self._folder / f"{name}{_REPLIES}")
        if not self._records.size(number)[0]:
            self.judge.close_batch(number)
        elif new or not (self._folder / f"{name}{_REQUESTS}").exists():
            self._write(number, name)
        return new > 0

    async def _read(self, number: int, path: Path) -> int:
        try:
            with path.open("rb") as file:
                new, unreadable = await self.judge.take_in(number, file)
        except FileNotFoundError:
            return 0
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        if unreadable:
            log.warning("%s: %s of its lines are not whole replies.", path, f"{unreadable:,}")
        return new

    def _write(self, number: int, name: str) -> None:
        with atomic_write(self._folder / f"{name}{_REQUESTS}") as file:
            file.writelines(self.judge.request_lines(number))

    def instructions(self, batch: Batch) -> str:
        stem, size = self._folder / str(batch.name), self._records.size(batch.number)[0]
        return (
            f"{stem}{_REQUESTS} holds {count(size, 'request')} for {self.judge.identity.model}. "
            f"Put the replies in {stem}{_REPLIES}."
        )

    async def close(self) -> None:
        pass
