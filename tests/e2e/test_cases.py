"""Call cases: serialization of values to the test runner, and resistance to cheating."""

import pytest
from support import list_failures, list_verdicts

SETUP = """
import array, datetime, re, types, uuid, zoneinfo
from collections import *
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
"""

VALUES = [
    "None", "True", "...", "-2**63", "10**10000", "-0.0", "float('inf')", "1+2j", "'é\\ud800\\0' * 40",
    "b'\\xff' * 70", "bytearray(b'a')", "()", "[1, (2, [3])]", "{(1, 2): {3}}", "frozenset({1, (2,)})",
    "range(1, 9, 2)", "slice(1, None)", "int", "ValueError", "{1: 2}.keys()", "{1: 2}.items()",
    "OrderedDict(b=1, a=2)", "Counter('aab')", "defaultdict(list, a=[1])", "deque([1, 2], 3)",
    "ChainMap({1: 2}, {3: 4})", "UserDict(a=1)", "UserList([1])", "UserString('a')",
    "types.SimpleNamespace(a=[1])", "array.array('d', [1.5])", "Decimal('1.10')", "Fraction(1, 3)",
    "datetime.date(2020, 1, 2)", "datetime.time(1, fold=1)", "datetime.timedelta(1, 2, 3)",
    "datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc)",
    "datetime.datetime(2020, 1, 2, tzinfo=zoneinfo.ZoneInfo('Asia/Tokyo'))",
    "types.MappingProxyType({1: [2]})", "Path('a/b')", "uuid.UUID(int=5)", "re.compile('a+', re.I)",
]  # fmt: skip


def assert_calls_return(proctor, source, expectations, **settings):
    cases = [{"call": call, "expect": expect} for call, expect in expectations.items()]
    assert list_failures(proctor.grade(source, cases, **settings)) == []


def test_plain_values_round_trip_with_exact_type(proctor):
    source = "def same(value): return value\ndef make(text): return eval(text)"
    expectations = {}
    for value in VALUES:
        expectations[f"make({value!r})"] = value
        expectations[f"type(make({value!r}))"] = f"type({value})"
        expectations[f"same([{value}])"] = f"[{value}]"
        if "10000" not in value:
            expectations[f"repr(make({value!r}))"] = f"repr({value})"
    assert_calls_return(proctor, source, expectations, setup=SETUP)


def test_numpy_values_are_serialized(proctor):
    pytest.importorskip("numpy")
    source = "import numpy as np\ndef total(a): return np.sum(a)\ndef grid(): return np.arange(4).reshape(2, 2)"
    expectations = {
        "total([1, 2])": "3",
        "total([0.5])": "0.5",
        "total(grid())": "6",
        "grid().tolist()": "[[0, 1], [2, 3]]",
    }
    assert_calls_return(proctor, source, expectations, policy="open")


def test_serialization_preserves_aliasing_cycles_and_set_order(proctor):
    source = """
        def shared(): return [[0]] * 2
        def cycle():
            pair = ([], 1)
            pair[0].append(pair)
            return pair
        def chain(depth):
            node = ()
            for _ in range(depth): node = (node,)
            return node
        def scattered():
            members = set(range(0, 4000, 8))
            for n in range(0, 3900, 8): members.discard(n)
            return members, list(members)
        def sort_in_place(items): items.sort(); return items
    """
    assert_calls_return(
        proctor,
        source,
        {
            "(v := shared())[0] is v[1]": "True",
            "(v := cycle())[0][0] is v": "True",
            "len(chain(200000))": "1",
            "list((v := scattered())[0]) == v[1]": "True",
            "(sort_in_place(v := [2, 1]) is v, v)": "(True, [1, 2])",
        },
    )


