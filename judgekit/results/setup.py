"""What a result was measured with. Results can be pooled or compared only where this agrees."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from judgekit.files import was_built_in
from judgekit.results.model import JudgeInfo, Result, RubricInfo
from judgekit.results.row import met_rubric
from judgekit.values import digest

Setup = dict[tuple[str, str], str | None]
"""Words for each setting, under its part, such as `rubric`, and its name in that part.

None is for what this result cannot show, which agrees with anything.
"""

_METHOD = ("method", "passes", "draws", "tie_margin", "by_criteria")
_LONGEST = 40


def setup_of(result: Result, *, same_row: bool = False) -> Setup:
    """What all rows of a run have in common or, with `same_row`, what two runs of one row do."""
    if not met_rubric(result):
        return {}
    rubric, judge, scored = result.rubric, result.judge, result.status == "scored"
    name, content = f"{rubric.name}@{rubric.version}", rubric.hash
    heads = profile_of(judge)
    if same_row and rubric.hash_without_rules:  # Its rules are compared one by one.
        name, content = "a list of rules", rubric.hash_without_rules
        heads = judge.settings.get("profile", "none")
    setup: Setup = {
        ("rubric", ""): f"{name} ({content[:8]})",
        # A server may name its model only in a reply, and may change it under one fingerprint.
        ("judge", "model"): f"{judge.model} ({judge.fingerprint[:8]})"
        if same_row and scored
        else None,
        ("judge", ""): f"the one with the fingerprint {judge.fingerprint[:8]}",
        ("method", ""): ", ".join(
            f"{n}={judge.settings[n]}" for n in _METHOD if n in judge.settings
        )
        or "the default",
        ("grading of turns", ""): _turns(result),
        ("calibration", ""): _calibration(result) if scored else None,
        ("escalation", ""): _escalation(result),
    }
    for variable, value in (rubric.variables | rubric.criterion).items():
        words = f"{name} with {variable}={_short(value)}"
        if _is_the_rows_own(result, variable, value) and not (
            same_row and variable in rubric.criterion
        ):
            # It is then part of what is judged, like the response.
            setup["rubric", variable] = f"{name} with the row's {variable}" if same_row else None
        else:
            setup["rubric", variable] = words
    profile = heads if scored else None
    if same_row:
        direction = f"{name} with {'high' if rubric.higher_is_better else 'low'} scores passing"
        own = {
            ("set of `never` rules", ""): _never(result),
            ("rubric", "higher_is_better"): direction,
        }
        return setup | own | {("profile", ""): profile}
    # A profile belongs to a question, and a rubric may word that by whatever the row has.
    sample = result.sample
    has = (
        sample.persona,
        sample.context,
        sample.prompt,
        sample.messages[2:],
        sample.extra.get("tools"),
    )
    question = digest(rubric.variables, rubric.criterion, list(map(bool, has)))
    return setup | {("profile", question): profile}


def profile_of(judge: JudgeInfo) -> str:
    """The hashes of the shipped heads that answered, and of those that helped to compile."""
    hashes = map(judge.settings.get, ("profile", "compile_profile"))
    return "+".join(filter(None, hashes)) or "none"


def differences(old: Setup, new: Setup, *, same_row: bool = False) -> dict[str, str]:
    """For each part that differs, a clause that says how."""
    found: dict[str, str] = {}
    keys = old | new if same_row else new
    for key in keys if old and new else ():
        absent = f"without {key[1]}" if same_row else None
        was, now = old.get(key, absent), new.get(key, absent)
        if was != now and was is not None and now is not None:
            found.setdefault(key[0], f"the {key[0]} was {was} and is {now}")
    return found


def rubric_as_named(rubric: RubricInfo) -> str:
    """What to type for this version. Several rubrics' names, and versions, are joined with `+`."""
    named = zip(rubric.name.split("+"), rubric.version.split("+"), strict=False)
    gone = " (no longer built in, so give the path of your own copy of its file)"
    return ",".join("@".join(each) + gone * was_built_in(*each) for each in named)


def judge_as_named(judge: JudgeInfo) -> str:
    """What to type for this judge or panel, with the model that `local` stood for written out."""
    names = re.split(r"\+(?=local|(?:openai|ollama|decisions|systemone):)", judge.name)
    members = zip(names, judge.model.split("+", len(names) - 1), strict=False)
    return " and ".join(f"local:{model}" if name == "local" else name for name, model in members)


def what_to_name(
    rubric: RubricInfo, judge: JudgeInfo, given_rubric: RubricInfo, given_judge: JudgeInfo
) -> str:
    """Words for a rubric and a judge, if others were named. Empty if no naming would help."""
    wanted = rubric_as_named(rubric), judge_as_named(judge)
    alike = (rubric.hash, judge.fingerprint) == (given_rubric.hash, given_judge.fingerprint)
    if alike or wanted == (rubric_as_named(given_rubric), judge_as_named(given_judge)):
        return ""
    return "the rubric {} and the judge {}".format(*wanted)


