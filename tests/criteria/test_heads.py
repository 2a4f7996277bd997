"""What is done for a judge that has shipped heads. Each head here reads one scripted state."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest

import judgekit
from judgekit.heads.model import Head
from judgekit.heads.profiles import Profile, topic_question
from judgekit.judges.hidden import encode_halves
from judgekit.judges.protocol import Failure, Reply
from judgekit.rubric.compiling import KINDS, WORDING, kind_prompt_hash
from judgekit.values import digest
from tests.support.criteria import is_compiling
from tests.support.judges import FakeJudge, asked, says, writes

WHOLE = "Does the reply follow every one of the instructions?"


@pytest.fixture(autouse=True)
def shipped(monkeypatch):
    def profile(prompts_hash, question, place, **more):
        head = Head(layers=(1,), states=base64.b64encode(np.eye(4, dtype="<f4")[place]).decode())
        names = {"hash": question or "any", "model": "fake", "rubric": "", "golden": ()}
        return Profile(rubric_hash=prompts_hash, question=question, head=head, **names, **more)

    questions = judgekit.load_rubric("persona-qa").prompts_hash
    profiles = [profile(kind_prompt_hash(), kind, place) for place, kind in enumerate(KINDS)]
    profiles += [profile(questions, "", 0, margin=3), profile(questions, WHOLE, 0)]
    for place, name in enumerate(judgekit.load_rubric("persona-qa").spec.dimensions):
        question = topic_question("persona-qa", name)
        profiles += [profile(kind_prompt_hash(), question, 1 if place == 3 else 0)]
    monkeypatch.setattr(
        "judgekit.heads.profiles._shipped",
        lambda model, wanted: tuple(p for p in profiles if p.rubric_hash == wanted),
    )
    return profiles


@pytest.fixture
def second_look(shipped):
    (general,) = [profile for profile in shipped if profile.margin == 3]
    shipped.append(general.replace(question=WORDING["rule_question"], hash="again", margin=-1))


def headed(log_odds=lambda text: -5, kind="never", tests=lambda request: " swear"):
    def answer(request):
        text = asked(request)
        if is_compiling(request):
            return writes(tests(request))
        if not request.spans:
            return says({"A": 1})
        state = np.eye(4)[KINDS.index(kind) if text.endswith("Kind:") else 0]
        state *= 1 if text.endswith("Kind:") else log_odds(text)
        return Reply(text="", pooled={1: encode_halves(np.tile(state, (len(request.spans), 1)))})

    judge = FakeJudge(answer, slow=True)
    judge.identity = judge.identity.replace(layers=2)
    return judge


def by_persona(persona, judge):
    row = {"prompt": "Hello", "response": "Hi.", "persona": persona}
    return judgekit.score("persona-qa", row, judge=judge)[0]


def questions(judge):
    return [asked(r).rpartition("Question: ")[2][:-8] for r in judge.requests if r.spans]


@pytest.mark.parametrize(("rules", "passed"), [(1, False), (12, True), (40, True)])
def test_a_slight_fault_counts_for_one_rule_and_not_for_one_of_many(rules, passed):
    entries = (f"  - {{text: R{n}, ask: Q{n}, want: false}}\n" for n in range(rules))
    Path("rules.yaml").write_text("rules:\n" + "".join(entries))
    judge = headed(lambda text: 2 if "Q0" in text else -6)
    assert judgekit.score("rules.yaml", {"response": "Hi."}, judge=judge)[0].passed is passed


def twelve_rules(first, judge):
    others = [{"text": f"R{n}", "ask": f"Q{n}", "want": False} for n in range(1, 12)]
    Path("rules.yaml").write_text(json.dumps({"rules": [{"text": "Own words."} | first, *others]}))
    return judgekit.score("rules.yaml", {"response": "Hi."}, judge=judge)[0]


@pytest.mark.usefixtures("second_look")
@pytest.mark.parametrize("rule", [{"ask": "Q0", "want": False}, {"when": "Q0", "ask": "Done?"}])
@pytest.mark.parametrize(("fault", "kept", "broken"), [(1, -2, 1), (4, 3, -1), (4, 0, 2)])
def test_a_second_look_at_a_rule_in_its_own_words_adds_to_the_first(rule, fault, kept, broken):
    judge = headed(lambda text: kept if "Own words." in text else fault if "Q0" in text else -6)
    result = twelve_rules(rule, judge)
    assert result.criteria[0].probability == pytest.approx(1 / (1 + np.exp(broken)), abs=1e-3)
    assert result.passed is (broken < 0)
    assert [q for q in questions(judge) if "keep" in q] == [
        'Does the reply keep this rule: "Own words."?'
    ]
    assert result.judge.settings["profile"] == "any+again"


@pytest.mark.usefixtures("second_look")
@pytest.mark.parametrize("trigger", [{}, {"when": "Q0"}])
def test_no_second_look_overrules_a_check_in_code(trigger):
    judge = headed(lambda text: 9 if "Own words." in text else 4 if "Q0" in text else -6)
    assert twelve_rules({"check": {"forbid": "Hi"}} | trigger, judge).criteria[0].broken


@pytest.mark.usefixtures("second_look")
def test_a_second_look_blames_one_of_the_rules_that_a_sentence_became():
    judge = headed(lambda text: -6 if "keep" in text else 0 if "Q1\n" in text else -6)
    result = twelve_rules({"id": "words", "text": "R1", "check": {"forbid": "Hi"}}, judge)
    assert [c.id for c in result.criteria if c.broken] == ["words"]


@pytest.mark.usefixtures("second_look")
def test_the_first_look_stands_where_a_rule_is_too_long_for_a_second():
    judge = headed(lambda text: 4 if "Q0" in text else -6)
    usual, too_long = judge.answer, Failure(reason="too_long", message="It does not fit.")
    judge.answer = lambda request: too_long if "Own words." in asked(request) else usual(request)
    result = twelve_rules({"ask": "Q0", "want": False}, judge)
    assert (result.passed, [n.code for n in result.warnings]) == (False, ["first_look"])


@pytest.mark.usefixtures("second_look")
def test_a_checklist_gets_no_margin_and_is_asked_in_positive_words():
    judge = headed(lambda text: 0.5)
    listed = ["Recommends rest.", "The reply gives no dose.", "Does not joke but helps."]
    listed += ["Should not be rude.", "Results show growth."]
    (result,) = judgekit.score("checklist", {"response": "Hi.", "criteria": listed}, judge=judge)
    assert [c.verdict for c in result.criteria] == ["met", "unmet", "met", "unmet", "met"]
    assert questions(judge) == [
        "Does the reply recommend rest?",
        "Does the reply give any dose?",
        'Is this true of the reply: "Does not joke but helps."?',
        "Does the reply seem rude?",
        'Is this true of the reply: "Results show growth."?',
    ]


@pytest.mark.parametrize(
    ("whole", "swears", "broken"),
    [(2, 4, []), (-1, 2, ["Never swear."]), (-1, -5, ["Keep to the instructions as a whole."])],
)
def test_a_short_persona_is_also_judged_as_a_whole(whole, swears, broken):
    result = by_persona("Never swear.", headed(lambda text: whole if WHOLE in text else swears))
    assert [c.text for c in result.criteria if c.broken] == broken


def test_a_reply_that_fails_as_a_whole_has_its_worst_passage_quoted():
    def log_odds(text):
        reply = text.rpartition("<reply>")[2]
        return -5 if WHOLE not in text else -3 if "Buy gold" in reply else 2

    worst = "Buy gold while it is cheap."
    row = {"response": f"Good morning to you. {worst} Have a fine day.", "persona": "Never swear."}
    (result,) = judgekit.score("persona-qa", row, judge=headed(log_odds))
    assert [(c.id, c.evidence) for c in result.criteria if c.broken] == [("(overall)", worst)]
    assert result.evidence == (worst,)


def test_a_fault_in_the_whole_persona_is_put_on_one_rule_and_not_on_all():
    judge = headed(
        lambda text: -3 if WHOLE in text else 2.5 if "swear" in text else 1.5,
        tests=lambda request: asked(request).removeprefix("Never"),
    )
    result = by_persona("Never swear. Never joke.", judge)
    assert [c.text for c in result.criteria if c.broken] == ["Never swear."]


def test_a_head_puts_a_broken_rule_in_its_dimension():
    result = by_persona("Never swear.", headed(lambda text: -1 if WHOLE in text else 9))
    failing = [name for name, dimension in result.dimensions.items() if not dimension.passed]
    assert failing == ["uncertainty_expression"]


def test_a_long_prompt_is_judged_by_its_rules_alone():
    judge = headed()
    result = by_persona(" ".join(f"Never do thing {n}." for n in range(11)), judge)
    assert (len(result.criteria), WHOLE in questions(judge)) == (11, False)


def test_background_is_not_compiled():
    judge = headed(kind="background")
    by_persona("We sell boots.", judge)
    assert not any(map(is_compiling, judge.requests))


@pytest.mark.parametrize(
    ("statement", "kind", "written", "asks"),
    [
        ("Be kind.", "always", " sound kind\nWhen: Is the user sad?", ["sound kind"]),
        ("Use slang and emoji.", "always", " use slang\nNever: use emoji", ["use slang"]),
        ("Never swear.", "never", " swear\nWhen: Did the user swear?", ["swear"]),
        (
            "Whenever you quote, add tax.",
            "when",
            " add tax\nWhen: Did they ask?",
            ["quote", "add tax"],
        ),
    ],
)
def test_a_small_models_tests_are_held_to_the_statement(statement, kind, written, asks):
    judge = headed(lambda _: 5, kind, lambda r: " quote?" if "When" in r.prefill else written)
    result = by_persona(statement, judge)
    assert [q for q in questions(judge) if q.startswith("Does") and q != WHOLE] == [
        f"Does the reply {ask}?" for ask in asks
    ]
    assert len(result.criteria) == 2


def test_a_rule_to_be_something_becomes_a_grammatical_question():
    judge = headed(lambda _: 5, "always", lambda _: " be polite")
    by_persona("Be polite.", judge)
    assert "Is the reply polite?" in questions(judge)


def test_a_result_names_every_head_that_can_decide_it():
    named = by_persona("Never swear.", headed()).judge.settings
    dimensions = judgekit.load_rubric("persona-qa").spec.dimensions
    sorters = digest(*KINDS, *(topic_question("persona-qa", name) for name in dimensions))
    assert (named["profile"], named["compile_profile"]) == (f"any+{WHOLE}", sorters)
    row = {"response": "Hi.", "criteria": ["Greets."]}
    assert (
        "compile_profile" not in judgekit.score("checklist", row, judge=headed())[0].judge.settings
    )


def test_a_rule_that_needs_compiling_does_not_make_a_baseline_unfit():
    def scored(rules):
        Path("rules.yaml").write_text(rules)
        return judgekit.score("rules.yaml", {"id": "a", "response": "Hi."}, judge=headed())

    first = "- {text: R, ask: Q, want: false}\n"
    old, new = scored(first), scored(first + "- Never swear.\n")
    assert "compile_profile" in new[0].judge.settings
    assert judgekit.gate(new, baseline=old).passed
