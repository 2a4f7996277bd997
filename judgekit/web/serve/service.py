"""The rubrics that a server was started with, if any, over one set of open judges."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager

from judgekit.errors import InputError, RunStopped
from judgekit.judges.cost import Meter
from judgekit.judges.probe import probes
from judgekit.judges.protocol import Request
from judgekit.judges.registry import is_embedded, open_judge
from judgekit.judging.decisions import shares_in_order
from judgekit.judging.distribution import mixture
from judgekit.judging.member import Member, Notes, Unscored
from judgekit.judging.questions import Answer, Asker
from judgekit.results.model import JudgeInfo, Result
from judgekit.results.setup import judge_as_named, rubric_as_named
from judgekit.rubric.library import load_rubric, taken_by
from judgekit.rubric.prompts import Question
from judgekit.run.project import Project
from judgekit.run.rows import CheckedRow
from judgekit.run.scorer import Pool, Scorer
from judgekit.run.settings import RunSettings, is_named
from judgekit.run.variables import run_variables
from judgekit.values import Usage

Observer = Callable[[Result], None]

_FOR_ROWS = (
    *("variables", "calibration", "escalate_to", "turns", "sample", "columns", "skip_bad_rows"),
    *("evidence", "tie_margin"),
)


class Service:
    """Each rubric's scorer reads its rows, and one pool of judges answers all that is asked.

    So limits on rate, concurrency and cost are the server's, however many rubrics it has.
    """

    def __init__(
        self, references: Sequence[str], settings: RunSettings, observers: Sequence[Observer] = ()
    ) -> None:
        if settings.batched:
            raise InputError("A server answers at once, so it takes no --batch or --batch-dir.")
        self.served = _scorers(list(dict.fromkeys(references)), settings)
        """By the words that named each rubric at the start."""
        self.scorers = _aliases(list(self.served.values())) | self.served
        """By every name that a request may use."""
        first = next(iter(self.served.values()), None)
        if first is None:
            settings.refuse(_FOR_ROWS, "without a rubric")
            if observers:
                raise InputError("--webhook and --otel send a rubric's results. Name a rubric.")
        self._settings = first.settings if first else settings
        self._meter, self._observers = Meter(settings.cost_limit), observers

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """A wrong judge or store shows here, and an embedded model is loaded."""
        settings, loop = self._settings, asyncio.get_running_loop()
        self._pool = Pool(settings, self._meter, loop)
        async with aclosing(self._pool):
            await self.grade([])
            for judge in filter(is_named, settings.judges()):
                if is_embedded(config := settings.config(judge)):
                    # Past the store, which would answer without loading anything.
                    nothing = Request(messages=probes().numbers[0], max_tokens=0)
                    await open_judge(config).ask([nothing])
            yield

    async def grade(self, rows: list[CheckedRow]) -> tuple[list[Result], RunStopped | None]:
        results, stop = [], None
        async with aclosing(self._pool.grade(rows)) as done:
            async for graded in done:
                stop = stop or graded.stop
                for result in graded.results:
                    results.append(result)
                    for observe in self._observers:
                        observe(result)
        return results, stop

    async def judge(self) -> JudgeInfo:
        async with self._pool.grader() as grader:
            return grader.panel.info

    async def decide(
        self, questions: Sequence[Question]
    ) -> tuple[list[list[float] | None], str, Usage]:
        """Each question's probabilities, the model and the usage. A panel's are averaged.

        A question that no judge answers readably has None. Any other failure raises `Unscored`.
        """
        notes = Notes()

        async def ask(member: Member, attempt: int) -> list[Answer]:
            answers = await Asker(member, notes, attempt).ask(questions)
            for answer in answers:
                if isinstance(answer, Unscored) and not answer.is_unreadable:
                    raise answer
            return answers

        async with self._pool.grader() as grader:
            opinions = await grader.panel.opinions(ask)
        given = [each.value for each in opinions if not isinstance(each.value, Unscored)]
        found = []
        for question, *answers in zip(questions, *given, strict=True):
            scored = [answer for answer in answers if not isinstance(answer, Unscored)]
            found.append(shares_in_order(question, mixture(scored)) if scored else None)
        return found, grader.panel.info.model, notes.usage


def _scorers(references: Sequence[str], settings: RunSettings) -> dict[str, Scorer]:
    if not references:
        return {}
    if len(references) == 1:
        return {references[0]: _checked(Scorer.of(references, settings))}
    if settings.calibration is not None:
        raise InputError("A calibration is made for one rubric. Serve that rubric alone.")
    rubrics = [load_rubric(reference) for reference in references]
    variables = run_variables(rubrics, Project(), settings.variables)
    scorers = {}
    for reference, rubric in zip(references, rubrics, strict=True):
        own = taken_by(rubric, variables)
        scorers[reference] = _checked(Scorer.of(rubric, settings.replace(variables=own)))
    return scorers


def _checked(scorer: Scorer) -> Scorer:
    """Refuse now what would fail every request."""
    (rubric,), made = scorer.rubrics, scorer.calibration
    if rubric.spec.pairwise and scorer.settings.turns == "each":
        raise InputError(f"{rubric.name} compares responses, so it takes no --turns each.")
    if made and made.rubric.hash != rubric.hash:
        raise InputError(
            f"The calibration was made for another rubric (hash {made.rubric.hash[:8]}). "
            f"Name {rubric_as_named(made.rubric)} and the judge {judge_as_named(made.judge)}."
        )
    return scorer


def _aliases(scorers: Sequence[Scorer]) -> dict[str, Scorer]:
    """`name` and `name@version`, where only one rubric goes by them."""
    named = [
        (name, scorer)
        for scorer in scorers
        for rubric in scorer.rubrics
        for name in (rubric.name, f"{rubric.name}@{rubric.version}")
    ]
    counts = Counter(name for name, _ in named)
    return {name: scorer for name, scorer in named if counts[name] == 1}
