import sys

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from judgekit.errors import InputError
from judgekit.integrations.telemetry import evaluation_events
from tests.support.receiver import receiver
from tests.support.results import make_result


@pytest.fixture
def send(monkeypatch):
    def send(*results):
        with receiver() as (url, bodies):
            monkeypatch.setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", f"{url}/v1/logs")
            with evaluation_events() as observe:
                for result in results:
                    observe(result)
        [batch] = ExportLogsServiceRequest.FromString(bodies.get_nowait()).resource_logs
        return batch.scope_logs[0].log_records

    return send


def attributes(record):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in record.attributes}


def test_a_result_and_each_dimension_reach_a_collector_under_the_conventions(send):
    tone = {"score": 1.5, "level": 1, "passed": False, "explanation": "Curt."}
    sample = {"trace_id": "ab" * 16, "span_id": "cd" * 8, "response_id": "chatcmpl-1"}
    whole, part = send(
        make_result(score=2.5, passed=False, dimensions={"tone": tone}, sample=sample)
    )
    assert whole.event_name == part.event_name == "gen_ai.evaluation.result"
    assert (whole.trace_id.hex(), whole.span_id.hex()) == ("ab" * 16, "cd" * 8)
    assert {
        "gen_ai.evaluation.name": "persona-qa",
        "gen_ai.evaluation.score.value": 2.5,
        "gen_ai.evaluation.score.label": "fail",
        "gen_ai.response.id": "chatcmpl-1",
    }.items() <= attributes(whole).items()
    assert attributes(part)["gen_ai.evaluation.name"] == "persona-qa.tone"
    assert attributes(part)["gen_ai.evaluation.explanation"] == "Curt."
    assert "Answer row" not in f"{whole}{part}"


def test_an_unscored_result_is_an_error_and_has_no_score(send):
    [record] = send(make_result(reason="low_mass", sample={"trace_id": "not hex"}))
    assert attributes(record)["error.type"] == "low_mass"
    assert not any("score" in key for key in attributes(record))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.logs", None)
    with pytest.raises(InputError, match=r'pip install "\.\[otel\]"'), evaluation_events():
        pass
