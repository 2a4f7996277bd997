"""Rebuilds profiles/ from golden/, as profiles/recipes.yaml says.

    python scripts/build_profiles.py [--model HUB_ID] [--rubric NAME@VERSION] [--store FILE]

Hidden states are kept in the store, so a second run only fits. Figures are cross-validated, with
the rows of one context or prompt held out together.
"""

import argparse
import asyncio
from contextlib import closing
from pathlib import Path

import numpy as np
import yaml

import judgekit
from judgekit.files import bundled, read_text
from judgekit.heads.fit import fit_head
from judgekit.heads.model import Inputs
from judgekit.heads.numbers import of_features
from judgekit.heads.profiles import Profile
from judgekit.heads.states import response_request, states_of
from judgekit.judges.cache import CachedJudge
from judgekit.judges.protocol import Failure
from judgekit.judges.registry import open_judge
from judgekit.rubric.prompts import Form
from judgekit.samples.reader import read_samples
from judgekit.statistics.agreement import auc
from judgekit.store.sqlite import DEFAULT_PATH, Store
from judgekit.values import digest

ROWS_AT_ONCE = 12
LAST_SPANS = ("closing_tag", "end")
DOUBT = 0.05
"""A head that parts the golden rows cleanly would otherwise be sure of every real one."""


async def read_states(judge, case, layers, recipe):
    """A row's states, or a pair's in both orders. What the recipe leaves out is zero."""
    orders = [case]
    if case.rubric.spec.pairwise:
        orders.append(case.about(responses=case.sample.responses[::-1]))
    requests = [response_request(order, Form(), layers) for order in orders]
    replies = await judge.ask(requests)
    if failure := next((reply for reply in replies if isinstance(reply, Failure)), None):
        raise SystemExit(failure.message)
    kept = np.array([[name in recipe["spans"]] for name in LAST_SPANS])
    used = layers[recipe.get("skipped_layers", 0) :]
    return [
        {n: spans[-len(kept) :] * kept * (n in used) for n, spans in states.items()}
        for states in map(states_of, requests, replies)
    ]


def fit(cases, states, recipe):
    """The head, and its held-out figures.

    Its sources count evenly. Fitted weights would favour the states, which are near perfect on
    golden rows and not on real ones.
    """
    pairs = cases[0].rubric.spec.pairwise
    labels = np.array([case.sample.label in ("A", True) for case in cases])
    shared = [case.sample.context or case.sample.prompt for case in cases]
    if pairs:  # In half the difference of the two orders, a liking for one position cancels.
        inputs = [Inputs(states={n: (ab[n] - ba[n]) / 2 for n in ab}) for ab, ba in states]
    else:
        inputs = [Inputs(of_features(c), own) for c, (own,) in zip(cases, states, strict=True)]
    targets, groups = np.where(labels, 1 - DOUBT, DOUBT), np.unique(shared, return_inverse=True)[1]
    head, odds = fit_head(inputs, targets, groups, pairs=pairs, evenly=True)
    if pairs:  # It is applied to each order, so the orders' mean is put at even odds.
        each = [head(Inputs(states=order)) for orders in states for order in orders]
        head = head.replace(bias=-float(np.mean(each)))
    if missed := recipe.get("missed"):
        cut = float(np.quantile(odds[labels], missed))
        head, odds = head.replace(bias=head.bias - cut), odds - cut
    area = auc(labels.astype(float), odds, groups).value
    return head, f"AUC {area:.3f}, {np.mean((odds > 0) == labels):.1%} right"


async def build(judge, model, layers, recipe):
    rubric = judgekit.load_rubric(recipe["rubric"])
    files = [bundled("golden") / f"{name}.jsonl" for name in recipe["golden"]]
    samples = [row.sample for row in read_samples(files, pairs=rubric.spec.pairwise)]
    cases = [rubric.bind(sample, recipe.get("variables", {})) for sample in samples]
    states = []
    for start in range(0, len(cases), ROWS_AT_ONCE):
        some = cases[start : start + ROWS_AT_ONCE]
        states += await asyncio.gather(*(read_states(judge, c, layers, recipe) for c in some))
    head, figures = fit(cases, states, recipe)
    print(f"{model}, {recipe['rubric']}, {len(cases)} rows: {figures}", flush=True)
    (question,) = {case.question for case in cases}
    return Profile(
        hash=digest(head.model_dump()),
        model=model,
        rubric=recipe["rubric"],
        rubric_hash=rubric.hash,
        question=question,
        golden=recipe["golden"],
        head=head,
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    parser.add_argument("--rubric", action="append")
    parser.add_argument("--store", type=Path, default=DEFAULT_PATH)
    arguments = parser.parse_args()
    with closing(Store(arguments.store)) as opened:
        asyncio.run(main(arguments, opened))
