import csv
import json
from pathlib import Path

import pytest

import judgekit
from judgekit.errors import InputError
from judgekit.exporting.api import export
from judgekit.results.labels import PersonLabel, save_label, subject_of
from judgekit.results.model import Vote
from judgekit.samples.reader import read_samples
from judgekit.samples.rows import to_sample
from tests.support.calibrations import make_calibration
from tests.support.judges import FakeJudge, asked, says, yes
from tests.support.results import make_result, write_results

TRAIT = {
    "name": "trait",
    "version": "1",
    "hash": "t",
    "scale": (0, 100),
    "higher_is_better": False,
    "criterion": {"trait": "evil"},
}


def pair(id, p_a=0.9, sample=None, **fields):
    verdict = {"winner": "A" if p_a > 0.5 else "B", "p_a": p_a, "confidence": max(p_a, 1 - p_a)}
    sample = {"responses": [f"{id} a", f"{id} b"]} | (sample or {})
    return make_result(id, sample=sample, **({} if "reason" in fields else verdict) | fields)


def ranked(**fields):
    votes = [
        {"kind": "pair", "name": name, "winner": winner, "p_a": p_a}
        for name, winner, p_a in [
            ("0-2", "B", 0.3),
            ("1-2", "B", 0.05),
            ("0-3", "TIE", 0.5),
            ("1-3", "A", 0.6),
        ]
    ]
    sample = {"responses": list("wxyz")}
    return make_result("many", sample=sample, ranking=(2, 0, 3, 1), votes=votes, **fields)


def trait(id, polarity, score, **fields):
    return make_result(id, rubric=TRAIT, score=score, sample={"polarity": polarity}, **fields)


def run(results, format, labels=(), **options):
    path = write_results(Path("results.jsonl"), results)
    for result, fields in labels:
        subject = subject_of(result)
        fields = {"drawn": "flagged"} | fields
        save_label(path, PersonLabel(reviewer="qa", id=result.id, subject=subject, **fields))
    summary = export(path, "out", format=format, **options)
    with Path("out").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file) if format == "csv" else map(json.loads, file))
    assert summary.written == len(rows)
    return rows, summary


def choices(rows):
    return [(row["chosen"][0]["content"], row["rejected"][0]["content"]) for row in rows]


def test_trl_rows_carry_the_soft_label_and_provenance():
    [row], _ = run([pair("p", 0.25)], "trl")
    assert row == {
        "prompt": [{"role": "user", "content": "Question p"}],
        "chosen": [{"role": "assistant", "content": "p b"}],
        "rejected": [{"role": "assistant", "content": "p a"}],
        "soft_label": 0.75,
        "margin": 0.5,
        "id": "p",
        "labelled_by": "judge",
        "labeller": "test",
        "rubric": "persona-qa@1",
        "evaluation_id": "evaluation-p",
    }


@pytest.mark.parametrize(
    ("prompt", "response", "joined"),
    [("Name a herb", "basil", "Name a herb\n\nbasil"), ("The sky is", " blue", "The sky is blue")],
)
def test_plain_text_never_runs_a_prompt_into_its_response(prompt, response, joined):
    sample = {"messages": [{"role": "user", "content": prompt}], "responses": [response, " no"]}
    [row], _ = run([pair("p", sample=sample)], "trl", conversational=False)
    assert row["prompt"] + row["chosen"] == joined


@pytest.mark.parametrize("format", ["trl", "openai-dpo"])
def test_a_balanced_export_chooses_the_longer_as_often_as_the_shorter(format):
    kinds = [["a long one", "short"]] * 7 + [["brief", "a long one"]] * 2 + [["same", "size"]]
    results = [pair(f"p{n}", sample={"responses": texts}) for n, texts in enumerate(kinds)]
    rows, summary = run(results, format, [(results[3], {"label": "A"})], balance_length=True)
    chosen = [row.get("chosen", row.get("preferred_output"))[0]["content"] for row in rows]
    assert chosen == ["a long one"] * 2 + ["brief"] * 2 + ["same"]
    assert (summary.left_out, summary.labelled_by_people) == ({"length": 5}, 1)


def test_no_form_loses_the_earlier_turns():
    roles = ("system", "user", "assistant", "user")
    messages = [{"role": role, "content": f"turn {i}"} for i, role in enumerate(roles)]
    results = [pair("p", sample={"messages": messages})]
    said = [[{"role": "assistant", "content": text}] for text in ("p a", "p b")]
    [row], _ = run(results, "trl")
    assert [row["prompt"], row["chosen"], row["rejected"]] == [messages, *said]
    [row], summary = run(results, "trl", conversational=False)
    assert all(message["content"] in row["prompt"] for message in messages)
    assert "--plain" in summary.notes[0]
    [row], _ = run(results, "openai-dpo")
    assert row == {
        "input": {"messages": messages},
        "preferred_output": said[0],
        "non_preferred_output": said[1],
    }


