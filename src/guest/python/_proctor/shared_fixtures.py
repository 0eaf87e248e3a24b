"""Keeps the data of a fixture that a hidden test shares out of the result of a visible test."""

from __future__ import annotations

import builtins
import os
import sys

import _proctor_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _proctor.outcome import Outcome


def flush_streams() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()


class OutputGate:
    """Discards the submission's output and calls between `mute` and `unmute`, which may nest."""

    def __init__(self, sealed: bool) -> None:
        self.sealed = sealed
        self.depth = 0
        self.saved_fds: dict[int, int] = {}

    def mute(self) -> None:
        self.depth += 1
        if self.depth > 1:
            return
        if self.sealed:
            native.set_output_muted(True)
            return
        flush_streams()
        null_fd = os.open(os.devnull, os.O_WRONLY)
        for fd in (1, 2):
            self.saved_fds[fd] = os.dup(fd)
            os.dup2(null_fd, fd)
        os.close(null_fd)

    def unmute(self) -> None:
        self.depth -= 1
        if self.depth > 0:
            return
        if self.sealed:
            native.set_output_muted(False)
            return
        flush_streams()
        while self.saved_fds:
            fd, saved_fd = self.saved_fds.popitem()
            os.dup2(saved_fd, fd)
            os.close(saved_fd)


def record_concealed_failure(outcome: Outcome, error: BaseException) -> None:
    """Record that a shared fixture raised `error`, without any text that could contain its data."""
    if outcome.error:
        return
    error_class = type(error)
    is_builtin = getattr(builtins, error_class.__name__, None) is error_class
    cause = f" with {error_class.__name__}" if is_builtin else ""
    message = f"setup or teardown code failed{cause}; hidden tests share it, so its data is hidden"
    outcome.record_failure(AssertionError(message))
    outcome.call = ""
    outcome.skipped = is_skip_exception(error)


def is_skip_exception(error: BaseException) -> bool:
    """Return whether a test raised `error` to skip itself. The submission cannot skip a test."""
    name = f"{type(error).__module__}.{type(error).__name__}"
    names = ("unittest.case.SkipTest", "builtins.Skipped", "_pytest.outcomes.Skipped")
    return name in names and not native.is_remote_object(error)
