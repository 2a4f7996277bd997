"""From sync code, or another event loop, to the loop that the judges run on."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Coroutine, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, closing, suppress
from typing import Any, TypeVar
from weakref import WeakSet

from judgekit.errors import InputError, RunStopped

T = TypeVar("T")

_CLOSED = "The scorer was closed before this call ended."


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """A notebook's own loop is busy running the cell, so there the work gets another."""
    if not running_loop():
        return asyncio.run(work)
    with closing(Bridge()) as bridge:
        return bridge.run(work)


class Bridge:
    """Hands work to `loop`, or without one to anyio's portal, which has a loop in a thread."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._exits, self._portal, self.closed = ExitStack(), None, False
        self._streams = WeakSet[AsyncGenerator[Any]]()
        if loop is None:
            from anyio.from_thread import start_blocking_portal

            self._portal = self._exits.enter_context(start_blocking_portal(name="judgekit"))
            loop = self._portal.call(asyncio.get_running_loop)
        self.loop = loop

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        with suppress(RuntimeError):  # The loop has ended.
            if self._portal:
                return self._portal.start_task_soon(_cancelled_once, work)
            return asyncio.run_coroutine_threadsafe(work, self.loop)
        work.close()
        raise RunStopped(_CLOSED)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        if self.loop is running_loop():
            work.close()
            raise InputError("Inside `async with`, await a scorer's ascore, acompare or astream.")
        future = self._submit(work)
        try:
            return future.result()
        except CancelledError:
            raise RunStopped(_CLOSED) from None
        finally:
            future.cancel()  # After Ctrl-C, nothing more is paid for.

    async def arun(self, work: Coroutine[Any, Any, T]) -> T:
        here = self.loop is running_loop()
        return await (work if here else asyncio.wrap_future(self._submit(work)))

    def iterate(self, items: AsyncGenerator[T]) -> Iterator[T]:
        try:
            while item := self.run(self._next(items)):
                yield item
        finally:
            if not self.closed and self.loop is not running_loop():
                self.run(_close(items))

    async def aiterate(self, items: AsyncGenerator[T]) -> AsyncGenerator[T]:
        try:
            while item := await self.arun(self._next(items)):
                yield item
        finally:
            if not self.closed:
                await self.arun(_close(items))

    async def _next(self, items: AsyncGenerator[T]) -> T | None:
        if self.closed:
            raise RunStopped(_CLOSED)
        self._streams.add(items)
        return await anext(items, None)

    async def release(self) -> None:
        """Close what belongs to the loop."""
        self.closed = True
        for items in list(self._streams):
            await _close(items)

    def close(self) -> None:
        if self.loop is running_loop():  # The garbage collector can call from here.
            threading.Thread(target=self.close, daemon=True).start()
            return
        with self._exits:
            if self.loop.is_running():
                self.run(self.release())
            if self._portal:
                self._portal.call(self._portal.stop, True)

    async def aclose(self) -> None:
        await (self.release() if self.loop is running_loop() else asyncio.to_thread(self.close))

    def disown(self) -> None:
        """In a forked child, which would wait at its exit for a thread that only the parent has."""
        if self._portal:
            wait_for(self._portal.stop())


async def _cancelled_once(work: Coroutine[Any, Any, T]) -> T:
    """anyio cancels at every `await`, which would also cut short the closing of connections."""
    from anyio import CancelScope

    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        if task.cancel():
            with CancelScope(shield=True):
                await asyncio.wait([task])


async def _close(items: AsyncGenerator[Any]) -> None:
    """One that is running ends as its step is cancelled."""
    if not items.ag_running:  # type: ignore[attr-defined]
        await items.aclose()
