"""What a run may take from the host, and what happens when the host cannot supply it."""

import subprocess
from dataclasses import replace

import pytest
from support import IS_ROOT, list_verdicts, parse_json_lines

WRITER = """
    import errno
    def write(size):
        with open('output', 'w') as file: return file.write('x' * size)
    def write_quietly(size):
        try: return write(size)
        except OSError: return 0
    def forge_error(): raise OSError(errno.ENOSPC, 'No space left on device')
"""


def grade_with_small_disk(proctor, disk_size, calls, **settings):
    """Grades WRITER without namespaces, with a private tmpfs of `disk_size` as TMPDIR."""
    if not IS_ROOT or subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("mounting a tmpfs requires root")
    mount = f'mount -t tmpfs -o size={disk_size} tmpfs "$TMPDIR" && exec "$@"'
    cases = [{"call": call, "expect": expected} for call, expected in calls.items()]
    completed = replace(proctor, tier="landlock")(
        "grade",
        "--json",
        proctor.write_assignment(cases, **settings),
        proctor.write("answer.py", WRITER),
        before=["unshare", "-m", "sh", "-c", mount, "sh"],
    )
    return parse_json_lines(completed)[0]


@pytest.mark.parametrize("function", ["write", "write_quietly"])
def test_full_host_disk_is_internal_error(proctor, function):
    grade = grade_with_small_disk(proctor, "512k", {f"{function}(10**6)": "10**6"})
    assert (grade["verdict"], grade["score"]) == ("internal_error", None)
    assert "set TMPDIR" in grade["message"]


def test_small_host_disk_does_not_hide_other_verdicts(proctor):
    grade = grade_with_small_disk(proctor, "512k", {"write(10)": "10", "write(11)": "10"})
    assert list_verdicts(grade) == ["pass", "wrong_answer"]


@pytest.mark.parametrize("call", ["forge_error()", "write(2 * 10**6)"])
def test_submission_cannot_blame_host_that_has_its_quota(proctor, call):
    grade = grade_with_small_disk(proctor, "8m", {call: "0"}, limits={"disk": "1M"})
    assert grade["verdict"] == "file_limit"


def test_test_runner_memory_is_twice_the_limit(proctor):
    cases = [
        {"call": f"len(b'x' * (f() * {size} << 20)) > 0", "expect": "True"} for size in (400, 700)
    ]
    assert list_verdicts(proctor.grade("f = lambda: 1", cases)) == ["pass", "memory_limit"]
