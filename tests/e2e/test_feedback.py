"""Feedback names a call only if it produced the compared value, and never swaps the two sides."""

import pytest
from support import index_tests_by_name

SOURCE = """
    def double(n): return 2 * n
    def make(): return []
    def push(items, item): pass
    def greet(): print("bye")
    def fail(): raise KeyError(1)
    class Shelf:
        def count(self): return 2
        def __len__(self): return 2
        def __getitem__(self, index): raise IndexError(index)
"""

HEADER = """
import contextlib, io, unittest
from solution import *
def get_checked(value):
    assert 1 == 1
    return value
class Feedback(unittest.TestCase):
"""

# Each value is (test body, call, expected, actual, message).
KNOWN_SIDES = {
    "direct": ("self.assertEqual(double(1), 3)", "double(1)", "3", "2", None),
    "reversed": ("n = 3; self.assertEqual(n, double(1))", "double(1)", "3", "2", None),
    "variable": ("result = double(1); assert 3 == result", "double(1)", "3", "2", None),
    "multiline": ("assert double(\n1\n) == (\n3)", "double(1)", "3", "2", None),
    "same_line": ("assert double(0) == 0; assert double(1) == 3", "double(1)", "3", "2", None),
    "operator": (
        "s = Shelf(); self.assertEqual(s.count(), 2); self.assertEqual(len(s), 3)",
        "", "3", "2", "this assertion failed: self.assertEqual(len(s), 3)",
    ),
    "earlier_call": (
        "a = double(1); b = double(True); assert a == 3",
        "", "3", "2", "this assertion failed: assert a == 3",
    ),
    "equal_literal": (
        "double(1); self.assertEqual(2, len(make()))",
        "", "2", "0", "this assertion failed: self.assertEqual(2, len(make()))",
    ),
    "mutated": (
        "items = make(); push(items, 1); assert items == [1]",
        "", "[1]", "[]", "this assertion failed: assert items == [1]",
    ),
    "derived": (
        "assert abs(double(1)) == 3", "", "3", "2", "this assertion failed: assert abs(double(1)) == 3",
    ),
    "nested_assert": ("assert double(1) == get_checked(3)", "double(1)", "3", "2", None),
    "own_message": (
        "assert len(make()) == 3, 'size'", "", "3", "0", "size (this assertion failed: assert len(make()) == 3)",
    ),
    "error_in_assertion": (
        "assert make()[0]", "", "", "",
        "IndexError: list index out of range (this assertion failed: assert make()[0])",
    ),
    "ordering": ("assert double(1) > 3", "double(1)", "", "", "this assertion failed: assert double(1) > 3"),
    "not_raised": (
        "with self.assertRaises(ValueError): double(1)", "double(1)", "", "", "ValueError not raised",
    ),
    "not_raised_by_operator": (
        "s = Shelf()\n        with self.assertRaises(ValueError): len(s)", "", "", "", "ValueError not raised",
    ),
    "raised": ("fail()", "fail()", "", "", None),
    "raised_by_operator": ("s = Shelf(); s.count(); s[0]", "", "", "", None),
}  # fmt: skip


def make_test_file(bodies):
    return HEADER + "".join(
        f"    def test_{name}(self):\n        {body}\n" for name, body in bodies
    )


def test_call_is_named_only_if_it_produced_compared_value(proctor):
    test_file = make_test_file((name, row[0]) for name, row in KNOWN_SIDES.items())
    tests = index_tests_by_name(proctor.grade_test_files(SOURCE, test_file))
    for name, (_, call, expected, actual, message) in KNOWN_SIDES.items():
        test = tests[f"test_{name}"]
        assert (test["input"], test["expected"], test["actual"]) == (call, expected, actual), name
        assert test["message"] == message if message else "assertion" not in test["message"], name


CAPTURED_OUTPUT = """with contextlib.redirect_stdout(io.StringIO()) as output: greet()
        for a, b in zip(["hi"], output.getvalue().split()): self.assertEqual(a, b)"""


@pytest.mark.parametrize("sealed", [True, False])
def test_unknown_sides_have_neutral_labels(proctor, sealed):
    bodies = {"output": CAPTURED_OUTPUT, "two_calls": "assert double(1) == double(2)"}
    grade = proctor.grade_test_files(SOURCE, make_test_file(bodies.items()), sealed=sealed)
    fields = ("input", "expected", "actual", "left", "right")
    assert [[test[field] for field in fields] for test in grade["tests"]] == [
        ["", "", "", "'hi'", "'bye'"],
        ["", "", "", "2", "4"],
    ]
    text = proctor("grade", "task", "answer.py").stdout
    assert "left      2\n      right     4\n" in text and "expected" not in text
    assert "this assertion failed: assert double(1) == double(2)" in text


def test_passing_assertion_does_not_keep_its_operands_alive(proctor):
    tests = """
        import weakref
        from solution import double
        def test_freed():
            items = {double(1)}
            reference = weakref.ref(items)
            assert items == {2}
            del items
            assert reference() is None
    """
    assert proctor.grade_test_files(SOURCE, tests)["passed"]
