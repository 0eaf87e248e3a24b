"""Awaits remote awaitables over RPC.

An awaitable runs in the process that created it, in time slices, so that several can make progress
concurrently.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import _proctor_native as native

TIME_SLICE_SECONDS = 0.002

# The task of each awaitable that the peer is awaiting, by the awaitable's id().
tasks: dict[int, "asyncio.Future[tuple[BaseException | None, object]]"] = {}
# Holds at most one event loop, which runs the tasks when no other loop is running.
fallback_loops: list[asyncio.AbstractEventLoop] = []


async def capture_outcome(awaitable: Awaitable[object]) -> tuple[BaseException | None, object]:
    """Await `awaitable`, and return (None, result) or (exception, None)."""
    try:
        return None, await awaitable
    except BaseException as error:
        return error, None


def advance_awaitable(awaitable: Any, cancel: object) -> tuple[bool, object]:
    """Run `awaitable` for one time slice on behalf of the peer, and return (done, result)."""
    running_loop = asyncio._get_running_loop()
    if not running_loop and not fallback_loops:
        fallback_loops.append(asyncio.new_event_loop())
    task = tasks.get(id(awaitable))
    if not task:
        loop = running_loop or fallback_loops[0]
        task = tasks[id(awaitable)] = loop.create_task(capture_outcome(awaitable))
    if cancel is True:
        task.cancel()
    if not running_loop:
        fallback_loops[0].run_until_complete(asyncio.wait([task], timeout=TIME_SLICE_SECONDS))
    if not task.done():
        return False, None
    error, result = tasks.pop(id(awaitable)).result()
    if error:
        raise error
    return True, result


async def await_proxy(proxy: object) -> object:
    """Poll the remote awaitable `proxy` until it is done, and forward any cancellation to it."""
    cancellation: asyncio.CancelledError | None = None
    cancel = False
    while True:
        try:
            done, result = native.advance_remote_awaitable(proxy, cancel)
        except BaseException as error:
            is_cancelled = not isinstance(error, Exception)
            raise cancellation if cancellation and is_cancelled else error from None
        if done:
            return result
        try:
            cancel = False
            await asyncio.sleep(TIME_SLICE_SECONDS / 4)
        except asyncio.CancelledError as error:
            cancellation, cancel = error, True


async def map_result(awaitable: Awaitable[object], function: Callable[[object], object]) -> object:
    return function(await awaitable)
