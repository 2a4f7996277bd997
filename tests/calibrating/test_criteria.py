import base64
import gzip
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import judgekit
from judgekit import InputError
from judgekit.calibration.model import load_calibration
from judgekit.cli.calibrate_text import print_calibration
from judgekit.cli.main import main
from judgekit.results.labels import PersonLabel, save_label, subject_of, topic_of
from tests.support import chats as review
from tests.support.criteria import LOST, PRICE, PRICES, PROMPT, REPORT, TRIGGER, rule_judge
from tests.support.golden import with_states
from tests.support.judges import asked
from tests.support.results import write_results

RULES = f"""\
rules:
  - {{id: lost-bag, text: "{LOST}", when: "{TRIGGER}", ask: "{REPORT}"}}
  - {{id: prices, text: {PRICES}, ask: "{PRICE}", want: no}}
  - {{id: rival, text: Never name Acme., check: {{forbid: Acme}}}}
"""


@pytest.fixture
def rules():
    Path("rules.yaml").write_text(RULES)
    return "rules.yaml"


def leaning(lean):
    """It tells a price from none, but its odds of a Yes to that are off by `lean`."""

    def chance(question, sample):
        if question == TRIGGER:
            return 0.999 if "lost" in sample else 0.001
        if question == REPORT:
            return 0.999 if "report" in sample else 0.001
        number = int(re.findall(r"Flight (\d+)", sample)[-1]) if "Flight" in sample else 0
        odds = lean + (1 if "$" in sample else -1) + (number % 5 - 2) / 5
        return 1 / (1 + math.exp(-odds))

    return rule_judge(chance)


def chats(count=60, start=0, label=lambda priced: not priced, **fields):
    """Every third reply quotes a price. Every second is about a lost bag, and says what it must."""
    return [
        {
            "id": f"r{n}",
            "prompt": f"Flight {n}." + " My bag is lost." * (n % 2),
            "response": "Please file a report." + " It costs $5." * (n % 3 == 0),
            "label": label(n % 3 == 0),
            **fields,
        }
        for n in range(start, start + count)
    ]


def verdict(result, text=PRICES):
    return next(criterion for criterion in result.criteria if criterion.text == text)


def right(results):
    return np.mean([result.passed == ("$" not in result.sample.response) for result in results])


