"""Helpers that run the built proctor as a user would, on files that the test creates."""

import csv
import io
import json
import os
import subprocess
import sys
import textwrap
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

SOURCE_ROOT = Path(__file__).resolve().parents[2]
CORPUS = Path(os.environ.get("PROCTOR_CORPUS", SOURCE_ROOT.parent / "shared/corpus"))
PYTHON = sys.executable
IS_ROOT = os.geteuid() == 0
NOBODY, ORDINARY_UID = 65534, 54321

# The outer-sandbox options that simulate descendant isolation mode. proctor must detect the mode itself.
TIERS = {
    "both": [],
    "namespaces": ["no-landlock"],
    "landlock": ["no-namespaces"],
    "old-landlock": ["no-namespaces", "landlock-abi=1"],
}


def get_credential_options(uid):
    return {"user": uid, "group": uid, "extra_groups": []} if uid and IS_ROOT else {}


@dataclass
class Proctor:
    bin_directory: Path  # Every user can read this copy of the programs.
    scratch_directory: Path
    tier: str = "both"
    uid: int | None = None
    missing_features: tuple = ()

    @property
    def run_uid(self):
        return self.uid or (NOBODY if IS_ROOT else os.geteuid())

    @property
    def has_namespaces(self):
        return "landlock" not in self.tier

    @property
    def temp_directory(self):
        return self.scratch_directory / "tmp"

    def start(self, *args, env=None, before=(), **options):
        self.temp_directory.mkdir(exist_ok=True)
        self.temp_directory.chmod(0o1777)
        missing_features = [*TIERS[self.tier], *self.missing_features]
        outer = (
            [self.bin_directory / "outer-sandbox", *missing_features, "--"]
            if missing_features
            else []
        )
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [*before, *outer, self.bin_directory / "proctor", *map(str, args)],
            env={"PATH": os.environ["PATH"], "TMPDIR": str(self.temp_directory), **(env or {})},
            cwd=self.scratch_directory,
            **get_credential_options(self.uid),
            **{**pipes, **options},
        )

    def __call__(self, *args, input="", timeout=300, **options):
        with self.start(*args, **options) as process:
            try:
                data = input.encode() if isinstance(input, str) else input
                out, err = process.communicate(data if process.stdin else None, timeout)
            finally:
                process.kill()
        out, err = ((stream or b"").decode(errors="surrogateescape") for stream in (out, err))
        assert "Sanitizer" not in err, err
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def write(self, name, content=""):
        path = self.scratch_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return path

    def write_owned(self, name, content=""):
        """Writes a file that the sandbox's user owns, so that only confinement can deny access."""
        path = self.write(name, content)
        for owned in (path, path.parent):
            os.chown(owned, self.run_uid, self.run_uid if IS_ROOT else -1)
        return path

    def run(self, source, *options, **extra):
        completed = self("run", "--json", self.write("main.py", source), *options, **extra)
        assert completed.stdout, completed.stderr
        return json.loads(completed.stdout)

    def run_open(self, source, *options, **extra):
        return self.run(source, "--policy", "open", *options, **extra)

    def start_unconfined(self, *args, **options):
        """Starts python3 with `args`, unconfined, as the sandbox's user."""
        working_directory = self.write_owned("plain/.keep").parent
        return subprocess.Popen(
            [PYTHON, "-X", "utf8", *args],
            cwd=working_directory,
            **get_credential_options(self.run_uid),
            **options,
        )

    def run_unconfined(self, source, *args, input=b"", **options):
        path = self.write_owned("plain/main.py", source)
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options.setdefault("env", {"PYTHONHASHSEED": "0", "TZ": "UTC0", "LANG": "C.UTF-8"})
        with self.start_unconfined(path, *map(str, args), **pipes, **options) as process:
            out, err = process.communicate(input, 300)
        return subprocess.CompletedProcess(
            args, process.returncode, out.decode(errors="replace"), err.decode()
        )

    def run_repl_entries(self, entries, *options):
        """Runs `entries` in one REPL session, and returns one result for descendant."""
        text = "".join(textwrap.dedent(entry).strip() + "\n\n" for entry in entries)
        return parse_json_lines(
            self("repl", "--json", *options, input=text, env={"HOME": str(self.scratch_directory)})
        )

    def call_mcp_tools(self, calls, *options):
        """Sends `calls`, a list of (tool name, arguments), to `proctor mcp`."""
        requests = (
            {
                "jsonrpc": "2.0",
                "id": id,
                "method": "tools/call",
                "params": {"name": name, "arguments": arguments},
            }
            for id, (name, arguments) in enumerate(calls)
        )
        return self("mcp", *options, input="\n".join(map(json.dumps, requests)))

    def write_assignment(self, cases, **settings):
        return self.write("task/assignment.yaml", json.dumps({**settings, "cases": cases})).parent

    def grade(self, source, cases, *options, **settings):
        completed = self(
            "grade",
            "--json",
            self.write_assignment(cases, **settings),
            self.write("answer.py", source),
            *options,
        )
        assert completed.stdout, completed.stderr
        return json.loads(completed.stdout)

    def grade_batch(self, sources, cases, *options, **settings):
        for number, source in enumerate(sources):
            self.write(f"class/s{number}.py", source)
        return parse_json_lines(
            self("batch", "--json", self.write_assignment(cases, **settings), "class", *options)
        )

    def write_test_assignment(self, files, **settings):
        """Writes an assignment of test files. A string for `files` is the content of test_it.py."""
        for name, content in ({"test_it.py": files} if isinstance(files, str) else files).items():
            self.write(f"task/{name}", content)
        return self.write("task/assignment.yaml", json.dumps(settings)).parent

    def grade_test_files(self, source, files, /, *options, **settings):
        assignment = self.write_test_assignment(files, **settings)
        (grade,) = parse_json_lines(
            self("grade", "--json", assignment, self.write("answer.py", source), *options)
        )
        return grade

    def batch_test_files(self, sources, files, *options, **settings):
        for number, source in enumerate(sources):
            self.write(f"class/s{number}.py", source)
        return parse_json_lines(
            self(
                "batch", "--json", self.write_test_assignment(files, **settings), "class", *options
            )
        )