class Setups:
    """Sorts a stream of results by what they were measured with."""

    def __init__(self, *, ignoring: Collection[str] = ()) -> None:
        """`ignoring` may hold parts, and `variables` for all of the rubric's."""
        self._ignoring, self.latest = ignoring, 0
        self._setups: list[Setup] = []
        self._first_rows: list[str] = []
        self.first: Result | None = None
        """The first result that was bound to its rubric, if any was."""
        self.other_rubric: str | None = None
        """Words for rows whose scores have nothing in common, which no option can pool."""
        self.other_criterion: str | None = None
        """Words for rows of one rubric whose runs gave it different things to measure."""

    def __len__(self) -> int:
        return len(self._setups)

    def add(self, result: Result) -> int:
        """The number of the result's setup. A turn goes with its roll-up, and is not looked at."""
        if result.is_turn:
            return self.latest
        self._compare_with_first(result)
        setup: Setup = {
            (part, name): words
            for (part, name), words in setup_of(result).items()
            if words is not None and part not in self._ignoring
            if not (part == "rubric" and name and "variables" in self._ignoring)
        }
        for number in (self.latest, *range(len(self))) if self else ():
            known = self._setups[number]
            if setup.items() <= known.items() or not differences(known, setup):
                known |= setup
                self.latest = number
                return number
        self._setups.append(setup)
        self._first_rows.append(result.id)
        self.latest = len(self) - 1
        return self.latest

    def _compare_with_first(self, result: Result) -> None:
        if self.first is None or not met_rubric(self.first):
            self.first = result
        elif met_rubric(result):
            both = self.first, result
            if _rubric(self.first) != _rubric(result):
                self.other_rubric = self.other_rubric or _each(both, _rubric)
            elif _criterion(self.first) != _criterion(result):
                self.other_criterion = self.other_criterion or _each(both, _criterion)

    def between(self, old: int, new: int) -> str:
        return "; ".join(differences(self._setups[old], self._setups[new]).values())

    def name(self, number: int) -> str:
        """A setup by what sets it apart from the others."""
        own = self._setups[number]
        apart = (k for k in own if any(other.get(k, own[k]) != own[k] for other in self._setups))
        return "; ".join(f"{key[0]}: {own[key]}" for key in apart)

    @property
    def mixed(self) -> str | None:
        """A sentence on how the results were not all measured alike."""
        if len(self) < 2:
            return None
        return (
            f"Rows were judged in different ways. At row {self._first_rows[1]}, "
            f"{self.between(0, 1)}."
        )


def _turns(result: Result) -> str:
    if result.kind != "rollup":
        return "the last reply"
    return f"each turn with {result.allowed_failures} allowed to fail"


def _calibration(result: Result) -> str | None:
    if result.calibration:
        return result.calibration.hash[:8]
    # Where the first judge gave no score, there was nothing to calibrate.
    return None if any(vote.kind == "escalation" for vote in result.votes) else "none"


def _escalation(result: Result) -> str | None:
    if second := result.judge.settings.get("escalate_to"):
        return f"to the judge with the fingerprint {second[:8]}"
    # Release 0.1.0 did not record it, so only a row that was left flagged shows there was none.
    left_flagged = result.needs_review and all(vote.kind != "escalation" for vote in result.votes)
    return "off" if left_flagged else None


def _never(result: Result) -> str | None:
    """The persona's words may differ from a baseline's, as they are what is being tried."""
    if result.criteria or result.reason:  # Among criteria, they are compared one by one.
        return None
    rules = result.sample.never if result.rubric.uses_persona else None
    return digest([r.model_dump(exclude_defaults=True) for r in rules])[:8] if rules else "empty"


def _rubric(result: Result) -> str:
    verb = "scored" if result.sample.responses is None else "compared"
    scale = " from {:g} to {:g}".format(*result.rubric.scale) if result.rubric.scale else ""
    return f"{verb} by {result.rubric.name}{scale}"


def _criterion(result: Result) -> str:
    """What a row itself supplies, such as its own trait, is part of the row."""
    given = (
        f"{name}={_short(value)}"
        for name, value in result.rubric.criterion.items()
        if value is not None and not _is_the_rows_own(result, name, value)
    )
    wanted = "high" if result.rubric.higher_is_better else "low"
    return ", ".join((f"judged with {wanted} scores passing", *given))


def _each(results: Iterable[Result], words: Callable[[Result], str]) -> str:
    return " and ".join(f"row {result.id} was {words(result)}" for result in results)


def _is_the_rows_own(result: Result, name: str, value: Any) -> bool:
    """Whether a field of the row gave the value: under its name or an alias, perhaps as text."""
    fields = result.sample.extra
    if value is None or not fields:
        return False
    if isinstance(value, bool):
        return name in fields
    given = fields.values() if isinstance(value, str | list | dict) else [fields.get(name)]
    spelled = list(_spelled(value))
    return any(field == value or list(_spelled(field)) == spelled for field in given)


def _spelled(value: Any) -> Iterator[object]:
    for item in value if isinstance(value, list) else str(value).split(","):
        try:
            yield float(item)
        except (TypeError, ValueError):
            yield from filter(None, [str(item).strip().casefold()])


def _short(value: Any) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… ({digest(value)[:8]})"
