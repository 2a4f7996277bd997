"""Results as CSV, in which no cell can run as a formula."""

import csv
import json
import tempfile
from collections.abc import Iterable, Iterator
from typing import TextIO

from judgekit.exporting.model import Job, LeftOut, Record, provenance
from judgekit.results.labels import PersonLabel
from judgekit.results.model import Result
from judgekit.results.preferences import overturns_label
from judgekit.results.remarks import in_words

_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def table_row(result: Result, label: PersonLabel | None, job: Job) -> Iterator[Record | LeftOut]:
    """Every result has a row, unscored and flagged ones too."""
    if not label and job.too_unsure(result.confidence):
        yield "low_confidence"
        return
    sample = result.sample
    yield {
        **result.model_dump(include={"id", "kind", "group_id", "turn"}),
        "status": result.status,
        "reason": result.reason,
        "error": result.error,
        **(_comparison(result, label) if sample.responses else _judgment(result, label)),
        "explanation": "\n".join(in_words(result)),
        "confidence": result.confidence,
        "needs_review": result.needs_review and not label,
        "review_reasons": "" if label else " ".join(result.review_reasons),
        "prompt": sample.prompt,
        "label": sample.label,
        "conflict": not label and overturns_label(result),
        "judge": result.judge.name,
        "method": result.method,
        "timestamp": result.timestamp.isoformat(),
        **provenance(result, label),
        **{f"dimensions.{name}": d.score for name, d in result.dimensions.items()},
        **{f"explanations.{name}": d.explanation for name, d in result.dimensions.items()},
        **{f"sample.{name}": value for name, value in sample.extra.items()},
    }


def write_csv(records: Iterable[Record], out: TextIO) -> None:
    # The header needs every row's columns, so rows wait on the disk and not in memory.
    columns: dict[str, None] = {"id": None}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for record in records:
            columns.update(dict.fromkeys(record))
            waiting.write(json.dumps(record, default=str) + "\n")
        waiting.seek(0)
        writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, columns))
        for line in waiting:
            record = json.loads(line)
            writer.writerow(_cell(record.get(column)) for column in columns)


def _judgment(result: Result, label: PersonLabel | None) -> Record:
    return {
        "score": result.score,
        "passed": label.passes(result) if label else result.passed,
        "judge_passed": result.passed,
        "critical": " ".join(result.critical),
        "evidence": "\n".join(result.evidence),
        "response": result.sample.response,
    }


def _comparison(result: Result, label: PersonLabel | None) -> Record:
    responses = result.sample.responses or ()
    if len(responses) == 2:
        winner = result.winner
        if label:
            winner = "TIE" if not label.preference else "B" if label.preference[0] else "A"
        verdict = {"winner": winner, "judge_winner": result.winner, "p_a": result.p_a}
        return verdict | {"response_a": responses[0], "response_b": responses[1]}
    texts = {f"response_{index}": text for index, text in enumerate(responses)}
    preference = label and (label.preference or "TIE")
    return {"ranking": result.ranking, "person_preference": preference} | texts


def _cell(value: object) -> object:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(_FORMULA)
    ):
        return "'" + value
    return value
