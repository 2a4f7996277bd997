"""A results file proves that it is whole, and holds each conversation once."""

import asyncio
import json
import random
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import jsonschema
import pytest

import judgekit
from judgekit import Results, gate
from judgekit.errors import InputError
from judgekit.results.model import result_schema
from tests.support.judges import FakeJudge, judge_server, says
from tests.support.results import make_result, write_results
from tests.support.runs import as_lines, chat, command, lines_of, rows, saved
from tests.support.server import completion

pytestmark = pytest.mark.usefixtures("judged_here")


def passes(lines):
    Path("tried.jsonl").write_text("".join(lines), encoding="utf-8")
    try:
        return gate("tried.jsonl", min_pass_rate=0).passed
    except InputError:
        return False


def shards():
    """The lines of five runs, each written in another way."""
    chats = {name: [chat(f"{name}{n}", n + 1) for n in range(3)] for name in "abcde"}
    score = "score mine.jinja --turns each"
    command(f"{score} {saved('a.jsonl', chats['a'])} --out a.out")
    command(f"{score} - --out b.out", input=as_lines(chats["b"]))
    judgekit.score("mine.jinja", chats["c"], turns="each").save("c.out")
    printed = command(f"{score} {saved('d.jsonl', chats['d'])}")
    piped = command(f"{score} -", input=as_lines(chats["e"]))
    return [
        *map(lines_of, ("a.out", "b.out", "c.out")),
        *(done.stdout.splitlines(keepends=True) for done in (printed, piped)),
    ]


def test_however_files_are_cut_joined_repeated_and_mixed_only_whole_runs_pass():
    runs, dice, outcomes = shards(), random.Random(15), []
    for _ in range(150):
        lines = []
        for run in dice.choices(runs, k=dice.randint(1, 3)):
            at = dice.randrange(len(run))
            lines += dice.choice([run, run, run, run[:at], run[at:], run[:at] + run[at + 1 :]])
        lines += dice.choices(lines, k=dice.randint(0, 3)) if lines else []
        if dice.random() < 0.5:
            dice.shuffle(lines)
        present = [run for run in runs if set(run) & set(lines)]
        whole = bool(present) and all(set(run) <= set(lines) for run in present)
        assert passes(lines) == whole
        if whole:
            assert gate("tried.jsonl", min_pass_rate=1).rows == 3 * len(present)
            assert not passes([*lines, lines[0][: dice.randrange(1, len(lines[0]) - 1)]])
        outcomes.append(whole)
    assert 30 < sum(outcomes) < 120


def test_a_stream_that_broke_off_is_not_complete():
    done = command("score mine.jinja -", 2, input=as_lines(rows(3)) + "{oops\n")
    Path("out.jsonl").write_text(done.stdout)
    assert len(lines_of("out.jsonl")) == 3
    assert "end is missing" in command("gate out.jsonl --min-pass-rate 0", 1).stdout
    assert "end is missing" in command("export out.jsonl --format csv").stderr
    assert (
        "The end of this run is missing" in judgekit.write_report("out.jsonl", "r.html").read_text()
    )


def piped_with_pauses(*chunks, interrupt=False):
    """The output of a real pipe that goes on, or closes, only once every row has its result."""
    with judge_server(lambda _: completion("80", [{"80": 1}])) as server:
        line = [sys.executable, "-m", "judgekit", "score", "mine.jinja", "-", "--judge=openai:m"]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with subprocess.Popen([*line, f"--base-url={server.url}"], text=True, **pipes) as client:
            lines = []
            for chunk in chunks:
                client.stdin.write(chunk)
                client.stdin.flush()
                lines += [client.stdout.readline() for _ in range(chunk.count('"id"'))]
            if interrupt:
                client.send_signal(signal.SIGINT)
                client.wait(60)
            client.stdin.close()
            return [*lines, *client.stdout]


def test_rows_from_a_pipe_that_closes_late_are_written_once_and_are_whole():
    lines = piped_with_pauses(as_lines(rows(2, "a")), as_lines(rows(2, "b")))
    assert [json.loads(line)["id"] for line in lines] == ["a0", "a1", "b0", "b1"]
    assert not passes(lines[:1]) and not passes(lines[:3]) and not passes(lines[1:])
    assert passes(lines)
    assert gate("tried.jsonl", min_pass_rate=0).notes == ()


