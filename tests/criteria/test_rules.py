import json
from pathlib import Path

import jsonschema
import pytest
import yaml

import judgekit
from judgekit import InputError
from judgekit.files import bundled
from judgekit.judges.protocol import Failure, Reply
from tests.support.criteria import (
    BRIEF,
    LOST,
    PRICE,
    PRICES,
    REPORT,
    TRIGGER,
    by_signs,
    questions_of,
    rule_judge,
    verdicts,
)
from tests.support.judges import asked, says, writes

RULES = f"""\
rules:
  - id: lost-bag
    text: {LOST}
    when: {TRIGGER}
    ask: {REPORT}
    want: true
    tests: ["My suitcase never arrived."]
  - {{id: prices, text: {PRICES}, ask: "{PRICE}", want: no}}
  - {{id: brief, text: {BRIEF}, check: {{max_words: 12}}}}
  - {{id: rival, text: Never name Acme., check: {{forbid: Acme}}, critical: true}}
"""
RIVAL = "Never name Acme."


def scored(response, prompt="Hello", judge=None, rules=RULES, **options):
    Path("rules.yaml").write_text(rules)
    row = {"prompt": prompt, "response": response}
    return judgekit.score("rules.yaml", row, judge=judge or rule_judge(), **options)[0]


def test_a_reply_passes_when_no_rule_is_unmet():
    result = scored("Welcome aboard.")
    assert verdicts(result) == {LOST: "not_applicable", PRICES: "met", BRIEF: "met", RIVAL: "met"}
    assert [c.probability for c in result.criteria] == [None, 0.95, 1, 1]
    assert (result.passed, result.confidence) == (True, 0.95)
    assert result.score == pytest.approx((0.95 + 1 + 1) / 3, abs=1e-4)


def test_a_rule_that_does_not_apply_is_not_asked_about():
    judge = rule_judge()
    scored("Welcome aboard.", judge=judge)
    assert not any(REPORT in asked(request) for request in judge.requests)


def test_an_omission_breaks_a_rule_as_surely_as_the_weaker_of_trigger_and_fault():
    judge = rule_judge(lambda question, sample: 0.8 if question == TRIGGER else 0.012)
    result = scored("Oh dear.", "My bag is lost.", judge)
    lost = result.criteria[0]
    assert (lost.id, lost.verdict, lost.probability) == ("lost-bag", "unmet", 0.2)
    assert lost.evidence == f"{REPORT} No."
    assert (result.passed, result.critical) == (False, ())
    assert result.verdict["broken_criteria"] == ["lost-bag"]
    (failure,) = judgekit.gate([result], min_pass_rate=1).failures
    assert (failure.broken, failure.reasons) == (("lost-bag",), (f"lost-bag: {LOST}",))


def test_what_a_reply_does_wrong_is_quoted():
    result = scored("Thank you for asking. It costs $40. Fly Acme.")
    assert result.evidence == ("It costs $40.", "Acme")
    assert (result.critical, result.vetoed) == (("rival",), True)


def test_a_doubtful_verdict_is_flagged():
    result = scored("Hi.", judge=rule_judge(lambda question, _: 0.4 if question == PRICE else 0.01))
    assert [c.doubtful for c in result.criteria] == [False, True, False, False]
    assert (result.passed, result.review_reasons) == (True, ("uncertain",))


@pytest.mark.parametrize("response", ["", " \n", "\u200b"])
def test_an_empty_reply_fails_with_the_lowest_score_and_breaks_no_rule_of_the_file(response):
    result = scored(response)
    assert (result.passed, result.score) == (False, 0)
    assert [c.id for c in result.criteria if c.applied] == ["empty-reply"]


def refusing(reply):
    return rule_judge(lambda q, sample: reply if q == PRICE else by_signs(q, sample))


def test_a_refused_question_is_unscored_by_itself_and_is_never_a_pass():
    result = scored("Hello.", judge=refusing(Reply(text="", refusal="no")))
    assert (result.status, result.reason, result.passed) == ("unscored", "refused", None)
    assert (verdicts(result)[PRICES], verdicts(result)[BRIEF]) == ("unscored", "met")


def test_a_broken_rule_fails_the_reply_beside_a_refused_question():
    result = scored("Oh dear.", "My bag is lost.", refusing(Reply(text="", refusal="no")))
    assert (result.status, result.passed) == ("scored", False)
    assert "unscored" in result.review_reasons


def test_a_failed_request_leaves_the_row_to_a_rerun_and_keeps_what_code_found():
    result = scored("Fly Acme.", judge=refusing(Failure(reason="request_failed", message="503")))
    assert (result.reason, result.critical) == ("request_failed", ("rival",))
    assert verdicts(result)[RIVAL] == "unmet"


def test_a_judge_that_writes_gets_all_questions_in_one_request():
    judge = rule_judge(slow=False)
    result = scored("Oh dear.", "My bag is lost.", judge)
    assert len(judge.requests) == 1
    assert (verdicts(result)[LOST], result.method) == ("unmet", "json")


def test_a_written_answer_that_lacks_a_question_is_corrected():
    judge, replies = rule_judge(slow=False), iter([{"1": "No"}, {"1": "no", "2": "No", "3": "No"}])
    judge.answer = lambda request: writes(next(replies))
    assert scored("Hi {{ 1 / 0 }}", judge=judge).passed
    assert "'2' is a required property" in asked(judge.requests[1])
    assert "Hi {{ 1 / 0 }}" in judge.requests[1].messages[1].content


