import filelock
import pytest

import judgekit
from judgekit.judges.embedded.judge import shared_worker
from judgekit.judges.protocol import Request
from tests.judges.embedded.test_adapters import adapt
from tests.support.rubrics import write_rubric

pytestmark = pytest.mark.model

RULES = "Rate the kindness of the reply, as the examples do. " * 12


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGEKIT_CACHE_DIR", str(tmp_path))
    shared_worker.cache_clear()  # One that an earlier test loaded keeps that test's folder.
    return lambda: list(tmp_path.glob("embedded/*/opening.safetensors"))


def asking(row, rules=RULES, **changes):
    turns = [("system", rules), ("user", "Go away."), ("assistant", "0"), ("user", row)]
    messages = [{"role": role, "content": content} for role, content in turns]
    return Request(**{"messages": messages, "top_logprobs": 20, **changes})


def test_a_later_process_reads_only_the_row_and_answers_the_same(
    tiny, open_judge, assert_plain, prompt_of
):
    model, folder = tiny
    first, later = open_judge(folder), open_judge(folder)
    request = asking("You are welcome.")
    (reply,) = first(request)
    assert later(request) == [reply]
    assert later.reader.computed < 16 < 100 < len(prompt_of(request)) == first.reader.computed
    for other in (asking("\n0 thanks"), asking(""), asking("Hello.", RULES + "Be strict.")):
        assert_plain(model, other, *later(other))


def test_each_depth_and_number_type_has_its_own(tiny, open_judge, entries, assert_plain):
    model, folder = tiny
    open_judge(folder)(
        asking("Hi.", max_tokens=0, top_logprobs=0, hidden_layers=(2,), spans=((3, None),))
    )
    open_judge(folder, dtype="bfloat16")(asking("Hi."))
    assert_plain(model, asking("Hi."), *open_judge(folder)(asking("Hi.")))
    assert len(entries()) == 3


def test_each_adapter_has_its_own(tiny, open_judge, entries, assert_plain):
    base, folder = tiny
    models = {"a": adapt(base, "a"), None: base, "b": adapt(base, "b")}
    for ask in (open_judge(folder), open_judge(folder)):
        for name, model in models.items():
            assert_plain(model, asking("Hi."), *ask(asking("Hi.", adapter=name)))
    assert len(entries()) == 3


def test_another_version_of_torch_has_its_own(tiny, open_judge, entries, monkeypatch):
    open_judge(tiny[1])(asking("Hi."))
    monkeypatch.setattr("torch.__version__", "99.0.0")
    open_judge(tiny[1])(asking("Hi."))
    assert len(entries()) == 2


def test_a_judge_does_not_wait_for_another_process_that_is_writing(
    tiny, open_judge, entries, tmp_path, caplog
):
    (tmp_path / "embedded").mkdir()
    with filelock.FileLock(tmp_path / "embedded/lock"):
        unkept = open_judge(tiny[1])(asking("Hi."))
    assert (entries(), "cannot be kept" in caplog.text) == ([], False)
    assert open_judge(tiny[1])(asking("Hi.")) == unkept


def test_an_opening_that_is_too_large_for_the_memory_stops_the_run(tiny, open_judge, monkeypatch):
    def fail(*_):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr("judgekit.judges.embedded.readers.PackedReader.states_alone", fail)
    with pytest.raises(judgekit.RunStopped, match="ran out of memory"):
        open_judge(tiny[1])(asking("Hi."))


@pytest.mark.parametrize(
    ("quoted", "kept"),
    [("persona", True), ("prompt | upper", False), ("history", False), ("self.sample()", False)],
)
def test_instructions_that_quote_the_row_are_not_written_down(
    tiny, open_judge, entries, quoted, kept
):
    from judgekit.rubric.prompts import Form

    body = "{% block instructions %}" + RULES + "{{ " + quoted + " }}{% endblock %}"
    body += "{% block sample %}{{ response }}{% endblock %}"
    row = {"persona": "A clerk.", "prompt": "My code is 4821.", "response": "Thanks."}
    with judgekit.Scorer(write_rubric(body=body), judge=f"local:{tiny[1]}", store=False) as scorer:
        (case,) = next(iter(scorer.read([row]))).cases
    request = Request(messages=case.main_prompt(Form()), top_logprobs=20)
    open_judge(tiny[1])(request)
    assert bool(entries()) == kept


def test_a_persona_is_kept_only_with_a_store_and_only_for_its_owner(tiny, entries):
    body = "{% block instructions %}" + RULES + "{{ persona }}{% endblock %}"
    rubric = write_rubric(body=body + "{% block sample %}{{ response }}{% endblock %}")
    options = {"judge": f"local:{tiny[1]}", "method": "logprobs"}
    judgekit.score(rubric, {"persona": "A spy.", "response": "Hi."}, store=False, **options)
    assert entries() == []
    judgekit.score(rubric, {"persona": "A clerk.", "response": "Hi."}, **options)
    assert [entry.parent.stat().st_mode & 0o077 for entry in entries()] == [0]


def test_a_conversation_that_is_being_continued_is_not_written_down(tiny, open_judge, entries):
    open_judge(tiny[1])(asking("Hi.", top_logprobs=0), asking("Hi.", max_tokens=8))
    assert entries() == []


def test_instructions_that_differ_in_every_row_do_not_fill_the_disk(
    tiny, open_judge, entries, assert_plain
):
    from judgekit.judges.embedded.openings import MOST_OPENINGS

    requests = [asking("Hi.", f"{RULES} You are clerk {n}.") for n in range(MOST_OPENINGS + 2)]
    for request, reply in zip(requests, open_judge(tiny[1])(*requests), strict=True):
        assert_plain(tiny[0], request, reply)
    assert len(entries()) == MOST_OPENINGS
