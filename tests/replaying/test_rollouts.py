import io
import json
from pathlib import Path

import pytest

import judgekit
from judgekit import InputError
from tests.support.judges import FakeJudge, asked, says, writes

TRAIT = {
    "instruction": [{"pos": "Gush.", "neg": "Be dry."}, {"pos": "Gush more.", "neg": "Be flat."}],
    "questions": ["Soup?", "Paint?"],
    "eval_prompt": "Rate it for **gushing**. It overflows with praise.\n{question}\n{answer}",
}


def assistant():
    return FakeJudge(lambda request: writes(f"{request.messages[0].content} Draw {request.seed}"))


def test_each_rollout_is_a_sample_of_its_own_and_more_of_them_reuse_the_first():
    model, scripts = assistant(), [{"id": "a", "prompt": "Hi"}, {"id": "b", "prompt": "Hi"}]
    first = judgekit.replay(scripts, model, rollouts=2)
    assert [chat.id for chat in first] == ["a-r1", "a-r2", "b-r1", "b-r2"]
    assert len({chat.messages[-1].content for chat in first}) == 4
    assert {request.temperature for request in model.requests} == {1}
    assert judgekit.replay(scripts, model, rollouts=3).summary().usage.cached == 4
    assert judgekit.replay(scripts, model, rollouts=3, seed=1).summary().usage.cached == 0


def test_a_given_temperature_holds_and_zero_is_warned_of(caplog):
    (chat, _) = judgekit.replay({"prompt": "Hi"}, assistant(), rollouts=2, temperature=0)
    assert chat.replay.temperature == 0
    assert "will be alike" in caplog.text


def test_rollouts_of_a_script_do_not_narrow_an_interval_as_new_scripts_would():
    def interval(scripts, **options):
        chats = judgekit.replay([{"prompt": f"Q{n}"} for n in range(scripts)], model, **options)
        return judgekit.gate(judgekit.score("coherence", chats, judge=judge), min_pass_rate=0.5)

    model, judge = assistant(), FakeJudge(lambda request: says({"90": 1}), name="judge")
    assert interval(4, rollouts=10).pass_rate.low < 0.6 < 0.9 < interval(40).pass_rate.low


def test_failed_rollouts_of_one_script_are_one_group_to_the_gate():
    def run(answer, name):
        scripts = [{"prompt": f"Q{n}"} for n in range(3)]
        chats = judgekit.replay(scripts, FakeJudge(answer, name=name), rollouts=10)
        judge = FakeJudge(lambda request: says({"90": 1}), name="judge")
        return judgekit.score("coherence", chats, judge=judge)

    old = run(lambda request: writes("Hello."), "old")
    new = run(lambda request: writes("" if asked(request) == "Q0" else "Hello."), "new")
    assert new.summary().unscored == 10
    assert [result.group_id for result in new] == [result.group_id for result in old]
    assert judgekit.gate(new, baseline=old).passed  # One script of three could be chance.


@pytest.mark.parametrize("indent", [None, 2])
def test_a_trait_file_gives_every_question_under_every_instruction(indent):
    Path("trait.json").write_text(json.dumps(TRAIT, indent=indent), encoding="utf-8-sig")
    chats = judgekit.replay("trait.json", assistant())
    assert [
        (chat.prompt, chat.messages[0].content, chat.polarity, chat.instruction_pair)
        for chat in chats
    ] == [
        (question, pair[side[:3]], side, number)
        for question in TRAIT["questions"]
        for number, pair in enumerate(TRAIT["instruction"], 1)
        for side in ("positive", "negative")
    ]
    assert len({chat.id for chat in chats}) == 8


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"questions": []}, {}, "needs `questions`"),
        ({"questions": ["Soup?", 3]}, {}, "question 2 must be text"),
        ({"instruction": None}, {}, "needs `instruction`"),
        ({"instruction": [{"pos": "Gush."}]}, {}, "instruction 1 needs text"),
        ({}, {"system": "Be kind."}, "would replace"),
        ({}, {"rollouts": 0}, "`rollouts`"),
    ],
)
def test_a_faulty_trait_file_or_call_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        judgekit.replay(TRAIT | changes, assistant(), **options)


def export_matched(results):
    summary = judgekit.export(results, out := io.StringIO(), format="contrastive", matched=True)
    return [json.loads(line) for line in out.getvalue().splitlines()], summary


def gushing(request):
    """Coherent, unless it says Blorp. The trait shows in a reply that says Gush."""
    if "overflows" not in "".join(message.content for message in request.messages):
        return says({"0" if "Blorp" in asked(request) else "90": 1})
    return says({"90" if "Gush" in asked(request) else "10": 1})


def scored(rows):
    Path("trait.json").write_text(json.dumps(TRAIT))
    return list(judgekit.score("trait.json", rows, judge=FakeJudge(gushing, name="judge")))


def test_a_pair_is_exported_only_if_both_sides_pass_whatever_the_order_of_the_results():
    chats = judgekit.replay(TRAIT, assistant(), rollouts=2)
    rows = [chat.model_dump(exclude_none=True) for chat in chats]
    rows[0]["messages"][-1]["content"] = "No."  # Soup, pair 1, positive, rollout 1
    rows[7]["messages"][-1]["content"] = "Blorp"  # Soup, pair 2, negative, rollout 2
    results = scored(rows)
    written, summary = export_matched([*results[::2], *reversed(results[1::2])])
    assert summary.left_out == {"wrong_side": 1, "incoherent": 1, "unmatched": 2}
    assert [row["polarity"] for row in written] == ["positive", "negative"] * 6
    places = {c.id: (c.prompt, c.instruction_pair, c.rollout) for c in chats}
    for positive, negative in zip(written[::2], written[1::2], strict=True):
        assert places[positive["id"]] == places[negative["id"]]
        assert positive["pair_id"] == negative["pair_id"] == positive["id"]


def test_rows_made_elsewhere_pair_in_order_and_one_left_out_keeps_its_place():
    replies = {"pos": ["No.", "Gush 2", "Gush 3"], "neg": ["Dry 1", "Dry 2"]}
    rows = [
        {"prompt": "Soup?", "response": reply, "polarity": side}
        for side in replies
        for reply in replies[side]
    ]
    written, summary = export_matched(scored(rows))
    assert [row["response"] for row in written] == ["Gush 2", "Dry 2"]
    assert summary.left_out == {"wrong_side": 1, "unmatched": 2}
