"""Times proctor and its peer side by side. Every timed result is also checked."""

import argparse
import json
import os
import random
import site
import tempfile
import time
from pathlib import Path

import workloads
from measure import (
    CORES,
    PROCTOR,
    ROUNDS,
    SOURCE_ROOT,
    BenchmarkContext,
    make_bwrap_command,
    make_peer_command,
    parse_passed,
    print_rate_row,
    print_time_row,
    require,
    run,
    run_batch,
    run_peer,
    time_alternately,
)
from science_bench import benchmark_science
from service_bench import benchmark_package, benchmark_queues, benchmark_service
from session_bench import benchmark_repl, benchmark_sessions


def benchmark_class(
    name: str, directory: Path, peer_programs: list[Path], stdin: bytes, expected_suffix: bytes
) -> None:
    require(
        parse_passed(run_batch(directory / "assignment", directory / "class"))
        == [output.endswith(expected_suffix) for output in run_peer(peer_programs, stdin)],
        name,
    )
    seconds = time_alternately(
        lambda: run_batch(directory / "assignment", directory / "class"),
        lambda: run_peer(peer_programs, stdin),
    )
    print_rate_row(name, len(peer_programs), seconds)


def benchmark_small_programs(context: BenchmarkContext) -> None:
    for name, templates in (
        ("small input/output programs", workloads.PLAIN),
        ("the same, importing the library", workloads.IMPORTING),
    ):
        directory = Path(tempfile.mkdtemp(dir=context.scratch_directory))
        programs = workloads.write_small_class(directory, templates, 1000)
        benchmark_class(name, directory, programs, workloads.INPUT, workloads.OUTPUT)


def benchmark_refactory(context: BenchmarkContext) -> None:
    name = "Refactory question_1, students"
    if not context.corpus.is_dir():
        print(f"{name:44}skipped: there is no corpus at {context.corpus}")
        return
    directory = context.scratch_directory / "question_1"
    programs = workloads.write_refactory(directory, context.corpus)
    # The corpus marks only the submissions that loop before their first wrong answer.
    for grade in map(
        json.loads, run_batch(directory / "assignment", directory / "class").splitlines()
    ):
        if any(test["verdict"].endswith("_limit") for test in grade["tests"]):
            (directory / "class" / grade["submission"]).unlink()
            programs.remove(directory / "peer" / grade["submission"])
    benchmark_class(name, directory, programs, b"", b"\nTrue\n")


def benchmark_humaneval(context: BenchmarkContext) -> None:
    name = "HumanEval samples, through `eval`"
    if not context.corpus.is_dir():
        print(f"{name:44}skipped: there is no corpus at {context.corpus}")
        return
    programs = workloads.write_humaneval(context.scratch_directory / "humaneval", context.corpus)
    files = [str(context.corpus / f"humaneval-{part}.jsonl.gz") for part in ("problems", "samples")]
    proctor_side = [PROCTOR, "eval", "--json", *files]
    require(
        parse_passed(run(proctor_side))
        == [out.endswith(b"\nTrue\n") for out in run_peer(programs)],
        name,
    )
    print_rate_row(
        name, len(programs), time_alternately(lambda: run(proctor_side), lambda: run_peer(programs))
    )


def benchmark_test_files(context: BenchmarkContext) -> None:
    for style, count in (
        ("bare asserts", 400),
        ("unittest", 400),
        ("objects", 200),
        ("pytest", 100),
    ):
        directory = Path(tempfile.mkdtemp(dir=context.scratch_directory))
        programs = workloads.write_tested_class(directory, style, count)
        if style == "pytest":
            packages = f"import sys; sys.path += {site.getsitepackages()}\n"
            for program in programs:
                program.write_text(packages + program.read_text())
        benchmark_class(f"students with ten tests: {style}", directory, programs, b"", b"\nTrue\n")


