"""Type stubs for the module that guest/sandbox/native_module.c implements.

A zygote creates this module after it has preloaded the runtime, so a preloaded module can import
it only inside a function.
"""

from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

def prepare_namespace(global_names: dict[str, Any], /) -> None:
    """Run the assignment's setup code in `global_names`, and install the policy's builtins."""

def execute_submission(global_names: dict[str, Any], within_test: bool, /) -> None:
    """Execute the submission in the prepared namespace `global_names`, with its load mode."""

def get_submission_source() -> bytes | None:
    """Return the submission's source, or None if this process has no submission."""

def compile_source(
    source: str | bytes, file_name: str, global_names: dict[str, Any], /
) -> CodeType:
    """Check `source` against the policy, and compile it for the namespace `global_names`."""

def compile_input_module(module_name: str, global_names: dict[str, Any], /) -> CodeType | None:
    """Compile a provided or submitted module, and install its builtins in `global_names`.

    Return None if no input file defines `module_name`.
    """

def get_restricted_builtins() -> dict[str, Any] | None:
    """Return the submission's builtins, or None if the policy has no rules."""

def is_violation_or_limit(error: BaseException, /) -> bool:
    """Return whether a policy rule or an exceeded limit caused `error`."""

def mark_module_proxy(proxy: object, /) -> None:
    """Declare that `proxy` represents an instance of the submission's module."""

def set_eof_callback(callback: Callable[[], bool], /) -> None:
    """Call `callback` whenever a read of descriptor 0 reaches the end of the file.

    The read is repeated if `callback` returns true, and fails with EIO if it raises.
    """

def interrupt_threads(callback: Callable[[FrameType], bool], /) -> None:
    """Make every other thread call `callback` before each line, until it returns true there."""
