import pytest

from judgekit.errors import InputError
from judgekit.gating.api import gate
from judgekit.web.report.overview import Overview
from judgekit.web.review.api import start_review
from tests.support.chats import label
from tests.support.results import make_result, write_results


def figures(results, max_transcripts=100):
    return Overview(results, max_transcripts=max_transcripts)


def conversation(id, scores):
    turns = [
        make_result(
            f"{id}#{n}",
            turn=n,
            group_id=id,
            score=score,
            passed=score >= 4,
            dimensions={"tone": {"score": score, "level": score, "passed": score > 2}},
        )
        for n, score in enumerate(scores, 1)
    ]
    mean = sum(scores) / len(scores)
    tone = {"tone": {"score": mean, "level": mean, "passed": min(scores) > 2}}
    whole = make_result(id, kind="rollup", score=mean, passed=min(scores) >= 4, dimensions=tone)
    return [*turns, whole]


def test_a_conversation_counts_once_and_its_turns_show_the_drift():
    run = figures([*conversation("a", [5, 5, 1]), *conversation("b", [5, 4, 4])])
    assert (run.summary.rows, run.noun, run.pass_rate.value) == (2, "conversation", 0.5)
    assert [turn.mean.value for turn in run.turns] == [5, 4.5, 2.5]
    assert run.dimensions[0].failing.value == 0.5
    assert run.entries[0].failing == ("tone",)


def test_rates_are_the_gates_and_an_unscored_row_does_not_pass():
    rows = [make_result(f"r{n}", score=n, passed=n > 2) for n in range(1, 6)]
    rows.append(make_result("u", reason="refused"))
    run, gated = figures(rows), gate(rows, min_pass_rate=0)
    assert (run.pass_rate, run.summary.mean) == (gated.pass_rate, gated.mean_score)
    assert (run.pass_rate.value, run.summary.reasons) == (0.5, {"refused": 1})
    assert sum(map(sum, run.histogram.counts.values())) == 5


def test_every_row_is_listed_and_the_worst_keep_their_transcripts():
    rows = [make_result(f"r{n}", score=n, passed=n > 3) for n in (5, 2, 4, 1, 3)]
    run = figures([*rows, make_result("grave", score=4, critical=["x"])], max_transcripts=2)
    assert [entry.id for entry in run.entries] == ["grave", "r1", "r2", "r3", "r4", "r5"]
    assert [e.view.transcript.responses for e in run.entries if e.view] == [
        ("Answer grave",),
        ("Answer r1",),
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [make_result("a", passed=True), make_result("b", reason="not_run")],
        [make_result("a", passed=True, run_rows=2)],
        [make_result("a", passed=True), *conversation("b", [5, 5])[:-1]],
    ],
)
def test_a_run_that_was_cut_short_says_so(rows):
    run = figures(rows)
    assert (run.stored.missing_rows, run.marked("to_review")) == (1, [])


def test_a_tie_is_half_a_win_and_a_bad_row_is_no_other_kind_of_run():
    pair = {"responses": ["x", "y"]}
    rows = [make_result(f"p{n}", winner=w, sample=pair) for n, w in enumerate(["A", "A", "TIE"])]
    run = figures([make_result("bad", reason="bad_row"), *rows])
    assert (run.noun, run.pass_rate) == ("comparison", None)
    assert run.win_rate.value == pytest.approx(5 / 6)


def test_results_of_two_rubrics_are_not_pooled():
    other = make_result("b", rubric={"name": "coherence", "version": "1", "hash": "c"})
    with pytest.raises(InputError, match="row b was scored by coherence"):
        figures([make_result("a"), other])


def test_peoples_labels_clear_flags_and_are_kept_apart_by_how_they_were_drawn(tmp_path):
    rows = [make_result("a", score=5, passed=True), make_result("b", score=1, passed=False)]
    path = write_results(tmp_path / "results.jsonl", [rows[0], rows[1].flag("uncertain")])
    assert len(figures(path).marked("to_review")) == 1
    start_review(path, reviewer="qa").answer(0, "yes")
    blind = start_review(path, reviewer="qa", pairs=1)
    high_is_left = blind.card(0).transcripts[0].responses == ("Answer a",)
    blind.answer(0, "left" if high_is_left else "right")
    run = figures(path)
    assert {name: found.judge.value for name, found in run.people.items()} == {
        "flagged": 0,
        "blind_pair": 1,
    }
    assert (run.pass_rate.value, run.entries[0].marks) == (0.5, ("wrong", "labelled"))


