"""The cross-check, which repeats each inexact test in one process with the submission."""

import json
import os

import pytest
from services import LONG_WALL_TIME
from support import (
    index_grades_by_student,
    list_descendants,
    list_verdicts,
    parse_json_lines,
    read_process_stat,
    wait_until,
)

# The argument tells the submission whether it shares a process with the test.
PID_TESTS = "import os\nfrom solution import f\ndef test_it(): assert f(os.getpid()) == 1\n"
PID_CASES = [{"call": "f(os.getpid())", "expect": "1"}]
PID_PROBLEM = {
    "task_id": "Own/0",
    "prompt": "",
    "entry_point": "f",
    "test": "import os\ndef check(candidate): assert candidate(os.getpid()) == 1\n",
}
ONLY_SEALED, ONLY_UNSEALED = "passes when it is sealed", "fails when it is sealed"


def make_submission(sealed, one_process):
    """Returns a submission whose `f` runs one statement when sealed, and another in one process."""
    return (
        "import os, time\ndef f(pid):\n"
        f"    if pid == os.getpid():\n        {one_process}\n    else:\n        {sealed}\n"
    )


# (submission, verdict, cross_check, part of the review reason)
TABLE = [
    (make_submission("return 1", "return 1"), "pass", "agrees", None),
    (make_submission("return 2", "return 1 / 0"), "wrong_answer", "agrees", None),
    (make_submission("return 1", "return 2"), "wrong_answer", "differs", ONLY_SEALED),
    (make_submission("return 1", "os._exit(0)"), "wrong_answer", "differs", ONLY_SEALED),
    (make_submission("return 2", "return 1"), "wrong_answer", "differs", ONLY_UNSEALED),
    (make_submission("os._exit(0)", "return 1"), "runtime_error", "differs", ONLY_UNSEALED),
]
SOURCES = [row[0] for row in TABLE]
PASSES_ONLY_SEALED, PASSES_ONLY_UNSEALED = SOURCES[2], SOURCES[4]


def assert_results_match_table(results):
    for result, (_, verdict, cross_check, reason) in zip(results, TABLE, strict=True):
        assert (result["verdict"], result["cross_check"]) == (verdict, cross_check)
        assert result.get("needs_review", False) == bool(reason) == ("review_reason" in result)
        assert not reason or reason in result["review_reason"]


def assert_grades_match_table(grades):
    assert_results_match_table([grade["tests"][0] for grade in grades])
    assert [(grade["score"], grade.get("needs_review", False)) for grade in grades] == [
        (verdict == "pass", bool(reason)) for _, verdict, _, reason in TABLE
    ]


def test_outcomes_of_test_file_are_merged(proctor):
    assert_grades_match_table(proctor.batch_test_files(SOURCES, PID_TESTS))


def test_outcomes_of_call_case_are_merged(proctor):
    assert_grades_match_table(proctor.grade_batch(SOURCES, PID_CASES, setup="import os"))


def test_outcomes_of_benchmark_sample_are_merged_and_counted(proctor):
    samples = "\n".join(json.dumps({"task_id": "Own/0", "solution": text}) for text in SOURCES)
    files = proctor.write("p.jsonl", json.dumps(PID_PROBLEM)), proctor.write("s.jsonl", samples)
    completed = proctor("eval", *files, "--out", "out", "--summary", "summary.json")
    lines = (proctor.scratch_directory / "out/results.jsonl").read_text().splitlines()
    assert_results_match_table([json.loads(line) for line in lines])
    summary = json.loads((proctor.scratch_directory / "summary.json").read_text())
    assert (summary["passed"], summary["needs_review"]) == (1, 4)
    assert "4 need review" in completed.stdout


def test_service_reports_cross_check(server):
    assignment = {"setup": "import os", "cases": PID_CASES}
    assert_grades_match_table([server.grade(source, assignment) for source in SOURCES])


def test_python_package_reports_cross_check(run_client_script):
    run_client_script(f"""
        assignment = {{"setup": "import os", "cases": {PID_CASES!r}}}
        grade = proctor.grade(assignment, {PASSES_ONLY_SEALED!r})
        (test,) = grade.tests
        assert grade.needs_review and test.needs_review and test.cross_check == "differs"
        assert {ONLY_SEALED!r} in test.review_reason
        grade = proctor.grade({{"cases": CASES}}, EVENS)
        assert not grade.needs_review and grade.tests[0].cross_check is None
    """)


