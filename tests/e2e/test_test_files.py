"""Python test files: discovery, scoring and the feedback that a student sees."""

import textwrap

import pytest
from support import index_tests_by_name, list_failures, list_verdicts, parse_json_lines

sealed_and_unsealed = pytest.mark.parametrize("sealed", [True, False], ids=["sealed", "unsealed"])

CORRECT = "def add(a, b):\n    return a + b\n"
WRONG = (
    "def add(a, b):\n    if a < 0:\n        raise ValueError('negative')\n    return abs(a - b)\n"
)

STYLES = {
    "unittest": """
        import unittest
        from solution import add
        class Adding(unittest.TestCase):
            def test_1(self): self.assertEqual(add(0, 2), 2)
            def test_2(self): self.assertEqual(7, add(3, 4))
            def test_3(self): self.assertEqual(add(-1, 1), 0)
        unittest.main()
    """,
    "functions": """
        import solution
        def test_1(): assert solution.add(0, 2) == 2
        def test_2(): assert solution.add(3, 4) == 7
        async def test_3(): assert solution.add(-1, 1) == 0
        test_1()
    """,
    "plain class": """
        from solution import *
        class TestAdd:
            def test_1(self): assert add(0, 2) == 2
            def test_2(self): assert 7 == add(3, 4)
            def test_3(self): assert add(-1, 1) == 0
    """,
    "asserts": """
        from evens import add
        assert add(0, 2) == 2
        three = 3
        assert add(three, 4) == 7
        for n in [-1]:
            assert add(n, 1) == 0
    """,
    "a helper under a main guard": """
        from solution import add
        def test(a, b, want): assert add(a, b) == want
        if __name__ == "__main__":
            test(0, 2, 2)
            test(3, 4, 7)
            test(-1, 1, 0)
    """,
    "pytest": """
        import pytest
        from solution import add
        @pytest.mark.parametrize("a, b, total", [(0, 2, 2), (3, 4, 7), (-1, 1, 0)])
        def test_add(a, b, total): assert add(a, b) == total
    """,
}


@sealed_and_unsealed
@pytest.mark.parametrize("style", STYLES)
def test_each_test_style_gives_one_result_per_test(proctor, style, sealed):
    correct, wrong = proctor.batch_test_files([CORRECT, WRONG], STYLES[style], sealed=sealed)
    assert (list_failures(correct), correct["score"]) == ([], 3)
    assert list_verdicts(wrong) == ["pass", "wrong_answer", "runtime_error"]
    _, wrong_answer_test, raising_test = wrong["tests"]
    assert (wrong_answer_test["expected"], wrong_answer_test["actual"]) == ("7", "1")
    assert (raising_test["error"]["type"], raising_test["error"]["line"]) == ("ValueError", 3)
    assert "test_it" not in raising_test["error"]["traceback"]
    if sealed:
        assert (wrong_answer_test["input"], raising_test["input"]) == ("add(3, 4)", "add(-1, 1)")
    assert {test.get("sealed", True) for test in (*correct["tests"], correct)} == {sealed}


@sealed_and_unsealed
def test_unittest_fixtures_subtests_and_skips_are_supported(proctor, sealed):
    tests = """
        import unittest
        from solution import add
        def setUpModule(): global base; base = 10
        class Good(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.sums = []
            def setUp(self): self.sums.append(add(0, base))
            def test_a(self): self.assertEqual(self.sums, [10])
            def test_b(self): self.assertEqual(self.sums, [10, 10])
            def test_sub(self):
                for n in (0, 5, 6):
                    with self.subTest(n=n): self.assertEqual(add(n, 1), n + 1)
            def test_note(self): self.assertEqual(add(1, 1), 2, "one and one")
            def test_raises(self): self.assertRaises(TypeError, add, 1, 2)
            @unittest.skip("not this year")
            def test_never(self): pass
            def test_skips(self): self.skipTest("no add")
            async def test_unawaited(self): self.assertEqual(add(1, 1), 2)
        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls): add(-1, 0)
            def test_x(self): pass
            def test_y(self): pass
    """
    tests_by_name = index_tests_by_name(proctor.grade_test_files(WRONG, tests, sealed=sealed))
    assert [name for name, test in tests_by_name.items() if test["verdict"] == "pass"] == [
        "test_a",
        "test_b",
    ]
    assert (
        "test_never" not in tests_by_name
        and "skipped: no add" in tests_by_name["test_skips"]["message"]
    )
    assert (tests_by_name["test_sub"]["expected"], tests_by_name["test_sub"]["actual"]) == (
        "6",
        "4",
    )
    assert (
        "n=5" in tests_by_name["test_sub"]["message"]
        and tests_by_name["test_note"]["message"] == "one and one"
    )
    assert "TypeError not raised" in tests_by_name["test_raises"]["message"]
    assert tests_by_name["test_x"]["error"]["line"] == tests_by_name["test_y"]["error"]["line"] == 3