def grade_download(directory: Path) -> list[bool]:
    out = Path(tempfile.mkdtemp(dir=directory))
    run(
        [
            PROCTOR,
            "batch",
            f"{directory}/assignment",
            f"{directory}/submissions.zip",
            "--out",
            str(out),
        ]
    )
    return parse_passed((out / "results.jsonl").read_bytes())


def benchmark_download(context: BenchmarkContext, style: str) -> None:
    small, large = (Path(tempfile.mkdtemp(dir=context.scratch_directory)) for _ in range(2))
    programs = workloads.write_download(small, style, 400)
    workloads.write_download(large, style, 4000)
    cases = [(" ".join(map(str, ns)) + "\n", f"{total}\n") for ns, total in workloads.SUMS]
    cases = cases if style == "input/output" else [("", "\nTrue\n")]

    def grade_with_peer() -> list[bool]:
        case_results = [
            [output == expected.encode() for output in run_peer(programs, stdin.encode())]
            for stdin, expected in cases
        ]
        return [all(student) for student in zip(*case_results, strict=True)]

    name = f"400 students, zip to report: {style}"
    require(grade_download(small) == grade_with_peer(), name)
    print_time_row(name, time_alternately(lambda: grade_download(small), grade_with_peer))
    large_seconds, small_seconds = time_alternately(
        lambda: grade_download(large), lambda: grade_download(small)
    )
    print(
        f"{'4,000 students, and as a multiple of 400':44}{large_seconds * 1000:8.1f} ms{large_seconds / small_seconds:19.1f}x"
    )


def benchmark_downloads(context: BenchmarkContext) -> None:
    benchmark_download(context, "unittest")
    benchmark_download(context, "input/output")


