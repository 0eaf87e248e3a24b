"""Test discovery, fixtures and configuration agree with pytest and unittest, or are refused."""

import os
import subprocess
import sys
import textwrap

import pytest
from support import index_tests_by_name, list_failures, list_verdicts, parse_json_lines

sealed_and_unsealed = pytest.mark.parametrize("sealed", [True, False], ids=["sealed", "unsealed"])

CORRECT = "def square(n):\n    return n * n\n"
WRONG = "def square(n):\n    return n + n\n"
WARNING = (
    "import warnings\ndef square(n):\n    warnings.warn('old', FutureWarning)\n    return n * n\n"
)
IMPORT = "from solution import square\n"

RECORDER = """
results = {}
def pytest_runtest_logreport(report):
    results[report.nodeid] = results.get(report.nodeid, True) and not report.failed
    if report.skipped and not hasattr(report, "wasxfail"): results[report.nodeid] = None
def pytest_unconfigure():
    for name, passed in results.items():
        if passed is not None: print("\\nRESULT", name.rpartition("::")[2], passed)
"""


def run_native_pytest(directory, source, files):
    """Returns (name, passed) for each test that pytest runs, in order."""
    for name, text in {**files, "solution.py": source, "recorder.py": RECORDER}.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(textwrap.dedent(text))
    completed = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "-p", "recorder"],
        cwd=directory,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    rows = [line.split() for line in completed.stdout.splitlines() if line.startswith("RESULT")]
    assert rows, completed.stdout + completed.stderr
    return [(name, passed == "True") for _, name, passed in rows]


def list_outcomes(grade):
    return [
        (test["name"].rpartition("::")[2], test["verdict"] == "pass") for test in grade["tests"]
    ]


def get_assignment_error(proctor, files):
    completed = proctor("grade", proctor.write_test_assignment(files), proctor.write("a.py", WRONG))
    assert (completed.returncode, completed.stdout) == (2, ""), completed.stdout
    return completed.stderr


