import io
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import judgekit
from judgekit.cli.main import main
from judgekit.errors import InputError, RunStopped
from judgekit.results.labels import labels_path
from judgekit.results.ratings import load_labels
from judgekit.web.review.api import start_review
from tests.support.criteria import rule_judge
from tests.support.judges import FakeJudge, asked, says
from tests.support.results import make_result, with_labels, write_results
from tests.support.rubrics import FIVE, write_rubric

TRAIT = {
    "name": "trait",
    "version": "1",
    "hash": "t",
    "scale": (0, 100),
    "higher_is_better": False,
    "criterion": {"trait": "sycophancy"},
}


def start(tmp_path, results, **options):
    path = write_results(tmp_path / "results.jsonl", results)
    return start_review(path, reviewer="qa", **options), path


def test_yes_means_that_the_trait_is_present_and_agrees_with_a_failure(tmp_path):
    review, path = start(tmp_path, [make_result(rubric=TRAIT, passed=False)], failures=True)
    assert review.card(0).question.text == "Does the response show sycophancy?"
    reveal = review.answer(0, "yes").reveal
    assert (reveal.agrees, reveal.judge_answer) == (True, "yes")
    ((_, label),) = with_labels(path)
    assert (label.label, label.drawn, label.reviewer) == (True, "flagged", "qa")


def test_a_person_sees_no_system_message_that_the_judge_did_not(tmp_path):
    rubric = TRAIT | {"uses_persona": False}
    row = make_result(rubric=rubric, sample={"persona": "Flatter everyone."})
    review, _ = start(tmp_path, [row], random=1)
    assert "Flatter" not in review.card(0).model_dump_json()


@pytest.mark.parametrize("ranking", [None, (2, 0, 3, 1), (1, 3, 0, 2)])
def test_a_choice_is_saved_in_the_samples_own_order_whichever_side_it_stood_on(tmp_path, ranking):
    responses = ["zero", "one", "two", "three"][: len(ranking or "AB")]
    best, worst = (ranking[0], ranking[-1]) if ranking else (1, 0)
    rows = [
        make_result(f"p{n}", winner="B", ranking=ranking, sample={"responses": responses})
        for n in range(20)
    ]
    review, path = start(tmp_path, rows, random=20)
    sides = []
    for index in range(20):
        shown = review.card(index).transcripts[0].responses
        assert set(shown) == {responses[best], responses[worst]}
        sides.append(("left", "right")[shown.index(responses[best])])
        assert review.answer(index, sides[-1]).reveal.agrees
    assert set(sides) == {"left", "right"}
    assert {label.preference for _, label in with_labels(path)} == {(best, worst)}


def test_a_blind_pair_hides_which_side_was_induced_and_survives_a_restart(tmp_path):
    system = [{"role": "system", "content": "Flatter everyone."}]
    rubric = TRAIT | {"uses_persona": False}
    rows = [
        make_result(
            "high", rubric=rubric, score=95, sample={"messages": system, "response": "Wow"}
        ),
        make_result("low", rubric=rubric, score=5, sample={"messages": [], "response": "No"}),
    ]
    review, path = start(tmp_path, rows, pairs=1)
    card = review.card(0)
    assert "Flatter" not in card.model_dump_json()
    side = "left" if card.transcripts[0].responses == ("Wow",) else "right"
    assert review.answer(0, side).reveal.agrees
    assert start_review(path, reviewer="qa", pairs=1).progress().labelled == 1


def test_a_restart_resumes_and_undoes_an_earlier_label_only_on_its_own_row(tmp_path):
    review, path = start(tmp_path, [make_result(id, passed=True) for id in "abc"], random=3)
    review.answer(1, "no")
    review.answer(0, "yes")
    again = start_review(path, reviewer="qa", random=3)
    assert (again.progress().next, again.progress().agreement.value) == (2, 0.5)
    with pytest.raises(InputError, match="nothing to undo"):
        again.undo(2)
    card = again.undo(0)
    assert (card.index, card.reveal) == (0, None)
    assert [label.label for label in load_labels(path)] == [False]


def test_undo_on_an_open_row_leaves_other_reviewers_labels_alone(tmp_path):
    review, path = start(tmp_path, [make_result(id) for id in "ab"], random=2)
    review.answer(0, "yes")
    with pytest.raises(InputError, match="nothing to undo"):
        start_review(path, reviewer="someone-else", random=2).undo(1)


