"""The assignment settings `compare`, `tolerance`, `checker` and `rules`."""

import pytest
from support import list_failures, list_verdicts

ECHO = "import sys\nsys.stdout.write(sys.stdin.read())"

# Each row is (settings, expected output, outputs that pass, outputs that fail).
OUTPUTS = [
    ({}, "1 2\n3\n", ["1 2 \n3"], ["1 2\n", "1 2\n3\n4", "", "1  2\n3"]),
    ({"compare": "tokens"}, "1 2\n3", ["1\n2  3\n"], ["1 2", "1 2 3 4", "12 3"]),
    ({"compare": "exact"}, "a\n", ["a\n"], ["a", "a \n", "a\n\n"]),
    ({"compare": "contains"}, "12", ["It is 12.", "112 12"], ["123", "-12", "12.5", "1", ""]),
    ({"compare": "regex"}, "n=\\d+|none\n", ["n=12\n", "none"], ["n=12!", "xnone", "n=1\nmore"]),
    ({"compare": "regex"}, "(a+)+b", ["aab"], ["a" * 5000]),
    (
        {"tolerance": 1e-6},
        "(0.5, 1000.0) 3",
        ["(0.5000001, 1000.0009) 3", "(5e-1, 1000) 3.0"],
        [
            "(0.50001, 1000.0) 3",
            "(nan, 1000.0) 3",
            "(0.5, inf) 3",
            "(0.5, 1000.0) 3.0000001",
            "(0.5, 1000.0)",
        ],
    ),
    (
        {"tolerance": 1e-6, "compare": "tokens"},
        str(10**20),
        [str(10**20)],
        [str(10**20 + 1), "1e20"],
    ),
    ({"tolerance": 0.5}, "nan 1e999", ["nan 1e999"], ["0 1e999", "nan 1e998"]),
]


@pytest.mark.parametrize(("settings", "expected", "good", "bad"), OUTPUTS)
def test_output_comparison_follows_compare_setting(proctor, settings, expected, good, bad):
    cases = [{"stdin": output, "stdout": expected} for output in good + bad]
    expected = ["pass"] * len(good) + ["wrong_answer"] * len(bad)
    assert list_verdicts(proctor.grade(ECHO, cases, **settings)) == expected


def test_tolerance_applies_to_return_values(proctor):
    good = [
        ("0.1 + 0.2", "0.3"),
        ("[(1, {'a': 2.0000001})]", "[(1, {'a': 2.0})]"),
        ("3", "3.0000001"),
        ("1e999", "1e999"),
    ]
    bad = [
        ("0.31", "0.3"), ("10**20 + 1", "10**20"), ("3.0000001", "3"), ("float('nan')", "0.3"),
        ("0.3", "float('nan')"), ("1e308", "1e999"), ("[0.3]", "[0.3, 0.4]"), ("(0.3,)", "[0.3]"),
        ("True", "1.0000001"), ("10**400", "1.0"), ("Close()", "0.3"),
    ]  # fmt: skip
    source = "class Close:\n    def __float__(self): return 0.3\ndef f(text): return eval(text)"
    cases = [{"call": f"f({actual!r})", "expect": expected} for actual, expected in good + bad]
    cases.append({"call": "f('0.1 + 0.2')", "expect": "0.3", "tolerance": 0})
    expected = ["pass"] * len(good) + ["wrong_answer"] * (len(bad) + 1)
    assert list_verdicts(proctor.grade(source, cases, tolerance=1e-6)) == expected


CHECKER = """
    def check(input, expected, actual):
        if isinstance(actual, list):
            return sorted(actual) == expected
        assert actual.strip() != "rude", "be polite"
        return eval(input) if input.startswith("(") else int(actual) % int(expected) == 0
"""


def test_checker_scores_output_and_return_values(proctor):
    proctor.write("task/check.py", CHECKER)
    inputs = ["14", "15", "rude", "words", "(0.25, 'a quarter')"]
    cases = [{"stdin": text, "stdout": "7", "points": 2} for text in inputs]
    cases += [{"call": f"f({items})", "expect": "[1, 2]"} for items in ("[2, 1]", "[2]")]
    cases.append({"stdin": "14", "stdout": "7", "compare": "lines"})
    source = "f = list\nif __name__ == '__main__': print(input('? '))"
    grade = proctor.grade(source, cases, checker="check.py")
    assert [test["score"] for test in grade["tests"]] == [2, 0, 0, 0, 0.5, 1, 0, 0]
    _, _, rude, expected_message, quarter, *_ = grade["tests"]
    assert (rude["message"], quarter["message"], expected_message["needs_review"]) == (
        "be polite",
        "a quarter",
        True,
    )


@pytest.mark.parametrize("answer", ["1.5", "float('nan')", "None", "-1", "'yes'"])
def test_invalid_checker_score_is_internal_error(proctor, answer):
    proctor.write("task/check.py", f"def check(*given): return {answer}")
    grade = proctor.grade("", [{"stdout": ""}], checker="check.py")
    assert (grade["verdict"], grade["score"]) == ("internal_error", None)


