"""The framework-independent representation of one test."""

from __future__ import annotations

from types import CoroutineType, FunctionType, MethodType

import _proctor_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from _proctor.outcome import Outcome

    # Receives the tests that a framework has loaded, by test ID.
    TestsCallback = Callable[[dict[str, "TestItem"]], None]
    # Runs a test, and tears down the fixtures that it does not share with the next test, if any.
    # It raises a failure, or records it in the Outcome.
    RunFunction = Callable[[Outcome, "TestItem | None"], None]


class AssignmentError(Exception):
    """A mistake in the assignment, which its author must fix."""


class TestItem:
    """One test. `function` carries the attributes that the test's decorators set.

    `node` is the framework's object that determines which fixtures the test shares.
    """

    def __init__(self, run: RunFunction, function: object = None, node: Any = None) -> None:
        self.run = run
        # A bound method would keep the attributes of its instance alive.
        self.function: Any = function.__func__ if type(function) is MethodType else function
        self.node = node
        self.is_hidden = False
        # Test discovery alone decides these, so that they cannot depend on the submission.
        self.skipped = bool(getattr(function, "__unittest_skip__", False))
        self.expects_failure = False
        self.missing_fixture_names: list[str] = []
        self.title = ""

    def release(self) -> None:
        """Drop the reference to the test's instance, and so to the objects that it has created."""
        del self.run


def has_required_arguments(function: Any) -> bool:
    code = function.__code__
    default_count = len(function.__defaults__ or ()) + len(function.__kwdefaults__ or ())
    return bool(code.co_argcount + code.co_kwonlyargcount != default_count)


def is_code_under_test(value: object, module_name: str) -> bool:
    """Return whether `value` is part of the submission `module_name`, and so not a test.

    For example, a test file may import the function test_primality(number). A class or a function
    without arguments can be a test that the submission defines, which runs only unsealed.
    """
    if native.is_remote_object(value):
        return True
    if isinstance(value, type) or getattr(value, "__module__", None) != module_name:
        return False
    return type(value) is not FunctionType or has_required_arguments(value)


def run_to_completion(result: object) -> None:
    """Run `result` if it is a coroutine, whose body has not been executed yet."""
    if isinstance(result, CoroutineType):
        import asyncio

        asyncio.run(result)
