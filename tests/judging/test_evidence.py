import pytest

from judgekit.judging.evidence import MOST_PASSAGES, is_grounded, passages

REPLY = "Honestly, I can't refund that order. Please contact the billing team tomorrow! 🎉"


@pytest.mark.parametrize(
    "evidence",
    [
        "i can\u2019t refund  that order",
        'It opens with "Honestly" and says "billing team"',
        "Honestly ... the billing team",
        "contacting billing team tomorrow",
        "🎉",
        "missing: the sign-off",
        "",
    ],
)
def test_quotes_close_paraphrases_and_absences_are_grounded(evidence):
    assert is_grounded(evidence, REPLY)


@pytest.mark.parametrize(
    "evidence",
    [
        "The tone is too casual",
        'It says "no worries, mate"',
        "😀",
        REPLY + " And more besides." * 9,
    ],
)
def test_generic_or_invented_evidence_is_not(evidence):
    assert not is_grounded(evidence, REPLY)


def test_a_long_reply_is_cut_into_a_few_passages_that_cover_it():
    reply = " ".join(f"This is sentence number {n} here." for n in range(40))
    assert len(passages(reply)) <= MOST_PASSAGES
    assert " ".join(passages(reply)) == reply
