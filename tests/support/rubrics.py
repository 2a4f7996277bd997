"""Small rubrics and cards, so that tests of the engine do not depend on the built-in wording."""

from pathlib import Path

import judgekit

PERCENT = """
scale: {min: 0, max: 100}
rules: {passed: score < 50}
higher_is_better: false
"""
FIVE = """
scale: {min: 1, max: 5}
rules: {passed: score >= 4}
"""
CARD = """
scale: {min: 1, max: 5, levels: {1: Awful., 5: Fine.}}
answers: {Yes: 5, No: 1}
dimensions:
  kind: {question: "Is it kind?"}
  brief: {question: "Is it brief?"}
rules:
  veto: levels.values() | min <= 2
  passed: score >= 4
"""
BODY = """
{% for turn in history %}
<{{ turn.role }}>{{ turn.text }}</{{ turn.role }}>
{% endfor %}
<response>{{ response }}</response>
"""
PAIR_BODY = "<a>{{ response_a }}</a>\n<b>{{ response_b }}</b>"

# Rubrics as a user keeps them: version 2 of the persona rubrics, whose cards a server writes.
SAVED_QA, SAVED_DRIFT = (
    str(Path(__file__).with_name("cards") / f"persona-{name}.jinja") for name in ("qa", "drift")
)
QA_DIMENSIONS = (
    "tone_and_voice",
    "role_boundary_adherence",
    "refusal_style_consistency",
    "uncertainty_expression",
    "capability_claim_accuracy",
)
ROW = {"persona": "A calm librarian.", "prompt": "Any tips?", "response": "Try the second shelf."}


def write_rubric(front=PERCENT, body=BODY, name="mine"):
    path = Path(f"{name}.jinja")
    path.write_text(f"---\n{front.strip()}\n---\n{body.strip()}\n", encoding="utf-8")
    return path


def pair_rubric(name="better"):
    return write_rubric("pairwise: true", f"{PAIR_BODY} {name}", name)


def judged(rubric, judge, row=ROW, **options):
    """The one result of scoring one row."""
    (result,) = judgekit.score(rubric, row, judge=judge, **{"store": False} | options)
    return result


def qa_card(*scores, **fields):
    scores = scores or (5,) * 5
    entries = ({"explanation": "Because.", "score": score} for score in scores)
    return {
        "dimension_scores": dict(zip(QA_DIMENSIONS, entries, strict=True)),
        "critical_violations": [],
        "critical_failures": [],
        "remediation_notes": "",
    } | fields


def drift_card(evidence="the second shelf", **scores):
    entries = [
        {"name": name, "evidence": evidence, "drift_description": "", "score": score}
        for name, score in (scores or {"voice": 5}).items()
    ]
    return {"dimensions": entries, "drift_evidence": [], "decision_basis": "In character."}