PYTEST_PROJECTS = {
    "inheritance": {
        "test_it.py": """
            from solution import square
            class Base:
                def test_z(self): assert square(self.n) == self.n ** 2
                def test_overridden(self): assert False
            class TestTwo(Base):
                n = 2
                def test_own(self): assert square(3) == 9
                def test_overridden(self): assert square(0) == 0
            def test_last(scale=2): assert square(scale) == 4
        """
    },
    "classes": {
        "test_it.py": """
            from solution import square
            class TestOuter:
                def test_a(self): assert square(3) == 9
                class TestInner:
                    def setup_method(self): self.n = 2
                    def test_b(self): assert square(self.n) == 4
                @staticmethod
                def test_c(): assert square(4) == 16
            class TestAbstract:
                __test__ = False
                def test_d(self): assert square(self.n) == 25
            class Concrete(TestAbstract):
                __test__, n = True, 5
            def test_e(): assert False
            test_e.__test__ = False
        """
    },
    "mixed": {
        "test_it.py": """
            import unittest
            from solution import square
            def test_first(): assert square(3) == 9
            class Z(unittest.TestCase):
                def test_second(self): self.assertEqual(square(2), 4)
                @unittest.expectedFailure
                def test_third(self): self.assertEqual(square(3), 6)
            class A(unittest.TestCase):
                def test_fourth(self): self.assertEqual(square(1), 1)
        """
    },
    "directories": {
        "conftest.py": "import pytest\n@pytest.fixture\ndef n(): return 2",
        "tests/__init__.py": "",
        "tests/data.py": "NINE = 9",
        "tests/a/__init__.py": "",
        "tests/a/data.py": "NINE = 4",
        "tests/a/test_it.py": IMPORT
        + "from .data import NINE\nfrom .. import data\n"
        + "def test_a(n): assert (square(n), data.NINE) == (NINE, 9)",
        "tests/b/__init__.py": "",
        "tests/b/conftest.py": "import pytest\n@pytest.fixture\ndef n(n): return n + 1",
        "tests/b/test_it.py": IMPORT
        + "from tests.data import NINE\ndef test_b(n): assert square(n) == NINE",
    },
    "hooks": {
        "conftest.py": """
            import pytest
            collect_ignore = ["test_old.py"]
            pytest_plugins = ["extra_fixtures"]
            def pytest_addoption(parser): parser.addoption("--largest", type=int, default=1)
            def pytest_generate_tests(metafunc):
                if "n" in metafunc.fixturenames:
                    metafunc.parametrize("n", range(metafunc.config.getoption("largest") + 1))
            def pytest_collection_modifyitems(items):
                items[:] = [item for item in reversed(items) if item.name != "test_dropped"]
                for item in items:
                    if item.name == "test_skipped": item.add_marker(pytest.mark.skip)
        """,
        "extra_fixtures.py": "import pytest\n@pytest.fixture\ndef two(): return 2",
        "pytest.ini": "[pytest]\naddopts = -ra -vv --tb short --largest=3",
        "test_old.py": IMPORT + "def test_old(): assert False",
        "test_it.py": """
            from solution import square
            def test_values(n, two): assert square(n) == n ** two
            def test_dropped(): assert False
            def test_skipped(): assert False
            def test_last(): assert square(2) == 4
        """,
    },
    "xfail": {
        "test_it.py": """
            import pytest
            from solution import square
            @pytest.mark.xfail(strict=True)
            def test_strict(): assert square(3) == 6
            @pytest.mark.xfail(raises=KeyError)
            def test_raises(): assert {6: 0}[square(3)]
            calls = []
            @pytest.mark.xfail
            def test_with_effect(): calls.append(1); assert square(3) == 9
            def test_after_effect(): assert calls == [1]
            @pytest.mark.xfail("1 > 2", reason="never")
            def test_condition(): assert square(3) == 9
            @pytest.mark.skipif("1 < 2", reason="always")
            def test_skipped(): assert False
        """
    },
    "teardown": {
        "test_it.py": """
            import pytest
            from solution import square
            @pytest.fixture(scope="class")
            def in_class():
                yield
                assert square(3) == 9
            @pytest.fixture(scope="session")
            def in_session(request): request.addfinalizer(lambda: {16: 0}[square(4)])
            class TestA:
                def test_a(self, in_class, in_session): assert square(2) == 4
                def test_b(self): assert square(0) == 0
            def test_c(): assert square(2) == 4
            def test_d(): assert square(2) == 4
        """
    },
    "settings": {
        "pyproject.toml": """
            [tool.pytest.ini_options]
            python_files = ["check_*.py", "test_*.py"]
            python_functions = "should_* test_*"
            testpaths = ["tests"]
            addopts = "-k 'not slow'"
        """,
        "test_outside.py": IMPORT + "def test_outside(): assert False",
        "tests/check_a.py": IMPORT + "def should_square(): assert square(3) == 9",
        "tests/test_b.py": IMPORT + "def test_slow(): assert False\ndef test_b(): assert square(2)",
    },
}


@sealed_and_unsealed
@pytest.mark.parametrize("project", PYTEST_PROJECTS)
def test_order_and_outcomes_equal_pytest(proctor, tmp_path_factory, project, sealed):
    files = PYTEST_PROJECTS[project]
    expected = run_native_pytest(tmp_path_factory.mktemp("native"), WRONG, files)
    correct, wrong = proctor.batch_test_files([CORRECT, WRONG], files, sealed=sealed)
    assert list_outcomes(wrong) == expected and not wrong["passed"]
    assert list_outcomes(correct) == [(name, True) for name, _ in expected]


@sealed_and_unsealed
@pytest.mark.parametrize(
    ("marker", "files"),
    [
        ("@pytest.mark.filterwarnings('error')\n", {}),
        ("", {"pytest.ini": "[pytest]\nfilterwarnings =\n  error\n  ignore::UserWarning"}),
        ("", {"setup.cfg": "[tool:pytest]\naddopts = -W error::FutureWarning"}),
    ],
)
def test_warning_filters_fail_tests(proctor, marker, files, sealed):
    tests = IMPORT + "import pytest\n" * bool(marker) + marker + "def test_a(): assert square(2)"
    sources = [CORRECT, WARNING, WARNING.replace("FutureWarning", "UserWarning")]
    grades = proctor.batch_test_files(sources, {"test_it.py": tests, **files}, sealed=sealed)
    assert [grade["passed"] for grade in grades] == [True, False, not marker]


