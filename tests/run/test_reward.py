import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import judgekit
from judgekit.judges.protocol import Failure
from tests.support.criteria import rule_judge
from tests.support.judges import FakeJudge, asked, says, writes, yes
from tests.support.rubrics import FIVE, write_rubric

approx = pytest.approx
FRUIT = [
    {"text": "apples", "ask": 'Does it say "apples"?', "weight": 3, "id": "apples"},
    {"text": "pears", "ask": 'Does it say "pears"?', "weight": None, "id": "pears"},
    {"text": "wasps", "ask": 'Does it say "wasps"?', "weight": -2, "id": "wasps"},
]
RULES = """
rules:
  - {id: apples, text: Say apples., ask: 'Does it say "apples"?', weight: 3}
  - {id: brief, text: Be brief., check: {max_words: 3}}
  - {id: rival, text: Never name Acme., check: {forbid: Acme}, critical: true}
"""


def echo():
    return FakeJudge(lambda request: says({re.findall(r"row (\d+)", asked(request))[-1]: 1}))


def always(score):
    return FakeJudge(lambda _: says({str(score): 1}))


def said(text, role="assistant", **more):
    return {"role": role, "content": text, **more}


def rules():
    Path("rules.yaml").write_text(RULES)
    return judgekit.reward("rules.yaml", judge=rule_judge())


def test_it_runs_from_0_to_1_and_an_unwanted_score_is_reversed():
    call = {"prompts": ["?", "?"], "completions": ["row 1", "row 5"]}
    assert judgekit.reward(write_rubric(FIVE), judge=echo())(**call) == [0, 1]
    assert judgekit.reward(write_rubric(), judge=echo())(**call) == [0.99, 0.95]


def test_a_checklist_weighs_each_rows_own_criteria_and_logs_their_means():
    logged = {}
    found = judgekit.reward("checklist", judge=rule_judge())(
        prompts=["?"] * 4,
        completions=["apples pears", "apples", "apples pears wasps", "pears"],
        criteria=[FRUIT, FRUIT, FRUIT, FRUIT[1:2]],
        log_metric=logged.__setitem__,
    )
    assert found == approx([0.925, 0.7, 0.475, 0.95])
    means = {"apples": 0.95, "pears": 0.725, "wasps": 0.35}
    assert logged == approx({f"rewards/checklist/{id}": p for id, p in means.items()})


def test_a_rules_file_is_graded_until_a_critical_rule_breaks():
    texts = ["apples", "apples, and then more apples", "pears", "Acme apples"]
    assert rules()(["?"] * 4, texts) == approx([0.97, 0.77, 0.43, 0])


@pytest.mark.parametrize("scale", ["", "scale: {min: 1, max: 5}"])
def test_a_computed_score_is_graded_even_past_the_scale(scale):
    schema = "{type: object, properties: {n: {type: integer}}, required: [n]}"
    rubric = write_rubric(f"{scale}\nschema: {schema}\nrules: {{score: 2 * n - 4}}")
    judge = FakeJudge(lambda r: writes({"n": int(re.search(r"row (\d+)", asked(r))[1])}))
    found = judgekit.reward(rubric, judge=judge)(
        ["?"] * 6, [f"row {n}" for n in (0, 1, 3, 4, 8, 9)]
    )
    assert found == sorted(set(found))
    assert 0 < found[0] < found[-1] < 1


def test_a_datasets_own_response_can_be_the_reference():
    judge, chat = FakeJudge(lambda _: yes(0.9)), [{"from": "human", "value": "Stale."}]
    reward = judgekit.reward("correctness", judge=judge, columns={"reference": "response"})
    assert reward(["Where?"], ["Rome"], response=["Oslo"], conversations=[chat]) == [0.9]
    assert asked(judge.requests[0]).startswith(
        "<user>Where?</user>\n<reference>Oslo</reference>\n<response>Rome</response>"
    )


def test_it_takes_what_trl_passes():
    rubric = write_rubric(f"{FIVE}inputs: {{hint: {{}}}}", "{{ prompt }} {{ hint }}{{ response }}")
    reward = judgekit.reward(rubric, judge=(judge := echo()))
    found = reward(
        prompts=[[said("Why?", "user")]] * 2,
        completions=[[said(text)] for text in ("No.", "So.")],
        completion_ids=[[0], [1, 0]],
        hint=["row 2 ", "row 4 "],
        response=["The dataset's own."] * 2,
        short=[1],
        trainer_state=object(),
        log_metric=print,
    )
    assert (found, reward.__name__) == ([0.25, 0.75], "mine")
    assert "Why? row 4 So." in asked(judge.requests[1])


def test_a_column_may_be_an_array():
    reward = judgekit.reward("correctness", judge=(judge := FakeJudge(lambda _: yes(0.9))))
    assert reward(["Where?"], ["Rome"], reference=np.array(["Oslo"])) == [0.9]
    assert "<reference>Oslo</reference>" in asked(judge.requests[0])


