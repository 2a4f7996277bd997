"""The gate, the report and the trend, rule by rule."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import judgekit
from judgekit.errors import InputError
from judgekit.gating.formats import to_junit, to_markdown
from tests.support.criteria import BRIEF, LOST, PRICE, PRICES, REPORT, TRIGGER, rule_judge
from tests.support.results import make_result, write_results
from tests.support.runs import command

BAG = {"id": "bag", "text": LOST, "when": TRIGGER, "ask": REPORT}
NO_PRICE = {"id": "price", "text": PRICES, "ask": PRICE, "want": False}
SHORT = {"id": "short", "text": BRIEF, "check": {"max_words": 12}}
GOOD, FORGETS, QUOTES = "Please file a report.", "Oh dear.", "Please file a report. It is $4."


def chats(replies, **fields):
    return [
        {"id": f"c{n}", "prompt": f"Bag {n} is lost.", "response": reply} | fields
        for n, reply in enumerate(replies)
    ]


def by_file(rules, rows, name="rules.yaml"):
    Path(name).write_text(yaml.safe_dump({"rules": rules}))
    return judgekit.score(name, rows, judge=rule_judge(), store=False)


def by_persona(sentences, replies):
    rows = chats(replies, persona="".join(f"- {sentence}\n" for sentence in sentences))
    return judgekit.score("persona-qa", rows, judge=rule_judge(), store=False)


def made(rows=10, *, name="r", sample=None, **broken):
    """Each rule with the rows that break it, or None if it applies to none."""

    def verdict(n, bad):
        return "not_applicable" if bad is None else "unmet" if n in bad else "met"

    def result(n):
        criteria = [
            {"id": id, "text": f"Mind the {id}.", "verdict": verdict(n, bad)}
            for id, bad in broken.items()
        ]
        passed = all(criterion["verdict"] != "unmet" for criterion in criteria)
        return make_result(f"{name}{n}", passed=passed, criteria=criteria, sample=sample or {})

    return [result(n) for n in range(rows)]


def answers(report):
    return {rule.id: rule.answer for rule in report.baseline.rules}


def first_screen(results, **options):
    html = judgekit.write_report(results, "report.html", **options).read_text(encoding="utf-8")
    return re.search(r"<h1>(.*?)</h1>", html)[1], html


def test_mending_one_rule_and_breaking_another_fails():
    before = by_file([BAG, NO_PRICE, SHORT], chats([FORGETS] * 9 + [GOOD]))
    after = by_file([BAG, NO_PRICE, SHORT], chats([QUOTES] * 9 + [GOOD]))
    report = judgekit.gate(after, baseline=before)
    assert report.baseline.measures[0].before == report.baseline.measures[0].after
    assert (report.passed, report.baseline.answer) == (False, "worse")
    assert answers(report) == {"price": "worse", "bag": "better", "short": "no_change"}
    assert "The rule price is worse: broken in 9 of 10 replies" in report.checks[-1].message
    assert [row.newly_broken for row in report.baseline.worse] == [("price",)] * 9


def test_a_rule_stands_out_among_twenty_that_come_and_go():
    def noise(shift):
        return {f"n{k}": {(k + shift) % 10, (3 * k + shift) % 10} for k in range(20)}

    report = judgekit.gate(made(**noise(0), hit=range(9)), baseline=made(**noise(1), hit=()))
    assert [id for id, answer in answers(report).items() if answer == "worse"] == ["hit"]


def test_an_edited_rules_file_is_compared_by_the_rules_that_both_runs_have():
    gone = {"id": "gone", "text": "Never say dear.", "check": {"forbid": "dear"}}
    new = {"id": "new", "text": "Say hello.", "check": {"require": "hello"}}
    rules = [BAG | {"text": "Have lost bags reported."}, SHORT | {"check": {"max_words": 2}}, new]
    before = by_file([BAG, SHORT, gone], chats([GOOD] * 12))
    report = judgekit.gate(by_file(rules, chats([GOOD] * 12), "edited.yaml"), baseline=before)
    assert (report.passed, report.passing, report.baseline.worse) == (True, 0, ())
    assert answers(report) == {
        "short": "tested_differently",
        "new": "added",
        "bag": "no_change",
        "gone": "removed",
    }
    assert [(m.name, m.after) for m in report.baseline.measures] == [("shared_rules", 1)]
    assert all(f"not compared: {id}." in " ".join(report.notes) for id in ("short", "new", "gone"))
    worse = judgekit.gate(by_file(rules, chats([FORGETS] * 12)), baseline=before)
    assert (worse.passed, answers(worse)["bag"]) == (False, "worse")


def test_a_rubric_that_differs_in_more_than_its_rules_is_still_refused():
    def run(passed):
        front = yaml.safe_dump({"criteria": [SHORT], "rules": {"passed": passed}})
        Path("own.jinja").write_text(f"---\n{front}---\n")
        return judgekit.score("own.jinja", chats([GOOD]), judge=rule_judge(), store=False)

    with pytest.raises(InputError, match="not judged the same way"):
        judgekit.gate(run("not broken"), baseline=run("score > 0.2"))


def test_an_edited_persona_is_compared_by_the_rules_that_both_runs_have():
    before = by_persona([LOST, PRICES], [GOOD] * 10)
    edited = [LOST, "Do not ever quote a price.", "Use at most 2 words."]
    same = judgekit.gate(by_persona(edited, [GOOD] * 10), baseline=before)
    assert (same.passed, same.passing) == (True, 0)
    report = judgekit.gate(by_persona(edited, [QUOTES] * 10), baseline=before, max_critical=10)
    assert {rule.text: rule.answer for rule in report.baseline.rules} == {
        "Do not ever quote a price.": "worse",
        "Use at most 2 words.": "added",
        LOST: "no_change",
    }


def test_the_tests_of_a_removed_rule_are_not_missing_rows():
    rows = chats([GOOD] * 4, rule="bag")
    rows[3]["rule"] = "price"
    before = by_file([BAG, NO_PRICE], rows)
    report = judgekit.gate(by_file([BAG], rows[:3]), baseline=before)
    assert (report.passed, report.baseline.retired) == (True, ("c3",))
    assert judgekit.gate(by_file([BAG], rows[1:3]), baseline=before).baseline.missing == ("c0",)


def test_empty_replies_are_worse_and_mend_nothing():
    before = by_file([BAG], chats([FORGETS] * 8))
    report = judgekit.gate(by_file([BAG], chats([" "] * 8)), baseline=before)
    assert (report.passed, answers(report)) == (False, {"empty-reply": "worse", "bag": "untested"})


def test_a_rule_that_the_baseline_never_triggered_can_get_worse():
    assert answers(judgekit.gate(made(a=range(10)), baseline=made(a=None))) == {"a": "worse"}


def test_a_rule_that_nothing_triggered_is_untested_everywhere():
    run = made(kept=(), idle=None)
    for options in ({"baseline": made(kept=(), idle=range(10))}, {"min_pass_rate": 1}):
        report = judgekit.gate(run, **options)
        assert "No reply put these rules to the test: idle." in report.notes
        assert re.search(r"\| idle: .* untested \| Untested \|", to_markdown(report))
        assert ElementTree.fromstring(to_junit(report)).find(".//*[@name='idle']/skipped").attrib
        assert "to the test: idle." in first_screen(run, **options)[1]


def test_junit_and_markdown_have_a_line_for_each_rule():
    others = {f"rule_{n}_" + "x" * 300: () for n in range(198)}
    report = judgekit.gate(made(a=range(9), b=[1], **others), baseline=made(a=(), b=[1], **others))
    suite = ElementTree.fromstring(to_junit(report)).find("testsuite[@name='rules']")
    assert (suite.get("tests"), suite.get("failures"), suite[0].get("name")) == ("200", "1", "a")
    text = to_markdown(report)
    assert "| a: Mind the a. | 0 of 10 | 9 of 10 | Worse |" in text
    assert text.count("| No change |") == 199 and len(text) < 65_536


def test_the_order_of_the_rows_changes_no_p_value():
    before, after = made(60, a=range(8), b=range(9)), made(60, a=range(6, 24), b=range(20, 30))
    one, other = (judgekit.gate(run, baseline=before).baseline for run in (after, after[::-1]))
    assert 0.001 < one.rules[0].p_value == other.rules[0].p_value < 1


def test_a_very_small_alpha_can_still_be_reached():
    assert not judgekit.gate(made(60, a=range(60)), baseline=made(60, a=()), alpha=1e-9).passed


@pytest.mark.parametrize(
    ("before", "now", "headline"),
    [
        (
            made(40, a=range(20), b=()),
            made(40, a=range(20), b=range(13)),
            "Do not ship: 1 rule got",
        ),
        (made(40, a=range(12)), made(40, a=[0]), "OK to ship: better than the baseline"),
        (made(40, a=[0]), made(40, a=[0]), "OK to ship: no change"),
        (made(3, a=()), made(3, a=range(3)), "The gate passes, but 1 rule may have got worse"),
        (made(3, a=()), made(3, a=()), "The gate passes, but too few responses"),
        (made(9, a=()), made(9, b=()), "The gate passes, but too few responses"),
        (made(9, a=()), made(9, a=(), b=[1]), "The gate passes, but replies break 1 new or edited"),
        (made(9, a=()), made(8, a=()), "Do not ship: some of the baseline"),
        (
            made(39, a=()),
            [*made(39, a=()), make_result("new", passed=False, critical=["x"])],
            "Do not ship: 1 response had a critical failure",
        ),
    ],
)
def test_the_report_opens_with_the_gates_answer(before, now, headline):
    found, _ = first_screen(now, baseline=before)
    assert found.startswith(headline)
    assert found.startswith("Do not") != judgekit.gate(now, baseline=before).passed


def test_the_rule_that_got_worse_comes_before_one_that_is_broken_more():
    before, now = made(40, a=range(20), b=()), made(40, a=range(20), b=range(13))
    _, html = first_screen(now, baseline=before)
    assert re.findall(r'href="#rows\?rule=(\w+)', html) == ["b", "b", "a"]


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ("--min-pass-rate 0.4", True),
        ("--min-pass-rate 0.9", False),
        ("--min-pass-rate 0.4 --expect-rows 11", False),
        ("--baseline old.jsonl", False),
        ("--baseline old.jsonl --alpha 0.01", True),
    ],
)
def test_the_report_takes_the_gates_options(options, passes):
    write_results(Path("old.jsonl"), made(a=()))
    write_results(Path("new.jsonl"), made(a=range(6)))
    assert re.search(
        r"\na +(0 of 10 +)?6 of 10", command(f"gate new.jsonl {options}", not passes).output
    )
    command(f"report new.jsonl {options}")
    assert ("Do not ship" not in Path("new.html").read_text(encoding="utf-8")) == passes


def test_the_report_gives_no_answer_where_the_gate_refuses():
    other = {"name": "local", "model": "other", "fingerprint": "j2"}
    headline, html = first_screen(
        [*made(a=()), make_result(passed=True, judge=other)], min_pass_rate=1
    )
    assert "ship" not in headline and "The gate refuses this run" in html


def test_the_trend_alerts_on_one_rule_though_the_pass_rate_holds():
    def day(number, **broken):
        return made(60, name=f"d{number}r", sample={"date": f"2026-03-0{number}"}, **broken)

    steady = [result for n in (1, 2, 3) for result in day(n, a=range(30), b=[0], c=None)]
    assert not judgekit.trend(steady).alerts
    path = write_results(Path("r.jsonl"), steady + day(4, a=range(30), b=range(25), c=None))
    report = judgekit.trend(path)
    assert [(a.measure, a.rule, a.since) for a in report.alerts] == [("rule", "b", "2026-03-04")]
    text = command("trend r.jsonl", 1).output
    assert re.search(r"\nb( +1 of 60){3} +25 of 60 +28 of 240", text) and "untested" in text


def test_a_part_of_a_run_that_came_from_stdout_can_be_gated(monkeypatch):
    monkeypatch.setattr("judgekit.run.session.open_judge", lambda config: rule_judge())
    Path("rules.yaml").write_text(yaml.safe_dump({"rules": [SHORT]}))
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats([GOOD] * 5))))
    lines = command("score rules.yaml chats.jsonl").stdout.splitlines(keepends=True)
    Path("whole.jsonl").write_text("".join(lines))
    Path("cut.jsonl").write_text("".join(lines[:3]))
    assert judgekit.gate(judgekit.Results.load("whole.jsonl")[:3], min_pass_rate=1).passed
    assert not judgekit.gate(judgekit.Results.load("cut.jsonl"), min_pass_rate=1).passed
