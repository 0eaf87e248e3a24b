"""Shared benchmark helpers: running the peer, alternating measurements and printing rows."""

import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE_ROOT = Path(__file__).resolve().parents[2]
PROCTOR = str(Path(os.environ.get("PROCTOR_BUILD", SOURCE_ROOT / "build")).resolve() / "proctor")
CORES = len(os.sched_getaffinity(0))
BWRAP = shutil.which("bwrap") or "bwrap"
ROUNDS = 3


@dataclass
class BenchmarkContext:
    scratch_directory: Path
    corpus: Path


def import_client_package() -> Any:
    sys.path.insert(0, str(SOURCE_ROOT / "src/client"))
    os.environ["PROCTOR_BIN"] = PROCTOR
    os.environ.pop("PROCTOR_URL", None)
    return importlib.import_module("proctor")


def make_bwrap_command() -> list[str]:
    return [
        BWRAP,
        *("--unshare-all", "--die-with-parent", "--ro-bind", "/usr", "/usr"),
        *("--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64"),
    ]


def make_peer_command(program: Path) -> list[str]:
    """Returns the command that runs `program` in a new interpreter under bubblewrap."""
    return [
        *make_bwrap_command(),
        "--ro-bind",
        str(program),
        "/main.py",
        sys.executable,
        "-IS",
        "/main.py",
    ]


def run(command: Sequence[str], stdin: bytes | Path = b"") -> bytes:
    if isinstance(stdin, Path):
        with stdin.open("rb") as file:
            return subprocess.run(command, stdin=file, capture_output=True, check=False).stdout
    return subprocess.run(command, input=stdin, capture_output=True, check=False).stdout


def run_peer(programs: Sequence[Path], stdin: bytes = b"") -> list[bytes]:
    """Runs `programs` in the peer, two per core as proctor does, and returns their outputs."""
    with ThreadPoolExecutor(2 * CORES) as pool:
        return list(pool.map(lambda program: run(make_peer_command(program), stdin), programs))


def run_batch(assignment: Path, submissions: Path) -> bytes:
    return run([PROCTOR, "batch", "--json", str(assignment), str(submissions)])


def parse_passed(lines: bytes) -> list[bool]:
    return [json.loads(line)["passed"] for line in lines.splitlines()]


def compute_medians(rounds: Sequence[Sequence[float]]) -> list[float]:
    """Returns the median of each column of `rounds`."""
    return [statistics.median(values) for values in zip(*rounds, strict=True)]


def time_alternately(
    proctor_side: Callable[[], object], peer_side: Callable[[], object]
) -> tuple[float, float]:
    """Returns the median seconds of both functions. Alternates them, so that noise affects both."""
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(ROUNDS):
        for side, work in zip(seconds, (proctor_side, peer_side), strict=True):
            started = time.perf_counter()
            work()
            side.append(time.perf_counter() - started)
    return sorted(seconds[0])[ROUNDS // 2], sorted(seconds[1])[ROUNDS // 2]


def require(condition: bool, description: str) -> None:
    if not condition:
        sys.exit(f"bench: wrong result in {description}")


def print_rate_row(name: str, count: int, seconds: tuple[float, float]) -> None:
    proctor_side, peer_side = seconds
    print(
        f"{name:44}{count / proctor_side:9.0f}/s{count / peer_side:9.0f}/s{peer_side / proctor_side:8.1f}x"
    )


def print_time_row(name: str, seconds: tuple[float, float]) -> None:
    proctor_side, peer_side = seconds
    print(
        f"{name:44}{proctor_side * 1000:8.1f} ms{peer_side * 1000:8.1f} ms{peer_side / proctor_side:8.2f}x"
    )
