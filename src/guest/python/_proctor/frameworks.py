"""The table of supported test frameworks.

To add a framework, add a row to FRAMEWORKS and select it in framework_selection.py. Put an adapter
that imports a large library in a separate module and import it in the row's function, so that other
test files do not load it.
"""

from __future__ import annotations

import sys
from types import FunctionType

import _proctor_native as native
from _proctor import gradescope
from _proctor.test_item import TestItem, has_required_arguments, run_to_completion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from _proctor.loader import TestFile
    from _proctor.submission import Submission
    from _proctor.test_item import TestsCallback


def prepare_libraries(submission: Submission) -> None:
    """Connect the testing libraries to `submission`. Call this before a test file is executed."""
    gradescope.main_file_name = f"{submission.suite.module_name}.py"
    if submission.suite.imports_module("doctest"):
        from _proctor import submission_doctests

        submission_doctests.adapt_doctest(submission)


def load_asserts(file: TestFile, on_loaded: TestsCallback) -> None:
    module = file.module

    def run_assert(test_id: str) -> None:
        # An assert may execute the file again in a new module, which its other tests do not use.
        sys.modules[module.__name__] = file.module
        try:
            file.run_assert(test_id)
        finally:
            sys.modules[module.__name__] = module

    def create_test(test_id: str) -> TestItem:
        return TestItem(lambda outcome, next_test: run_assert(test_id))

    on_loaded({test_id: create_test(test_id) for test_id in file.assert_indexes})


def load_doctests(file: TestFile, on_loaded: TestsCallback) -> None:
    from _proctor import doctests

    on_loaded(doctests.find_tests(file))


def load_pytest_tests(file: TestFile, on_loaded: TestsCallback) -> None:
    from _proctor import pytests

    pytests.run_session(file, on_loaded)


def load_unittest_tests(file: TestFile, on_loaded: TestsCallback) -> None:
    from _proctor import unittests

    file.execute_top_level(stop_at_first_assert=False)
    on_loaded(unittests.find_tests(file))


def is_test_function(name: str, value: object) -> bool:
    return name.startswith("test") and type(value) is FunctionType


def is_plain_test_class(name: str, value: object) -> bool:
    return name.startswith("Test") and type(value) is type and not hasattr(value, "assertEqual")


def list_class_members(test_class: type) -> dict[str, object]:
    """Return the attributes of `test_class` in pytest's order: those of its bases come first."""
    members: dict[str, object] = {}
    for base in reversed(test_class.__mro__[:-1]):
        for name, value in vars(base).items():
            members.pop(name, None)
            members[name] = value
    return members


def create_function_test(function: object, call: Callable[[], object]) -> TestItem:
    def run_test(outcome: object, next_test: object) -> None:
        native.begin_case()
        run_to_completion(call())

    return TestItem(run_test, function)


def create_method_test(test_class: type, name: str) -> TestItem:
    return create_function_test(getattr(test_class, name), lambda: getattr(test_class(), name)())


def load_plain_functions(file: TestFile, on_loaded: TestsCallback) -> None:
    """Load the test* functions and the test* methods of Test* classes, as pytest would.

    framework_selection.py selects this only for a file that needs nothing else from pytest.
    """
    file.execute_top_level(stop_at_first_assert=False)
    tests = {}
    for name, value in list(vars(file.module).items()):
        if is_test_function(name, value) and not has_required_arguments(value):
            tests[name] = create_function_test(value, value)
        elif is_plain_test_class(name, value):
            for method_name, method in list_class_members(value).items():
                if is_test_function(method_name, method):
                    tests[f"{name}::{method_name}"] = create_method_test(value, method_name)
    on_loaded(tests)


# Each function passes the tests of a file to a callback, because pytest's tests exist only during
# its session. The function executes as much of the file's top level as it needs.
FRAMEWORKS: dict[str, Callable[[TestFile, TestsCallback], None]] = {
    "assert": load_asserts,
    "doctest": load_doctests,
    "pytest": load_pytest_tests,
    "unittest": load_unittest_tests,
    "function": load_plain_functions,
}


def load_tests(file: TestFile, framework_names: list[str], on_loaded: TestsCallback) -> None:
    """Call `on_loaded` once, with the tests of `file` for each of `framework_names` in order."""
    pending_names = list(framework_names)
    all_tests: dict[str, TestItem] = {}

    def load_next_framework(tests: dict[str, TestItem]) -> None:
        all_tests.update(tests)
        if pending_names:
            FRAMEWORKS[pending_names.pop(0)](file, load_next_framework)
        else:
            on_loaded(all_tests)

    load_next_framework({})