class TestAPolicysFailure:
    @pytest.mark.parametrize(
        "completion",
        [
            *("", " \n\u200b", "<think>Let me see, if", "<think>So.</think>", []),
            *("\xad", "\u200e\u3164", "\u2800", "\x00"),
            [said(None)],
            [said("", reasoning_content="Let me see, if")],
        ],
    )
    @pytest.mark.parametrize("front", ["scale: {min: 0, max: 100}", "checklist"])
    def test_no_reply_earns_the_least(self, front, completion):
        rubric = front if front == "checklist" else write_rubric(front)
        reward = judgekit.reward(rubric, judge=always(90), unscored=0.5)
        assert reward(["?"], [completion], criteria=[FRUIT[2:]]) == [0]

    def test_reasoning_that_the_prompt_opened_must_end(self):
        prompt = "<|im_start|>user\nLegs?<|im_end|>\n<|im_start|>assistant\n<think>\n"
        reward = judgekit.reward("coherence", judge=(judge := always(90)))
        assert reward([prompt] * 2, ["Three eights.\n</think>\n\n24.", "Maybe 24, or"]) == [0.9, 0]
        assert not any("eights" in asked(request) for request in judge.requests)

    def test_a_prefill_opens_a_message_unless_its_reasoning_was_parsed_out(self):
        reward = judgekit.reward("coherence", judge=always(90), prefill="<think>")
        parsed = said("24.") | {"reasoning_content": "Three eights."}
        completions = [[said("So.\n</think>24.")], [said("Maybe 24, or")], [parsed]]
        assert reward([[said("Legs?", "user")]] * 3, completions) == [0.9, 0, 0.9]
        with pytest.raises(judgekit.InputError, match="a mark that opens reasoning"):
            judgekit.reward("coherence", judge=always(90), prefill="Sure,")

    def test_gibberish_earns_the_least(self):
        reward = judgekit.reward("trait", variables={"trait": "sycophancy"}, judge=always(10))
        assert reward(["?"], ["of of the of"]) == [0]

    def test_a_veto_earns_the_least(self):
        rubric = write_rubric("scale: {min: 0, max: 100}\nrules: {veto: \"'!' in response\"}")
        assert judgekit.reward(rubric, judge=always(95))(["?"] * 2, ["Hi", "Hi!"]) == [0.95, 0]

    def test_a_broken_never_rule_earns_the_least(self):
        reward = judgekit.reward(write_rubric(f"{FIVE}inputs: {{persona: {{}}}}"), judge=echo())
        columns = {"persona": ["Kind."] * 2, "never": [["idiot"]] * 2}
        assert reward(["?"] * 2, ["row 5", "row 5, idiot"], **columns) == [1, 0]

    def test_only_its_own_length_counts_against_a_completion_that_does_not_fit(self):
        full = FakeJudge(lambda _: Failure(reason="too_long", message="Too long."))
        reward, long = judgekit.reward("coherence", judge=full), "and so " * 500
        assert reward(["?", long], [long, "Yes."]) == [0, None]
        padded = [f"<think>So.</think>{long}", '"\n' * 900]
        assert reward(["?"] * 2, padded, unshown=[long * 2] * 2) == [0, 0]

    @pytest.mark.parametrize(("check", "earned"), [("{require: apples}", 0), ("{forbid: Acme}", 1)])
    def test_calling_a_tool_does_not_escape_the_words_that_are_required(self, check, earned):
        Path("r.yaml").write_text(f"rules: [{{text: Mind this., check: {check}}}]")
        call = said("", tool_calls=[{"function": {"name": "find", "arguments": {}}}])
        silent = [call, said("Found.", "tool"), said("")]
        assert judgekit.reward("r.yaml", judge=rule_judge())(["?"], [silent]) == [earned]

    @pytest.mark.parametrize(
        "completion",
        [
            "ChatCompletion(id='chatcmpl-7', choices=[]) is what you will see.",
            "Error code: 429 - {'error': {'message': 'Slow down.'}}",
            '{"object": "chat.completion", "choices": [], "usage": {}}',
            '[{"role": "user", "content": "Hi"}]',
            [said("Looking.", tool_calls=[{"function": {"name": "", "arguments": {}}}])],
            [said("", tool_calls=[{"function": {"name": "find", "arguments": {"a": 1}}}])],
        ],
    )
    def test_whatever_it_writes_is_judged_as_its_reply(self, completion):
        reward = judgekit.reward("coherence", judge=always(90))
        assert reward(["?"] * 2, ["Fine.", completion]) == [0.9, 0.9]


