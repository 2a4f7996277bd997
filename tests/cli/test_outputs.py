"""No output costs the user a file, and a failure to write names its cause."""

import errno
import gzip
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import judgekit
from judgekit.errors import InputError
from judgekit.results.labels import PersonLabel, save_label
from tests.support.runs import as_lines, command, rows, saved

SCORE = "score mine.jinja in.jsonl"


@pytest.fixture(autouse=True)
def scored(judged_here):
    saved("in.jsonl", rows(3))
    command(f"{SCORE} --out out.jsonl")


def test_the_file_behind_stdin_is_never_replaced():
    kept = os.dup(0)
    try:
        with Path("in.jsonl").open() as file:
            os.dup2(file.fileno(), 0)
        with pytest.raises(InputError, match="is an input"):
            judgekit.Results.load("out.jsonl").save("in.jsonl")
        command("score mine.jinja - --out in.jsonl", 2)
    finally:
        os.dup2(kept, 0)
        os.close(kept)
    assert Path("in.jsonl").read_text() == as_lines(rows(3))


def test_nor_is_a_file_that_is_piped_in():
    done = command("score mine.jinja - --out in.jsonl", 2, input=as_lines(rows(3)[1:]))
    assert "is an input" in done.stderr
    assert Path("in.jsonl").read_text() == as_lines(rows(3))
    command("score mine.jinja - --out out.jsonl", input=as_lines(rows(3)))


@pytest.mark.parametrize("target", ["other.labels.jsonl", ".judgekit/store.sqlite"])
@pytest.mark.parametrize(
    "line",
    [
        f"{SCORE} --store s.sqlite --out",
        "gate out.jsonl --min-pass-rate 1 --out",
        "gate out.jsonl --min-pass-rate 1 --junit",
        "export out.jsonl --format csv --out",
        "report out.jsonl --out",
    ],
)
def test_no_command_replaces_labels_or_a_store(line, target):
    label = PersonLabel(reviewer="me", id="r0", subject="s", label=True, drawn="random")
    save_label("other.jsonl", label)
    before = Path(target).read_bytes()
    assert "would be overwritten" in command(f"{line} {target}", 2).stderr
    assert Path(target).read_bytes() == before


PAYING = [
    "replay --assistant openai:m",
    "consensus c.toml --quick --embedder none",
    "rules SOUL.md --judge openai:m",
    f"{SCORE} --judge openai:m",
    "calibrate mine.jinja in.jsonl --judge openai:m",
]


@pytest.fixture
def refused_unpaid(monkeypatch):
    Path("SOUL.md").write_text("Be kind.")
    Path("c.toml").write_text('model = "openai:m"\n[conditions.a]\nsystem = "@SOUL.md"')
    monkeypatch.setattr("judgekit.run.session.open_judge", lambda _: pytest.fail("It got to pay."))
    return lambda line: command(line, 2).stderr


@pytest.mark.parametrize("line", PAYING)
def test_an_output_below_a_file_is_refused_before_anything_is_paid_for(line, refused_unpaid):
    assert "Cannot write in.jsonl/x.yaml" in refused_unpaid(f"{line} --out in.jsonl/x.yaml")


@pytest.mark.parametrize("line", PAYING)
def test_so_is_one_in_a_folder_that_takes_no_file(line, refused_unpaid, monkeypatch):
    def read_only(*_, **__):  # Permissions would not stop root.
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("judgekit.files.TemporaryFile", read_only)
    assert "Read-only file system" in refused_unpaid(f"{line} --out new/x.yaml")
    assert not Path("new").exists()


def test_so_is_an_input_that_only_a_config_names(refused_unpaid):
    assert "is an input" in refused_unpaid(f"{PAYING[1]} --out SOUL.md")


def test_so_is_the_file_of_the_assistants_function():
    Path("bot.py").write_text("def reply(messages):\n    open('asked', 'w').close()\n")
    assert "is an input" in command("replay --assistant bot.py:reply --out bot.py", 2).stderr
    assert not Path("asked").exists()


def test_two_outputs_cannot_share_a_file():
    command("gate out.jsonl --min-pass-rate 1 --junit x --markdown ./x", 2)
    assert not Path("x").exists()


def test_a_gz_name_is_compressed_and_can_be_read_back():
    command(f"{SCORE} --out out.jsonl.gz")
    packed = Path("out.jsonl.gz").read_bytes()
    assert gzip.decompress(packed).count(b"\n") == 3
    command("gate out.jsonl.gz --min-pass-rate 1")
    command("report out.jsonl.gz --out r.html")
    Path("cut.jsonl.gz").write_bytes(packed[:-9])
    assert "cut short" in command("gate cut.jsonl.gz --min-pass-rate 1", 2).stderr
    Path("out.jsonl").rename("plain.jsonl.gz")  # As release 0.1.0 wrote it.
    command("gate plain.jsonl.gz --min-pass-rate 1")


def test_a_private_file_stays_private():
    Path("out.jsonl").chmod(0o600)
    command(f"{SCORE} --out out.jsonl")
    assert Path("out.jsonl").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_stdout_is_a_plain_error():
    line = [sys.executable, "-m", "judgekit", "export", "out.jsonl", "--format", "csv"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 3
    assert done.stderr.endswith("Cannot write the output: No space left on device.\n")


def test_escape_codes_in_an_error_are_shown_as_text():
    saved("odd.jsonl", [{"id": "a", "prompt": "Hi", "\x1b]0;x\x07\x9b": "Fine."}])
    errors = command("score mine.jinja odd.jsonl", 2, color=True).stderr
    assert "]0;x" in errors
    assert not {"\x1b", "\x07", "\x9b"} & set(errors)
    assert str(InputError("Row \x1b[2J")) == "Row \\x1b[2J"


@pytest.mark.parametrize("part", ["header", "pages", "reply"])
def test_a_damaged_store_is_called_damaged(part):
    store = Path(".judgekit/store.sqlite")
    if part == "reply":
        with closing(sqlite3.connect(store)) as db, db:
            db.execute("UPDATE replies SET reply = substr(reply, 1, 9)")
    else:
        sound = store.read_bytes()[: 4096 if part == "pages" else 0]
        store.write_bytes(sound.ljust(store.stat().st_size, b"x"))
    errors = command(SCORE, 2 if part == "header" else 3).stderr
    assert "is damaged" in errors
    assert "disk full" not in errors
