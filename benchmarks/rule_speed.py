"""How long does a row of 15 rules take, against release 0815ac5 and against more rules?

    python benchmarks/rule_speed.py [--store FILE]

Each side first judges one row under each prompt, which compiles it and is not timed. Replies are
marked with the time, so that none is in the store. Figures are CPU seconds, with evidence.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from common import parser, read
from releases import python, trees
from tables import print_table

from judgekit.files import bundled
from judgekit.rubric.rules_file import read_rules

PROMPTS = ("bank-chat", "mobile-carrier")
TIMED = """
import json, sys, time, judgekit
store, jobs = json.load(open(sys.argv[1]))
seconds = []
for rubric, first, rows in jobs:
    def fresh(rows):
        return [row | {"response": f"{row['response']} [{time.time_ns() % 999}]"} for row in rows]
    if first:
        judgekit.score(rubric, fresh(first), store=store)
    began = time.process_time()
    results = judgekit.score(rubric, fresh(rows), store=store)
    assert all(result.status == "scored" and result.usage.requests for result in results)
    seconds.append((time.process_time() - began) / len(rows))
print(json.dumps(seconds))
"""


def timed(tree, folder, store, jobs):
    (given := Path(folder, "given.json")).write_text(json.dumps([store, jobs]))
    return json.loads(python(tree, folder, "-c", TIMED, given).output)


def rules_file(folder, count):
    names = dict.fromkeys(
        row["persona_name"] for row in read(bundled("golden") / "rules-dev.jsonl")
    )
    files = (read_rules(bundled("golden") / "rules" / f"{name}.yaml") for name in names)
    rules = [rule for file in files for rule in file.criteria][:count]
    listed = [rule.model_dump(exclude={"id"}, exclude_defaults=True) for rule in rules]
    (file := Path(folder, f"{count}.yaml")).write_text(json.dumps({"rules": listed}))
    return str(file)


def main(options):
    every = read(bundled("golden") / "rules-dev.jsonl")
    by_prompt = [[row for row in every if row["persona_name"] == name] for name in PROMPTS]
    first, rows = [own[0] for own in by_prompt], [row for own in by_prompt for row in own[1:7]]
    counts, job = (15, 60), ["persona-qa", first, rows]
    with TemporaryDirectory() as folder:
        (release, old), (_, new) = trees(folder, "0815ac5").items()
        (before,) = timed(old, folder, "own.sqlite", [job])
        more = [[rules_file(folder, count), [], rows[:3]] for count in counts]
        now, *by_count = timed(new, folder, str(options.store.resolve()), [job, *more])
    lines = [
        [release, f"{before:.2f}", "1"],
        ["this checkout", f"{now:.2f}", f"{now / before:.2f}"],
    ]
    print_table(["`persona-qa`, 15 rules", "Seconds a row", "Ratio"], lines)
    lines = [
        [n, f"{s:.2f}", f"{s / by_count[0]:.2f}"] for n, s in zip(counts, by_count, strict=True)
    ]
    print_table(["Rules in a file", "Seconds a row", "Ratio"], lines)


if __name__ == "__main__":
    main(parser(__doc__).parse_args())