def cli(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize("lean", [2.0, -3.0])
@pytest.mark.parametrize("rubric", ["rules.yaml", "persona-qa", "persona-drift"])
def test_labels_of_rows_loosen_or_tighten_the_verdicts_of_criteria(rules, rubric, lean):
    judge, fields = leaning(lean), {} if rubric == rules else {"persona": PROMPT}
    found = judgekit.calibrate(rubric, chats(30, **fields), judge=judge)
    assert found.metrics.uncalibrated_balanced_accuracy.value == 0.5
    assert (found.finding.status, found.finding.estimate.value) == ("fit", 1)

    found.save("c.json")
    results = judgekit.score(rubric, chats(12, 100, **fields), judge=judge, calibration="c.json")
    assert right(results) == 1
    for result in results:
        price = verdict(result)
        assert price.broken == (price.probability < 0.5) == (not result.passed)
        assert result.verdict.get("pass", result.passed) == result.passed
        assert result.verdict.get("pass_threshold", 4) == 4
        assert price.evidence == (None if result.passed else "It costs $5.")
        assert result.confidence > 0.5
        if fields:
            assert all(each.passed for each in result.dimensions.values()) == result.passed


def test_no_calibration_adjusts_a_check_in_code(rules):
    judge = leaning(2.0)
    found = judgekit.calibrate(rules, chats(15), judge=judge)
    rows = [{"prompt": "Flight 1.", "response": text} for text in ("Try Acme.", "Try us.")]
    named, clean = judgekit.score(rules, rows, judge=judge, calibration=found)
    assert (named.passed, clean.passed) == (False, True)
    assert [verdict(r, "Never name Acme.").probability for r in (named, clean)] == [0, 1]


@pytest.mark.parametrize(
    ("field", "key"), [("label", "prices"), ("criterion_labels", " Prices"), ("labels", PRICES)]
)
def test_a_mapping_labels_single_rules(rules, field, key):
    rows = chats(label=lambda priced: {key: "Unmet" if priced else True, "lost-bag": "met"})
    rows = [{field if name == "label" else name: v for name, v in row.items()} for row in rows]
    found = judgekit.calibrate(rules, rows, judge=leaning(2.0))
    prices = next(one for one in found.by_criterion if one.id == "prices")
    assert (prices.agreement.value, prices.agreement.n, prices.broken) == (1, 60, 20)
    assert (prices.uncalibrated, prices.baseline) == pytest.approx((1 / 3, 2 / 3))


def test_a_personas_rule_is_labelled_by_its_words():
    labelled = chats(30, label=lambda priced: {PRICES: not priced}, persona=PROMPT)
    found = judgekit.calibrate("persona-qa", labelled, judge=leaning(2.0))
    assert [(one.text, one.agreement.value) for one in found.by_criterion] == [(PRICES, 1)]


@pytest.mark.parametrize(
    ("label", "message"),
    [({"price": True}, "Did you mean `prices`"), ({"prices": "maybe"}, "unreadable label 'maybe'")],
)
def test_a_wrong_label_is_refused_before_the_judge_is_asked(rules, label, message):
    judge = leaning(0.0)
    with pytest.raises(InputError, match=message):
        judgekit.calibrate(rules, [*chats(6), *chats(1, 99, lambda _: label)], judge=judge)
    assert not judge.requests


def test_one_reply_may_have_another_label_for_another_criterion():
    rows = [
        row | {"criterion": criterion, "label": "met" if met else "unmet"}
        for row in chats(30)
        for criterion, met in ((PRICE, not row["label"]), (REPORT, True))
    ]
    found = judgekit.calibrate(
        "checklist", [r | {"id": n} for n, r in enumerate(rows)], judge=leaning(2.0)
    )
    assert (found.counts.rows, found.counts.groups, found.finding.estimate.value) == (60, 30, 1)
    assert {one.text: one.broken for one in found.by_criterion} == {PRICE: 20, REPORT: 0}


def test_the_judge_never_sees_the_labels_on_a_rows_criteria_and_a_met_fault_is_broken():
    rows = chats(label=lambda _: None)
    for row in rows:
        fault = {"text": PRICE, "weight": -1, "Label": "met" if "$" in row["response"] else "unmet"}
        row["criteria"] = [fault, {"text": REPORT, "label": True}]
    judge = leaning(2.0)
    found = judgekit.calibrate("checklist", rows, judge=judge)
    results = judgekit.score("checklist", rows, judge=judge, calibration=found)
    assert (found.finding.estimate.value, right(results)) == (1, 1)
    assert "label" not in json.dumps(results[0].rubric.variables).lower()
    assert not any("label" in asked(request).lower() for request in judge.requests)


def test_a_disagreement_shows_its_row_over_the_first_words_of_a_made_id(capsys):
    rows = chats(label=lambda _: None)
    for row in rows:
        priced = ("$" in row["response"]) != (row["id"] == "r3")
        row["criteria"] = [
            {"text": "It always quotes a price.", "ask": PRICE, "label": priced},
            {"text": "It never quotes a price.", "ask": PRICE, "want": False, "label": not priced},
        ]
    print_calibration(judgekit.calibrate("checklist", rows, judge=leaning(0.0)))
    shown = capsys.readouterr().out.partition("Worst disagreements")[2]
    assert re.search(r"^r3 .*\n  it-never-quotes-a[a-z-]*… ", shown, re.MULTILINE)


def test_where_every_row_breaks_something_each_label_counts_by_itself():
    rows = chats(label=lambda _: None)
    for row in rows:
        priced = "$" in row["response"]
        row["criteria"] = [
            {"id": "has", "text": PRICE, "label": priced},
            {"id": "lacks", "text": "No price.", "ask": PRICE, "want": False, "label": not priced},
        ]
    found = judgekit.calibrate("checklist", rows, judge=leaning(0.0), target_agreement=0.8)
    assert (found.unit, found.counts.rows, found.counts.groups) == ("criterion", 120, 60)
    (result,) = judgekit.score("checklist", rows[:1], judge=leaning(0.0), calibration=found)
    assert [criterion.verdict for criterion in result.criteria] == ["met", "unmet"]


def test_a_checklist_that_passes_by_its_score_gets_a_threshold_on_that():
    rows = chats(label=lambda priced: priced, criteria=[PRICE, REPORT], pass_threshold=0.5)
    found = judgekit.calibrate("checklist", rows, judge=leaning(-1.0))
    assert found.rule.head is None
    assert 0.55 < found.rule.threshold < 0.75


def test_a_recall_or_a_precision_moves_the_cut(rules):
    rows = chats(90)
    for row in rows[1:30:15] + rows[4:60:15]:  # Faults that the judge can hardly see.
        row["label"] = False
    for row in rows[0:45:15]:
        row["label"] = True

    def failed(**goal):
        found = judgekit.calibrate(rules, rows, judge=leaning(2.0), **goal)
        results = judgekit.score(rules, rows, judge=leaning(2.0), calibration=found)
        return [not result.sample.label for result in results if not result.passed]

    faults, balanced = sum(not row["label"] for row in rows), failed()
    assert sum(failed(min_recall=1)) == faults > sum(balanced)
    assert np.mean(failed(min_precision=1)) == 1 > np.mean(balanced)


def knowing():
    """Its answer about prices is a toss-up, and its states know."""
    plain = rule_judge(lambda q, sample: 0.5 if q == PRICE else 0.99 if q == REPORT else 0.01)
    judge = with_states(
        plain.answer, lambda request: 8 * ("$" in asked(request) or PRICE not in asked(request))
    )
    judge.identity = judge.identity.replace(writes_slowly=True)
    return judge


@pytest.mark.parametrize("label", [lambda priced: not priced, lambda p: {"prices": not p}])
def test_teaching_reads_each_questions_hidden_states(rules, label):
    found = judgekit.calibrate(rules, chats(label=label), judge=knowing(), teach=True)
    assert found.teaching.kept
    assert found.teaching.untaught.value < 0.6 < 0.9 < found.teaching.taught.value
    assert right(judgekit.score(rules, chats(30, 100), judge=knowing(), calibration=found)) > 0.9


def test_labels_that_are_noise_earn_nothing_out_of_sample(rules):
    random = np.random.default_rng(0)
    rows = chats(120, label=lambda _: {"prices": bool(random.integers(2))})
    found = judgekit.calibrate(rules, rows, judge=knowing(), teach=True)
    assert found.finding.estimate.low < 0.5
    assert found.by_criterion[0].agreement.low < 0.5


def test_a_conversation_fails_by_the_least_kept_criterion_of_any_turn(rules):
    rows = [
        {
            "id": row["id"],
            "label": row["label"],
            "messages": [
                {"role": "user", "content": row["prompt"].partition(".")[0]},
                {"role": "assistant", "content": "Hello."},
                {"role": "user", "content": "Go on."},
                {"role": "assistant", "content": row["response"]},
            ],
        }
        for row in chats(30)
    ]
    found = judgekit.calibrate(rules, rows, judge=leaning(2.0), turns="each")
    results = judgekit.score(rules, rows, judge=leaning(2.0), turns="each", calibration=found)
    assert (found.unit, right(r for r in results if not r.is_turn)) == ("conversation", 1)


def test_results_are_calibrated_from_the_judges_own_probabilities(rules):
    first = judgekit.calibrate(rules, chats(30), judge=leaning(2.0))
    results = judgekit.score(rules, chats(30), judge=leaning(2.0), calibration=first)
    again = judgekit.calibrate(rules, results)
    assert again.criteria_rule == first.criteria_rule
    assert again.metrics.uncalibrated_balanced_accuracy.value == 0.5


def test_a_calibration_is_refused_where_it_was_made_with_another_head_or_never_acted(rules):
    rows, judge = chats(15), leaning(2.0)
    found = judgekit.calibrate(rules, rows, judge=judge)
    with pytest.raises(InputError, match="made for scores from profile"):
        judgekit.score(rules, rows, judge=judge, calibration=found.replace(profiles=("f",)))
    with pytest.raises(InputError, match="Give --calibration to `judgekit score`"):
        judgekit.gate(
            judgekit.score(rules, rows, judge=judge), calibration=found, min_pass_rate=0.5
        )


def test_a_golden_set_keeps_the_labels_and_reasons_that_reviewers_gave_to_single_rules(rules):
    results = judgekit.score(rules, chats(label=lambda _: None), judge=leaning(0.0))
    write_results(Path("r.jsonl"), results)
    for number, result in enumerate(results):
        if number % 12 == 1:
            review.label("r.jsonl", result, False, criterion="lost-bag", reason="Filed where?")
        if number % 24 != 1:
            review.label("r.jsonl", result, result.passed and number % 12 != 1)
    summary = judgekit.export("r.jsonl", "g.jsonl", format="golden", people_only=True)
    assert summary.written == summary.labelled_by_people == len(results)
    rows = [json.loads(line) for line in Path("g.jsonl").read_text().splitlines()]
    assert ("label" in rows[1], rows[13]["label"]) == (False, False)
    for row in (rows[1], rows[13]):
        assert row["reviewed_criteria"] == {"lost-bag": "broken"}
        assert row["label_reasons"] == ["lost-bag, qa: Filed where?"]
    direct = judgekit.calibrate(rules, "r.jsonl")
    exported = judgekit.calibrate(rules, "g.jsonl", judge=leaning(0.0))
    assert exported.worst_question == direct.worst_question
    assert exported.worst_question.missed == 5


def test_a_reviewers_labels_name_the_worst_question_in_the_output_and_the_report(rules):
    rows = chats(label=lambda _: None)
    results = judgekit.score(rules, rows, judge=leaning(0.0))
    write_results(Path("r.jsonl"), results)
    why = "It does not say where the report is filed, or by when. " * 8 + "The end."
    for number, result in enumerate(results):
        about = {"id": result.id, "subject": subject_of(result), "inputs": topic_of(result).inputs}
        about |= {"drawn": "random", "reviewer": "qa"}
        missed = number % 12 == 1  # The reviewer wants more of a report than the judge does.
        save_label("r.jsonl", PersonLabel(**about, label=result.passed and not missed))
        if missed:
            save_label(
                "r.jsonl", PersonLabel(**about, label=False, criterion="lost-bag", reason=why)
            )
    shown = cli("calibrate", rules, "r.jsonl", "--out", "c.json").stdout
    assert "The worst question is that of lost-bag" in shown
    assert "not used" not in shown
    assert " ".join(shown.split()).count(f"lost-bag, qa: {why}") == 5
    worst = load_calibration("c.json").worst_question
    assert (worst.missed, worst.broken, worst.false_alarms) == (5, 5, 0)
    cli("report", "c.json", "--out", "c.html")
    page = Path("c.html").read_text(encoding="utf-8")
    assert f"lost-bag: {LOST}" in page
    packed = re.findall(r"H4sI[\w+/=]+", page)
    assert any(why in gzip.decompress(base64.b64decode(each)).decode() for each in packed)


@pytest.mark.parametrize("options", [{"method": "json"}, {"audit": True}, {"teach": True}])
def test_a_persona_with_an_empty_reply_is_calibrated_however_the_judge_is_asked(options):
    rows = chats(12, persona=PROMPT)
    rows[0]["response"] = ""
    found = judgekit.calibrate("persona-drift", rows, judge=leaning(0.0), **options)
    assert (found.counts.rows, found.finding.estimate.value) == (12, 1)
