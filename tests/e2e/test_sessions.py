"""A session's variables after errors, crashes and exceeded limits, in each isolation mode."""

import os
import signal

import pytest
from support import is_alive, list_children, list_descendants, wait_until

SEGFAULT = "import ctypes; x = 0; ctypes.string_at(0)"
FLOOD = "x = 0; held = [b'a' * 2**20 * (1 + n % 2) for n in range(600)]"
FATAL_ENTRIES = {
    "x = 0; sum(iter(int, 1))": "time_limit",
    FLOOD: "memory_limit",
    SEGFAULT: "runtime_error",
    "x = 0; import os; os._exit(0)": "runtime_error",
    "x = 0; print('a' * 10**7)": "output_limit",
    "x = 0; import time; time.sleep(20)": "time_limit",
}
LOW_LIMITS = "--policy open --time 0.5s --wall-time 1s --memory 32M --output-limit 100K".split()


@pytest.fixture
def checkpointing_proctor(confined_proctor):
    """Skips old-landlock, where outer-sandbox holds the only seccomp listener."""
    if confined_proctor.tier == "old-landlock":
        pytest.skip("checkpoints require a seccomp listener")
    return confined_proctor


def test_crash_without_seccomp_listener_reports_lost_variables(proctor):
    proctor.tier = "old-landlock"
    entries = ["x = 1", "for _ in range(10**10): pass", "x", SEGFAULT, "'x' in dir()"]
    _, slow, kept, crash, fresh = proctor.run_repl_entries(entries, *LOW_LIMITS)
    assert (slow["verdict"], slow["variables"], kept["stdout"]) == ("time_limit", "kept", "1\n")
    assert (crash["variables"], fresh["stdout"]) == ("lost", "False\n")


def test_variables_are_rolled_back_after_fatal_entry(checkpointing_proctor):
    steps = [
        item for fatal in FATAL_ENTRIES for item in (fatal, "x.append(1); len(x), 'held' in dir()")
    ]
    _, *results = checkpointing_proctor.run_repl_entries(["x = []", *steps], *LOW_LIMITS)
    assert [result["verdict"] for result in results[::2]] == list(FATAL_ENTRIES.values())
    assert {result["variables"] for result in results[::2]} == {"rolled_back"}
    assert [result["stdout"] for result in results[1::2]] == [
        f"({n}, False)\n" for n in range(1, 7)
    ]
    assert "signal 11" in results[4]["message"]


def test_error_or_violation_preserves_earlier_assignments(proctor):
    entries = ["x = 1; 1 / 0; x = 2", "x = 3; import socket", "x = 4; ().__class__.__base__", "x ="]
    *failed, last = proctor.run_repl_entries([*entries, "x = 5; getattr((), '__' + 'base__')", "x"])
    assert [(item["verdict"], item["variables"]) for item in failed] == [
        (verdict, "kept")
        for verdict in "runtime_error policy_violation policy_violation syntax_error policy_violation".split()
    ]
    assert last["stdout"] == "5\n"
    assert (
        proctor.run_repl_entries(["import math"], "--policy", "strict")[0]["verdict"]
        == "policy_violation"
    )


def test_limits_apply_to_each_entry_separately(proctor):
    cpu_loop = "end = time.process_time() + 0.15\nwhile time.process_time() < end: pass"
    results = proctor.run_repl_entries(
        ["import time", *[cpu_loop, "print('a' * 60000)"] * 5], *LOW_LIMITS
    )
    assert all(result["passed"] for result in results)


def test_memory_limit_covers_whole_session(proctor):
    entries = ["a = b'a' * 20_000_000", "b = a + b'b'", "del a", "b = b'b' * 20_000_000"]
    results = proctor.run_repl_entries(entries, *LOW_LIMITS)
    assert [item["verdict"] for item in results] == ["pass", "memory_limit", "pass", "pass"]


def test_rollback_preserves_random_state_and_open_files(checkpointing_proctor):
    start = "import random; random.seed(1); f = open('log', 'w', buffering=1); f.write('a\\n')"
    continuation = "f.write('b\\n'); random.random(), open('log').read()"
    results = checkpointing_proctor.run_repl_entries([start, SEGFAULT, continuation], *LOW_LIMITS)
    assert results[2]["stdout"] == "(0.13436424411240122, 'a\\nb\\n')\n"


def test_checkpoint_fork_does_not_allow_user_forks(confined_proctor):
    hook = "import os; made = []; os.register_at_fork(after_in_parent=lambda: made.append(libc.fork()))"
    results = confined_proctor.run_repl_entries(
        ["import ctypes; libc = ctypes.CDLL(None); libc.fork()", hook, "pass", "set(made) <= {-1}"],
        *LOW_LIMITS,
    )
    assert (results[0]["stdout"], results[-1]["stdout"]) == ("-1\n", "True\n")


def test_sandbox_is_stopped_between_entries(proctor):
    spin = "import threading; threading.Thread(target=lambda: [0 for _ in range(10**9) if 0]).start()\n"
    with proctor.start("repl", "--json") as process:
        process.stdin.write(spin.encode())
        process.stdin.flush()
        assert b'"kept"' in process.stdout.readline()
        (zygote,) = list_children(process.pid)
        (sandbox,) = list_children(zygote)
        wait_until(lambda: "\nState:\tT" in open(f"/proc/{sandbox}/status").read())
        process.stdin.close()
    assert not is_alive(sandbox)


@pytest.mark.parametrize("victim", ["host", "zygote"])
def test_no_process_outlives_killed_host_or_zygote(checkpointing_proctor, victim):
    with checkpointing_proctor.start("repl", "--json", "--policy", "open") as process:
        process.stdin.write(
            f"{SEGFAULT}\nimport time; open('go', 'w'); time.sleep(20)\n1\n".encode()
        )
        process.stdin.flush()
        process.stdout.readline()
        process_tree = wait_until(
            lambda: len(found := list_descendants(process.pid)) == 3 and found
        )
        os.kill(process.pid if victim == "host" else process_tree[0], signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, process_tree)))
        out, _ = process.communicate()
    if victim == "zygote":
        lost, again = out.decode().splitlines()
        assert '"internal_error"' in lost and '"lost"' in lost and '"pass"' in again
