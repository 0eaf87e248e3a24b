"""The `proctor exec` command, subprocesses and the --cpus limit."""

import os
from pathlib import Path

import pytest
from support import PYTHON, list_descendants, parse_json_lines


def test_memory_limit_is_exact(confined_proctor):
    assert (
        confined_proctor("exec", "--memory", "128M", "--", "sh", "-c", "ulimit -v").stdout
        == "131072\n"
    )


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--", "true"], 0),
        (["sh", "-c", "exit 7"], 7),
        (["--", "sh", "-c", "kill -TERM $$"], 143),
        (["--wall-time", "100ms", "--", "sleep", "20"], 124),
        (["--output-limit", "1K", "--", "seq", "100000"], 124),
        (["--memory", "lots", "--", "true"], 125),
        (["--dir", "missing", "--", "true"], 125),
        (["--", "./data"], 126),
        (["--", "no-such-command"], 127),
    ],
)
def test_exit_statuses_match_coreutils_timeout(confined_proctor, arguments, status):
    confined_proctor.write("data", "not a program")
    assert confined_proctor("exec", *arguments).returncode == status


def test_streams_arguments_and_environment_are_forwarded(confined_proctor):
    script = confined_proctor.write(
        "script", '#!/bin/sh\nread line; echo "$line $* $A $B [$SECRET]"; echo e >&2'
    )
    script.chmod(0o755)
    env = {"B": "ours", "SECRET": "x"}
    completed = confined_proctor(
        "exec", "--env", "A=1", "--env", "B", "--", "./script", "--", "-x", input="in\n", env=env
    )
    assert (completed.stdout, completed.stderr) == ("in -- -x 1 ours []\n", "e\n")


def test_dir_option_is_read_only_by_default(confined_proctor):
    data = confined_proctor.write_owned("data/file", "text")
    write = ["sh", "-c", f"echo new > {data}"]
    assert confined_proctor("exec", "--", "cat", data).returncode == 1
    assert confined_proctor("exec", "--dir", "data", "--", "cat", data).stdout == "text"
    assert (
        confined_proctor("exec", "--dir", "data", "--", *write).returncode != 0
        and data.read_text() == "text"
    )
    assert (
        confined_proctor("exec", "--dir", "data:rw", "--", *write).returncode == 0
        and data.read_text() == "new\n"
    )


def test_pipelines_run_or_are_refused_with_reason(confined_proctor):
    completed = confined_proctor("exec", "--", "sh", "-c", "seq 3 | tac > f; cat f")
    if confined_proctor.has_namespaces:
        assert completed.stdout == "3\n2\n1\n"
    else:
        assert completed.returncode != 0
        assert (
            confined_proctor.tier == "old-landlock"
            or "may not start other processes" in completed.stderr
        )


def test_libc_internal_socket_denial_is_not_reported(namespaced_proctor):
    completed = namespaced_proctor("exec", "--", "id", "no-such-user")
    assert completed.returncode == 1 and "proctor" not in completed.stderr


def test_subprocess_and_multiprocessing_are_supported(namespaced_proctor):
    source = """
        import multiprocessing, subprocess, sys
        held = b'x' * (40 << 20)
        print(subprocess.check_output([sys.executable, '-c', 'print(6 * 7)'], text=True), flush=True)
        with multiprocessing.get_context('fork').Pool(4) as pool:
            pool.map(__import__('time').sleep, [0.1] * 4)
            print(pool.map(abs, [-1, -2]))
    """
    result = namespaced_proctor.run_open(source, "--processes", "8", "--memory", "100M")
    assert (result["verdict"], result["stdout"]) == ("pass", "42\n\n[1, 2]\n"), result


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_every_multiprocessing_start_method_works_without_network(namespaced_proctor, method):
    source = f"""
        import multiprocessing, socket
        if __name__ == '__main__':
            context = multiprocessing.get_context({method!r})
            with context.Manager() as manager, context.Pool(2) as pool:
                print(pool.map(abs, manager.list([-1, -2])))
            socket.socket()
    """
    result = namespaced_proctor.run_open(source, "--processes", "8")
    assert (result["stdout"], result["error"]["type"]) == ("[1, 2]\n", "PermissionError"), result


def test_subprocess_can_start_many_threads(namespaced_proctor):
    inner = "import threading, time; [threading.Thread(target=time.sleep, args=[0.2]).start() for _ in range(50)]"
    source = (
        f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {inner!r}], check=True)"
    )
    assert namespaced_proctor.run_open(source, "--processes", "2")["passed"]


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        ("while time.process_time() < 0.3: pass", "time_limit"),
        ("x = b'x' * (30 << 20)", "memory_limit"),
    ],
)
def test_subprocesses_count_toward_limits(namespaced_proctor, work, verdict):
    source = f"""
        import os, time
        for _ in range({{}}):
            if os.fork() == 0:
                {work}
                time.sleep(0.5); os._exit(0)
        os.wait()
    """
    options = ["--processes", "8", "--time", "800ms", "--memory", "80M"]
    assert namespaced_proctor.run_open(source.format(1), *options)["verdict"] == "pass"
    assert namespaced_proctor.run_open(source.format(5), *options)["verdict"] == verdict


SPIN_SOURCE = """
import os, sys, time
end = time.monotonic() + 1.5
parent = all(os.fork() for _ in range(int(sys.argv[1]) - 1))
while time.monotonic() < end: pass
if parent and sys.argv[1] != '1': os.wait()
"""


@pytest.mark.parametrize(("cpus", "workers"), [(0.5, 1), (1.5, 2)])
def test_cpu_share_is_upper_bound(namespaced_proctor, cpus, workers):
    if len(os.sched_getaffinity(0)) < workers:
        pytest.skip("this machine has too few cores")

    def measure_cpu_share(*options):
        command = "exec", "--json", *options, "--", PYTHON, "-c", SPIN_SOURCE, workers
        (result,) = parse_json_lines(namespaced_proctor(*command))
        assert result["passed"], result
        return result["cpu_ms"] / result["wall_ms"]

    # On a loaded machine, the lower bound scales with the share that an unlimited run gets.
    lower_bound = min(0.1, measure_cpu_share() / 4)
    assert lower_bound < measure_cpu_share("--cpus", cpus) < cpus * 1.12


def test_cpu_share_holds_without_namespaces_and_with_unusable_cgroup(confined_proctor):
    unusable = confined_proctor.write_owned("cgroup/.keep").parent
    source = "import time\nwhile time.process_time() < 0.15: pass"
    result = confined_proctor.run(source, "--cpus", "0.3", env={"PROCTOR_CGROUP": str(unusable)})
    assert result["passed"] and result["cpu_ms"] / result["wall_ms"] < 0.42, result
    assert os.listdir(unusable) == [".keep"]


@pytest.mark.skipif(
    not os.environ.get("PROCTOR_CGROUP"), reason="PROCTOR_CGROUP names no delegated cgroup"
)
def test_cpu_share_creates_and_removes_child_cgroup(proctor):
    delegated = Path(os.environ["PROCTOR_CGROUP"])
    program = proctor.write("a.py", "print(flush=True)\ninput()")
    with proctor.start(
        "run", "--cpus", "1.5", program, env={"PROCTOR_CGROUP": str(delegated)}
    ) as host:
        host.stdout.readline()
        (group,) = delegated.glob("proctor-*")
        assert (group / "cpu.max").read_text() == "150000 100000\n"
        assert (group / "cgroup.procs").read_text().split() == [str(list_descendants(host.pid)[-1])]
        host.communicate(b"\n")
    assert host.returncode == 0 and not group.exists()
