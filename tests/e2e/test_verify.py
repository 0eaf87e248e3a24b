"""The `proctor verify` command, and the calibration of `batch` against a reference solution."""

from support import index_tests_by_name, parse_json_lines
from test_cheats import MONEY, UNSEALABLE

TESTS = "from solution import f\ndef test_order(): assert f('ab') == ['a', 'b']\n"
GOOD, BAD = "f = sorted", "f = lambda text: []"


def run_verify(proctor, files, **settings):
    completed = proctor("verify", "--json", proctor.write_test_assignment(files, **settings))
    (report,) = parse_json_lines(completed)
    assert completed.returncode == (0 if report["passed"] else 1)
    findings = [
        (check["check"], finding) for check in report["checks"] for finding in check["findings"]
    ]
    return report["passed"], findings


def test_valid_assignment_is_reported_ready(proctor):
    files = {"test_it.py": TESTS, "solutions/pass/a.py": GOOD, "solutions/fail/b/solution.py": BAD}
    assert run_verify(proctor, files, cases=[{"stdout": ""}]) == (True, [])
    assert proctor("verify", "task").stdout.endswith("2 tests; the assignment is ready\n")


def test_solutions_must_match_pass_and_fail_directories(proctor):
    files = {
        "test_it.py": TESTS,
        "solutions/pass/a.py": GOOD,
        "solutions/pass/b.py": BAD,
        "solutions/fail/c.py": GOOD,
    }
    assert run_verify(proctor, files) == (
        False,
        [
            ("pass", "test_order: wrong_answer: expected ['a', 'b'], but got []"),
            ("fail", "the solution passes every test"),
        ],
    )


def test_reference_solution_must_satisfy_code_constraints(proctor):
    passed, findings = run_verify(
        proctor, {"test_it.py": TESTS, "solutions/pass/a.py": GOOD}, rules={"forbid": "sorted"}
    )
    assert not passed and "'sorted' is not allowed" in findings[0][1]


def test_hash_seed_dependent_test_is_reported(proctor):
    order = proctor.run("print(list(set('abcdefgh')))")["stdout"]
    tests = f"from solution import f\ndef test_set(): assert f('abcdefgh') == {order}"
    passed, findings = run_verify(
        proctor, {"test_it.py": tests, "solutions/pass/a.py": "f = lambda x: list(set(x))"}
    )
    assert (passed, [(kind, text.split(":")[0]) for kind, text in findings]) == (
        False,
        [("hash_seeds", "test_set")],
    )


def test_tests_passed_by_always_equal_stub_are_reported(proctor):
    files = {"test_it.py": TESTS + "def test_weak(): assert f('a')", "solutions/pass/a.py": GOOD}
    assert run_verify(proctor, files) == (
        True,
        [("always_equal", "test_weak: the stub passes this test")],
    )


def test_unsealable_tests_are_reported_and_abort_batch(proctor):
    files = {"test_it.py": UNSEALABLE, "solutions/pass/a.py": MONEY}
    _, findings = run_verify(proctor, files)
    named = [text.split(":")[0] for kind, text in findings if kind == "sealing"]
    assert named == [
        "test_threads",
        "test_subclass",
        "test_equality",
        "test_private",
        "test_source",
    ]
    completed = proctor("batch", "task", proctor.write("class/a.py", MONEY).parent)
    assert (completed.returncode, completed.stdout) == (
        2,
        "",
    ) and "test_threads: the test needs `sealed: false`" in completed.stderr
    assert run_verify(proctor, files, tests={name: {"sealed": False} for name in named})[0]


def test_test_skipped_for_reference_is_not_graded(proctor):
    tests = TESTS + "import unittest\ndef test_elsewhere(): raise unittest.SkipTest"
    grade = proctor.grade_test_files(GOOD, {"test_it.py": tests, "solutions/pass/a.py": GOOD})
    assert (list(index_tests_by_name(grade)), grade["max_score"], grade["passed"]) == (
        ["test_order"],
        1,
        True,
    )


def test_reference_solution_determines_parametrization(proctor):
    tests = (
        "import pytest, solution\n@pytest.mark.parametrize('n', solution.ALL)\ndef test_n(n): pass"
    )
    files = {"test_it.py": tests, "solutions/pass/a.py": "ALL = [1, 2]"}
    grades = proctor.batch_test_files(["ALL = [1, 2]", "ALL = [1, 2, 3]", "ALL = [2]"], files)
    assert [(grade["score"], grade["max_score"]) for grade in grades] == [(2, 2), (1, 2), (1, 2)]
    assert grades[1]["needs_review"], "a test that CPython would run was ignored silently"


def test_verify_requires_solution(proctor):
    completed = proctor("verify", proctor.write_test_assignment(TESTS))
    assert completed.returncode == 2 and "put one in solutions/pass" in completed.stderr