# Each value is (sources that use the constrained name, sources that only appear to use it).
USES = {
    "sum": (
        ["print(sum([]))", "total = sum", "sum = sum", "def f(s=sum): pass", "import builtins\nbuiltins.sum", "def f(sum): pass\ndef g(): return map(sum, [])"],
        ["# sum()\n'sum([])'", "def sum(x): pass\nsum(1)", "sum = 0\nprint(sum)", "def f():\n    sum = 0\n    return sum", "class A: sum = 1\nA.sum", "dict(sum=1)"],
    ),
    ".sort": (["[].sort()", "getattr([], 'sort')()"], ["sort = 1"]),
    "heapq.nlargest": (
        ["import heapq as h\nh.nlargest", "from heapq import nlargest as top", "from heapq import *\nnlargest"],
        ["import heapq\nheapq.heappush", "def nlargest(): pass\nnlargest()"],
    ),
    "itertools": (["from itertools import chain", "import itertools"], ["itertools = 1\nitertools"]),
    "while": (["while False: pass"], ["for _ in '': 'while'"]),
    "Loops": (["[x for x in '']", "for x in '': pass"], ["list(map(str, ''))"]),
    "classes": (["class A: pass"], ["'class'"]),
    "recursion": (
        ["def f(): f()", "def f(): g()\ndef g(): return map(f, [])", "class A:\n    def m(self): self.m()", "f = lambda: f()", "def f():\n    def g(): g()"],
        ["def f(): g()\ndef g(): pass", "def f(f): f()", "class A:\n    def len(self): len('')", "class A(dict):\n    def __init__(self): super().__init__()"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", ["forbid", "require"])
@pytest.mark.parametrize("name", USES)
def test_code_constraints_detect_usage(proctor, name, kind):
    using, non_using = USES[name]
    rules = {kind: [name], "on_violation": "warn"}
    grades = proctor.grade_batch(using + non_using, [{"stdout": ""}], policy="open", rules=rules)
    expected = [kind == "forbid"] * len(using) + [kind == "require"] * len(non_using)
    assert ["violations" in grade for grade in grades] == expected


def test_ambiguous_usage_satisfies_forbid_and_require(proctor):
    source = "class Tree:\n    def insert(self, key): self.left.insert(key)"
    for kind in ("forbid", "require"):
        assert proctor.grade(source, [{"stdout": ""}], rules={kind: [".insert", "recursion"]})[
            "passed"
        ]


@pytest.mark.parametrize(
    ("violation_action", "score", "verdict"),
    [
        ("zero", 0, "policy_violation"),
        ("warn", 2, "pass"),
        (0.5, 1.5, "policy_violation"),
        (9, 0, "policy_violation"),
    ],
)
def test_violation_penalty_follows_on_violation_setting(proctor, violation_action, score, verdict):
    cases = [{"call": "f([1])", "expect": "1", "points": 2}]
    sources = ["def f(x):\n    return sum(x)", "def f(x): return x[0]", "def f(:"]
    violating, compliant, unparsable = proctor.grade_batch(
        sources, cases, rules={"forbid": "sum()", "on_violation": violation_action}
    )
    assert (violating["score"], violating["verdict"], list_failures(compliant)) == (
        score,
        verdict,
        [],
    )
    (violation,) = violating["violations"]
    assert (violation["rule"], violation["line"], violation["column"]) == ("forbid", 2, 12)
    assert unparsable["verdict"] == "syntax_error"
    assert (
        "solution.py:2:12: 'sum' is not allowed" in proctor("grade", "task", "class/s0.py").stdout
    )


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"compare": "fuzzy"}, "compare is lines, tokens"),
        ({"compare": "regex"}, "not a regular expression"),
        ({"tolerance": "nan"}, "tolerance must be"),
        ({"checker": "absent.py"}, "absent.py: No such file"),
        ({"checker": "idle.py"}, "must define check("),
        ({"rules": {"forbid": ["a b c"]}}, "'a b c' is not a builtin"),
        ({"rules": {"on_violation": "shout"}}, "on_violation is zero, warn"),
    ],
)
def test_invalid_setting_error_names_cause(proctor, settings, expected_message):
    proctor.write("task/idle.py", "x = 1")
    completed = proctor(
        "grade", proctor.write_assignment([{"stdout": "a)("}], **settings), proctor.write("a.py")
    )
    assert completed.returncode == 2 and expected_message in completed.stderr, completed.stderr


@pytest.mark.parametrize(
    ("source", "expected_output", "verdict"),
    [
        ("input('Pick 1 or 4: '); print(3)", "4", "wrong_answer"),
        ("input('Pick 1 or 4: '); print(4)", "4", "pass"),
        ("print('Pick 1 or 4: ', end=''); input(); print(3)", "4", "wrong_answer"),
        ("print('Pick 1 or 4: ', end=''); input(); print(4)", "4", "pass"),
        ("print('Welcome'); input('Pick: ')", "Welcome", "pass"),
        ("print(int(input()) * 2, end=' '); input('Again? ')", "4", "pass"),
        ("input('Your name: '); print()", "name:", "wrong_answer"),
        ("input('Number: '); print(4)", "Number: 4", "pass"),
        ("input('Number: '); print(5)", "Number: 4", "wrong_answer"),
    ],
)
def test_contains_does_not_match_prompt_alone(proctor, source, expected_output, verdict):
    cases = [{"stdin": "2\nno", "stdout": expected_output}]
    assert proctor.grade(source, cases, compare="contains")["verdict"] == verdict