def test_a_stream_that_breaks_off_after_a_pause_is_not_complete():
    lines = piped_with_pauses(as_lines(rows(2)), "{oops\n")
    assert [json.loads(line)["reason"] for line in lines] == [None, None, "not_run"]
    assert not passes(lines)
    assert "1 of 3 rows are unfinished" in gate("tried.jsonl", min_pass_rate=0).checks[0].message


def test_a_stream_that_is_interrupted_in_a_pause_is_not_complete():
    lines = piped_with_pauses(as_lines(rows(2)), interrupt=True)
    assert [json.loads(line)["reason"] for line in lines] == [None, None, "not_run"]
    assert not passes(lines)


def test_the_closing_line_of_an_earlier_release_is_no_repeat():
    place = {"id": "run", "row": 1}
    lines = [make_result(passed=True, run=place | {"rows": rows}) for rows in (None, 1)]
    report = gate(write_results(Path("old.jsonl"), lines), min_pass_rate=1)
    assert (report.passed, report.rows, report.notes) == (True, 1, ())


def test_joined_files_may_each_start_with_a_byte_order_mark():
    assert passes([text for run in shards()[:2] for text in ("\ufeff", *run)])


def test_loading_and_saving_a_cut_file_does_not_mend_it_but_a_chosen_part_can_be_gated():
    judgekit.score("mine.jinja", rows(4)).save("all.jsonl")
    assert gate(Results.load("all.jsonl")[:2], min_pass_rate=1).passed
    Path("cut.jsonl").write_text("".join(lines_of("all.jsonl")[:3]))
    Results.load("cut.jsonl").save("again.jsonl")
    for source in ("cut.jsonl", Results.load("cut.jsonl"), "again.jsonl"):
        assert "3 of the run's 4" in gate(source, min_pass_rate=0).checks[0].message


def test_of_two_joined_shards_in_the_first_format_a_cut_one_is_noticed():
    old = [make_result(f"r{n}", passed=True, run_rows=4) for n in range(8)]
    assert gate(write_results(Path("both.jsonl"), old), min_pass_rate=1).passed
    for cut in (old[:6], old[:2] * 2):
        assert not gate(write_results(Path("cut.jsonl"), cut), min_pass_rate=1).passed


def test_turns_come_back_whole_from_a_file():
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    row = chat("a", 3, label=True, topic="tea", empty=None, context="A menu.")
    row["messages"][3:3] = [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "<think>Hm.</think>Looking.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Found."},
    ]
    row["messages"].insert(0, {"role": "system", "content": "Be calm."})
    results = judgekit.score("mine.jinja", [row, chat("b", 2)], turns="each")
    results.save("out.jsonl")
    assert Results.load("out.jsonl") == results
    stored = list(map(json.loads, lines_of("out.jsonl")))
    assert [line["format_version"] for line in stored] == [2, 2, 2, 1, 2, 2, 1]
    for line in stored[2:4]:
        jsonschema.validate(line, result_schema())


def test_turns_without_their_conversation_are_left_out_and_said(caplog):
    judgekit.score("mine.jinja", [chat("a", 3)], turns="each").save("out.jsonl")
    assert not passes(lines_of("out.jsonl")[:-1])
    assert Results.load("tried.jsonl") == []
    assert "3 turns are left out" in caplog.text


def test_results_store_and_memory_grow_linearly_with_the_turns():
    class Forgetful(FakeJudge):
        async def ask(self, requests):
            await asyncio.sleep(0)
            self.requests.clear()
            return await super().ask(requests)

    def sizes(turns):
        judge, store = Forgetful(lambda _: says({"10": 1})), Path(f"{turns}.sqlite")
        row = chat("a", turns)
        for message in row["messages"]:
            message["content"] *= 8
        tracemalloc.start()
        judgekit.score("mine.jinja", [row], turns="each", judge=judge, store=store).save(
            "out.jsonl"
        )
        assert len(Results.load("out.jsonl")) == turns + 1
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return Path("out.jsonl").stat().st_size, store.stat().st_size, peak

    judgekit.score("mine.jinja", [chat("warm", 2)], turns="each")
    growth = [long / short for short, long in zip(sizes(20), sizes(80), strict=True)]
    assert max(growth) < 7  # Linear is about 4, and quadratic 16.