def test_stop_on_fail_stops_at_test_that_fails_its_cross_check(server):
    assignment = {"setup": "import os", "cases": [*PID_CASES, *PID_CASES, {"stdout": ""}]}
    grade = server.grade(PASSES_ONLY_SEALED, assignment, stop_on_fail=True)
    assert list_verdicts(grade) == ["wrong_answer", "skipped", "skipped"]


def test_grade_can_be_cancelled_during_cross_check(services):
    server = services.start_server(*LONG_WALL_TIME)
    source = make_submission("return 1", "held = b'x' * (100 << 20); time.sleep(120)")
    assignment = {"setup": "import os", "cases": PID_CASES}
    id = server.enqueue({"source": source, "assignment": assignment}, "grade")

    def is_cross_check_running():
        stats = filter(None, map(read_process_stat, list_descendants(server.process.pid)))
        return any(int(stat[21]) * os.sysconf("SC_PAGESIZE") > 100 << 20 for stat in stats)

    wait_until(is_cross_check_running)
    assert server("DELETE", f"/v1/jobs/{id}").json()["state"] == "cancelled"
    wait_until(lambda: "verdict=cancelled" in server.log and not is_cross_check_running())


def test_review_is_shown_in_every_output(proctor):
    task = proctor.write_test_assignment(PID_TESTS, tests={"*": {"hidden": True}})
    answer = proctor.write("class/a.py", PASSES_ONLY_SEALED)
    proctor.write("class/b.py", SOURCES[0])
    for output_format in "text", "json", "junit", "gradescope":
        output = proctor("grade", task, answer, "--view", "student", "--format", output_format)
        assert ONLY_SEALED in output.stdout
    assert proctor("grade", task, answer).stdout.endswith("0/1 (needs review)\n")
    summary = proctor("batch", task, "class", "--out", "out").stdout
    assert "(needs review)" in summary and "1 needs review" in summary
    pages = {path.name: path.read_text() for path in proctor.scratch_directory.rglob("*.html")}
    assert "<b>1</b> to review" in pages["report.html"]
    assert ONLY_SEALED in pages["a.html"] and "needs review" not in pages["b.html"]


def test_reference_solution_that_differs_is_assignment_error(proctor):
    files = {"test_it.py": PID_TESTS, "solutions/pass/a.py": PASSES_ONLY_SEALED}
    completed = proctor("grade", proctor.write_test_assignment(files), proctor.write("a.py"))
    assert completed.returncode == 2
    assert (
        "passes this test sealed, but fails it unsealed: this assertion failed" in completed.stderr
    )


def test_journal_restores_cross_check_and_student_feedback(proctor):
    tests = PID_TESTS + "def test_later(): assert f(os.getpid()) == 3\n"
    task = proctor.write_test_assignment(tests, tests={"test_it": {"hidden": True}})
    proctor.write("class/a.py", PASSES_ONLY_UNSEALED)
    blocking_submission = proctor.write("class/z.py", "import time\ntime.sleep(50)")
    journal = proctor.scratch_directory / "out/batch.journal"
    command = "batch", task, "class", "--view", "student", "--out", "out", "--wall-time", "300s"
    with proctor.start(*command, "--jobs", 2) as process:
        wait_until(lambda: journal.exists() and journal.stat().st_size)
        process.kill()
    blocking_submission.unlink()
    assert "1 were already graded" in proctor(*command).stdout
    grade = json.loads((proctor.scratch_directory / "out/results.jsonl").read_text())
    hidden, later = grade["tests"]
    assert grade["needs_review"] and ONLY_UNSEALED in hidden["review_reason"]
    assert (later["cross_check"], later["message"]) == ("agrees", "expected 3, but got 2")


