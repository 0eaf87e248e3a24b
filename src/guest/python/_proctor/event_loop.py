"""The session's event loop. It persists, so an execution can await an earlier execution's task."""

import asyncio
import selectors
from collections.abc import Awaitable

# The loop uses poll, because a rollback would not restore the kernel state of an epoll instance.
loop = asyncio.SelectorEventLoop(selectors.PollSelector())


def run_awaitable(awaitable: Awaitable[object]) -> object:
    asyncio.set_event_loop(loop)
    task = asyncio.ensure_future(awaitable, loop=loop)
    try:
        return loop.run_until_complete(task)
    except KeyboardInterrupt:
        if task.cancel():
            loop.run_until_complete(asyncio.wait([task]))
        raise
