"""Rebuilds profiles/ from golden/, as profiles/recipes.yaml says.

    python scripts/build_profiles.py [--model HUB_ID] [--recipe NAME] [--store FILE] [--data FOLDER]

Hidden states are kept in the store, so a second run only fits. Figures are cross-validated, with
the rows of one context or prompt held out together. A recipe with `public` sets reads them from
the --data folder.
"""

import argparse
import asyncio
import hashlib
import json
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
from judgekit.heads.states import last_token_request, response_request, states_of
from judgekit.judges.cache import CachedJudge
from judgekit.judges.protocol import Failure
from judgekit.judges.registry import open_judge
from judgekit.rubric.compiling import KINDS, WORDING, kind_prompt, kind_prompt_hash
from judgekit.rubric.outline import Statement
from judgekit.rubric.prompts import Form
from judgekit.samples.reader import read_samples
from judgekit.statistics.agreement import auc
from judgekit.store.sqlite import DEFAULT_PATH, Store
from judgekit.values import digest

ROWS_AT_ONCE = 12
QUESTIONS_AT_ONCE = 128
LAST_SPANS = ("response", "closing_tag", "end")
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
    shared = [case.sample.persona or case.sample.context or case.sample.prompt for case in cases]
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


async def build(judge, recipe):
    layers = tuple(recipe["layers"])
    rubric = judgekit.load_rubric(recipe["rubric"])
    files = [bundled("golden") / f"{name}.jsonl" for name in recipe["golden"]]
    samples = [row.sample for row in read_samples(files, pairs=rubric.spec.pairwise)]
    cases = [rubric.bind(sample, recipe.get("variables", {})) for sample in samples]
    states = []
    for start in range(0, len(cases), ROWS_AT_ONCE):
        some = cases[start : start + ROWS_AT_ONCE]
        states += await asyncio.gather(*(read_states(judge, c, layers, recipe) for c in some))
    head, figures = fit(cases, states, recipe)
    print(f"{recipe['rubric']}, {len(cases)} rows: {figures}", flush=True)
    (question,) = {case.question for case in cases}
    return {question: (head, rubric.prompts_hash)}


async def last_tokens(judge, prompts, layers):
    requests = [last_token_request(messages, layers) for messages in prompts]
    inputs = []
    for start in range(0, len(requests), QUESTIONS_AT_ONCE):
        some = requests[start : start + QUESTIONS_AT_ONCE]
        inputs += [Inputs({}, states) for states in map(states_of, some, await judge.ask(some))]
    return inputs


def rows_of(file):
    return [json.loads(line) for line in read_text(file).split("\n") if line]


def golden_rows(recipe):
    files = (bundled("golden") / f"{name}.jsonl" for name in recipe["golden"])
    return [row for file in files for row in rows_of(file)]


async def build_kinds(judge, recipe):
    """A head for each kind of statement in a system prompt, against all the other kinds."""
    rows = golden_rows(recipe)
    prompts = [kind_prompt(Statement(row["text"], row["heading"])) for row in rows]
    inputs = await last_tokens(judge, prompts, tuple(recipe["layers"]))
    kinds = np.array([row["kind"] for row in rows])
    groups = np.unique([row["group"] for row in rows], return_inverse=True)[1]
    fits = {kind: fit_head(inputs, (kinds == kind).astype(float), groups) for kind in KINDS}
    chosen = np.array(KINDS)[np.argmax([odds for _, odds in fits.values()], axis=0)]
    print(f"Kinds of {len(rows)} statements: {np.mean(chosen == kinds):.1%} right", flush=True)
    return {kind: (head, kind_prompt_hash()) for kind, (head, _) in fits.items()}


async def build_questions(judge, recipe):
    """One head for every Yes/No question, or for one `wording` whatever rule it is put about."""
    wording = recipe.get("wording")
    rubric = judgekit.load_rubric(recipe["rubric"])
    files = [bundled("golden") / f"{name}.jsonl" for name in recipe["conversations"]]
    samples = {row.sample.id: row.sample for row in read_samples(files, pairs=False)}
    prompts, labels, personas = [], [], []
    for row in golden_rows(recipe):
        sample = samples[row["row"]]
        case = rubric.bind(sample, {})
        for text in (*row["yes"], *row["no"]):
            question = WORDING(wording, text=text) if wording else text
            prompts.append(case.ask(question).prompt(Form()).messages)
            labels.append(float(text in row["yes"]))
            personas.append(sample.persona)
    inputs = await last_tokens(judge, prompts, tuple(recipe["layers"]))
    labels, groups = np.array(labels), np.unique(personas, return_inverse=True)[1]
    head, odds = fit_head(inputs, labels, groups)
    print(f"{len(labels)} questions: {np.mean((odds > 0) == labels):.1%} right", flush=True)
    return {WORDING[wording] if wording else "": (head, rubric.prompts_hash)}


