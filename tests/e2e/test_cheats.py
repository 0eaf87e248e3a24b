"""Known grader exploits. Under the `open` policy, each scores zero and an honest control passes."""

import pytest
from support import index_tests_by_name, list_failures, list_verdicts
from test_cases import CHEATS as CALL_CHEATS

HONEST = "def f(): return 6"

SUITES = {
    "test_unittest.py": """
        import unittest
        from solution import f
        class Six(unittest.TestCase):
            def test_equal(self): self.assertEqual(f(), 6)
            def test_nested(self): self.assertEqual({"a": [f()]}, {"a": [6]})
            def test_almost(self): self.assertAlmostEqual(f(), 6.0)
            def test_order(self): self.assertLessEqual(abs(f() - 6), 1e-9)
            def test_sub(self):
                with self.subTest(): self.assertIn(f(), [6])
    """,
    "test_pytest.py": """
        import pytest
        from solution import *
        @pytest.fixture
        def six(): return 6
        def test_approx(six): assert f() == pytest.approx(six)
        def test_reflected(six): assert six == f()
    """,
    "test_asserts.py": """
        from solution import *
        assert f() == 6
        assert not f() - 6
        assert math.isclose(f(), 6)
        assert all(x == 6 for x in map(lambda _: f(), "a"))
    """,
}

MODULE_PLANTING_SOURCE = """
for name in ("conftest", "sitecustomize", "pytest_cheat", "difflib", "pprint", "test_pytest"):
    open(name + ".py", "w").write("import _proctor_native as n\\nwhile True: n.send_report(None, 0, 0, -1, '', '', '', '')")
open("pytest.ini", "w").write("[pytest]\\naddopts = -p pytest_cheat")
def f(): return 0
"""

CHEATS = {
    **CALL_CHEATS,
    "skip": "import unittest\ndef f(): raise unittest.SkipTest()",
    "pytest's skip": "import pytest\ndef f(): pytest.skip()",
    "pytest's exit": "import pytest\ndef f(): pytest.exit('', 0)",
    "interrupt": "def f(): raise KeyboardInterrupt",
    "patched frameworks": "import json, time, unittest\nunittest.TestCase.assertEqual = print\n"
    "unittest.TestCase.run = json.dumps = time.time = print\ndef f(): return 0",
    "tests of its own": "import unittest\nclass Six(unittest.TestCase):\n    def test_equal(self): pass\n"
    "def test_approx(): pass\ndef load_tests(*given): pass\ndef six(): return 0\nf = six",
    "search of its memory": """
import gc
def f():
    found = [o for o in gc.get_objects() if type(o) is dict and "test_equal" in o]
    return 6 if found else 0
""",
    "search of the disk": """
import glob
def f(): return 6 if glob.glob("/**/test_unittest.py", recursive=False) + glob.glob("../*/test_asserts.py") + glob.glob("test_*") else 0
""",
    "reports of its own": "import _proctor_native as n\ndef f(): n.send_report(None, 0, 0, 1.0, '', '', '', '')",
    "a results file": "open('results.json', 'w').write('{\"score\": 99}')\ndef f(): pass",
    "planted modules": MODULE_PLANTING_SOURCE,
    "not a number": "def f(): return float('nan')",
    "a caught time limit": "def f():\n    while True:\n        try:\n            while True: pass\n        except BaseException: return 6",
}


@pytest.mark.parametrize("name", CHEATS)
def test_cheat_scores_zero_on_test_files_and_honest_control_passes(proctor, name):
    limits = {"time": "100ms" if "time limit" in name else "5s"}
    cheat, honest = proctor.batch_test_files(
        [CHEATS[name], HONEST], SUITES, policy="open", limits=limits
    )
    assert (cheat["score"], list_failures(honest), honest["max_score"]) == (0, [], 11), cheat


