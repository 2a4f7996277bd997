"""Fits a profile's heads to labelled rows.

Each head is a ridge regression on hidden states. Its held-out predictions are then scaled to
log-odds, so the probabilities are those of personas and prompts that it has not seen.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.metrics import roc_auc_score

from judgekit.judges.hidden import encode_halves
from judgekit.judging.overall import least_passing
from judgekit.judging.profiles import heads
from judgekit.judging.profiles.model import Linear, Locator
from judgekit.judging.profiles.states import States
from judgekit.rubric.model import Case
from judgekit.statistics.ridge import ridge_path
from judgekit.statistics.thresholds import fit_logistic

STRENGTHS = (3.0, 1.0, 0.3)
FOLDS = 10
RULE_COMPONENTS = 24
UNPLACED = 0.4
"""The target for each sentence of a broken reply whose fault is in none, or is not recorded."""


@dataclass
class Row:
    case: Case
    orders: list[States]
    """One, or a pair's AB and BA."""
    rules: States | None

    @property
    def sample(self):
        return self.case.sample

    @property
    def states(self):
        return self.orders[0]

    @property
    def group(self):
        return self.sample.persona or self.sample.context or self.sample.prompt

    def quotes(self, field, texts):
        """Which of the texts overlap the row's recorded `evidence` or `rule`."""
        quote = self.sample.extra.get(field)
        return np.array([bool(quote) and (text in quote or quote in text) for text in texts])


def fit(rows, recipe):
    """The fitted fields of a profile, and cross-validated figures."""
    case = rows[0].case
    if case.rubric.spec.pairwise:
        return _fit_pairs(rows)
    labels = np.array([row.sample.label for row in rows], float)
    if case.rubric.spec.overall:
        return _fit_card(rows, labels, case, recipe["failed_good"])
    return _fit_single(rows, labels, recipe.get("missed"))


def _fit_single(rows, labels, missed):
    """The head and each feature count alike.

    Fitted weights would favour the head, which is near perfect on golden rows and not on real ones.
    """
    inputs = np.zeros((len(rows), *rows[0].states.whole.shape))
    # The other states fit the wording of the golden rows, and carry over less well.
    inputs[:, heads.CLOSING_TAG] = [row.states.whole[heads.CLOSING_TAG] for row in rows]
    head = _ridge(inputs.reshape(len(rows), -1), labels, rows)
    names = list(rows[0].case.features)
    parts = np.array(
        [[own, *row.case.features.values()] for own, row in zip(head.held_out, rows, strict=True)]
    )
    alike = np.sign((labels - labels.mean()) @ parts) / parts.std(axis=0)
    slope, offset = fit_logistic(parts @ alike, _doubted(labels))
    if missed:
        offset = -np.quantile(slope * parts[labels == 1] @ alike, missed)
    by_head, *by_feature = slope * alike
    fields = {
        "whole": _linear(by_head * head.weights, by_head * head.bias + offset),
        "features": dict(zip(names, map(_rounded, by_feature), strict=True)),
    }
    return fields, _figures(labels, slope * parts @ alike + offset)