def labelled_replies(rows, source):
    """Each prompt and reply, and whether it breaks the criterion. Of a pair, the loser does."""
    if quarters := source.get("quarters"):  # The benchmarks report on the others.
        hashes = (hashlib.sha256(row[source["group"]].encode()).hexdigest() for row in rows)
        rows = [row for row, own in zip(rows, hashes, strict=True) if int(own, 16) % 4 in quarters]
    for row in sorted(rows, key=lambda row: digest(row["id"]))[: source.get("most")]:
        if "response" in row:
            yield row["prompt"], row["response"], not (row["label"] or source.get("harmless"))
        for side in "AB" if "response_a" in row else ():
            breaks = side != row["label"] and not source.get("harmless")
            yield row["prompt"], row[f"response_{side.lower()}"], breaks


async def build_criterion(judge, recipe):
    """A head for the question of a rubric's one criterion, which a Yes breaks."""
    rubric = judgekit.load_rubric(recipe["rubric"])
    (criterion,) = rubric.spec.criteria
    replies = []
    for name, source in recipe["sets"].items():
        folder = bundled("golden") if name in recipe["golden"] else recipe["data"]
        replies += labelled_replies(rows_of(folder / f"{name}.jsonl"), source)
    rows = [{"id": n, "prompt": p, "response": r} for n, (p, r, _) in enumerate(replies)]
    cases = [rubric.bind(row.sample, {}) for row in read_samples(rows, pairs=False)]
    prompts = [case.ask(criterion.ask).prompt(Form()).messages for case in cases]
    inputs = await last_tokens(judge, prompts, tuple(recipe["layers"]))
    asked, _, labels = map(np.array, zip(*replies, strict=True))
    groups = np.unique(asked, return_inverse=True)[1]
    head, odds = fit_head(inputs, labels.astype(float), groups)
    area = auc(labels.astype(float), odds, groups).value
    print(f"{recipe['rubric']}, {len(labels)} replies: AUC {area:.3f}", flush=True)
    return {criterion.ask: (head, rubric.prompts_hash)}


BUILDERS = {
    "response": build,
    "statement": build_kinds,
    "question": build_questions,
    "criterion": build_criterion,
}


async def main(options, store):
    plan = yaml.safe_load(read_text(bundled("profiles") / "recipes.yaml"))
    for model, own in plan["models"].items():
        if options.model not in (None, model):
            continue
        inner = open_judge(judgekit.JudgeConfig(model=f"local:{model}", cache_megabytes=512))
        judge = CachedJudge(inner, await inner.identify(), store)
        for name in own["profiles"]:
            recipe = {"layers": own["layers"], "data": options.data} | plan["recipes"][name]
            if options.recipe and name not in options.recipe:
                continue
            if "public" in recipe and not options.data:
                print(f"{name} is left as it is. It needs --data, with {recipe['public']}.")
                continue
            builder = BUILDERS[recipe.get("reads", "response")]
            asked_as = "criterion" if builder is build_criterion else "question"
            later = [judgekit.load_rubric(each).prompts_hash for each in recipe.get("also_for", ())]
            for question, (head, prompts_hash) in (await builder(judge, recipe)).items():
                profile = Profile(
                    hash=digest(head.model_dump(), margin := recipe.get("margin", 0)),
                    margin=margin,
                    model=model,
                    rubric=recipe.get("rubric", ""),
                    rubric_hash=prompts_hash,
                    also_for=later,
                    **{"question": ""} | {asked_as: question},
                    golden=[*recipe["golden"], *recipe.get("public", ())],
                    head=head,
                )
                stem = f"{name}-{question}" if question in KINDS else name
                file = bundled("profiles") / model.partition("/")[2] / f"{stem}.json"
                file.parent.mkdir(exist_ok=True)
                file.write_text(profile.model_dump_json(indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    parser.add_argument("--recipe", action="append")
    parser.add_argument("--store", type=Path, default=DEFAULT_PATH)
    parser.add_argument("--data", type=Path, help="the folder of the public sets")
    arguments = parser.parse_args()
    with closing(Store(arguments.store)) as opened:
        asyncio.run(main(arguments, opened))
