"""One member of a panel of judges, and the notes kept while it judges one row."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import Field

from judgekit.errors import InputError
from judgekit.heads.model import Inputs
from judgekit.heads.profiles import Profile, profile_for
from judgekit.judges.probe import Capabilities, probe
from judgekit.judges.protocol import Failure, Identity, Judge, Reply, Request
from judgekit.results.model import UNFINISHED, Notice, Reason, Result
from judgekit.rubric.case import Case
from judgekit.values import Usage, Value

T = TypeVar("T")
MethodChoice = Literal["auto", "logprobs", "sampled", "json"]

_MOST_FOUND = 2000


class Settings(Value):
    """The caller's choices that can change a verdict."""

    method: MethodChoice = "auto"
    passes: int = Field(default=1, ge=1, le=100)
    draws: int | None = Field(default=None, ge=1, le=1000)
    evidence: bool = True
    tie_margin: float = Field(default=0.01, ge=0, lt=0.5)


class Unscored(Exception):
    """This row gets no verdict. Other rows are not affected."""

    def __init__(self, reason: Reason, message: str, *, excess_characters: int | None = None):
        super().__init__(message)
        self.reason: Reason = reason
        self.excess_characters = excess_characters
        """For `too_long`, about how much of the prompt must go."""

    @property
    def is_unreadable(self) -> bool:
        """The judge replied, but with no answer. Asking again would change nothing."""
        return self.reason in ("low_mass", "invalid_reply", "cut_off", "refused")


class Example(NamedTuple):
    """A judgment as a taught head meets it."""

    own: float
    """The judge's own score, or `p_a`."""
    inputs: Inputs
    vetoed: Callable[[float], bool] = lambda _: False
    """Whether the rubric's rules veto the row once a head has given it this probability."""
    criteria: Mapping[str, Inputs] = {}
    """By id, for each criterion that a question decided."""


class Judged(NamedTuple):
    result: Result
    example: Example | None = None
    """Only where a head is being taught, or has been applied."""


@dataclass
class Notes:
    """What happens on the way to one result."""

    usage: Usage = field(default_factory=Usage)
    warnings: list[Notice] = field(default_factory=list)
    failed_replies: list[str] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)
    """Each judge's model as served, by fingerprint."""
    adjustments: dict[str, Any] = field(default_factory=dict)

    def warn(self, code: str, message: str) -> None:
        if (notice := Notice(code=code, message=message)) not in self.warnings:
            self.warnings.append(notice)


times_needed = ContextVar("times_needed", default=(1, 1))
"""The fewest and the most real requests that one of a dry run stands for."""


@contextmanager
def needed(fewest: int, most: int) -> Iterator[None]:
    """For what a dry run cannot know: how often these requests are needed, if answers decide."""
    token = times_needed.set((fewest, most))
    try:
        yield
    finally:
        times_needed.reset(token)


