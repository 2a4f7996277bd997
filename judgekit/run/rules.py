"""From a system prompt to a rules file."""

import textwrap
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from judgekit.errors import InputError, RunStopped
from judgekit.files import atomic_write, check_outputs, read_text
from judgekit.judging.compile import compile_prompt
from judgekit.judging.member import Member, Notes, Unscored
from judgekit.judging.questions import Asker
from judgekit.judging.scripts import write_scripts
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.library import load_rubric
from judgekit.rubric.revising import Revision, revise, with_tests
from judgekit.rubric.rules_file import RulesFile, is_rules_file, read_rules
from judgekit.run.options import JudgeOptions
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings
from judgekit.samples.persona import load_persona, unstated

_LONGEST_PURPOSE = 200


async def write_rules(prompt: Path, out: Path, options: JudgeOptions) -> Revision:
    """If `out` exists it is brought up to date, and keeps its ids and a person's edits."""
    if not is_rules_file(out):
        raise InputError(f"{out} must end in .yaml, by which other commands know a rules file.")
    check_outputs(out, inputs=[prompt])
    _opened(out)  # A broken file is refused before any request.
    persona = load_persona(prompt)
    async with asking(options, "The prompt could not be compiled") as asker:
        compiled = await compile_prompt(unstated(persona.text, persona.never), asker)
    found = [(rule.description, Criterion.of_never(rule)) for rule in persona.never]
    found += [(f"{s.heading}\n{s.text}", rule) for s, rule in compiled.rules]
    revision = revise(*_opened(out), found, compiled.left_out)
    if not revision.rules:
        raise InputError(f"No rule was found in {prompt}. List them under `rules:` in {out}.")
    with atomic_write(out, inputs=[prompt]) as file:
        file.write(revision.text)
    return revision


async def write_tests(path: Path, wanted: int, options: JudgeOptions) -> int:
    """Bring each rule of a rules file up to `wanted` tests. Returns how many were written."""
    file = read_rules(path)
    purpose = purpose_of(file.left_out or [file.criteria[0].text])
    async with asking(options, f"{path} has its rules, but no new tests") as asker:
        tests = await write_scripts(file.criteria, wanted, purpose, load_rubric(path), asker)
    file = read_rules(path)  # A person may have edited it while the judge wrote.
    if tests := {rule.id: tests[rule.id] for rule in file.criteria if rule.id in tests}:
        text = with_tests(read_text(path), file, tests)
        with atomic_write(path) as out:
            out.write(text)
    return sum(map(len, tests.values()))


def purpose_of(background: Sequence[str]) -> str:
    """What an assistant is for, which a prompt says in the first lines that are no rules."""
    line = " ".join(background[:2])
    return "".join(textwrap.wrap(line, _LONGEST_PURPOSE)[:1])


@asynccontextmanager
async def asking(options: JudgeOptions, failure: str) -> AsyncIterator[Asker]:
    """One judge. If a request fails, `RunStopped` is raised, and opens with `failure`."""
    settings = RunSettings.of(options)
    named, *others = settings.judges()
    if others:
        raise InputError("One judge writes a rules file. Name only one.")
    async with Session(settings) as session:
        judge = await session.judge(named, settings.config(named))
        verdicts = settings.verdict_settings.replace(evidence=False)
        try:
            yield Asker(Member(judge, await judge.identify(), verdicts), Notes())
        except Unscored as error:
            raise RunStopped(f"{failure}: {error}") from error


def _opened(path: Path) -> tuple[str, RulesFile | None]:
    text = read_text(path) if path.is_file() else ""
    return text, read_rules(path) if text.strip() else None
