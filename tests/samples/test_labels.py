"""Labels are read as people type them, and a labelling tool's export as they submitted them."""

import json
from pathlib import Path

import pytest

import judgekit
from judgekit.samples.reader import read_samples
from tests.samples.test_families import as_csv, one
from tests.support.judges import FakeJudge, asked, says
from tests.support.runs import saved

ROW = {"prompt": "Tea?", "response": "Yes."}
PAIR = {"prompt": "Tea?", "response_a": "Yes.", "response_b": "No."}
TASKS = [
    (n, {"prompt": f"Shelf {n}?", "response": f"BAD of {n}" if n % 2 else f"Jam is on {n}."})
    for n in range(1, 21)
]


@pytest.mark.parametrize(
    "good, bad",
    [
        ("good", "bad"),
        (" Good.", "**BAD**"),
        ("OK", "not OK"),
        ("accept", "reject"),
        ("thumbs_up", "thumbs-down"),
        ("\N{THUMBS UP SIGN}", "\N{THUMBS DOWN SIGN}"),
    ],
)
def test_good_and_bad_are_verdicts_like_pass_and_fail(good, bad):
    rows = list(read_samples([ROW | {"label": good}, ROW | {"label": bad}]))
    assert [(row.sample.label, row.label_is_verdict) for row in rows] == [
        (True, True),
        (False, True),
    ]


def test_a_label_that_is_not_understood_is_counted(caplog):
    rows = [ROW | {"label": label} for label in ("meh", "good", "so-so")]
    judgekit.score("coherence@1", rows, judge=FakeJudge(lambda _: says({"80": 1})), store=False)
    assert any("label is not understood" in m and "2 of 3" in m for m in caplog.messages)


@pytest.mark.parametrize("blank", ["n/a", "NA", "NaN", "#N/A", "-", []])
def test_a_spreadsheets_word_for_no_value_is_no_label(blank):
    row = one(ROW | {"label": blank})
    assert (row.sample.label, row.sample.extra, row.notices) == (None, {}, ())


def test_a_pasted_table_may_keep_its_fence_and_a_row_of_totals_is_called_one():
    Path("a.csv").write_text("```csv\nprompt,response,label\nTea?,Yes.,4\n,,4\n```\n")
    row, totals = read_samples("a.csv")
    assert (row.sample.label, "totals" in totals.problem) == (4, True)


def said(number, *, wrong=False):
    return "Yes" if bool(number % 2) == wrong else "No"


def annotation(value, question="clear", **fields):
    return {"result": [{"from_name": question, "value": {"choices": [value]}}], **fields}


def argilla():
    statuses = {"clear.responses.status": ["submitted", "discarded", "draft"]}
    return saved(
        "records.jsonl",
        [
            data | statuses | {"clear.responses": [said(n), *[said(n, wrong=True)] * 2]}
            for n, data in TASKS
        ],
    )


def nested_argilla():
    rows = [{"fields": data, "responses": {"clear": [{"value": said(n)}]}} for n, data in TASKS]
    return saved("records.jsonl", rows)


def annotators(column="label"):
    return as_csv(
        *(
            {"annotation_id": 3 * n + rater, "annotator": rater, "id": n}
            | data
            | {column: said(n, wrong=(n, rater) == (3, 0))}
            for rater in range(3)
            for n, data in TASKS
        )
    )


def tasks():
    def annotations(n):
        skipped = [annotation(said(n, wrong=True), was_cancelled=True)] * 4
        return [*skipped, annotation(said(n, wrong=n == 3)), *[annotation(said(n))] * 2]

    rows = [{"id": n, "annotations": annotations(n), "data": data} for n, data in TASKS]
    Path("tasks.json").write_text(json.dumps(rows))
    return "tasks.json"


@pytest.mark.parametrize(
    "export, options, several",
    [
        (argilla, {}, False),
        (argilla, {"raters": "clear.responses"}, False),
        (nested_argilla, {}, False),
        (annotators, {}, True),
        (lambda: annotators("clear"), {"raters": "clear"}, True),
        (lambda: annotators("clear"), {"columns": {"label": "clear"}}, True),
        (tasks, {}, True),
        (tasks, {"raters": "annotations", "columns": {"prompt": "data.prompt"}}, True),
    ],
    ids=range(8),
)
def test_an_export_calibrates_on_the_answers_that_people_submitted(export, options, several):
    judge = FakeJudge(lambda request: says({"10" if "BAD" in asked(request) else "90": 1}))
    found = judgekit.calibrate("coherence@1", export(), judge=judge, store=False, **options)
    assert (len(judge.requests), found.metrics.balanced_accuracy.value) == (20, 1)
    assert (found.metrics.rater_agreement is not None) == several


def test_the_raters_that_are_named_win_over_a_list_in_the_label():
    rows = [data | {"label": [said(n, wrong=True)] * 2, "own": [said(n)] * 2} for n, data in TASKS]
    judge = FakeJudge(lambda request: says({"10" if "BAD" in asked(request) else "90": 1}))
    found = judgekit.calibrate("coherence@1", rows, judge=judge, store=False, raters="own")
    assert found.metrics.balanced_accuracy.value == 1


def test_several_raters_labels_are_said_to_be_read():
    described = next(read_samples(annotators())).layout.describe()
    assert described.endswith("label from 'label'. Other columns: 'annotation_id', 'annotator'.")


def test_answers_that_were_left_out_are_counted():
    assert "drafts" in next(read_samples(argilla())).notices[0]
    assert "does not say which" in next(read_samples(nested_argilla())).notices[0]
    assert "cancelled" in next(read_samples(tasks())).notices[0]


def test_a_pending_records_unmarked_answers_give_no_label():
    record = {"fields": ROW, "responses": {"clear": [{"value": "yes", "user_id": "u"}]}}
    rows = [record | {"status": status} for status in ("completed", "pending")]
    done, pending = read_samples(saved("records.jsonl", rows))
    assert (done.sample.label, pending.sample.label) == (True, None)
    assert "may be drafts" in pending.notices[0]


def test_a_rating_is_read_out_of_its_cell():
    rows = [ROW | {"rating": [{"rating": stars}]} for stars in (1, 5)]
    found = read_samples(as_csv(*rows), columns={"label": "rating"})
    assert [row.sample.label for row in found] == [1, 5]


def test_a_pairs_winner_is_its_label_and_of_several_annotators_most_decide():
    votes = [(1, "a_winner"), (2, "b_winner"), (3, "tie"), (4, [{"selected": "right"}])]
    rows = [
        {"annotation_id": n, "annotator": 1, "id": id, **PAIR, "winner": vote}
        for n, (id, vote) in enumerate([*votes, (1, "b_winner"), (1, "b_winner")])
    ]
    for some, labels in ((rows[:4], ["A", "B", "TIE", "B"]), (rows, ["B", "B", "TIE", "B"])):
        assert [row.sample.label for row in read_samples(as_csv(*some), pairs=True)] == labels


def test_of_several_questions_none_is_taken_for_the_label_unasked():
    task = {"data": ROW, "annotations": [annotation("Yes"), annotation("No", "kind")]}
    row = one(task)
    assert (row.sample.label, "'clear', 'kind'" in row.notices[0]) == (None, True)
    assert one(task, columns={"label": "kind"}).sample.label is False
