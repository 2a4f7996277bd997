"""Rebuilds profiles/ from golden/, as profiles/recipes.yaml says.

    python scripts/build_profiles.py [--model HUB_ID] [--rubric NAME@VERSION] [--store FILE]

Hidden states are kept in the store, so a second run only fits. Figures are cross-validated, with
the rows of one persona, context or prompt held out together.
"""

import argparse
import asyncio
import json
from contextlib import closing
from pathlib import Path

import yaml
from profile_fitting import Row, fit

import judgekit
from judgekit.files import bundled, read_text
from judgekit.judges.cache import CachedJudge
from judgekit.judges.protocol import Failure
from judgekit.judges.registry import open_judge
from judgekit.judging.profiles.model import Profile
from judgekit.judging.profiles.states import response_request, rules_request
from judgekit.rubric.prompts import Form
from judgekit.samples.reader import read_samples
from judgekit.store.sqlite import DEFAULT_PATH, Store

ROWS_AT_ONCE = 12


async def states(judge, requests):
    replies = await judge.ask([each.request for each in requests])
    if failure := next((reply for reply in replies if isinstance(reply, Failure)), None):
        raise SystemExit(failure.message)
    return [each.states(reply) for each, reply in zip(requests, replies, strict=True)]


async def read_row(judge, case, layers):
    spec, sample = case.rubric.spec, case.sample
    orders = [case, case.about(responses=sample.responses[::-1])] if spec.pairwise else [case]
    requests = [response_request(order, Form(), layers) for order in orders]
    rules = rules_request(case, layers) if spec.overall else None
    found = await states(judge, [*requests, *filter(None, [rules])])
    return Row(case, found[: len(orders)], found[-1] if rules else None)


async def build(judge, model, layers, recipe):
    rubric = judgekit.load_rubric(recipe["rubric"])
    files = [bundled("golden") / f"{name}.jsonl" for name in recipe["golden"]]
    samples = [row.sample for row in read_samples(files, pairs=rubric.spec.pairwise)]
    cases = [rubric.bind(sample, recipe.get("variables", {})) for sample in samples]
    rows = []
    for start in range(0, len(cases), ROWS_AT_ONCE):
        some = cases[start : start + ROWS_AT_ONCE]
        rows += await asyncio.gather(*(read_row(judge, case, layers) for case in some))
    fields, figures = fit(rows, recipe)
    print(f"{model}, {recipe['rubric']}, {len(rows)} rows: {json.dumps(figures)}", flush=True)
    (question,) = {case.question for case in cases}
    return Profile(
        model=model,
        rubric=recipe["rubric"],
        rubric_hash=rubric.hash,
        question=question,
        golden=recipe["golden"],
        layers=layers,
        **fields,
    )


async def main(options, store):
    plan = yaml.safe_load(read_text(bundled("profiles") / "recipes.yaml"))
    for model, own in plan["models"].items():
        if options.model not in (None, model):
            continue
        inner = open_judge(judgekit.JudgeConfig(model=f"local:{model}", cache_megabytes=256))
        judge = CachedJudge(inner, await inner.identify(), store)
        for name in own["profiles"]:
            recipe = plan["recipes"][name]
            if not options.rubric or recipe["rubric"] in options.rubric:
                profile = await build(judge, model, tuple(own["layers"]), recipe)
                file = bundled("profiles") / model.partition("/")[2] / f"{name}.json"
                file.parent.mkdir(exist_ok=True)
                file.write_text(profile.model_dump_json(indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    parser.add_argument("--rubric", action="append")
    parser.add_argument("--store", type=Path, default=DEFAULT_PATH)
    arguments = parser.parse_args()
    with closing(Store(arguments.store)) as opened:
        asyncio.run(main(arguments, opened))
