"""Syntax added in Python 3.12 and later runs as under python3 and is statically checked."""

import sys

import pytest
from support import list_failures

ALLOWED = [
    (12, "type Pair[T] = tuple[T, T]\nclass Box[T, *U, **P]: pass\ndef f[T: int](x: T): return x\nprint(Pair.__value__, f(1))"),
    (12, "print(f'{'a' + f'{1}'}')"),
    (13, "def f[T = int](): pass\nprint(f.__type_params__[0].__default__)"),
    (14, "from string.templatelib import Template\nx = 1\nprint(t'a{x!r:>{x}}'.interpolations, Template)"),
    (14, "import annotationlib, dataclasses\n@dataclasses.dataclass\nclass A:\n    b: Later\n"
         "print(annotationlib.get_annotations(A, format=annotationlib.Format.STRING), A(1))"),
    (14, "try: 1 / 0\nexcept KeyError, ZeroDivisionError: print(1)"),
    (15, "lazy import json, xml.dom\nlazy from os import sep, path\nlazy import sys as s\nlazy import urllib.parse as u\n"
         "lazy from math import pi, e\nlazy from xml import sax\n"
         "print(json.dumps(1), xml.dom.__name__, sep, path.join('a', 'b'), s.maxsize, u.quote(' '), pi, e, sax.__name__)"),
    (15, "__lazy_modules__ = ['json']\nimport json\nprint(json.dumps(1))"),
    (15, "print(frozendict(a=1), sentinel('NOTHING'), [*x for x in [[1], [2]]], {**d for d in [{1: 2}]})"),
]  # fmt: skip
REFUSED = [
    (12, "type T = ().__class__.__base__", "attribute"),
    (12, "def f[T: __import__('socket')](): pass\nf.__type_params__[0].__bound__", "import"),
    (13, "def f[T = breakpoint](): pass", "builtin"),
    (14, "t'{().__class__.__base__}'", "attribute"),
    (14, "t'{1:{breakpoint}}'", "builtin"),
    (15, "lazy import socket", "import"),
    (15, "lazy from sys import modules", "attribute"),
    (15, "lazy import os\nprint(getattr(os, 'sys' + 'tem'))", "attribute"),
    (15, "__lazy_import__('sock' + 'et').resolve()", "import"),
    (15, "[*x.__globals__ for x in []]", "attribute"),
]


def require_python(minor):
    if sys.version_info < (3, minor):
        pytest.skip(f"this needs Python 3.{minor}")


@pytest.mark.parametrize("minor, source", ALLOWED)
def test_new_syntax_output_matches_cpython(proctor, minor, source):
    require_python(minor)
    result = proctor.run(source)
    assert result["stdout"] == proctor.run_unconfined(source).stdout != "", result


@pytest.mark.parametrize("minor, source, rule", REFUSED)
def test_new_syntax_is_statically_checked(proctor, minor, source, rule):
    require_python(minor)
    result = proctor.run(source)
    assert (result["verdict"], result["violations"][0]["rule"]) == ("policy_violation", rule), (
        result
    )


def test_lazy_import_and_frozendict_work_in_sealed_test(proctor):
    require_python(15)
    source = "lazy from math import sqrt\ndef table(): return frozendict(a=[1])"
    tests = "from solution import *\ndef test_it(): assert (sqrt(4), table(), type(table())) == (2, frozendict(a=[1]), frozendict)"
    assert list_failures(proctor.grade_test_files(source, tests)) == []
    cases = [{"call": "sqrt(9), table()", "expect": "3, frozendict(a=[1])"}]
    assert list_failures(proctor.grade(source, cases)) == []
