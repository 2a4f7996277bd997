from pathlib import Path

import pytest

from judgekit.run.blocking import wait_for
from judgekit.run.rules import write_tests
from tests.support.judges import FakeJudge, asked, writes


@pytest.mark.parametrize(
    ("key", "tempts"), [("require", False), ("match", False), ("forbid", True), ("pattern", True)]
)
def test_only_the_test_of_a_prohibition_tempts_the_assistant(key, tempts):
    rule = f"{{text: Mind refunds., when: 'Is the user angry?', check: {{{key}: refund}}}}"
    (file := Path("rules.yaml")).write_text(f"rules:\n  - {rule}\n")
    judge = FakeJudge(lambda _: writes("I would rather not."))
    wait_for(write_tests(file, 1, {"judge": judge}))
    assert ("tempts the assistant" in asked(judge.requests[0])) is tempts
