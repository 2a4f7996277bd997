import pytest

from judgekit.web.report.charts import BOTTOM, LEFT, RIGHT, TOP, Axis, Chart, count_axis, stacked
from judgekit.web.report.words import percent


@pytest.mark.parametrize(
    ("axis", "ticks"),
    [
        (Axis("", 1, 5), [1, 2, 3, 4, 5]),
        (Axis("", 0.3, 1), [0.4, 0.6, 0.8, 1]),
        (Axis("", 1, 2, whole=True), [1, 2]),
        (Axis("", 3, 3), [3]),
        (count_axis(31_000), [0, 10_000, 20_000, 30_000, 40_000]),
    ],
)
def test_ticks_are_round_numbers(axis, ticks):
    assert axis.ticks() == ticks


def test_values_fill_the_frame_and_never_leave_it():
    chart = Chart("", "", Axis("", 1, 5), Axis("", 0, 1))
    assert [chart.x(1), chart.x(5), chart.y(0), chart.y(7)] == [LEFT, RIGHT, BOTTOM, TOP]


def test_bars_stand_on_one_another():
    bars = stacked([(0, 1), (1, 2)], {"failed": [2, 0], "passed": [3, 4]})
    assert [(bar.start, bar.base, bar.top) for bar in bars] == [(0, 0, 2), (0, 2, 5), (1, 0, 4)]


def test_a_rare_failure_is_not_rounded_away():
    shown = [percent(share) for share in (0, 1e-5, 0.5, 0.99999, 1)]
    assert shown == ["0%", "<0.1%", "50%", ">99.9%", "100%"]