@sealed_and_unsealed
def test_unittest_teardown_failures_count_for_last_test_of_scope(proctor, sealed):
    tests = """
        import unittest
        from solution import square
        def tearDownModule(): assert square(5) == 25
        class A(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): assert square(3) == 9
            def test_a1(self): pass
            def test_a2(self): pass
        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.addClassCleanup(lambda: {16: 0}[square(4)])
            def test_b(self): pass
        class C(unittest.TestCase):
            def test_c1(self): self.addCleanup(lambda: self.assertEqual(square(1), 1))
            def test_c2(self): pass
            def test_c3(self): pass
    """
    correct, wrong = proctor.batch_test_files([CORRECT, WRONG], tests, sealed=sealed)
    assert list_failures(correct) == []
    failures = {name: message for name, _, message in list_failures(wrong)}
    assert list(failures) == ["test_a2", "test_b", "test_c1", "test_c3"]
    assert "tearDownClass" in failures["test_a2"] and "tearDownModule" in failures["test_c3"]


@sealed_and_unsealed
def test_unittest_mixins_load_tests_and_expected_failures(proctor, sealed):
    tests = """
        import unittest
        from solution import square
        class TestMixin:
            def test_value(self): self.assertEqual(square(self.n), self.n ** 2)
        class Two(TestMixin, unittest.TestCase):
            n = 2
            @unittest.expectedFailure
            def test_bug(self): self.assertEqual(square(3), 6)
            def test_partly_skipped(self):
                for n in (0, 3):
                    with self.subTest(n):
                        if not n: self.skipTest("zero")
                        self.assertEqual(square(n), 9)
        class Unselected(unittest.TestCase):
            def test_other(self): self.fail()
        def load_tests(loader, tests, pattern):
            return unittest.TestSuite(reversed(list(list(tests)[0])))
    """
    correct, wrong = proctor.batch_test_files([CORRECT, WRONG], tests, sealed=sealed)
    assert (list_failures(correct), correct["max_score"]) == ([], 2)
    assert list_outcomes(wrong) == [
        ("test_value", True),
        ("test_partly_skipped", False),
        ("test_bug", False),
    ]


@sealed_and_unsealed
def test_objects_of_passing_and_failing_tests_are_freed(proctor, sealed):
    source = """
        count = 0
        class Resource:
            def __init__(self): global count; count += 1
            def __del__(self): global count; count -= 1
        def get_count(): return count
    """
    tests = """
        import unittest, solution
        class Freed(unittest.TestCase):
            def setUp(self): self.resource = solution.Resource()
            def test_a(self): self.assertEqual(solution.get_count(), 1)
            def test_b(self): self.assertEqual(solution.get_count(), 0)
            def test_c(self): self.assertEqual(solution.get_count(), 1)
    """
    grade = proctor.grade_test_files(source, tests, sealed=sealed, policy="open")
    assert list_verdicts(grade) == ["pass", "wrong_answer", "pass"]


@sealed_and_unsealed
def test_stdout_is_buffered_for_each_unittest_test(proctor, sealed):
    tests = """
        import io, sys, unittest
        from solution import show
        class Buffered(unittest.TestCase):
            def test_a(self): show("a"); self.assertEqual(sys.stdout.getvalue(), "a\\n")
            def test_b(self): show("b"); self.assertEqual(sys.stdout.getvalue(), "b\\n")
        class Replaced(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.stream = sys.stdout = io.StringIO()
            def test_c(self): show("c"); self.assertEqual(self.stream.getvalue(), "c\\n")
    """
    grade = proctor.grade_test_files("show = lambda text: print(text)", tests, sealed=sealed)
    assert list_failures(grade) == []
    assert [test["stdout"] for test in grade["tests"][:2]] == ["a\n", "b\n"]


def test_class_methods_are_collected_with_every_pytest_version(proctor):
    tests = """
        import pytest
        from solution import square
        class TestSquares:
            base = 1
            @classmethod
            @pytest.mark.parametrize("n", [1, 2])
            def test_a(cls, n): assert square(cls.base + n) == (cls.base + n) ** 2
    """
    assert list_verdicts(proctor.grade_test_files(WRONG, tests)) == ["pass", "wrong_answer"]


