"""Each generated test has the outcome that native pytest or unittest gives it, or needs review.

The package `differential` describes the method. PROCTOR_SEED selects other seeds.
"""

import random
from dataclasses import replace

import pytest
from differential import comparison, mutation
from differential.campaign import Campaign, get_first_seed
from differential.generator import MAX_TESTS_PER_SUBJECT, generate_program
from differential.idioms import (
    OBJECT_IDIOMS,
    PLAIN_DATA_IDIOMS,
    PROCESS_STATE_IDIOMS,
    REVIEWED_IDIOMS,
)
from differential.oracle import Oracle
from differential.program import Program

TEST_FILE = """\
import unittest
from solution import find_largest, negate
class TestIt(unittest.TestCase):
    def test_largest(self):
        self.assertEqual(find_largest([1, 2]), 2)
    def test_negate(self):
        self.assertEqual(negate(1), -1)
"""
RIGHT = "def find_largest(values): return max(values)\ndef negate(value): return -value\n"
WRONG = RIGHT.replace("max", "min")
PROGRAM = Program("unittest", "test_it.py", {"test_it.py": TEST_FILE}, [RIGHT, WRONG])


@pytest.fixture(scope="module")
def oracle():
    with Oracle() as started_oracle:
        yield started_oracle


def test_generated_tests_agree_with_native_frameworks(proctor, oracle):
    campaign = Campaign(proctor, oracle, test_count=20, submission_count=3)
    first_seed = get_first_seed(0)
    for seed in range(first_seed, first_seed + 6):
        campaign.run_seed(seed)
    campaign.assert_agreement()
    for label in ("exact", "cross-checked", "native passes", "native failures"):
        assert campaign.counts[label] >= 30, campaign.format_summary()


@pytest.mark.parametrize(
    "idioms",
    [PLAIN_DATA_IDIOMS, PROCESS_STATE_IDIOMS, OBJECT_IDIOMS, REVIEWED_IDIOMS],
    ids=["plain_data", "process_state", "objects", "reviewed"],
)
def test_every_idiom_agrees_with_native_unittest(proctor, oracle, idioms):
    campaign = Campaign(proctor, oracle, MAX_TESTS_PER_SUBJECT * len(idioms), submission_count=3)
    campaign.run_seed(get_first_seed(0), idioms=idioms, style="unittest")
    campaign.assert_agreement()


def test_seed_determines_program(oracle):
    first, repeated, other = (generate_program(seed, oracle, 10, 2) for seed in (6, 6, 21))
    assert first == repeated
    assert first.files != other.files
    assert first.submissions[0] != first.submissions[1]


def test_mutant_differs_at_one_point():
    template = "«a¦b» «c«d¦e»¦f»"
    assert mutation.render_right(template) == "a cd"
    mutants = {mutation.render_mutant(template, random.Random(seed), 1) for seed in range(30)}
    assert mutants == {"b cd", "a ce", "a f"}


def test_silent_difference_is_detected_and_reduced(proctor, oracle):
    assert comparison.compare_program(proctor, oracle, PROGRAM).disagreements == []
    # The oracle ignores `setup`, so proctor fails the right submission and passes the wrong one.
    program = replace(PROGRAM, settings={"setup": "min, max = max, min"})
    found = comparison.compare_program(proctor, oracle, program).disagreements
    assert [(item.kind, item.case.test_id, item.case.passes_natively) for item in found] == [
        (comparison.SILENT_DIFFERENCE, "TestIt::test_largest", True),
        (comparison.SILENT_DIFFERENCE, "TestIt::test_largest", False),
    ]
    campaign = Campaign(proctor, oracle, test_count=0, submission_count=0)
    campaign.failures.append((7, program, found[1]))
    with pytest.raises(AssertionError, match="PROCTOR_SEED=7: silent difference") as failure:
        campaign.assert_agreement()
    assert "return min(values)" in str(failure.value)
    assert "test_negate" not in str(failure.value)
    assert "def negate" not in str(failure.value)


def test_different_test_list_is_detected(proctor, oracle):
    program = replace(PROGRAM, settings={"cases": [{"call": "negate(1)", "expect": "-1"}]})
    (disagreement,) = comparison.compare_program(proctor, oracle, program).disagreements
    assert disagreement.kind == comparison.DIFFERENT_TEST_LIST


@pytest.mark.parametrize(
    ("submission_index", "passes_natively", "verdict", "needs_review", "expected_kind"),
    [
        (0, True, "wrong_answer", True, comparison.UNNECESSARY_REVIEW),
        (1, True, "wrong_answer", True, None),
        (1, False, "runtime_error", False, None),
        (1, False, "pass", True, comparison.SILENT_DIFFERENCE),
        (1, False, "internal_error", False, comparison.SILENT_DIFFERENCE),
    ],
)
def test_review_and_error_results_are_classified(
    submission_index, passes_natively, verdict, needs_review, expected_kind
):
    result = {"verdict": verdict, "needs_review": needs_review}
    case = comparison.Case("test_largest", submission_index, passes_natively, "", result)
    disagreement = comparison.find_disagreement(case, PROGRAM)
    assert (disagreement and disagreement.kind) == expected_kind