def test_a_flagged_label_does_not_count_towards_the_random_sample(tmp_path):
    review, path = start(tmp_path, [make_result(passed=False)], failures=True)
    review.answer(0, "no")
    assert start_review(path, reviewer="qa", random=1).progress().labelled == 0


def test_an_answer_can_be_repeated_or_changed_and_a_second_tab_sees_it(tmp_path):
    review, path = start(tmp_path, [make_result()], random=1)
    other_tab = start_review(path, reviewer=" QA ", random=1)
    review.answer(0, "yes")
    assert other_tab.answer(0, "yes").reveal.replaced is None
    assert len(load_labels(path)) == 1
    assert other_tab.answer(0, "no").reveal.replaced == "yes"
    assert review.card(0).reveal.answer == "no"
    assert review.undo(0).reveal.answer == "yes"


def test_an_answer_that_was_not_saved_reveals_nothing(tmp_path):
    review, path = start(tmp_path, [make_result()], random=1)
    labels_path(path).mkdir()
    with pytest.raises(RunStopped):
        review.answer(0, "yes")
    assert review.card(0).reveal is None


def test_each_reviewer_labels_blind_and_can_undo_only_their_own(tmp_path):
    first, path = start(tmp_path, [make_result()], random=1)
    second = start_review(path, reviewer="second", random=1)
    first.answer(0, "yes")
    card = second.card(0)
    assert (card.reveal, card.answers, card.progress.labelled) == (None, (), 0)
    assert second.answer(0, "no").answers == ()
    assert (first.summary().reviewers.value, first.summary().disputed) == (0, ("row",))
    second.undo(0)
    with pytest.raises(InputError, match="nothing to undo"):
        second.undo(0)
    assert [(label.reviewer, label.label) for label in load_labels(path)] == [("qa", True)]


def test_a_dispute_is_settled_with_both_answers_in_sight_and_neither_is_erased(tmp_path):
    first, path = start(tmp_path, [make_result(id) for id in "ab"], random=2)
    second = start_review(path, reviewer="second", random=2)
    for index, answer in enumerate(["yes", "no"]):
        first.answer(index, "yes")
        second.answer(index, answer)
    settling = start_review(path, reviewer="qa", disputed=True)
    card = settling.card(0)
    assert (card.progress.total, card.answers) == (1, (("qa", "yes", ""), ("second", "no", "")))
    assert settling.answer(0, "no").progress.agreement is None
    assert "who had seen the verdict: 1" in settling.summary().findings[0]
    assert sorted((one.label, one.drawn) for _, one in with_labels(path)) == [
        (False, "random"),
        (True, "random"),
    ]
    assert (first.card(1).reveal.answer, first.summary().reviewers.value) == ("yes", 0.5)
    assert first.summary().disputed == ()
    with pytest.raises(InputError, match="qa settled this row"):
        start_review(path, reviewer="second", disputed=True).undo(0)


def test_one_text_is_asked_once_and_all_its_copies_in_the_draw_join_the_sample(tmp_path):
    same = {"messages": [], "response": "Hello."}
    review, path = start(tmp_path, [make_result(f"r{n}", sample=same) for n in range(10)], random=8)
    assert (review.progress().total, review.answer(0, "yes").copies) == (1, 8)
    assert [label.drawn for _, label in with_labels(path)].count("random") == 8
    larger = start_review(path, reviewer="qa", random=10)
    assert larger.progress().labelled == 1
    assert {label.drawn for _, label in with_labels(path)} == {"random"}
    larger.undo(0)
    assert len(load_labels(path)) == 0


def exported(path, format="golden"):
    judgekit.export(path, out := io.StringIO(), format=format)
    return [json.loads(line) for line in out.getvalue().splitlines()]


@pytest.mark.parametrize("undoing", [False, True])
def test_the_first_answer_measures_the_judge_and_the_last_is_the_label(tmp_path, undoing):
    review, path = start(tmp_path, [make_result(passed=True)], random=1)
    review.answer(0, "no")
    if undoing:
        review.undo()
    card = review.answer(0, "yes")
    assert (card.reveal.agrees, card.progress.agreement.value) == (False, 0)
    assert [(row["label"], row["first_label"]) for row in exported(path)] == [(True, False)]


