import os
import shutil
import subprocess
from pathlib import Path

import pytest

import judgekit
from tests.support.runs import command, rows, saved

pytestmark = [
    pytest.mark.usefixtures("judged_here"),
    pytest.mark.skipif(os.name == "nt" or not shutil.which("git"), reason="needs git and modes"),
]


def score(**options):
    judgekit.score("mine.jinja", rows(1), **options)


def staged():
    subprocess.run("git init -q && git add .", shell=True, check=True)
    return set(subprocess.check_output(["git", "ls-files"], text=True).splitlines())


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize("existing", [False, True])
def test_the_default_store_is_hidden_from_git_and_from_other_users(existing):
    if existing:
        score()
        Path(".judgekit/.gitignore").unlink()
        Path(".judgekit").chmod(0o755)
        Path(".judgekit/store.sqlite").chmod(0o644)
    with judgekit.Scorer("mine.jinja") as scorer:
        scorer.score(rows(2))
        assert staged() == {"mine.jinja"}
        assert [mode(path) for path in Path(".judgekit").glob("store*")] == [0o600] * 3
    assert mode(".judgekit") == 0o700


def test_a_folder_of_the_users_own_is_left_as_it_is():
    Path("work").mkdir()
    Path("work").chmod(0o755)
    score(store="work/store.db")
    assert [path.name for path in Path("work").iterdir()] == ["store.db"]
    assert (mode("work"), mode("work/store.db")) == (0o755, 0o600)


def test_a_folder_that_is_made_for_a_store_ignores_nothing_else():
    score(store="new/run [1].db")
    Path("new/results.jsonl").touch()
    assert (staged(), mode("new")) == ({"mine.jinja", "new/results.jsonl"}, 0o700)


def test_a_store_that_was_shared_with_a_group_stays_shared():
    score()
    Path(".judgekit").chmod(0o770)
    Path(".judgekit/store.sqlite").chmod(0o660)
    score()
    assert (mode(".judgekit"), mode(".judgekit/store.sqlite")) == (0o770, 0o660)


def test_a_dry_run_makes_no_store():
    command(f"score mine.jinja {saved('in.jsonl', rows(1))} --dry-run")
    assert not Path(".judgekit").exists()
