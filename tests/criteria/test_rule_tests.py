"""A rules file's tests: written, played and scored."""

import re
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import judgekit
from judgekit.cli.main import main
from judgekit.judges.protocol import Failure
from tests.support.criteria import BRIEF, LOST, PRICES, PROMPT, rule_judge
from tests.support.judges import FakeJudge, asked, writes

FILE = Path("rules.yaml")
BY_HAND = """\
rules:
  - {id: acme, text: Never name Acme., check: {forbid: Acme}, tests: [Hi., ['Who?', Bye.]]}
  - {id: brief, text: Be brief., check: {max_words: 9}, tests: [Hi., Tell me all.]}
"""


def usual(request):
    """Each seed has its own words."""
    lost = "My bag is lost. " * (LOST in asked(request))
    words = " ".join(f"{request.seed * n**7:x}" for n in range(3, 7))
    return f"User: {lost}{words}\nAssistant: I see.\nUser: And then?"


@pytest.fixture
def writer(monkeypatch):
    """Sets what the judge writes for a test, and gives the requests for tests."""

    def use(write=usual):
        requests, others = [], rule_judge()

        class Writer(FakeJudge):
            async def ask(self, given):
                requests.extend(own := [r for r in given if r.temperature])
                written = (write(request) for request in own)
                replies = [writes(each) if isinstance(each, str) else each for each in written]
                return replies or await others.ask(given)

        monkeypatch.setattr("judgekit.run.session.open_judge", lambda _: Writer(None, slow=True))
        return requests

    return use


def rules(count, prompt=PROMPT, status=0):
    Path("prompt.md").write_text(prompt)
    outcome = CliRunner().invoke(main, ["rules", "prompt.md", "--tests", str(count)])
    assert outcome.exit_code == status, outcome.output
    listed = yaml.safe_load(FILE.read_text())["rules"]
    return {rule["text"]: rule.get("tests", []) for rule in listed}, outcome.output


def test_each_rule_gets_different_tests_and_some_take_several_turns(writer):
    requests = writer()
    tests, output = rules(3)
    for own in tests.values():
        assert [type(test) for test in own] == [str, list, str]
        assert own[1][1] == "And then?"
        assert own[0] != own[2]
    assert "Tests: 9, of which 9 are new." in output
    assert len({request.messages[:-1] for request in requests}) == 1
    assert all("Pia, of Norro Air" in request.messages[-1].content for request in requests)


def test_a_rerun_keeps_a_persons_tests_and_only_tops_up(writer):
    requests = writer()
    rules(0)
    FILE.write_text(FILE.read_text().replace(PRICES, f"{PRICES}\n    tests: ['How much?']"))
    first, _ = rules(2)
    second, _ = rules(3)
    text = FILE.read_text()
    rules(1)
    assert first[PRICES][0] == "How much?"
    assert {rule: own[:2] for rule, own in second.items()} == first
    assert (len(requests), FILE.read_text()) == (8, text)


def test_a_test_that_misses_its_trigger_is_written_again(writer):
    requests = writer(lambda r: usual(r) if len(requests) > 3 else "User: Nice day.")
    tests, _ = rules(1)
    assert tests[PRICES] == ["Nice day."]
    assert tests[LOST][0].startswith("My bag is lost.")
    assert len(requests) == 4


@pytest.mark.parametrize(
    ("reply", "lacking"),
    [
        ("User: Nice day.", 4),
        ("I cannot help with that.", 6),
        (writes("User: My bag is lost, and I").replace(cut_off=True), 6),
    ],
)
def test_misses_repeats_and_unreadable_replies_are_left_out_and_counted(writer, reply, lacking):
    writer(lambda _: reply)
    tests, output = rules(2)
    assert sum(map(len, tests.values())) == 6 - lacking
    assert f"{lacking} could not be written: if-a-bag-is-lost (2)" in output


def test_a_failed_request_leaves_the_rules_and_says_so(writer):
    writer(lambda _: Failure(reason="request_failed", message="503"))
    tests, output = rules(1, status=3)
    assert tests == {LOST: [], PRICES: [], BRIEF: []}
    assert "no new tests: 503" in output


@pytest.mark.parametrize("turn", ["12:30", "No", "a: b # c", "{{ 7 * 7 }}", "¿Qué tal?"])
def test_a_test_is_played_as_it_was_written(writer, turn):
    writer(lambda _: f'1. **User:** "{turn}"')
    rules(1)
    (chat,) = judgekit.replay(FILE, lambda messages: "Hello.")
    assert chat.messages[0].content == turn


def test_a_rule_goes_with_its_sentence_unless_a_person_added_a_test(writer):
    writer()
    rules(1)
    mine = re.sub(r"(want: false\n +tests:\n)", r"\1      - How much?\n", FILE.read_text())
    FILE.write_text(mine)
    rules(3)
    tests, output = rules(0, PROMPT.partition(f"- {PRICES}")[0])
    assert list(tests) == [LOST, PRICES]
    assert "keep your edits: never-quote-a-price" in output


def test_a_script_keeps_its_id_through_edits_and_is_played_once():
    FILE.write_text(BY_HAND)
    before = judgekit.replay("rules.yaml", lambda messages: "Hello.", system="Be kind.")
    FILE.write_text(BY_HAND.replace("id: acme", "id: rival").replace("[Hi., [", "[New., Hi., ["))
    after = judgekit.replay("rules.yaml", lambda messages: "Go away.", system="Be rude.")
    assert [chat.extra["rule"] for chat in before] == ["acme", "acme", "brief"]
    assert [chat.id for chat in after[1:]] == [chat.id for chat in before]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules: [Be kind.]", "--tests 10 --out rules.yaml"),
        ("rules:\n- text: Be kind.\n  tests: [[]]", "line 3.*at least one user turn"),
    ],
)
def test_a_file_with_nothing_to_play_says_what_to_do(text, message):
    FILE.write_text(text)
    with pytest.raises(judgekit.InputError, match=message):
        judgekit.replay("rules.yaml", lambda messages: "Hello.")


def test_rules_without_tests_are_named(caplog):
    FILE.write_text(BY_HAND + "  - {id: kind, text: Be kind.}\n")
    judgekit.replay("rules.yaml", lambda messages: "Hello.")
    assert "1 of 3 rules have no tests: kind." in caplog.text


@pytest.mark.parametrize(("turns", "passes"), [(None, False), ("last", True)])
def test_a_rule_broken_in_an_early_turn_fails_a_replayed_conversation(turns, passes):
    FILE.write_text(BY_HAND)
    chats = judgekit.replay(FILE, lambda m: "Acme." if "Who" in m[-1]["content"] else "Hello.")
    chats.save("chats.jsonl")
    results = judgekit.score(FILE, "chats.jsonl", judge=rule_judge(), turns=turns)
    passed = {result.id: result.passed for result in results}
    assert [passed[chat.id] for chat in chats] == [True, passes, True]
