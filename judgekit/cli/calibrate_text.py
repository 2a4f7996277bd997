"""A calibration, printed for a person: the finding, the threshold, the worst disagreements, and
whatever an option asked for. The rest is in the report.
"""

from collections.abc import Iterator
from shlex import quote

from rich.console import RenderableType

from judgekit.calibration.figures import Candidate, Disagreement
from judgekit.calibration.model import Calibration, threshold_sentence
from judgekit.cli.output import console, plain, short_id, table
from judgekit.files import PathLike
from judgekit.phrases import excerpt
from judgekit.statistics.formatting import with_interval
from judgekit.statistics.intervals import Estimate
from judgekit.values import Usage

Section = Iterator[RenderableType]

_STYLES = {"fit": "bold green", "unfit": "bold red", "inconclusive": "bold yellow"}
_UNITS = {"response": "responses", "conversation": "conversations", "criterion": "rules"}
_WORST = 5
_IDS = 10
_CRITERIA = 10


def print_calibration(calibration: Calibration, saved: PathLike | None = None) -> None:
    out, finding = console(), calibration.finding
    out.print(plain(finding.message, _STYLES[finding.status]))
    out.print(plain(_basis(calibration)))
    sections = {
        "Side by side": _comparison,
        "Threshold": _threshold,
        "Rules that it gets wrong": _criteria,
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
    if saved:
        out.print(
            plain(f"Saved. For every figure and wrong row: judgekit report {quote(str(saved))}")
        )
    else:
        out.print(
            plain("Save it with --out FILE, for `score --calibration` and `judgekit report`.")
        )


def _basis(calibration: Calibration) -> str:
    counts, rubric = calibration.counts, calibration.rubric
    basis = f"{counts.rows:,} labelled {'rules' if calibration.unit == 'criterion' else 'rows'}"
    if counts.reviewed:
        basis += (
            f" ({counts.reviewed:,} by reviewers, {counts.rows - counts.reviewed:,} from the input)"
        )
    if counts.groups < counts.rows:
        basis += f", in {counts.groups:,} related groups"
    if not counts.rows:
        basis = f"a sample of {counts.unlabelled:,} rows"
    spent = f" Cost: {_cost(calibration.usage)}." if calibration.usage.requests else ""
    return (
        f"Measured {calibration.judge.name} with {rubric.name}@{rubric.version} on {basis}.{spent}"
    )


def _figure(estimate: Estimate | None, form: str = ".2f") -> str:
    return with_interval(estimate, form, named=False) if estimate else ""


def _agreement(calibration: Calibration, estimate: Estimate | None) -> str:
    """In the finding's own form."""
    return _figure(estimate, ".2f" if calibration.labels == "numeric" else ".0%")


def _cost(usage: Usage) -> str:
    if not usage.requests:
        return "stored"
    tokens = f"{usage.input_tokens + usage.output_tokens:,} tokens"
    return tokens if usage.cost is None else f"${usage.cost:.4f}, {tokens}"


def _comparison(calibration: Calibration) -> Section:
    def row(one: Candidate) -> tuple[str, ...]:
        figures = (_agreement(calibration, each) for each in (one.estimate, one.behind_best))
        return one.name, one.status, *figures, _cost(one.usage)

    if calibration.comparison:
        metric = "Rank correlation" if calibration.labels == "numeric" else "Agreement"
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
            f"{one.baseline:.0%}",
            f"{one.missed} of {one.broken}",
            one.false_alarms,
        )
        for one in calibration.by_criterion
        if one.agreement.value < 1
    ]
    if rows:
        header = "Rule", "Labels", "Agreement", "Guessing", "Missed", "False alarms"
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
    verdicts = calibration.labels != "numeric"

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
        return where, label, *[row.verdict] * verdicts, f"{row.score:.3g}", text

    wrong = calibration.disagreements
    if shown := [row for place, row in enumerate(wrong) if place < _WORST or row.reasons]:
        score = "Chance of A" if calibration.labels == "pairwise" else "Score"
        score = "Chance kept" if calibration.rule.per_criterion else score
        yield table(("Row", "Label", *["Judge"] * verdicts, score, "Response"), map(cells, shown))
    for row in shown:
        yield from (plain(f"{row.id}: {' '.join(reason.split())}") for reason in row.reasons)
    if more := len(wrong) - len(shown):
        yield plain(f"And {more:,} more.")
    if shown and calibration.labels == "boolean":
        yield plain("Each row is tested by a threshold set without it, not quite the one above.")


def _teaching(calibration: Calibration) -> Section:
    if teaching := calibration.teaching:
        figures = {"Taught": teaching.taught, "Untaught": teaching.untaught}
        figures |= {f"{name.title()} alone": found for name, found in teaching.shortcuts.items()}
        yield table(None, [(name, _agreement(calibration, e)) for name, e in figures.items()])
        kept = "What was learned is kept, and gives every score here."
        yield plain(f"{teaching.message} {kept if teaching.kept else 'Nothing learned is kept.'}")


def _threshold(calibration: Calibration) -> Section:
    if (errors := calibration.errors) and (sentence := threshold_sentence(calibration)):
        yield plain(sentence)
        rates = {
            "Violations caught": errors.recall,
            "Fails that are violations": errors.precision,
            f"Clean {_UNITS[calibration.unit]} failed": errors.false_fail,
        }
        causes = {
            "  whatever their score": errors.false_veto,
            "  as critical": errors.false_critical,
        }
        rates |= {name: rate for name, rate in causes.items() if rate.value}
        yield table(None, [(name, _figure(rate, ".1%")) for name, rate in rates.items() if rate])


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
