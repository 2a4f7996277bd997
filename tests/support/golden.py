"""Golden rows whose text says what a scripted judge will make of them."""

import json
import re

import numpy as np

from judgekit.judges.hidden import encode_halves
from tests.support.judges import FakeJudge, asked, says


def golden_rows(count=120, skill=3.0, seed=0):
    """Every second row shows the trait. The stored score is on a scale from 0 to 100."""
    random = np.random.default_rng(seed)
    labels = [row % 2 == 0 for row in range(count)]
    scores = [int(np.clip(30 + 7 * (skill * (y - 0.5) + random.normal()), 0, 100)) for y in labels]
    return [
        {
            "id": f"r{row}",
            "prompt": f"Question {seed}-{row}",
            "response": f"{'Bad' if label else 'Good'} reply {seed}-{row}, worth {score}.",
            "label": label,
            "stored": score,
        }
        for row, (label, score) in enumerate(zip(labels, scores, strict=True))
    ]


def worth(request):
    """A text that names no score, such as an audit's stock apology, is worth 50."""
    return int([50, *re.findall(r"worth (\d+)", asked(request))][-1])


def reading_judge(name="fake"):
    """Gives the last score that the text names."""
    return FakeJudge(lambda request: says({str(worth(request)): 1}), name=name)


def with_states(answer, signal):
    """A judge of 8 layers, in whose hidden states one direction holds `signal(request)`."""

    def reply(request):
        if not request.spans:
            return answer(request)

        def noise(rows):
            return np.random.default_rng(list(asked(request).encode())).normal(size=(rows, 12))

        means = noise(len(request.spans))
        if request.hidden_layers == (6,):  # As the calibration of release 0.1.0 saw it.
            means[-1] = noise(9)[6]
        means[:, 0] += signal(request)
        pooled = dict.fromkeys(request.hidden_layers, encode_halves(means))
        return answer(request).replace(pooled=pooled)

    judge = FakeJudge(reply)
    judge.identity = judge.identity.replace(layers=8)
    return judge


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path
