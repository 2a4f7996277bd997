"""A result as flat columns, for the CSV export and for pandas."""

from typing import Any

from judgekit.results.labels import PersonLabel, overturns_label
from judgekit.results.model import Result
from judgekit.results.remarks import in_words

Record = dict[str, Any]


def columns(result: Result, label: PersonLabel | None = None) -> Record:
    """`label` is the one that people decided on, which overrides the judge."""
    sample = result.sample
    return {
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
        **_criteria(result),
        **{f"dimensions.{name}": d.score for name, d in result.dimensions.items()},
        **{f"explanations.{name}": d.explanation for name, d in result.dimensions.items()},
        **{f"sample.{name}": value for name, value in sample.extra.items()},
    }


def provenance(result: Result, label: PersonLabel | None) -> Record:
    """Every value is text and never null, so that a loader infers one type for each column."""
    return {
        "labelled_by": "person" if label else "judge",
        "labeller": label.reviewer if label else result.judge.model,
        "rubric": f"{result.rubric.name}@{result.rubric.version}",
        "evaluation_id": result.evaluation_id,
    }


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


def _criteria(result: Result) -> Record:
    """Criteria that come with each row share one column, or every row would add its own."""
    if not result.criteria:
        return {}
    broken = {"broken": " ".join(one.id for one in result.criteria if one.broken)}
    fields = dict(result.sample)
    if fields.get("criteria") or fields.get("rubrics"):
        return broken | {"criteria": [one.model_dump() for one in result.criteria]}
    return {
        **broken,
        **{f"criteria.{one.id}": one.verdict for one in result.criteria},
        **{f"probabilities.{one.id}": one.probability for one in result.criteria},
        **{f"evidence.{one.id}": one.evidence for one in result.criteria},
    }
