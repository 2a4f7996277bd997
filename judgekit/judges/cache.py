"""Pay once: a judge that answers from the store when it can."""

import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol, runtime_checkable

from pydantic import ValidationError

from judgekit.errors import RunStopped
from judgekit.judges.protocol import Failure, Identity, Judge, Reply, Request
from judgekit.judges.wrapper import Wrapper
from judgekit.values import Usage, V

_FROM_STORE = Usage(cached=1)


class Replies(Protocol):
    def reply(self, key: str) -> str | None: ...

    def add_replies(self, judge: str, replies: Mapping[str, str]) -> None: ...


class Identities(Protocol):
    def judges(self, name: str) -> list[str]: ...

    def add_judge(self, name: str, fingerprint: str, identity: str) -> None: ...


@runtime_checkable
class _Recalling(Protocol):
    async def recall(self, earlier: Sequence[Identity]) -> Identity | None: ...


async def identify(judge: Judge, store: Identities) -> Identity:
    """The store keeps who a server's judge was, so that its replies are found while it is down."""
    identity = await judge.identify()
    if isinstance(judge, _Recalling):
        earlier = [_stored(Identity, text) for text in store.judges(identity.name)]
        if assumed := await judge.recall(earlier):
            return assumed
        store.add_judge(identity.name, identity.fingerprint, identity.model_dump_json())
    return identity


class CachedJudge(Wrapper):
    def __init__(self, inner: Judge, identity: Identity, replies: Replies) -> None:
        super().__init__(inner)
        self._identity, self._replies = identity, replies
        self._in_flight: dict[str, asyncio.Event] = {}
        self._unsaved: dict[str, str] = {}

    async def identify(self) -> Identity:
        return self._identity

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        keys = [request.key(self._identity) for request in requests]
        # Another row is asking the same thing, and its reply will serve both.
        while busy := next((self._in_flight[k] for k in keys if k in self._in_flight), None):
            await busy.wait()
        answers: dict[str, Reply | Failure] = {}
        for key in keys:
            if stored := self._replies.reply(key):
                answers[key] = _stored(Reply, stored).replace(usage=_FROM_STORE)
        if missing := {k: r for k, r in zip(keys, requests, strict=True) if k not in answers}:
            together = len(missing) == 1 or self._identity.writes_slowly
            with self._awaited(missing):
                answers |= await (self._fetch if together else self._fetch_each)(missing)
        if len(answers) == len(keys):
            return [answers[key] for key in keys]
        ordered = []  # A request that the group repeats is paid for once.
        for key in keys:
            ordered.append(answers[key])
            answers[key] = answers[key].replace(usage=_FROM_STORE)
        return ordered

    @contextmanager
    def _awaited(self, keys: Collection[str]) -> Iterator[None]:
        done = asyncio.Event()
        self._in_flight |= dict.fromkeys(keys, done)
        try:
            yield
        finally:
            for key in keys:
                del self._in_flight[key]
            done.set()

    async def _fetch_each(self, group: Mapping[str, Request]) -> dict[str, Reply | Failure]:
        """A server answers one by one, and each reply is stored as it arrives."""
        alone = (self._fetch({key: request}) for key, request in group.items())
        answers: dict[str, Reply | Failure] = {}
        for outcome in await asyncio.gather(*alone, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            answers |= outcome
        return answers

    async def _fetch(self, group: Mapping[str, Request]) -> dict[str, Reply | Failure]:
        answers = dict(zip(group, await self.inner.ask(list(group.values())), strict=True))
        for key, answer in answers.items():
            if isinstance(answer, Reply):
                self._keep(key, group[key], answer)
        try:
            await asyncio.sleep(0)  # Replies that arrive together share one commit.
        finally:
            self._commit()
        return answers

    def _keep(self, key: str, request: Request, reply: Reply) -> None:
        fields = (request.json_schema or {}).get("properties", {}).values()
        if not all(isinstance(field, dict) and "enum" in field for field in fields):
            # Of a card only the scores' alternatives are read. The rest would fill the store.
            tokens = (t if t.text.strip().isdigit() else t.replace(top=()) for t in reply.tokens)
            reply = reply.replace(tokens=tuple(tokens))
        self._unsaved[key] = reply.model_dump_json(exclude_defaults=True)

    def _commit(self) -> None:
        if self._unsaved:
            self._replies.add_replies(self._identity.name, self._unsaved)
            self._unsaved = {}


def _stored(kind: type[V], text: str) -> V:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise RunStopped("The store is damaged. Move it away, and a new one is made.") from error