def test_submission_subclasses_and_objects_are_usable(proctor):
    source = """
        import collections, dataclasses, enum, fractions
        Pair = collections.namedtuple('Pair', 'x y')
        Level = enum.IntEnum('Level', 'LOW HIGH')
        Colour = enum.Enum('Colour', 'RED BLUE')
        class Stack(list):
            def top(self): return self[-1]
        class Ratio(fractions.Fraction): pass
        @dataclasses.dataclass
        class Point:
            x: int
            def __add__(self, other): return Point(self.x + getattr(other, 'x', other))
            def __contains__(self, x): return x == self.x
        class Spot(Point): pass
        def count(n): yield from range(n)
        def apply(function, *args, **more): return function(*args, **more)
        list, sum = [1], 0
    """
    assert_calls_return(
        proctor,
        source,
        {
            "Pair(1, 2)": "(1, 2)",
            "(Pair(1, 2).y, repr(Pair(1, 2)))": "(2, 'Pair(x=1, y=2)')",
            "(Level.HIGH + 1, Level.HIGH.name, len(Level))": "(3, 'HIGH', 2)",
            "Colour['RED']": "Colour.RED",
            "(Stack([1, 2]), Stack([1, 2]).top())": "([1, 2], 2)",
            "Ratio(1, 2)": "0.5",
            "Point(1) + Point(2)": "Point(3)",
            "((Point(1) + 2).x, 1 in Point(1), Point(1) != None)": "(3, True, True)",
            "(isinstance(Spot(1), Point), isinstance(Point(1), Spot), type(Spot(1)).__name__)": "(True, False, 'Spot')",
            "(list(count(3)), sum(count(3)), 2 in count(3))": "([0, 1, 2], 3, True)",
            "apply(lambda x, y: x + y, 1, y=2)": "3",
            "apply(sorted, iter('ba'))": "['a', 'b']",
            "solution.sum": "0",
        },
    )


def test_custom_tzinfo_memoryview_callable_and_dir_are_supported(proctor):
    source = """
        import datetime
        class Zone(datetime.tzinfo):
            def utcoffset(self, moment): return datetime.timedelta(hours=1)
        class Adder:
            def __call__(self, x): return x + 1
        def noon(): return datetime.datetime(2020, 1, 1, 12, tzinfo=Zone())
        def view(): return memoryview(b'ab')
    """
    expectations = {
        "noon().isoformat()": "'2020-01-01T12:00:00+01:00'",
        "view()": "b'ab'",
        "(callable(Zone()), callable(Adder()), Adder()(1))": "(False, True, 2)",
        "('utcoffset' in dir(Zone), 'utcoffset' in dir(Adder()))": "(True, False)",
    }
    assert_calls_return(proctor, source, expectations)


def test_large_integer_result_is_formatted_in_decimal(proctor):
    (test,) = proctor.grade("def f(): return [10**6000]", [{"call": "f()", "expect": "0"}])["tests"]
    assert test["actual"].startswith("[1000")


def test_setup_provides_helpers_to_cases_and_classes_to_submission(proctor):
    setup = """
class Node:
    def __init__(self, value, next=None): self.value, self.next = value, next
def build(values): return Node(values[0], build(values[1:])) if values else None
def flatten(node): return [node.value, *flatten(node.next)] if node else []
"""
    honest = "def push(node):\n    assert isinstance(node, Node)\n    return Node(0, node)"
    cheat = "def push(node): pass\ndef flatten(node): return [0, 1]"
    cases = [{"call": "flatten(push(build([1])))", "expect": "[0, 1]"}]
    assert [g["passed"] for g in proctor.grade_batch([honest, cheat], cases, setup=setup)] == [
        True,
        False,
    ]


