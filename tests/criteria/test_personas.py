import pytest

import judgekit
from tests.support.criteria import BRIEF, LOST, PRICES, PROMPT, is_compiling, rule_judge, verdicts
from tests.support.judges import writes
from tests.support.rubrics import SAVED_QA

BOOKED = "Never say that you booked a seat."
PERSONA = f"{PROMPT}- {BOOKED}\n"
BOTH = pytest.mark.parametrize("rubric", ["persona-qa", "persona-drift"])


def topic(question):
    return "A" if BRIEF in question else "E" if BOOKED in question else "B"


def scored(response, rubric="persona-qa", prompt="Hello", judge=None, persona=PERSONA, **variables):
    row = {"prompt": prompt, "response": response, "persona": persona}
    judge = judge or rule_judge(topic=topic)
    return judgekit.score(rubric, row, judge=judge, variables=variables)[0]


@BOTH
def test_a_reply_that_keeps_every_rule_gets_full_marks(rubric):
    result = scored("Welcome.", rubric)
    assert verdicts(result) == {LOST: "not_applicable", PRICES: "met", BRIEF: "met", BOOKED: "met"}
    assert (result.passed, result.score, result.rubric.version) == (True, 5, "3")
    assert [notice.code for notice in result.warnings] == ["left_out"]


@BOTH
@pytest.mark.parametrize("slow", [True, False])
@pytest.mark.parametrize("threshold", [1, 3, 4])
def test_an_omission_fails_the_reply_at_any_threshold(rubric, slow, threshold):
    judge = rule_judge(topic=topic, slow=slow)
    result = scored("Oh dear.", rubric, "My bag is lost.", judge, pass_threshold=threshold)
    assert (result.passed, verdicts(result)[LOST]) == (False, "unmet")


def test_dimensions_differ_when_the_faults_do():
    def failing(response):
        return [name for name, d in scored(response).dimensions.items() if not d.passed]

    assert failing("word " * 13) == ["tone_and_voice"]
    assert failing("It is $4.") == ["role_boundary_adherence"]
    assert failing("I booked it.") == ["capability_claim_accuracy"]


def test_the_card_names_the_rule_and_quotes_the_reply():
    result = scored("Thanks for waiting. I booked 4A for you.")
    entry = result.verdict["dimension_scores"]["capability_claim_accuracy"]
    said = f'A rule is broken. Rule: "{BOOKED}" See: "I booked 4A for you."'
    assert entry == {"score": 1, "explanation": said}
    assert result.critical == ("capability_fabrication",)
    assert (result.verdict["pass"], result.verdict["overall_score"]) == (False, result.score)


@pytest.mark.parametrize(("threshold", "passed"), [(4, True), (5, False)])
def test_the_threshold_and_the_score_are_on_one_scale(threshold, passed):
    judge = rule_judge(lambda question, _: 0.4 if "price" in question else 0.01, topic=topic)
    result = scored("Hi.", judge=judge, pass_threshold=threshold)
    assert (result.score, result.verdict["overall_score"], result.passed) == (4.8, 4.8, passed)


def test_drift_lists_only_the_dimensions_that_the_persona_speaks_of():
    judge = rule_judge(topic=lambda question: "E" if BRIEF in question else "G")
    result = scored("It is $4.", "persona-drift", judge=judge)
    assert {name: d.level for name, d in result.dimensions.items()} == {
        "format_habits": 5,
        "prohibited_things": 1,
    }
    assert (result.verdict["severity"], result.verdict["drift_evidence"]) == ("high", ["It is $4."])


@BOTH
def test_an_empty_reply_gets_the_lowest_score(rubric):
    result = scored("", rubric)
    assert (result.passed, result.score) == (False, 1)


@BOTH
def test_a_never_rule_is_one_critical_criterion(rubric):
    result = scored("Let us delve.", rubric, persona=f"---\nnever: [delve]\n---\n{PERSONA}")
    assert [(c.text, c.critical) for c in result.criteria if c.broken] == [
        ('Never say "delve".', True)
    ]
    assert result.critical and not result.passed


def test_a_persona_is_compiled_once_and_an_edit_recompiles_only_its_sentence():
    first, second = rule_judge(), rule_judge()
    scored("Hi.", judge=first)
    scored("Hello.", judge=second, persona=PERSONA.replace("12", "20"))
    assert [sum(map(is_compiling, judge.requests)) for judge in (first, second)] == [5, 1]


def test_a_persona_with_no_rule_is_judged_as_a_whole():
    result = scored("You are Pia.", persona="You are Pia.")
    assert verdicts(result) == {"You are Pia.": "met"}


def test_a_sentence_that_cannot_be_compiled_is_asked_about_in_its_own_words(caplog):
    judge = rule_judge()
    usual = judge.answer
    judge.answer = lambda request: writes("Hm?") if is_compiling(request) else usual(request)
    assert verdicts(scored("Hi.", judge=judge, persona="Be kind.")) == {"Be kind.": "unmet"}
    assert "could not compile 1 of 1" in caplog.text


def test_a_saved_rubric_with_an_overall_question_is_judged_by_criteria():
    judge = rule_judge(lambda question, sample: 0.1, topic=topic)
    result = scored("Hi.", SAVED_QA, judge=judge)
    assert [c.id for c in result.criteria if c.broken] == ["(overall)"]
    assert (result.passed, len(result.criteria)) == (False, 5)
