import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from judgekit import InputError, RunStopped
from judgekit.store import sqlite
from judgekit.store.sqlite import Store


def run_sql(sql):
    with closing(sqlite3.connect("store.db")) as db:
        db.execute(sql)


def test_replies_outlive_the_run():
    with closing(Store("store.db")) as store:
        store.add_reply("key", "judge", "reply")
    with closing(Store("store.db")) as store:
        assert (store.reply("key"), store.reply("other")) == ("reply", None)


def test_a_new_migration_runs_once_and_keeps_the_data(monkeypatch):
    with closing(Store("store.db")) as store:
        store.add_reply("key", "judge", "reply")
    monkeypatch.setitem(sqlite.MIGRATIONS, "later", ("CREATE TABLE later (x)",))
    for _ in range(2):
        with closing(Store("store.db")) as store:
            assert store.reply("key") == "reply"
    run_sql("SELECT * FROM later")


def test_a_newer_store_is_refused():
    Store("store.db").close()
    run_sql("PRAGMA user_version = 999")
    with pytest.raises(InputError, match="newer judgekit"):
        Store("store.db")


@pytest.mark.parametrize(
    "make", [lambda: run_sql("CREATE TABLE t (x)"), lambda: Path("store.db").write_text("x" * 200)]
)
def test_someone_else_s_file_is_left_alone(make):
    make()
    before = Path("store.db").read_bytes()
    with pytest.raises(InputError):
        Store("store.db")
    assert Path("store.db").read_bytes() == before


def test_runs_that_start_together_share_a_store():
    def write(run):
        with closing(Store("store.db")) as store:
            for n in range(50):
                store.add_reply(f"{run}-{n}", "judge", "reply")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    with closing(Store("store.db")) as store:
        assert all(store.reply(f"{run}-49") for run in range(4))


def test_a_full_disk_stops_the_run_and_keeps_what_was_stored():
    with closing(Store("store.db")) as store:
        store.add_reply("key", "judge", "reply")
        store.execute("PRAGMA max_page_count = 1")
        with pytest.raises(RunStopped, match="full"):
            store.add_reply("big", "judge", "x" * 100_000)
        assert store.reply("key") == "reply"
