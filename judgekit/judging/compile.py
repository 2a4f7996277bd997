"""Has a judge turn a system prompt's rules into questions and checks, once for all rows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from judgekit.errors import InputError
from judgekit.heads.model import Inputs, States
from judgekit.heads.profiles import profiles_for
from judgekit.heads.states import last_token_request
from judgekit.judges.protocol import Request
from judgekit.judging.criteria import SURE
from judgekit.judging.decisions import rule_questions
from judgekit.judging.member import Unscored, all_scored, each
from judgekit.judging.questions import Asker
from judgekit.rubric import compiling
from judgekit.rubric.case import Case
from judgekit.rubric.criteria import MOST_CRITERIA, OVERALL, Criterion, distinct, refuse_too_many
from judgekit.rubric.outline import Statement, passed_over, statements
from judgekit.samples.reasoning import without_reasoning
from judgekit.values import digest

log = logging.getLogger(__name__)

MOST_STATEMENTS = 3 * MOST_CRITERIA
_ROOM = 160
_SURELY_ALWAYS = 0.5
_MOST_RULES_AS_A_WHOLE = 10


@dataclass(frozen=True)
class Compiled:
    rules: tuple[tuple[Statement, Criterion], ...]
    left_out: tuple[str, ...]
    """Background, tables and example dialogue."""

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return tuple(criterion for _, criterion in self.rules)


async def compile_prompt(prompt: str, asker: Asker) -> Compiled:
    """Each statement is a request of its own, so that an edit recompiles only what it changed."""
    found = list(dict.fromkeys(statements(prompt)))
    asked = [statement for statement in found if not statement.text.startswith("|")]
    if len(asked) > MOST_STATEMENTS:
        raise InputError(
            f"The system prompt has {len(asked):,} sentences, and at most {MOST_STATEMENTS} are "
            "searched for rules. List its rules in a rules file."
        )
    stated = await _rules_among(asked, asker) if asker.member.identity.decides else asked
    by_statement = dict(zip(stated, await _compile(stated, asker), strict=True))
    # One sentence under two headings may be two rules, with one id so far.
    pairs = {c.model_dump_json(): (s, c) for s, own in by_statement.items() for c in own}.values()
    rules = tuple(zip((s for s, _ in pairs), distinct(c for _, c in pairs), strict=True))
    refuse_too_many(len(rules))
    left_out = [statement.text for statement in found if not by_statement.get(statement)]
    return Compiled(rules, (*left_out, *passed_over(prompt)))


async def _rules_among(asked: Sequence[Statement], asker: Asker) -> list[Statement]:
    """A statement is left out only if the judge is sure that it is no rule."""
    lines = [compiling.WORDING("statement", **statement._asdict()) for statement in asked]
    found = await asker.ask(rule_questions(lines))
    if not asker.member.estimating:
        all_scored([f for f in found if not (isinstance(f, Unscored) and f.is_unreadable)])
    return [
        statement
        for statement, answer in zip(asked, found, strict=True)
        if isinstance(answer, Unscored) or answer.mean > 1 - SURE
    ]


def _uncompiled(statement: Statement) -> Criterion:
    rule = compiling.as_it_stands(statement)
    check = compiling.code_check(rule.text, rule.text)
    return Criterion(id=rule.id, text=rule.text, check=check) if check else rule


async def _compile(asked: Sequence[Statement], asker: Asker) -> list[list[Criterion]]:
    if asker.member.identity.decides:
        name = asker.member.identity.name
        asker.notes.warn(
            "uncompiled",
            f"{name} cannot write, so each rule is asked about in its own words, and applies to "
            "every reply. For questions and triggers, run `judgekit rules` with another judge.",
        )
        return [[_uncompiled(statement)] for statement in asked]
    kinds = await _kinds(asked, asker)
    found = await each(map(partial(_tests, asker), asked, kinds))
    if not asker.member.estimating:
        all_scored([f for f in found if not (isinstance(f, Unscored) and f.is_unreadable)])
        if unread := sum(isinstance(own, Unscored) for own in found):
            log.warning(
                "%s could not compile %d of %d sentences. Each is asked about as a rule, in its "
                "own words, which a small judge answers less well.",
                *(asker.member.identity.name, unread, len(asked)),
            )
    return [
        [compiling.as_it_stands(statement)] if isinstance(own, Unscored) else own
        for statement, own in zip(asked, found, strict=True)
    ]


async def _kinds(asked: Sequence[Statement], asker: Asker) -> Sequence[str | None]:
    """Which of `KINDS` each statement is, if the judge has heads that can tell."""
    shipped = profiles_for(asker.member.identity, compiling.kind_prompt_hash())
    profiles = [profile for profile in shipped if profile.question in compiling.KINDS]
    if not profiles:
        return [None] * len(asked)
    layers = profiles[0].head.layers
    requests = [last_token_request(compiling.kind_prompt(s), layers) for s in asked]

    def kind(states: States) -> str:
        log_odds, likeliest = max((p.head(Inputs({}, states)), p.question) for p in profiles)
        # A wrong demand on every reply fails them all. With a trigger, it fails few.
        return "when" if likeliest == "always" and log_odds < _SURELY_ALWAYS else likeliest

    read = await asker.each_states(requests)
    given = read if asker.member.estimating else all_scored(read)
    return [None if isinstance(states, Unscored) else kind(states) for states in given]


async def _tests(asker: Asker, statement: Statement, kind: str | None) -> list[Criterion]:
    if kind == "background":
        return []

    async def written(start: str) -> str:
        messages = compiling.compile_prompt(statement)
        request = Request(messages=messages, prefill=start, max_tokens=_ROOM)
        (reply,) = await asker.member.ask([request], asker.notes)
        if reply.cut_off:
            raise Unscored("cut_off", "The judge's tests did not end.")
        return start + without_reasoning(reply.text)

    text = await written(compiling.WORDING["starts"].get(kind, ""))
    tests = compiling.criteria_in(statement, text)
    if tests and (start := compiling.lacks_condition(statement, kind, tests[0])):
        tests = compiling.criteria_in(statement, await written(text.partition("\n")[0] + start))
    if tests is None:
        raise Unscored("invalid_reply", "The judge wrote no tests.")
    return compiling.as_kind(statement, kind, tests) if tests else []


async def criteria_of(case: Case, asker: Asker) -> tuple[Criterion, ...]:
    """All that a case is judged by, each with a question or a check."""
    member, prompt = asker.member, case.prompt_to_compile
    criteria = case.criteria
    if bare := tuple(c for c in criteria if not c.is_compiled):
        made = await member.once(digest(bare), lambda: _completed(bare, asker))
        criteria = tuple(own for c in criteria for own in made.get(c.id, [c]))
    if prompt:
        criteria += await member.once(prompt, lambda: _rules_of(prompt, asker))
    criteria = distinct(criteria)
    # Beside other criteria, a persona is judged as a whole only where that is known to help.
    is_short = len(criteria) <= _MOST_RULES_AS_A_WHOLE + 1
    if case.rubric.spec.has_criteria and not (is_short and member.profile(case, case.question)):
        criteria = tuple(criterion for criterion in criteria if criterion.id != OVERALL)
    return tuple(map(compiling.plainly, criteria)) if member.profile(case) else criteria


async def _rules_of(prompt: str, asker: Asker) -> tuple[Criterion, ...]:
    try:
        compiled = await compile_prompt(prompt, asker)
    except InputError as error:
        raise Unscored("too_long", str(error)) from error
    if compiled.left_out:
        asker.notes.warn(
            "left_out",
            f"{len(compiled.left_out)} of the system prompt's sentences were taken for background, "
            f"and not judged. `judgekit rules` lists them, and its {len(compiled.rules)} rules.",
        )
    return compiled.criteria or (compiling.as_it_stands(Statement(" ".join(prompt.split()))),)


async def _completed(bare: Sequence[Criterion], asker: Asker) -> dict[str, list[Criterion]]:
    """Rules that a person listed by their text alone. None of these is background."""
    found = await _compile([Statement(rule.text) for rule in bare], asker)
    return {
        rule.id: [
            rule.replace(
                id=f"{rule.id}-{number}" if number > 1 else rule.id,
                when=rule.when or test.when,
                ask=test.ask,
                want=test.want,
                check=test.check,
                weight=rule.weight / len(tests or [test]),
            )
            for number, test in enumerate(
                tests or [compiling.as_it_stands(Statement(rule.text))], 1
            )
        ]
        for rule, tests in zip(bare, found, strict=True)
    }
