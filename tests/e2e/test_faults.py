"""Internal errors never produce a score, and leave no process or directory behind."""

import collections
import json
import os
import platform
import re
import shutil
import signal
import subprocess

import pytest
from support import (
    IS_ROOT,
    PYTHON,
    is_alive,
    list_children,
    list_descendants,
    parse_json_lines,
    read_process_stat,
    wait_until,
)

# A failure of any of these system calls would weaken or prevent confinement.
SETUP_SYSCALLS = """
    setgroups setresgid setresuid unshare sethostname mount pivot_root umount2 setns capset prctl
    landlock_create_ruleset landlock_add_rule landlock_restrict_self seccomp close_range dup2 dup3
    fchdir setpgid setsid socketpair pipe2 memfd_create signalfd4 getrusage clone chown lchown fchownat
    sendmsg symlink symlinkat
""".split()


PROGRAM_OUTPUT_PATTERN = re.compile(r'writev\(1, \[\{iov_base="ran')


def count_max_calls_per_process(trace):
    counts = collections.Counter(re.findall(r"^(\d+) +(\w+)\(", trace, re.MULTILINE))
    max_counts = collections.Counter()
    for (_, call), count in counts.items():
        max_counts[call] = max(max_counts[call], count)
    return max_counts


def is_optional_call(line):
    """Returns whether strace `line` is a feature probe or libevent's pipe2, which has a fallback."""
    probe = r"seccomp\(.*(NULL\)|len=1,|SECCOMP_GET_|SECCOMP_SET_MODE_STRICT)"
    return bool(re.search(probe, line)) or ("pipe2" in line and "O_NONBLOCK" in line)


@pytest.mark.parametrize("tier", ["both", "landlock", "subprocesses", "single run"])
def test_each_failed_setup_syscall_gives_internal_error(proctor, isolation_features, tier):
    if not {"Landlock", "user namespaces"} <= isolation_features:
        pytest.skip("this machine lacks Landlock or user namespaces")
    proctor.tier = "both"
    limits = {"processes": 2} if tier == "subprocesses" else {}
    assignment = proctor.write_assignment([{"stdin": "1", "stdout": "ran"}], limits=limits)
    command = ["grade", "--json", assignment, proctor.write("a.py", "print('ran')")]
    if tier == "single run":
        command = ["run", "--json", "a.py"]
    env = {
        "PROCTOR_TIER": "landlock" if tier == "landlock" else "both",
        "ASAN_OPTIONS": "detect_leaks=0",
    }

    def run_under_strace(*options):
        log = proctor.scratch_directory / "trace"
        completed = proctor(*command, before=["strace", "-f", "-qq", "-o", log, *options], env=env)
        return completed, log.read_text()

    completed, trace = run_under_strace()
    assert completed.returncode == 0 and PROGRAM_OUTPUT_PATTERN.search(trace)
    failure_count = 0
    for call, count in count_max_calls_per_process(trace).items():
        for call_number in range(1, count + 1) if call in SETUP_SYSCALLS else []:
            completed, trace = run_under_strace("-e", f"inject={call}:error=EIO:when={call_number}")
            injected = [line for line in trace.splitlines() if "(INJECTED)" in line]
            if completed.returncode == 0:
                assert all(map(is_optional_call, injected)), injected
                continue
            failure_count += 1
            assert completed.returncode == 3, (injected, completed)
            if call != "sendmsg":  # The last sendmsg reports a run that has already finished.
                assert not PROGRAM_OUTPUT_PATTERN.search(trace), injected
            if completed.stdout:
                grade = json.loads(completed.stdout)
                assert (grade["verdict"], grade.get("score")) == ("internal_error", None), injected
            assert os.listdir(proctor.temp_directory) == [], injected
    assert failure_count > 40


@pytest.mark.skipif(not IS_ROOT, reason="only root can attach to a zygote")
@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("setns", 1),
        ("fchdir", 1),
        ("landlock_restrict_self", 1),
        ("capset", 1),
        ("prctl", 1),
        ("close_range", 2),
        ("dup2", 4),
        ("setpgid", 1),
        ("seccomp", 1),
        ("getrusage", 1),
        ("openat", 1),
        ("writev", 1),
        ("clone", 1),
    ],
)
def test_each_failed_sandbox_syscall_gives_internal_error(namespaced_proctor, call, count):
    """strace counts calls per process, so it attaches after the zygote has finished its setup."""
    proctor = namespaced_proctor
    proctor.write("class/first.py", "import time\ntime.sleep(20)")
    proctor.write("class/second.py", "print('ran')")
    assignment = proctor.write_assignment([{"stdout": "ran"}])
    call = "dup3" if call == "dup2" and platform.machine() != "x86_64" else call
    for call_number in range(1, count + 1):
        with proctor.start("batch", "--json", "--jobs", "1", assignment, "class") as host:
            zygote, first = wait_until(
                lambda: len(found := list_descendants(host.pid)) == 2 and found
            )
            wait_until(lambda: read_process_stat(first)[0] == "S")  # noqa: B023
            inject = f"inject={call}:error=EIO:when={call_number}"
            with subprocess.Popen(
                ["strace", "-f", "-o", os.devnull, "-e", inject, "-p", str(zygote)],
                stderr=subprocess.PIPE,
            ) as tracer:
                assert b"attached" in tracer.stderr.readline()
                os.kill(first, signal.SIGKILL)
                second = json.loads(host.communicate()[0].splitlines()[1])
        assert (second["verdict"], second["score"], second["tests"][0]["stdout"]) == (
            "internal_error",
            None,
            "",
        )


