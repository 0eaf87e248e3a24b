"""Runs a test file under native pytest or unittest, in a new fork for each request.

Requests and responses are JSON lines on the standard streams.
"""

import gc
import importlib
import json
import os
import signal
import sys
import tempfile
import traceback
import unittest

import pytest

from differential import recorder

TIMEOUT_S = 120
PRELOADED_MODULES = (
    "asyncio dataclasses datetime decimal fractions logging pdb random runpy unittest.mock uuid"
)
# These plugins only write reports, or run kinds of test that the generator does not produce.
DISABLED_PLUGINS = "cacheprovider stepwise faulthandler doctest junitxml pastebin terminal"
PYTEST_OPTIONS = ["--assert=plain", "--capture=sys", "-c", os.devnull] + [
    f"-pno:{name}" for name in DISABLED_PLUGINS.split()
]


class Outcomes:
    def __init__(self):
        self.by_test_id = {}  # "pass", "fail" or "skip", in execution order
        self.messages = {}

    def add_failure(self, test_id, error):
        self.by_test_id[test_id] = "fail"
        self.messages.setdefault(test_id, f"{type(error).__name__}: {error}"[:300])


class PytestPlugin:
    def __init__(self, outcomes):
        self.outcomes = outcomes

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item, call):
        # The text of a traceback takes longer to format than the test takes to run.
        item.repr_failure = item._repr_failure_py = lambda *args, **keywords: "failed"
        report = (yield).get_result()
        test_id = item.nodeid.partition("::")[2]
        is_skipped = report.skipped and not hasattr(report, "wasxfail")
        self.outcomes.by_test_id.setdefault(test_id, "skip" if is_skipped else "pass")
        if report.failed:
            self.outcomes.add_failure(test_id, call.excinfo and call.excinfo.value)


class UnittestResult(unittest.TestResult):
    """Attributes a failed class or module teardown to the test before it, as pytest does."""

    def __init__(self, outcomes):
        super().__init__()
        self.outcomes = outcomes
        self.last_test_id = None

    def startTest(self, test):
        self.last_test_id = f"{type(test).__name__}::{test._testMethodName}"
        self.outcomes.by_test_id[self.last_test_id] = "pass"

    def addError(self, test, error):
        # The tests of a failed class or module setup do not start, and so have no outcome.
        if not test.id().startswith("setUp"):
            self.outcomes.add_failure(self.last_test_id, error[1])

    addFailure = addError

    def addSubTest(self, test, subtest, error):
        if error:
            self.addError(test, error)

    def addUnexpectedSuccess(self, test):
        self.outcomes.add_failure(self.last_test_id, AssertionError("unexpected success"))

    def addSkip(self, test, reason):
        self.outcomes.by_test_id[self.last_test_id] = "skip"


def run_unittest(test_path, outcomes):
    directory, file_name = os.path.split(test_path)
    sys.path.insert(0, directory)
    try:
        module = importlib.import_module(file_name.removesuffix(".py"))
    except Exception as error:
        outcomes.messages["import"] = repr(error)
        return
    runner = unittest.TextTestRunner(resultclass=lambda *args, **keywords: UnittestResult(outcomes))
    runner.run(unittest.defaultTestLoader.loadTestsFromModule(module))


def run_request(request):
    signal.alarm(TIMEOUT_S)
    os.chdir(request["submission_directory"])
    tempfile.tempdir = request["temp_directory"]
    sys.path.insert(0, request["submission_directory"])
    outcomes = Outcomes()
    if request["framework"] == "unittest":
        run_unittest(request["test_path"], outcomes)
    else:
        root = request["assignment_directory"]
        arguments = [*PYTEST_OPTIONS, f"--rootdir={root}", f"--confcutdir={root}"]
        pytest.main([*arguments, request["test_path"]], plugins=[PytestPlugin(outcomes)])
    return {
        "outcomes": outcomes.by_test_id,
        "messages": outcomes.messages,
        "observations": recorder.observations,
    }


def serve_requests():
    requests, responses = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null_descriptor, descriptor)
    for name in PRELOADED_MODULES.split():
        importlib.import_module(name)
    # An empty session imports pytest's own plugins.
    pytest.main([*PYTEST_OPTIONS, "--noconftest", os.devnull])
    gc.freeze()
    for line in requests:
        if (pid := os.fork()) == 0:
            try:
                response = run_request(json.loads(line))
            except BaseException:
                response = {"error": traceback.format_exc()}
            print(json.dumps(response), file=responses, flush=True)
            os._exit(0)
        if status := os.waitpid(pid, 0)[1]:
            response = {"error": f"the fork ended with wait status {status}"}
            print(json.dumps(response), file=responses, flush=True)


if __name__ == "__main__":
    serve_requests()
