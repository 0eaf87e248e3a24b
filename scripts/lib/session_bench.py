"""Times the REPL and sessions, and measures the memory of idle sessions."""

import contextlib
import os
import pty
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import (
    PROCTOR,
    ROUNDS,
    BenchmarkContext,
    compute_medians,
    import_client_package,
    print_time_row,
    require,
)

ENTRIES = 300


def read_prompt(terminal: int) -> bytes:
    output = b""
    while b">>> " not in output:
        output += os.read(terminal, 4096)
    return output


@contextlib.contextmanager
def start_on_terminal(command: Sequence[str], directory: Path) -> Iterator[int]:
    master_fd, slave_fd = pty.openpty()
    env = {"HOME": str(directory), "TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen(
        command, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd, env=env
    ) as process:
        yield master_fd
        process.terminate()
    os.close(master_fd)
    os.close(slave_fd)


def time_prompt(command: Sequence[str], directory: Path) -> tuple[float, float, float]:
    """Returns the seconds until the first prompt, until the first result, and per later result."""
    times = [time.perf_counter()]
    with start_on_terminal(command, directory) as terminal:
        read_prompt(terminal)
        for n in range(1, ENTRIES // 10):
            times.append(time.perf_counter())
            os.write(terminal, b"x%d = %d; x%d * 1000\r" % (n, n, n))
            require(b"%d000" % n in read_prompt(terminal), "the prompt")
    later = statistics.median(b - a for a, b in zip(times[2:], times[3:], strict=False))
    return times[1] - times[0], times[2] - times[0], later


def benchmark_repl(context: BenchmarkContext) -> None:
    commands = [PROCTOR, "repl"], [sys.executable, "-I"]
    rounds = [
        [t for command in commands for t in time_prompt(command, context.scratch_directory)]
        for _ in range(5 * ROUNDS)
    ]
    figures = compute_medians(rounds)
    for index, name in enumerate(["first prompt", "first answer", "each later answer"]):
        print_time_row(
            f"`repl`: {name}, against `python3 -I`", (figures[index], figures[index + 3])
        )


def read_private_kb(pid: int) -> int:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Private_"))


def benchmark_sessions(context: BenchmarkContext) -> None:
    proctor = import_client_package()

    def time_entries(name: str, setup: str, source: str) -> None:
        with proctor.Session(tools=[abs], limits={"memory": "1G"}) as session:
            require(session.run(setup).passed, name)
            seconds = []
            for n in range(ENTRIES):
                started = time.perf_counter()
                require(session.run(source.format(n=n)).value == n, name)
                seconds.append(time.perf_counter() - started)
        print(f"{name:44}{statistics.median(seconds) * 1000:8.2f} ms")

    time_entries("an entry, through the package", "x = 0", "x = {n}; x")
    time_entries("the same, calling a tool", "x = 0", "abs(-{n})")
    time_entries("the same, holding 200 MB", "held = list(range(5_000_000))", "x = {n}; x")
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(proctor.Session("open")) for _ in range(200)]
        pids = [item.run("import os; x = list(range(100)); os.getpid()").value for item in idle]
        try:
            size = f"{statistics.mean(map(read_private_kb, pids)) / 1024:8.2f} MB"
        except PermissionError:
            size = "skipped: only root may measure them"
        print(f"{'private memory of each of 200 idle sessions':44}{size}")
