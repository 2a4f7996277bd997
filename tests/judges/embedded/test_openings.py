import pytest

from judgekit.judges.protocol import Request

pytestmark = pytest.mark.model

RULES = "Rate the kindness of the reply, as the examples do. " * 12


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGEKIT_CACHE_DIR", str(tmp_path))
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
    open_judge(folder)(asking("Hi.", max_tokens=0, top_logprobs=0, hidden_layers=(2,)))
    open_judge(folder, dtype="bfloat16")(asking("Hi."))
    assert_plain(model, asking("Hi."), *open_judge(folder)(asking("Hi.")))
    assert len(entries()) == 3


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
