"""Is a summary of a long article better checked whole, or one claim at a time?

    python benchmarks/claims.py DATA_FOLDER [--most N] [--judge JUDGE] [--store FILE]

On QAGS. By claims, a summary is as doubtful as its most doubtful sentence.
"""

from pathlib import Path

import numpy as np
from common import parser
from scoreboard import ranged
from sets import SETS, overlap
from tables import print_table

import judgekit
from judgekit.samples.sentences import split_sentences
from judgekit.statistics.agreement import auc
from judgekit.statistics.intervals import group_codes


def doubts(row, settings):
    """One row at a time, so that its article is read once for all ways."""
    claims = split_sentences(row["response"])
    parts = [{"context": row["context"], "response": text} for text in (row["response"], *claims)]
    variables = {"trait": "hallucination", "min_coherence": 0}
    whole, *each = (
        r.score for r in judgekit.score("trait", parts, variables=variables, **settings)
    )
    pairs = [
        list(zip(words := claim.casefold().split(), words[1:], strict=False)) for claim in claims
    ]
    source = " ".join(row["context"].casefold().split())
    copied = min(np.mean([" ".join(pair) in source for pair in own] or [1]) for own in pairs)
    return {
        "`trait`, the whole summary": whole,
        "`trait`, by claims": max(each),
        "word overlap": -overlap(row["response"], row["context"]),
        "overlap of word pairs, by claims": -copied,
    }


def main(options):
    _, rows = SETS["qags"].rows(options.data, options.most)
    settings = {"judge": options.judge, "store": options.store, "progress": False}
    found = [doubts(row, settings) for row in rows]
    labels = np.array([row["label"] for row in rows], float)
    groups = group_codes([row["context"] for row in rows], len(rows))
    areas = {way: auc(labels, np.array([each[way] for each in found]), groups) for way in found[0]}
    print_table([f"{len(rows)} rows", "AUC"], [[way, ranged(area)] for way, area in areas.items()])


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("--most", type=int, default=30)
    main(arguments.parse_args())
