"""Times `proctor serve` under wrk, its queues, and the Python package."""

import contextlib
import http.client
import json
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import workloads
from measure import (
    PROCTOR,
    ROUNDS,
    BenchmarkContext,
    compute_medians,
    import_client_package,
    make_peer_command,
    print_rate_row,
    print_time_row,
    require,
    run,
    run_peer,
)

SECONDS = 3

# Every request sends a unique program, and every response is checked.
LUA = """
local bodies, sent, threads = {{{bodies}}}, 0, {{}}
wrong = 0
function setup(thread) threads[#threads + 1] = thread end
function request()
  sent = sent + 1
  local body = bodies[sent % #bodies + 1]:gsub("NAME", "name_" .. os.time() .. "_" .. sent)
  return wrk.format("POST", nil, {{["Content-Type"] = "application/json"}}, body)
end
function response(status, headers, body)
  if status >= 300 or not body:find([==[{expected}]==], 1, true) then wrong = wrong + 1 end
end
function done(summary, latency)
  local errors = summary.errors
  print("figures", summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e6,
    threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout)
end
"""

INPUT, OUTPUT = workloads.INPUT.decode(), json.dumps(workloads.OUTPUT.decode())
CASES = [{"call": f"evens({numbers})", "expect": str(total)} for numbers, total in workloads.SUMS]
RUNS = [{"source": source, "stdin": INPUT} for source in workloads.PLAIN]
SUBMISSIONS = [{"source_code": run["source"], "stdin": INPUT, "language_id": 71} for run in RUNS]
GRADES = [{"source": workloads.EVENS, "assignment": {"cases": CASES}}]


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    scratch_directory: Path

    def generate_load(
        self, route: str, bodies: list[Any], expected: str, connections: int, seconds: int = SECONDS
    ) -> tuple[float, float]:
        """Loads `route` with wrk. Returns requests per second and the median latency in seconds."""
        texts = ", ".join(f"[==[{json.dumps(body)}]==]" for body in bodies)
        (script := self.scratch_directory / "load.lua").write_text(
            LUA.format(bodies=texts, expected=expected)
        )
        options = [
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout",
            "10s",
            "-s",
            str(script),
        ]
        report = run(["wrk", *options, f"http://127.0.0.1:{self.port}{route}"]).decode()
        rate, latency, errors = map(float, report.partition("figures")[2].split())
        require(errors == 0, route)
        return rate, latency

    def get_metric(self, name: str) -> float:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/metrics")
            found = re.search(
                rf"^{re.escape(name)} (\S+)$", connection.getresponse().read().decode(), re.M
            )
        return float(found[1]) if found else 0

    def read_resident_kb(self) -> int:
        return int(
            Path(f"/proc/{self.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]
        )


@contextlib.contextmanager
def start_process(
    command: list[str], log: Path, ready_message: str
) -> Iterator[subprocess.Popen[bytes]]:
    with open(log, "wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            while ready_message not in log.read_text():
                require(process.poll() is None, f"starting {command[0]}")
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def start_server(context: BenchmarkContext, store: str = "") -> Iterator[Server]:
    directory = Path(tempfile.mkdtemp(dir=context.scratch_directory))
    options = [
        "--listen",
        "127.0.0.1:0",
        "--store",
        store or f"{directory}/jobs",
        "--queue-limit",
        "1000000",
    ]
    with start_process([PROCTOR, "serve", *options], directory / "log", "listening") as process:
        yield Server(
            process, int((directory / "log").read_text().split()[3].rpartition(":")[2]), directory
        )


def measure_seconds(work: Callable[[], object]) -> float:
    started_at = time.perf_counter()
    work()
    return time.perf_counter() - started_at


def benchmark_service(context: BenchmarkContext) -> None:
    programs = workloads.write_small_class(
        Path(tempfile.mkdtemp(dir=context.scratch_directory)), workloads.PLAIN, 400
    )
    rounds = []
    with start_server(context) as server:
        for _ in range(ROUNDS):
            single_latencies = [
                measure_seconds(lambda: run(make_peer_command(programs[0]), workloads.INPUT))
                for _ in range(50)
            ]
            rounds.append(
                [
                    measure_seconds(lambda: run_peer(programs, workloads.INPUT)) / len(programs),
                    1 / server.generate_load("/v1/run", RUNS, OUTPUT, 16)[0],
                    1 / server.generate_load("/submissions?wait=true", SUBMISSIONS, OUTPUT, 16)[0],
                    statistics.median(single_latencies),
                    server.generate_load("/v1/run", RUNS, OUTPUT, 1)[1],
                    server.generate_load("/v1/grade", GRADES, '"score": 10,', 16)[0],
                ]
            )
        peer, proctor_side, judge0, peer_latency, proctor_latency, grades = compute_medians(rounds)
        print_rate_row("POST /v1/run", 1, (proctor_side, peer))
        print_rate_row("Judge0's POST /submissions?wait=true", 1, (judge0, peer))
        print_time_row("a lone POST /v1/run", (proctor_latency, peer_latency))
        print(f"{'POST /v1/grade, with ten call cases':44}{grades:9.0f}/s")
    with start_server(context) as server:
        with ThreadPoolExecutor() as threads:
            loading = threads.submit(server.generate_load, "/v1/run", RUNS, OUTPUT, 200, 32)
            sizes = []
            for _ in range(3):
                time.sleep(10)
                sizes.append(str(server.read_resident_kb()))
        name = "200 connections; kB after 10, 20 and 30 s"
        print(f"{name:44}{loading.result()[0]:9.0f}/s  {', '.join(sizes)}")


def time_queue(context: BenchmarkContext, name: str, store: str) -> None:
    """Prints the throughput of `store`, from the first request to the last result."""
    with start_server(context, store) as server:
        started_at = time.perf_counter()
        server.generate_load("/v1/run?wait=false", RUNS, '"queued"', 4)
        accepted = server.get_metric('proctor_http_responses_total{status="202"}')
        while server.get_metric('proctor_jobs_total{kind="run",verdict="pass"}') < accepted:
            require(time.perf_counter() - started_at < 300, name)
            time.sleep(0.05)
        rate = accepted / (time.perf_counter() - started_at)
        print(f"{name:44}{rate:9.0f}/s")


def benchmark_queues(context: BenchmarkContext) -> None:
    time_queue(context, "queued runs, in SQLite", "")
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = str(reserved.getsockname()[1])
    redis = [
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        port,
        "--dir",
        str(context.scratch_directory),
        "--save",
        "",
    ]
    redis += ["--appendonly", "yes", "--appendfsync", "always"]
    with start_process(redis, context.scratch_directory / "redis.log", "Ready to accept"):
        time_queue(context, "queued runs, in Redis on the same cores", f"redis://127.0.0.1:{port}")


def benchmark_package(context: BenchmarkContext) -> None:
    """Compares proctor.run() with the same request written directly to `serve --stdio`."""
    proctor = import_client_package()

    line = json.dumps({"op": "run", "source": "print(1)"}).encode() + b"\n"
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [PROCTOR, "serve", "--stdio", "--quiet"], stdin=pipe, stdout=pipe
    ) as bare:

        def call_stdio() -> None:
            assert bare.stdin and bare.stdout
            os.write(bare.stdin.fileno(), line)
            require(b'"pass"' in bare.stdout.readline(), "--stdio")

        def call_package() -> None:
            require(proctor.run("print(1)").stdout == "1\n", "the package")

        pairs = [(measure_seconds(call_package), measure_seconds(call_stdio)) for _ in range(1000)]
    package_seconds, stdio_seconds = compute_medians(pairs)
    print(
        f"{'proctor.run(), and what the package adds':44}{package_seconds * 1000:8.2f} ms{(package_seconds - stdio_seconds) * 1000:8.2f} ms"
    )
