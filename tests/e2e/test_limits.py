"""Each resource limit, with usage within it and beyond it. Every flood is bounded."""

import json
import os
import signal
import subprocess
import time

import pytest
from support import PYTHON, list_descendants, list_verdicts, wait_until

CPU_LOOP_SOURCE = "import time\nwhile time.process_time() < {}: pass"
THREADS = """
    import threading, time
    for _ in range({}): threading.Thread(target=time.sleep, args=[0.5]).start()
"""

# Each row is (options, program template, value within, value beyond, verdict, limit name).
LIMITS = [
    ("--time 300ms", CPU_LOOP_SOURCE, 0.05, 20, "time_limit", "time"),
    ("--wall-time 600ms", "import time\ntime.sleep({})", 0.01, 20, "time_limit", "wall_time"),
    ("--memory 32M", "x = b'x' * ({} << 20)", 24, 200, "memory_limit", "memory"),
    ("--memory 32M", "x = [[n] for n in range({})]", 1000, 10**7, "memory_limit", "memory"),
    ("--memory 32M", "x = [0] * {}", 1000, 10**12, "memory_limit", "memory"),
    ("--output-limit 1000", "print('x' * {})", 999, 1000, "output_limit", "output"),
    (
        "--output-limit 1K",
        "import os\nfor _ in range({}): os.write(2, b'x')",
        9,
        10**6,
        "output_limit",
        "output",
    ),
    (
        "--disk 1M",
        "with open('f', 'w') as f: f.write('x' * {})",
        10**5,
        10**7,
        "file_limit",
        "disk",
    ),
    (
        "--disk 1M",
        "for n in range({}):\n    with open(str(n), 'w') as f: f.write('x' * 10**5)",
        5,
        200,
        "file_limit",
        "disk",
    ),
    ("--files 20", "for n in range({}): open(str(n), 'w').close()", 19, 500, "file_limit", "files"),
    ("--threads 8", THREADS, 7, 200, "thread_limit", "threads"),
]


@pytest.mark.parametrize("row", LIMITS, ids=[f"{n}-{row[5]}" for n, row in enumerate(LIMITS)])
def test_limit_allows_usage_within_and_stops_usage_beyond(confined_proctor, row):
    options, program, within, beyond, verdict, limit = row
    assert confined_proctor.run_open(program.format(within), *options.split())["verdict"] == "pass"
    result = confined_proctor.run_open(program.format(beyond), *options.split())
    assert (result["verdict"], result["limit"]) == (verdict, limit), result


@pytest.mark.parametrize(
    "source",
    [
        "import re\nre.match('(a+)+$', 'a' * 30 + 'b')",
        "9 ** 9 ** 8",
        "import signal\nsignal.pthread_sigmask(0, signal.valid_signals())\n"
        + CPU_LOOP_SOURCE.format(20),
        "import os, signal\nos.kill(os.getpid(), signal.SIGSTOP)",
        "import os, time\nos.closerange(0, 100)\ntime.sleep(20)",
        "import time\nfor _ in range(20000): time.sleep(0.001)",
    ],
    ids=["regex", "power", "blocked signals", "stopped", "no descriptors", "short sleeps"],
)
def test_time_limit_cannot_be_evaded(proctor, source):
    assert (
        proctor.run_open(source, "--time", "200ms", "--wall-time", "500ms")["verdict"]
        == "time_limit"
    )


def test_cpu_wall_and_memory_usage_are_measured(proctor):
    result = proctor.run(
        "x = b'x' * (50 << 20)\n" + CPU_LOOP_SOURCE.format(0.2) + "\ntime.sleep(0.2)"
    )
    assert 180 < result["cpu_ms"] < result["wall_ms"] - 150
    assert 49 * 1024 < result["memory_kb"] < 56 * 1024


def test_source_larger_than_disk_quota_still_runs(confined_proctor):
    assert confined_proctor.run("#" * 200_000, "--disk", "64K")["passed"]


def test_process_name_cannot_corrupt_usage_parsing(namespaced_proctor):
    source = (
        "import ctypes\nctypes.CDLL(None).prctl(15, b'a) S 1\\nVmHWM:0')\n"
        + CPU_LOOP_SOURCE.format(20)
    )
    for processes in (1, 2):
        result = namespaced_proctor.run_open(source, "--time", "200ms", "--processes", processes)
        assert result["limit"] == "time" and result["cpu_ms"] < 1500


