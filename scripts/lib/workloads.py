"""The programs that the benchmarks run."""

import gzip
import io
import json
import random
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

INPUT = b"6\n3 8 5 2 7 4\n"
OUTPUT = b"14\n"

# Programs that sum the even numbers. NAME differs in every copy, which defeats any cache.
PLAIN = [
    "n = int(input())\nNAME = [int(x) for x in input().split()]\n"
    "print(sum(x for x in NAME if x % 2 == 0))\n",
    "input()\nNAME = 0\nfor word in input().split():\n    if int(word) % 2 == 0:\n"
    "        NAME += int(word)\nprint(NAME)\n",
    "import sys\n\ndef NAME(numbers):\n    return sum(filter(lambda x: not x & 1, numbers))\n\n"
    "if __name__ == '__main__':\n    print(NAME(map(int, sys.stdin.read().split()[1:])))\n",
]
IMPORTING = [
    "from collections import Counter\ninput()\nNAME = Counter(map(int, input().split()))\n"
    "print(sum(k * v for k, v in NAME.items() if k % 2 == 0))\n",
    "import math, heapq\ninput()\nNAME = heapq.nlargest(9, map(int, input().split()))\n"
    "print(sum(x for x in NAME if math.gcd(x, 2) == 2))\n",
    "import re\nfrom typing import List\ninput()\n"
    "NAME: List[str] = re.findall(r'\\d*[02468]\\b', input())\nprint(sum(map(int, NAME)))\n",
]

CPU_BOUND = """
def collatz(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps

lengths = {n: collatz(n) for n in range(1, 150000)}
print(sorted(lengths, key=lengths.get)[-1])
"""

COPY = "import sys\nfor line in sys.stdin:\n    sys.stdout.write(line)\n"

# The peer runs all of a student's cases in the student's own process.
PEER_CASES = """
try:
    print("\\n" + str(all([eval(call) == eval(expect) for call, expect in {cases!r}])))
except Exception:
    print("\\nFalse")
"""


PEER_SAMPLE = "{prompt}{completion}\n{test}\ncheck({entry_point})\nprint('\\nTrue')\n"

EVENS = "def evens(NAME):\n    return sum(n for n in NAME if n % 2 == 0)\n"
EVENS_CLASS = "class evens:\n    def __init__(self, NAME):\n        self.total = sum(NAME[::2])\n"
SUMS = [(list(range(n)), sum(range(0, n, 2))) for n in range(10)]

# Maps each test style to ten tests and to the code that runs them in the peer.
TEST_FILES = {
    "bare asserts": (
        "".join(f"assert evens({numbers}) == {total}\n" for numbers, total in SUMS),
        "print('\\nTrue')\n",
    ),
    "unittest": (
        "import unittest\nclass Evens(unittest.TestCase):\n"
        + "".join(
            f"    def test_{len(numbers)}(self): self.assertEqual(evens({numbers}), {total})\n"
            for numbers, total in SUMS
        ),
        "print('\\n' + str(unittest.main(exit=False).result.wasSuccessful()))\n",
    ),
    # These tests use an object of the submission's class, so each one is cross-checked.
    "objects": (
        "import unittest\nclass Evens(unittest.TestCase):\n"
        + "".join(
            f"    def test_{len(numbers)}(self): self.assertEqual(evens({numbers}).total, {total})\n"
            for numbers, total in SUMS
        ),
        "print('\\n' + str(unittest.main(exit=False).result.wasSuccessful()))\n",
    ),
    "pytest": (
        f"import pytest\n@pytest.mark.parametrize('numbers, total', {SUMS})\n"
        "def test_evens(numbers, total): assert evens(numbers) == total\n",
        "if __name__ == '__main__':\n"
        "    print('\\n' + str(pytest.main(['-qs', '-pno:cacheprovider', '-pno:logging', __file__]) == 0))\n",
    ),
}

SEARCH = """
import bisect
def find(items, item): return bisect.bisect_left(items, item)
def same(value): return value
"""
# Each test times its own calls, and fails with the seconds per call as its message.
TIMED = """
import time
from solution import find, same
def timed(action, count):
    started = time.perf_counter()
    for n in range(count):
        if action(n) != n: raise ValueError(n)
    assert False, str((time.perf_counter() - started) / count)
items = list(range(100_000))
def test_small(): timed(same, 20_000)
def test_large(): timed(lambda n: find(items, n), 1000)
"""