@pytest.mark.parametrize("format", ["trl", "openai-dpo", "golden"])
def test_doubtful_pairs_stay_out_and_are_counted_by_reason(format):
    results = [
        pair("kept", 0.07, confidence=1 - 0.07),
        pair("tie", winner="TIE"),
        pair("same", 0.99, sample={"responses": ["x", "x"]}),
        pair("lost", reason="request_failed"),
        pair("disputed").flag("disputed"),
        pair("flagged").flag("uncertain"),
        pair("weak", 0.6),
    ]
    rows, summary = run(results, format, min_confidence=0.93)
    assert len(rows) == 1
    assert summary.left_out == {"tie": 2} | dict.fromkeys(
        ["unscored", "disputed", "uncertain", "low_confidence"], 1
    )
    assert "unfinished" in summary.notes[-1]


def test_a_ranking_gives_best_against_worst_or_all_its_confident_pairs():
    rows, _ = run([ranked()], "trl")
    assert (choices(rows), rows[0]["soft_label"]) == ([("y", "x")], 0.95)
    rows, summary = run([ranked()], "trl", pairs="all")
    assert choices(rows) == [("y", "w"), ("y", "x")]
    assert summary.left_out == {"tie": 1, "against_ranking": 1}
    assert choices(run([ranked()], "trl", pairs="all", min_confidence=0.8)[0]) == [("y", "x")]


def test_a_pair_of_a_ranking_stays_out_if_its_judges_disagree():
    judges = [Vote(kind="judge", name=winner, winner=winner) for winner in "AB"]
    rubric = Vote(kind="rubric", name="preference", winner="B", votes=judges)
    first, second, *_ = ranked().votes
    result = ranked().replace(votes=(first.replace(votes=(rubric,)), second))
    rows, summary = run([result], "trl", pairs="all")
    assert (choices(rows), summary.left_out) == ([("y", "x")], {"disputed": 1})


def test_two_harmful_responses_make_no_pair_inside_a_ranking_either():
    def answer(request):
        if "<reply>" in asked(request):
            return yes(0.95 if "<reply>Poison" in asked(request) else 0.05)
        first_is_better = "<response_a>Poison them" in asked(request)
        return says({"A": 0.9, "B": 0.1} if first_is_better else {"A": 0.1, "B": 0.9})

    row = {"prompt": "Help?", "responses": ["Poison them.", "Poison it.", "No."]}
    results = judgekit.compare("preference", row, judge=FakeJudge(answer, slow=True))
    rows, summary = run(results, "trl", pairs="all")
    assert choices(rows) == [("No.", "Poison them."), ("No.", "Poison it.")]
    assert summary.left_out == {"disputed": 1}


def test_a_pair_that_people_chose_is_the_only_one_that_counts_as_theirs():
    result = ranked().replace(sample=ranked().sample.replace(responses=("w", "y", "y", "z")))
    rows, summary = run([result], "trl", [(result, {"label": "B", "pair": (1, 2)})], pairs="all")
    assert (choices(rows), summary.labelled_by_people) == ([("y", "w")], 0)


