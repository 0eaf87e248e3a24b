"""Tests run in their own order, and a visible test leaks nothing of an earlier hidden one."""

import json

import pytest
from support import list_verdicts

COUNTER = "calls = []\ndef f(x):\n    calls.append(x)\n    return len(calls)\n"
TESTS = """
    from solution import f
    def test_1(): assert f("a") == 1
    def test_2(): assert f("SECRET") == 2
    def test_3(): assert f("c") == 3
"""
HIDE_SECOND = {"test_2": {"hidden": True}}


@pytest.mark.parametrize(
    "settings",
    [
        {"hidden": True},
        {"limits": {"time": "1s", "output": "1K"}},
        {"limits": {"memory": "100M"}},
        {"sealed": False, "hidden": True},
    ],
    ids=str,
)
def test_settings_of_one_test_do_not_change_order_or_shared_state(proctor, settings):
    grade = proctor.grade_test_files(COUNTER, TESTS, tests={"test_2": settings})
    assert list_verdicts(grade) == ["pass"] * 3


def test_hidden_call_case_runs_in_order(proctor):
    cases = [{"call": "f(0)", "expect": str(count), "hidden": count == 1} for count in (1, 2)]
    assert proctor.grade(COUNTER, cases)["passed"]


def test_each_test_of_a_sandbox_has_its_own_limits(proctor):
    source = """
        import time
        def f(x):
            deadline = time.process_time() + 0.2
            while time.process_time() < deadline: pass
            print("x" * 2000)
    """
    tests = "from solution import f\n" + "".join(
        f"def test_{number}(): assert f(0) is None\n" for number in range(5)
    )
    overrides = {"test_1": {"limits": {"time": "100ms"}}, "test_3": {"limits": {"output": "1K"}}}
    grade = proctor.grade_test_files(source, tests, tests=overrides)
    assert list_verdicts(grade) == ["pass", "time_limit", "pass", "output_limit", "pass"]
    assert "100ms" in grade["tests"][1]["message"]


def make_spy(statement):
    """Returns a counter that runs `statement` in the last test."""
    return COUNTER.replace("    return", f"    if x == 'c':\n        {statement}\n    return")


@pytest.mark.parametrize(
    ("statement", "verdict", "feedback"),
    [
        ("return calls", "wrong_answer", "['a', 'c']"),
        ("raise ValueError(calls)", "runtime_error", "['a', 'c']"),
        ("print(calls); return 3", "pass", "['a', 'c']"),
        ("print(calls, flush=True); exec('while True: pass')", "time_limit", "['a', 'c']"),
        ("open(calls[1], 'w').close()", "pass", ""),
        ("return 3 if len(calls) == 2 else calls", "wrong_answer", "details are not shown"),
    ],
)
def test_visible_test_after_hidden_test_leaks_nothing(proctor, statement, verdict, feedback):
    def grade_spy(view):
        options = "--view", view, "--artifacts", view
        settings = {"tests": HIDE_SECOND, "limits": {"time": "300ms"}}
        return proctor.grade_test_files(make_spy(statement), TESTS, *options, **settings)

    student_grade, teacher_grade = grade_spy("student"), grade_spy("teacher")
    assert list_verdicts(student_grade) == list_verdicts(teacher_grade) == ["pass", "pass", verdict]
    assert "SECRET" in json.dumps(teacher_grade["tests"][2])
    assert "SECRET" not in json.dumps(student_grade)
    assert feedback in json.dumps(student_grade["tests"][2])
    assert not (proctor.scratch_directory / "student/SECRET").exists()
