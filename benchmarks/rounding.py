"""How far does int8 move the default judge's scores from those in float32?

    python benchmarks/rounding.py [--every N]

Every Nth row of the plain persona test set gets a persona-qa card in each number type, from a
process of its own. float32 needs about 14 GB of memory.
"""

import argparse
import json
from pathlib import Path
from statistics import mean, pstdev
from tempfile import TemporaryDirectory

from common import read
from releases import python
from tables import print_table
from timing import HERE, require

from judgekit.files import bundled

CARDS = """
import json, sys
import judgekit
judge = judgekit.JudgeConfig(model="local", dtype=sys.argv[2])
rows = json.load(open(sys.argv[1]))
results = judgekit.score("persona-qa", rows, judge=judge, evidence=False, store=False)
print(json.dumps([(r.score, r.passed) for r in results if r.status == "scored"]))
"""


def cards(rows, dtype, tree=HERE.parent):
    """Each row's score, and whether it passed."""
    with TemporaryDirectory() as folder:
        (given := Path(folder, "rows.json")).write_text(json.dumps(rows))
        found = json.loads(python(tree, folder, "-c", CARDS, given, dtype).output)
    require("Cards", len(found), len(rows))
    return found


def compare(rounded, exact):
    pairs = list(zip(rounded, exact, strict=True))
    gaps = [abs(one[0] - other[0]) for one, other in pairs]
    figures = mean(gaps), max(gaps), pstdev(score for score, _ in exact)
    changed = sum(one[1] != other[1] for one, other in pairs)
    header = ["Rows", "Mean difference", "Largest", "Spread of scores", "Verdicts changed"]
    print_table(header, [[len(pairs), *(f"{figure:.3f}" for figure in figures), changed]])


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("--every", type=int, default=3)
    chosen = read(bundled("golden") / "persona-test.jsonl")[:: arguments.parse_args().every]
    compare(cards(chosen, "int8"), cards(chosen, "float32"))
