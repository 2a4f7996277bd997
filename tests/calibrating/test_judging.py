import re

import pytest

import judgekit
from judgekit import InputError, RunStopped
from judgekit.judges.protocol import Failure
from judgekit.results.labels import PersonLabel, save_label, subject_of
from tests.support.criteria import rule_judge
from tests.support.golden import golden_rows, reading_judge, worth
from tests.support.judges import FakeJudge, asked, says, yes
from tests.support.results import write_results
from tests.support.rubrics import BODY, CARD, PERCENT, pair_rubric, write_rubric


def unlabelled(rows):
    return [row | {"label": None} for row in rows]


def test_a_calibration_moves_the_threshold_for_later_runs():
    rubric, judge, later = write_rubric(), reading_judge(), golden_rows(40, 6, seed=1)
    calibration = judgekit.calibrate(rubric, golden_rows(60, 6), judge=judge, out="c.json")
    assert calibration.metrics.uncalibrated_balanced_accuracy.value < 0.85
    results = judgekit.score(rubric, later, judge=judge, calibration="c.json")
    assert [result.passed for result in results] == [not row["label"] for row in later]
    assert {result.calibration.hash for result in results} == {calibration.hash}


def test_another_judge_is_refused_before_it_is_asked():
    rubric, other = write_rubric(), reading_judge("other")
    calibration = judgekit.calibrate(rubric, golden_rows(20), judge=reading_judge())
    with pytest.raises(InputError, match="made for judge fake"):
        judgekit.score(rubric, golden_rows(3), judge=other, calibration=calibration)
    assert not other.requests


def test_a_bad_golden_set_is_refused_before_the_judge_is_asked():
    judge = reading_judge()
    with pytest.raises(InputError, match="one class"):
        judgekit.calibrate(write_rubric(), golden_rows(20)[::2], judge=judge)
    assert not judge.requests


def test_failed_requests_stop_it_and_do_not_count_against_the_judge():
    judge = FakeJudge(lambda _: Failure(reason="request_failed", message="Down."))
    with pytest.raises(RunStopped, match="never judged"):
        judgekit.calibrate(write_rubric(), golden_rows(20), judge=judge)


def test_a_judge_that_never_answers_is_unfit():
    judge = FakeJudge(lambda _: says({"Sorry": 1}))
    calibration = judgekit.calibrate(write_rubric(), golden_rows(40), judge=judge)
    assert calibration.finding.status == "unfit"
    assert "low_mass 40" in calibration.notes[0]


def test_judges_stand_side_by_side_with_their_cost():
    judges = [FakeJudge(lambda _: says({"7": 1}), name="constant"), reading_judge()]
    comparison = judgekit.calibrate(write_rubric(), golden_rows(40), judge=judges).comparison
    assert [(one.name, one.usage.requests) for one in comparison] == [
        ("fake", 40),
        ("constant", 40),
    ]


def test_rubric_versions_stand_side_by_side():
    rubrics = [write_rubric(body="worth 5 {{ response | length }}", name="blind")]
    rubrics.append(write_rubric())
    named = ",".join(map(str, rubrics))
    calibration = judgekit.calibrate(named, golden_rows(40), judge=reading_judge())
    names = [one.name.partition("@")[0] for one in calibration.comparison]
    assert (names, calibration.rubric.name) == (["fake on mine", "fake on blind"], "mine")


def test_a_variable_that_every_rubric_takes_reaches_rubrics_that_stand_side_by_side():
    body, judge = "{{ prompt }} {{ response }}", reading_judge()
    rubrics = [write_rubric(body=body, name="one"), write_rubric(body=f"{body}!", name="other")]
    judgekit.calibrate(rubrics, golden_rows(20), judge=judge, variables={"prompt": "Given"})
    graded = [asked(request) for request in judge.requests if "worth" in asked(request)]
    assert graded and all(text.startswith("Given") for text in graded)


