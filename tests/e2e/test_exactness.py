"""Only tests that may depend on the process boundary are cross-checked."""

import pytest
from support import list_failures

SOURCE = """
    def same(value): return value
    def fail(): raise ValueError("no")
    def fail_with_own_class(): raise type("Own", (ValueError,), {})
    def count(): yield 1
"""


def list_cross_checked(grade):
    return ["cross_check" in test for test in grade["tests"]]


PLAIN_SUITES = {
    "bare asserts": "from solution import *\nassert math.isclose(same(1.0), 1)\nassert same(None) is None",
    "unittest": """
        import unittest
        import solution
        class Plain(unittest.TestCase):
            def setUp(self): self.numbers = [1, 2]
            def test_equal(self): self.assertEqual(solution.same(self.numbers), [1, 2])
            def test_raises(self):
                self.assertRaises(ValueError, solution.fail)
                self.assertIs(solution.same(True), True)
    """,
    "pytest": """
        import pytest
        from solution import fail, same
        @pytest.mark.parametrize("value", [0.5])
        def test_approx(value): assert same(value) == pytest.approx(value)
        def test_raises():
            with pytest.raises(ValueError, match="no"): fail()
    """,
    "helper": {
        "helpers.py": "def make_numbers(): return [1]",
        "test_it.py": "import helpers, solution\nassert solution.same(1) == 1\n"
        "assert solution.same(helpers.make_numbers()) == [1]",
    },
}


@pytest.mark.parametrize("name", PLAIN_SUITES)
def test_plain_suite_is_exact_for_correct_and_wrong_submissions(proctor, name):
    wrong_source = "def same(value): print(value); return 7\ndef fail(): pass"
    correct, wrong = proctor.batch_test_files([SOURCE, wrong_source], PLAIN_SUITES[name])
    assert (list_failures(correct), wrong["score"]) == ([], 0)
    assert list_cross_checked(correct) == list_cross_checked(wrong) == [False, False]


def test_helper_with_unknown_import_makes_suite_inexact(proctor):
    files = {**PLAIN_SUITES["helper"], "helpers.py": "import os\ndef make_numbers(): return [1]"}
    assert list_cross_checked(proctor.grade_test_files(SOURCE, files)) == [True, True]


@pytest.mark.parametrize(
    "case",
    [
        {"call": "list(count())", "expect": "[1]"},
        {"call": "same(id(1)) > 0", "expect": "True"},
        {"call": "same(1)", "expect": "getattr(1, 'real')"},
        {"call": "fail_with_own_class()", "raises": "ValueError"},
    ],
)
def test_inexact_case_makes_later_cases_inexact(proctor, case):
    cases = [{"call": "same(1)", "expect": "1"}, case, {"call": "same(2)", "expect": "2"}]
    # The later submissions get the allowlist's result from the code cache.
    for grade in proctor.grade_batch(
        [f"{SOURCE}    # {n}" for n in range(3)], cases, "--jobs", "1"
    ):
        assert (list_failures(grade), list_cross_checked(grade)) == ([], [False, True, True])


@pytest.mark.parametrize(("module", "is_cross_checked"), [("math", False), ("os", True)])
@pytest.mark.parametrize("setting", ["setup", "checker"])
def test_setup_and_checker_are_part_of_case(proctor, setting, module, is_cross_checked):
    source = f"import {module}\ndef check(call, expected, actual): return expected == actual"
    proctor.write("task/check.py", source)
    settings = {"setup": source} if setting == "setup" else {"checker": "check.py"}
    grade = proctor.grade(SOURCE, [{"call": "same(1)", "expect": "1"}], **settings)
    assert (list_failures(grade), list_cross_checked(grade)) == ([], [is_cross_checked])


def test_submission_that_patches_library_needs_review(proctor):
    tests = "import math\nfrom solution import get_pi\nassert get_pi() == math.pi"
    source = "import math\nmath.pi = 3\ndef get_pi(): return 3"
    (test,) = proctor.grade_test_files(source, tests)["tests"]
    assert (test["score"], test["cross_check"], test["needs_review"]) == (0, "differs", True)


def test_submission_that_modifies_data_of_setup_needs_review(proctor):
    cases = [{"call": "f() or LOG", "expect": "[1]"}]
    (test,) = proctor.grade("def f(): LOG.append(1)", cases, setup="LOG = []")["tests"]
    assert (test["score"], test["cross_check"], test["needs_review"]) == (0, "differs", True)
