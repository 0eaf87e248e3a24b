"""The unittest adapter. It follows TestSuite.run, but returns after each test."""

from __future__ import annotations

import io
import sys
import unittest
import warnings
from inspect import iscoroutinefunction
from types import SimpleNamespace

import _proctor_native as native
from _proctor.outcome import Outcome
from _proctor.shared_fixtures import OutputGate, record_concealed_failure
from _proctor.test_item import AssignmentError, TestItem, run_to_completion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from _proctor.loader import TestFile

# The report shows both values, and a line-by-line diff of two long values can take minutes.
vars(unittest.case)["difflib"] = SimpleNamespace(ndiff=lambda first, second: ())


def assert_sets_equal(case: unittest.TestCase, set1: Any, set2: Any, msg: object = None) -> None:
    """Implement assertSetEqual on local copies of remote sets.

    The original calls set1.difference(set2), which would send the expected set to the submission.
    """
    sets = [set(value) if native.is_remote_object(value) else value for value in (set1, set2)]
    ORIGINAL_ASSERT_SET_EQUAL(case, sets[0], sets[1], msg)


ORIGINAL_ASSERT_SET_EQUAL = unittest.TestCase.assertSetEqual
unittest.TestCase.assertSetEqual = assert_sets_equal  # type: ignore[assignment]


class StreamBuffer(io.StringIO):
    """The buffer of `unittest -b`. It also writes to `stream`, so that the result has the output."""

    def __init__(self, stream: Any) -> None:
        super().__init__()
        self.stream = stream

    def write(self, text: str) -> int:
        length = super().write(text)
        self.stream.write(text)
        return length


def call_with_buffered_streams(action: Callable[[], object]) -> None:
    """Call `action` with an empty buffer in place of each standard stream that is not replaced."""
    names = [name for name in ("stdout", "stderr") if vars(sys)[name] is vars(sys)[f"__{name}__"]]
    vars(sys).update({name: StreamBuffer(vars(sys)[name]) for name in names})
    try:
        action()
    finally:
        vars(sys).update({name: vars(sys)[f"__{name}__"] for name in names})


class FixtureResult(unittest.TestResult):
    """The state of the class and module fixtures, and the first error of the last that ran."""

    _previousTestClass: type | None
    _moduleSetUpFailed: bool
    error: BaseException | None = None

    def addError(self, test: object, err: Any) -> None:
        self.error = self.error or err[1]

    def addSkip(self, test: object, reason: str) -> None:
        self.error = self.error or unittest.SkipTest(reason)