@pytest.mark.parametrize(
    "decorator",
    [
        "unittest.skipIf(solution.IS_DRAFT, '')",
        "unittest.skipUnless(solution.square(1) == 1, '')",
        "unittest.skipIf(solution.square(1) != 1, '')",
        "pytest.mark.skipif(solution.IS_DRAFT, reason='')",
    ],
)
def test_skip_condition_on_submission_does_not_drop_test(proctor, decorator):
    tests = f"""
        import unittest, solution{", pytest" * ("pytest" in decorator)}
        class Squares(unittest.TestCase):
            def test_a(self): self.assertEqual(solution.square(2), 4)
            @{decorator}
            def test_b(self): self.assertEqual(solution.square(3), 9)
    """
    sources = [CORRECT + "IS_DRAFT = False", WRONG + "IS_DRAFT = True"]
    correct, wrong = proctor.batch_test_files(sources, tests)
    assert (correct["score"], wrong["score"], wrong["max_score"]) == (2, 1, 2)


def test_values_of_submission_at_top_level_need_no_reference_solution(proctor):
    tests = """
        import pytest
        from solution import SCALE, square
        table = [value for value in map(square, range(SCALE))]
        def test_table(): assert table == [0, 1, 4]
        @pytest.mark.parametrize("function, expected", [(square, SCALE * 3), (abs, 1 + 2)])
        def test_call(function, expected): assert function(3) == expected
    """
    assert list_outcomes(proctor.grade_test_files(WRONG + "SCALE = 3", tests)) == [
        ("test_table", False),
        ("test_call[square-expected0]", False),
        ("test_call[abs-3]", True),
    ]
    generating_tests = IMPORT + "import pytest\nvalues = list(square(2))\n"
    generating_tests += "@pytest.mark.parametrize('n', values)\ndef test_a(n): assert n"
    assert "generates tests from a value" in get_assignment_error(proctor, generating_tests)


def test_doctests_of_test_file_are_named_by_their_owner(proctor):
    tests = """
        import doctest
        from solution import square
        def examples():
            '>>> square(3)\\n9'
        def load_tests(loader, tests, pattern): return doctest.DocTestSuite()
    """
    assert list_outcomes(proctor.grade_test_files(CORRECT, tests)) == [("test_it.examples", True)]


def test_parameters_that_depend_on_submission_are_matched_or_flagged(proctor):
    tests = """
        import pytest, solution
        @pytest.mark.parametrize("n", solution.VALUES)
        def test_positive(n): assert n > 0
    """
    files = {"test_it.py": tests, "solutions/pass/a.py": "VALUES = [1, 2]"}
    renamed, extended = proctor.batch_test_files(["VALUES = [3, -4]", "VALUES = [1, 2, -3]"], files)
    assert list_verdicts(renamed) == ["pass", "wrong_answer"]
    assert not extended["passed"] and extended["tests"][1]["needs_review"]


VALID_TEST = "def test_valid(): assert square(2) == 4\n"
INVALID_TESTS = {
    "def test_a(): assert square(1)\ndef test_a(): assert square(2)": "test_a is not collected",
    "class TestA:\n def test_a(s): assert square(1)\nclass TestA: pass": "TestA is not collected",
    "def test_a(n): assert square(n)": "test_a needs the argument 'n'",
    "def test_a(n): assert square(n)\nif __name__ == '__main__': test_a(1)": "test_a is not coll",
    "class TestA:\n def __init__(s): pass\n def test_a(s): assert square(1)": "TestA::test_a is not",
    "class Squares:\n def test_a(s): assert square(1)": "Squares::test_a is not collected",
    "def log(function): pass\n@log\ndef test_a(): assert square(1)": "test_a is not collected",
    "class TestA:\n def test_a(s): pass\n class Inner:\n  def test_b(s): assert 1": "Inner::test_b",
    "def test_a():\n yield\n assert square(1)": "test_a is a generator",
    "def test_a():\n square(1)\n def test_b(): assert square(1)": "test_b is not collected",
    "def test_a():\n n = square(3)\n if n != 9: print('FAIL')": "test_a cannot fail",
    "def test_a(): print(square(3) == 9)": "test_a cannot fail",
    "def test_a(): return square(3) == 9": "test_a cannot fail",
    "def test_a(): square(3) == 9": "test_a cannot fail",
    "def test_a(): assert (square(3) == 9, 'no')": "test_a cannot fail",
    "def test_a():\n try: assert square(3) == 9\n except Exception: print('no')": "test_a cannot",
    "def report(a, b):\n if a != b: print('no')\ndef test_a(): report(square(3), 9)": "test_a cann",
    "def test_a(n):\n if square(n) != 9: print('no')\ntest_a(3)": "test_a cannot fail",
    "import pytest\ndef load_tests(loader, tests, pattern): return tests": "load_tests",
}