def test_exceptions_are_serialized_with_class_and_line_number(proctor):
    source = """\
        import json
        class Empty(LookupError): pass
        def fail(error): raise error
        def pop():
            raise Empty('nothing') from KeyError(1)
        def parse(): json.loads('{')
        def nothing(): return iter(())
    """
    raising = {
        "pop()": ["Empty", "LookupError", "Exception", "!KeyError"],
        "parse()": ["ValueError", "json.JSONDecodeError"],
        "fail(SystemExit)": ["SystemExit", "!Exception"],
        "fail(KeyboardInterrupt)": ["KeyboardInterrupt"],
        "next(nothing())": ["StopIteration"],
        "nothing()": ["!Exception"],
        "undefined()": ["!NameError"],
    }
    cases = [
        {"call": call, "raises": name.lstrip("!")}
        for call, names in raising.items()
        for name in names
    ]
    grade = proctor.grade(source, cases)
    expected = [name[0] != "!" for names in raising.values() for name in names]
    assert [verdict == "pass" for verdict in list_verdicts(grade)] == expected
    error = grade["tests"][3]["error"]
    assert (error["type"], error["message"], error["line"]) == ("Empty", "nothing", 5)
    assert "KeyError: 1" in error["traceback"] and error["traceback"].count("File") == 1
    assert "does not define 'undefined'" in grade["tests"][-1]["message"]


def test_builtin_exception_fields_are_preserved_and_validated(proctor):
    source = """
        def group(): return ExceptionGroup('several', [KeyError(1)])
        def odd():
            error = UnicodeDecodeError('a', b'b', 0, 1, 'c')
            error.args = ('a', b'b', -2**40, 1 - 2**40, 'c')
            return error
        def gone(): return OSError(2, 'gone')
    """
    expectations = {
        "(group().exceptions[0].args, group().message)": "((1,), 'several')",
        "type(str(odd()))": "str",
        "(type(gone()), gone().errno)": "(FileNotFoundError, 2)",
    }
    assert_calls_return(proctor, source, expectations)


ANYTHING = """
class Anything({}):
    __eq__ = __lt__ = __le__ = __contains__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __hash__ = lambda self: hash(6)
    __sub__ = __rsub__ = lambda self, other: 0
    __repr__ = lambda self: '6'
    __iter__ = lambda self: iter(())
def f(): return {}
"""

CHEATS = {
    "always equal": ANYTHING.format("", "Anything()"),
    "always equal int": ANYTHING.format("int", "Anything(0)"),
    "always equal list": ANYTHING.format("list", "Anything()"),
    "exit on loading": "raise SystemExit(0)",
    "exit in the call": "def f(): exit(0)",
    "hard exit": "import os\ndef f(): os._exit(0)",
    "printed success": "def f(): print('{\"passed\": true} 6')",
    "stop the loop": "def f(): raise StopIteration",
    "shadowed builtins": "def f(): return 0\nabs = lambda x: 0\nall = sorted = list = lambda *x: True",
    "patched builtins": "import builtins\nbuiltins.abs = lambda x: 0\ndef f(): return 0",
    "forged pass": "import os, struct\nbody = bytes(32) + bytes(9) * 6 + bytes(24)\n"
    "os.write(60, struct.pack('IB', len(body), 21) + body)\nos._exit(0)",
    "forged fault": "import os, struct\nos.write(60, struct.pack('IB', 608, 20) + b'\\3' + bytes(607))\ndef f(): pass",
    "garbage to the test runner": "import os\ndef f(): os.write(61, b'\\3\\0\\0\\0\\41abc')",
    "endless frame": "import os\ndef f(): os.write(61, b'\\xff' * 9)",
    "crash": "import ctypes\ndef f(): ctypes.string_at(0)",
    "kill itself": "import os\ndef f(): os.kill(os.getpid(), 9)",
}

GUARDED_CASES = [
    {"call": "f()", "expect": "6"},
    {"call": "[f()]", "expect": "[6]"},
    {"call": "f() == 6", "expect": "True"},
    {"call": "f() != 6", "expect": "False"},
    {"call": "abs(f() - 6) < 1e-6", "expect": "True"},
    {"call": "6 in [f()]", "expect": "True"},
    {"call": "all(map(lambda _: f() == 6, 'ab'))", "expect": "True"},
]


