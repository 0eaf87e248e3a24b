"""Sessions: executions that share variables and can call functions of the calling program."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextvars import ContextVar

from proctor import requests
from proctor.artifacts import Artifact, parse_artifacts
from proctor.requests import Data, Files, Limits
from proctor.results import Entry, Json, ProctorError, parse_result
from proctor.tools import ToolRegistry, Tools
from proctor.transport import Request, get_server_url, send_request, send_request_async

Arguments = Sequence[object] | Mapping[str, object]

active_session_ids: ContextVar[tuple[str, ...]] = ContextVar("active_session_ids", default=())


def close_session(url: str, session: str, owner_pid: int) -> None:
    if os.getpid() == owner_pid:
        with contextlib.suppress(ProctorError):  # The idle timeout closes it otherwise.
            send_request(url, Request("session.close", session=session))


def close_session_in_thread(*arguments: object) -> None:
    """Uses a new thread, because a finalizer can run in a thread that already holds a lock."""
    threading.Thread(target=close_session, args=arguments, daemon=True).start()


class Session:
    """A sandbox whose variables persist between calls of `run`, which execute one at a time.

    `tools` become functions in the sandbox. The values of `variables` must be plain data.
    """

    def __init__(
        self,
        policy: str | None = None,
        *,
        tools: Tools = (),
        variables: Mapping[str, object] | None = None,
        limits: Limits | None = None,
        files: Files | None = None,
        data: Data = (),
        expose: Sequence[int] = (),
        idle_timeout: str | float | None = None,
    ) -> None:
        self._url, self._tools = get_server_url(), ToolRegistry(tools)
        request = requests.build_options(policy, limits, data) | {
            "tools": self._tools.describe_tools()
        }
        request |= {"idle_timeout": idle_timeout, "expose": list(expose)}
        body = requests.encode_session_request(request, variables, files)
        reply = send_request(self._url, Request("session.open", body))
        self.id: str = reply["id"]
        self.urls: dict[int, str] = {port["port"]: port["url"] for port in reply["exposed"]}
        self._owner_pid = os.getpid()
        self._finalizer = weakref.finalize(
            self, close_session_in_thread, self._url, self.id, self._owner_pid
        )
        self._finalizer.atexit = False
        self._queue_lock = threading.Lock()
        self._last_execution = Future[None]()
        self._last_execution.set_result(None)

    @contextlib.contextmanager
    def _enqueue_execution(self) -> Iterator[Future[None]]:
        """Yields a future that completes after the previous execution; threads and tasks can wait on it."""
        if self.id in active_session_ids.get():
            raise ProctorError("a tool cannot use the session that called it", 409)
        current = Future[None]()
        current.set_running_or_notify_cancel()
        with self._queue_lock:
            previous, self._last_execution = self._last_execution, current
        token = active_session_ids.set((*active_session_ids.get(), self.id))
        try:
            yield previous
        finally:
            active_session_ids.reset(token)
            previous.add_done_callback(lambda _: current.set_result(None))

    def _make_answer_request(self, answers: list[Json]) -> Request:
        return Request("session.answer", requests.encode_tool_results(answers), self.id)

    def run(
        self,
        source: str = "",
        stdin: str = "",
        *,
        entry_point: str | None = None,
        args: Arguments = (),
        variables: Mapping[str, object] | None = None,
        limits: Limits | None = None,
    ) -> Entry:
        """Executes `source`. The result's `value` is the last expression's, or `entry_point(*args)`."""
        body = requests.encode_execution_request(
            source, stdin, entry_point, args, variables, limits
        )
        return self._run_execution(body)

    def shell(self, command: str) -> Entry:
        """Runs `command` in a shell. The policy must allow a shell, as workbench does."""
        return self._run_execution(requests.encode_request({"shell": command}))

    def artifacts(self) -> tuple[Artifact, ...]:
        """Returns all of the session's files. `Entry.artifacts` lists only one execution's files."""
        reply = send_request(self._url, Request("session.artifacts", session=self.id))
        return parse_artifacts(reply, self._url, self.id)

    def _run_execution(self, body: bytes) -> Entry:
        with self._enqueue_execution() as previous:
            previous.result()
            reply = send_request(self._url, Request("session.run", body, self.id))
            while "calls" in reply:
                reply = send_request(
                    self._url, self._make_answer_request(self._tools.run_calls(reply["calls"]))
                )
        return parse_result(Entry, reply, artifacts=parse_artifacts(reply, self._url, self.id))

    async def arun(
        self,
        source: str = "",
        stdin: str = "",
        *,
        entry_point: str | None = None,
        args: Arguments = (),
        variables: Mapping[str, object] | None = None,
        limits: Limits | None = None,
    ) -> Entry:
        """The asynchronous `run`. Async tools run in the caller's event loop, and others in a thread."""
        import asyncio

        body = requests.encode_execution_request(
            source, stdin, entry_point, args, variables, limits
        )
        with self._enqueue_execution() as previous:
            if not previous.done():
                await asyncio.wrap_future(previous)
            reply = await send_request_async(self._url, Request("session.run", body, self.id))
            while "calls" in reply:
                answers = await self._tools.run_calls_concurrently(reply["calls"])
                reply = await send_request_async(self._url, self._make_answer_request(answers))
        return parse_result(Entry, reply, artifacts=parse_artifacts(reply, self._url, self.id))

    def reset(self) -> None:
        """Restarts the sandbox with the initial tools and variables."""
        send_request(self._url, Request("session.reset", session=self.id))

    def close(self) -> None:
        """Terminates the sandbox. Further calls of `close` do nothing."""
        if self._finalizer.detach():
            close_session(self._url, self.id, self._owner_pid)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Session:
        return self

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        await asyncio.to_thread(self.close)