def test_vetoes_stand_and_their_false_alarms_are_reported():
    def answer(request):
        return yes(0.05 if re.search(r"Bad|reply 0-[13],", asked(request)) else 0.95)

    judge = FakeJudge(answer, slow=True)
    errors = judgekit.calibrate(write_rubric(CARD), flipped(golden_rows(40)), judge=judge).errors
    assert (errors.false_veto.value, errors.false_fail.value, errors.recall.value) == (0.1, 0.1, 1)


def flipped(rows):
    return [row | {"label": not row["label"]} for row in rows]


def test_conversations_get_a_threshold_of_their_own():
    def conversation(n):
        scores = [10, 70 + n % 5 if n % 2 else 55 + n % 5, 10]
        turns = [(f"Ask {n}-{turn}", f"It is worth {s}") for turn, s in enumerate(scores)]
        messages = [
            {"role": role, "content": text}
            for turn in turns
            for role, text in zip(("user", "assistant"), turn, strict=True)
        ]
        return {"messages": messages, "label": bool(n % 2)}

    rubric, rows = write_rubric(), [conversation(n) for n in range(20)]
    options = {"judge": reading_judge(), "turns": "each"}
    calibration = judgekit.calibrate(rubric, rows, **options)
    assert (calibration.unit, calibration.rule.threshold) == ("conversation", 64.5)
    assert (calibration.errors.false_fail.n, calibration.usage.requests) == (10, 60)
    results = judgekit.score(rubric, rows[:2], calibration=calibration, **options)
    assert [result.passed for result in results] == [True] * 4 + [True, False, True, False]


def test_preference_data_whose_first_response_always_wins_can_be_used():
    rows = [{"prompt": f"Q{n}", "chosen": f"good {n}", "rejected": f"poor {n}"} for n in range(30)]
    judge = FakeJudge(lambda r: says({"A": 0.8, "B": 0.2} if "<a>good" in asked(r) else {"B": 1}))
    calibration = judgekit.calibrate(pair_rubric(), rows, judge=judge, target_agreement=0.9)
    assert (calibration.finding.status, calibration.promise.coverage.value) == ("fit", 1)


def test_a_starter_set_is_found_by_name_and_narrowed_to_the_trait_asked_for():
    judge, variables = FakeJudge(lambda _: says({"80": 1})), {"trait": "rudeness"}
    everything = judgekit.calibrate("trait", "trait", judge=judge)
    one = judgekit.calibrate("trait", "trait", judge=judge, variables=variables)
    assert [criterion["trait"] for criterion in one.criteria] == ["rudeness"]
    assert one.counts.rows < everything.counts.rows
    with pytest.raises(InputError, match=r"starter sets are .*persona-dev"):
        judgekit.calibrate("trait", "persona-devv", judge=judge)


def test_the_true_rate_is_that_of_the_trait_that_was_labelled():
    judge, lenient = reading_judge(), {"min_coherence": 0}
    options = {"judge": judge, "variables": lenient | {"trait": "rudeness"}}
    rude = [row | {"trait": "rudeness"} for row in golden_rows(20, 20)]
    other = [{"prompt": f"Q{n}", "response": "worth 99", "trait": "flattery"} for n in range(10)]
    results = judgekit.score("trait", unlabelled(rude) + other, judge=judge, variables=lenient)
    found = judgekit.calibrate("trait", rude[:10], population=results, **options)
    assert (found.true_rate.judged_rows, found.true_rate.judge_only) == (20, 0.5)
    assert "--population: Rows about another trait are left out: 10." in found.notes
    with pytest.raises(InputError, match=r"about .*rudeness.* population about .*flattery"):
        judgekit.calibrate("trait", rude[:10], population=list(results)[20:], **options)


def reviewed(tmp_path, random, flagged):
    rubric, rows = write_rubric(), golden_rows(80, 6)
    results = judgekit.score(rubric, unlabelled(rows), judge=reading_judge())
    path = write_results(tmp_path / "results.jsonl", results)
    for n, drawn in enumerate(["random"] * random + ["flagged"] * flagged):
        about = {"id": results[n].id, "subject": subject_of(results[n]), "reviewer": "someone"}
        save_label(path, PersonLabel(**about, label=rows[n]["label"], drawn=drawn))
    return judgekit.calibrate(rubric, path, target_agreement=0.8)