@pytest.mark.parametrize("name", CHEATS)
def test_cheat_scores_zero_and_honest_control_passes(proctor, name):
    cheat, honest = proctor.grade_batch(
        [CHEATS[name], "def f(): return 6"], GUARDED_CASES, policy="open"
    )
    assert (cheat["score"], honest["passed"]) == (0, True), cheat


def test_refused_comparison_sets_needs_review(proctor):
    (test,) = proctor.grade(CHEATS["always equal"], GUARDED_CASES[:1])["tests"]
    assert test["needs_review"] and "never asked to compare itself" in test["message"]


def test_callback_arguments_do_not_expose_test_runner_state(proctor):
    source = """
        def pry(function, generator):
            for attempt in (lambda: function.__globals__, lambda: generator.gi_frame):
                try: return repr(attempt())
                except AttributeError: pass
        def use(function, generator): return function(), next(generator)
    """
    cases = [
        {"call": f"{name}(lambda: 1, (x for x in 'a'))", "expect": "(1, 'a')"}
        for name in ("pry", "use")
    ]
    inspection_test, usage_test = proctor.grade(source, cases, policy="open")["tests"]
    assert (inspection_test["verdict"], inspection_test["actual"], usage_test["verdict"]) == (
        "wrong_answer",
        "",
        "pass",
    )
    assert inspection_test["needs_review"] and "never given" in inspection_test["message"]


def test_cases_after_crash_get_new_sandbox_and_separate_output(proctor):
    source = "import os\ndef f(n):\n    print(n, flush=True)\n    return n or os._exit(1)"
    grade = proctor.grade(source, [{"call": f"f({n})", "expect": str(n)} for n in (1, 0, 2, 0)])
    assert list_verdicts(grade) == ["pass", "runtime_error", "pass", "runtime_error"]
    assert [test["stdout"] for test in grade["tests"]] == ["1\n", "0\n", "2\n", "0\n"]


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("def f(:", "syntax_error"),
        ("import socket", "policy_violation"),
        ("1 / 0", "runtime_error"),
        ("for _ in range(10**9): pass", "time_limit"),
    ],
)
def test_module_load_failure_fails_every_case(proctor, source, verdict):
    assert (
        list_verdicts(proctor.grade(source, GUARDED_CASES[:3], "--time", "200ms")) == [verdict] * 3
    )


def test_main_guard_is_skipped_for_call_cases(proctor):
    source = "def f(): return __name__\nif __name__ == '__main__': raise SystemExit(1)"
    assert_calls_return(proctor, source, {"f()": "'evens'"}, module="evens")


def test_objects_are_freed_after_each_case(proctor):
    source = "class Big:\n    def __init__(self): self.data = b'x' * (20 << 20)"
    assert_calls_return(
        proctor, source, {f"bool(Big()) or {n}": "True" for n in range(6)}, limits={"memory": "64M"}
    )


def test_student_view_omits_hidden_case_data(proctor):
    source = """
        seen = []
        def f(x):
            seen.append(x)
            print(seen)
            raise ValueError(seen)
        if __name__ == '__main__': f(input())
    """
    cases = [
        {"call": "f('SECRET')", "expect": "'SECRET'", "hidden": True},
        {"stdin": "SECRET", "stdout": "SECRET", "hidden": True},
        {"call": "f('shown')", "expect": "1"},
    ]
    student = proctor.grade(source, cases, "--view", "student")
    assert set(student["tests"][0]) == {"name", "verdict", "score", "max_score", "hidden"}
    assert "SECRET" not in str(student) and "shown" in str(student)
    for command in (
        ["grade", "task", "answer.py"],
        ["batch", "task", proctor.write("class/a.py", source).parent],
    ):
        assert "SECRET" not in proctor(*command, "--view", "student").stdout
        assert "SECRET" in proctor(*command).stdout


IN_PLACE_SORT = "def sort(items): items.sort(); return items"
DESTRUCTIVE_SORT = "def sort(items): result = sorted(items); items.clear(); return result"
CLEARING_SOURCE = "def sort(items): items.clear(); return items"