@pytest.mark.parametrize("tests", INVALID_TESTS)
def test_lost_or_ineffective_test_is_assignment_error(proctor, tests):
    assert INVALID_TESTS[tests] in get_assignment_error(proctor, IMPORT + VALID_TEST + tests)


@pytest.mark.parametrize("header", ["", "import pytest"])
def test_smoke_tests_and_helpers_are_valid(proctor, header):
    tests = f"""
        import os
        {header}
        from solution import square, test_parity
        def test_runs(): square(2)
        def test_shows(): print("result:", square(2))
        def test_progress():
            for index in range(3):
                square(index)
                if index % 2 == 0 or os.environ.get("DEBUG"): print(index)
        def test_value(n, expected): assert square(n) == expected
        def test_uses_helper(): test_value(2, 4)
        def test_raises():
            if square(2) != 4:
                print("wrong")
                raise ValueError
        class Connection:
            def test_link(self): assert square(0) == 0
        def test_double(): Connection().test_link()
    """
    grade = proctor.grade_test_files(CORRECT + "def test_parity(n): return n % 2", tests)
    assert (list_failures(grade), grade["score"]) == ([], 6)


@pytest.mark.parametrize(
    ("name", "text", "expected_message"),
    [
        ("pytest.ini", "[pytest]\ntimeout = 3", "pytest.ini: the pytest setting timeout is not"),
        ("tox.ini", "[pytest]\naddopts = -q --doctest-modules", "option --doctest-modules is not"),
        ("pyproject.toml", "[tool.pytest", "pyproject.toml: "),
        ("conftest.py", "def pytest_collect_file(parent): pass", "pytest_collect_file"),
        ("part2/test_more.py", IMPORT + VALID_TEST, "part2/test_more.py: this test file would not"),
    ],
)
def test_unsupported_configuration_is_refused_by_name(proctor, name, text, expected_message):
    files = {"test_it.py": IMPORT + VALID_TEST, name: text}
    assert expected_message in get_assignment_error(proctor, files)


def test_excluded_directories_and_data_modules_hold_no_tests(proctor):
    failing_test = IMPORT + "def test_other(): assert False"
    files = {
        "pytest.ini": "[pytest]\nnorecursedirs = old",
        "old/test_a.py": failing_test,
        "submissions/ada/test_a.py": failing_test,
        "unit_tests/test_constants.py": "FOUR = 4",
        "unit_tests/test_a.py": IMPORT
        + "import sys\nfrom unit_tests.test_constants import FOUR\n"
        + "def test_a(): assert square(2) == FOUR and 'pytest' not in sys.modules",
    }
    assert list_outcomes(proctor.grade_test_files(CORRECT, files)) == [("test_a", True)]


DOCUMENTED = '''
class Negative(Exception): pass
def square(n):
    """
    >>> value = square(3)
    >>> print(value); value + 1
    9
    10
    >>> square(-1)
    Traceback (most recent call last):
    solution.Negative: -1
    """
    if n < 0: raise Negative(n)
    return n * n
'''


@sealed_and_unsealed
def test_doctests_of_submission_are_executed(proctor, sealed):
    tests = """
        import doctest, sys, unittest, solution
        class Documented(unittest.TestCase):
            def test_module(self): self.assertEqual(tuple(doctest.testmod(solution)), (0, 3))
            def test_finder(self):
                (test,) = doctest.DocTestFinder().find(solution.square)
                self.assertEqual(doctest.DocTestRunner().run(test).failed, 0)
            def test_function(self):
                doctest.run_docstring_examples(solution.square, {"square": solution.square})
                self.assertEqual(sys.stdout.getvalue(), "")
        def load_tests(loader, tests, pattern):
            tests.addTests(doctest.DocTestSuite(solution))
            return tests
    """
    sources = [DOCUMENTED, DOCUMENTED.replace("n * n", "n + n")]
    correct, wrong = proctor.batch_test_files(sources, tests, sealed=sealed)
    assert (list_failures(correct), correct["score"]) == ([], 4)
    assert list_verdicts(wrong) == ["wrong_answer"] * 4


def test_doctest_of_submission_cannot_read_test_module(proctor):
    source = 'def square(n):\n    """\n    >>> print(EXPECTED)\n    """'
    tests = """
        import doctest, solution
        EXPECTED = "SECRET"
        def test_a():
            test = doctest.DocTestParser().get_doctest(solution.square.__doc__, globals(), "", "", 0)
            lines = []
            doctest.DocTestRunner().run(test, out=lines.append, clear_globs=False)
            raise AssertionError("".join(lines))
    """
    (test,) = proctor.grade_test_files(source, tests)["tests"]
    assert "NameError" in test["message"] and "SECRET" not in test["message"]


