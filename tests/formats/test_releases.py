"""What each release wrote must still open whole, and mean the same."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

import judgekit
from judgekit.calibration.apply import apply_calibration
from judgekit.calibration.model import load_calibration
from judgekit.files import bundled
from judgekit.judges.protocol import Reply
from judgekit.replaying.consensus.model import load_consensus
from judgekit.results.ratings import load_labels
from judgekit.store.sqlite import Store
from tests.formats.jobs import SERVERS, by_rules, calibrated, fingerprint, run_jobs
from tests.formats.judges import stored_judge, teachable_judge
from tests.formats.write_fixtures import RELEASES, write_fixtures
from tests.support.criteria import rule_judge
from tests.support.results import with_labels
from tests.support.runs import command

BEFORE_RULES = ("0.1.0", "0.2.0")
RESULTS = ("turns", "written", "sampled", "digits", "compared", "plain", "taught")


@pytest.fixture(autouse=True, params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request, tmp_path):
    """A copy is the working folder, since opening a store may migrate it."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return request.param.name


def lost(raw, now, path=""):
    """The paths at which `now` lacks or changes something of `raw`. It may hold more keys."""
    if isinstance(raw, dict) and isinstance(now, dict):
        found = (lost(raw[k], now[k], f"{path}.{k}") if k in now else [f"{path}.{k}"] for k in raw)
    elif isinstance(raw, list) and isinstance(now, list) and len(raw) == len(now):
        found = (lost(old, now[n], f"{path}.{n}") for n, old in enumerate(raw))
    else:
        return [] if raw == now else [path]
    return [each for paths in found for each in paths]


def dumped(values):
    return [value.model_dump(mode="json") for value in values]


