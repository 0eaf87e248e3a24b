"""The static check, the builtins table and the import guard, with refused and allowed code."""

import sys

import pytest
from support import parse_json_lines

# Each row is (source, violated rule, line number).
STATIC_VIOLATIONS = [
    ("import socket", "import", 1),
    ("x = 1\nimport subprocess as s", "import", 2),
    ("from ctypes import CDLL, c_int", "import", 1),
    ("import urllib.request", "import", 1),
    ("from concurrent import nothing", "import", 1),
    ("def never_called():\n    import importlib", "import", 2),
    ("try:\n    import socket\nexcept Exception:\n    pass", "import", 2),
    ("from os import system", "attribute", 1),
    ("import os\nimport os\nos.system('true')", "attribute", 3),
    ("import os.path\nos.fork", "attribute", 2),
    ("import sys as s\ns.modules", "attribute", 2),
    ("from random import _os", "attribute", 1),
    ("import typing\ntyping.sys", "attribute", 2),
    ("().__class__.__bases__", "attribute", 1),
    ("object.__subclasses__()", "attribute", 1),
    ("(lambda: 0).__globals__", "attribute", 1),
    ("(x for x in ()).gi_frame", "attribute", 1),
    ("print.__self__", "attribute", 1),
    ("__builtins__", "attribute", 1),
    ("match print:\n    case object(__self__=b): pass", "attribute", 2),
    ("object.__ｓubclasses__", "attribute", 1),
    ("def f(breakpoint): pass\nbreakpoint()", "builtin", 2),
]

RUNTIME_VIOLATIONS = [
    ("getattr(object, '__sub' + 'classes__')", "attribute"),
    ("hasattr(print, '__self__')", "attribute"),
    ("setattr(lambda: 0, '__code__', None)", "attribute"),
    ("delattr(lambda: 0, '__closure__')", "attribute"),
    ("getattr(print, type('S', (str,), {'__hash__': lambda s: 0})('__self__'))", "attribute"),
    ("eval('object.__subclasses__()')", "attribute"),
    ("exec('import socket')", "import"),
    ("exec('import socket', {})", "import"),
    ("compile('import socket', 'f', 'exec')", "import"),
    ("import ast; compile(ast.parse('import socket'), 'f', 'exec')", "import"),
    (
        "import ast; compile(type('New', (ast.Module,), {})(ast.parse('import socket').body, []), 'f', 'exec')",
        "syntax" if sys.version_info < (3, 14) else "import",  # Python 3.14 rebuilds the AST.
    ),
    ("eval('breakpoint')", "builtin"),
    ("__import__('socket')", "import"),
    ("__import__('posix')", "import"),
    ("__import__('x', {'__package__': 'os'}, level=1)", "import"),
    ("import os; (o := os).system('true')", "attribute"),
    ("import os; os.path.os", "attribute"),
    ("import sys; [sys][0].modules", "attribute"),
    ("import sys; setattr(sys, 'meta_path', [])", "attribute"),
    ("import sys; [sys][0].__dict__", "attribute"),
    ("open('../outside', 'w')", "file"),
    ("open(file='/outside')", "file"),
    ("open(60)", "file"),
]


@pytest.mark.parametrize(("source", "rule", "line"), STATIC_VIOLATIONS)
def test_static_check_refuses_under_standard_and_allows_under_open(proctor, source, rule, line):
    path = proctor.write("main.py", source)
    refused = proctor("screen", "--json", path)
    (violation,) = parse_json_lines(refused)[0]["violations"]
    assert (violation["rule"], violation["line"], refused.returncode) == (rule, line, 1)
    assert violation["column"] >= 1 and violation["hint"] in violation["message"]
    assert proctor("screen", "--policy", "open", path).returncode == 0


def test_nothing_executes_after_static_check_fails(proctor):
    result = proctor.run("print('ran')\nimport socket\nimport ctypes")
    assert (result["verdict"], result["stdout"]) == ("policy_violation", "")
    assert [violation["line"] for violation in result["violations"]] == [2, 3]


@pytest.mark.parametrize(("source", "rule"), RUNTIME_VIOLATIONS)
def test_runtime_guards_refuse_forbidden_operations(proctor, source, rule):
    result = proctor.run("print('ran')\n" + source)
    assert (result["verdict"], result["stdout"]) == ("policy_violation", "ran\n"), result
    assert [(item["rule"], item["line"]) for item in result["violations"]] == [(rule, 2)]


def test_vars_omits_forbidden_attributes(proctor):
    result = proctor.run("print('__subclasses__' in vars(type), 'mro' in vars(type))")
    assert result["stdout"] == "False True\n"


def test_import_call_imitating_c_api_returns_none(proctor):
    assert proctor.run("print(__import__('socket', {}, {}, []))")["stdout"] == "None\n"


def test_finder_refuses_forbidden_module_through_importlib(proctor):
    source = "import importlib\nprint(importlib.import_module('{}').__name__)"
    assert (
        proctor.run(source.format("asyncio"), "--allow-import", "importlib")["stdout"]
        == "asyncio\n"
    )
    refused = proctor.run(source.format("socket"), "--allow-import", "importlib")
    assert refused["violations"][0]["rule"] == "import"


def test_written_file_cannot_shadow_allowed_module(proctor):
    source = (
        "import sys\nsys.path.insert(0, '.')\nopen('heapq.py', 'w').write('print(1)')\nimport heapq"
    )
    assert (proctor.run(source)["stdout"], proctor.run_open(source)["stdout"]) == ("", "1\n")


