"""OTLP JSON, as a collector's file exporter writes it: a row for each call of a model."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from judgekit.samples.families.opentelemetry import INPUT, OUTPUT, asks_model
from judgekit.samples.family import Family, Json, each, snake
from judgekit.samples.fields import as_text
from judgekit.samples.records import MAX_DEPTH, Record

_SIGNALS = frozenset({"resource_spans", "resource_logs", "resource_metrics"})
_FAILED = (2, "STATUS_CODE_ERROR")
_EVENT = re.compile(r"gen_ai\.(?:(system|user|assistant|tool)\.message|choice)")
_MOST_OPEN_CALLS = 1000


def _records(first: Json, records: Iterator[Record]) -> Iterator[Record] | None:
    return None if _SIGNALS.isdisjoint(snake(first)) else _calls(records)


def _calls(records: Iterator[Record]) -> Iterator[Record]:
    """A call that is logged as an event for each message may lie across several lines."""
    calls: dict[str, tuple[Record, Json]] = {}
    for record in records:
        if _SIGNALS.isdisjoint(data := snake(record.data)):
            yield record
        elif "resource_metrics" in data:
            yield replace(record, passed_over="metrics")
        for number, span in enumerate(_inside(data, "spans", "spans"), 1):
            yield _record(record, f"span {number}", span, _attributes(span))
        for number, event in enumerate(_inside(data, "logs", "log_records"), 1):
            attributes = _attributes(event)
            name = as_text(event.get("event_name") or attributes.get("event.name"))
            if not (found := _EVENT.fullmatch(name)):
                yield _record(record, f"event {number}", event | {"name": name}, attributes)
                continue
            key = as_text([event.get("trace_id"), event.get("span_id")])
            if found[1] and key in calls and OUTPUT in calls[key][1]:
                yield calls.pop(key)[0]  # A message after a choice starts another call.
            if key not in calls:
                said: Json = {INPUT: []}
                calls[key] = _record(record, f"event {number}", event, said), said
            _add(calls[key][1], found[1], snake(_value(event.get("body"), 0)))
            if len(calls) > _MOST_OPEN_CALLS:
                yield calls.pop(next(iter(calls)))[0]
    yield from (call for call, _ in calls.values())


def _add(call: Json, role: str | None, body: Json) -> None:
    if role:
        call[INPUT].append({"role": role, "content": None, "tool_call_id": body.get("id")} | body)
    else:
        message = {"role": "assistant", "content": None} | snake(body.get("message"))
        message["finish_reason"] = body.get("finish_reason")
        message.setdefault("tool_calls", body.get("tool_calls"))
        call.setdefault(OUTPUT, []).append(message)


def _record(record: Record, place: str, span: Json, attributes: Json) -> Record:
    row = {"id": span.get("span_id"), "trace_id": span.get("trace_id"), "attributes": attributes}
    if (status := snake(span.get("status"))).get("code") in _FAILED:
        row["error"] = status.get("message") or "the span failed"
    other = None if asks_model(attributes) else as_text(span.get("name")) or place.split()[0]
    return replace(record, where=f"{record.where}, {place}", data=row, passed_over=other)


def _inside(data: Json, signal: str, name: str) -> Iterator[Json]:
    for resource in each(data, f"resource_{signal}"):
        for scope in each(resource, f"scope_{signal}"):
            yield from each(scope, name)


def _attributes(holder: Json, name: str = "attributes", depth: int = 0) -> Json:
    return {str(pair.get("key")): _value(pair.get("value"), depth) for pair in each(holder, name)}


def _value(typed: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        return typed  # The reader refuses it, with its place.
    kind, value = next(iter(snake(typed).items()), ("", None))
    if kind == "array_value":
        return [_value(item, depth + 1) for item in each(snake(value), "values")]
    return _attributes(snake(value), "values", depth + 1) if kind == "kvlist_value" else value


FAMILY = Family("OTLP", records=_records)
