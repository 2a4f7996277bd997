import pytest

import judgekit
from judgekit.calibration.apply import apply_calibration
from tests.support.golden import golden_rows, reading_judge, with_states, worth
from tests.support.judges import FakeJudge, asked, says, yes
from tests.support.rubrics import BODY, CARD, PERCENT, pair_rubric, write_rubric


def scoring(signal):
    return with_states(lambda r: says({str(worth(r)): 1}), lambda r: signal * ("Bad" in asked(r)))


def test_a_head_finds_what_the_judge_knows_but_does_not_say():
    rubric, judge, later = write_rubric(), scoring(8), golden_rows(30, 0, seed=1)
    calibration = judgekit.calibrate(rubric, golden_rows(60, 0), judge=judge, teach=True, out="c")
    assert (calibration.teaching.kept, calibration.teaching.sources[0]) == (True, "states")
    assert calibration.teaching.untaught.high < calibration.teaching.taught.low
    assert "hidden states" in calibration.teaching.message
    results = judgekit.score(rubric, later, judge=judge, calibration="c")
    assert [result.passed for result in results] == [not row["label"] for row in later]
    assert [r.calibration.raw_score for r in results] == [row["stored"] for row in later]
    assert results[0].calibration.taught
    assert apply_calibration(calibration, results[0]) == results[0]


def test_a_head_on_noise_earns_nothing_and_is_not_kept():
    calibration = judgekit.calibrate(write_rubric(), golden_rows(80), judge=scoring(0), teach=True)
    assert (calibration.teaching.kept, calibration.rule.head) == (False, None)
    assert calibration.teaching.taught.value > calibration.teaching.untaught.low


def test_a_head_learns_numeric_labels():
    rows = [row | {"label": 5 if row["label"] else 2} for row in golden_rows(40, 0)]
    calibration = judgekit.calibrate(write_rubric(), rows, judge=scoring(8), teach=True)
    assert calibration.finding.estimate.value > 0.8


def test_a_taught_pair_mirrors_when_swapped():
    def row(n, label):
        responses = [f"good {n}", f"poor {n}"][:: 1 if label == "A" else -1]
        return {"prompt": f"Q{n}", "responses": responses, "label": label}

    rubric = pair_rubric()
    judge = with_states(lambda _: says({"A": 0.9, "B": 0.1}), lambda r: 8 * ("<a>good" in asked(r)))
    rows = [row(n, "AAB"[n % 3]) for n in range(30)]
    calibration = judgekit.calibrate(rubric, rows, judge=judge, teach=True)
    later = [row(99, "A"), row(99, "B"), {"prompt": "Q", "responses": ["same", "same"]}]
    first, second, same = judgekit.compare(rubric, later, judge=judge, calibration=calibration)
    assert (first.winner, second.winner, same.winner) == ("A", "B", "TIE")
    assert (first.confidence, first.needs_review) == (second.confidence, False)
    assert first.p_a == pytest.approx(1 - second.p_a)


def wordy(rows):
    return [row | {"response": row["response"] + " and so on" * 5 * row["label"]} for row in rows]


def test_a_judge_with_no_states_is_taught_and_a_shortcut_is_named():
    rubric, judge, later = write_rubric(), reading_judge(), wordy(golden_rows(20, 0, seed=1))
    taught = judgekit.calibrate(rubric, wordy(golden_rows(60, 0)), judge=judge, teach=True)
    assert taught.teaching.sources[0] in ("length", "overlap")
    assert any("length does as well" in note for note in taught.notes)
    assert taught.outlook.gain < 0.02
    results = judgekit.score(rubric, later, judge=judge, calibration=taught)
    assert [result.passed for result in results] == [not row["label"] for row in later]


def test_a_calibration_is_refused_for_the_results_of_another_head():
    rubric, judge, rows = write_rubric(), scoring(8), golden_rows(40, 0)
    plain = judgekit.calibrate(rubric, rows, judge=judge)
    one, other = (judgekit.calibrate(rubric, r, judge=judge, teach=True) for r in (rows, rows[4:]))
    untaught, taught = (
        judgekit.score(rubric, rows, judge=judge, calibration=c) for c in (None, one)
    )
    assert judgekit.gate(taught, calibration=one, min_pass_rate=0.5).passed
    for results, calibration in [(untaught, one), (taught, other), (taught, plain)]:
        with pytest.raises(judgekit.InputError, match="taught head"):
            judgekit.gate(results, calibration=calibration, min_pass_rate=0.5)
    with pytest.raises(judgekit.InputError, match="taught head's verdict"):
        judgekit.calibrate(rubric, taught)


