"""The doctest adapter. Each docstring of the reference file that has examples is one test."""

import doctest
import re
from typing import Any

import _proctor_native as native
from _proctor import state_sync
from _proctor.loader import TestFile
from _proctor.outcome import Outcome
from _proctor.test_item import TestItem

# A traceback prefixes an exception's class with its module, whose name differs between the
# reference solution and the submission.
MODULE_PREFIX = re.compile(r"^\w+\.(?=\w+(:|$))")
TRAILING_WHITESPACE = re.compile(r"(?<![ \t])[ \t]+$", re.MULTILINE)


class LenientChecker(doctest.OutputChecker):
    """Ignores trailing whitespace, and the module of an expected exception."""

    expects_exception = False

    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        is_match = super().check_output
        expected, actual = TRAILING_WHITESPACE.sub("", want), TRAILING_WHITESPACE.sub("", got)
        return is_match(expected, actual, optionflags) or (
            self.expects_exception
            and is_match(
                MODULE_PREFIX.sub("", expected), MODULE_PREFIX.sub("", actual), optionflags
            )
        )


class OutcomeRunner(doctest.DocTestRunner):
    """Records the first failing example in `outcome`."""

    def __init__(self, outcome: Outcome) -> None:
        self.checker = LenientChecker()
        super().__init__(self.checker, verbose=False, optionflags=doctest.FAIL_FAST)
        self.outcome = outcome

    def report_start(self, out: object, test: object, example: doctest.Example) -> None:
        self.checker.expects_exception = example.exc_msg is not None

    def report_failure(self, out: object, test: object, example: doctest.Example, got: str) -> None:
        self.outcome.record_failure(AssertionError())
        self.outcome.call = example.source.strip()
        self.outcome.expected = (example.exc_msg or example.want).strip() or "nothing"
        raised = got.startswith("Traceback")
        self.outcome.actual = (got.splitlines()[-1] if raised else got.strip()) or "nothing"

    def report_unexpected_exception(
        self, out: object, test: object, example: doctest.Example, exc_info: Any
    ) -> None:
        self.outcome.record_failure(exc_info[1])
        self.outcome.call = example.source.strip()


def find_tests(file: TestFile) -> dict[str, TestItem]:
    module, unit, submission = file.module, file.unit, file.loader.submission

    def run_examples(docstring: str, outcome: Outcome) -> None:
        test_globals = dict(vars(module))
        submission.import_module()
        state_sync.adapt_loaded_libraries(submission)
        test_globals |= submission.resolve_star_import(unit, test_globals)
        native.begin_case()
        test = doctest.DocTestParser().get_doctest(docstring, test_globals, unit.path, None, 0)
        OutcomeRunner(outcome).run(test)

    def create_test(docstring: str) -> TestItem:
        test = TestItem(lambda outcome, _: run_examples(docstring, outcome))
        examples = doctest.DocTestParser().get_examples(docstring)
        test.skipped = all(example.options.get(doctest.SKIP) for example in examples)
        return test

    return {test_id: create_test(docstring) for test_id, docstring in unit.doctests.items()}