def make_long_source(size: int) -> str:
    function = "def f{0}(x):\n    return [x * {0} + y for y in range(3) if y != {0}]\n\n"
    return "".join(function.format(n) for n in range(size // len(function))) + "print(f7(1))\n"


def write_assignment(directory: Path, settings: Mapping[str, object]) -> None:
    (directory / "assignment").mkdir(parents=True)
    (directory / "assignment/assignment.yaml").write_text(json.dumps(settings))


def write_programs(directory: Path, sources: Sequence[str]) -> list[Path]:
    directory.mkdir()
    paths = [directory / f"s{number + 100000}.py" for number in range(len(sources))]
    for path, source in zip(paths, sources, strict=True):
        path.write_bytes(source.encode())
    return paths


def write_small_class(directory: Path, templates: Sequence[str], count: int) -> list[Path]:
    write_assignment(directory, {"cases": [{"stdin": INPUT.decode(), "stdout": OUTPUT.decode()}]})
    sources = [templates[n % len(templates)].replace("NAME", f"name_{n}") for n in range(count)]
    return write_programs(directory / "class", sources)


def make_zip(files: Mapping[str, str | bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def make_submission_file(number: int, source: str) -> tuple[str, str | bytes]:
    """Returns (file name, content) for `source`. One in four is renamed, zipped or a notebook."""
    cells = [{"cell_type": "code", "source": text} for text in ("%load_ext autoreload", source)]
    variants: list[tuple[str, str | bytes]] = [
        ("Homework 3 (final).py", source),
        ("hw.zip", make_zip({"hw/solution.py": source, "__MACOSX/hw/._solution.py": "\0"})),
        ("hw.ipynb", json.dumps({"cells": cells})),
    ]
    return variants[number % 12] if number % 12 < len(variants) else ("solution.py", source)


def write_download(directory: Path, style: str, count: int) -> list[Path]:
    """Writes a Canvas zip of `count` submissions, a quarter of them wrong. Returns the peer's programs."""
    generator = random.Random(count)
    sources = [
        EVENS.replace("NAME", f"name_{n}").replace(
            "== 0", generator.choice(["== 0"] * 3 + ["== 1"])
        )
        for n in range(count)
    ]
    if style == "input/output":
        cases = [{"stdin": " ".join(map(str, ns)) + "\n", "stdout": str(s)} for ns, s in SUMS]
        write_assignment(directory, {"cases": cases})
        sources = peers = [f"{item}print(evens(map(int, input().split())))\n" for item in sources]
    else:
        tests, run = TEST_FILES[style]
        write_assignment(directory, {})
        (directory / "assignment/test_evens.py").write_text(f"from solution import evens\n{tests}")
        peers = [f"{source}{tests}{run}" for source in sources]
    files = [make_submission_file(number, source) for number, source in enumerate(sources)]
    named = {f"student{n}_{n}_{n}_{name}": content for n, (name, content) in enumerate(files)}
    (directory / "submissions.zip").write_bytes(make_zip(named))
    return write_programs(directory / "peer", peers)


def read_corpus(corpus: Path, name: str) -> list[dict[str, Any]]:
    with gzip.open(corpus / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def read_question_1_rows(corpus: Path, name: str) -> list[dict[str, Any]]:
    return [
        row for row in read_corpus(corpus, f"refactory-{name}") if row["question"] == "question_1"
    ]


def write_humaneval(directory: Path, corpus: Path) -> list[Path]:
    """Writes and returns the peer's programs, concatenated as human-eval concatenates them."""
    problems = {row["task_id"]: row for row in read_corpus(corpus, "humaneval-problems")}
    sources = [
        PEER_SAMPLE.format(**problems[sample["task_id"]], completion=sample["completion"])
        for sample in read_corpus(corpus, "humaneval-samples")
    ]
    return write_programs(directory, sources)


def write_tested_class(directory: Path, style: str, count: int) -> list[Path]:
    """Returns the peer's programs, each a solution followed by its tests."""
    tests, run = TEST_FILES[style]
    write_assignment(directory, {})
    (directory / "assignment/test_evens.py").write_text(f"from solution import evens\n{tests}")
    template = EVENS_CLASS if style == "objects" else EVENS
    sources = [template.replace("NAME", f"name_{n}") for n in range(count)]
    write_programs(directory / "class", sources)
    return write_programs(directory / "peer", [f"{source}{tests}{run}" for source in sources])


def write_refactory(directory: Path, corpus: Path) -> list[Path]:
    """Writes the class without its infinite loops, and returns the peer's copies."""
    cases = read_question_1_rows(corpus, "questions")[0]["cases"]
    sources = [
        row["source"] for row in read_question_1_rows(corpus, "submissions") if not row["loops"]
    ]
    write_assignment(directory, {"limits": {"time": "1s"}, "cases": cases})
    write_programs(directory / "class", sources)
    checks = PEER_CASES.format(cases=[(case["call"], case["expect"]) for case in cases])
    return write_programs(directory / "peer", [source + "\n" + checks for source in sources])