def test_transient_memory_peak_exceeds_limit(proctor):
    assert proctor.run("b'x' * (len('1') * 9 << 20)", "--memory", "4M")["verdict"] == "memory_limit"


def test_memory_is_monitored_after_main_thread_exits(proctor):
    source = """
        import ctypes, threading, time
        def grow():
            time.sleep(0.1)
            kept = b'x' * (100 << 20)
            time.sleep(5)
            print('survived', flush=True)
        threading.Thread(target=grow).start()
        ctypes.CDLL(None).pthread_exit(None)
    """
    result = proctor.run_open(source, "--memory", "32M")
    assert (result["verdict"], result["stdout"]) == ("memory_limit", "")


def test_unlinked_files_count_toward_disk_quota(confined_proctor):
    source = """
        import tempfile, time
        files = [tempfile.TemporaryFile(buffering=0) for _ in range(20)]
        for file in files: file.write(b'x' * 500000)
        time.sleep(5)
    """
    assert confined_proctor.run_open(source, "--disk", "1M")["verdict"] == "file_limit"


def test_limits_are_enforced_when_setrlimit_fails(confined_proctor):
    confined_proctor.missing_features = ("no-rlimits",)
    assert confined_proctor.run("print(len(b'x' * (16 << 20)))", "--memory", "32M")["passed"]
    assert (
        confined_proctor.run("x = b'x' * (200 << 20)", "--memory", "32M")["verdict"]
        == "memory_limit"
    )
    command = [PYTHON, "-c", "x = b'x' * (200 << 20)"]
    assert confined_proctor("exec", "--memory", "32M", "--", *command).returncode == 124


def test_scheduler_wait_is_not_charged_as_wall_time(proctor):
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    competing_processes = [
        subprocess.Popen([*pinned, PYTHON, "-c", CPU_LOOP_SOURCE.format(20)]) for _ in range(8)
    ]
    try:
        result = proctor.run(CPU_LOOP_SOURCE.format(0.2), "--wall-time", "600ms", before=pinned)
    finally:
        for competing_process in competing_processes:
            competing_process.kill()
            competing_process.wait()
    assert result["passed"], result


def test_limits_apply_to_each_case_separately(proctor):
    source = """
        import time
        def burn(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end: pass
        def hold(megabytes): return len(b'x' * (megabytes << 20)) and None
        def write(size): print('x' * size)
    """
    calls = ["burn(0.2)", "burn(0.2)", "burn(20)", "hold(20)", "hold(100)", "hold(1)"]
    calls += ["write(900)", "write(900)", "write(2000)", "write(1)"]
    cases = [{"call": call, "expect": "None"} for call in calls]
    cases.append({"call": "burn(0.4)", "expect": "None", "limits": {"time": "2s"}})
    grade = proctor.grade(
        source, cases, limits={"time": "300ms", "memory": "32M", "output": "1000"}
    )
    failed_cases = {
        n: verdict for n, verdict in enumerate(list_verdicts(grade)) if verdict != "pass"
    }
    assert failed_cases == {2: "time_limit", 4: "memory_limit", 8: "output_limit"}
    assert 190 < grade["tests"][1]["cpu_ms"] < 300


def test_memory_peak_is_attributed_to_correct_case_after_host_stall(proctor):
    source = """
        import time
        def sleep(): time.sleep(0.5)
        def hold(megabytes): return len(b'x' * (megabytes << 20)) and None
    """
    cases = [{"call": call, "expect": "None"} for call in ("sleep()", "hold(100)", "hold(1)")]
    assignment = proctor.write_assignment(cases, limits={"memory": "32M"})
    with proctor.start("grade", "--json", assignment, proctor.write("a.py", source)) as host:
        wait_until(lambda: len(list_descendants(host.pid)) == 3)
        time.sleep(0.2)
        host.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        host.send_signal(signal.SIGCONT)
        grade = json.loads(host.communicate()[0])
    assert list_verdicts(grade) == ["pass", "memory_limit", "pass"]


def test_interpreter_startup_is_not_charged(proctor):
    result = proctor.run("import time\nprint(time.process_time() * 1000)")
    assert result["cpu_ms"] < float(result["stdout"])
