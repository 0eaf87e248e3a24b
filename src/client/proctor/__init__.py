"""Runs and grades untrusted Python, with a local `proctor` process or the server at PROCTOR_URL."""

from __future__ import annotations

from collections.abc import Sequence

from proctor import artifacts, requests
from proctor.artifacts import Artifact
from proctor.requests import Assignment, Data, Files, Limits
from proctor.results import (
    Entry,
    Error,
    Execution,
    Grade,
    ProctorError,
    Run,
    Test,
    Violation,
    parse_result,
)
from proctor.session import Session
from proctor.transport import Request, get_server_url, send_request, send_request_async

__all__ = [
    "Artifact",
    "Entry",
    "Error",
    "Execution",
    "Grade",
    "ProctorError",
    "Run",
    "Session",
    "Test",
    "Violation",
    "agrade",
    "arun",
    "execute_code",
    "grade",
    "run",
]


def run(
    source: str,
    stdin: str = "",
    *,
    args: Sequence[str] = (),
    files: Files | None = None,
    policy: str | None = None,
    limits: Limits | None = None,
    data: Data = (),
) -> Run:
    """Runs `source` in a new sandbox. `limits` has the form {"time": "1s", "memory": "64M"}."""
    body = requests.encode_run_request(source, stdin, args, files, policy, limits, data)
    reply = send_request(get_server_url(), Request("run", body))
    return parse_result(Run, reply, artifacts=artifacts.parse_artifacts(reply, get_server_url()))


async def arun(
    source: str,
    stdin: str = "",
    *,
    args: Sequence[str] = (),
    files: Files | None = None,
    policy: str | None = None,
    limits: Limits | None = None,
    data: Data = (),
) -> Run:
    """The asynchronous version of `run`. Cancelling the task cancels a local job."""
    body = requests.encode_run_request(source, stdin, args, files, policy, limits, data)
    reply = await send_request_async(get_server_url(), Request("run", body))
    return parse_result(Run, reply, artifacts=artifacts.parse_artifacts(reply, get_server_url()))


def grade(
    assignment: Assignment,
    source: str | None = None,
    *,
    files: Files | None = None,
    stop_on_fail: bool = False,
    view: str = "teacher",
) -> Grade:
    """Grades `source` and `files` against `assignment`.

    `assignment` is a path, a name on the server, or a mapping with the keys of assignment.yaml.
    """
    body = requests.encode_grade_request(
        assignment, source, files, stop_on_fail, view, bool(get_server_url())
    )
    return parse_result(Grade, send_request(get_server_url(), Request("grade", body)))


async def agrade(
    assignment: Assignment,
    source: str | None = None,
    *,
    files: Files | None = None,
    stop_on_fail: bool = False,
    view: str = "teacher",
) -> Grade:
    """The asynchronous version of `grade`."""
    body = requests.encode_grade_request(
        assignment, source, files, stop_on_fail, view, bool(get_server_url())
    )
    return parse_result(Grade, await send_request_async(get_server_url(), Request("grade", body)))


def execute_code(source: str, timeout: float = 3, memory_limit_mb: int = 128) -> Execution:
    """Runs `source` and returns a dict whose `status` is success, timeout or error.

    `timeout` limits both CPU time and wall time, in seconds.
    """
    limits: Limits = {"time": timeout, "wall_time": timeout, "memory": f"{memory_limit_mb}M"}
    result = run(source, limits=limits)
    if result.verdict == "internal_error":
        raise ProctorError(result.message, 500)
    return {
        "status": {"pass": "success", "time_limit": "timeout"}.get(result.verdict, "error"),
        "output": result.stdout,
        "error": None if result.passed else result.message,
        "execution_time": result.wall_ms / 1000,
    }
