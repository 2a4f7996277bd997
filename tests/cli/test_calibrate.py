import json
import re
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from judgekit.cli.main import main
from judgekit.files import bundled
from tests.support.golden import golden_rows, write_rows
from tests.support.judges import judge_server
from tests.support.rubrics import write_rubric
from tests.support.server import completion


def calibrate(tmp_path, rows, *options):
    write_rows(tmp_path / "g.jsonl", rows)
    arguments = ["calibrate", "trait", "g.jsonl", "--scores", "stored", *options]
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize(
    ("count", "skill", "status", "opening"),
    [(100, 3, 0, "The judge is fit"), (200, 0, 1, "The judge is unfit"), (20, 2, 0, "Too few")],
)
def test_the_finding_comes_first_and_sets_the_exit_status(tmp_path, count, skill, status, opening):
    done = calibrate(tmp_path, golden_rows(count, skill))
    assert (done.exit_code, done.stdout[: len(opening)]) == (status, opening)


def test_the_printed_json_is_the_saved_file_and_fits_the_schema(tmp_path):
    done = calibrate(
        tmp_path, golden_rows(), "--json", "--out", "c.json", "--target-agreement", ".8"
    )
    saved = json.loads((tmp_path / "c.json").read_text())
    assert json.loads(done.stdout) == saved
    schema = json.loads((bundled("schemas") / "calibration.schema.json").read_text())
    jsonschema.validate(saved, schema)


def test_every_section_prints_and_a_rows_text_stays_text(tmp_path):
    rows = [
        row | {"response": "[red]\x1b[2J" + row["response"], "other": n % 7}
        for n, row in enumerate(golden_rows(200, 2))
    ]
    rows[150:] = [row | {"label": None} for row in rows[150:]]
    shown = calibrate(tmp_path, rows, "--scores", "other", "--target-agreement", "0.8").stdout
    for part in ("Side by side", "Violations caught", "can go", "Pass rate, corrected", "[red]"):
        assert part in shown
    assert "\x1b" not in shown


def test_figures_that_nobody_asked_for_are_left_to_the_report(tmp_path):
    shown = calibrate(tmp_path, golden_rows(100, 2), "--out", "c.json").stdout
    titles = [part.partition("\n")[0] for part in shown.split("\n\n")[1:-1]]
    assert titles == ["Threshold", "Worst disagreements"]
    assert CliRunner().invoke(main, ["report", "c.json", "--out", "r.html"]).exit_code == 0
    for part in ("kappa", "Another 100 labels"):
        assert part in (tmp_path / "r.html").read_text(encoding="utf-8")
        assert part not in shown
    assert "whatever their score" not in shown  # No row was vetoed.
    assert shown.endswith("judgekit report c.json\n")


@pytest.mark.parametrize("skill", [0, 2, 4])
def test_no_word_needs_the_glossary(tmp_path, skill):
    glossary = (Path(__file__).parents[2] / "docs/glossary.md").read_text(encoding="utf-8")
    words = re.findall(r"^\| ([\w -]+) \|", glossary.lower(), re.MULTILINE)[1:]
    done = calibrate(tmp_path, golden_rows(60, skill), "--target-agreement", "0.8")
    shown = " ".join(done.stdout.lower().split())
    assert "veto" in words
    assert [word for word in words if re.search(rf"\b{word}", shown)] == []
    assert "save it with --out" in shown


def test_a_served_judge_is_calibrated_and_then_escalates_what_it_is_unsure_of(tmp_path):
    def answer(body):
        worth = ["50", *re.findall(r"worth (\d+)", body["messages"][-1]["content"])][-1]
        return completion(worth, [{worth: 1}])

    write_rubric()
    write_rows(tmp_path / "g.jsonl", golden_rows(20, 6))
    with judge_server(answer) as server:
        for line in (
            "calibrate mine.jinja g.jsonl --audit --target-agreement 0.9 --out c.json",
            "score mine.jinja g.jsonl --calibration c.json --escalate-to openai:big --out r.jsonl",
        ):
            judge = ["--judge", "openai:small", "--base-url", server.url]
            done = CliRunner().invoke(main, [*line.split(), *judge])
            assert done.exit_code == 0, done.output
    first = json.loads((tmp_path / "r.jsonl").read_text().splitlines()[0])
    assert [vote["name"] for vote in first["votes"]] == ["openai:small", "openai:big"]