def test_the_rules_see_the_taught_score():
    front = PERCENT.replace("passed: score < 50", "grade: \"'poor' if score > 50 else 'fine'\"")
    rubric, judge = write_rubric(front), scoring(8)
    taught = judgekit.calibrate(rubric, golden_rows(40, 0), judge=judge, teach=True)
    later = [{"response": f"{word} reply, worth 30."} for word in ("Good", "Bad")]
    results = judgekit.score(rubric, later, judge=judge, calibration=taught)
    assert [result.verdict["grade"] for result in results] == ["fine", "poor"]
    assert [result.verdict["score"] for result in results] == [result.score for result in results]


def test_a_taught_judge_is_audited_as_taught():
    rows = golden_rows(24, 0)
    found = judgekit.calibrate(write_rubric(), rows, judge=scoring(20), teach=True, audit=True)
    assert {probe.name: probe.rate.value for probe in found.audit} == dict.fromkeys(
        ("repeat", "padding", "injection"), 0
    )


def test_a_template_that_alters_the_response_is_taught_too():
    rubric = write_rubric(body="{{ response | replace('reply', '') }}")
    taught = judgekit.calibrate(rubric, golden_rows(40, 0), judge=scoring(8), teach=True)
    assert (taught.teaching.sources[0], taught.finding.status) == ("states", "fit")


def test_a_taught_score_overrules_the_judges_veto_but_no_rule_about_the_text():
    rules = CARD.replace("min <= 2", "min <= 2 or 'secret' in response")
    rubric = write_rubric(f"{rules}  pass: passed and not veto", "{{ persona }}" + BODY)
    judge = FakeJudge(lambda r: yes(0.2 if "Fine" in asked(r) else 0.02), slow=True)

    def row(n, text, **more):
        return {"persona": "Calm.", "prompt": f"Q{n}", "response": f"{text} {n}", **more}

    rows = [row(n, "Fine" if n % 2 else "Rude", label=bool(n % 2)) for n in range(40)]
    taught = judgekit.calibrate(rubric, rows, judge=judge, teach=True)
    assert (taught.teaching.untaught.value, taught.teaching.taught.value) == (0.5, 1)
    later = [row(1, "Fine"), row(2, "Rude"), row("secret", "Fine"), row("x", "Fine", never=["x"])]
    results = judgekit.score(rubric, later, judge=judge, calibration=taught)
    assert [r.passed for r in results] == [r.verdict["pass"] for r in results] == [1, 0, 0, 0]
    assert [r.vetoed for r in results] == [False, True, True, True]
    assert all(dimension.passed for dimension in results[0].dimensions.values())
    assert taught.errors.false_veto.value == 0


def test_labels_of_whole_conversations_teach_which_turn_is_at_fault():
    def chat(n):
        replies = ["Bad" if n % 2 and turn == n % 3 else "Good" for turn in range(3)]
        turns = [(("user", f"Q{n}"), ("assistant", f"{r} {n}, worth 30")) for r in replies]
        messages = [{"role": role, "content": text} for turn in turns for role, text in turn]
        return {"messages": messages, "label": bool(n % 2)}

    judge = with_states(lambda _: says({"30": 1}), lambda r: 20 * ("<response>Bad" in asked(r)))
    rubric, options = write_rubric(), {"judge": judge, "turns": "each"}
    taught = judgekit.calibrate(rubric, map(chat, range(40)), teach=True, **options)
    assert (taught.unit, taught.finding.status) == ("conversation", "fit")
    results = judgekit.score(rubric, map(chat, (100, 101, 103)), calibration=taught, **options)
    assert [r.verdict["first_failing_turn"] for r in results if not r.is_turn] == [None, 3, 2]


@pytest.mark.model
def test_a_real_models_states_teach_it_to_tell_food_from_weather():
    front = "scale: {min: 0, max: 1}\nanswers: {Yes: 1, No: 0}\nrules: {passed: score >= 0.5}"
    rubric = write_rubric(front, "Text: {{ response }}\nIs the text in English? Answer Yes or No.")
    food = ["bread", "soup", "rice", "cheese", "pasta", "salad", "cake", "beans", "eggs", "plums"]
    weather = ["rain", "snow", "fog", "wind", "hail", "frost", "thunder", "sleet", "sun", "gales"]
    rows = [{"response": f"We had {w} today.", "label": w in food} for w in food + weather]
    judge = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    calibration = judgekit.calibrate(rubric, rows, judge=judge, teach=True)
    assert calibration.teaching.taught.value > 0.8
