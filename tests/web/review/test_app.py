import asyncio
import json
from functools import partial
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import TestClient, TestServer

from judgekit.results.ratings import load_labels
from judgekit.web.review.api import start_review
from judgekit.web.review.server import TOKEN_HEADER, create_app
from tests.support.results import make_result, write_results

OWN = {TOKEN_HEADER: "token", "Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}
VERDICT = ["known-bad", "1.234", "role_overreach", "Out of role", "uncertain", "gold-note"]


@pytest.fixture
def path(tmp_path):
    row = make_result(
        "known-bad",
        score=1.234,
        passed=False,
        critical=["role_overreach"],
        dimensions={
            "role": {"score": 1, "level": 1, "passed": False, "explanation": "Out of role"}
        },
        sample={"messages": [], "response": "Refunded.", "label": False, "note": "gold-note"},
    )
    return write_results(tmp_path / "results.jsonl", [row.flag("uncertain")])


@pytest.fixture
def client(path):
    review = start_review(path, reviewer="qa")

    async def fetch(method, address, headers):
        async with TestClient(TestServer(create_app(review, "token"))) as session:
            reply = await session.request(method, address, headers=headers)
            text = await reply.text()
        return SimpleNamespace(status_code=reply.status, text=text, headers=reply.headers)

    def call(method, address, headers=None):
        return asyncio.run(fetch(method, address, headers))

    return SimpleNamespace(get=partial(call, "GET"), post=partial(call, "POST"))


def test_the_verdict_is_not_sent_until_the_person_has_answered(client):
    before = "".join(client.get(f"/api/{at}", headers=OWN).text for at in ("progress", "rows/0"))
    assert "Refunded." in before
    assert [word for word in VERDICT if word in before] == []
    after = client.post("/api/rows/0/answer/no", headers=OWN).text
    assert [word for word in VERDICT if word not in after] == ["gold-note"]


@pytest.mark.parametrize(
    "forged",
    [
        {TOKEN_HEADER: ""},
        {TOKEN_HEADER: "tökén"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:8001"},
        {"Origin": "null"},
        {"Host": "other.example:8000", "Origin": "http://other.example:8000"},
    ],
)
def test_another_website_can_neither_read_nor_post(client, path, forged):
    read = client.get("/api/rows/0", headers=OWN | forged)
    posted = client.post("/api/rows/0/answer/yes", headers=OWN | forged)
    assert {read.status_code, posted.status_code} <= {400, 403}
    assert "Refunded" not in read.text
    assert read.headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in read.headers
    assert len(load_labels(path)) == 0


@pytest.mark.parametrize("name", ["", "review.js", "review.css", "theme.css", "transcript.js"])
def test_the_pages_files_need_no_token_and_cannot_be_framed(client, name):
    reply = client.get(f"/{name}")
    assert reply.status_code == 200
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("rows/0/answer/left", "yes, no"),
        ("rows/7/answer/yes", "no row 8"),
        ("undo", "nothing to undo"),
    ],
)
def test_a_wrong_call_is_explained(client, address, message):
    reply = client.post(f"/api/{address}", headers=OWN)
    assert reply.status_code == 400
    assert message in json.loads(reply.text)["error"]


def test_no_other_file_is_served(client):
    assert client.get("/results.jsonl", headers=OWN).status_code == 404