@sealed_and_unsealed
def test_pytest_fixtures_and_helpers_are_supported(proctor, sealed):
    source = """
        import logging, os, warnings
        def third(n): return n / 3
        def greet(): print("hello", input("name? "))
        def save(directory): (directory / "out.txt").write_text(os.environ["WHO"])
        def old(): warnings.warn("old", DeprecationWarning); logging.getLogger("shop").info("used")
        async def later(n): return n
    """
    conftest = "import pytest\n@pytest.fixture(scope='module')\ndef seen(): return []"
    tests = """
        import pytest, solution
        @pytest.fixture(params=[3, 6])
        def number(request): yield request.param
        def test_approx(number): assert solution.third(number) == pytest.approx(number / 3)
        def test_raises():
            with pytest.raises(TypeError, match="unsupported"): solution.third("a")
        def test_streams(capsys, monkeypatch):
            monkeypatch.setattr("builtins.input", lambda prompt: "Ada")
            solution.greet()
            assert capsys.readouterr().out == "hello Ada\\n"
        def test_files(tmp_path, monkeypatch):
            monkeypatch.setenv("WHO", "me")
            solution.save(tmp_path)
            assert (tmp_path / "out.txt").read_text() == "me"
        def test_notices(caplog):
            with caplog.at_level("INFO"), pytest.warns(DeprecationWarning): solution.old()
            assert caplog.messages == ["used"]
        class TestScopes:
            def test_first(self, seen): seen.append(1)
        def test_second(seen): assert seen == [1]
        @pytest.mark.asyncio
        async def test_async(number): assert await solution.later(number) == number
        @pytest.mark.skip
        def test_never(): assert False
        def test_fails(): pytest.fail("as it must")
    """
    grade = proctor.grade_test_files(
        source, {"test_it.py": tests, "conftest.py": conftest}, sealed=sealed
    )
    assert [(name, message) for name, _, message in list_failures(grade)] == [
        ("test_fails", "as it must")
    ]
    assert len(grade["tests"]) == 11 and "test_approx[6]" in index_tests_by_name(grade)


def test_plain_tests_do_not_import_pytest(proctor):
    tests = "import sys, solution\ndef test_lean(): assert not {'pytest', 'unittest'} & set(sys.modules)"
    assert proctor.grade_test_files(CORRECT, tests)["passed"]


DOCUMENTED = '''
    """>>> add(0, 2)
    2
    """
    from math import isclose
    class Empty(Exception):
        """
        >>> raise Empty("none")
        Traceback (most recent call last):
        Empty: none
        """
    def add(a, b):
        """
        >>> print(add(3, 4))
        7
        >>> isclose(add(.1, .2), .3)
        True
        """
        return a + b
    def _private():
        """>>> _private()"""
'''


@sealed_and_unsealed
@pytest.mark.parametrize("where", ["named", "solutions/pass"])
def test_doctests_are_collected_from_reference_file(proctor, where, sealed):
    files, settings = {"solutions/pass/a.py": DOCUMENTED}, {}
    if where == "named":
        files, settings = {"model.py": DOCUMENTED}, {"doctests": "model.py"}
    empty = "class Empty(Exception): pass\n"
    sources = [empty + CORRECT, empty + WRONG + '"""\n>>> 1\n1\n"""']
    correct, wrong = proctor.batch_test_files(sources, files, sealed=sealed, **settings)
    assert (list_failures(correct), correct["score"]) == ([], 3)
    test = index_tests_by_name(wrong)["doctest add"]
    assert (wrong["score"], test["input"], test["expected"], test["actual"]) == (
        2,
        "print(add(3, 4))",
        "7",
        "1",
    )


@pytest.mark.parametrize("content", [STYLES["asserts"], DOCUMENTED.replace("Empty", "_Empty")])
def test_single_test_file_is_accepted_as_assignment(proctor, content):
    proctor.write("evens.py", WRONG)
    (grade,) = parse_json_lines(
        proctor("grade", "--json", proctor.write("checks.py", content), "evens.py")
    )
    assert grade["score"] == 1 < grade["max_score"]


