import numpy as np
import pytest

from judgekit.errors import InputError
from judgekit.heads.fit import fit_head
from judgekit.heads.model import Inputs
from judgekit.statistics.agreement import auc


def answers(count, skill, seed):
    """Yes or No questions: each answer's log-odds, which are noise, and the prompt's last state."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 2.0
    states = random.normal(size=(count, 1, 40))
    states[:, 0, :5] += skill * labels[:, None]
    return [Inputs({"judge:log_odds": random.normal()}, {3: each}) for each in states], labels


def test_held_out_log_odds_tell_how_a_head_does_on_new_rows():
    (inputs, labels), (later, truth) = answers(200, 1, 0), answers(1000, 1, 1)
    head, held_out = fit_head(inputs, labels, np.arange(200) // 4)
    fresh = auc(truth, np.array(list(map(head, later))), np.arange(1000)).value
    promised = auc(labels, held_out, np.arange(200) // 4)
    assert head.sources[0] == "states"
    assert 0.85 < promised.low < fresh < promised.high


def test_a_head_that_reads_states_says_when_it_gets_none():
    inputs, labels = answers(40, 2, 0)
    head, _ = fit_head(inputs, labels, np.arange(40))
    with pytest.raises(InputError, match="40 numbers of the judge's layer 3"):
        head(inputs[0].only("judge"))
