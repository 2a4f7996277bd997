import json

import pytest

from judgekit.errors import InputError
from judgekit.integrations import webhook
from judgekit.integrations.webhook import Webhook, critical_alerts
from tests.support.receiver import receiver
from tests.support.results import make_result

CRITICAL = make_result("<!channel>", passed=False, critical=["role_overreach"], evidence=["I will"])


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(webhook, "_WAITS", (0, 0, 0))


def test_a_critical_failure_is_posted_while_the_run_goes_on():
    with receiver() as (url, bodies):
        with critical_alerts(url) as observe:
            observe(make_result("plain", passed=False))
            observe(CRITICAL)
            body = json.loads(bodies.get(timeout=10))
            observe(CRITICAL.replace(kind="rollup"))
        assert bodies.empty()
    assert (body["event"], body["id"]) == ("critical_failure", "<!channel>")
    assert (body["critical"], body["evidence"]) == (["role_overreach"], ["I will"])
    assert "&lt;!channel&gt;" in body["text"]


@pytest.mark.parametrize(
    ("statuses", "requests", "delivered"),
    [((503, 429), 3, True), ((500,) * 3, 3, False), ((404,), 1, False), ((302,), 1, False)],
)
def test_only_passing_faults_are_tried_again(statuses, requests, delivered):
    with receiver(*statuses) as (url, bodies):
        fault = Webhook(url).post("trend_alert", "text", {})
    assert (bodies.qsize(), fault is None) == (requests, delivered)


def test_a_failing_webhook_warns_without_its_secret_and_the_run_goes_on(caplog):
    with receiver(403) as (url, bodies), critical_alerts(f"{url}/secret") as observe:
        observe(CRITICAL)
        observe(CRITICAL)
    assert bodies.qsize() == 2
    assert "HTTP 403" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    "url", ["hooks/secret", "file:secret", "http://", "http://[", "http://a b"]
)
def test_what_is_no_web_address_is_refused_before_any_work(url):
    with pytest.raises(InputError, match="http:// or https://"):
        Webhook(url)