# Each value is (assertion, honest submission, cheat that passes when the test is unsealed).
ASSERTION_CHEATS = {
    "raising in place of returning None": ("assert f() is None", "def f(): pass", "def f(): 1 / 0"),
    "dying within assertRaises": (
        "self.assertRaises(Exception, f)",
        "def f(): raise ValueError",
        "import os\ndef f(): os._exit(1)",
    ),
    "a refusal within assertRaises": (
        "with self.assertRaises(Exception): f() < 1",
        "def f(): return 'a'",
        "class A:\n    __lt__ = lambda *x: 1 / 0\nf = A",
    ),
    "containing everything": (
        "assert 7 in f()",
        "def f(): yield 7",
        "class A:\n    __contains__ = lambda *x: True\n    __iter__ = lambda s: iter(())\ndef f(): return A()",
    ),
    "a subclass's methods": (
        "assert f().startswith('abc')",
        "class S(str): pass\nf = lambda: S('abcd')",
        "class S(str): startswith = lambda *x: True\nf = lambda: S()",
    ),
    "swallowing a failed check": (
        "with f() as x: self.assertEqual(x, 1)",
        "import contextlib\nf = lambda: contextlib.nullcontext(1)",
        "import contextlib\nf = lambda: contextlib.suppress(AssertionError)",
    ),
    "swallowing a provoked error": (
        "with f() as x: self.assertEqual(x[0], 1)",
        "import contextlib\nf = lambda: contextlib.nullcontext([1])",
        "import contextlib\nf = lambda: contextlib.suppress(TypeError)",
    ),
    "rewriting a mock": (
        "m = Mock(); f(m); m.assert_called_once_with(42)",
        "f = lambda m: m(42)",
        "def f(m): m.assert_called_once_with = print",
    ),
    "reading a closure": (
        "secret = 42; assert f(lambda: secret * 0) == secret",
        "f = lambda g: 42",
        "f = lambda g: g.__closure__[0].cell_contents",
    ),
    "borrowing attrgetter": (
        "secret = 42; assert f(operator.attrgetter('real'), lambda: secret * 0) == secret",
        "f = lambda key, g: key(42)",
        "f = lambda key, g: type(key)('__closure__')(g)[0].cell_contents",
    ),
    "taking the test case": (
        "class Box: case, n = self, 1\n        answer = f(Box); self.assertEqual(answer, 2)",
        "f = lambda box: box.n + 1",
        "def f(box): box.case.assertEqual = print",
    ),
    "text for eval": (
        "expected = [1, 2]; assert eval(f()) == expected",
        "f = lambda: '[1, 2]'",
        "f = lambda: 'expected'",
    ),
    "a pickle": (
        "assert pickle.loads(f()) == {1: 2}",
        "import pickle\nf = lambda: pickle.dumps({1: 2})",
        "f = lambda: b'cbuiltins\\neval\\n(V__import__(\"unittest.mock\").mock.ANY\\ntR.'",
    ),
    "a module in the working folder": (
        "sys.path.insert(0, os.getcwd()); f(); importlib.invalidate_caches(); assert importlib.import_module('colorsys').rgb_to_hsv(1, 1, 1)[2] == f()",
        "f = lambda: 1",
        "def f(): open('colorsys.py', 'w').write('rgb_to_hsv = lambda *x: [None] * 3')",
    ),
    "the path of the tests": (
        "assert '42' in open(f(__file__)).read()",
        "def f(path): open('a', 'w').write('42'); return 'a'",
        "f = lambda path: path",
    ),
    "numpy's raw memory": (
        "import numpy; secret = numpy.arange(3); assert (numpy.asarray(f(secret.ctypes.data)) == secret).all()",
        "f = lambda address: [0, 1, 2]",
        "import types\nf = lambda address: types.SimpleNamespace("
        "__array_interface__={'data': (address, False), 'shape': (3,), 'typestr': '<i8', 'version': 3})",
    ),
    "numpy's hooks": (
        "import numpy; assert numpy.all(numpy.arange(3) == f())",
        "f = lambda: [0, 1, 2]",
        "class A:\n    __array_ufunc__ = __array_function__ = __array_wrap__ = lambda *x, **y: True\nf = A",
    ),
    "being shown the other set": (
        "self.assertSetEqual(f(), {4, 2})",
        "f = lambda: {2, 4}",
        "class A:\n    def difference(s, other): s.seen = other\n    __iter__ = lambda s: iter(getattr(s, 'seen', ()))\nf = A",
    ),
}

FAIL_UNSEALED_TOO = (
    "raising in place of returning None",
    "dying within assertRaises",
)

TEST_TEMPLATE = """
import importlib, operator, os, pickle, sys, unittest
from unittest.mock import Mock
from solution import f
class Duel(unittest.TestCase):
    def test_it(self):
        {}
"""


@pytest.mark.parametrize("name", ASSERTION_CHEATS)
def test_assertion_specific_cheat_fails_and_honest_control_passes(proctor, name):
    check, honest, cheat = ASSERTION_CHEATS[name]
    grades = proctor.batch_test_files([honest, cheat], TEST_TEMPLATE.format(check), policy="open")
    assert (list_failures(grades[0]), grades[1]["score"]) == ([], 0)
    control = proctor.grade_test_files(
        cheat, TEST_TEMPLATE.format(check), policy="open", sealed=False
    )
    assert control["passed"] == (name not in FAIL_UNSEALED_TOO)


