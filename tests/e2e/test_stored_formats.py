"""Every stored format opens at version 1.

Commit 515b050 wrote the files in stored_v1, on CPython 3.11. Never regenerate them with a later build.
redis.json maps each Redis key to its DUMP in hexadecimal, and job_ids.json names the jobs of both stores.
"""

import json
import re
import shutil
import sqlite3
import struct
import subprocess
import sys
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from support import index_grades_by_student, list_verdicts, wait_until
from test_saved_sessions import CHECKS

STORED = Path(__file__).with_name("stored_v1")
STATE_DIRECTORY = ".local/state/proctor"


def read_json(name):
    return json.loads((STORED / name).read_text())


def install_file(proctor, name, directory):
    return proctor.write(f"{directory}/{name}", (STORED / name).read_bytes())


def restore_sqlite_store(proctor):
    path = install_file(proctor, "jobs.sqlite", ".")
    # Results expire, so the finished jobs are given the current time.
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE jobs SET finished = ? WHERE finished", [int(time.time() * 1000)])
    return path


def restore_redis_store(services):
    redis = services.start_redis()
    for key, dump in read_json("redis.json").items():
        command = [*redis.client_command, "-x", "RESTORE", key, "0"]
        assert subprocess.check_output(command, input=bytes.fromhex(dump)) == b"OK\n"
    return redis.url


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_version_1_job_store_returns_results_and_runs_queued_jobs(proctor, services, kind):
    store = restore_sqlite_store(proctor) if kind == "sqlite" else restore_redis_store(services)
    ids = read_json("job_ids.json")[kind]
    server = services.start_server("--store", store)

    assert server.wait_for_result(ids["finished_run"])["stdout"] == "old\n"
    assert server.get(f"/v1/jobs/{ids['finished_run']}/artifacts/a.txt").content == b"artifact"
    request = {"source": "print('old')\nopen('a.txt', 'w').write('artifact')"}
    assert server.enqueue(request, headers={"Idempotency-Key": "key"}) == ids["finished_run"]

    assert server.wait_for_result(ids["queued_run"])["stdout"] == "in file\n"
    assert server.wait_for_result(ids["queued_over_limit"])["verdict"] == "memory_limit"
    assert server.wait_for_result(ids["queued_named_grade"])["score"] == 4
    inline_grade = server.wait_for_result(ids["queued_inline_grade"])
    assert list_verdicts(inline_grade) == ["wrong_answer", "pass"]

    def get_submission(name):
        return server.get(f"/submissions/{ids[name]}?fields=stdout,source_code").json()

    assert get_submission("finished_judge0") == {"stdout": "2\n", "source_code": "print(2)"}
    assert wait_until(lambda: get_submission("queued_judge0")["stdout"]) == "3\n"


@pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="the stored dataclass contains CPython 3.11 bytecode"
)
def test_version_1_session_restores_functions_classes_and_enums(proctor):
    path = install_file(proctor, "work.session", f"{STATE_DIRECTORY}/sessions")
    assert b"_proctor.restoring" in path.read_bytes()
    checks = {
        **CHECKS,
        "Access.READ in access, Movie.__required_keys__": "(True, frozenset({'title'}))",
    }
    # The second run opens the file that the first one saved in the current format.
    for entries in {"unrelated = 1; 0": "0"}, checks:
        completed = proctor(
            "repl",
            "--session",
            "work",
            input="\n".join(entries),
            env={"HOME": str(proctor.scratch_directory)},
        )
        assert (completed.stdout.splitlines(), completed.stderr) == (list(entries.values()), "")


def test_version_1_history_is_recalled(proctor):
    from terminal import Terminal

    install_file(proctor, "history.jsonl", STATE_DIRECTORY)
    with closing(Terminal(proctor, "repl")) as terminal:
        terminal.send_keys("\033[A", ">>> 'é' * 2")
        terminal.send_keys("\033[A", ">>> for n in 1, 2:", "    print(n)")


@pytest.fixture
def batch_command(proctor):
    """Installs the stored assignment, policy and submissions, and returns the command that grades them."""
    shutil.copytree(STORED / "assignments/evens", proctor.scratch_directory / "evens")
    for name, source in read_json("submissions.json").items():
        proctor.write(f"class/{name}", source)
    return "batch", "evens", "class"


def read_stored_grades():
    grades = map(json.loads, (STORED / "results.jsonl").read_text().splitlines())
    return {grade["student"]: grade for grade in grades}


def test_version_1_assignment_policy_and_results_give_same_scores(proctor, batch_command):
    grades = index_grades_by_student(proctor(*batch_command, "--json"))
    for student, stored_grade in read_stored_grades().items():
        assert list_verdicts(grades[student]) == list_verdicts(stored_grade)
        for key in "score", "verdict", "assignment_hash":
            assert grades[student][key] == stored_grade[key]
    against = "--against", STORED / "results.jsonl"
    assert "No score changed" in proctor(*batch_command, *against).stdout
    proctor.write("class/wrong.py", read_json("submissions.json")["correct.py"])
    assert re.search(r"wrong +1 +-> +4", proctor(*batch_command, *against).stdout)


JOURNAL_KEY = re.compile(rb"[0-9a-f]{64}")


def replace_journal_keys(journal, keys):
    """Returns `journal` with `keys` as the keys of its records, and with matching checksums."""
    output = b""
    for key in keys:
        (size,) = struct.unpack_from("q", journal)
        record, journal = JOURNAL_KEY.sub(key, journal[8 : 8 + size], 1), journal[8 + size + 9 :]
        output += struct.pack("q", size) + record + b"\0" + struct.pack("q", zlib.crc32(record, 1))
    assert journal == b""
    return output


def test_version_1_journal_records_are_resumed(proctor, batch_command):
    """A record's key includes the versions of proctor and Python, so the test uses this build's keys."""
    journal = proctor.scratch_directory / "out/batch.journal"
    command = *batch_command, "--out", "out"
    blocking_submission = proctor.write("class/z.py", "import time\ntime.sleep(50)")
    with proctor.start(*command, "--jobs", 1) as process:
        wait_until(lambda: journal.exists() and len(JOURNAL_KEY.findall(journal.read_bytes())) == 5)
        process.kill()
    blocking_submission.unlink()
    keys = JOURNAL_KEY.findall(journal.read_bytes())
    journal.write_bytes(replace_journal_keys((STORED / "batch.journal").read_bytes(), keys))
    grades = index_grades_by_student(proctor(*command, "--json"))
    for student, stored_grade in read_stored_grades().items():
        assert (grades[student]["score"], grades[student]["tests"]) == (
            stored_grade["score"],
            stored_grade["tests"],
        )
