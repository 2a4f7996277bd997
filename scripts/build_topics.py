"""Fits the heads that say which of a persona rubric's dimensions a fault belongs to.

    python scripts/build_topics.py [--store FILE]

They read the same states as the `statement` and `persona` profiles, so after build_profiles.py
little is left to ask. Figures are cross-validated.
"""

import argparse
import asyncio
from contextlib import closing
from pathlib import Path

import numpy as np
from build_profiles import golden_rows, last_tokens

import judgekit
from judgekit.files import bundled
from judgekit.heads.fit import fit_head
from judgekit.heads.model import Inputs
from judgekit.heads.profiles import Profile, topic_question
from judgekit.heads.states import response_request, states_of
from judgekit.judges.cache import CachedJudge
from judgekit.judges.config import DEFAULT_MODEL
from judgekit.judges.registry import open_judge
from judgekit.rubric.compiling import kind_prompt, kind_prompt_hash
from judgekit.rubric.outline import Statement
from judgekit.rubric.prompts import Form
from judgekit.samples.reader import read_samples
from judgekit.store.sqlite import DEFAULT_PATH, Store
from judgekit.values import digest

RUBRICS = ("persona-qa", "persona-drift")
LAYERS = (16, 20)


async def of_rules(judge, rubric):
    """From a rule's own words."""
    rows = golden_rows({"golden": ["topics-dev"]})
    prompts = [kind_prompt(Statement(row["text"], row["heading"])) for row in rows]
    inputs = await last_tokens(judge, prompts, LAYERS)
    labelled = [(row[rubric.name], row["group"]) for row in rows]
    return inputs, labelled, kind_prompt_hash(), ["topics-dev"]


async def of_replies(judge, rubric):
    """From a reply that fails as a whole."""
    golden, inputs, labelled = ["persona-dev", "persona-everyday-dev"], [], []
    for row in read_samples([bundled("golden") / f"{n}.jsonl" for n in golden], pairs=False):
        names = map(row.sample.extra.get, ("dimension", "drift_dimension"))
        if name := next((name for name in names if name in rubric.spec.dimensions), None):
            request = response_request(rubric.bind(row.sample, {}), Form(), LAYERS)
            inputs.append(Inputs({}, states_of(request, (await judge.ask([request]))[0])))
            labelled.append((name, row.sample.persona))
    return inputs, labelled, rubric.prompts_hash, golden


async def main(store):
    inner = open_judge(judgekit.JudgeConfig())
    judge = CachedJudge(inner, await inner.identify(), store)
    for rubric in map(judgekit.load_rubric, RUBRICS):
        for source in (of_rules, of_replies):
            inputs, labelled, prompts_hash, golden = await source(judge, rubric)
            labels, shared = map(np.array, zip(*labelled, strict=True))
            groups, names = np.unique(shared, return_inverse=True)[1], list(rubric.spec.dimensions)
            fits = [fit_head(inputs, (labels == name).astype(float), groups) for name in names]
            chosen = np.array(names)[np.argmax([odds for _, odds in fits], axis=0)]
            commonest = max(np.mean(labels == name) for name in names)
            print(rubric.name, source.__name__, f"{np.mean(chosen == labels):.1%} right", end=", ")
            print(f"the commonest {commonest:.1%}, of {len(labels)}", flush=True)
            for name, (head, _) in zip(names, fits, strict=True):
                profile = Profile(
                    hash=digest(head.model_dump()),
                    model=DEFAULT_MODEL,
                    rubric=rubric.name,
                    rubric_hash=prompts_hash,
                    question=topic_question(rubric.name, name),
                    golden=golden,
                    head=head,
                )
                stem = f"{rubric.name}-{name}-{source.__name__}".replace("_", "-")
                file = bundled("profiles") / DEFAULT_MODEL.partition("/")[2] / f"{stem}.json"
                file.write_text(profile.model_dump_json(indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", type=Path, default=DEFAULT_PATH)
    with closing(Store(parser.parse_args().store)) as opened:
        asyncio.run(main(opened))
