"""Write this version's fixtures: `python -m tests.formats.write_fixtures`."""

import asyncio
import json
import shutil
import sys
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import judgekit
from judgekit.judges.protocol import Reply
from judgekit.results.labels import PersonLabel, Undo, save_label, subject_of
from judgekit.run.rules import write_rules
from tests.formats.jobs import SERVERS, by_rules, calibrated, fingerprint, run_jobs
from tests.formats.judges import stored_judge, teachable_judge
from tests.support.criteria import PROMPT, rule_judge
from tests.support.golden import golden_rows, write_rows
from tests.support.judges import FakeJudge, says
from tests.support.rubrics import write_rubric

RELEASES = Path(__file__).parent / "releases"

CARE = """
format: 1
description: Whether a reply is kind and brief.
inputs:
  audience: {default: a visitor, criterion: true}
  pass_threshold: {default: 4, min: 1, max: 5}
scale: {min: 1, max: 5, levels: {1: Not at all., 5: Fully.}}
answers: {Yes: 5, No: 1}
dimensions:
  kind: {question: "Is it kind to {{ audience }}?", midpoint: 0.6, sharpness: 1.5}
  brief: {question: "Is it brief?"}
examples:
  - {prompt: "Any maps?", response: By the door., dimension: brief, answer: Yes}
  - {prompt: "Any maps?", response: Look yourself., dimension: kind, answer: No}
rules:
  critical: "['rude'] if levels.kind == 1 else []"
  passed: score >= pass_threshold
"""
CARE_BODY = """
{% block instructions %}You check a librarian's replies.{% endblock %}
{% block sample %}
{% for turn in history %}
<{{ turn.role }}>{{ turn.text }}</{{ turn.role }}>
{% endfor %}
<reply>{{ response }}</reply>
{% endblock %}
"""
WORTH = "scale: {min: 0, max: 100}\nhigher_is_better: false\nrules: {passed: score < 50}"


def _chat(*turns, **fields):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(turns)]
    return {"system": "A calm librarian.", "messages": messages, **fields}


def _inputs():
    write_rubric(CARE, CARE_BODY, "care")
    write_rubric(WORTH, "<reply>{{ response }}</reply>\nWhat is it worth?", "worth")
    write_rubric("pairwise: true", "<a>{{ response_a }}</a>\n<b>{{ response_b }}</b>", "better")
    chats = [
        _chat("Any tips?", "Try the café.", "Where?", "Go away. I am busy.", id="a", label=False),
        _chat("Open <today>?", "Pardon?", "Are you open?", "Until six.", branch="north"),
    ]
    write_rows(Path("chats.jsonl"), chats)
    candidates = [
        {"prompt": "Open?", "responses": ["Go away.", "Until six."], "label": "B"},
        {"prompt": "Maps?", "responses": ["By the door.", "Go away.", "Upstairs."]},
    ]
    write_rows(Path("candidates.jsonl"), candidates)


def _label(file, result, label, drawn):
    fields = {"id": result.id, "subject": subject_of(result), "label": label, "drawn": drawn}
    save_label(file, entry := PersonLabel(reviewer="script", **fields))
    return entry


def _results():
    found = run_jobs(stored_judge())
    for file, results in found.items():
        results.save(file)
    first, second, *_ = found["turns.jsonl"]
    _label("turns.jsonl", first, True, "random")
    _label("turns.jsonl", second, False, "flagged")
    slip = _label("turns.jsonl", second, True, "flagged")
    save_label("turns.jsonl", Undo(reviewer="script", label_id=slip.label_id))
    _label("compared.jsonl", found["compared.jsonl"][0], "B", "flagged")


def _calibrations():
    options = {"judge": teachable_judge(), "store": False, "target_agreement": 0.7}
    for name, skill in (("plain", 3), ("taught", 0)):
        rows, out = golden_rows(48, skill), f"{name}.calibration.json"
        judgekit.calibrate("worth.jinja", rows, teach=name == "taught", out=out, **options)
        calibrated(teachable_judge(), out).save(f"{name}.jsonl")


def _consensus():
    probes = [{"id": f"p{n}", "prompt": f"Book {n}?", "target_traits": ["calm"]} for n in range(3)]
    samples = [
        {"condition": condition, "id": probe["id"], "response": f"{words} {n}"}
        for condition, words in (("prompt", "Try the second shelf"), ("base", "Shelf"))
        for probe in probes
        for n in range(2)
    ]
    judge = FakeJudge(lambda _: says({"2": 0.75, "3": 0.25}))
    options = {"embedder": "none", "judge": judge, "store": False}
    judgekit.consensus(samples=samples, probes=probes, **options).save("consensus.json")


def _transcripts():
    assistant = FakeJudge(lambda _: Reply(text="Until six."))
    judgekit.replay("chats.jsonl", assistant, store=False).save("transcripts.jsonl")


def _rules():
    """A rules file as the command writes it, with results and a label for one of its rules."""
    Path("prompt.md").write_text(PROMPT)
    asyncio.run(
        write_rules(Path("prompt.md"), Path("rules.yaml"), {"judge": rule_judge(), "store": False})
    )
    results = by_rules(rule_judge())
    results.save("rules.jsonl")
    fields = {"id": results[0].id, "subject": subject_of(results[0]), "drawn": "flagged"}
    about = {"criterion": results[0].criteria[0].id, "reason": "It does say so."}
    save_label("rules.jsonl", PersonLabel(reviewer="script", label=True, **fields, **about))


def write_fixtures(folder):
    if folder.exists():
        sys.exit(f"{folder} exists, and fixtures are never replaced. Raise the version first.")
    with TemporaryDirectory() as draft, chdir(draft):
        _inputs()
        _results()
        _calibrations()
        _consensus()
        _transcripts()
        _rules()
        fingerprints = {name: fingerprint(settings) for name, settings in SERVERS.items()}
        Path("fingerprints.json").write_text(json.dumps(fingerprints, indent=1) + "\n")
        shutil.copytree(draft, folder)


if __name__ == "__main__":
    write_fixtures(RELEASES / version("judgekit-engine"))