class CaseResult(unittest.TestResult):
    """Records the result of one test case in `outcome`."""

    def __init__(self, outcome: Outcome, expects_failure: bool) -> None:
        super().__init__()
        self.outcome, self.expects_failure = outcome, expects_failure
        self.has_passed_subtest = False
        self.subtest_skip_reason: str | None = None

    def addError(self, test: object, err: Any) -> None:
        self.outcome.record_failure(err[1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.outcome.record_failure(err[1], subtest.id().removeprefix(test.id()).strip())
        else:
            self.has_passed_subtest = True

    def addSkip(self, test: object, reason: str) -> None:
        if isinstance(test, vars(unittest.case)["_SubTest"]):
            self.subtest_skip_reason = reason
        else:
            self.outcome.record_failure(unittest.SkipTest(reason))

    def addExpectedFailure(self, test: object, err: object) -> None:
        if not self.expects_failure:
            self.addSkip(test, "it is expected to fail")

    def addUnexpectedSuccess(self, test: object) -> None:
        self.outcome.record_failure(AssertionError("the test is expected to fail, but it passed"))

    def stopTest(self, test: object) -> None:
        if self.subtest_skip_reason is not None and not self.has_passed_subtest:
            self.addSkip(test, self.subtest_skip_reason)


class CaseRunner:
    """Runs the cases of one file, with their class and module fixtures."""

    def __init__(self, file: TestFile) -> None:
        self.tests: dict[str, TestItem] = {}
        self.suite: Any = unittest.TestSuite()
        self.fixtures = FixtureResult()
        self.gate = OutputGate(file.loader.submission.sealed)
        self.hidden_scopes: set[object] | None = None
        # The error and the scope of the setUpClass or setUpModule that failed.
        self.setup_failure: tuple[BaseException, object] | None = None
        # Buffering changes the behavior of few tests, but copies all output.
        suite = file.loader.suite
        self.is_buffered = suite.contains_substring("getvalue") and suite.contains_substring(
            "sys.std", "import std"
        )

    def is_concealed(self, test: TestItem, scope: object) -> bool:
        """Return whether `test` is visible, and `scope`, a class or a module name, has hidden tests."""
        if self.hidden_scopes is None:
            classes = {other.node for other in self.tests.values() if other.is_hidden}
            self.hidden_scopes = classes | {test_class.__module__ for test_class in classes}
        return not test.is_hidden and scope in self.hidden_scopes

    def run_fixture(
        self, test: TestItem, scope: object, step: Callable[..., None], *args: object
    ) -> BaseException | None:
        """Call the TestSuite method `step`, which handles a fixture of `scope`. Return its error."""
        is_concealed = self.is_concealed(test, scope)
        if is_concealed:
            self.gate.mute()
        try:
            step(*args, self.fixtures)
        except BaseException as exit_request:  # unittest catches only Exception
            self.fixtures.error = exit_request
        if is_concealed:
            self.gate.unmute()
        error, self.fixtures.error = self.fixtures.error, None
        return error

    def record_error(
        self, test: TestItem, outcome: Outcome, error: BaseException, scope: object, stage: str = ""
    ) -> None:
        if self.is_concealed(test, scope):
            record_concealed_failure(outcome, error)
        else:
            outcome.record_failure(error, stage)

    def set_up_fixtures(self, test: TestItem, case: unittest.TestCase) -> None:
        if self.fixtures._previousTestClass is test.node:
            return
        steps = {
            test.node.__module__: self.suite._handleModuleFixture,
            test.node: self.suite._handleClassSetUp,
        }
        for scope, step in steps.items():
            if error := self.run_fixture(test, scope, step, case):
                self.setup_failure = error, scope
        self.fixtures._previousTestClass = test.node

    def tear_down_fixtures(self, test: TestItem, outcome: Outcome, next_class: Any) -> None:
        """Tear down the fixtures that `test` does not share with the tests of `next_class`."""
        if next_class is test.node:
            return
        module_name = test.node.__module__
        is_module_finished = not next_class or next_class.__module__ != module_name
        steps = [(test.node, "tearDownClass", self.suite._tearDownPreviousClass, [None])]
        if is_module_finished:
            steps.append((module_name, "tearDownModule", self.suite._handleModuleTearDown, []))
        for scope, stage, step, args in steps:
            error = self.run_fixture(test, scope, step, *args)
            if error and not isinstance(error, unittest.SkipTest):
                self.record_error(test, outcome, error, scope, f"(in {stage} or its cleanups)")
        if is_module_finished:
            self.fixtures._previousTestClass = None
        if is_module_finished or not self.fixtures._moduleSetUpFailed:
            self.setup_failure = None

    def run_case(
        self, test: TestItem, case: unittest.TestCase, outcome: Outcome, next_test: TestItem | None
    ) -> None:
        self.set_up_fixtures(test, case)
        if self.setup_failure:
            self.record_error(test, outcome, *self.setup_failure)
        else:
            result = CaseResult(outcome, test.expects_failure)
            native.begin_case()
            if self.is_buffered:
                outcome.run_action(lambda: call_with_buffered_streams(lambda: case(result)))
            else:
                outcome.run_action(lambda: case(result))
        self.tear_down_fixtures(test, outcome, next_test and next_test.node)

    def create_test(self, case: unittest.TestCase) -> TestItem:
        method = getattr(case, case._testMethodName)
        # A plain TestCase would pass an async method without running its body.
        if iscoroutinefunction(method) and not hasattr(case, "asyncSetUp"):
            setattr(case, case._testMethodName, wrap_async_method(method))
        test: TestItem = TestItem(
            lambda outcome, next_test: self.run_case(test, case, outcome, next_test),
            method,
            type(case),
        )
        test.skipped |= getattr(case, "__unittest_skip__", False)
        test.expects_failure = is_expected_failure(case, method)
        test.title = case.shortDescription() or ""
        return test


def is_expected_failure(case: object, method: object) -> bool:
    return any(getattr(owner, "__unittest_expecting_failure__", False) for owner in (case, method))


def wrap_async_method(method: Any) -> Callable[[], None]:
    def run_method() -> None:
        run_to_completion(method())

    vars(run_method).update(vars(method))
    return run_method


def flatten_suite(suite: Any) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestCase):
        yield suite
        return
    if getattr(type(suite), "run", unittest.TestSuite.run) is not unittest.TestSuite.run:
        raise AssignmentError(
            f"load_tests returns a {type(suite).__name__}, whose own run method is not supported"
        )
    for member in suite:
        yield from flatten_suite(member)


def find_tests(file: TestFile) -> dict[str, TestItem]:
    loader, runner = unittest.TestLoader(), CaseRunner(file)
    cases = list(flatten_suite(loader.loadTestsFromModule(file.module) or ()))
    if loader.errors:
        raise RuntimeError(f"load_tests failed: {str(loader.errors[0]).splitlines()[-1]}")
    if file.loader.suite.imports_module("warnings"):
        warnings.simplefilter("default")  # as `python -m unittest` does after it loads the tests
    name_counts: dict[str, int] = {}
    for case in cases:
        # A doctest or a FunctionTestCase has an ID of its own.
        is_wrapper = case._testMethodName == "runTest" and not case.id().endswith(".runTest")
        name = f"{type(case).__name__}::{case.id() if is_wrapper else case._testMethodName}"
        count = name_counts[name] = name_counts.get(name, 0) + 1
        runner.tests[name if count == 1 else f"{name}[{count}]"] = runner.create_test(case)
    return runner.tests