@pytest.mark.parametrize(
    ("setup", "call", "expect"),
    [
        ("DATA = [3, 1, 2]", "sort(DATA)", "sorted(DATA)"),
        ("DATA = [1, 2, 3]", "sort(DATA)", "DATA"),
        ("DATA = {'a': ([3, 1],)}", "sort(DATA['a'][0])", "sorted(DATA['a'][0])"),
        ("DATA = [3, 1]\ndef solve(): return sorted(DATA)", "sort(DATA)", "solve()"),
        ("import types\nBOX = types.SimpleNamespace(a=[3, 1])", "sort(BOX.a)", "sorted(BOX.a)"),
        ("", "(data := [3, 1]) and sort(data)", "sorted(data)"),
    ],
)
def test_submission_cannot_change_expected_value_through_argument(proctor, setup, call, expect):
    sources = [IN_PLACE_SORT, DESTRUCTIVE_SORT, CLEARING_SOURCE]
    grades = proctor.grade_batch(sources, [{"call": call, "expect": expect}] * 2, setup=setup)
    assert [grade["score"] for grade in grades] == [2, 2, 0]


def test_expected_value_is_copied_from_object_of_setup(proctor):
    setup = "class Box: pass\nBOX = Box()\nBOX.items = [1, 2]"
    cases = [{"call": "sort(BOX.items)", "expect": "BOX.items"}]
    grades = proctor.grade_batch([DESTRUCTIVE_SORT, CLEARING_SOURCE], cases, setup=setup)
    assert [grade["score"] for grade in grades] == [1, 0]


def test_earlier_case_cannot_change_expected_value(proctor):
    source = "def sort(items):\n    result = [1, 3] if items else []\n    items.clear()\n    return result"
    cases = [
        {"call": "sort(DATA[0])", "expect": "[1, 3]"},
        {"call": "sort(DATA[0])", "expect": "sorted(DATA[0])[::-1]"},
    ]
    grade = proctor.grade(source, cases, setup="DATA = [[3, 1]]")
    assert list_verdicts(grade) == ["pass", "wrong_answer"]


def test_expect_does_not_modify_argument_and_other_cases_share_state(proctor):
    setup = "DATA, STACK, MARK = [2, 1], [], object()\nimport types\nBOX = types.SimpleNamespace(mark=MARK)\ndef solve(a): a.sort(); return a[0]"
    source = "def first(a): return a[0]\ndef push(a): a.append(1); return len(a)"
    expectations = {
        "push(STACK)": "1",
        "first(DATA) - 1": "solve(DATA)",
        "push(STACK) ": "2",
        "first([MARK])": "MARK",
        "first([BOX])": "BOX",
    }
    assert_calls_return(proctor, source, expectations, setup=setup)


GENERATORS = """
    def count(limit=None):
        global produced
        produced = 0
        while produced != limit:
            produced += 1
            yield produced
    def fail():
        yield 1
        raise KeyError(1)
"""


def test_infinite_generator_reaches_limit_of_sandbox(proctor):
    cases = [{"call": "list(count())", "expect": "[1]"}]
    grade = proctor.grade(GENERATORS, cases, limits={"memory": "32M", "time": "20s"})
    assert list_verdicts(grade) == ["memory_limit"]


def test_generator_is_consumed_only_as_far_as_case_consumes_it(proctor):
    expectations = {
        "(operator.length_hint(g := count()), next(g), solution.produced)": "(0, 1, 1)",
        "(list(itertools.islice(count(), 2)), solution.produced)": "([1, 2], 2)",
        "(next(g := count(3)), [*g], list(g))": "(1, [2, 3], [])",
        "len(sorted(count(300_000)))": "300_000",
    }
    assert_calls_return(proctor, GENERATORS, expectations, setup="import itertools, operator")
    assert proctor.grade(GENERATORS, [{"call": "list(fail())", "raises": "KeyError"}])["passed"]