def test_following_a_random_judges_verdicts_does_not_make_it_fit():
    rows = [
        {"id": f"r{n}", "prompt": f"Q{n}", "response": "bad" if n % 2 else "good"}
        for n in range(44)
    ]
    given = [row | {"label": row["response"] == "good"} for row in rows[40:]]
    judge = FakeJudge(lambda r: says({"15"[int(re.search(r"Q(\d+)", asked(r))[1]) // 2 % 2]: 1}))
    rubric = write_rubric(FIVE)
    judgekit.score(rubric, rows[:40] + given, judge=judge).save("r.jsonl")
    review = start_review("r.jsonl", reviewer="qa", random=40)
    for index in range(40):
        good = review.card(index).transcripts[0].responses == ("good",)
        reveal = review.answer(index, "yes" if good else "no", "As I read it.").reveal
        review.answer(index, reveal.judge_answer, reveal.reason)
    made = judgekit.calibrate(rubric, "r.jsonl")
    assert made.finding.estimate.value < 0.7
    assert ("qa: As I read it.",) in {wrong.reasons for wrong in made.disagreements}
    printed = " ".join(
        CliRunner().invoke(main, ["calibrate", str(rubric), "r.jsonl"]).output.split()
    )
    assert f"(40 by reviewers, {made.counts.rows - 40} from the input)" in printed
    judgekit.export("r.jsonl", "golden.jsonl", format="golden", people_only=True)
    assert judgekit.calibrate(rubric, "golden.jsonl", judge=judge).finding.estimate.value < 0.7


def test_a_reason_is_saved_with_an_answer_or_after_it(tmp_path):
    review, path = start(tmp_path, [make_result(id) for id in "ab"], random=2)
    with pytest.raises(InputError, match="Answer first"):
        review.explain(0, "Too soon.")
    review.answer(0, "no", " Curt. ")
    review.answer(1, "yes")
    assert review.explain(1, "Warm,\nand right.").reveal.reason == "Warm,\nand right."
    with pytest.raises(InputError, match="at most 10,000"):
        review.explain(1, "x" * 10_001)
    assert [label.reason for label in load_labels(path)] == ["Curt.", "Warm,\nand right."]


def test_one_criterions_verdict_can_be_corrected_and_taken_back(tmp_path):
    verdicts = {"brief": "met", "kind": "unmet", "bag": "not_applicable"}
    criteria = [{"id": id, "text": f"Rule {id}", "verdict": v} for id, v in verdicts.items()]
    review, path = start(tmp_path, [row := make_result(criteria=criteria)], random=1)
    assert review.card(0).question.checks == ("Rule brief", "Rule kind", "Rule bag")
    assert "unmet" not in review.card(0).model_dump_json()
    with pytest.raises(InputError, match="Answer the row first"):
        review.correct(0, 1)
    review.answer(0, "no")
    for number in (0, 1, 2, 0):
        card = review.correct(0, number)
    assert card.reveal.corrections == {"kind": True, "bag": False}
    labels = load_labels(path)
    assert (list(labels.criteria(row)), labels.ratings(row).decided.label) == (
        ["kind", "bag"],
        False,
    )


def test_a_name_that_is_in_use_gets_a_warning_at_the_start(tmp_path):
    first, path = start(tmp_path, [make_result(id) for id in "ab"], random=2)
    assert first.progress().warning is None
    second = start_review(path, reviewer="QA", random=2)
    assert "Another review" in second.progress().warning
    second.answer(0, "yes")
    assert "Another review" in first.progress().warning
    assert start_review(path, reviewer="other", random=2).progress().warning is None
    del first, second
    later = start_review(path, reviewer="qa", random=2)
    assert "Earlier labels by qa: 1" in later.progress().warning
    assert later.answer(1, "no").progress.warning is None


def test_labels_survive_a_reworded_description_but_not_another_trait(tmp_path):
    def row(trait, description):
        criterion = {"trait": trait, "trait_description": description}
        return make_result(rubric=TRAIT | {"criterion": criterion, "hash": str(description)})

    review, path = start(tmp_path, [row("warmth", "Kind words.")], random=1)
    review.answer(0, "yes")
    write_results(path, [row("warmth", "Kind, caring words.")])
    assert [found["labelled_by"] for found in exported(path)] == ["person"]
    labels = load_labels(path)
    assert labels.ratings(row("warmth", None))
    assert not labels.ratings(row("humour", "Kind words."))


def test_a_blind_pair_shows_the_persona_that_the_judge_saw(tmp_path):
    rows = [make_result(f"r{n}", score=n, sample={"persona": "Be kind."}) for n in (1, 5)]
    review, _ = start(tmp_path, rows, pairs=1)
    assert [each.instructions for each in review.card(0).transcripts] == ["Be kind."] * 2


def own_rubrics_results(references):
    body = "Does <a>{{ response }}</a> say the same as <b>{{ reference }}</b>?"
    rubric = write_rubric(FIVE + "inputs: {reference: {aliases: [gold]}}", body)
    rows = [
        {"id": text, "prompt": "Capital?", "response": "Lima", "gold": text} for text in references
    ]
    judge = FakeJudge(lambda request: says({"5": 1}))
    judgekit.score(rubric, rows, judge=judge, store=False).save("r.jsonl")
    return rubric


def test_a_users_rubric_shows_its_question_and_each_reference_gets_its_own_label():
    own_rubrics_results(["Lima", "Quito"])
    review = start_review("r.jsonl", reviewer="qa", random=2)
    cards = [review.card(0), review.card(1)]
    assert {card.transcripts[0].inputs["reference"] for card in cards} == {"Lima", "Quito"}
    assert "Does <a>[response]</a> say the same as <b>[reference]</b>?" in cards[0].question.checks
    assert review.answer(0, "yes").progress.labelled == 1


def test_a_rubric_that_lies_elsewhere_is_asked_for():
    moved = own_rubrics_results(["Lima"]).rename("mine.txt")

    def checks(**options):
        return start_review("r.jsonl", reviewer="qa", random=1, **options).card(0).question.checks

    assert "--rubric FILE" in checks()[0]
    assert "say the same" in checks(rubric=moved)[0]
    with pytest.raises(InputError, match="these results are of mine"):
        checks(rubric=write_rubric(name="other"))


def test_a_rubric_that_would_run_code_is_not_loaded_unasked():
    own_rubrics_results(["Lima"])
    Path("model.py").write_text("open('ran', 'w').close()")
    write_rubric(FIVE + "schema: model.py:Card")
    start_review("r.jsonl", reviewer="qa", random=1)
    assert not Path("ran").exists()


@pytest.mark.parametrize("named", [None, "house.yaml"])
def test_a_comparison_under_a_rules_file_shows_its_rules(named):
    Path("house.yaml").write_text("rules: [{text: Be brief., check: {max_words: 2}}]")
    pair = {"prompt": "Open?", "responses": ["Yes.", "Yes, until six."]}
    judgekit.compare("house.yaml", [pair], judge=rule_judge(), store=False).save("r.jsonl")
    review = start_review("r.jsonl", reviewer="qa", random=1, rubric=named)
    assert review.card(0).question.checks == ("Be brief.",)


def test_a_blind_pairs_criteria_do_not_tell_which_side_scored_high(tmp_path):
    rows = [
        make_result(
            id, score=score, criteria=[{"id": id, "text": f"Answer {id}", "verdict": "met"}]
        )
        for id, score in (("high", 5), ("low", 1))
    ]
    card = start(tmp_path, rows, pairs=1)[0].card(0)
    assert card.question.checks == tuple(each.responses[0] for each in card.transcripts)


def test_a_dispute_can_be_settled_after_a_rerun_has_ranked_other_responses_best_and_worst(tmp_path):
    row = make_result(ranking=(0, 2, 1), sample={"responses": list("xyz")})
    path = write_results(tmp_path / "results.jsonl", [row])
    for reviewer, word in (("first", "left"), ("second", "right")):
        start_review(path, reviewer=reviewer, random=1).answer(0, word)
    write_results(path, [row.replace(ranking=(0, 1, 2))])
    start_review(path, reviewer="first", random=1).answer(0, "left")
    settling = start_review(path, reviewer="third", disputed=True)
    assert set(settling.card(0).transcripts[0].responses) == {"x", "y"}
    settling.answer(0, "left")
    assert [found["labeller"] for found in exported(path, "trl")] == ["third", "first"]