def index_tests_by_name(grade):
    return {test["name"]: test for test in grade["tests"]}


def list_failures(grade):
    return [
        (test["name"], test["input"], test["message"])
        for test in grade["tests"]
        if test["verdict"] != "pass"
    ]


def parse_json_lines(completed):
    assert completed.stdout, completed.stderr
    return [json.loads(line) for line in completed.stdout.splitlines()]


def list_verdicts(grade):
    return [test["verdict"] for test in grade["tests"]]


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition is still false after {timeout_s} s"
        time.sleep(0.01)
    return value


def read_process_stat(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except OSError:
        return None


def is_alive(pid):
    return (read_process_stat(pid) or "Z")[0] != "Z"


def list_children(pid):
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return sorted(other for other in pids if (read_process_stat(other) or "  ")[1] == str(pid))


def list_descendants(pid):
    return [
        descendant
        for child in list_children(pid)
        for descendant in (child, *list_descendants(child))
    ]


def read_status_field(pid, name):
    text = Path(f"/proc/{pid}/status").read_text()
    return text.split(f"\n{name}:")[1].split()[0]


def make_zip(files):
    """Returns a zip of `files`. A name ending in "@" is a symlink; one ending in "/" is a directory."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name.removesuffix("@"))
            member.external_attr = (0o120777 if name.endswith("@") else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def make_notebook(*cells):
    notebook_cells = [{"cell_type": "markdown", "source": ["# Homework\n", "def not_code("]}]
    notebook_cells += [
        {"cell_type": "code", "source": cell.splitlines(True), "outputs": []} for cell in cells
    ]
    return json.dumps({"cells": notebook_cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def read_csv(path, **options):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, **options))


def index_grades_by_student(completed):
    return {grade["student"]: grade for grade in parse_json_lines(completed)}


EVENS = "def sum_even(numbers):\n    return sum(n for n in numbers if n % 2 == 0)\n"
ALL_NUMBERS = "def sum_even(numbers):\n    return sum(numbers)\n"
EVENS_CASES = [
    {"call": "sum_even([1, 2, 3, 4])", "expect": "6"},
    {"call": "sum_even([2])", "expect": "2"},
]


# Development mode logs every asyncio callback that takes over 100 ms, which depends on system load.
PRELUDE = f"""
import asyncio, logging, os, proctor, pytest
logging.getLogger("asyncio").addFilter(lambda record: record.msg != "Executing %s took %.3f seconds")
EVENS = {EVENS!r}
CASES = {EVENS_CASES!r}
"""


def run_script(proctor, script, **env):
    env = {"PYTHONPATH": str(SOURCE_ROOT / "src/client"), "PYTHONDONTWRITEBYTECODE": "1", **env}
    completed = subprocess.run(
        [PYTHON, "-X", "dev", "-Wignore:This process", "-c", PRELUDE + textwrap.dedent(script)],
        env={"PATH": f"{proctor.bin_directory}:{os.environ['PATH']}", **env},
        cwd=proctor.scratch_directory,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert (completed.returncode, completed.stderr) == (0, ""), completed.stderr
    return completed.stdout