class Member:
    estimating = False
    """In a dry run no question is answered, so every one that might be needed is put."""

    def __init__(self, judge: Judge, identity: Identity, settings: Settings) -> None:
        self.judge, self.identity, self.settings = judge, identity, settings
        self._capabilities: asyncio.Future[Capabilities] | None = None
        self._found: dict[str, asyncio.Future[Any]] = {}

    async def once(self, key: str, find: Callable[[], Awaitable[T]]) -> T:
        """What many rows need, such as a prompt's compiled rules. A failure is not kept."""
        if (future := self._found.get(key)) is None:
            if len(self._found) >= _MOST_FOUND:
                del self._found[next(iter(self._found))]
            future = self._found[key] = asyncio.ensure_future(find())
            # Whoever waited may have been cancelled by the time that it fails.
            future.add_done_callback(partial(self._forget_failure, key))
        found: T = await asyncio.shield(future)
        return found

    def _forget_failure(self, key: str, future: asyncio.Future[Any]) -> None:
        if (future.cancelled() or future.exception()) and self._found.get(key) is future:
            del self._found[key]

    @property
    def reads_cards(self) -> bool:
        """Whether it gets closed questions in place of a card to write."""
        method, identity = self.settings.method, self.identity
        return identity.decides or (
            identity.writes_slowly if method == "auto" else method != "json"
        )

    def profile(
        self, case: Case, question: str | None = None, criterion: str = ""
    ) -> Profile | None:
        """Asking for a method or for several passes asks for the model's own answers."""
        wanted = self.settings.method == "auto" and self.settings.passes == 1
        return profile_for(self.identity, case, question, criterion) if wanted else None

    def profiles(self, case: Case) -> list[str]:
        """The hashes of the case's profile, and of those for its criteria and precondition."""
        if (main := self.profile(case)) is None:
            return []
        found = [main.hash]
        with suppress(InputError):  # A row that cannot be judged is still listed.
            own = (self.profile(case, criterion=c.ask) for c in case.criteria if c.ask)
            found += [profile.hash for profile in own if profile]
            found += self.profiles(case.precondition) if case.precondition else []
        return list(dict.fromkeys(found))

    async def capabilities(self) -> Capabilities:
        """Found out once, before any closed question, so that a rerun asks the same things."""
        if self._capabilities is None:
            self._capabilities = asyncio.ensure_future(self._probe())
        if self._capabilities.done():
            return self._capabilities.result()
        return await asyncio.shield(self._capabilities)

    async def _probe(self) -> Capabilities:
        return await probe(self.judge)

    async def ask(self, requests: Sequence[Request], notes: Notes) -> list[Reply]:
        """A reply to every request. Raises `Unscored` if any fails or is refused."""
        return all_scored(await self.ask_each(requests, notes))

    async def ask_each(self, requests: Sequence[Request], notes: Notes) -> list[Reply | Unscored]:
        answers = await self.judge.ask(requests) if requests else []
        return [self._noted(*pair, notes) for pair in zip(requests, answers, strict=True)]

    def _noted(self, request: Request, answer: Reply | Failure, notes: Notes) -> Reply | Unscored:
        notes.usage += answer.usage
        if isinstance(answer, Failure):
            return _unscored(request, answer)
        notes.adjustments |= answer.adjustments or {}
        if answer.model:
            notes.models[self.identity.fingerprint] = answer.model
        if answer.refusal is None:
            return answer
        notes.failed_replies.append(answer.refusal or answer.text)
        return Unscored("refused", f"The judge declined: {answer.refusal}")


def _unscored(request: Request, failure: Failure) -> Unscored:
    excess = None
    if failure.overflow and failure.overflow > 1:
        characters = sum(len(message.content) for message in request.messages)
        excess = round(characters * (1 - 1 / failure.overflow))
    return Unscored(failure.reason, failure.message, excess_characters=excess)


def most_telling(errors: Sequence[Unscored]) -> Unscored:
    """The error to report. One that a rerun can mend comes first, so that the run says so."""
    return next((error for error in errors if error.reason in UNFINISHED), errors[0])


async def each(jobs: Iterable[Awaitable[T]]) -> list[T | Unscored]:
    """Run jobs together and let all finish, so that no reply that is being paid for is lost."""
    waiting = list(jobs)
    if len(waiting) == 1:  # The usual case, for which a task is not worth its cost.
        try:
            return [await waiting[0]]
        except Unscored as error:
            return [error]
    outcomes: list[T | Unscored] = []
    for outcome in await asyncio.gather(*waiting, return_exceptions=True):
        if isinstance(outcome, BaseException) and not isinstance(outcome, Unscored):
            raise outcome
        outcomes.append(outcome)
    return outcomes


async def every(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """As `each`, but raises `Unscored` if any job did."""
    return all_scored(await each(jobs))


def all_scored(outcomes: Sequence[T | Unscored]) -> list[T]:
    if errors := [outcome for outcome in outcomes if isinstance(outcome, Unscored)]:
        raise most_telling(errors)
    return [outcome for outcome in outcomes if not isinstance(outcome, Unscored)]
