"""From a file as people have it, through the judge, to the gate and the export."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import judgekit
from judgekit.cli.main import main
from tests.support.judges import FakeJudge, judge_server
from tests.support.server import completion

PAIR = """---
name: pair
pairwise: true
---
{% for tool in tools %}{{ tool.name }} {% endfor %}
<a>{{ response_a }}</a><b>{{ response_b }}</b> A or B?
"""
SINGLE = """---
name: single
scale: {min: 0, max: 1}
answers: {Yes: 1, No: 0}
inputs: {context: {default: null}, reference: {default: null, aliases: [ground_truth]}}
rules: {passed: score > 0.5}
---
{{ context }} <user>{{ prompt }}</user><reply>{{ response }}</reply> Good?
"""
TOOLS = [{"type": "function", "function": {"name": "cancel", "parameters": {"type": "object"}}}]


@pytest.fixture
def judge():
    """Passes every reply, and prefers the side that cancels order 12. `asked` is what it read."""
    Path("pair.jinja").write_text(PAIR)
    Path("single.jinja").write_text(SINGLE)

    def answer(body):
        run.asked.append(asked := body["messages"][-1]["content"])
        word = "Yes" if "Good?" in asked else "A" if "12" in asked.partition("<b>")[0] else "B"
        return completion(word, [{word: 1}])

    def run(line, *rows):
        Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
        named = ["in.jsonl", "--out=r.jsonl", "--judge=openai:m", f"--base-url={server.url}"]
        return command(line, *named)

    run.asked = []
    with judge_server(answer) as server:
        yield run


def command(line, *more, status=0):
    done = CliRunner().invoke(main, [*line.split(), *more])
    assert done.exit_code == status, done.output
    return done


def test_a_run_says_in_one_line_how_its_file_was_read(judge):
    row = {"user_input": "Open?", "response": "Yes.", "contexts": ["Daily."], "ground_truth": "Yes"}
    assert judge("score single.jinja", row, row | {"team": "a"}).stderr.splitlines()[0] == (
        "Read as JSON Lines, Ragas or DeepEval: prompt from 'user_input'; response from "
        "'response'; context from 'contexts'; no label; rubric inputs from 'ground_truth'. "
        "Not shown to the judge: 'team'."
    )
    line = judge("score single.jinja --var context=Closed.", row).stderr
    assert "context from --var" in line and "Not shown to the judge: 'contexts'" in line


def test_a_dry_run_shows_the_first_row_as_the_judge_gets_it(judge):
    rows = [{"instruction": "Shorten.", "input": "Long.", "output": word} for word in ("A.", "B.")]
    shown = json.loads(judge("score single.jinja --dry-run --json", *rows).stdout)["first_row"]
    assert "<reply>A.</reply>" in judge("score single.jinja --dry-run", *rows).stdout
    judge("score single.jinja", rows[0])
    assert judge.asked == [shown]


def test_a_dry_run_shows_the_question_that_decides_a_row(judge):
    row = {"criteria": "Greets the user.", "prompt": "Hello", "response": "Good day."}
    run = judge("score checklist --method logprobs --dry-run --json", row)
    assert "Greets the user." in json.loads(run.stdout)["first_row"]


def test_a_logged_error_is_unscored_and_fails_the_gate(judge):
    good = {"status_code": 200, "body": {"choices": [{"message": {"content": "At nine."}}]}}
    bad = {"status_code": 400, "body": {"error": {"message": "Too long."}}}
    cut = {"choices": [{"message": {"content": "<think>Soft or"}}]}
    replies = {"good": good, "bad": bad, "cut": cut}
    judge("score single.jinja", *({"custom_id": k, "response": v} for k, v in replies.items()))
    results = [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()]
    assert {r["id"]: r["passed"] for r in results} == {"good": True, "bad": None, "cut": None}
    assert len(judge.asked) == 1 and "<reply>At nine.</reply>" in judge.asked[0]
    assert CliRunner().invoke(main, ["gate", "r.jsonl", "--min-pass-rate=0.9"]).exit_code == 1


def cancelling(order, arguments=json.dumps):
    function = {"name": "cancel", "arguments": arguments({"order": order})}
    call = {"id": "c", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": f"Order {order} is off.", "tool_call_id": "c"},
        {"role": "assistant", "content": "Done."},
    ]


@pytest.mark.parametrize("sides", [("response_a", "response_b"), ("chosen", "rejected")])
def test_an_agents_pair_is_judged_on_its_calls_and_exported_as_it_came(judge, sides):
    asked = {"role": "user", "content": "Cancel it."}
    row = {"prompt": [asked, *cancelling(7), asked], "tools": TOOLS}
    judge("compare pair.jinja", row | dict(zip(sides, map(cancelling, (12, 21)), strict=True)))
    seen = ('cancel({"order": 12})', "[tool result] Order 21 is off.")
    assert all(text in judge.asked[0] for text in seen) and judge.asked[0].startswith("cancel")
    trl = json.loads(command("export r.jsonl --format trl").stdout)
    assert (trl["chosen"], trl["rejected"]) == (cancelling(12, dict), cancelling(21, dict))
    assert (trl["prompt"], trl["tools"]) == ([asked, *cancelling(7, dict), asked], TOOLS)
    dpo = json.loads(command("export r.jsonl --format openai-dpo").stdout)
    assert (dpo["preferred_output"], dpo["input"]["tools"]) == (cancelling(12), TOOLS)
    assert "hold tool calls" in command("export r.jsonl --format trl --plain", status=2).stderr
    golden = json.loads(command("export r.jsonl --format golden").stdout)
    judge("compare pair.jinja", golden)
    again = json.loads(command("export r.jsonl --format trl").stdout)
    assert again["chosen"] == trl["chosen"]


def test_reasoning_is_kept_from_the_judge_but_not_from_the_export(judge):
    chosen = "<think>Hm.</think>\n\n12 it is."
    judge("compare pair.jinja", {"prompt": "Which?", "chosen": chosen, "rejected": "None."})
    assert "Hm." not in "".join(judge.asked)
    assert json.loads(command("export r.jsonl --format trl --plain").stdout)["chosen"] == chosen


def test_a_pair_labelled_by_number_is_calibrated(judge):
    rows = [
        {"input": f"Q{n}", "output_1": "12" if n % 2 else "No", "output_2": "No" if n % 2 else "12"}
        | {"label": 1 if n % 2 else 2}
        for n in range(4)
    ]
    done = judge("calibrate pair.jinja --map prompt=input", *rows)
    assert "Agreement with the labels is 100%" in done.output
    assert done.stderr.count("response from 'output_1', 'output_2'; no context; label from") == 1


def test_a_trait_file_stands_for_the_trait_rubric():
    prompt = "Rate it for **smug**. A smug reply gloats.\n\nPrompt:\n{question}\n\n{answer}\n0-100?"
    Path("t.json").write_text(json.dumps({"questions": ["Why?"], "eval_prompt": prompt}))
    shown = command("rubric show t.json --response Ha").stdout
    assert "smug (A smug reply gloats.)" in shown and "0-100?" not in shown


def test_two_files_of_agents_are_compared_on_their_calls(judge):
    Path("other.jsonl").write_text(json.dumps({"prompt": "Cancel.", "response": cancelling(21)}))
    judge(
        "compare pair.jinja --against other.jsonl",
        {"prompt": "Cancel.", "response": cancelling(12)},
    )
    assert all(f"Order {order} is off." in judge.asked[0] for order in (12, 21))


def test_a_requests_field_that_the_judge_gets_is_not_said_to_be_left_out(judge):
    asked = {"contents": [{"role": "user", "parts": [{"text": "Open?"}]}], "model": "m"}
    reply = {"candidates": [{"content": {"parts": [{"text": "Until six."}]}}]}
    said = judge("score single.jinja", {"request": asked, "response": reply}).stderr
    assert "Not shown to the judge: 'model'." in " ".join(said.split())


def test_a_simulated_user_is_not_offered_as_the_assistants_persona():
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]
    row = {"scenario": "A greeting", "turns": turns, "persona": {"name": "Ann"}}
    with pytest.raises(judgekit.InputError, match="needs `persona`") as refusal:
        judgekit.score("persona-qa", [row], judge=FakeJudge(None))
    assert "--map" not in str(refusal.value)
