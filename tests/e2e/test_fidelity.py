"""Correct programs behave as under python3. Each runs under both, and the results are compared."""

import json
import signal
import sys

import pytest
from support import list_children, parse_json_lines

INPUT = b"2 3\nsecond line\n\xc3\xa9\n"

PROGRAMS = {
    "input": "print(input(), input('> '), sep='|')",
    "binary lines": "import sys\nr = sys.stdin.buffer.readline\nprint(r(), r(), r(), r())",
    "open(0)": "print(open(0).read().split())",
    "dev stdin": "print(open('/dev/stdin').readline())",
    "os.read": "import os\nprint(os.read(0, 100))",
    "iterate stdin": "import sys\nprint(list(sys.stdin), sys.stdin.fileno(), sys.stdin.name)",
    "fileinput": "import fileinput\nprint(list(fileinput.input()))",
    "binary output": "import sys, os\nsys.stdout.buffer.write(b'a\\n'); sys.stdout.flush(); os.write(1, b'b')",
    "replace stdin": "import sys, io\nsys.stdin = io.StringIO('x\\n')\nprint(input())",
    "from sys": "from sys import stdin, setrecursionlimit as s\nfrom os import *\nprint(stdin.readline(), sep)",
    "os.path": "import os.path as p, os\nfrom os.path import join\nprint(join('a', 'b'), os.path.sep, p.exists('x'))",
    "sys.path": "import sys\nsys.path.append('..')\nprint(sys.path[-1], hasattr(sys, 'nothing'))",
    "other pythons": "import sys\nprint(sys.maxint if sys.version_info < (3,) else sys.__name__)",
    "star": "from os import *\nfrom sys import *\nprint(__name__, __doc__)",
    "shadowed module": "import os\ndef f(os): return os.system\nprint(f(type('T', (), {'system': 1})))",
    "main guard": "if __name__ == '__main__':\n    print(__doc__, __file__.endswith('main.py'))",
    "own source": "print(len(open(__file__).read()))",
    "exit": "print(1)\nexit()\nprint(2)",
    "quit": "print(1)\nquit(0)",
    "exit status": "import sys\nsys.exit(3)",
    "exit text": "raise SystemExit('bye')",
    "hard exit": "import os\nprint(1, flush=True)\nos._exit(0)",
    "eval": "print(eval(input().replace(' ', '*')), eval(' 1'), eval('a', {'a': 1}), eval('b', {}, {'b': 2}))",
    "eval locals": "def f(x):\n    exec('print(x)')\n    return eval('x + 1'), sorted(vars()), dir()\nprint(f(1))",
    "compile": "exec(compile('y = 5', 'f', 'exec'))\nprint(y, 'y' in globals(), eval(b'1'))",
    "attributes": "class A: pass\na = A()\nsetattr(a, 'x', 1)\nvars(a).update(y=2)\n"
    "print(getattr(a, 'y'), getattr(a, 'z', 0), hasattr(a, 'x'), delattr(a, 'x'), a.__dict__)",
    "classes": """
        class A:
            def __init__(self): self._p = self.__q = 1
            def __add__(self, other): return type(self).__name__
        class B(A):
            def __init__(self): super().__init__()
        print(B() + 1, B().__class__.__name__, B()._p, B.mro())
    """,
    "dataclasses": """
        from __future__ import annotations
        import enum, typing
        from collections import namedtuple
        from dataclasses import dataclass, field
        @dataclass(order=True)
        class P:
            x: int
            y: list[P] = field(default_factory=list)
        class N(typing.NamedTuple):
            a: int
        C = enum.Enum('C', 'R G')
        print(P(1) < P(2), P(1), N(1), namedtuple('T', 'a')(1), C.R, typing.get_type_hints(P))
    """,
    "grammar": """
        import asyncio, contextlib
        def f(a, /, b=1, *c, d: int = 2, **e) -> None:
            global g
            g = n = 0
            def h():
                nonlocal n
                n += 1
                yield from [(yield)]
            del h
        async def items():
            yield 1
        async def main():
            async with contextlib.AsyncExitStack():
                async for x in items():
                    print(x, [y async for y in items()], await asyncio.sleep(0, 2))
        asyncio.run(main())
        match {'k': [1, 2, None]}:
            case {'k': [int(x) | str(x), *rest], **more} if (z := x) is not None:
                print(f'{z!r:>3}', rest[::-1], more, ~1 @ 1 if 0 else +1 << 2 >> 1 ^ 1 | 2 & 3)
            case None:
                pass
        try:
            raise ExceptionGroup('g', [ValueError()]) from None
        except* ValueError as e:
            print(e, {*'a'}, {k: 1 for k in 'a'}, {k for k in 'a'}, (lambda: ...)())
        finally:
            assert 1 not in ()
    """,
    "own names": "def breakpoint(): return 1\nsubprocess = 'import os'  # eval\nprint(breakpoint(), subprocess)",
    "optional import": "try:\n    import not_installed\nexcept ImportError:\n    print('without')",
    "type checking": "import typing\nif typing.TYPE_CHECKING:\n    import socket\nprint(1)",
    "strptime": "from datetime import datetime\nprint(datetime.strptime('2020-01-02', '%Y-%m-%d').strftime('%A'))",
    "codecs": "print('é'.encode('cp1252'), '\\N{SNOWMAN}', 'あ'.encode('shift_jis'), 'é'.encode('idna'))",
    "zones": "import zoneinfo, datetime as d\nprint(d.datetime(2020, 6, 1, tzinfo=zoneinfo.ZoneInfo('Europe/Paris')))",
    "threads": """
        import threading, time
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(100) as pool:
            print(sum(pool.map(lambda n: time.sleep(0.05) or n, range(100))))
        threading.Thread(target=lambda: time.sleep(0.05) or print('late')).start()
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
    """,
    "deep recursion": "import sys\nsys.setrecursionlimit(10**6)\ndef f(n): return n and 1 + f(n - 1)\nprint(f(500000))",
    "big stack thread": """
        import functools, sys, threading
        sys.setrecursionlimit(10**9)
        threading.stack_size(1 << 29)
        f = functools.cache(lambda n: n and 1 + f(n - 1))
        threading.Thread(target=lambda: print(f(100000))).start()
    """,
    "recursion limit": "def f(n):\n    try: return f(n + 1)\n    except RecursionError: return n\nprint(f(0))",
    "many elifs": "x = 999\nif x == -1: pass\n"
    + "".join(f"elif x == {n}: print({n})\n" for n in range(1000)),
    "digits": "import sys\ntry: str(10**5000)\nexcept ValueError: print('limit')\n"
    "sys.set_int_max_str_digits(0)\nprint(len(str(10**9999)))",
    "files": """
        import csv, os, pathlib, shutil, sqlite3, tempfile
        os.makedirs('a/b')
        with open('a/b/c.csv', 'w') as f: csv.writer(f).writerow([1, 2])
        shutil.copy('a/b/c.csv', 'd'); shutil.copytree('a', 'e'); os.rename('d', 'f')
        print(pathlib.Path('f').read_text(), open('./a/../e/b/c.csv').read())
        with tempfile.NamedTemporaryFile() as t: print(open(t.name).read())
        with sqlite3.connect('db') as db: print(db.execute('create table t(x)').fetchall())
        try: open('/no/such/file')
        except FileNotFoundError: print('missing')
    """,
    "doctest": "def f():\n    '''\n    >>> f()\n    1\n    '''\n    return 1\nimport doctest\nprint(doctest.testmod())",
    "unittest": "import unittest\nclass T(unittest.TestCase):\n    def test(self): print(1)\nunittest.main()",
    "pickle": "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
    "alarm": "import signal\nsignal.signal(signal.SIGALRM, lambda *_: print('ring'))\n"
    "signal.setitimer(0, 0.2)\nsignal.pause()",
    "atexit": "import atexit\natexit.register(print, 'last')\nprint('first')",
    "finaliser": "class A:\n    def __del__(self): print('gone', x)\nx, a = 1, A()",
    "unclosed file": "f = open(1, 'w')\nf.write('kept')",
    "replaced stdout": "import sys, io\nprint(1)\nsys.stdout = io.StringIO()\nprint(2)",
    "closed stdout": "import sys\nprint(1)\nsys.stdout.close()",
    "no stdout": "import sys\nprint(1)\nsys.stdout = None",
    "excepthook": "import sys\nsys.excepthook = lambda *e: print('hook', e[1])\nraise ValueError(1)",
    "set order": "print({'a', 'b', 'c', 'd'}, hash('a'))",
    "assert": "try: assert False\nexcept AssertionError: print(__debug__)",
    "byte order mark": b"\xef\xbb\xbfprint('\xc3\xa9')",
    "crlf": b"if 1:\r\n    print('''a\r\nb''')\r\n",
    "latin-1": b"# coding: latin-1\nprint('\xe9')\n",
    "empty": "",
}


