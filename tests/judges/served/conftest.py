import pytest

from judgekit.judges.served import client


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.005)
    monkeypatch.setattr("judgekit.batch.rounds.FIRST_WAIT", 0.001)
