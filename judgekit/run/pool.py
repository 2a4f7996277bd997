"""One open grader for all of a scorer's callers, on the event loop that it belongs to."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing

from judgekit.calibration.model import Calibration
from judgekit.errors import InputError
from judgekit.judges.cost import Meter
from judgekit.run.blocking import Bridge
from judgekit.run.grader import Graded, Grader
from judgekit.run.rows import Bound, Rows
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings


class Pool(Bridge):
    def __init__(
        self,
        settings: RunSettings,
        calibration: Calibration | None,
        meter: Meter,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        super().__init__(loop)
        self._settings, self._calibration, self._meter = settings, calibration, meter
        self._grader: Grader | None = None
        self._opening, self._callers = asyncio.Lock(), Counter[Session]()

    async def grade(self, rows: Rows | list[Bound]) -> AsyncGenerator[Graded]:
        grader = await self._take()
        try:
            async with aclosing(grader.grade(rows)) as done:
                async for graded in done:
                    yield graded
        except Exception as error:
            # A probe that raised would raise again for every later caller.
            if grader is self._grader and not isinstance(error, InputError):
                self._grader = None
            raise
        finally:
            self._callers[grader.session] -= 1
            await self._close_unused()

    async def _take(self) -> Grader:
        """A session that has halted is left to its callers, and a new one takes its place."""
        async with self._opening:
            grader = self._grader
            if grader is None or (grader.session.halted and self._settings.reconnect):
                session = Session(self._settings, self._meter)
                try:
                    grader = await Grader.open(session, self._settings, self._calibration)
                except BaseException:
                    await session.exits.aclose()
                    raise
                # Batches keep the books of one input.
                self._grader = None if session.batches else grader
            self._callers[grader.session] += 1
            return grader

    async def _close_unused(self) -> None:
        kept = self._grader and self._grader.session
        for session in [s for s, count in self._callers.items() if not count and s is not kept]:
            del self._callers[session]
            await session.exits.aclose()

    async def release(self) -> None:
        self._grader = None
        await super().release()
        for session in list(self._callers):
            await session.exits.aclose()
