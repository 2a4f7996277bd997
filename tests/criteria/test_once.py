"""Work that many rows share, such as compiling a persona."""

import asyncio

import pytest

from judgekit.judging.member import Member, Settings, Unscored
from tests.support.criteria import rule_judge


@pytest.mark.parametrize("failure", [Unscored("too_long", "No."), asyncio.CancelledError()])
def test_a_failure_that_no_row_waited_for_is_not_handed_to_the_next(failure):
    async def run():
        judge, started, released = rule_judge(), asyncio.Event(), asyncio.Event()
        member, work = Member(judge, judge.identity, Settings()), []

        async def fail():
            work.append(asyncio.current_task())
            started.set()
            await released.wait()
            raise failure

        row = asyncio.ensure_future(member.once("key", fail))
        await started.wait()
        row.cancel()
        released.set()
        await asyncio.wait([row, *work])
        return await member.once("key", lambda: asyncio.sleep(0, "found"))

    assert asyncio.run(run()) == "found"
