"""The `repl --session` option and the `proctor sessions` command."""

import json
import os
import time

import pytest

DEFINITIONS = [
    "import math, os.path, collections as c; from fractions import Fraction; from typing import *",
    "import dataclasses, enum, functools, re, abc",
    "data = {'a': [1, 2.5, None], (1, 2): {Fraction(1, 3)}}; same = data['a']; same.append(same)",
    "def root(x, *, by=1):\n    return math.sqrt(x) * by * scale",
    "scale = 2; twins = lambda: 1, lambda: 2; pattern = re.compile('a+')",
    "def counter(n=0):\n    def step():\n        nonlocal n\n        n += 1\n        return n\n    return step",
    "step = counter(); step()",
    "class Shape(abc.ABC):\n    @property\n    def name(self): return type(self).__name__",
    "@dataclasses.dataclass\nclass Box(Shape):\n    sides: list = dataclasses.field(default_factory=list)\n"
    "    @property\n    def name(self): return super().name + '!'",
    "class Colour(enum.Enum):\n    RED = 1",
    "class Pair(NamedTuple):\n    a: int\n    b: int = 2",
    "@functools.cache\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)",
    "box = Box([Colour.RED, Pair(1)]); counts = c.defaultdict(lambda: 7)",
    "with open('notes.txt', 'w') as file: file.write('kept')",
    "numbers = (n for n in range(3))",
]
CHECKS = {
    "same is data['a'] is same[3], data[1, 2]": "(True, {Fraction(1, 3)})",
    "scale = 3; root(4), twins[1](), step(), fib(50), counts[0]": "(6.0, 2, 2, 12586269025, 7)",
    "box, box.name, isinstance(box, Shape), Box()": "(Box(sides=[<Colour.RED: 1>, Pair(a=1, b=2)]), 'Box!', True, Box(sides=[]))",
    "box.sides[0] is Colour(1), pattern.pattern, os.path.join('a', 'b')": "(True, 'a+', 'a/b')",
    "open('notes.txt').read(), hasattr(os, 'system')": "('kept', False)",
}


@pytest.fixture
def run_as_user(proctor):
    return lambda *args, **extra: proctor(
        *args, env={"HOME": str(proctor.scratch_directory)}, **extra
    )


def get_session_path(proctor, name):
    return proctor.scratch_directory / f".local/state/proctor/sessions/{name}.session"


def test_saved_session_is_restored_in_new_process(run_as_user, proctor):
    first = run_as_user("repl", "--session", "work", input="\n\n".join(DEFINITIONS))
    assert first.returncode == 0
    assert [line.split()[2] for line in first.stderr.splitlines()] == ["file", "numbers"]
    assert get_session_path(proctor, "work").stat().st_mode & 0o77 == 0
    assert run_as_user("repl", "--session", "work", input="more = 1").stderr == ""
    later = run_as_user("repl", "--session", "work", input="\n".join([*CHECKS, "root('')"]))
    assert later.stdout.splitlines() == list(CHECKS.values()), later.stderr
    assert "return math.sqrt(x) * by * scale" in later.stderr
    assert "NameError" in run_as_user("repl", "--session", "other", input="data").stderr


def test_stricter_policy_is_enforced_and_original_session_is_backed_up(run_as_user):
    text = "import socket\nx = 1\ndef f(): return ().__class__.__base__\n\ny = 2"
    run_as_user("repl", "--session", "s", "--policy", "open", input=text)
    strict = run_as_user("repl", "--session", "s", input="x + y\nsocket\nf()")
    assert strict.stdout == "3\n" and strict.stderr.count("NameError") == 2
    assert "Not restored: socket" in strict.stderr and "the session 's.1'" in strict.stderr
    assert (
        run_as_user("repl", "--session", "s.1", "--policy", "open", input="f()").stdout
        == "<class 'object'>\n"
    )


def test_saved_session_is_unpickled_only_in_sandbox(run_as_user, proctor):
    target = proctor.write_owned("outside/mark", "untouched")
    text = f"class A:\n    def __reduce__(self): return open, ({str(target)!r}, 'w')\n\na = A()"
    run_as_user("repl", "--session", "s", "--policy", "open", input=text)
    assert "Not restored: a" in run_as_user("repl", "--session", "s", "--policy", "open").stderr
    assert target.read_text() == "untouched"


@pytest.mark.parametrize(
    "corrupt, expected_message",
    [
        (lambda data: data[:-3], "is damaged"),
        (lambda data: b"", "is damaged"),
        (
            lambda data: data.replace(b'version":2', b'version":3').replace(
                b'version": 2', b'version": 3'
            ),
            "a later proctor",
        ),
    ],
)
def test_unreadable_session_file_is_not_modified(run_as_user, proctor, corrupt, expected_message):
    run_as_user("repl", "--session", "s", input="x = 1")
    path = get_session_path(proctor, "s")
    path.write_bytes(corrupted := corrupt(path.read_bytes()))
    completed = run_as_user("repl", "--session", "s", input="x = 2")
    assert (
        completed.returncode == 2
        and expected_message in completed.stderr
        and path.read_bytes() == corrupted
    )


def test_large_session_is_saved_under_low_limits(run_as_user):
    low_limits = ["--session", "s", "--memory", "64M", "--time", "2s"]
    assert run_as_user("repl", *low_limits, input="x = list(range(10**6))").stderr == ""
    assert run_as_user("repl", *low_limits, input="len(x)").stdout == "1000000\n"


@pytest.mark.parametrize("name", ["../s", "", ".s", "a/b", "a" * 101, "a\033"])
def test_invalid_session_name_is_refused(run_as_user, name):
    completed = run_as_user("repl", "--session", name)
    assert completed.returncode == 2 and "a session's name" in completed.stderr


def test_sessions_command_lists_removes_and_cleans(run_as_user, proctor):
    def list_session_names():
        return [
            item["name"]
            for item in json.loads(run_as_user("sessions", "--json").stdout)["sessions"]
        ]

    for name in "busy", "new", "old", "é 1":
        run_as_user("repl", "--session", name, input="x = 1")
    assert "standard" in run_as_user("sessions").stdout and set(list_session_names()) == {
        "busy",
        "new",
        "old",
        "é 1",
    }
    for name in "old", "busy":
        os.utime(get_session_path(proctor, name), (0, time.time() - 40 * 86400))
    with proctor.start(
        "repl", "--session", "busy", env={"HOME": str(proctor.scratch_directory)}
    ) as busy:
        busy.stdin.write(b"x\n")
        busy.stdin.flush()
        assert busy.stdout.readline() == b"1\n"
        assert "open at another prompt" in run_as_user("repl", "--session", "busy").stderr
        assert run_as_user("sessions", "remove", "busy").returncode == 2
        assert run_as_user("sessions", "clean", "30d").stdout == "Removed old\n"
    assert run_as_user(
        "sessions", "remove", "é 1", "busy"
    ).returncode == 0 and list_session_names() == ["new"]
    assert "no saved session 'old'" in run_as_user("sessions", "remove", "old").stderr