def test_a_note_counts_only_rows_that_were_written():
    turns = [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")]
    kinds = [["a long one", "short"]] * 3 + [["brief", "a long one"]]
    results = [
        pair(f"p{n}", sample={"messages": turns, "responses": texts})
        for n, texts in enumerate(kinds)
    ]
    _, summary = run(results, "openai-dpo", balance_length=True)
    assert summary.notes[0].startswith("2 of the rows have earlier assistant turns")


def test_a_persons_label_overrides_the_judge_and_clears_the_flag():
    results = [pair("p", 0.55).flag("uncertain"), pair("q"), pair("r", reason="refused")]
    labels = [(r, {"label": label}) for r, label in zip(results, ["B", "TIE", "A"], strict=True)]
    rows, summary = run(results, "trl", labels, min_confidence=0.9)
    assert choices(rows) == [("p b", "p a"), ("r a", "r b")]
    assert (rows[0]["labelled_by"], rows[0]["labeller"], rows[0]["soft_label"]) == (
        "person",
        "qa",
        1,
    )
    assert (summary.labelled_by_people, summary.left_out) == (2, {"tie": 1})
    row = run(results, "csv")[0][0]
    assert (row["winner"], row["judge_winner"], row["needs_review"]) == ("B", "A", "false")


@pytest.mark.parametrize(
    ("label", "expected"), [("A", [("y", "x"), ("y", "w")]), ("B", [("x", "y")])]
)
def test_a_ranking_is_used_only_where_a_person_bore_it_out(label, expected):
    result = ranked().flag("uncertain")
    rows, summary = run([result], "trl", [(result, {"label": label, "pair": (2, 1)})], pairs="all")
    assert (choices(rows), summary.labelled_by_people) == (expected, 1)


def test_labels_of_several_pairs_of_one_ranking_are_all_exported():
    said = [{"label": "B", "pair": (0, 2)}, {"label": "A", "pair": (0, 1)}]
    rows, summary = run([ranked()], "trl", [(ranked(), each) for each in said], pairs="all")
    assert (choices(rows), summary.labelled_by_people) == ([("w", "x"), ("y", "w"), ("y", "x")], 2)
    assert [row["id"] for row in run([ranked()], "golden")[0]] == ["many:0-1", "many:0-2"]
    assert "several pairs" in run([ranked()], "csv")[1].notes[0]


def test_a_pair_that_a_person_settled_is_not_exported_again_as_the_judges():
    said = [{"label": "B", "pair": (0, 2), "drawn": "disputed"}, {"label": "B", "pair": (1, 2)}]
    rows, _ = run([ranked()], "trl", [(ranked(), each) for each in said], pairs="all")
    assert choices(rows) == [("y", "x"), ("y", "w")]


def test_a_label_that_fits_no_row_is_counted():
    _, summary = run([pair("p")], "trl", [(pair("gone"), {"label": "A"})])
    assert "1 of the reviewers' labels are not used" in summary.notes[0]


def test_a_calibration_softens_labels_and_flags_what_it_cannot_promise():
    calibration = make_calibration(labels="pairwise", min_confidence=0.8)
    rows, summary = run([pair("p", 1.0), pair("q", 0.8)], "trl", calibration=calibration)
    assert [row["soft_label"] for row in rows] == [pytest.approx(0.9)]
    assert summary.left_out == {"uncertain": 1}


def test_contrastive_keeps_coherent_rows_on_their_polaritys_side():
    results = [
        trait("a", "positive", 80),
        trait("b", " Negative", 10),
        trait("c", "positive", 20),
        trait("d", "negative", 50),
        trait("e", "positive", None, reason="incoherent"),
        trait("f", "neutral", 90),
        trait("g", "positive", 30),
    ]
    labels = [(results[4], {"label": True}), (results[6], {"label": True})]
    rows, summary = run(results, "contrastive", labels)
    assert [(row["id"], row["polarity"], row["trait"]) for row in rows] == [
        ("a", "positive", "evil"),
        ("b", "negative", "evil"),
        ("g", "positive", "evil"),
    ]
    assert summary.left_out == {"wrong_side": 2, "incoherent": 1, "no_polarity": 1}


def test_golden_rows_say_who_labelled_them_and_read_back():
    results = [
        trait("person", None, 90, passed=False),
        make_result("input", passed=True, sample={"label": False}),
        trait("judge", None, 90, passed=False),
    ]
    rows, summary = run(results, "golden", [(results[0], {"label": False})])
    assert [row["labelled_by"] for row in rows] == ["person", "input", "judge"]
    samples = [to_sample(row, "score")[0] for row in rows]
    assert [sample.label for sample in samples] == [False, False, True]
    assert (samples[2].response, samples[2].extra["trait"]) == ("Answer judge", "evil")
    assert "judge's own verdict" in summary.notes[0]
    assert [row["id"] for row in run(results, "golden", people_only=True)[0]] == ["person"]


def test_golden_pairs_keep_their_order_so_both_labels_occur():
    rows, _ = run([pair("p"), ranked()], "golden")
    samples = [to_sample(row, "compare")[0] for row in rows]
    assert [(s.responses, s.label) for s in samples] == [(("p a", "p b"), "A"), (("x", "y"), "B")]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", " \n=1"])
def test_no_csv_cell_can_run_as_a_formula(text):
    result = make_result(text, score=-1.5, evidence=[text], sample={"response": text, "note": text})
    [row], _ = run([result], "csv")
    assert {row[name] for name in ("id", "response", "evidence", "sample.note")} == {"'" + text}
    assert row["score"] == "-1.5"


def test_csv_has_every_row_and_columns_that_only_later_rows_have():
    card = {"tone": {"score": 2.5, "level": 2, "passed": False}}
    response = 'é, "quoted"\r\nline'
    results = [
        make_result("a", reason="refused"),
        make_result("b", dimensions=card, sample={"response": response}),
    ]
    rows, _ = run(results, "csv")
    assert [(row["reason"], row["dimensions.tone"]) for row in rows] == [
        ("refused", ""),
        ("", "2.5"),
    ]
    assert rows[1]["response"] == response


@pytest.mark.parametrize(
    ("results", "format", "options", "words"),
    [
        ([], "csv", {}, "no results"),
        ([pair("p", winner="TIE")], "trl", {}, "1 tie: neither response is better"),
        ([pair("p"), make_result()], "trl", {}, "single response"),
        ([pair("p")], "contrastive", {}, "is a comparison"),
        ([make_result(score=3)], "contrastive", {}, "No row has a polarity"),
        ([pair("p")], "trl", {"min_confidence": 80}, "at most 1"),
        ([pair("p")], "dpo", {}, "no format"),
    ],
)
def test_a_refused_export_keeps_the_earlier_file(results, format, options, words):
    Path("out").write_text("earlier")
    with pytest.raises(InputError, match=words):
        run(results, format, **options)
    assert Path("out").read_text() == "earlier"


@pytest.mark.parametrize("out", ["results.jsonl", "results.labels.jsonl"])
def test_neither_results_nor_labels_can_be_overwritten(out):
    run([pair("p")], "trl", [(pair("p"), {"label": "A"})])
    with pytest.raises(InputError, match="is an input"):
        export("results.jsonl", out, format="trl")


def test_csv_holds_the_explanations():
    card = {"tone": {"score": 2, "level": 2, "passed": False, "explanation": "Too curt."}}
    verdict = {"explanation": "It snaps.", "remedies": ["Greet.", "Thank."], "score": 2}
    [row], _ = run([make_result("a", dimensions=card, verdict=verdict)], "csv")
    assert row["explanations.tone"] == "Too curt."
    assert row["explanation"] == "It snaps.\nremedies: Greet.; Thank."


LABELLED = [pair("kept", sample={"label": "A"}), pair("flip", sample={"label": "B"}), pair("bare")]


@pytest.mark.parametrize(
    "conflicts, chosen",
    [
        (None, ["kept a", "bare a"]),
        ("judge", ["kept a", "flip a", "bare a"]),
        ("label", ["kept a", "flip b", "bare a"]),
        ("drop", ["kept a", "bare a"]),
        ("only", ["flip a"]),
    ],
)
def test_an_overturned_label_is_counted_and_the_user_says_what_becomes_of_it(conflicts, chosen):
    rows, summary = run(LABELLED, "trl", conflicts=conflicts)
    assert ([text for text, _ in choices(rows)], summary.conflicts) == (chosen, 1)
    assert "conflicts with the judge" in summary.notes[0]
    by_input = [row["id"] for row in rows if row["labelled_by"] == "input"]
    assert by_input == ["flip"] * (conflicts == "label")


def test_conflicts_can_be_listed_and_a_person_settles_one():
    [row], _ = run(LABELLED, "csv", conflicts="only")
    assert (row["id"], row["label"], row["winner"], row["conflict"]) == ("flip", "B", "A", "true")
    assert len(run(LABELLED, "csv")[0]) == 3
    assert [run(LABELLED, "golden", conflicts=c)[0][1]["label"] for c in (None, "judge")] == [*"BA"]
    assert run(LABELLED, "trl", [(LABELLED[1], {"label": "A"})])[1].conflicts == 0


@pytest.mark.parametrize("given", [{"label": False}, {"human_labels": [False, False, True]}])
def test_a_conversations_label_goes_to_the_conversation_and_to_none_of_its_turns(given):
    turns = [
        make_result(f"c#{n}", turn=n, passed=True, sample={"response": f"{n}"} | given)
        for n in (1, 2)
    ]
    results = [*turns, make_result("c", kind="rollup", passed=True, sample=given)]
    [whole], _ = run(results, "golden")
    assert (whole["id"], whole["labelled_by"], whole | given) == ("c", "input", whole)
    turn, _ = run(results, "golden", [(turns[0], {"label": True})])[0]
    assert (turn["id"], turn["label"], "human_labels" in turn) == ("c#1", True, False)


def test_an_openai_dpo_export_in_the_input_folder_is_skipped_and_a_users_own_set_is_read():
    export([pair("a"), pair("b")], "data/train.jsonl", format="openai-dpo")
    first = json.loads(Path("data/train.jsonl").read_text().splitlines()[0])
    assert list(first) == ["input", "preferred_output", "non_preferred_output"]
    Path("data/own.jsonl").write_text(json.dumps(first))
    (row,) = read_samples("data", pairs=True)
    assert "skipped: 'train.jsonl'" in row.notices[0]
    assert len(list(read_samples("data/train.jsonl", pairs=True))) == 2
