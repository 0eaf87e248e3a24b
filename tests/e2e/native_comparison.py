"""Compares the outcome of each test under proctor with its outcome under plain pytest."""

import re
import subprocess

import pytest
from support import PYTHON

sealed_and_unsealed = pytest.mark.parametrize("sealed", [True, False], ids=["sealed", "unsealed"])


def run_native_pytest(proctor, source, tests):
    """Returns whether each test passes in one unconfined process, by name."""
    proctor.write("native/solution.py", source)
    directory = proctor.write("native/test_it.py", tests).parent
    completed = subprocess.run(
        [PYTHON, "-B", "-m", "pytest", "-v", "--tb=no", "-pno:cacheprovider", "-c", "/dev/null"]
        + ["--rootdir=.", "test_it.py"],
        cwd=directory,
        env={"PATH": PYTHON.rpartition("/")[0] + ":/bin", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
    )
    outcomes = re.findall(r"^\S+::(\w+) (PASSED|FAILED)", completed.stdout, re.MULTILINE)
    assert outcomes, completed.stdout
    return {name: outcome == "PASSED" for name, outcome in outcomes}


def assert_matches_native(proctor, source, tests, failing=(), **settings):
    """Asserts that exactly the tests `failing` fail, natively and under proctor, with no review."""
    native = run_native_pytest(proctor, source, tests)
    assert [name for name, passed in native.items() if not passed] == list(failing)
    grade = proctor.grade_test_files(source, tests, **settings)
    differences = [
        (test["name"], test["message"], test.get("review_reason"))
        for test in grade["tests"]
        if (test["verdict"] == "pass") != native[test["name"]] or test.get("needs_review")
    ]
    assert not differences, "\n".join(map(str, differences))
    assert len(grade["tests"]) == len(native)