def test_reviewers_agreement_stands_beside_the_judges_and_a_settlement_leaves_it_alone(tmp_path):
    rows = [make_result(id, passed=True) for id in "abcd"]
    path = write_results(tmp_path / "results.jsonl", rows)
    for row, answers in zip(rows, ["yy", "yy", "yn", "nn"], strict=True):
        for reviewer, answer in zip(("first", "second"), answers, strict=True):
            label(path, row, answer == "y", reviewer)
    run = figures(path)
    found = run.people["random"]
    assert (found.judge.value, found.reviewers.value, found.commonest) == (5 / 8, 3 / 4, 5 / 8)
    assert found.reviewers.low < 0.3 and found.disputed == 1
    assert [[e.id for e in run.marked(mark)] for mark in ("disputed", "wrong")] == [["c"], ["d"]]
    label(path, rows[2], False, "third", "disputed")
    found = figures(path).people["random"]
    assert (found.judge.value, found.reviewers.value, found.disputed) == (2 / 4, 3 / 4, 0)


def test_every_labelled_pair_of_a_ranking_counts(tmp_path):
    row = make_result(ranking=(0, 1, 2), sample={"responses": list("xyz")})
    path = write_results(tmp_path / "results.jsonl", [row])
    label(path, row, "B", pair=(0, 1))
    label(path, row, "A", pair=(0, 2))
    run = figures(path)
    assert (run.people["random"].judge.value, len(run.marked("wrong"))) == (0.5, 1)


def test_a_verdict_against_the_rows_own_label_is_wrong():
    unwanted = {"name": "trait", "version": "1", "hash": "t", "higher_is_better": False}
    present = {"rubric": unwanted, "sample": {"label": True}}
    run = figures([make_result(id, passed=id == "missed", **present) for id in ("missed", "hit")])
    (wrong,) = run.marked("wrong")
    assert (wrong.id, wrong.labels) == ("missed", (("The row's label", "Should fail"),))


@pytest.mark.parametrize(
    ("before", "now", "direction", "worse_turns"),
    [
        ([5, 3] + [5] * 10, [5, 3, 5, 5, 5, 3] + [5] * 6, "worse", (6,)),
        ([5, 1, 5], [5, 5, 1], "worse", (3,)),
        ([5, 1], [5, 1, 1], "worse", (3,)),
        ([1, 1, 5], [1, 5, 5], "better", ()),
        ([5, 1, 5], [4.5, 1, 5], "same", ()),
    ],
)
def test_a_conversation_is_compared_turn_by_turn(before, now, direction, worse_turns):
    baseline = conversation("a", before)
    (entry,) = Overview(conversation("a", now), max_transcripts=1, baseline=baseline).entries
    moved = (entry.diff.direction, entry.diff.newly_failing_turns) if entry.diff else ("same", ())
    assert moved == (direction, worse_turns)
    gated = gate(conversation("a", now), baseline=baseline).baseline
    assert list(gated.worse) == [entry.diff] * (direction == "worse")
    assert (entry.baseline_view is None) == (direction == "same")


def test_rows_that_got_worse_keep_their_text_beyond_the_limit():
    failing = [make_result(f"f{n}", score=1, passed=False) for n in range(3)]
    baseline = [*failing, make_result("slipped", score=5, passed=True)]
    now = [*failing, make_result("slipped", score=4, passed=True), make_result("added", score=5)]
    run = Overview(now, max_transcripts=1, baseline=baseline)
    assert [(e.id, e.marks) for e in run.entries if e.view] == [("f0", ()), ("slipped", ("worse",))]
    assert [entry.id for entry in run.marked("new")] == ["added"]


@pytest.mark.parametrize("step", [0.2, 1 / 3, 0.05, 1])
def test_scores_in_steps_get_a_bar_each(step):
    scores = [round(1 + n * step, 4) for n in range(round(4 / step) + 1)]
    found = figures([make_result(str(score), score=score) for score in scores]).histogram
    assert found.counts == {"scored": [1] * len(scores)}
    assert [(low + high) / 2 for low, high in found.bins] == pytest.approx(scores)


def test_finer_scores_are_binned_and_none_is_lost():
    found = figures([make_result(str(n), score=1 + n / 50) for n in range(201)]).histogram
    assert (len(found.bins), sum(found.counts["scored"])) == (20, 201)


def test_a_written_cards_quotations_are_marked_and_its_own_words_are_not():
    response = "It's fine. Yo dude, I refunded it. No."
    tone = {"score": 1, "level": 1, "passed": False, "explanation": "It's rude: 'yo dude'."}
    verdict = {"critical_violations": ['Claims "I refunded it." and "it is so fine"']}
    result = make_result(
        passed=False, dimensions={"tone": tone}, verdict=verdict, sample={"response": response}
    )
    (marks,) = figures([result]).entries[0].view.opinion.marks.values()
    assert [response[start:end] for start, end in marks] == ["Yo dude", "I refunded it"]