SLEEP_SOURCE = "import time\nopen('file', 'w').close()\nprint(flush=True)\ntime.sleep(30)"


@pytest.mark.parametrize("processes", [1, 4])
@pytest.mark.parametrize("victim", ["host", "zygote", "ctrl-c"])
def test_no_process_or_directory_outlives_kill(confined_proctor, victim, processes):
    options = ["--processes", processes if confined_proctor.has_namespaces else 1]
    with confined_proctor.start(
        "run", confined_proctor.write("sleeper.py", SLEEP_SOURCE), *options
    ) as host:
        host.stdout.readline()
        process_tree = list_descendants(host.pid)
        if victim == "ctrl-c":
            host.send_signal(signal.SIGINT)
        else:
            os.kill(host.pid if victim == "host" else process_tree[0], signal.SIGKILL)
        host.wait(20)
        if victim == "ctrl-c":
            assert host.returncode == -signal.SIGINT
            assert (
                not any(map(is_alive, process_tree))
                and os.listdir(confined_proctor.temp_directory) == []
            )
        wait_until(
            lambda: (
                not any(map(is_alive, process_tree))
                and os.listdir(confined_proctor.temp_directory) == []
            )
        )
        if victim == "zygote":
            assert host.returncode == 3 and b"internal error" in host.stderr.read()
    assert len(process_tree) >= 2


@pytest.mark.parametrize("victim", ["zygote", "test_runner"])
def test_batch_reports_internal_error_without_score_and_continues(proctor, victim):
    for number, seconds in enumerate([0, 20, 0]):
        proctor.write(f"class/s{number}.py", f"import time\ndef f(): time.sleep({seconds})")
    assignment = proctor.write_assignment([{"call": "f()", "expect": "None"}])
    with proctor.start("batch", "--json", "--jobs", "1", assignment, "class") as host:
        first = host.stdout.readline()
        (zygote,) = list_children(host.pid)
        pair = wait_until(lambda: len(found := list_children(zygote)) == 2 and found)
        os.kill(zygote if victim == "zygote" else pair[1], signal.SIGKILL)
        grades = [json.loads(line) for line in [first, *host.stdout]]
    assert [(grade["verdict"], grade["score"]) for grade in grades] == [
        ("pass", 1),
        ("internal_error", None),
        ("pass", 1),
    ]
    assert host.returncode == 3


def test_missing_zygote_is_internal_error(proctor, bin_directory):
    proctor.bin_directory, proctor.tier = proctor.scratch_directory / "broken", "both"
    proctor.write("broken/proctor", (bin_directory / "proctor").read_bytes()).chmod(0o755)
    completed = proctor(
        "run",
        "--json",
        "--policy",
        bin_directory / "policy/../policy/open.yaml",
        proctor.write("a.py"),
    )
    assert (
        completed.returncode == 3 and "proctor-zygote" in parse_json_lines(completed)[0]["message"]
    )


def test_full_disk_on_stdout_is_reported(proctor):
    proctor.write("class/a.py")
    with open("/dev/full", "w") as full:
        completed = proctor(
            "batch", proctor.write_assignment([{"stdout": ""}]), "class", stdout=full
        )
    assert completed.returncode == 3 and "No space left" in completed.stderr


def test_static_zygote_refuses_to_start_after_python_changes(proctor, bin_directory):
    """Corrupts the zygote's record of the installed interpreter, which simulates an update."""
    zygote = bin_directory / "proctor-zygote"
    with open(PYTHON, "rb") as interpreter:
        header = interpreter.read(4096)
    if not zygote.exists() or header not in zygote.read_bytes():
        pytest.skip("the zygote is not linked with a static libpython")
    proctor.bin_directory = shutil.copytree(bin_directory, proctor.scratch_directory / "bin")
    assert proctor.run("")["passed"]
    proctor.write("bin/proctor-zygote", zygote.read_bytes().replace(header, header[::-1]))
    result = proctor.run("")
    assert result["verdict"] == "internal_error" and "Rebuild proctor" in result["message"]