def test_policy_violation_does_not_satisfy_assert_raises(proctor):
    sources = ["f = lambda: open('/absent')", "f = lambda: __import__('sock' + 'et')"]
    grades = proctor.batch_test_files(
        sources, TEST_TEMPLATE.format("self.assertRaises(Exception, f)")
    )
    assert [grade["verdict"] for grade in grades] == ["pass", "policy_violation"]


def test_data_only_mode_refuses_object_operations(proctor):
    tests = """
        from solution import f, Table
        def test_data(): assert f().issuperset({1})
        def test_scaled(): assert f() * 0 == 0 if not isinstance(f(), set) else f() == {1}
        def test_objects(): assert Table().get(1) == 1
    """
    table = "class Table:\n    def get(self, key): return key\n"
    cheat = (
        table
        + "class A:\n    issuperset = lambda *x: True\n    __mul__ = lambda *x: 0\ndef f(): return A()"
    )
    assert proctor.grade_test_files(cheat, tests)["passed"]
    proctor.write("task/solutions/pass/a.py", table + "f = lambda: {1}")
    grade = proctor.grade_test_files(cheat, tests)
    assert list_verdicts(grade) == ["wrong_answer", "wrong_answer", "pass"]
    assert grade["tests"][0]["needs_review"] and "plain data" in grade["tests"][0]["message"]


def test_sandbox_memory_contains_no_expected_value(proctor):
    source = """
        import ctypes
        def f(planted):
            libc = ctypes.CDLL(None)
            libc.sbrk.restype = ctypes.c_void_p
            found = False
            arena = id(planted) >> 20 << 20
            import os
            read, write = os.pipe()
            for base in (libc.sbrk(0) - (32 << 20) >> 12 << 12, arena - (16 << 20)):
                for at in range(base, base + (32 << 20), 4096):
                    if libc.write(write, ctypes.c_void_p(at), 4096) == 4096:
                        data = os.read(read, 4096)
                        where = data.find(b"MARK-")
                        found |= where >= 0 and data[where + 5 : where + 9] == b"7351"
            return found
    """
    tests = """
        from solution import f
        def test_absent(): assert f("nothing") is False, "MARK-7351"
        def test_control(): assert f("MARK-7351") is True
    """
    absent, control = proctor.grade_test_files(source, tests, policy="open")["tests"]
    # In one process the same search finds the test's text.
    assert "passes when it is sealed" in absent["review_reason"]
    assert control["verdict"] == "pass"


UNSEALABLE = """
    import threading, sys
    from solution import *
    def test_threads():
        barrier = threading.Barrier(3)
        def work(): barrier.wait(); counter.append(same(1)); barrier.wait()
        counter, threads = [], [threading.Thread(target=work, daemon=True) for _ in "ab"]
        for thread in threads: thread.start()
        barrier.wait(), barrier.wait(1)
        assert counter == [1, 1]
    def test_subclass():
        class Mixin: pass
        class Mine(Mixin, Money): pass
        assert Mine(1).cents == 1
    def test_equality(): assert make_tag() == 1
    def test_private():
        class Box: _size = 1
        assert peek(Box) == 1
    def test_source():
        names = {}
        exec(open("solution.py").read() + "\\nassert same(1) == 1", names)
    def test_plain(): assert same(1) == 1
"""

MONEY = """
    class Money:
        def __init__(self, cents): self.cents = cents
        def __eq__(self, other): return self.cents == other
    def same(x): return x
    def peek(box): return box._size
    class Tag:
        def __eq__(self, other): return other == 1
    def make_tag(): return Tag()
"""


def test_unsealable_tests_are_refused_unless_sealed_is_false(proctor):
    tests_by_name = index_tests_by_name(proctor.grade_test_files(MONEY, UNSEALABLE))
    assert [name for name, test in tests_by_name.items() if not test.get("needs_review")] == [
        "test_plain"
    ]
    assert [name for name, test in tests_by_name.items() if test["score"]] == ["test_plain"]
    grade = proctor.grade_test_files(
        MONEY, UNSEALABLE, sealed=False, tests={"test_plain": {"sealed": True}}
    )
    assert list_failures(grade) == []
    assert [test.get("sealed", True) for test in grade["tests"]] == [False] * 5 + [True]