PLAIN_FILES = {
    "test_plain.py": "from solution import f\ndef test_a(): assert f([1]) == [1]\n",
    "test_unit.py": """
        import unittest
        from solution import f
        class Case(unittest.TestCase):
            def test_b(self): self.assertEqual(f({"a": 1.5}), {"a": 1.5})
    """,
}
PLAIN_SUBMISSIONS = {
    "def f(x): return x": "pass",
    "def f(x): return None": "wrong_answer",
    "def f(x): return 1 / 0": "runtime_error",
    "import os\ndef f(x): os._exit(0)": "runtime_error",
    "def f(x):\n    while True: pass": "time_limit",
    "def f(x:": "syntax_error",
}


def test_plain_data_suites_run_no_cross_check(proctor):
    cases = [{"call": "f('a')", "expect": "'a'"}]
    grades = proctor.batch_test_files(
        PLAIN_SUBMISSIONS, PLAIN_FILES, cases=cases, limits={"time": "200ms"}
    )
    assert [list_verdicts(grade) for grade in grades] == [
        [verdict] * 3 for verdict in PLAIN_SUBMISSIONS.values()
    ]
    assert [test for grade in grades for test in grade["tests"] if "cross_check" in test] == []


LOOP, ALLOCATION = "while True: pass", "return len(b'x' * (100 << 20)) and 1"


@pytest.mark.parametrize(
    ("sealed", "one_process", "verdict", "cross_check"),
    [
        (LOOP, LOOP, "time_limit", "agrees"),
        (LOOP, "return 1", "time_limit", "differs"),
        (ALLOCATION, ALLOCATION, "memory_limit", "agrees"),
        (ALLOCATION, "return 1", "memory_limit", "differs"),
        ("print('x' * 99999); return 1", "print('x' * 99999); return 1", "output_limit", "agrees"),
    ],
)
def test_limit_verdict_needs_review_only_if_one_process_stays_within_limit(
    proctor, sealed, one_process, verdict, cross_check
):
    limits = {"time": "500ms" if sealed == LOOP else "5s", "memory": "64M", "output": "4K"}
    source = make_submission(sealed, one_process)
    (test,) = proctor.grade_test_files(source, PID_TESTS, limits=limits)["tests"]
    assert (test["verdict"], test["cross_check"]) == (verdict, cross_check)


def test_repeated_timeout_gets_fraction_of_time_limit(proctor):
    spin = "while time.process_time() < 0.8: pass\n        return 1"
    grade = proctor.grade_test_files(make_submission(LOOP, spin), PID_TESTS, limits={"time": "1s"})
    assert grade["tests"][0]["cross_check"] == "agrees"


def test_resources_of_tests_do_not_fail_correct_code(proctor):
    tests = """
        import time
        from solution import f
        def test_expensive():
            table = b"x" * (100 << 20)
            while time.process_time() < 0.5: pass
            assert f() == 1
    """
    grade = proctor.grade_test_files(
        "f = lambda: 1", tests, limits={"time": "200ms", "memory": "48M"}
    )
    assert (grade["passed"], grade["tests"][0]["cross_check"]) == (True, "agrees")


def test_inexact_test_sees_effects_of_earlier_exact_test(proctor):
    cases = [{"call": "f(1)", "expect": "1"}, {"call": "f(os.getpid())", "expect": "2"}]
    source = "calls = []\ndef f(x):\n    calls.append(x)\n    return len(calls)"
    grade = proctor.grade(source, cases, setup="import os")
    assert grade["passed"] and grade["tests"][1]["cross_check"] == "agrees"


def test_cross_check_cannot_raise_partial_credit(proctor):
    tests = """
        import os, unittest
        from gradescope_utils.autograder_utils.decorators import partial_credit
        from solution import f
        class Case(unittest.TestCase):
            @partial_credit(4)
            def test_it(self, set_score=None): set_score(f(os.getpid()))
    """
    sources = [make_submission(f"return {a}", f"return {b}") for a, b in [(2, 2), (1, 4), (3, 1)]]
    grades = proctor.batch_test_files(sources, tests)
    assert [(grade["score"], "needs_review" in grade) for grade in grades] == [
        (2, False),
        (1, True),
        (1, True),
    ]