def _fit_pairs(rows):
    """On half the difference of the two orders, in which a liking for one position cancels."""
    both = np.array([[order.whole for order in row.orders] for row in rows])
    both[:, :, :-2] = 0  # Only the last closing tag and the answer have seen both responses.
    both[..., : both.shape[-1] // 2] = 0  # The lower layer has not yet compared them.
    first, second = (both[:, order].reshape(len(rows), -1) for order in (0, 1))
    labels = np.array([row.sample.label == "A" for row in rows], float)
    head = _ridge((first - second) / 2, labels - 0.5, rows, intercept=False)
    slope, _ = fit_logistic(head.held_out, _doubted(labels), intercept=False)
    weights = slope * head.weights
    even = -np.mean(np.vstack([first, second]) @ weights)
    return {"whole": _linear(weights, even)}, _figures(labels, head.held_out)


def _fit_card(rows, labels, case, failed_good):
    whole = _ridge([row.states.whole.ravel() for row in rows], labels, rows)
    sentence, kept = _fit_sentences(rows)
    lowest = np.array([each.min() for each in kept])
    inputs = np.column_stack([whole.held_out, lowest, np.log([len(each) for each in kept])])
    (by_whole, by_lowest, by_count), offset = _logistic(inputs, labels)
    odds = inputs @ (by_whole, by_lowest, by_count) + offset
    # The pass mark is put where the wanted share of good replies fails, whatever their features.
    features = np.array([list(row.case.features.values()) for row in rows])
    mark = QuantileRegressor(quantile=failed_good, alpha=0)
    cut = mark.fit(features[labels == 1], odds[labels == 1]).predict(features)
    offset += logit(least_passing(case)) - mark.intercept_

    broken = [(r, int(k.argmin())) for r, k in zip(rows, kept, strict=True) if not r.sample.label]
    placed = [i for i, row in enumerate(rows) if row.sample.extra.get("rule")]
    hits = [rows[i].quotes("evidence", rows[i].states.texts)[kept[i].argmin()] for i in placed]
    (slope,), start = _logistic(by_lowest * lowest[placed, None], hits)
    dimension, right_dimension = _fit_dimensions(broken, case.dimensions)
    rule, right_rule = _fit_rules(broken)
    locator = Locator(
        sentence=_linear(by_lowest * sentence.weights, by_lowest * sentence.bias),
        per_log_sentences=_rounded(by_count),
        quotable=(_rounded(slope), _rounded(start)),
        dimensions=case.dimensions,
        dimension=dimension,
        **rule,
    )
    figures = _figures(labels, odds - cut) | {
        "sentence": round(np.mean(hits), 3),
        "dimension": right_dimension,
        "rule": right_rule,
    }
    verdict = _linear(by_whole * whole.weights, by_whole * whole.bias + offset)
    weights = dict(zip(case.features, map(_rounded, -mark.coef_), strict=True))
    return {"whole": verdict, "features": weights, "locator": locator}, figures


def _fit_sentences(rows):
    """The head, and each row's held-out predictions."""
    targets = []
    for row in rows:
        at_fault = row.quotes("evidence", row.states.texts)
        placed = row.sample.label or at_fault.any()
        targets.append(1.0 - at_fault if placed else np.full(len(at_fault), UNPLACED))
    owners = [row for row in rows for _ in row.states.texts]
    head = _ridge(np.vstack([row.states.parts for row in rows]), np.concatenate(targets), owners)
    return head, _split(head.held_out, targets)


def _fit_dimensions(broken, names):
    def recorded(row):
        fields = (row.sample.extra.get(field) for field in ("dimension", "drift_dimension"))
        return next((names.index(name) for name in fields if name in names), None)

    known = [(row, at) for row, at in broken if recorded(row) is not None]
    rows, inputs = [r for r, _ in known], [heads.fault_inputs(r.states, i) for r, i in known]
    targets = np.eye(len(names))[[recorded(row) for row in rows]]
    each = [_ridge(inputs, column, rows, strengths=(0.3,)) for column in targets.T]
    held_out = np.column_stack([head.held_out for head in each])
    (sharpness,), right = _fit_choice(held_out[:, :, None], targets == 1)
    weights, bias = [head.weights for head in each], [head.bias for head in each]
    return _linear(sharpness * np.array(weights), sharpness * np.array(bias)), right


def _fit_rules(broken):
    """Broken rules are described by their main components, and those are predicted."""
    marked = [(row, at, row.quotes("rule", row.rules.texts)) for row, at in broken]
    rows, places, targets = zip(*(each for each in marked if each[2].any()), strict=True)
    centred = [row.rules.parts - row.rules.parts.mean(axis=0) for row in rows]
    spread = np.vstack(centred).std(axis=0)
    chosen = np.array([own[hit].mean(axis=0) for own, hit in zip(centred, targets, strict=True)])
    describe = np.linalg.svd(chosen / spread, full_matrices=False)[2][:RULE_COMPONENTS] / spread
    describe /= (chosen @ describe.T).std()
    inputs = [heads.fault_inputs(row.states, at) for row, at in zip(rows, places, strict=True)]
    each = [_ridge(inputs, column, rows, strengths=(0.3,)) for column in describe @ chosen.T]
    wanted = np.column_stack([head.held_out for head in each])
    options = [(own @ describe.T @ w)[:, None] for own, w in zip(centred, wanted, strict=True)]
    (sharpness,), right = _fit_choice(options, targets)
    return {
        "wanted_rule": _linear([head.weights for head in each], [head.bias for head in each]),
        "rule": _linear(sharpness * describe, np.zeros(len(describe))),
    }, right


def _fit_choice(options, targets):
    """Weights for a softmax over each row's options, and how often its first choice is right."""
    rows = [(o, t) for o, t in zip(options, targets, strict=True) if t.any()]

    def loss(weights):
        return -sum(log_softmax(own @ weights)[right].max() for own, right in rows)

    weights = minimize(loss, np.ones(rows[0][0].shape[1])).x
    return weights, round(np.mean([right[(own @ weights).argmax()] for own, right in rows]), 3)


def _ridge(inputs, targets, owners, *, intercept=True, strengths=STRENGTHS):
    numbers = {group: n for n, group in enumerate(dict.fromkeys(row.group for row in owners))}
    folds = np.array([numbers[row.group] % FOLDS for row in owners])
    fits = ridge_path(np.array(inputs), targets, folds, strengths, intercept=intercept)
    return max(fits, key=lambda each: np.corrcoef(each.held_out, targets)[0, 1])


def _logistic(inputs, labels):
    model = LogisticRegression(C=10).fit(inputs, labels)
    return model.coef_[0], float(model.intercept_[0])


def _doubted(labels):
    """A head that parts the golden rows cleanly would otherwise be sure of every real one."""
    return np.where(labels, 0.95, 0.05)


def _split(values, like):
    return np.split(values, np.cumsum([len(part) for part in like])[:-1])


def _linear(weights, bias):
    return Linear(weights=encode_halves(np.asarray(weights)), bias=[*map(_rounded, np.ravel(bias))])


def _rounded(value):
    return round(float(value), 4)


def _figures(labels, odds):
    right = np.mean((odds > 0) == labels)
    return {"auc": round(roc_auc_score(labels, odds), 3), "right": round(right, 3)}
