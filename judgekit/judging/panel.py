"""One or more judges, each asked one or more times, and the blank result that they fill."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, Literal, TypeVar

from judgekit.heads.model import Head
from judgekit.heads.profiles import profiles_for
from judgekit.heads.states import layers_to_teach
from judgekit.judging.margins import second_look
from judgekit.judging.member import Member, Notes, Settings, Unscored, each, most_telling
from judgekit.results.model import UNFINISHED, JudgeInfo, Reason, Result, RubricInfo, Vote
from judgekit.rubric.case import Case
from judgekit.rubric.compiling import kind_prompt_hash
from judgekit.rubric.inputs import HELD_BY_SAMPLE
from judgekit.rubric.model import Rubric
from judgekit.samples.turns import prompt_group
from judgekit.values import digest

T = TypeVar("T")

_READING = ("profile", "compile_profile", "by_criteria")


@dataclass(frozen=True)
class Opinion(Generic[T]):
    kind: Literal["pass", "judge"]
    name: str
    value: T | Unscored

    def vote(self) -> Vote:
        missing = self.value.reason if isinstance(self.value, Unscored) else None
        return Vote(kind=self.kind, name=self.name, reason=missing)


class Panel:
    def __init__(
        self,
        members: Sequence[Member],
        settings: Settings,
        head: Head | None = None,
        *,
        teach: bool = False,
    ) -> None:
        """A taught `head` adjusts what the panel finds. To `teach` one, its inputs are kept."""
        self.members, self.settings, self.head = members, settings, head
        self.compiler = min(members, key=lambda each: each.identity.decides)
        """One judge compiles for a whole panel, so that all answer the same questions."""
        self.gives_examples = teach or head is not None
        depth = members[0].identity.layers if teach else None
        self.layers = head.layers if head else layers_to_teach(depth)
        identities = [member.identity for member in members]
        chosen = settings.model_dump(exclude_defaults=True)
        alone = identities[0] if len(identities) == 1 else None
        self.info = JudgeInfo(
            name="+".join(identity.name for identity in identities),
            model="+".join(identity.model for identity in identities),
            fingerprint=alone.fingerprint
            if alone
            else digest(*(i.fingerprint for i in identities)),
            settings=(alone.settings if alone else {}) | chosen,
        )

    async def opinions(self, ask: Callable[[Member, int], Awaitable[T]]) -> list[Opinion[T]]:
        """Every judge's opinion in every pass. Raises `Unscored` if none came, or more can."""
        passes, panel = self.settings.passes, len(self.members) > 1
        seats = [(member, attempt) for member in self.members for attempt in range(passes)]
        values = await each(ask(*seat) for seat in seats)
        missing = [value for value in values if isinstance(value, Unscored)]
        if len(missing) == len(values) or any(error.reason in UNFINISHED for error in missing):
            raise most_telling(missing)
        return [
            Opinion("judge" if panel else "pass", _seat_name(*seat, panel, passes > 1), value)
            for seat, value in zip(seats, values, strict=True)
        ]

    def blank(self, case: Case) -> Result:
        """The result of a case that has not been judged."""
        rubric, sample = case.rubric, case.sample
        variables = {n: value for n, value in case.values.items() if n not in HELD_BY_SAMPLE}
        criterion = {n: value for n, value in case.values.items() if rubric.inputs[n].criterion}
        scale = rubric.spec.scale if "score" not in rubric.spec.rules else None
        judge = self.info
        if reading := self._reading(case):
            judge = judge.replace(settings=judge.settings | reading)
        judged = (rubric.hash, judge.fingerprint, judge.settings, variables)
        return Result(
            id=sample.id,
            evaluation_id=digest(*judged, sample.model_dump_json()),
            group_id=prompt_group(sample) if sample.prompt else sample.id,
            rubric=RubricInfo(
                name=rubric.name,
                version=rubric.version,
                hash=rubric.hash,
                hash_without_rules=_hash_without_rules(rubric),
                scale=(scale.min, scale.max) if scale else None,
                higher_is_better=case.higher_is_better,
                uses_persona="persona" in rubric.inputs,
                variables=variables,
                criterion=criterion,
            ),
            judge=judge,
            status="unscored",
            reason="not_run",
            sample=sample,
        )

    def _reading(self, case: Case) -> dict[str, str | bool]:
        """What can change a verdict, though the rubric's hash and the judge stay the same."""
        spec = case.rubric.spec
        heads = [own for each in self.members for own in each.profiles(case)]
        if spec.overall and spec.has_criteria:
            heads += [p.hash for each in self.members if (p := each.profile(case, case.question))]
        if spec.has_criteria:
            heads += [p.hash for each in self.members if (p := second_look(each, case))]
        # Earlier releases read such a rubric without criteria.
        is_converted = bool(spec.overall) and not spec.has_criteria
        is_converted &= any(each.reads_cards for each in self.members)
        compiles = case.rubric.compiles and (spec.has_criteria or is_converted)
        sorters = profiles_for(self.compiler.identity, kind_prompt_hash()) if compiles else ()
        found: dict[str, str | bool] = {
            "profile": "+".join(heads),
            "compile_profile": digest(*(p.hash for p in sorters)) if sorters else "",
            "by_criteria": is_converted,
        }
        return {key: value for key, value in found.items() if value}

    def annotated(self, result: Result, notes: Notes) -> Result:
        identities = (member.identity for member in self.members)
        served = "+".join(notes.models.get(i.fingerprint, i.model) for i in identities)
        adjusted = {"adjustments": notes.adjustments} if notes.adjustments else {}
        reading = {key: value for key, value in result.judge.settings.items() if key in _READING}
        settings = self.info.settings | reading | adjusted
        return result.replace(
            judge=self.info.replace(model=served, settings=settings),
            usage=notes.usage,
            warnings=tuple(notes.warnings),
            failed_replies=tuple(notes.failed_replies),
        )


def unscored(blank: Result, reason: Reason, message: str | None) -> Result:
    """A row that a rerun can finish needs no person; any other does."""
    result = blank.replace(status="unscored", reason=reason, error=message)
    return result if reason in UNFINISHED else result.flag("unscored")


def _seat_name(member: Member, attempt: int, panel: bool, passes: bool) -> str:
    return " #".join([member.identity.name] * panel + [str(attempt + 1)] * passes)


@lru_cache(maxsize=16)
def _hash_without_rules(rubric: Rubric) -> str | None:
    """It stays the same when a rules file is edited or renamed."""
    if not rubric.spec.criteria:
        return None
    rest = rubric.spec.model_dump(exclude={"name", "criteria"}, exclude_defaults=True)
    return digest(rest, rubric.source.body, rubric.precondition and rubric.precondition.hash)
