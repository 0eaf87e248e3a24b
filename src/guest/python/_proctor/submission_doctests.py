"""Supports tests that run the submission's own doctests, such as doctest.testmod(solution).

Those examples are the submission's code. The sandbox executes them, and doctest in the test runner
parses them, compares their output and counts the failures.
"""

import doctest
import sys
import unittest
from typing import Any

import _proctor_native as native
from _proctor import remote_doctests
from _proctor.remote_module import get_target
from _proctor.submission import Submission

# The key, in the globals of a DocTest, of the submission's object whose module supplies the rest.
OWNER_KEY = "__proctor_owner__"
ORIGINAL_FIND = doctest.DocTestFinder.find
ORIGINAL_RUN = doctest.DocTestRunner.run
ORIGINAL_CREATE_SUITE = doctest.DocTestSuite


class SubmissionDoctests(unittest.TestCase):
    """All doctests of the submission as one test, because each submission has different ones."""

    arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def test_doctests(self) -> None:
        args, keywords = self.arguments
        result = ORIGINAL_CREATE_SUITE(*args, **keywords).run(unittest.TestResult())
        for _, text in result.failures + result.errors:
            self.fail(text[max(text.find("Failed example:"), 0) :])


def adapt_suite_factory(submission: Submission) -> None:
    """Make DocTestSuite(solution) return one test, whichever doctests the submission has."""
    module_name = submission.suite.module_name

    def create_suite(module: Any = None, *args: Any, **keywords: Any) -> unittest.TestSuite:
        if module is None:
            module = sys._getframe(1).f_globals["__name__"]
        if getattr(module, "__name__", module) != module_name:
            return ORIGINAL_CREATE_SUITE(module, *args, **keywords)
        case = SubmissionDoctests("test_doctests")
        case.arguments = (module, *args), keywords
        return unittest.TestSuite([case])

    vars(doctest)["DocTestSuite"] = create_suite


def remove_indentation(docstring: str) -> str:
    """Return a form of `docstring` that is equal before and after Python 3.13 has dedented it."""
    return "\n".join(line.lstrip() for line in docstring.expandtabs().split("\n"))


class ExampleRedirector:
    """Makes doctest execute in the sandbox each example that the test files do not contain."""

    def __init__(self, submission: Submission) -> None:
        self.submission = submission
        units = submission.suite.units.values()
        texts = [text for unit in units for text in unit.string_literals if ">>>" in text]
        texts += [text for unit in units for text in unit.doctests.values()]
        self.trusted_texts = set(map(remove_indentation, texts))

    def is_submission_object(self, value: object) -> bool:
        return native.is_remote_object(get_target(value))

    def find_tests(
        self,
        finder: Any,
        obj: Any,
        name: str | None = None,
        module: Any = None,
        globs: dict[str, Any] | None = None,
        extraglobs: dict[str, Any] | None = None,
    ) -> list[doctest.DocTest]:
        if not self.is_submission_object(obj):
            return ORIGINAL_FIND(finder, obj, name, module, globs, extraglobs)
        target = get_target(obj)
        names = {OWNER_KEY: target} if globs is None else self.select_names(globs)
        names |= extraglobs or {}
        docstrings = native.call_in_sandbox(
            remote_doctests.find_docstrings, target, name, finder._recurse, finder._exclude_empty
        )
        # The reply is untrusted, so each field is converted to its plain type.
        return [
            finder._parser.get_doctest(
                str(text), names, str(test_name), self.submission.path, int(line or 0)
            )
            for test_name, text, line in docstrings
        ]

    def select_names(self, names: dict[str, Any]) -> dict[str, Any]:
        """Return the part of `names` that the submission may read.

        The globals of a test module hold expected values, so only its imports are selected.
        """
        is_test_module = "__builtins__" in names
        return {
            name: get_target(value)
            for name, value in names.items()
            if (name == OWNER_KEY or not name.startswith("__"))
            and (
                not is_test_module
                or self.is_submission_object(value)
                or native.is_library_object(value)
            )
        }

    def run_test(self, runner: Any, test: doctest.DocTest, *args: Any, **keywords: Any) -> Any:
        is_trusted = remove_indentation(test.docstring or "") in self.trusted_texts
        if not test.examples or (is_trusted and OWNER_KEY not in test.globs):
            return ORIGINAL_RUN(runner, test, *args, **keywords)
        names = self.select_names(test.globs)
        owner = names.pop(OWNER_KEY, None)
        target = get_target(self.submission.import_module())
        native.call_in_sandbox(remote_doctests.begin_examples, target, owner, names)
        # DocTestRunner calls exec(compile(source, file_name, "single", flags, True), globals).
        vars(doctest).update(
            compile=lambda source, file_name, mode, flags, _: (source, file_name, flags),
            exec=lambda code, _: native.call_in_sandbox(remote_doctests.execute_example, *code),
        )
        try:
            return ORIGINAL_RUN(runner, test, *args, **keywords)
        finally:
            del vars(doctest)["compile"], vars(doctest)["exec"]


def adapt_doctest(submission: Submission) -> None:
    adapt_suite_factory(submission)
    if not submission.sealed:
        return
    redirector = ExampleRedirector(submission)
    finder_class: Any = doctest.DocTestFinder
    runner_class: Any = doctest.DocTestRunner
    finder_class.find = lambda *args, **keywords: redirector.find_tests(*args, **keywords)
    runner_class.run = lambda *args, **keywords: redirector.run_test(*args, **keywords)
