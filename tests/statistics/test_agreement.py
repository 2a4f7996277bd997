import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from judgekit.statistics import agreement

RANDOM = np.random.default_rng(0)
LABELS = (RANDOM.random(80) < 0.3).astype(float)
SCORES = np.round(LABELS + RANDOM.normal(size=80), 1)
VERDICTS = (SCORES > 0.5).astype(float)
CODES = np.arange(80)


@pytest.mark.parametrize(
    ("ours", "theirs", "judged"),
    [
        (agreement.balanced_accuracy, metrics.balanced_accuracy_score, VERDICTS),
        (agreement.kappa, metrics.cohen_kappa_score, VERDICTS),
        (agreement.auc, metrics.roc_auc_score, SCORES),
        (agreement.rank_correlation, lambda a, b: stats.spearmanr(a, b).statistic, SCORES),
    ],
)
def test_a_figure_matches_the_library_and_copies_of_rows_do_not_sharpen_it(ours, theirs, judged):
    once = ours(LABELS, judged, CODES)
    assert once.value == pytest.approx(theirs(LABELS, judged))
    assert once.low < once.value < once.high
    copied = ours(*(np.repeat(column, 5) for column in (LABELS, judged, CODES)))
    assert copied.high - copied.low > 0.85 * (once.high - once.low)


@pytest.mark.parametrize("figure", [agreement.balanced_accuracy, agreement.kappa, agreement.auc])
def test_a_perfect_score_on_few_rows_is_not_certainty(figure):
    labels = np.array([0.0, 1.0] * 5)
    estimate = figure(labels, labels, np.arange(10))
    assert (estimate.value, estimate.high) == (1, 1)
    assert estimate.low < 0.8


def test_calibration_error_is_the_mean_gap():
    labels, chances = np.array([1.0, 0, 0, 0, 1, 1, 1, 0]), np.repeat([0.25, 0.95], 4)
    bins = agreement.reliability(labels, chances, np.arange(8))
    assert agreement.calibration_error(bins).value == pytest.approx(0.1)


def test_alpha_follows_its_definition_with_a_missing_rating():
    ratings = np.array([[1, 1, 2], [3, 3, np.nan], [1, 2, 4], [4, 4, 4], [2, np.nan, 3]])
    units = [row[~np.isnan(row)] for row in ratings]
    pooled = np.concatenate(units)
    for nominal, gap in ((True, np.not_equal), (False, lambda a, b: (a - b) ** 2)):
        seen = sum(gap(unit[:, None], unit).sum() / (len(unit) - 1) for unit in units)
        expected = gap(pooled[:, None], pooled).sum() / (len(pooled) - 1)
        alpha = agreement.krippendorff_alpha(ratings, np.arange(5), nominal=nominal)
        assert alpha.value == pytest.approx(1 - seen / expected)
    assert agreement.rater_agreement(ratings, np.arange(5)).value == pytest.approx((1 / 3 + 2) / 5)


def test_ranks_match_the_library_and_a_new_value_falls_between_two():
    assert agreement.ranks(SCORES).tolist() == stats.rankdata(SCORES).tolist()
    assert agreement.ranks(np.array([0, 2, 2.5]), np.array([3.0, 2, 2])).tolist() == [0.5, 1.5, 2.5]
