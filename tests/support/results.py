"""Results made to order, for tests of what reads them."""

from judgekit.results.files import iter_results, to_line
from judgekit.results.model import Result
from judgekit.results.ratings import load_labels


def make_result(id="row", **fields):
    sample = {"id": id, "messages": [{"role": "user", "content": f"Question {id}"}]}
    given = fields.pop("sample", {})
    if "responses" not in given:
        sample["response"] = f"Answer {id}"
    return Result.model_validate(
        {
            "id": id,
            "evaluation_id": f"evaluation-{id}",
            "group_id": id,
            "rubric": {"name": "persona-qa", "version": "1", "hash": "r1", "scale": (1, 5)},
            "judge": {"name": "local", "model": "test", "fingerprint": "j1"},
            "status": "unscored" if fields.get("reason") else "scored",
            "sample": sample | given,
        }
        | fields
    )


def write_results(path, results):
    path.write_text("".join(map(to_line, results)), encoding="utf-8")
    return path


def with_labels(path):
    """Each result, with the label that people decided on."""
    labels = load_labels(path)
    return [(result, labels.ratings(result).decided) for result in iter_results(path)]