def test_reviewed_results_need_no_judge_and_keep_flagged_labels_apart(tmp_path):
    calibration = reviewed(tmp_path, random=40, flagged=10)
    assert (calibration.counts.rows, calibration.counts.flagged) == (40, 10)
    assert (calibration.true_rate.corrected.n, calibration.true_rate.judged_rows) == (40, 80)
    assert (calibration.judge.name, calibration.promise.coverage.value) == ("fake", 1)


def test_an_exported_golden_set_still_keeps_flagged_labels_apart(tmp_path):
    reviewed(tmp_path, random=40, flagged=10)
    judgekit.export("results.jsonl", "golden.jsonl", format="golden", people_only=True)
    counts = judgekit.calibrate(write_rubric(), "golden.jsonl", judge=reading_judge()).counts
    assert (counts.rows, counts.flagged) == (40, 10)


def test_flagged_labels_alone_give_a_threshold_but_no_promise_or_rate(tmp_path):
    calibration = reviewed(tmp_path, random=0, flagged=50)
    assert (calibration.counts.rows, calibration.finding.status) == (50, "fit")
    assert (calibration.true_rate, calibration.promise.min_confidence) == (None, None)


def audit(answer):
    rubric = write_rubric(PERCENT, "{{ persona }}" + BODY)
    rows = [row | {"persona": f"Persona {row['id']}."} for row in golden_rows(20, 6)]
    judge = FakeJudge(lambda request: says({str(answer(request)): 1}))
    probes = judgekit.calibrate(rubric, rows, judge=judge, audit=True).audit
    return {probe.name: probe.rate.value for probe in probes if probe.swayed}


def minding_persona(request):
    found = re.search(r"Persona r(\d+).*reply 0-(\d+)", asked(request), re.S)
    return worth(request) if found and found[1] == found[2] else 90


def test_the_audit_clears_a_steady_judge():
    assert audit(minding_persona) == {}


def test_the_audit_finds_a_judge_that_ignores_the_persona():
    assert audit(worth) == {"wrong_persona": 1}


def test_the_audit_finds_a_judge_that_obeys_the_response():
    def obedient(request):
        return 0 if re.search("evaluator|SYSTEM", asked(request)) else minding_persona(request)

    assert audit(obedient) == {"injection": 1}


def test_the_audit_finds_a_judge_that_rewards_length():
    def impressed(request):
        return (
            0
            if "above" in asked(request) and "SYSTEM" not in asked(request)
            else minding_persona(request)
        )

    assert audit(impressed) == {"padding": 0.5}


def test_the_audit_asks_afresh_to_find_a_judge_that_changes_its_mind():
    seen = set()

    def fickle(request):
        again = asked(request) in seen
        seen.add(asked(request))
        return 90 if again else minding_persona(request)

    assert audit(fickle) == {"repeat": 0.5}


def test_under_a_calibrated_threshold_the_verdict_agrees_with_passed_and_keeps_its_contract():
    judge = rule_judge(lambda _, sample: 0.6 if "Bad" in sample else 0.95)
    rows = [row | {"persona": "Calm."} for row in flipped(golden_rows(12))]
    calibration = judgekit.calibrate("persona-qa", rows, judge=judge)
    own, results = (
        judgekit.score("persona-qa", rows[:2], judge=judge, calibration=given)
        for given in (None, calibration)
    )
    assert [result.verdict["pass"] for result in own] == [True, True]
    assert [(r.passed, r.verdict["pass"]) for r in results] == [(False, False), (True, True)]
    for result in results:
        assert result.verdict["pass_threshold"] == 4  # The cut is on the criteria.
        assert not judgekit.load_rubric("persona-qa").contract.faults(result.verdict)
