"""Argilla's records, flattened or nested, with the answers that people submitted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from judgekit.samples.family import Family, Json, each
from judgekit.samples.labels import with_answers
from judgekit.samples.literals import decoded
from judgekit.samples.records import Record, plain

_UNSUBMITTED = "Answers that are drafts or were discarded give no label."
_NO_STATUS = "The export does not say which answers were submitted. One with flatten=True does."
_PENDING = f"A pending record's answers may be drafts, and give no label. {_NO_STATUS}"


def _records(first: Json, records: Iterator[Record]) -> Iterator[Record] | None:
    is_nested = all(isinstance(first.get(name), dict) for name in ("fields", "responses"))
    # A record that nobody has answered has no column of responses.
    is_flat = first.keys() >= {"_server_id", "status"} or any(map(_is_question, first))
    return map(_submitted, records) if is_nested or is_flat else None


def _is_question(name: Any) -> bool:
    return str(name).endswith((".responses", ".responses.status"))


def _submitted(record: Record) -> Record:
    if not isinstance(record.data, dict):
        return record
    row = _flattened(record.data)
    answers, notices = {}, dict.fromkeys(record.notices)
    for name in [name for name in row if str(name).endswith(".responses")]:
        statuses = _cells(row.get(f"{name}.status"))
        left_out = {i for i, status in enumerate(statuses) if status in ("draft", "discarded")}
        if not any(statuses) and row.get("status") == "pending":  # Too few were submitted.
            left_out = set(range(len(_cells(row[name]))))
            notices |= dict.fromkeys([_PENDING] if left_out else [])
        elif left_out or (_cells(row[name]) and not any(statuses)):
            notices[_UNSUBMITTED if left_out else _NO_STATUS] = None
        for column in {name, f"{name}.users", f"{name}.status"} & row.keys():
            row[column] = [v for i, v in enumerate(_cells(row[column])) if i not in left_out]
        answers[name] = row[name]
    return with_answers(replace(record, data=row, notices=tuple(notices)), answers)


def _flattened(given: Json) -> Json:
    if not all(isinstance(given.get(name), dict) for name in ("fields", "responses")):
        return dict(given)
    row: Json = given["fields"] | {k: v for k, v in given.items() if k != "responses"}
    for question in given["responses"]:
        responses = each(given["responses"], question)
        for ending, key in (("", "value"), (".users", "user_id"), (".status", "status")):
            row[f"{question}.responses{ending}"] = [response.get(key) for response in responses]
    return row


def _cells(value: Any) -> list[Any]:
    value = decoded(plain(value))
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


FAMILY = Family("Argilla", records=_records)
