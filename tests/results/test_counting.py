"""The summary, gate, trend, report, review and export agree on what a stored run holds."""

import csv
import re
import tracemalloc
from pathlib import Path

import pytest

import judgekit
from judgekit import Results, gate, trend
from judgekit.results.files import RowReader
from judgekit.web.review.api import start_review
from tests.support.criteria import PROMPT, rule_judge
from tests.support.results import make_result, write_results
from tests.support.runs import chat, command, lines_of, rows, saved

pytestmark = pytest.mark.usefixtures("judged_here")


def headlines(source, **options):
    html = judgekit.write_report(source, "report.html", **options).read_text(encoding="utf-8")
    return re.findall(r"<h1>(.*?)</h1>", html)


def figures(path):
    """The rows and the pass rate, from each that reports them."""
    found = Results.load(path).summary(), gate(path, min_pass_rate=0), trend(path).overall
    return {(each.rows, each.pass_rate) for each in found}


def joined(*names):
    lines = [line for name in names for line in lines_of(name)]
    Path("all.jsonl").write_text("".join(lines), encoding="utf-8")
    return "all.jsonl"


def suite(size, failing):
    return [make_result(f"r{n}", passed=n >= failing) for n in range(size)]


def test_an_unscored_row_is_in_every_pass_rate_and_is_no_pass():
    both = [make_result("a", passed=True), make_result("b", reason="refused")]
    [(count, rate)] = figures(write_results(Path("run.jsonl"), both))
    assert (count, rate.value) == (2, 0.5)
    assert headlines("run.jsonl") == ["50% of 2 responses passed"]


def test_an_alert_gives_the_pass_rates_of_the_periods():
    lost = [make_result(f"u{n}", reason="refused") for n in range(20)]
    report = trend([*suite(80, 40), *lost], baseline=suite(100, 0), every=100)
    alert = next(alert for alert in report.alerts if alert.measure == "pass_rate")
    assert (alert.after, alert.rows) == (report.periods[0].pass_rate.value, 100) == (0.4, 100)
    assert "50.0% since" in alert.message


@pytest.mark.parametrize("turns", ["last", "each"])
def test_shards_that_overlap_count_once_everywhere(turns):
    chats = [chat(f"c{n}", 2, rude={2} if n in (0, 5) else ()) for n in range(8)]
    for name, part in (("a", chats[:6]), ("b", chats[2:])):
        judgekit.score("mine.jinja", part, turns=turns).save(name)
    [(count, rate)] = figures(path := joined("a", "b"))
    assert (count, rate.value) == (8, 0.75)
    assert headlines(path)[0].startswith("75% of 8 ")
    assert "counted once: 4" in Path("report.html").read_text(encoding="utf-8")
    assert "counted once: 4" in judgekit.export(path, "out.csv", format="csv").notes[0]
    ids = [row["id"] for row in csv.DictReader(lines_of("out.csv"))]
    assert len(ids) == len(set(ids)) == (24 if turns == "each" else 8)
    review = start_review(path, reviewer="qa", random=20)
    assert [review.card(n).copies for n in range(review.progress().total)] == [1] * 8


@pytest.mark.parametrize("step", [1, -1])
def test_the_worse_finished_verdict_counts_everywhere_whichever_comes_first(step):
    tries = [make_result(passed=True), make_result(passed=False), make_result(reason="not_run")]
    [(count, rate)] = figures(write_results(Path("run.jsonl"), tries[::step]))
    assert (count, rate.value, Results(tries[::step]).summary().failing) == (1, 0, 1)


def test_a_wholly_missing_shard_fails_once_the_gate_knows_how_many_rows_to_expect():
    for name in "ab":
        command(f"score mine.jinja {saved('in.jsonl', rows(3, name))} --out {name}")
    unaware = gate("a", min_pass_rate=1).checks[0].message
    assert "complete" not in unaware and "3 rows here" in unaware
    done = command("gate a --min-pass-rate 1 --expect-rows 6", 1)
    assert "3 rows are here, and 6 were expected" in done.stdout
    assert gate(joined("a", "b", "a"), min_pass_rate=1, expect_rows=6).passed
    assert not gate("all.jsonl", min_pass_rate=1, expect_rows=5).passed


@pytest.mark.parametrize(
    "prompted",
    [
        lambda row, text: row | {"persona": text},
        lambda row, text: {"messages": [{"role": "system", "content": text}, *row["messages"]]},
    ],
)
def test_runs_with_different_system_prompts_are_compared(prompted):
    def run(text, rude):
        chats = [prompted(chat(f"c{n}", 1, rude), text) for n in range(12)]
        return judgekit.score("mine.jinja", chats)

    before, after = run("Be kind.", ()), run("Be blunt.", {1})
    report = gate(after, baseline=before)
    assert (report.baseline.answer, report.baseline.paired) == ("worse", 12)
    assert "system prompt is not the baseline's in 12 of 12 rows" in report.notes[0]
    assert headlines(after, baseline=before)[1] == "Worse than the baseline"
    assert trend(after, baseline=before, looks=1).alerts


@pytest.mark.parametrize(("rubric", "seen"), [("rules.yaml", False), ("persona-qa", True)])
def test_the_gate_says_that_a_rows_own_prompt_was_the_standard_only_where_it_was(rubric, seen):
    Path("rules.yaml").write_text("rules: [{text: Never name Acme., check: {forbid: Acme}}]")
    row = {"id": "a", "prompt": "Hi.", "response": "Hello."}
    before, after = (
        judgekit.score(rubric, [row | {"persona": f"{PROMPT}{more}"}], judge=rule_judge())
        for more in ("", "You work at the desk.")
    )
    (note,) = (n for n in gate(after, baseline=before).notes if "system prompt" in n)
    assert ("judged with its own" in note) == seen


@pytest.mark.parametrize(
    ("size", "before", "now", "answer", "words"),
    [
        (100, 28, 2, "better", "Better than the baseline"),
        (100, 2, 28, "worse", "Worse than the baseline"),
        (100, 5, 6, "no_change", "No change from the baseline"),
        (10, 0, 3, "too_few_rows", "Too few rows to tell"),
        (3, 0, 0, "too_few_rows", "Too few rows to tell"),
    ],
)
def test_the_comparison_answers_both_ways(size, before, now, answer, words):
    old, new = suite(size, before), suite(size, now)
    report = gate(new, baseline=old)
    assert (report.baseline.answer, report.passed) == (answer, answer != "worse")
    assert report.checks[-1].message.startswith(words)
    assert headlines(new, baseline=old)[1].startswith(words)


def test_a_rise_is_given_with_its_own_p_value():
    message = gate(suite(100, 2), baseline=suite(100, 28)).checks[-1].message
    assert "Pass rate rose from 72.0% to 98.0% (p < 0.001)" in message


def test_reading_a_file_does_not_hold_its_rows():
    sample = {"context": "word " * 4000}
    long = (make_result(str(n), passed=True, sample=sample) for n in range(600))
    path = write_results(Path("long.jsonl"), long)
    tracemalloc.start()
    count = sum(1 for _ in RowReader(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 600 and peak < path.stat().st_size / 4