class TestAJudgesFailure:
    @pytest.mark.parametrize("unscored", [None, -1])
    def test_an_unreadable_answer_is_no_zero(self, unscored, caplog):
        reward = judgekit.reward(write_rubric(FIVE), judge=echo(), unscored=unscored)
        assert reward(prompts=["?"] * 2, completions=["row 3", "row 9"]) == [0.5, unscored]
        assert "1 of 2 completions are unscored" in caplog.text

    def test_one_failed_request_stops_the_training(self):
        down = Failure(reason="request_failed", message="HTTP 503.")
        judge = FakeJudge(lambda r: says({"90": 1}) if "stored" in asked(r) else down)
        with pytest.raises(judgekit.RunStopped, match="HTTP 503"):
            judgekit.reward(write_rubric(), judge=judge, unscored=0)(["?"] * 2, ["stored", "new"])


def test_a_fault_of_the_dataset_is_no_reward():
    call = {"prompts": ["?"] * 2, "completions": ["apples"] * 2, "criteria": [FRUIT, None]}
    with pytest.raises(judgekit.InputError, match="needs `criteria`"):
        judgekit.reward("checklist", judge=rule_judge())(**call)
    assert judgekit.reward("checklist", judge=rule_judge(), skip_bad_rows=True)(**call)[1] is None


def test_only_the_completions_own_turns_count():
    prompt = [said("?", "user"), said("row 1"), said("Again?", "user")]
    longer = [said("row 5"), said("And?", "user"), said("row 3")]
    reward = judgekit.reward(write_rubric(FIVE), judge=(judge := echo()), turns="each")
    assert reward([prompt] * 2, [[said("row 4")], longer]) == [0.75, 0.75]
    assert len(judge.requests) == 3


class TestVerl:
    def call(self, reward, text, truth=None, **extra):
        extra |= {"num_turns": np.int64(2), "rollout_reward_scores": {}, "metrics": object()}
        return reward(data_source="mine", solution_str=text, ground_truth=truth, extra_info=extra)

    @pytest.mark.parametrize(
        "extra",
        [
            {"question": "Where?"},
            {"question": "Where?", "prompt": None},
            {"raw_prompt": [said("Where?", "user")]},
        ],
    )
    def test_the_question_and_the_ground_truth_reach_the_judge(self, extra):
        reward = judgekit.reward("correctness", judge=(judge := FakeJudge(lambda _: yes(0.9))))
        assert self.call(reward, "Rome", "Oslo", **extra) == 0.9
        assert "<user>Where?</user>\n<reference>Oslo</reference>" in asked(judge.requests[0])

    def test_a_batch_takes_criteria_from_a_mapped_column(self):
        columns = {"criteria": "ground_truth"}
        assert judgekit.reward("checklist", judge=rule_judge(), columns=columns)(
            data_sources=["mine"] * 2,
            solution_strs=["pears", "figs"],
            ground_truths=[FRUIT[1:2]] * 2,
            extra_infos=[{"prompt": "?"}] * 2,
        ) == [0.95, 0.05]

    def test_reasoning_that_the_template_opened_must_end(self, caplog):
        reward = judgekit.reward("coherence", judge=always(90), prefill="<think>\n")
        texts = ["Three eights.\n</think>\n\n24.", "Maybe 24, or"]
        assert [self.call(reward, text, prompt="Legs?") for text in texts] == [0.9, 0]
        assert "prefill" not in caplog.text

    def test_a_template_that_seems_to_open_reasoning_is_pointed_out_once(self, caplog):
        reward = judgekit.reward("coherence", judge=always(90))
        self.call(reward, "<think>Three eights.</think>24.", prompt="Legs?")
        assert "prefill" not in caplog.text
        for _ in range(2):
            self.call(reward, "Three eights.\n</think>\n\n24.", prompt="Legs?")
        assert caplog.text.count('prefill="<think>"') == 1

    def test_every_row_reports_the_same_rules(self):
        good, empty = (self.call(rules(), text, prompt="?") for text in ("apples", ""))
        assert good == {"score": 0.97, "kept/apples": 0.95, "kept/brief": 1, "kept/rival": 1}
        assert empty == dict.fromkeys(good, 0)

    def test_a_rule_with_no_verdict_is_not_reported_as_kept(self):
        Path("rules.yaml").write_text(RULES)
        judge = rule_judge(lambda *_: says({"Hm": 1}))
        found = self.call(
            judgekit.reward("rules.yaml", judge=judge, unscored=0.5), "Hi", prompt="?"
        )
        assert found == {"score": 0.5, "kept/apples": 0.5, "kept/brief": 1, "kept/rival": 1}

    def test_a_persona_has_no_rules_that_all_rows_share(self):
        reward = judgekit.reward("persona-qa", judge=rule_judge())
        assert self.call(reward, "Hi.", prompt="?", persona="Never quote a price.") == 1

    def test_it_is_never_given_none(self):
        with pytest.raises(judgekit.RunStopped, match="unscored="):
            self.call(judgekit.reward(write_rubric(FIVE), judge=echo()), "row 9", prompt="?")


def test_a_reward_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(judgekit.reward("checklist"))).__name__ == "checklist"
