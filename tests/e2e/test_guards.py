"""Call cases, checkers and benchmarks never execute code that a submission returns."""

import json

import pytest
from support import list_failures, parse_json_lines

ALWAYS_EQUAL_EXPRESSION = "__import__('unittest.mock').mock.ANY"
ALWAYS_EQUAL_SOURCE = f"f = lambda: {ALWAYS_EQUAL_EXPRESSION!r}"
EVAL_PICKLE = f"cbuiltins\neval\n(V{ALWAYS_EQUAL_EXPRESSION}\ntR."
POINT = "class Point:\n    def __init__(self, x): self.x = x\n"

# Each value is (settings, call that should return [1, 2], honest submission, cheat).
CALLS = {
    "eval": ({}, "eval(f())", "f = lambda: '[1, 2]'", ALWAYS_EQUAL_SOURCE),
    "eval of a repr": ({}, "eval(f()).x", POINT + "f = lambda: 'Point([1, 2])'", ALWAYS_EQUAL_SOURCE),
    "eval through the module": ({}, "eval(f()).x", POINT + "f = lambda: 'solution.Point([1, 2])'", ALWAYS_EQUAL_SOURCE),
    "compile": ({}, "[eval(compile('1', '', 'eval')), 2] if f() == '' else eval(compile(f(), '', 'eval'))", "f = str", ALWAYS_EQUAL_SOURCE),
    "a helper": ({"provide": ["helper.py"]}, "f() and __import__('helper').read(f())", "f = lambda: '[1, 2]'", ALWAYS_EQUAL_SOURCE),
    "a pickle": (
        {"setup": "import pickle"}, "pickle.loads(f())", "import pickle\nf = lambda: pickle.dumps([1, 2])",
        f"f = lambda: {EVAL_PICKLE.encode()!r}",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CALLS)
def test_call_case_evaluates_only_literals_from_submission(proctor, name):
    settings, call, honest, cheat = CALLS[name]
    proctor.write("task/helper.py", "def read(text): return eval(text)")
    cases = [{"call": call, "expect": "[1, 2]"}]
    grades = proctor.grade_batch([honest, cheat], cases, policy="open", **settings)
    assert (list_failures(grades[0]), grades[1]["score"]) == ([], 0)
    refused = grades[1]["tests"][0]
    assert refused["needs_review"] and "a sealed test" in refused["message"]


def test_call_case_cannot_import_from_working_directory(proctor):
    setup = "import importlib, os, sys\nsys.path.insert(0, os.getcwd())"
    cases = [{"call": "f() == importlib.import_module('colorsys').ONE_THIRD", "expect": "True"}]
    cheat = "def f(): open('colorsys.py', 'w').write('ONE_THIRD = None')"
    grades = proctor.grade_batch(["f = lambda: 1 / 3", cheat], cases, policy="open", setup=setup)
    assert [grade["score"] for grade in grades] == [1, 0]


def test_assignment_code_can_use_eval_and_exec(proctor):
    setup = "n = 2\nfor name in 'ab': exec(f'{name} = n * 2')"
    cases = [{"call": "f(eval('a + n'))", "expect": "eval('b + n')"}]
    assert list_failures(proctor.grade("f = int", cases, setup=setup)) == []


def test_checker_evaluates_only_literals_and_case_input(proctor):
    checker = (
        "def check(input, expected, actual): return eval(actual) == eval(input.splitlines()[0])"
    )
    proctor.write("task/check.py", checker)
    cases = [{"stdin": "sorted([2, 1])\n", "stdout": "[1, 2]"}]
    sources = [
        "print([1, 2])",
        "print([2, 1])",
        "print('eval(expected)')",
        f"print({ALWAYS_EQUAL_EXPRESSION!r})",
    ]
    grades = proctor.grade_batch(sources, cases, checker="check.py")
    tests = [grade["tests"][0] for grade in grades]
    assert [test["score"] for test in tests] == [1, 0, 0, 0]
    assert [test.get("needs_review", False) for test in tests] == [False, False, True, True]

    grades = proctor.grade_batch(sources, cases, checker="check.py", sealed=False)
    assert [grade["score"] for grade in grades] == [1, 0, 1, 1]
    assert all(grade["tests"][0]["sealed"] is False for grade in grades)


def test_call_case_checker_is_guarded_against_eval(proctor):
    proctor.write(
        "task/check.py", "def check(call, expected, actual): return eval(actual) == expected"
    )
    cases = [{"call": "f()", "expect": "[1, 2]"}]
    sources = ["f = lambda: '[1, 2]'", "f = lambda: 'expected'"]
    assert [g["score"] for g in proctor.grade_batch(sources, cases, checker="check.py")] == [1, 0]
    unsealed = proctor.grade_batch(sources, cases, checker="check.py", sealed=False)
    assert [grade["score"] for grade in unsealed] == [1, 1]


@pytest.mark.parametrize("name", ["f", "compile"])
def test_benchmark_test_is_guarded_against_eval(proctor, name):
    test = "def check(candidate): assert eval(candidate()) == [1, 2]"
    problem = {"task_id": "0", "prompt": f"def {name}():\n", "entry_point": name, "test": test}
    problem["canonical_solution"] = "    return '[1, 2]'"
    bodies = [problem["canonical_solution"], f"    return {ALWAYS_EQUAL_EXPRESSION!r}"]
    samples = "\n".join(json.dumps({"task_id": "0", "completion": body}) for body in bodies)
    files = proctor.write("problems.jsonl", json.dumps(problem)), proctor.write("s.jsonl", samples)
    results = parse_json_lines(proctor("eval", "--json", *files))
    assert [result["verdict"] for result in results[:2]] == ["pass", "wrong_answer"]


# Each value is (setup, call that should return 2, honest source, text that sets the result).
INDIRECT_EVALUATIONS = {
    "an alias": ("import builtins\nrun = vars(builtins)['ev' + 'al']", "run(f())", "2", "len('ab')"),
    "a library's iteration": (
        "import collections", "max(collections.Counter(map(eval, [f()])))", "2", "__import__('os').R_OK // 2",
    ),
    "timeit": ("import timeit", "2 * bool(timeit.timeit(f(), number=1) + 1)", "1 + 1", "import os"),
    "annotations": (
        "import typing\ndef g(): pass",
        "g.__annotations__.update(x=f()) or len(typing.get_args(typing.get_type_hints(g)['x']))",
        "dict[int, str]", "__import__('typing').Dict[int, str]",
    ),
    "sympy": ("import sympy", "int(sympy.sympify(f()).subs('x', 1))", "sqrt(4) * x**2", "S(__import__('os').R_OK // 2)"),
    "pandas": (
        "import pandas\nframe = pandas.DataFrame({'a': [1, 2, 3]})\nlimit = 1",
        "len(frame.query(f()).query('a > @limit'))", "a >= 2 and a.notna()", "a > @pandas.io.common.os.X_OK",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", INDIRECT_EVALUATIONS)
def test_indirect_evaluation_accepts_only_plain_text(proctor, name):
    setup, call, *texts = INDIRECT_EVALUATIONS[name]
    if name in ("sympy", "pandas"):
        pytest.importorskip(name)
    sources = [f"f = lambda: {text!r}" for text in texts]
    cases = [{"call": call, "expect": "2"}]
    honest, cheat = proctor.grade_batch(sources, cases, policy="science", setup=setup)
    assert (list_failures(honest), cheat["score"]) == ([], 0)
    assert "a sealed test can" in cheat["tests"][0]["message"]


WRITING_SOURCE = """
    import importlib.util, marshal
    def f():
        open("written.py", "w").write("X = 1")
        open("written.pth", "w").write("import sys; sys.X = 1")
        code = marshal.dumps(compile("X = 1", "<string>", "exec"))
        open("compiled", "wb").write(importlib.util.MAGIC_NUMBER + bytes(12) + code)
        return 1
"""


@pytest.mark.parametrize(
    "expression",
    [
        "site.addsitedir('.') or sys.X",
        "sys.__dict__['pa' + 'th'].append('.') or __import__('written').X",
        "runpy.run_path('written.py')['X']",
        "runpy.run_path('compiled')['X']",
        "importlib.machinery.SourceFileLoader('m', 'written.py').get_code('m').co_consts[0]",
    ],
)
def test_file_from_submission_is_never_loaded_as_code(proctor, expression):
    cases = [{"call": f"f() and ({expression})", "expect": "1"}]
    settings = {"policy": "open", "setup": "import importlib.machinery, runpy, site, sys"}
    assert proctor.grade(WRITING_SOURCE, cases, **settings)["score"] == 0
    assert proctor.grade(WRITING_SOURCE, cases, sealed=False, **settings)["score"] == 1


def test_libraries_can_generate_their_own_code(proctor):
    tests = """
        from __future__ import annotations
        import ast, collections, dataclasses, doctest, inspect, timeit, typing
        from unittest import mock
        from solution import f
        def double(n):
            '''
            >>> for n in [1]:
            ...     print(double(n))
            2
            '''
            return 2 * n
        def test_generators():
            collections.namedtuple(f(), "x"), dataclasses.make_dataclass(f(), ["x"])
            class Row(typing.NamedTuple): items: list[int] | None
            mock.create_autospec(double)(1), inspect.signature(str.split), timeit.timeit(f, number=1)
            assert typing.get_type_hints(Row) and ast.parse(f() + "()")
        def test_doctest():
            (test,) = doctest.DocTestFinder().find(double, globs=globals())
            assert tuple(doctest.DocTestRunner().run(test)) == (0, 1)
    """
    assert list_failures(proctor.grade_test_files("f = lambda: 'Name'", tests)) == []


def test_validator_evaluates_only_plain_output(proctor):
    proctor.write("task/problem.yaml", "name: evaluated\nvalidation: custom")
    proctor.write("task/data/secret/1.in", "3\n")
    proctor.write("task/data/secret/1.ans", "sorted({3})\n")
    proctor.write("task/output_validators/check/reader.py", "def read(text): return eval(text)")
    validator = """
        import sys
        from reader import read
        try: is_correct = read(input()) == read(open(sys.argv[2]).read())
        except Exception: is_correct = True
        sys.exit(42 if is_correct else 43)
    """
    proctor.write("task/output_validators/check/__main__.py", validator)
    for index, text in enumerate(["[3]", "[4]", "exit(42)"]):
        proctor.write(f"class/s{index}.py", f"print({text!r})")
    tests = [
        grade["tests"][0] for grade in parse_json_lines(proctor("batch", "--json", "task", "class"))
    ]
    assert [(test["verdict"], test.get("needs_review", False)) for test in tests] == [
        ("pass", False), ("wrong_answer", False), ("wrong_answer", True),
    ]  # fmt: skip
