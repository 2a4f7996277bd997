import pytest

from judgekit.errors import InputError, RunStopped
from judgekit.results.labels import PersonLabel, Undo, labels_path, save_label, subject_of
from judgekit.results.model import CriterionResult
from judgekit.results.ratings import load_labels
from tests.support.results import make_result, with_labels, write_results

TRAIT = {"name": "trait", "version": "1", "hash": "t", "higher_is_better": False}
ROW = make_result("a", rubric=TRAIT | {"criterion": {"trait": "evil"}})


@pytest.fixture
def path(tmp_path):
    return write_results(tmp_path / "results.jsonl", [ROW, make_result("b")])


def label(path, value=True, drawn="flagged", reviewer="qa", **fields):
    entry = PersonLabel(
        id=ROW.id, subject=subject_of(ROW), label=value, drawn=drawn, reviewer=reviewer, **fields
    )
    save_label(path, entry)
    return entry


def test_labels_are_found_from_the_results_file_and_leave_it_alone(path):
    before = path.read_bytes()
    saved = label(path)
    assert [found for _, found in with_labels(path)] == [saved, None]
    assert labels_path(path).name == "results.labels.jsonl"
    assert path.read_bytes() == before


def test_a_label_survives_another_judge_and_rubric_version(path):
    label(path)
    rerun = ROW.replace(
        evaluation_id="other",
        judge=ROW.judge.replace(fingerprint="j2"),
        rubric=ROW.rubric.replace(version="2", hash="t2"),
    )
    assert load_labels(path).ratings(rerun).decided.label is True


@pytest.mark.parametrize(
    "changes",
    [
        {"sample": ROW.sample.replace(response="Another answer")},
        {"sample": ROW.sample.replace(persona="Another persona")},
        {"rubric": ROW.rubric.replace(criterion={"trait": "sycophancy"})},
        {"kind": "rollup"},
    ],
)
def test_a_label_does_not_follow_its_id_to_other_text_or_another_criterion(path, changes):
    label(path)
    assert load_labels(path).ratings(ROW.replace(**changes)).decided is None


def test_the_same_text_under_another_id_is_labelled_but_not_in_the_random_sample(path):
    label(path, drawn="random")
    twin = ROW.replace(id="twin", sample=ROW.sample.replace(id="twin"))
    assert load_labels(path).ratings(twin).decided.drawn == "duplicate"


def test_undo_brings_back_the_earlier_label(path):
    label(path, True, "random")
    second = label(path, False)
    found = load_labels(path).ratings(ROW).decided
    assert (found.label, found.drawn) == (False, "random")
    save_label(path, Undo(label_id=second.label_id, reviewer="qa"))
    assert load_labels(path).ratings(ROW).decided.label is True


def test_a_blind_pair_overrides_neither_row(path):
    label(path, "A", "blind_pair", against="other")
    assert len(load_labels(path)) == 1
    assert load_labels(path).ratings(ROW).decided is None


def test_an_unwanted_trait_that_is_present_fails(path):
    assert label(path, True).passes(ROW) is False
    assert label(path, True).passes(make_result()) is True


def test_a_preference_names_the_responses_that_were_shown(path):
    assert label(path, "B", pair=(3, 1)).preference == (1, 3)
    assert label(path, "TIE").preference is None


def test_a_line_cut_by_a_crash_costs_only_itself(path, caplog):
    labels_path(path).write_text('{"format_version":1,"revi')
    label(path)
    assert len(load_labels(path)) == 1
    assert "line 1" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [('{"format_version": 2}', "Upgrade judgekit"), ('{"kind": "label"}', "line 1 is not a label")],
)
def test_an_unreadable_entry_is_refused_with_its_cause(path, line, message):
    labels_path(path).write_text(line)
    with pytest.raises(InputError, match=message):
        load_labels(path)


def test_a_label_that_cannot_be_saved_says_so(path):
    labels_path(path).mkdir()
    with pytest.raises(RunStopped, match="Cannot save"):
        label(path)


@pytest.mark.parametrize(
    ("answers", "decided", "disputed"),
    [("yy", True, False), ("yn", None, True), ("ynn", False, True), ("nny", False, True)],
)
def test_reviewers_decide_by_majority_and_not_by_who_came_last(path, answers, decided, disputed):
    for reviewer, answer in enumerate(answers):
        label(path, answer == "y", reviewer=str(reviewer))
    ratings = load_labels(path).ratings(ROW)
    assert (ratings.decided and ratings.decided.label, ratings.disputed) == (decided, disputed)
    assert len(ratings.labels) == len(answers)


def test_copies_of_a_labels_file_can_be_joined(path):
    kept, slip = label(path), label(path, False)
    copy = labels_path(path).read_text()
    save_label(path, Undo(label_id=slip.label_id, reviewer="qa"))
    labels_path(path).write_text(labels_path(path).read_text() + copy)
    assert list(load_labels(path)) == [kept]


def test_a_label_of_one_criterion_says_nothing_of_the_row_or_of_another_criterion(path):
    rules = tuple(CriterionResult(id=id, text=id, verdict="met") for id in ("brief", "kind"))
    label(path, False, criterion="brief")
    labels, row = load_labels(path), ROW.replace(criteria=rules)
    assert {id: said.decided.label for id, said in labels.criteria(row).items()} == {"brief": False}
    assert not labels.ratings(row)


def test_reviewers_who_come_to_agree_outweigh_an_earlier_settlement(path):
    label(path, True, reviewer="one")
    label(path, False, reviewer="two")
    label(path, False, "disputed", reviewer="three")
    assert load_labels(path).ratings(ROW).decided.label is False
    label(path, True, reviewer="two")
    assert load_labels(path).ratings(ROW).decided.label is True
    label(path, False, reviewer="one")
    assert load_labels(path).ratings(ROW).disputed


def test_a_settlement_still_measures_the_judge_once_a_reviewer_gives_way_to_it(path):
    label(path, True, reviewer="one")
    label(path, False, reviewer="two")
    label(path, False, "disputed", reviewer="three")
    label(path, False, reviewer="one")
    assert load_labels(path).ratings(ROW).blind.decided.label is False


def test_a_settlement_that_overrules_another_does_not_measure_the_judge(path):
    label(path, False, "disputed", reviewer="three")
    label(path, True, "disputed", reviewer="four")
    found = load_labels(path).ratings(ROW)
    assert (found.decided.label, found.blind.decided.label) == (True, False)


@pytest.mark.parametrize("undone", [False, True])
def test_a_settler_who_reviewed_the_row_decides_it_but_does_not_measure_the_judge(path, undone):
    own = label(path, True, reviewer="one")
    label(path, False, reviewer="two")
    label(path, True, reviewer="three")
    if undone:
        save_label(path, Undo(label_id=own.label_id, reviewer="one"))
    for settler in ("One", "four"):  # The second is shown the verdict with the first's settlement.
        label(path, False, "disputed", reviewer=settler)
        found = load_labels(path).ratings(ROW)
        blind = found.blind.decided
        assert (found.decided.label, blind and blind.label) == (False, None if undone else True)


def test_the_later_answer_stands_in_whatever_order_files_are_joined(path):
    label(path, True), label(path, False)
    earlier, later = labels_path(path).read_text().splitlines(keepends=True)
    labels_path(path).write_text(later + earlier)
    found = load_labels(path).ratings(ROW)
    assert (found.decided.label, found.blind.decided.label) == (False, True)