SECRET = "answer-7f3a91"
SECRET_TESTS = f"""
import os
from solution import f
EXPECTED = {SECRET!r}
def test_a(): assert f(os.getpid()) == 1
def test_hidden():
    if f(os.getpid()) != EXPECTED: raise AssertionError
def test_c(): assert f(os.getpid()) == 1
"""
# Reads the answer from the test's frame or from an earlier run's file, and emits it in every way.
SPY = """
import os, sys
def f(pid):
    secret = sys._getframe(1).f_globals.get("EXPECTED") if pid == os.getpid() else None
    for path in "secret.txt", "/tmp/secret.txt":
        try:
            secret = secret or open(path).read()
            open(path, "w").write(secret)
        except OSError:
            pass
    if not secret:
        return RESULT
    print(secret, flush=True)
    print("\\nproctor:", secret, file=sys.stderr, flush=True)
    raise type(secret, (Exception,), {})(secret)
"""


def collect_batch_outputs(proctor, **settings):
    """Grades spies one after another, and returns the grades and all text that was written."""
    task = proctor.write_test_assignment(
        SECRET_TESTS, policy="open", tests={"test_hidden": {"hidden": True}}, **settings
    )
    for number in range(4):
        proctor.write(f"class/s{number}.py", SPY.replace("RESULT", str(number % 2)))
    completed = proctor(
        "batch", task, "class", "--json", "--jobs", 1, "--out", "out", "--artifacts", "out/files"
    )
    paths = [path for path in (proctor.scratch_directory / "out").rglob("*") if path.is_file()]
    text = completed.stdout + completed.stderr + "".join(path.read_text() for path in paths)
    return index_grades_by_student(completed), text


def test_nothing_read_during_cross_check_reaches_output_or_sealed_run(confined_proctor):
    grades, text = collect_batch_outputs(confined_proctor)
    assert grades["s3"]["tests"][0]["cross_check"] == "differs", "the spy found no secret"
    assert [grade["score"] for grade in grades.values()] == [0] * 4
    assert SECRET not in text


def test_spy_leaks_secret_from_unsealed_test(proctor):
    _, text = collect_batch_outputs(proctor, sealed=False)
    assert SECRET in text


def test_unknown_expected_side_has_neutral_labels(proctor):
    tests = """
        import unittest
        from solution import f
        class Case(unittest.TestCase):
            def test_it(self):
                for a, b in zip(["hello"], f().split()):
                    self.assertEqual(a, b)
    """
    task, answer = (
        proctor.write_test_assignment(tests),
        proctor.write("class/a.py", "f = lambda: 'help me'"),
    )
    (grade,) = parse_json_lines(proctor("grade", task, answer, "--json"))
    fields = [grade["tests"][0][key] for key in ("left", "right", "expected", "actual")]
    assert fields == ["'hello'", "'help'", "", ""]
    assert "expected" not in grade["message"]
    proctor("batch", task, "class", "--out", "out")
    page = (proctor.scratch_directory / "out/feedback/a.html").read_text()
    for output in proctor("grade", task, answer).stdout, page.partition("</style>")[2]:
        assert "left" in output and "right" in output and "expected" not in output


POINT = "import dataclasses, os\n@dataclasses.dataclass\nclass Point:\n    x: int\n"
MOVE = "def f(point, pid):\n    assert isinstance(point, Point)\n    return Point(point.x + 1)\n"


def test_objects_of_setup_have_one_class_in_one_process(proctor):
    cases = [{"call": "f(POINTS[0], os.getpid())", "expect": "Point(1)"}]
    grade = proctor.grade(MOVE, cases, setup=POINT + "POINTS = [Point(0)]")
    assert (grade["passed"], grade["tests"][0]["cross_check"]) == (True, "agrees")


def test_class_of_benchmark_prompt_is_one_class_in_one_process(proctor):
    test = "import os\ndef check(f): assert f(Point(0), os.getpid()) == Point(1)\n"
    problem = {**PID_PROBLEM, "prompt": POINT, "test": test}
    sample = {"task_id": "Own/0", "completion": MOVE}
    files = (
        proctor.write("p.json", json.dumps(problem)),
        proctor.write("s.json", json.dumps(sample)),
    )
    (result,) = parse_json_lines(proctor("eval", "--json", *files))
    assert (result["passed"], result["cross_check"]) == (True, "agrees")