def lines(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def unpacked(rows):
    """Without what only says where a line lies in its file, or is held by a turn's roll-up."""
    for row in rows:
        row = {key: value for key, value in row.items() if key != "run"}
        if shared := row.pop("shared", None):
            del row["format_version"]
            held = ("messages", *shared["fields"])
            row["sample"] = {k: v for k, v in row["sample"].items() if k not in held}
        yield row


def validate(raw, schema):
    text = (bundled("schemas") / f"{schema}.schema.json").read_text(encoding="utf-8")
    Draft202012Validator(json.loads(text)).validate(raw)


def verdicts(rows):
    keys = ("id", "evaluation_id", "status", "reason", "score", "passed", "critical", "method")
    keys += ("verdict", "distribution", "winner", "p_a", "ranking", "confidence", "calibration")
    return [{key: row[key] for key in keys if key in row} for row in rows]


def test_a_dropped_or_changed_field_counts_as_lost_and_a_new_one_does_not():
    raw = {"a": [{"b": 1, "c": None}], "d": [1], "e": 2}
    assert lost(raw, {"a": [{"b": 2}], "d": [], "e": 2, "f": 3}) == [".a.0.b", ".a.0.c", ".d"]


@pytest.mark.parametrize("name", RESULTS)
def test_results_open_whole(name):
    raw = lines(f"{name}.jsonl")
    assert raw
    assert lost([*unpacked(raw)], dumped(judgekit.Results.load(f"{name}.jsonl"))) == []
    for row in raw:
        validate(row, "result")


def test_the_store_opens_whole(release):
    with closing(sqlite3.connect("store.sqlite")) as db:
        replies = dict(db.execute("SELECT key, reply FROM replies"))
        results = db.execute("SELECT * FROM results").fetchall()
    assert replies
    assert results or release not in BEFORE_RULES  # Since 0.3.0 the table gets no rows.
    with closing(Store("store.sqlite")) as store:
        assert store.execute("SELECT * FROM results") == results
        opened = dumped(Reply.model_validate_json(store.reply(key)) for key in replies)
    assert lost([json.loads(reply) for reply in replies.values()], opened) == []


def test_a_dry_run_reads_the_store_and_leaves_it_as_it_was(monkeypatch):
    def files():
        return {path: (path.read_bytes(), path.stat().st_mode) for path in Path().glob("*.*")}

    monkeypatch.setattr("judgekit.run.session.open_judge", lambda config: stored_judge())
    before = files()
    done = command("score worth.jinja chats.jsonl --store store.sqlite --dry-run --json")
    usage = json.loads(done.stdout)["usage"]
    assert usage["cached"] > 0 == usage["requests"]
    assert files() == before


def test_a_rerun_asks_the_judge_nothing_and_gives_the_same_verdicts():
    judge = stored_judge()
    judge.ask = lambda requests: pytest.fail(f"The store was not found to hold {requests[0]!r}")
    for file, results in run_jobs(judge).items():
        assert lost(verdicts(lines(file)), verdicts(dumped(results))) == []
        stored = judgekit.Results.load(file)
        assert [r.sample for r in stored] == [r.sample for r in results]


def test_a_served_judge_keeps_its_fingerprint():
    for name, pinned in json.loads(Path("fingerprints.json").read_text()).items():
        assert fingerprint(SERVERS[name]) == pinned


@pytest.mark.parametrize(("name", "results"), [("care", "turns"), ("better", "compared")])
def test_a_users_rubric_keeps_its_identity(name, results):
    rubric, raw = judgekit.load_rubric(f"{name}.jinja"), lines(f"{results}.jsonl")[0]["rubric"]
    assert (rubric.name, rubric.version, rubric.hash) == (raw["name"], raw["version"], raw["hash"])


def test_labels_open_whole_and_find_their_rows():
    *standing, _slip, _undo = lines("turns.labels.jsonl")
    assert lost(standing, dumped(load_labels("turns.jsonl"))) == []
    assert lost(lines("compared.labels.jsonl"), dumped(load_labels("compared.jsonl"))) == []
    found = {row.id: label.label for row, label in with_labels("turns.jsonl") if label}
    assert found == {"a#1": True, "a#2": False}
    assert [label.label for _, label in with_labels("compared.jsonl") if label] == ["B"]


@pytest.mark.parametrize("name", ["plain", "taught"])
def test_a_calibration_opens_whole_and_keeps_its_hash(name):
    path = Path(f"{name}.calibration.json")
    raw, loaded = json.loads(path.read_text(encoding="utf-8")), load_calibration(path)
    assert bool(raw["rule"]["head"]) == (name == "taught")
    now = loaded.model_dump(mode="json")
    now["rule"]["head"] = now["rule"].get("converted_from", now["rule"]["head"])
    assert lost(raw, now) == []
    validate(raw, "calibration")
    loaded.save("again.json")
    stored = judgekit.Results.load(f"{name}.jsonl")
    assert {result.calibration.hash for result in stored} == {load_calibration("again.json").hash}
    assert [apply_calibration(loaded, result) for result in stored] == list(stored)


def test_a_plain_calibration_applies_as_it_did():
    applied = dumped(calibrated(teachable_judge(), "plain.calibration.json"))
    assert lost(verdicts(lines("plain.jsonl")), verdicts(applied)) == []


def test_a_taught_calibration_gives_the_scores_that_it_did_and_the_rules_now_see_them(release):
    applied = dumped(calibrated(teachable_judge(), "taught.calibration.json"))
    for old, new in zip(verdicts(lines("taught.jsonl")), verdicts(applied), strict=True):
        assert new["verdict"] == {"score": new["score"]}
        for row in (old, new):
            row["probability"] = row["calibration"].pop("probability")
        for key in ("score", "confidence", "probability"):  # States travel as float16.
            assert new.pop(key) == pytest.approx(old.pop(key), rel=2e-3)
        # Until 0.3.0 the rules, and so the verdict, saw the judge's own score.
        changed = {"verdict", "distribution"} if release in BEFORE_RULES else set()
        assert {path.split(".")[1] for path in lost(old, new)} == changed


def test_a_rules_file_its_results_and_their_labels_open_whole_and_mean_the_same(release):
    if release in BEFORE_RULES:
        pytest.skip("This release had no rules files.")
    raw, now = lines("rules.jsonl"), dumped(by_rules(rule_judge()))
    assert lost([*unpacked(raw)], dumped(judgekit.Results.load("rules.jsonl"))) == []
    assert lost(verdicts(raw), verdicts(now)) == []
    assert lost([row["criteria"] for row in raw], [row["criteria"] for row in now]) == []
    assert lost(lines("rules.labels.jsonl"), dumped(load_labels("rules.jsonl"))) == []
    validate(yaml.safe_load(Path("rules.yaml").read_text(encoding="utf-8")), "rules")


def test_a_consensus_report_opens_whole():
    raw = json.loads(Path("consensus.json").read_text(encoding="utf-8"))
    assert lost(raw, load_consensus("consensus.json").model_dump(mode="json")) == []


def test_transcripts_open_whole():
    judged = judgekit.score("worth.jinja", "transcripts.jsonl", judge=stored_judge(), store=False)
    for raw, result in zip(lines("transcripts.jsonl"), judged, strict=True):
        assert result.sample.response == raw["messages"].pop()["content"]
        assert lost(raw, result.sample.model_dump(mode="json")) == []


def test_the_writer_adds_a_folder_and_never_replaces_one(tmp_path):
    released = {path.name for path in tmp_path.iterdir()}
    write_fixtures(folder := tmp_path / "next")
    written = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert written.keys() >= released
    with pytest.raises(SystemExit, match="never replaced"):
        write_fixtures(folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == written
