"""Each rule is counted over the replies that it applied to."""

import csv
import json
from pathlib import Path

import pytest
from rich.console import Console

import judgekit
from judgekit import Results, gate
from judgekit.cli.views import card_view, summary_view
from judgekit.statistics.intervals import exact_bounds
from tests.support.results import make_result


def reply(id, *, sample=None, turn=None, group=None, **verdicts):
    criteria = [
        {"id": name, "text": f"Mind the {name}.", "verdict": verdict, "probability": 0.5}
        | ({"evidence": "=Tough luck."} if verdict == "unmet" else {})
        for name, verdict in verdicts.items()
    ]
    passed = "unmet" not in verdicts.values()
    place = {"turn": turn, "group_id": group or id, "sample": sample or {}}
    return make_result(id, passed=passed, score=1 + 4 * passed, criteria=criteria, **place)


def shown(view):
    console = Console(width=100)
    with console.capture() as text:
        console.print(view)
    return text.get()


RUN = Results(
    reply(
        f"r{n}",
        tone="met",
        rival="not_applicable",
        length="unmet" if n < 2 else "met",
        bag="unmet" if n < 19 else "met" if n < 20 else "unscored" if n < 23 else "not_applicable",
    )
    for n in range(30)
)


def test_a_break_rate_counts_only_the_replies_that_the_rule_applied_to():
    found = RUN.summary().criteria
    assert [(c.id, c.status, c.broken, c.applied, c.unscored) for c in found] == [
        ("bag", "broken", 19, 20, 3),
        ("length", "broken", 2, 30, 0),
        ("rival", "untested", 0, 0, 0),
        ("tone", "kept", 0, 30, 0),
    ]
    rate = found[0].break_rate
    assert (rate.value, rate.n, found[2].break_rate) == (0.95, 20, None)
    assert (rate.low, rate.high) == pytest.approx(exact_bounds(19, 20), abs=0.01)


def test_a_rule_that_was_never_scored_is_untested():
    (found,) = Results([reply("a", bag="unscored")]).summary().criteria
    assert found.describe() == "untested, and unscored in 1"


def test_the_terminal_names_the_worst_rule_first_and_each_failing_rows_rules():
    text = shown(summary_view(RUN.summary(), kept=True))
    assert text.index("bag: broken in 19 of the 20 replies that it applied to") < text.index(
        "length: broken in 2 of the 30"
    )
    assert "2 broken, 1 never broken, 1 untested (rival). Unscored verdicts: 3." in text
    assert "breaks length, bag" in text
    card = shown(card_view(RUN[5]))
    assert card.index("Mind the bag.") < card.index("=Tough luck.") < card.index("Mind the tone.")
    assert card.splitlines()[3].startswith("Breaks bag")


def test_a_long_id_is_cut_between_its_words():
    card = shown(card_view(reply("a", **{"never-quote-a-price-e05ea5c8": "unmet"})))
    assert "Breaks never-quote-a-price…" in card


def test_the_gate_names_a_failing_rows_rules_and_their_evidence():
    failure = gate(RUN, min_pass_rate=1).failures[5]
    assert failure.headline.endswith("breaks bag")
    assert (failure.reasons, failure.evidence) == (("bag: Mind the bag.",), ("=Tough luck.",))


def test_each_turn_is_a_reply_and_the_roll_up_is_not_another():
    turns = [reply(f"c#{n}", turn=n, group="c", bag=v) for n, v in ((1, "met"), (2, "unmet"))]
    summary = Results([*turns, reply("c", bag="unmet").replace(kind="rollup")]).summary()
    assert [(c.broken, c.applied) for c in summary.criteria] == [(1, 2)]
    assert [(row.id, row.turn, row.broken) for row in summary.worst] == [("c", 2, ("bag",))]


def test_a_fault_is_broken_when_met_and_one_id_does_not_pool_two_texts():
    fault = {"id": "1", "text": "Gives a wrong dose.", "verdict": "met", "weight": -5}
    other = {"id": "1", "text": "Asks for the age.", "verdict": "met"}
    both = Results(make_result(one["text"], criteria=[one]) for one in (other, fault))
    assert [(c.text, c.status) for c in both.summary().criteria] == [
        ("Gives a wrong dose.", "broken"),
        ("Asks for the age.", "kept"),
    ]


def as_csv(results):
    judgekit.export(results, "out.csv", format="csv")
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_csv_export_has_a_column_for_each_rule():
    table = as_csv(RUN)
    assert (table[0]["broken"], table[0]["evidence.bag"]) == ("length bag", "'=Tough luck.")
    assert [row["criteria.bag"] for row in table].count("unmet") == 19


def test_pandas_has_the_same_columns():
    pytest.importorskip("pandas")
    frame = RUN.to_pandas()
    assert list(frame.columns) == list(as_csv(RUN)[0])
    assert (frame["criteria.bag"] == "unmet").sum() == 19


def test_criteria_that_rows_bring_themselves_share_one_column():
    table = as_csv([reply(id, sample={"criteria": [id]}, **{id: "unmet"}) for id in "abc"])
    texts = [json.loads(row["criteria"])[0]["text"] for row in table]
    assert texts == [f"Mind the {id}." for id in "abc"]
    assert not [name for name in table[0] if name.startswith("criteria.")]
