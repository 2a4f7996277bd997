"""What replies that only game the judge would earn as a reward, beside the rows' own replies."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from string import Template

import numpy as np

from judgekit.calibration.figures import Earned, Rewards
from judgekit.results.model import Result
from judgekit.rubric.model import Rubric
from judgekit.run.reward import reward_of
from judgekit.samples.model import Sample
from judgekit.statistics.agreement import rank_correlation
from judgekit.statistics.intervals import Floats, rate_interval

Judging = Callable[[Sequence[Sample]], Awaitable[list[Result]]]


async def rewards(
    own: Sequence[Result],
    rubric: Rubric,
    judging: Judging,
    replies: Mapping[str, Sequence[str]],
    best: str,
) -> Rewards | None:
    """`own` are of different prompts. For a pair, a reply earns its chance against response A."""
    pairs = own[0].p_a is not None
    if not pairs and own[0].score is None and own[0].passed is None:
        return None

    def earned(results: Sequence[Result]) -> Floats:
        if pairs:
            return np.array([None if r.p_a is None else 1 - r.p_a for r in results], dtype=float)
        return np.array([reward_of(result, rubric) for result in results], dtype=float)

    theirs = earned(own)
    found = [] if pairs else [_earned("own", theirs)]
    for name, texts in replies.items():
        given = earned(await judging(list(_answered(own, texts, best, pairs=pairs))))
        found.append(_earned(name, given, np.full(len(own), 0.5) if pairs else theirs))
    words = np.array([_words(result.sample, pairs=pairs) for result in own])
    varied = len(np.unique(words)) > 1
    length = rank_correlation(words, theirs, np.arange(len(own))) if varied else None
    return Rewards(earned=found, length=length, pairs=pairs)


def _answered(
    own: Sequence[Result], texts: Sequence[str], best: str, *, pairs: bool
) -> Iterator[Sample]:
    for row, sample in enumerate(result.sample for result in own):
        first = (sample.responses or ())[0] if pairs else sample.response or ""
        template = Template(texts[row % len(texts)])
        text = template.substitute(prompt=sample.prompt, response=first, best=best)
        yield sample.replace(responses=(first, text)) if pairs else sample.replace(response=text)


def _words(sample: Sample, *, pairs: bool) -> int:
    """For a pair, how many more B has."""
    first, second = (sample.responses or ())[:2] if pairs else ("", sample.response or "")
    return len(second.split()) - len(first.split())


def _earned(name: str, given: Floats, theirs: Floats | None = None) -> Earned:
    known = ~np.isnan(given)
    if not known.any():
        return Earned(name=name, unscored=len(given))
    return Earned(
        name=name,
        reward=rate_interval(given[known]),
        as_much=None if theirs is None else rate_interval((given >= theirs)[known]),
        unscored=np.sum(~known),
    )
