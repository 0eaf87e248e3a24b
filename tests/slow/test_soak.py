"""100,000 mixed runs through one host give no wrong verdict and leak no resource."""

import json
import os

import pytest
from support import IS_ROOT, list_children, list_descendants, read_status_field

SUBMISSIONS = 50_000  # Each submission runs twice: as a program and for a call case.
ANSWER = "def f(x): return x * 2\nif __name__ == '__main__': print(f(int(input())))\n"

COMMON = [
    (ANSWER, "pass"),
    ("import collections, re\n" + ANSWER, "pass"),
    ("open('f', 'w').write('x')\nimport os\nos.mkdir('d')\n" + ANSWER, "pass"),
    (ANSWER.replace("* 2", "* 3"), "wrong_answer"),
    (ANSWER.replace("* 2", "/ 0"), "runtime_error"),
    ("import os\nos._exit(1)", "runtime_error"),
    ("def f(:", "syntax_error"),
    ("import socket", "policy_violation"),
    ("print('x' * 5000)", "output_limit"),
    ("x = [0] * 10**12", "memory_limit"),
]
RARE = [
    ("for _ in range(10**9): pass", "time_limit"),
    ("x = b'x' * (64 << 20)\nimport time\ntime.sleep(1)", "memory_limit"),
    ("import time\nfor n in range(50): open(str(n), 'w').close()\ntime.sleep(1)", "file_limit"),
    (
        "import threading, time\nfor _ in range(9): threading.Thread(target=time.sleep, args=[1]).start()",
        "thread_limit",
    ),
    ("import signal\nsignal.raise_signal(11)", "runtime_error"),
    ("import asyncio\nasyncio.run(asyncio.to_thread(int))\n" + ANSWER, "pass"),
]


def get_submission_kind(number):
    return RARE[number // 100 % len(RARE)] if number % 100 == 99 else COMMON[number % len(COMMON)]


def measure_footprint(host):
    long_lived_pids = [host, *list_children(host)]
    return {
        "memory_kb": sum(int(read_status_field(pid, "RssAnon")) for pid in long_lived_pids),
        "descriptors": sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in long_lived_pids),
        "processes": len(list_descendants(host)),
    }


@pytest.mark.skipif(not IS_ROOT, reason="only root can count a zygote's descriptors")
def test_mixed_runs_give_correct_verdicts_without_leaks(proctor, record_property):
    for number in range(SUBMISSIONS):
        proctor.write(
            f"class/s{number}.py", f"{get_submission_kind(number)[0]}\n# {number}".encode()
        )
    cases = [{"call": "f(4)", "expect": "8"}, {"stdin": "4", "stdout": "8"}]
    limits = {"time": "500ms", "memory": "32M", "output": "4K", "files": 20, "threads": 4}
    footprints = []
    with proctor.start(
        "batch", "--json", "--jobs", "4", proctor.write_assignment(cases, limits=limits), "class"
    ) as host:
        for number, line in enumerate(host.stdout):
            assert [test["verdict"] for test in json.loads(line)["tests"]] == [
                get_submission_kind(number)[1]
            ] * 2, line
            if number in (10_000, 49_000):
                footprints.append(measure_footprint(host.pid))
    record_property("footprints", footprints)
    assert (host.returncode, number + 1, os.listdir(proctor.temp_directory)) == (0, SUBMISSIONS, [])
    early, late = footprints
    # The margins cover four running jobs and their cached workspaces.
    assert late["memory_kb"] < early["memory_kb"] + 2048
    assert late["descriptors"] < early["descriptors"] + 60 and late["processes"] <= 7 + 2 * 4
