"""Type stubs for the module that guest/test_runner/native_module.c implements."""

from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, NoReturn

def call_in_sandbox(function: object, /, *args: object, **keywords: object) -> Any:
    """Call `function`, a remote object or a library's function, in the sandbox."""

def advance_remote_awaitable(proxy: object, cancel: bool, /) -> Any:
    """Have the peer run the awaitable `proxy` for one time slice, and return (done, result)."""

def defer_call(function: Callable[[], None], /) -> None:
    """Call `function` once, before the next RPC request."""

def raise_refusal(reason: str, /) -> NoReturn:
    """Fail the current test for `reason`, even if the test catches the exception."""

def is_remote_object(value: object, /) -> bool: ...
def share_assignment_objects(namespace: dict[str, Any], sandbox_module_name: str, /) -> None:
    """Make the classes that `namespace` defines exist in both processes, where that is possible."""

def is_assignment_object(value: object, /) -> bool: ...
def is_library_object(value: object, /) -> bool:
    """Return whether the peer can import `value` by its module and qualified name."""

def exclude_from_libraries(module: ModuleType, /) -> None:
    """Stop RPC from sending `module` and its members by name."""

def create_class_checks() -> dict[str, Callable[..., bool]]:
    """Return versions of isinstance and issubclass that support remote objects, by name."""

def get_last_call() -> str:
    """Return the text of the current test's last call to the submission, or ""."""

def get_last_call_site() -> tuple[CodeType, int] | None:
    """Return the code and the instruction offset that made the last call, or None."""

def mark_inexact() -> None:
    """Make the current test and every later test of this sandbox inexact."""

def is_exact_code(codes: tuple[CodeType, ...], module_name: str, helper_names: set[str], /) -> bool:
    """Return whether `codes` use only allowlisted names, the submission and `helper_names`."""

def enable_guards(guards: object, /) -> dict[str, object]:
    """Send suspicious events to `guards`, and return eval, exec and compile for tests, by name."""

def is_library_path(path: str, /) -> bool: ...
def is_last_result(value: object, /) -> bool:
    """Return whether the last call to the submission returned or raised `value`."""

def format_repr(value: object, /) -> str:
    """Return repr(`value`), or a placeholder if that raises."""

def load_submission(module_name: str, within_test: bool, /) -> None:
    """Execute the submission with __name__ set to `module_name`. Only a sandbox can call this."""

def is_assignment_module(module_name: str, /) -> bool: ...
def replace_builtin(name: str, value: object, /) -> object:
    """Set the submission's builtin `name` to `value`, and return the previous value.

    Return None and change nothing if the submission has no restricted builtin of that name.
    """

def send_output(stream: int, data: bytes, /) -> None:
    """Send `data` to the host as output of `stream` (1 or 2)."""

def set_output_muted(is_muted: bool, /) -> None:
    """Stop or resume sending the sandbox's output to the host, and forget the last call."""

def get_submitted_paths() -> bytes:
    """Return the path of each submitted file, followed by a NUL. The main file is first."""

def get_hidden_test_ids() -> list[str]:
    """Return the IDs of all hidden tests of the file, including those that do not run."""

def set_leaderboard_value(json_text: str, /) -> None:
    """Add `json_text` to the report of the current test."""

def send_loaded() -> None:
    """Tell the host that the tests are loaded. Later calls do nothing."""

def begin_case() -> None:
    """Mark the start of the next test's code, after any shared fixture."""

def send_report(
    error: BaseException | None,
    is_assertion_failure: bool,
    skipped: bool,
    credit: float,
    message: str,
    call: str,
    expected: str,
    actual: str,
    has_unknown_sides: bool = False,
    /,
) -> None:
    """Report the current test. A `credit` outside [0, 1] means no partial credit.

    With `has_unknown_sides`, `expected` and `actual` are the left and right operands.
    The process exits after the last report.
    """

def run_unsealed_tests(
    request_fields: bytes, submission: ModuleType, relay: Callable[[bytes | None], None], /
) -> None:
    """Run the encoded test request in this sandbox, and pass each message to `relay`."""
