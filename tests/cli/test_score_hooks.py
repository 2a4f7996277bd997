import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from judgekit.cli.main import main
from tests.support.receiver import receiver
from tests.support.rubrics import SAVED_DRIFT
from tests.support.server import ScriptedServer, completion

CARD = {
    "dimensions": [{"name": "tone", "score": 5, "evidence": "Hello", "drift_description": ""}],
    "drift_evidence": [],
    "decision_basis": "In character.",
}


@pytest.fixture
def score():
    row = {"prompt": "Hi", "persona": "A formal clerk.", "never": ["dude"]}
    rows = [
        row | {"id": "ok", "response": "Hello."},
        row | {"id": "bad", "response": "Hello dude."},
    ]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with ScriptedServer(lambda body: completion(json.dumps(CARD))) as server:
        line = ["score", SAVED_DRIFT, "rows.jsonl", "--judge=openai:m", f"--base-url={server.url}"]
        yield lambda *more, **env: CliRunner().invoke(main, [*line, *more], env=env)


def test_only_the_critical_failure_reaches_the_webhook(score):
    with receiver() as (url, bodies):
        assert score("--webhook", url, "--dry-run").exit_code == 0
        run = score("--webhook", url)
    assert run.exit_code == 0, run.output
    assert [json.loads(body)["id"] for body in bodies.queue] == ["bad"]


def test_events_are_sent_before_the_command_ends(score):
    with receiver() as (url, bodies):
        run = score("--otel", OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=url)
    assert run.exit_code == 0, run.output
    assert b"persona-drift.tone" in b"".join(bodies.queue)