def benchmark_rpc(context: BenchmarkContext) -> None:
    (tests := context.scratch_directory / "test_timed.py").write_text(workloads.TIMED)
    (answer := context.scratch_directory / "search.py").write_text(workloads.SEARCH)
    command = [PROCTOR, "grade", "--json", str(tests), str(answer)]
    rounds = [json.loads(run(command))["tests"] for _ in range(ROUNDS)]
    small, large = (
        sorted(float(results[index]["message"]) for results in rounds)[ROUNDS // 2]
        for index in range(2)
    )
    print(f"{'a small call from a sealed test':44}{small * 1e6:8.1f} µs")
    print(f"{'1,000 calls with the same 100,000-item list':44}{large * 1e6:8.1f} ms")


def benchmark_program(
    context: BenchmarkContext, name: str, source: str, stdin: bytes | Path, repeats: int = 1
) -> None:
    program = context.scratch_directory / "program.py"
    program.write_text(source)
    proctor_side = [
        PROCTOR,
        "run",
        "--time",
        "60s",
        "--output-limit",
        "256M",
        "--memory",
        "1G",
        str(program),
    ]
    require(run(proctor_side, stdin) == run(make_peer_command(program), stdin) != b"", name)
    seconds = time_alternately(
        lambda: [run(proctor_side, stdin) for _ in range(repeats)],
        lambda: [run(make_peer_command(program), stdin) for _ in range(repeats)],
    )
    print_time_row(name, (seconds[0] / repeats, seconds[1] / repeats))


def benchmark_single_runs(context: BenchmarkContext) -> None:
    benchmark_program(context, "one `proctor run`, from cold", "print(1)\n", b"", repeats=30)
    benchmark_program(context, "a CPU-bound program", workloads.CPU_BOUND, b"")
    benchmark_program(
        context, "a 200 KB source", workloads.make_long_source(200_000), b"", repeats=3
    )
    lines = b"".join(b"%099d\n" % random.getrandbits(64) for _ in range(500_000))
    benchmark_program(context, "50 MB in and out, through pipes", workloads.COPY, lines)
    (stored := context.scratch_directory / "lines.txt").write_bytes(lines)
    benchmark_program(context, "the same, from a file", workloads.COPY, stored)


def benchmark_other_commands(context: BenchmarkContext) -> None:
    repeats = 30
    proctor_side, peer_side = [PROCTOR, "exec", "--", "echo"], [*make_bwrap_command(), "echo"]
    require(run(proctor_side) == run(peer_side) == b"\n", "exec")
    seconds = time_alternately(
        lambda: [run(proctor_side) for _ in range(repeats)],
        lambda: [run(peer_side) for _ in range(repeats)],
    )
    print_time_row(
        "one `proctor exec`, against bubblewrap alone", (seconds[0] / repeats, seconds[1] / repeats)
    )

    files = workloads.write_small_class(
        context.scratch_directory / "screened", workloads.IMPORTING, 1000
    )
    started = time.perf_counter()
    screenings = run([PROCTOR, "screen", "--json", *map(str, files)])
    elapsed = time.perf_counter() - started
    require(parse_passed(screenings) == [True] * len(files), "screen")
    print(f"{'`screen`, small files':44}{len(files) / elapsed:9.0f}/s")


def time_grade(
    context: BenchmarkContext, name: str, cases: list[dict[str, str]], source: str
) -> None:
    directory = Path(tempfile.mkdtemp(dir=context.scratch_directory))
    workloads.write_assignment(directory, {"cases": cases})
    (directory / "answer.py").write_text(source)
    started = time.perf_counter()
    grade = run(
        [PROCTOR, "grade", "--json", str(directory / "assignment"), str(directory / "answer.py")]
    )
    seconds = time.perf_counter() - started
    require(parse_passed(grade) == [True], name)
    print(f"{name:44}{seconds * 1000:8.1f} ms")


def benchmark_large_grades(context: BenchmarkContext) -> None:
    calls = [{"call": f"double({n})", "expect": str(2 * n)} for n in range(1000)]
    time_grade(context, "`grade` with 1,000 call cases", calls, "def double(n): return 2 * n\n")
    streams = [{"stdin": str(n), "stdout": str(2 * n)} for n in range(1000)]
    time_grade(
        context, "`grade` with 1,000 input/output cases", streams, "print(2 * int(input()))\n"
    )
    million = [{"call": "numbers()", "expect": "list(range(10**6))"}]
    source = "def numbers(): return list(range(10**6))\n"
    time_grade(context, "`grade` with a million-item result", million, source)


def benchmark_large_class(context: BenchmarkContext) -> None:
    directory, count = context.scratch_directory / "large", 100_000
    workloads.write_small_class(directory, workloads.PLAIN, count)
    started = time.perf_counter()
    grades = run_batch(directory / "assignment", directory / "class")
    seconds = time.perf_counter() - started
    require(parse_passed(grades) == [True] * count, "a large class")
    print(f"{'100,000 small submissions':44}{count / seconds:9.0f}/s")


def main() -> None:
    benchmarks = [
        benchmark_small_programs,
        benchmark_refactory,
        benchmark_humaneval,
        benchmark_test_files,
        benchmark_downloads,
        benchmark_rpc,
        benchmark_service,
        benchmark_queues,
        benchmark_package,
        benchmark_repl,
        benchmark_sessions,
        benchmark_science,
        benchmark_single_runs,
        benchmark_other_commands,
        benchmark_large_grades,
        benchmark_large_class,
    ]
    parts = {function.__name__.removeprefix("benchmark_"): function for function in benchmarks}
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    selected = parser.parse_args().parts or list(parts)
    if unknown := [name for name in selected if name not in parts]:
        parser.error(f"there is no part named {unknown[0]}")
    corpus = Path(os.environ.get("PROCTOR_CORPUS", SOURCE_ROOT.parent / "shared/corpus"))
    print(f"{f'{CORES} cores, median of {ROUNDS}':44}{'proctor':>11}{'peer':>11}{'ratio':>9}")
    with tempfile.TemporaryDirectory() as scratch_directory:
        for name in selected:
            parts[name](BenchmarkContext(Path(scratch_directory), corpus))


if __name__ == "__main__":
    main()
