"""Results and summaries, laid out for a person."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from judgekit.cli.output import plain, short_id, table
from judgekit.phrases import excerpt
from judgekit.results.model import CriterionResult, JudgeInfo, Result, RubricInfo, Vote
from judgekit.results.preferences import Preferences, pair_of
from judgekit.results.summary import DryRun, Summary, Worst
from judgekit.results.totals import CriterionTotals
from judgekit.statistics.formatting import with_interval
from judgekit.values import Usage

Facts = Iterator[tuple[str, object]]

_CRITERIA_SHOWN = 5
_METHODS: dict[str, str] = {
    "profile": "the judge's hidden states",
    "logprobs": "the judge's probabilities",
    "logprobs-coarse": "the judge's probabilities in coarse steps",
    "sampled": "several replies of the judge",
    "json": "what the judge wrote",
}


def card_view(result: Result) -> Group:
    parts: list[RenderableType] = [_title(result.rubric, result.judge), _outcome(result)]
    for one in (each for each in result.criteria if each.broken):
        parts += ["", *_broken(one)]
    if others := sorted((c for c in result.criteria if not c.broken), key=lambda c: not c.applied):
        parts += ["", table(("criterion", "verdict", "p(met)", ""), map(_criterion, others))]
    if result.dimensions:
        rows = [
            (
                name,
                plain(f"{d.level:g}", "" if d.passed else "red"),
                f"{d.score:.2f}",
                "" if d.passed else excerpt(d.evidence or d.explanation or "", 120),
            )
            for name, d in result.dimensions.items()
        ]
        parts += ["", table(("dimension", "level", "score", "evidence"), rows)]
    if facts := list(_card_facts(result)):
        parts += ["", table(None, facts)]
    return Group(*parts, *(plain(f"Warning: {n.message}", "yellow") for n in result.warnings))


def _broken(one: CriterionResult) -> Iterator[Text]:
    chance = "" if one.probability is None else f"  p(met) {one.probability:.2f}"
    yield plain(f"Breaks {short_id(one.id)}", "bold red") + plain(chance, "dim")
    yield plain(f"  {excerpt(one.text, 120)}")
    if one.evidence:
        yield plain(f"  > {excerpt(one.evidence, 120)}")


def _criterion(one: CriterionResult) -> tuple[object, ...]:
    return (
        short_id(one.id),
        one.verdict.replace("_", " "),
        "" if one.probability is None else f"{one.probability:.2f}",
        "\n".join(excerpt(text, 120) for text in (one.text, one.evidence) if text),
    )


def _outcome(result: Result) -> Text:
    if result.reason:
        return plain(f"UNSCORED ({result.reason})", "bold yellow") + plain(
            f"  {result.error or ''}"
        )
    figures = [f"confidence {result.confidence:.2f}"] if result.confidence else []
    figures += [f"from {_METHODS[result.method]}"] if result.method else []
    if result.ranking:
        word, style = "BEST FIRST: " + ", ".join(str(i + 1) for i in result.ranking), "bold"
    elif result.winner:
        word, style = "TIE" if result.winner == "TIE" else f"{result.winner} WINS", "bold"
        figures.insert(0, f"p(A is better) {result.p_a:.2f}")
    else:
        words = {
            True: ("PASS", "bold green"),
            False: ("FAIL", "bold red"),
            None: ("SCORED", "bold"),
        }
        word, style = words[result.passed]
    if result.score is not None:
        top = f" of {result.rubric.scale[1]:g}" if result.rubric.scale else ""
        figures.insert(0, f"score {round(result.score, 2):g}{top}")
    return plain(word, style) + plain("  " + ", ".join(figures))


def _card_facts(result: Result) -> Facts:
    """What the verdict says in words, since its numbers are shown already."""
    for vote in result.votes:
        if vote.score is not None or vote.p_a is not None:
            yield _vote(vote)
    for name, value in (result.verdict or {}).items() if not result.sample.responses else ():
        texts = value if isinstance(value, list) else [value]
        if name != "evaluation_id" and value and all(isinstance(text, str) for text in texts):
            yield name, "\n".join(texts)
        elif not result.dimensions and name != "score" and isinstance(value, int | float):
            yield name, value if isinstance(value, int) else round(value, 2)
    if result.needs_review:
        yield "needs review", ", ".join(result.review_reasons)


def _vote(vote: Vote) -> tuple[str, str]:
    """A pair's responses are A and B, and a ranking's are numbered from 1, as in the outcome."""
    if vote.kind == "pair":
        first, second = (index + 1 for index in pair_of(vote))
        return f"{first} against {second}", f"p({first} is better) {vote.p_a:.2f}"
    name = chr(ord("A") + int(vote.name)) if vote.kind == "response" else vote.name
    outcome = {True: ", pass", False: ", fail", None: ""}[vote.passed]
    said = f"p(A) {vote.p_a:.2f}" if vote.score is None else f"{vote.score:.2f}{outcome}"
    return f"{vote.kind} {name}", said


def summary_view(summary: Summary, *, kept: bool) -> Group:
    parts: list[RenderableType] = [table(None, _summary_facts(summary))]
    if summary.rubric and summary.judge:
        parts.insert(0, _title(summary.rubric, summary.judge))
    if summary.criteria:
        parts += ["", *_criteria(summary.criteria)]
    if summary.worst:
        parts += ["", *_worst_rows(summary)]
    if summary.preferences and summary.preferences.suspects:
        header = ("suspected label errors", "label", "judge", "confidence")
        suspects = summary.preferences.suspects
        parts += [
            "",
            table(header, [(s.id, s.label, s.winner, f"{s.confidence:.2f}") for s in suspects]),
            *_the_rest(summary.preferences.suspected_label_errors - len(suspects)),
        ]
    parts += [plain(f"{reason}: {error}", "yellow") for reason, error in summary.errors.items()]
    parts += [plain(f"Warning: {warning}", "yellow") for warning in summary.warnings]
    return Group(*parts, *([] if kept else [plain("Add --out FILE to keep the results.", "dim")]))


def _summary_facts(summary: Summary) -> Facts:
    turns = f" conversations ({summary.turns:,} turns)" if summary.turns else ""
    yield "Scored", f"{summary.scored:,} of {summary.rows:,}{turns}"
    why = f" ({_counts(summary.reasons)})" if summary.reasons else ""
    yield "Unscored", f"{summary.unscored:,}{why}"
    if summary.mean:
        yield "Mean score", with_interval(summary.mean, ".2f")
    if summary.pass_rate:
        note = ", with unscored rows as not passing" if summary.unscored else ""
        yield "Pass rate", with_interval(summary.pass_rate) + note
    if summary.dimensions:
        yield "Dimensions", "\n".join(f"{v:.2f}  {name}" for name, v in summary.dimensions.items())
    if summary.severity:
        yield "Severity", _counts(summary.severity)
    if summary.preferences:
        yield from _preference_facts(summary.preferences)
    if summary.critical:
        yield "Critical", plain(f"{summary.critical:,}", "red")
    if summary.needs_review:
        yield "Needs review", f"{summary.needs_review:,}"
    if summary.methods:
        yield "Read from", "\n".join(f"{_METHODS[m]}: {n:,}" for m, n in summary.methods.items())
    yield from usage_facts(summary.usage)


def _preference_facts(found: Preferences) -> Facts:
    if any(found.wins.values()):
        yield "Winners", _counts(found.wins)
    if found.ranked:
        yield "Ranked", f"{found.ranked:,}"
    rates = {
        "A's win rate": found.win_rate,
        "First shown wins": found.first_position_rate,
        "Orders agree": found.orders_agree,
        "Longer wins": found.longer_wins,
        "Agrees with labels": found.label_agreement,
    }
    yield from ((name, with_interval(estimate)) for name, estimate in rates.items() if estimate)
    if found.label_agreement:
        yield "Overturned labels", f"{found.overturned_labels:,}"
        yield "Suspect labels", f"{found.suspected_label_errors:,}"


def estimate_view(summary: DryRun) -> Group:
    note = (
        "A dry run. The high end is for a judge that reasons at length, gives no probabilities, "
        "and needs every second try. Retries and follow-up questions are not counted."
    )
    usage, low, high = summary.usage, summary.usage_low, summary.usage_high
    facts = [("Rows", f"{summary.rows:,}"), *usage_facts(usage, "about ")]
    if usage.cost is not None:
        facts.append(("Range", f"{low.cost or 0:.4f} to {high.cost or 0:.4f}"))
    elif usage.requests:
        facts.append(("Range", f"{low.output_tokens:,} to {high.output_tokens:,} tokens out"))
        facts.append(("Cost", "unknown: set input_price and output_price in judgekit.toml"))
    first = (plain("The first row, as the judge will get it:", "dim"), plain(summary.first_row), "")
    return Group(*(first if summary.first_row else ()), table(None, facts), plain(note, "dim"))


def usage_facts(usage: Usage, bound: str = "") -> Facts:
    yield "Requests", f"{usage.requests:,} ({usage.cached:,} more reused, at no cost)"
    yield "Tokens", f"{usage.input_tokens:,} in, {bound}{usage.output_tokens:,} out"
    if usage.cost is not None:
        yield "Cost", f"{bound}{usage.cost:.4f}"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _title(rubric: RubricInfo, judge: JudgeInfo) -> Text:
    return plain(f"{rubric.name}@{rubric.version}, judged by {judge.model}", "dim")


def _criteria(criteria: Sequence[CriterionTotals]) -> Iterator[Text]:
    """The most often broken in full, and the rest in a line."""
    broken, untested, kept = (
        [one for one in criteria if one.status == status]
        for status in ("broken", "untested", "kept")
    )
    for one in broken[:_CRITERIA_SHOWN]:
        yield plain(short_id(one.id), "bold red") + plain(f": {one.describe()}")
        yield plain(f"  {excerpt(one.text, 76)}", "dim")
    names = ", ".join(short_id(one.id) for one in untested[:_CRITERIA_SHOWN])
    names += ", …" * (len(untested) > _CRITERIA_SHOWN)
    counts = {
        "broken": len(broken),
        "never broken": len(kept),
        f"untested ({names})": len(untested),
    }
    said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    unscored = sum(one.unscored for one in criteria)
    yield plain(f"Criteria: {said}." + f" Unscored verdicts: {unscored:,}." * bool(unscored))


def _worst_rows(summary: Summary) -> list[RenderableType]:
    def cells(row: Worst) -> tuple[str, str, str]:
        turn = "" if row.turn is None else f", turn {row.turn}"
        breaks = f"breaks {excerpt(', '.join(row.broken), 200)}\n" if row.broken else ""
        score = "-" if row.score is None else f"{row.score:.2f}"
        return excerpt(row.id, 20) + turn, score, breaks + excerpt(row.text, 48 - len(turn))

    total = summary.failing if summary.pass_rate else summary.scored
    listed = table(("worst rows", "score", ""), map(cells, summary.worst))
    return [listed, *_the_rest(total - len(summary.worst))]


def _the_rest(count: int) -> list[RenderableType]:
    more = f"And {count:,} more. `judgekit report` on the results lists them all."
    return [plain(more, "dim")] if count > 0 else []
