"""From a system prompt to a rules file."""

from pathlib import Path

from judgekit.errors import InputError, RunStopped
from judgekit.files import atomic_write, check_outputs, read_text
from judgekit.judging.compile import Compiled, compile_prompt
from judgekit.judging.examiner import Examiner, Notes, Unscored
from judgekit.judging.questions import Asker
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.revising import Revision, revise
from judgekit.rubric.rules_file import SUFFIXES, read_rules
from judgekit.run.options import JudgeOptions
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings
from judgekit.samples.persona import load_persona, unstated


async def write_rules(prompt: Path, out: Path, options: JudgeOptions) -> Revision:
    """If `out` exists it is brought up to date, and keeps its ids and a person's edits."""
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"{out} must end in .yaml, by which other commands know a rules file.")
    check_outputs(out, inputs=[prompt])
    old_text = read_text(out) if out.is_file() else ""
    old = read_rules(out) if old_text.strip() else None
    persona = load_persona(prompt)
    compiled = await _compile(unstated(persona.text, persona.never), RunSettings.of(options))
    found = [(rule.description, Criterion.of_never(rule)) for rule in persona.never]
    found += [(f"{s.heading}\n{s.text}", rule) for s, rule in compiled.rules]
    revision = revise(old_text, old, found, compiled.left_out)
    if not revision.rules:
        raise InputError(f"No rule was found in {prompt}. List them under `rules:` in {out}.")
    with atomic_write(out, inputs=[prompt]) as file:
        file.write(revision.text)
    return revision


async def _compile(prompt: str, settings: RunSettings) -> Compiled:
    named, *others = settings.judges()
    if others:
        raise InputError("One judge compiles a prompt. Name only one.")
    async with Session(settings) as session:
        judge = await session.judge(named, settings.config(named))
        examiner = Examiner(judge, await judge.identify(), settings.verdict_settings)
        try:
            return await compile_prompt(prompt, Asker(examiner, Notes()))
        except Unscored as error:
            raise RunStopped(f"The prompt could not be compiled: {error}") from error
