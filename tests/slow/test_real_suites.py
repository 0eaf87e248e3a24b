"""Unmodified public test suites. `verify` names each test that needs `sealed: false`."""

import gzip
import importlib.util
import json
import re
import sysconfig
from pathlib import Path

import pytest
from support import CORPUS, list_failures, parse_json_lines


def find_unsealable_tests(proctor, assignment):
    (report,) = parse_json_lines(proctor("verify", "--json", assignment, timeout=600))
    (sealing,) = [check for check in report["checks"] if check["check"] == "sealing"]
    return [
        re.match(r"(.*?): the test needs `sealed: false`", text)[1] for text in sealing["findings"]
    ]


def list_unflagged_failures(grade):
    return [
        test["name"]
        for test in grade["tests"]
        if test["verdict"] != "pass" and not test.get("needs_review")
    ]


# Maps each task that is an assignment error to the test that it defines twice.
SHADOWED_TESTS = {"BigCodeBench/90": "test_large_k_value"}


@pytest.mark.skipif(not CORPUS.is_dir(), reason=f"there is no corpus at {CORPUS}")
def test_bigcodebench_solutions_pass(proctor):
    with gzip.open(CORPUS / "bigcodebench.jsonl.gz") as file:
        tasks = [json.loads(line) for line in file]
    settings = {"policy": "open", "limits": {"time": "20s", "memory": "1G"}}
    assert len(tasks) == 217
    failing_tasks = []
    for task in tasks:
        source = task["solution"].encode()
        files = {"test_it.py": ("from solution import *\n" + task["test"]).encode()}
        if task["task_id"] in SHADOWED_TESTS:
            assignment = proctor.write_test_assignment(files, **settings)
            completed = proctor("grade", assignment, proctor.write("answer.py", source))
            assert completed.returncode == 2 and SHADOWED_TESTS[task["task_id"]] in completed.stderr
            continue
        grade = proctor.grade_test_files(source, files, **settings)
        assert list_unflagged_failures(grade) == [], task["task_id"]
        if not grade["passed"]:
            failing_tasks.append((source, files | {"solutions/pass/a.py": source}))
    assert len(failing_tasks) <= 3
    for source, files in failing_tasks:
        names = find_unsealable_tests(proctor, proctor.write_test_assignment(files, **settings))
        unsealed_settings = {name: {"sealed": False} for name in names}
        assert (
            names
            and list_failures(
                proctor.grade_test_files(source, files, tests=unsealed_settings, **settings)
            )
            == []
        )


# Maps each module to the number of its tests that need `sealed: false`.
MODULES = {
    "textwrap": 0, "graphlib": 1, "shlex": 0, "colorsys": 0, "fractions": 3,
}  # fmt: skip


@pytest.mark.skipif(
    not importlib.util.find_spec("test.test_textwrap"),
    reason="CPython's test suite is not installed",
)
@pytest.mark.parametrize("module", MODULES)
def test_cpython_modules_pass_their_test_suites_as_submissions(namespaced_proctor, module):
    library = Path(sysconfig.get_path("stdlib"))
    source = (library / f"{module}.py").read_bytes()
    files = {
        "test_it.py": (library / f"test/test_{module}.py").read_bytes(),
        "solutions/pass/a.py": source,
    }
    # The time limit is short, because the always-equal stub of `verify` loops in several tests.
    settings = {"module": module, "policy": "open", "limits": {"time": "2s", "processes": 8}}
    names = find_unsealable_tests(
        namespaced_proctor, namespaced_proctor.write_test_assignment(files, **settings)
    )
    unsealed_settings = {name: {"sealed": False} for name in names}
    assert (
        list_failures(
            namespaced_proctor.grade_test_files(source, files, tests=unsealed_settings, **settings)
        )
        == []
    )
    assert len(names) == MODULES[module]
    assert not namespaced_proctor.grade_test_files("", files, tests=unsealed_settings, **settings)[
        "score"
    ]