@pytest.mark.parametrize("policy", ["standard", "open"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_program_output_matches_cpython(proctor, name, policy):
    result = proctor.run(PROGRAMS[name], "--policy", policy, input=INPUT)
    if name == "dev stdin":  # The control cannot reopen its stdin pipe, which another user owns.
        assert result["stdout"] == "2 3\n\n"
        return
    control = proctor.run_unconfined(PROGRAMS[name], input=INPUT)
    assert (result["stdout"], result["exit_code"]) == (control.stdout, control.returncode), result
    assert result["passed"] == (control.returncode == 0)
    assert control.returncode == 0 or name in ("exit status", "exit text", "excepthook"), (
        control.stderr
    )


def test_programs_match_cpython_from_warm_zygote_in_every_tier(confined_proctor):
    program_names = [
        "binary lines",
        "dataclasses",
        "grammar",
        "threads",
        "strptime",
        "zones",
        "doctest",
    ]
    sources = [PROGRAMS[name] for name in program_names * 2]
    grades = confined_proctor.grade_batch(sources, [{"stdin": INPUT.decode(), "stdout": "-"}])
    for source, grade in zip(sources, grades[: len(program_names)], strict=False):
        assert (
            grade["tests"][0]["stdout"]
            == confined_proctor.run_unconfined(source, input=INPUT).stdout
        )
    assert [g["tests"][0]["stdout"] for g in grades[len(program_names) :]] == [
        g["tests"][0]["stdout"] for g in grades[: len(program_names)]
    ]


def test_zygote_count_is_bounded_for_mixed_imports(proctor):
    modules = "array bisect copy decimal enum heapq itertools json math random re string".split()
    for number, module in enumerate(modules * 12):
        proctor.write(
            f"class/s{number}.py", f"import {module}\nprint({module}.__name__ == {module!r})"
        )
    proctor.write("class/z.py", "import time\ntime.sleep(20)")
    with proctor.start(
        "batch", "--json", "--jobs", "2", proctor.write_assignment([{"stdout": "True"}]), "class"
    ) as host:
        passed = [json.loads(host.stdout.readline())["passed"] for _ in modules * 12]
        zygote_count = len(list_children(host.pid))
        host.terminate()
    assert all(passed) and zygote_count == 7


def test_file_operations_work_in_every_tier(confined_proctor):
    source = PROGRAMS["files"]
    assert confined_proctor.run(source)["stdout"] == confined_proctor.run_unconfined(source).stdout


def test_case_stdin_reports_size_to_fstat(proctor):
    source = "import os\nprint(os.read(0, os.fstat(0).st_size).decode()[::-1])"
    assert proctor.grade(source, [{"stdin": "abc", "stdout": "cba"}])["passed"]


@pytest.mark.skipif(
    sys.version_info[:2] in [(3, 12), (3, 13)], reason="this Python has a fixed limit"
)
def test_c_recursion_can_exceed_default_stack_size(proctor):
    source = """
        import functools, sys
        sys.setrecursionlimit(10**6)
        f = functools.cache(lambda n: n and 1 + f(n - 1))
        print(f(100000))
    """
    assert proctor.run(source)["stdout"] == "100000\n"


def test_every_allowed_module_imports_under_confinement(confined_proctor):
    modules = json.loads(confined_proctor("policy", "show", "standard", "--json").stdout)[
        "imports"
    ]["allow"]
    modules = [name for name in modules if name.partition(".")[0] in sys.stdlib_module_names]
    result = confined_proctor.run("\n".join(f"import {module}" for module in modules))
    assert len(modules) > 80 and result["passed"], result


def test_traceback_matches_cpython(proctor):
    source = "import json\ndef f():\n    json.loads('{')\n\nf()\n"
    result = proctor.run(source)
    expected = proctor.run_unconfined(source).stderr.replace(
        f"{proctor.scratch_directory}/plain/", ""
    )
    assert result["stderr"] == result["error"]["traceback"] == expected
    assert (result["error"]["type"], result["error"]["line"]) == ("JSONDecodeError", 3)


def test_runs_have_independent_random_state(proctor):
    grades = proctor.grade_batch(["import random\nprint(random.random())"] * 12, [{"stdout": "-"}])
    assert len({grade["tests"][0]["stdout"] for grade in grades}) == 12


def test_numpy_works_after_fork_and_is_reseeded(proctor):
    pytest.importorskip("numpy")
    policy = proctor.write("numpy.yaml", "extends: open\npreload: [numpy]")
    source = """
        import numpy
        assert (numpy.ones((300, 300)) @ numpy.ones((300, 300))).sum() == 300**3
        print(numpy.random.random())
    """
    grades = proctor.grade_batch([source] * 12, [{"stdout": "-"}], "--policy", policy)
    assert len({float(grade["tests"][0]["stdout"]) for grade in grades}) == 12


def test_module_that_starts_thread_is_not_preloaded(proctor):
    proctor.write(
        "packages/busy.py",
        "import threading, time\nthreading.Thread(target=time.sleep, args=[9]).start()",
    )
    policy = proctor.write("p.yaml", "extends: open\nsite: [packages]\npreload: [busy]")
    source = "import os, busy, threading\nos._exit(threading.active_count() - 2)"
    grades = proctor.grade_batch([source] * 10, [{"stdout": ""}], "--policy", policy)
    assert all(grade["passed"] for grade in grades)


def test_signal_dispositions_match_cpython_regardless_of_host(proctor):
    source = "import signal as s\nprint([s.getsignal(n) for n in (2, 13, 15, 17)], s.pthread_sigmask(0, []))"
    before = ["env", "--ignore-signal=INT,TERM,CHLD", "--block-signal=USR1"]
    assert (
        proctor.run(source, before=before)["stdout"]
        == proctor.run_unconfined(source, preexec_fn=reset_sigint).stdout
    )


def reset_sigint():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_zygote_objects_and_memory_are_not_charged_to_run(proctor):
    source = "import gc\ngc.collect()\nprint(gc.isenabled(), len(gc.get_objects()) < 200)"
    (test,) = proctor.grade(source, [{"stdout": "True True"}], policy="open")["tests"]
    assert test["verdict"] == "pass" and test["memory_kb"] < 4096


def test_large_data_flows_on_all_streams_concurrently(proctor):
    data = "x" * 3_000_000
    source = "import sys\nprint('y' * 10**6, file=sys.stderr)\nprint(sys.stdin.read(), end='')"
    completed = proctor("run", proctor.write("copy.py", source), input=data)
    assert (completed.stdout == data, len(completed.stderr), completed.returncode) == (
        True,
        10**6 + 1,
        0,
    )


def test_program_can_ignore_large_stdin(proctor):
    assert proctor.grade("print(1)", [{"stdin": "x" * 3_000_000, "stdout": "1"}])["passed"]


def test_non_utf8_output_is_forwarded_and_json_stays_valid(proctor):
    path = proctor.write("bytes.py", "import sys\nsys.stdout.buffer.write(b'a\\xff')")
    assert proctor("run", path).stdout == "a\udcff"
    assert parse_json_lines(proctor("run", "--json", path))[0]["stdout"] == "a\ufffd"


def test_hash_seed_and_digit_limit_are_configurable(proctor):
    policy = proctor.write("p.yaml", "extends: standard\nhash_seed: 7\nint_digits: 0")
    source = "print(hash('a'), len(str(10**5000)))"
    expected = proctor.run_unconfined(
        source, env={"PYTHONHASHSEED": "7", "PYTHONINTMAXSTRDIGITS": "0"}
    )
    assert proctor.run(source, "--policy", policy)["stdout"] == expected.stdout
