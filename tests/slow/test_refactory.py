"""Three Refactory classes, including their infinite loops, against known verdicts."""

import json
import os
import shutil
import subprocess

import pytest
from support import CORPUS, PYTHON, parse_json_lines, read_status_field

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason=f"there is no corpus at {CORPUS}")

QUESTIONS = ["question_1", "question_3", "question_5"]
BUSY = "import time\nend = time.monotonic() + 1800\nwhile time.monotonic() < end: pass"


@pytest.fixture
def corpus_directory(proctor):
    subprocess.run([PYTHON, CORPUS / "unpack", proctor.scratch_directory], check=True)
    return proctor.scratch_directory


@pytest.mark.parametrize(("jobs", "busy_loops"), [(1, 0), (8, 0), (8, 8)])
def test_refactory_verdicts_match_expected(proctor, corpus_directory, jobs, busy_loops):
    competing_processes = [subprocess.Popen([PYTHON, "-c", BUSY]) for _ in range(busy_loops)]
    try:
        for question_directory in (corpus_directory / question for question in QUESTIONS):
            completed = proctor(
                "batch",
                "--json",
                "--jobs",
                jobs,
                question_directory / "assignment",
                question_directory / "class",
                timeout=1800,
            )
            list_verdicts = {
                grade["submission"]: grade["passed"] for grade in parse_json_lines(completed)
            }
            assert (completed.returncode, list_verdicts) == (
                0,
                json.loads((question_directory / "expected.json").read_text()),
            )
    finally:
        for competing_process in competing_processes:
            competing_process.kill()
            competing_process.wait()


def test_host_memory_is_bounded_for_large_class(proctor, corpus_directory, record_property):
    """21 copies of question_1 are more than ten times the three classes together."""
    question_directory, large = corpus_directory / "question_1", corpus_directory / "large"
    large.mkdir()
    for copy in range(21):
        for name in os.listdir(question_directory / "class"):
            shutil.copy(question_directory / "class" / name, large / f"{copy}-{name}")
    command = ["batch", "--json", "--time", "100ms", question_directory / "assignment", large]
    with proctor.start(*command) as host:
        for count, _ in enumerate(host.stdout, 1):
            if (
                count == 28000
            ):  # The remaining output exceeds the pipe buffer, so the host is still running.
                peak_kb = int(read_status_field(host.pid, "VmHWM"))
    record_property("peak_kb", peak_kb)
    assert (host.returncode, count) == (0, 21 * 1346) and peak_kb < 50 * 1024