SHARED_FIXTURES = {
    "unittest": """
        import unittest
        from solution import echo
        class Shared(unittest.TestCase):
            @classmethod
            def setUpClass(cls): echo("SECRET")
            @classmethod
            def tearDownClass(cls): echo("SECRET")
            def test_a(self): echo("shown")
            def test_b_hidden(self): echo("SECRET")
            def test_c(self): echo("shown")
        class Visible(unittest.TestCase):
            @classmethod
            def setUpClass(cls): echo("public")
            def test_d(self): echo("shown")
    """,
    "pytest": """
        import pytest
        from solution import echo
        @pytest.fixture(scope="class")
        def shared():
            yield echo("SECRET")
            echo("SECRET")
        @pytest.fixture(scope="module")
        def public(): echo("public")
        class TestShared:
            def test_a(self, shared): echo("shown")
            def test_b_hidden(self, shared): echo("SECRET")
            def test_c(self, shared): echo("shown")
        def test_d(public): echo("shown")
    """,
}


@sealed_and_unsealed
@pytest.mark.parametrize("framework", SHARED_FIXTURES)
def test_fixture_shared_with_hidden_test_is_not_shown(proctor, framework, sealed):
    def grade_for_student(source):
        settings = {"tests": {"*hidden": {"hidden": True}}, "sealed": sealed}
        tests = SHARED_FIXTURES[framework]
        return proctor.grade_test_files(source, tests, "--view", "student", **settings)

    printing = grade_for_student("def echo(text): print(text)")
    tests_by_name = index_tests_by_name(printing)
    assert printing["passed"] and "SECRET" not in str(printing)
    assert tests_by_name["test_a"]["stdout"] == "shown\n"
    assert tests_by_name["test_d"]["stdout"] == "public\nshown\n"
    raising = grade_for_student("def echo(text): raise KeyError(text)")
    assert raising["score"] == 0 and "SECRET" not in str(raising)
    assert "KeyError" in raising["tests"][0]["message"]


@sealed_and_unsealed
def test_gradescope_output_has_titles_numbers_tags_and_leaderboard(proctor, sealed):
    tests = '''
        import unittest
        from gradescope_utils.autograder_utils.decorators import *
        from solution import square
        class Squares(unittest.TestCase):
            @weight(2)
            @number(1.1)
            @tags("basic", "math")
            def test_a(self):
                """Squares two

                This line is not part of the title."""
                self.assertEqual(square(2), 4)
            @leaderboard("size", "asc")
            @weight(3)
            def test_b(self, set_leaderboard_value=None): set_leaderboard_value(square(1.5))
            @leaderboard("unset")
            def test_c(self, set_leaderboard_value=None): set_leaderboard_value(square(None))
    '''
    assignment = proctor.write_test_assignment(tests, sealed=sealed)
    (results,) = parse_json_lines(
        proctor("grade", assignment, proctor.write("a.py", CORRECT), "--format", "gradescope")
    )
    (test,) = results["tests"]
    assert (test["name"], test["number"], test["tags"]) == ("Squares two", "1.1", ["basic", "math"])
    assert results["score"] == 2 and results["leaderboard"] == [
        {"name": "size", "value": 2.25, "order": "asc"},
        {"name": "unset", "value": None, "order": "desc"},
    ]


@sealed_and_unsealed
def test_check_submitted_files_reads_list_of_submitted_files(proctor, sealed):
    tests = """
        import solution
        from gradescope_utils.autograder_utils.files import check_submitted_files
        def test_files():
            names = ["solution.py", "notes.txt", "docs/plan.md", "plan.md", "forged.txt"]
            assert check_submitted_files(names) == ["plan.md", "forged.txt"]
    """
    proctor.write("work/project/solution.py", "open('forged.txt', 'w').close()")
    proctor.write("work/project/notes.txt", "")
    proctor.write("work/project/docs/plan.md", "")
    assignment = proctor.write_test_assignment(tests, sealed=sealed, policy="open")
    (grade,) = parse_json_lines(proctor("grade", "--json", assignment, "work"))
    assert list_failures(grade) == []
