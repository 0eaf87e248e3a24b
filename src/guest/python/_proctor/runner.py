"""Runs the requested tests of one test file, and reports each to the host."""

from __future__ import annotations

import sys

import _proctor_native as native
from _proctor import frameworks, remote_actions, state_sync
from _proctor.guards import Guards
from _proctor.loader import Loader, TestFile
from _proctor.outcome import Outcome
from _proctor.submission import Submission
from _proctor.suite import Suite, decode_suite
from _proctor.test_item import TestItem


def strip_parameters(test_id: str) -> str:
    return test_id.partition("[")[0]


def match_discovered_ids(suite: Suite, tests: dict[str, TestItem]) -> dict[str, TestItem]:
    """Return `tests` under the IDs that test discovery gave them.

    The ID of a parameter can depend on the submission or on chance. If a function has as many
    parameter sets as it had in discovery, they correspond by position.
    """
    unknown_ids = tests.keys() - suite.test_ids
    if not unknown_ids:
        return tests
    matched_tests = dict(tests)
    for name in {strip_parameters(test_id) for test_id in unknown_ids}:
        discovered_ids = [key for key in suite.test_ids if strip_parameters(key) == name]
        loaded_ids = [key for key in tests if strip_parameters(key) == name]
        if len(discovered_ids) == len(loaded_ids):
            loaded_tests = [matched_tests.pop(key) for key in loaded_ids]
            matched_tests.update(zip(discovered_ids, loaded_tests, strict=True))
    return matched_tests


def refuse_unknown_tests(unknown_ids: set[str], sealed: bool) -> None:
    message = (
        f"for this submission the test file defines tests of {strip_parameters(min(unknown_ids))} "
        "that the assignment does not list, so they did not run"
    )
    if sealed:
        native.raise_refusal(message)
    raise AssertionError(message)


def run_pending_tests(
    submission: Submission, tests: dict[str, TestItem], pending_ids: list[str]
) -> None:
    """Run and report the tests in `pending_ids`, removing each ID before its test runs."""
    suite = submission.suite
    unknown_ids = tests.keys() - suite.test_ids
    while pending_ids:
        test_id = pending_ids.pop(0)
        test, outcome = tests.get(test_id), Outcome(suite)
        try:
            if not test:
                raise AssertionError("the test file did not define this test for this submission")
            test.expects_failure = test_id in suite.expected_failure_ids
            test.run(outcome, next((tests[key] for key in pending_ids if key in tests), None))
            if unknown_ids and not pending_ids:
                refuse_unknown_tests(unknown_ids, submission.sealed)
        except BaseException as error:
            outcome.record_failure(error)
        outcome.send_report(test and test.function)
        # The traceback of a failure refers to `outcome`, and to all objects of the test.
        outcome.error = None
        if test:
            test.release()


def import_standard_modules(file: TestFile) -> None:
    """Import the standard modules that `file` imports anywhere, and ignore failures.

    RPC maps a library's exception to the local class only if that library is already loaded.
    """
    for name in file.unit.imports - {file.loader.suite.module_name}:
        if name.partition(".")[0] in sys.stdlib_module_names:
            Outcome(file.loader.suite).run_action(lambda: __import__(name))  # noqa: B023


def run_test_file(compiled_suite: bytes, test_ids: list[str], submission_module: object) -> None:
    """Run the tests `test_ids`. `submission_module` is a proxy unless the tests are unsealed."""
    suite = decode_suite(compiled_suite)
    submission = Submission(suite, submission_module)
    loader = Loader(suite, submission)
    if submission.sealed:
        loader.builtins.update(eval=eval, exec=exec, compile=compile)
        guards = Guards(suite, state_sync.on_audit_event)
        guards.enable_checks(submission.module, (loader.builtins,))
        state_sync.enable_sync(submission)
    else:
        remote_actions.forward_builtin_patches()
    file = TestFile(loader)
    import_standard_modules(file)
    frameworks.prepare_libraries(submission)

    def on_loaded(loaded_tests: dict[str, TestItem]) -> None:
        tests = match_discovered_ids(suite, loaded_tests)
        for test_id in tests.keys() & native.get_hidden_test_ids():
            tests[test_id].is_hidden = True
        native.send_loaded()
        submission.is_under_test = True
        run_pending_tests(submission, tests, test_ids)

    def load_tests() -> None:
        if all(test_id in file.assert_indexes for test_id in test_ids):
            file.execute_top_level(stop_at_first_assert=True)
            frameworks.load_tests(file, ["assert"], on_loaded)
        else:
            frameworks.load_tests(file, suite.framework_names, on_loaded)

    # A failure outside any test is reported for every test that has not run.
    file_outcome = Outcome(suite)
    file_outcome.run_action(load_tests)
    native.send_loaded()
    for _ in test_ids:
        file_outcome.record_failure(AssertionError("the test did not run"))
        file_outcome.send_report()
