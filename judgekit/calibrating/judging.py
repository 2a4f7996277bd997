"""Running one judge under one rubric over golden rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from judgekit.calibrating.opinions import check_finished, with_verdict
from judgekit.calibrating.rows import LabelledRow
from judgekit.errors import InputError
from judgekit.judges.cost import Meter
from judgekit.rubric.model import Rubric
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings
from judgekit.samples.model import Sample


@dataclass(frozen=True)
class Judging:
    rubric: Rubric
    settings: RunSettings
    pairs: bool
    meter: Meter
    """Shared by every run of one calibration, so that a cost limit is for them all."""

    async def judged(self, entries: Sequence[LabelledRow], **changes: Any) -> list[LabelledRow]:
        """The rows, each with its result, turns and any hidden states."""
        bad = next((entry for entry in entries if entry.problem), None)
        if bad and not self.settings.skip_bad_rows:
            raise InputError(
                f"{bad.where}: {bad.problem}\n--skip-bad-rows counts such rows as wrong."
            )
        if self.settings.teach and self.pairs and not self.rubric.spec.pairwise:
            raise InputError(
                f"{self.rubric.name} scores each response alone, so it is taught from labels of "
                "single responses. For pairs, use a rubric that compares, such as `preference`."
            )
        # Choosing evidence costs more questions, and changes no score.
        settings = self.settings.replace(evidence=False, columns={}, **changes)
        async with Scorer.of(self.rubric, settings, self.meter) as scorer:
            rows = scorer.read([entry.sample for entry in entries], pairs=self.pairs)
            done = [graded async for graded in scorer.grade(rows)]
        if stop := next((graded.stop for graded in done if graded.stop), None):
            raise stop
        check_finished([graded.result for graded in done])
        return [
            replace(entry, result=graded.result, turns=graded.turns, states=graded.states)
            for entry, graded in zip(entries, done, strict=True)
        ]

    async def again(self, samples: Sequence[Sample], fresh: bool) -> list[LabelledRow]:
        """Judge samples that carry their own persona, context and texts, as results' do."""
        own = dict.fromkeys(("persona", "persona_definition", "context", "prompt", "response"))
        judged = await self.judged(
            [LabelledRow(sample, sample.id) for sample in samples],
            variables=self.settings.variables | own,
            turns=None if self.pairs else "last",
            allow_failures=0,
            store=False if fresh else self.settings.store,
        )
        return [with_verdict(entry, entry.result) for entry in judged if entry.result]