@sealed_and_unsealed
def test_gradescope_decorators_set_points_and_visibility(proctor, sealed):
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import *
        from solution import add
        class Adding(unittest.TestCase):
            @weight(2.5)
            @number("1.1")
            def test_a(self): self.assertEqual(add(0, 1), 1)
            @visibility("after_due_date")
            @weight(3)
            def test_b(self): self.assertEqual(add(1, 1), 2)
            @partial_credit(9)
            def test_c(self, set_score=None): set_score(sum(3 * (add(n, 0) == n + n % 2) for n in range(3)))
            @partial_credit(1)
            def test_d(self, set_score=None): set_score(float("nan"))
            @hide_errors("no")
            def test_e(self): self.assertEqual(add(1, 1), 2)
    """
    grade = proctor.grade_test_files(WRONG, tests, sealed=sealed)
    assert [(t["score"], t["max_score"], t["hidden"]) for t in grade["tests"]] == [
        (2.5, 2.5, False), (0, 3, True), (6, 9, False), (0, 1, False), (0, 1, False),
    ]  # fmt: skip
    assert (grade["score"], list_verdicts(grade)[2]) == (8.5, "wrong_answer")
    assert (grade["tests"][4]["message"], grade["tests"][4]["expected"]) == ("no", "")


def test_limits_and_points_apply_per_test(proctor):
    source = """
        import os, time
        def spin(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end: pass
            return seconds or os._exit(0)
    """
    tests = """
        from solution import spin
        def test_slow(): assert spin(0.4)
        def test_crash(): assert spin(0)
        def test_after(): assert spin(0.01)
        def test_large_a(): assert spin(0.4)
        def test_large_b(): assert spin(0.01)
        def test_pair_a(): assert spin(0.01)
        def test_pair_b(): assert not spin(0.01)
    """
    settings = {
        "test_large*": {
            "points": 5,
            "hidden": True,
            "limits": {"time": "4s"},
            "all_or_nothing": True,
        },
        "test_it.py::test_pair_?": {"all_or_nothing": True},
    }
    grade = proctor.grade_test_files(source, tests, limits={"time": "200ms"}, tests=settings)
    assert list_verdicts(grade)[:3] == ["time_limit", "runtime_error", "pass"]
    assert [test["score"] for test in grade["tests"]] == [0, 0, 1, 5, 5, 0, 0]
    assert grade["tests"][1]["input"] == "spin(0)"


def test_helper_modules_and_duplicate_test_names_are_supported(proctor):
    tests = (
        "import evens\nfrom helpers import TOTAL\ndef test_sum(): assert evens.add(3, 4) == TOTAL"
    )
    files = {
        "test_a.py": tests,
        "tests/B_TEST.PY": b"\xef\xbb\xbf" + tests.replace("\n", "\r\n").encode(),
        "tests/test_c.py": "from evens import absent\ndef test_other(): pass",
        "helpers.py": "TOTAL = 7",
        "unused.py": "this is not Python",
    }
    assert {
        name: test["message"]
        for name, test in index_tests_by_name(proctor.grade_test_files(CORRECT, files)).items()
    } == {
        "test_a.py::test_sum": "",
        "tests/B_TEST.PY::test_sum": "",
        "test_other": "the submission does not define 'absent'",
    }


def test_author_solution_beside_tests_is_not_graded(proctor):
    files = {"test_it.py": STYLES["asserts"], "evens.py": CORRECT}
    assert [grade["score"] for grade in proctor.batch_test_files([CORRECT, WRONG], files)] == [3, 1]


@pytest.mark.parametrize(
    ("tests", "settings", "expected_message"),
    [
        ("import solution\nx = 1", {}, "test_it.py: the file contains no test"),
        ("import solution\ndef test_(:", {}, "test_it.py:2: "),
        ("import solution, absent\ndef test_a(): pass", {}, "test_it.py:1: ModuleNotFoundError"),
        ("import one, two\ndef test_a(): pass", {}, "could be any of one, two"),
        ("def test_a(): pass", {}, "nothing that could be the submission"),
        (
            "import solution, unittest\n@unittest.skip('')\ndef test_a(): pass",
            {},
            "all are skipped",
        ),
        ("import solution\nfor n in solution.ALL: pass\ndef test_a(): pass", {}, "solutions/pass"),
        (STYLES["functions"], {"tests": {"test_i*": {"points": 2}}}, "no test's name matches"),
    ],
)
def test_invalid_test_file_aborts_grading(proctor, tests, settings, expected_message):
    completed = proctor(
        "grade",
        proctor.write_test_assignment(tests, **settings),
        proctor.write("answer.py", CORRECT),
    )
    assert (completed.returncode, completed.stdout) == (
        2,
        "",
    ) and expected_message in completed.stderr, completed.stderr


@sealed_and_unsealed
@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("def add(:", "syntax_error"),
        ("import socket", "policy_violation"),
        ("1 / 0", "runtime_error"),
        ("exit(0)", "runtime_error"),
        ("import os\nos._exit(0)", "runtime_error"),
        ("while True: pass", "time_limit"),
    ],
)
def test_import_failure_fails_every_test(proctor, source, verdict, sealed):
    grade = proctor.grade_test_files(source, STYLES["unittest"], "--time", "300ms", sealed=sealed)
    assert list_verdicts(grade) == [verdict] * 3


@sealed_and_unsealed
def test_script_can_be_rerun_by_reimport(proctor, sealed):
    tests = """
        import contextlib, importlib, importlib.util, io, runpy, sys
        from unittest.mock import patch
        def printed(run, answer):
            with patch("builtins.input", return_value=answer), contextlib.redirect_stdout(io.StringIO()) as out:
                run()
            return out.getvalue()
        def by_path():
            spec = importlib.util.spec_from_file_location("any", "solution.py")
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
        def test_import(): assert printed(lambda: importlib.import_module("solution"), "1") == "2\\n"
        def test_reload(): assert printed(lambda: importlib.reload(sys.modules["solution"]), "2") == "4\\n"
        def test_path(): assert printed(by_path, "3") == "6\\n"
        def test_main():
            assert printed(lambda: runpy.run_path("solution.py", run_name="__main__"), "4") == "8\\nmain\\n"
    """
    source = "print(2 * int(input()))\nif __name__ == '__main__': print('main')"
    assert list_failures(proctor.grade_test_files(source, tests, sealed=sealed)) == []


def test_student_view_omits_hidden_test_data(proctor):
    source = "seen = []\ndef f(x):\n    seen.append(x)\n    print(seen)\n    raise ValueError(seen)"
    tests = """
        import pytest
        from solution import f
        @pytest.mark.parametrize("word", ["SECRET"])
        def test_hidden(word): assert f(word) == word
        def test_shown(): assert f("shown")
    """
    grade = proctor.grade_test_files(
        source, tests, "--view", "student", tests={"test_hidden": {"hidden": True}}
    )
    assert "SECRET" not in str(grade) and "shown" in grade["tests"][1]["stdout"]
    assert grade["tests"][0]["name"] == "test_hidden[#1]"


def test_terminal_output_shows_call_expected_and_actual(proctor):
    completed = proctor(
        "grade",
        proctor.write_test_assignment(STYLES["unittest"]),
        proctor.write("answer.py", WRONG),
    )
    expected = """\
        call      add(3, 4)
        expected  7
        got       1
    """
    assert textwrap.indent(textwrap.dedent(expected), " " * 6) in completed.stdout


def test_batch_warns_about_test_that_nobody_passes(proctor):
    proctor.write("class/a.py", WRONG)
    assignment = proctor.write_test_assignment(STYLES["functions"])
    assert "nobody passed test_2, test_3" in proctor("batch", assignment, "class").stderr
    proctor.write("class/b.py", CORRECT)
    assert proctor("batch", assignment, "class").stderr == ""


def test_framework_patches_do_not_import_modules_in_sandbox(proctor):
    tests = """
        import colorsys, unittest, pytest
        from solution import loaded
        unittest.TestCase.maxDiff = None
        def test_it(monkeypatch):
            monkeypatch.setattr(colorsys, "ONE_THIRD", 0.3)
            assert loaded() == ["colorsys"]
    """
    source = """
        import sys
        before = set(sys.modules)
        def loaded():
            return sorted({"colorsys", "pytest", "_pytest", "unittest"} & (sys.modules.keys() - before))
    """
    # In one process colorsys is loaded before the submission, so only the sealed run passes.
    (test,) = proctor.grade_test_files(source, tests, policy="open")["tests"]
    assert "passes when it is sealed" in test["review_reason"]
