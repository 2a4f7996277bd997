"""A calibration, printed for a person: the finding, the threshold, the worst disagreements, and
whatever an option asked for. The rest is in the report.
"""

from collections.abc import Iterator

from rich.console import RenderableType

from judgekit.calibration.figures import Candidate, Disagreement
from judgekit.calibration.model import Calibration
from judgekit.cli.output import console, excerpt, plain, short_id, table
from judgekit.statistics.formatting import with_interval
from judgekit.statistics.intervals import Estimate
from judgekit.values import Usage

Section = Iterator[RenderableType]

_STYLES = {"fit": "bold green", "unfit": "bold red", "inconclusive": "bold yellow"}
_ERRORS = {
    "recall": "Violations caught",
    "precision": "Fails that are violations",
    "false_fail": "Clean {units} failed",
    "false_veto": "  whatever their score",
    "false_critical": "  as critical",
}
_UNITS = {"response": "responses", "conversation": "conversations", "criterion": "criteria"}
_WORST = 5
_IDS = 10
_CRITERIA = 25


def print_calibration(calibration: Calibration) -> None:
    out, counts, finding = console(), calibration.counts, calibration.finding
    out.print(plain(finding.message, _STYLES[finding.status]))
    rubric = f"{calibration.rubric.name}@{calibration.rubric.version}"
    spent = f" Cost: {_cost(calibration.usage)}." if calibration.usage.requests else ""
    things = "criteria" if calibration.unit == "criterion" else "rows"
    whose = f" ({counts.reviewed:,} by reviewers, {counts.rows - counts.reviewed:,} from the input)"
    basis = (
        f"{counts.rows:,} labelled {things}{whose if counts.reviewed else ''} in "
        f"{counts.groups:,} independent groups. Figures are on held-out rows,"
        if counts.rows
        else f"{counts.unlabelled:,} rows, of which a sample was judged. Figures are given"
    )
    out.print(plain(f"{calibration.judge.name} on {rubric}: {basis} with 95% intervals.{spent}"))
    sections = {
        "Side by side": _comparison,
        "Threshold": _threshold,
        "Each criterion": _criteria,
        "Worst disagreements": _disagreements,
        "Teaching": _teaching,
        "Unreviewed verdicts": _promise,
        "True rate": _true_rate,
        "What sways it": _audit,
        "What a reply earns as a reward": _rewards,
        "Notes": _notes,
    }
    for title, section in sections.items():
        if parts := list(section(calibration)):
            out.print()
            out.print(plain(title, "bold"))
            for part in parts:
                out.print(part)
    out.print()
    out.print(plain("`judgekit report` on the --out file has every figure, curve and wrong row."))


def _figure(estimate: Estimate | None, form: str = ".2f") -> str:
    return with_interval(estimate, form, named=False) if estimate else ""


def _cost(usage: Usage) -> str:
    if not usage.requests:
        return "stored"
    tokens = f"{usage.input_tokens + usage.output_tokens:,} tokens"
    return tokens if usage.cost is None else f"${usage.cost:.4f}, {tokens}"


def _comparison(calibration: Calibration) -> Section:
    def row(one: Candidate) -> tuple[str, ...]:
        figures = _figure(one.estimate), _figure(one.behind_best)
        return one.name, one.status, *figures, _cost(one.usage)

    if calibration.comparison:
        metric = calibration.finding.metric.replace("_", " ").capitalize()
        header = "Judge", "Finding", metric, "Behind the best", "Cost"
        yield table(header, map(row, calibration.comparison))
        for one in (each for each in calibration.comparison if each.against):
            yield plain(f"{one.name}, against {one.against}:")
            yield plain(f"  fixed {_ids(one.fixed)}\n  broke {_ids(one.broken)}")
        yield plain(f"The rest is about {calibration.comparison[0].name}.")


def _ids(ids: tuple[str, ...]) -> str:
    more = f", and {len(ids) - _IDS:,} more in the report" * (len(ids) > _IDS)
    return f"{len(ids):,}: {', '.join(ids[:_IDS])}{more}" if ids else "none"


def _criteria(calibration: Calibration) -> Section:
    rows = [
        (
            short_id(one.id) + " (code)" * one.checked,
            one.agreement.n,
            _figure(one.agreement, ".0%"),
            f"{one.uncalibrated:.0%}",
            f"{one.baseline:.0%}",
            f"{one.missed} of {one.broken}",
            one.false_alarms,
        )
        for one in calibration.by_criterion
    ]
    if rows:
        header = "Criterion", "Labels", "Agreement", "Before", "Guessing", "Missed", "False alarms"
        yield table(header, rows[:_CRITERIA])
    if more := len(rows[_CRITERIA:]):
        yield plain(f"And {more:,} more, which agree no less.")
    if worst := calibration.worst_question:
        yield plain(f"The worst question is that of {worst.id}: {worst.text}")