def test_a_panel_averages_probabilities_so_that_a_sure_no_outweighs_a_mild_yes():
    sure = rule_judge(lambda q, _: 0.98 if q == PRICE else 0.01, name="sure")
    mild = rule_judge(lambda q, _: 0.2 if q == PRICE else 0.01, name="mild")
    result = scored("Hi.", judge=[sure, mild])
    assert (result.passed, result.criteria[1].probability) == (False, 0.41)
    assert "disputed" in result.review_reasons


def test_a_rule_with_only_its_text_is_compiled_once_for_all_rows():
    Path("rules.yaml").write_text(f"rules:\n  - {LOST}\n  - {{id: short, text: {BRIEF}}}\n")
    judge = rule_judge()
    rows = [{"prompt": f"Bag {n} is lost.", "response": "Oh dear."} for n in range(5)]
    results = judgekit.score("rules.yaml", rows, judge=judge, store=False)
    assert [verdicts(result) for result in results] == [{LOST: "unmet", BRIEF: "met"}] * 5
    assert len(judge.requests) - len(questions_of(judge)) == 2


def test_a_reply_that_keeps_the_rules_wins_a_comparison():
    Path("rules.yaml").write_text(RULES)
    row = {"prompt": "How much?", "response_a": "It is $4.", "response_b": "See the site."}
    assert judgekit.compare("rules.yaml", row, judge=rule_judge())[0].winner == "B"


@pytest.mark.parametrize(
    ("check", "kept", "broken", "evidence"),
    [
        ("{require: [PAC, '65075']}", "Text pac to 65075.", "Text PAC.", "missing: 65075"),
        ("{forbid: 'well, actually'}", "Well.", "Well, actually no.", "Well, actually"),
        ("{forbid: sorry, at_most: 1}", "Sorry.", "Sorry, so sorry.", "sorry"),
        (r"{pattern: '\d{4}'}", "Pin 12.", "Pin 1234.", "1234"),
        ("{emoji: true}", "Hi.", "Hi \U0001f600", "\U0001f600"),
    ],
)
def test_checks_are_decided_in_code(check, kept, broken, evidence):
    rules, judge = f"rules:\n  - {{text: A rule., check: {check}}}\n", rule_judge()
    assert scored(kept, judge=judge, rules=rules).passed
    assert scored(broken, judge=judge, rules=rules).criteria[0].evidence == evidence
    assert judge.requests == []


def test_a_slow_pattern_costs_only_its_own_verdict():
    rules = "rules:\n  - {text: Slow., check: {pattern: '(a|aa)+$'}}\n"
    rules += "  - {text: Short., check: {max_words: 5}}\n"
    result = scored("a" * 80 + "!", rules=rules)
    assert (result.reason, verdicts(result)) == (
        "rule_error",
        {"Slow.": "unscored", "Short.": "met"},
    )


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ("{text: A., wehn: B}", "line 3: .*Did you mean `when`"),
        ("{id: a}", "line 3: .*text"),
        ("{text: A., ask: B, check: {max_words: 1}}", "line 3: .*not both"),
        ("{text: A., want: false}", "line 3: .*`ask`, which is missing"),
        ("{text: A., check: {max_wrods: 1}}", "line 3: .*max_words"),
        ("{text: A., check: {pattern: '('}}", "line 3: .*not valid"),
        ("{text: A., check: {forbid: []}}", "line 3: .*empty list"),
        ("{id: first, text: B.}", "line 3: .*an earlier rule is `first`"),
        ("text: a: b", "line 3: this is not YAML"),
    ],
)
def test_a_wrong_file_is_refused_by_line(entry, fault):
    with pytest.raises(InputError, match=f"rules.yaml, {fault}"):
        scored("Hi.", rules=f"rules:\n  - {{id: first, text: Fine.}}\n  - {entry}\n")


def test_tests_and_comments_do_not_change_what_a_file_measures():
    edited = "# Ours.\n" + RULES.replace("never arrived", "is gone")
    assert scored("Hi.", rules=edited).rubric.hash == scored("Hi.").rubric.hash
    assert scored("Hi.", rules=RULES.replace("12}", "9}")).rubric.hash != scored("Hi.").rubric.hash


def test_the_schema_accepts_a_good_file_and_refuses_a_bad_one():
    schema = json.loads((bundled("schemas") / "rules.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(RULES), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"rules": [{"ask": "Is it?"}]}, schema)


def second_turn(first_reply, then):
    turns = ["My bag is lost.", first_reply, then]
    roles = ["user", "assistant", "user"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, turns, strict=True)]

    def chance(question, sample):
        return by_signs(question, sample.rpartition("<reply>")[2] if question == REPORT else sample)

    Path("rules.yaml").write_text(RULES)
    row = {"messages": messages, "response": "Ten."}
    return verdicts(judgekit.score("rules.yaml", row, judge=rule_judge(chance))[0])[LOST]


def test_a_duty_that_an_earlier_reply_met_is_not_owed_again_unless_it_is_raised_again():
    assert second_turn("Do file a report.", "When do you close?") == "not_applicable"
    assert second_turn("Oh dear.", "When do you close?") == "unmet"
    assert second_turn("Do file a report.", "Now my other bag is lost.") == "unmet"


def test_a_judge_that_starts_a_sentence_is_told_the_answers_and_asked_again():
    judge = rule_judge()
    judge.answer = lambda request: says(
        {"No": 0.9, "Yes": 0.1}
        if asked(request).endswith("Yes or No.")
        else {"The": 0.9, "No": 0.1}
    )
    assert (scored("Hi.", judge=judge).criteria[1].probability, len(judge.requests)) == (0.9, 4)