@pytest.mark.parametrize(
    "source",
    [
        "import math",
        "open('f')",
        "eval('1')",
        "exec('')",
        "getattr(1, 'real')",
        "__import__('math')",
    ],
)
def test_strict_refuses_what_standard_allows(proctor, source):
    path = proctor.write("main.py", source)
    assert proctor("screen", "--policy", "strict", path).returncode == 1
    assert proctor("screen", path).returncode == 0


def test_strict_allows_user_names_that_shadow_builtins(proctor):
    source = """
        from __future__ import annotations
        class Door:
            def open(self, eval=1): return eval
        def exec(): return [open for open in 'ab'], (compile := 2), compile
        print(Door().open(), exec(), 'é'.encode('cp1252'), '\\N{BULLET}')
    """
    assert (
        proctor.run(source, "--policy", "strict")["stdout"] == proctor.run_unconfined(source).stdout
    )


def test_setup_code_is_exempt_from_policy(proctor):
    cases = [{"call": "f()", "expect": "2020"}]
    setup = "from datetime import datetime"
    source = "def f(): return datetime.strptime('2020', '%Y').year"
    assert proctor.grade(source, cases, policy="strict", setup=setup)["passed"]


def test_allow_import_exposes_entire_module(proctor):
    assert proctor.run("import os, inspect\nos.uname()", "--allow-import", "os,inspect")["passed"]


def test_policy_file_overrides_parent_policy(proctor):
    proctor.write("base.yaml", "extends: standard\nkeywords: {deny: [while, lambda]}")
    policy = proctor.write(
        "exam.yaml",
        """
        extends: base.yaml
        keywords: {allow: lambda}
        builtins: {deny: [sum]}
        imports: {allow: [inspect], deny: [heapq, collections.abc]}
        attributes: {deny: [sort], allow: [__mro__]}
        views: {os: [uname]}
        """,
    )
    allowed = "import inspect, os, collections\nint.__mro__, os.uname(), lambda: 'while sum'"
    assert proctor.run(allowed, "--policy", policy)["passed"]
    refused = "while 0: sum([])\nimport heapq\n[].sort()\nfrom collections import abc"
    rules = [item["rule"] for item in proctor.run(refused, "--policy", policy)["violations"]]
    assert rules == ["keyword", "builtin", "import", "attribute", "import"]


def test_site_adds_package_directory(proctor):
    proctor.write("packages/extra.py", "import socket\nvalue = 5")
    policy = proctor.write(
        "p.yaml", "extends: standard\nsite: [packages]\nimports: {allow: [extra]}"
    )
    assert proctor.run("import extra\nprint(extra.value)", "--policy", policy)["stdout"] == "5\n"


@pytest.mark.parametrize("policy", ["standard", "open"])
@pytest.mark.parametrize(
    "source",
    ["x = 1\ndef f(:", "x = 1\nreturn", b"x = 1\ny = '\xe9'", "x = 1\n" + "(" * 9999],
    ids=range(4),
)
def test_syntax_errors_report_line_number(proctor, source, policy):
    result = proctor.run(source, "--policy", policy)
    assert (result["verdict"], result["error"]["line"]) == ("syntax_error", 2), result


@pytest.mark.parametrize(
    "source", ["-" * 200000 + "1", "1" + "+1" * 200000, "a" + ".b" * 200000], ids=range(3)
)
def test_deep_nesting_does_not_crash(proctor, source):
    result = proctor.run(source)
    # Since Python 3.14 only the stack size limits the compiler, and the sandbox's stack is large.
    compiled = sys.version_info >= (3, 14) and result["exit_code"] in (0, 1)
    assert compiled or result["verdict"] == "syntax_error"


@pytest.mark.parametrize(
    "source",
    [
        b"# coding: utf-7\nprint(int.+AF8AXw-mro__)",
        "print(int.__ｍro__)".encode(),
        b"f'{int.__mro__}'",
    ],
    ids=["encoding", "look-alike", "f-string"],
)
def test_alternate_spellings_cannot_bypass_prefilter(proctor, source):
    assert proctor.run(source)["verdict"] == "policy_violation"
    assert proctor.run(source, "--policy", "open")["passed"]


IMPORTS = [
    "import sys\nsys.stdin",
    "import sys, os\r\nos.path.join, sys.argv\r\n",
    "from os import *\nfrom math import gcd as g, pi",
    "import sys as s, os as o\no.sep, s.maxsize",
    "import sys as s, os as o\ns.maxsize, o.fork",
    "import sys, socket",
    "from math import pi\nfrom os import sep, fork as f",
    "from os \\\nimport sys",
    "from os \\\r\n  import sys",
    "from os \\\rimport sys",
    "import sys\rimport socket",
    "import sys; import socket",
    "if 1: import socket",
    "import sys \\\n, socket",
    "import urllib",
    "import urllib.parse",
    "import sys\n(sys).modules",
    "import sys\nsys .modules",
    "import sys\nsys. modules",
    "import sys\n(sys\n.modules)",
    "import sys\nf'{sys.modules}'",
    "import sys\n0 or sys.stdin, sys.modules",
    "def f(): return typing.sys\nimport typing\ntyping.sys",
    "import " + ", ".join(f"sys as s{n}" for n in range(40)) + "\ns39.modules",
    "from . import sys",
    "import sys\0\nimport socket",
]


def test_import_prefilter_agrees_with_static_check(proctor):
    def screen_sources(suffix):
        paths = [
            proctor.write(f"{n}.py", (source + suffix).encode()) for n, source in enumerate(IMPORTS)
        ]
        return parse_json_lines(proctor("screen", "--json", *paths))

    # The prefilter never skips a source that may declare an encoding.
    prefilter_results, full_results = screen_sources(""), screen_sources("\n\n# coding")
    assert prefilter_results == full_results
    assert [item["passed"] for item in prefilter_results[:15]] == [True] * 4 + [False] * 11
