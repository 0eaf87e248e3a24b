"""Selects the frameworks that run a test file. Only test discovery uses it.

pytest runs every file for which unittest or the plain function runner could differ from it.
"""

import inspect
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from types import FunctionType
from typing import Any

from _proctor import frameworks, pytest_config
from _proctor.loader import TestFile
from _proctor.suite import Suite
from _proctor.test_item import AssignmentError, has_required_arguments, is_code_under_test

PYTEST_CLASS_NAMES = {"setup", "teardown", "pytestmark", "pytest_generate_tests", "__test__"} | {
    f"{stage}_{scope}" for stage in ("setup", "teardown") for scope in ("class", "method")
}
PYTEST_MODULE_NAMES = {"pytestmark", "pytest_generate_tests", "pytest_plugins", "__test__"} | {
    f"{stage}_{scope}" for stage in ("setup", "teardown") for scope in ("module", "function")
}
# pytest also runs these around plain functions, unless they are helpers that the file calls.
FUNCTION_FIXTURE_NAMES = {"setup", "teardown", "setUpModule", "tearDownModule"}


def is_pytest_installed() -> bool:
    return "pytest" in sys.modules or find_spec("pytest") is not None


def find_static_pytest_feature(suite: Suite) -> str:
    """Return a description of what needs pytest to start before the file is executed, or ""."""
    if suite.imports_module("pytest"):
        return "it imports pytest"
    if suite.conftest_names or suite.sibling_conftest_names:
        return "it has a conftest.py"
    if pytest_config.affects_plain_tests(suite.pytest_options):
        return "it has a pytest configuration"
    return ""


def needs_fixtures(function: Any, is_method: bool) -> bool:
    """Return whether `function` has required parameters besides `self` and mock.patch's mocks."""
    required_count = sum(
        parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        for parameter in inspect.signature(function).parameters.values()
    )
    patch_count = sum(
        not patching.attribute_name and patching.new is sys.modules["unittest.mock"].DEFAULT
        for patching in getattr(function, "patchings", ())
    )
    return required_count > is_method + patch_count


def find_function_features(name: str, value: object, is_method: bool) -> Iterator[str]:
    if type(value) is not FunctionType:
        yield f"{name} is not a plain function"
    elif needs_fixtures(value, is_method):
        yield f"{name} takes fixtures"
    elif hasattr(value, "__test__") or hasattr(value, "__unittest_expecting_failure__"):
        yield f"{name} has attributes that only a framework reads"


def has_test_members(test_class: type) -> bool:
    names = (name for name in dir(test_class) if name.startswith(("test", "Test")))
    return any(callable(getattr(test_class, name, None)) for name in names)


def find_class_features(name: str, test_class: type) -> Iterator[str]:
    if type(test_class) is not type:
        yield f"{name} has a metaclass"
    for member_name, value in frameworks.list_class_members(test_class).items():
        is_callable = callable(value) or isinstance(value, classmethod)
        if member_name in PYTEST_CLASS_NAMES or member_name in ("__init__", "__new__"):
            yield f"{name} defines {member_name}"
        elif member_name.startswith("Test") and isinstance(value, type):
            yield f"{name} has the nested class {member_name}"
        elif member_name.startswith("test") and is_callable:
            yield from find_function_features(f"{name}::{member_name}", value, is_method=True)


class ModuleContents:
    """The possible tests in the executed module of `file`, by kind."""

    def __init__(self, file: TestFile) -> None:
        module_name = file.loader.suite.module_name
        self.names = {
            name: value
            for name, value in vars(file.module).items()
            if not is_code_under_test(value, module_name)
        }
        self.read_names = file.unit.global_reads.keys()
        classes = {name: value for name, value in self.names.items() if isinstance(value, type)}
        case_class = getattr(sys.modules.get("unittest"), "TestCase", ())
        self.case_classes = [value for value in classes.values() if issubclass(value, case_class)]
        # A class that a TestCase inherits from is a mixin, which has no tests of its own.
        self.plain_classes = {
            name: value
            for name, value in classes.items()
            if name.startswith("Test")
            and value.__module__.partition(".")[0] != "unittest"
            and has_test_members(value)
            and not any(issubclass(case, value) for case in self.case_classes)
        }
        self.functions = {
            name: value
            for name, value in self.names.items()
            if name.startswith("test") and callable(value) and not self.is_helper(name, value)
        }
        self.has_plain_tests = bool(self.functions or self.plain_classes)
        self.has_unittest_tests = "load_tests" in self.names or any(
            has_test_members(value) or hasattr(value, "runTest")
            for value in self.case_classes
            if value.__module__.partition(".")[0] != "unittest"
        )

    def is_helper(self, name: str, value: object) -> bool:
        """Return whether the file calls `value`, and pytest could not."""
        is_runnable = type(value) is FunctionType and not has_required_arguments(value)
        return name in self.read_names and not is_runnable

    def find_pytest_features(self) -> Iterator[str]:
        """Yield a description of each thing that only pytest handles."""
        hook_names = PYTEST_MODULE_NAMES | (
            FUNCTION_FIXTURE_NAMES if self.has_plain_tests else set()
        )
        for name in sorted(hook_names & self.names.keys() - self.read_names):
            yield f"it defines {name}"
        for name, value in self.names.items():
            if isinstance(value, type | FunctionType) and hasattr(value, "__test__"):
                yield f"{name} sets __test__"
        for value in self.case_classes:
            members = frameworks.list_class_members(value)
            if any(hasattr(member, "__test__") for member in members.values() if callable(member)):
                yield f"a method of {value.__name__} sets __test__"
        for name, value in self.functions.items():
            yield from find_function_features(name, value, is_method=False)
        for name, value in self.plain_classes.items():
            yield from find_class_features(name, value)


def require_pytest(feature: str) -> list[str]:
    if not is_pytest_installed():
        raise AssignmentError(
            f"the file needs pytest, which is not installed ({feature}); on Debian, install "
            "python3-pytest"
        )
    return ["pytest"]


def select_test_frameworks(file: TestFile) -> list[str]:
    suite = file.loader.suite
    if feature := find_static_pytest_feature(suite):
        return require_pytest(feature)
    file.execute_top_level(stop_at_first_assert=False)
    contents = ModuleContents(file)
    if feature := next(contents.find_pytest_features(), ""):
        return require_pytest(feature)
    # pytest interleaves both kinds of test, and resets the warning filters for each test.
    prefers_pytest = contents.has_unittest_tests or suite.imports_module("warnings")
    is_pytest_possible = "load_tests" not in contents.names
    if contents.has_plain_tests and prefers_pytest and is_pytest_possible and is_pytest_installed():
        return ["pytest"]
    return ["unittest"] * contents.has_unittest_tests + ["function"] * contents.has_plain_tests


def select_frameworks(file: TestFile) -> list[str]:
    """Return the names of the frameworks for `file`. This may execute the file's top level."""
    if file.unit.doctests:
        return ["doctest"]
    return ["assert"] * bool(file.assert_indexes) + select_test_frameworks(file)
