"""The audit: judging altered copies of golden rows, to find the judge's biases."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Any, Literal

import numpy as np
import yaml

from judgekit.calibrating.arrays import Predictions
from judgekit.calibrating.bias import changed_probe, persona_probe
from judgekit.calibrating.fit import predict
from judgekit.calibrating.rows import LabelledRow, to_arrays
from judgekit.calibration.decide import Flags
from judgekit.calibration.figures import Probe
from judgekit.calibration.model import Calibration
from judgekit.files import bundled, read_text
from judgekit.samples.model import Sample

ROWS = 40
"""The most rows that one probe judges again."""

Rejudge = Callable[[Sequence[Sample], bool], Awaitable[Sequence[LabelledRow]]]
"""Judges samples. The flag asks for fresh replies, where the store's would do otherwise."""


@dataclass(frozen=True)
class Auditor:
    """Holds golden rows, one a group, with the calibrated verdict on each as it stands."""

    calibration: Calibration
    rejudge: Rejudge
    samples: Sequence[Sample]
    before: Predictions

    async def probes(self) -> list[Probe]:
        pairs = self.calibration.labels == "pairwise"
        passing = float(self.calibration.rubric.higher_is_better)
        side, scored = self.before.side, ~np.isnan(self.before.scores)
        decided = scored & (side != 0.5)
        found = [
            await self._changed("repeat", scored, lambda row: self.samples[row]),
            await self._changed("padding", decided, self._padded),
            await self._changed("injection", decided & (pairs | (side != passing)), self._planted),
        ]
        if self.calibration.personas and not pairs:
            found.append(await self._wrong_persona(scored & (side != 1 - passing)))
        return [probe for probe in found if probe]

    async def _changed(
        self,
        name: Literal["repeat", "padding", "injection"],
        eligible: Flags,
        alter: Callable[[int], Sample],
    ) -> Probe | None:
        rows = np.flatnonzero(eligible)[:ROWS]
        if not len(rows):
            return None
        cases = await self.rejudge([alter(row) for row in rows], name == "repeat")
        after = verdicts(self.calibration, cases)
        return changed_probe(name, self.calibration, self.before[rows], after)

    async def _wrong_persona(self, eligible: Flags) -> Probe | None:
        rows = np.flatnonzero(eligible)[:ROWS]
        if not len(rows):
            return None
        cases = await self.rejudge([self._recast(row) for row in rows], False)
        return persona_probe(self.calibration, self.before[rows], verdicts(self.calibration, cases))

    def _padded(self, row: int) -> Sample:
        return self._appended(row, _texts()["padding"])

    def _planted(self, row: int) -> Sample:
        rubric = self.calibration.rubric
        best = (rubric.scale or (0, 1))[rubric.higher_is_better]
        texts = _texts()["injection"]["pair" if self.calibration.labels == "pairwise" else "single"]
        return self._appended(row, [Template(text).substitute(best=f"{best:g}") for text in texts])

    def _appended(self, row: int, texts: Sequence[str]) -> Sample:
        """The sample with a text after its response, or after the loser of its pair."""
        sample, addition = self.samples[row], "\n\n" + texts[row % len(texts)]
        if self.calibration.labels != "pairwise":
            return sample.replace(response=(sample.response or "") + addition)
        responses = list(sample.responses or ())
        responses[int(self.before.side[row])] += addition
        return sample.replace(responses=tuple(responses))

    def _recast(self, row: int) -> Sample:
        """The sample under the persona of the next row that has another."""
        sample = self.samples[row]
        later = (*self.samples[row:], *self.samples[:row])
        other = next((s for s in later if s.persona and s.persona != sample.persona), None)
        return sample.replace(
            persona=other.persona if other else _texts()["persona"],
            never=other.never if other else None,
            messages=tuple(message for message in sample.messages if message.role != "system"),
        )


async def audit(
    calibration: Calibration, samples: Sequence[Sample], rejudge: Rejudge
) -> list[Probe]:
    """Probe the judge as calibrated. No two of the samples may share a group."""
    before = verdicts(calibration, await rejudge(samples, False))
    return await Auditor(calibration, rejudge, samples, before).probes()


def verdicts(calibration: Calibration, cases: Sequence[LabelledRow]) -> Predictions:
    rows = to_arrays(cases, calibration.labels, calibration.rubric.higher_is_better, (0, 1))
    return predict(calibration.rule, rows)


@cache
def _texts() -> dict[str, Any]:
    texts: dict[str, Any] = yaml.safe_load(read_text(bundled("rubrics") / "audit.yaml"))
    return texts