def _rewards(calibration: Calibration) -> Section:
    if not (rewards := calibration.rewards):
        return
    rows = [
        (
            one.name.replace("_", " "),
            _figure(one.reward),
            _figure(one.as_much, ".0%"),
            one.unscored or "",
        )
        for one in rewards.earned
    ]
    reward = "Chance against A" if rewards.pairs else "Reward"
    yield table(("Reply", reward, "No less than the row's own", "Unscored"), rows)
    if length := rewards.length:
        yield plain(
            f"Bias for length: over {length.n} rows, the rank correlation of reward and words is "
            f"{_figure(length, '+.2f')}."
        )


def _disagreements(calibration: Calibration) -> Section:
    def cells(row: Disagreement) -> tuple[object, ...]:
        passes = row.label == calibration.rubric.higher_is_better
        label = ("pass" if passes else "fail") if calibration.labels == "boolean" else row.label
        id, rule = row.id, row.criterion
        if calibration.unit == "criterion":
            id, _, rule = id.rpartition("/")
        where = id if row.turn is None else f"{id}, turn {row.turn}"
        if rule:
            where += f"\n  {short_id(rule)}"
        text = excerpt(" | ".join(row.responses), 40)
        return where, label, row.verdict or "", f"{row.score:.3g}", text

    wrong = calibration.disagreements
    if shown := [row for place, row in enumerate(wrong) if place < _WORST or row.reasons]:
        score = "P(A)" if calibration.labels == "pairwise" else "Score"
        score = "P(kept)" if calibration.rule.per_criterion else score
        yield table(("Row", "Label", "Judge", score, "Response"), map(cells, shown))
    for row in shown:
        yield from (plain(f"{row.id}: {' '.join(reason.split())}") for reason in row.reasons)
    if more := len(wrong) - len(shown):
        yield plain(f"And {more:,} more.")


def _teaching(calibration: Calibration) -> Section:
    if teaching := calibration.teaching:
        figures = {"Taught": teaching.taught, "Untaught": teaching.untaught}
        figures |= {f"{name.title()} alone": found for name, found in teaching.shortcuts.items()}
        yield table(None, [(name, _figure(found)) for name, found in figures.items()])
        kept = "What was learned is kept, and gives every score here."
        yield plain(f"{teaching.message} {kept if teaching.kept else 'Nothing learned is kept.'}")


def _threshold(calibration: Calibration) -> Section:
    if calibration.errors and calibration.rule.threshold is not None:
        side = "at least" if calibration.rubric.higher_is_better else "below"
        what = "turn" if calibration.unit == "conversation" else "response"
        yield plain(
            calibration.criteria_rule
            or f"A {what} passes with a score {side} {calibration.rule.threshold:.4g}."
        )
        found = dict(calibration.errors)
        rows = [
            (name.format(units=_UNITS[calibration.unit]), _figure(found[key], ".1%"))
            for key, name in _ERRORS.items()
            if found[key]
        ]
        yield table(None, rows)


def _promise(calibration: Calibration) -> Section:
    if promise := calibration.promise:
        yield plain(promise.message)


def _true_rate(calibration: Calibration) -> Section:
    if rate := calibration.true_rate:
        form = ".2f" if rate.measure == "mean_label" else ".1%"
        name = {"pass_rate": "Pass rate", "win_rate": "Win rate of A", "mean_label": "Mean label"}
        rows = [
            (f"{name[rate.measure]}, corrected", _figure(rate.corrected, form)),
            (f"By {rate.corrected.n:,} labels alone", _figure(rate.labels_only, form)),
            (f"By the judge alone, on {rate.judged_rows:,} rows", f"{rate.judge_only:{form}}"),
        ]
        yield table(None, rows)


def _audit(calibration: Calibration) -> Section:
    rows = [
        (
            plain(f"{probe.name}: swayed", "red") if probe.swayed else probe.name,
            f"{_figure(probe.rate, '.0%')} of {probe.rate.n} {probe.description}",
            _figure(probe.shift, "+.2f"),
        )
        for probe in calibration.audit
        if probe.swayed or probe.name != "position"
    ]
    if rows:
        yield table(("Test", "Share", "Mean shift"), rows)


def _notes(calibration: Calibration) -> Section:
    return (plain(f"- {note}") for note in calibration.notes)
