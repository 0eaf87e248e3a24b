"""The --data option, and the `files` field of a request."""

import json
import os
import socket

import pytest
from support import list_failures

DATASET_ACCESS_SOURCE = """
    import os, pathlib
    print(open("d.csv").read(), open(pathlib.Path("set/in/x").resolve()).read(), sorted(os.listdir("set")))
    for change in (lambda: open("d.csv", "a").write("!"), lambda: open("set/new", "w"), lambda: os.remove("set/in/x"),
                   lambda: open(os.path.realpath("d.csv") + "/../secret")):
        try:
            change()
            print("changed")
        except OSError:
            pass
"""


@pytest.mark.parametrize("mode", [0o755, 0o700])
def test_dataset_is_read_only(confined_proctor, mode):
    files = {"table.csv": "1,2", "secret": "s", "set/in/x": "x"}
    data_directory = [
        confined_proctor.write_owned(f"mine/{name}", text) for name, text in files.items()
    ][0].parent
    if mode == 0o700 and not confined_proctor.uid:
        os.chown(data_directory, os.geteuid(), -1)
    data_directory.chmod(mode)
    result = confined_proctor.run(
        DATASET_ACCESS_SOURCE, "--data", "mine/table.csv:d.csv", "--data", "mine/set/"
    )
    assert result["stdout"] == "1,2 x ['in']\n", result
    assert "artifacts" not in result and not os.listdir(confined_proctor.temp_directory)
    assert all((data_directory / name).read_text() == text for name, text in files.items())


def test_large_dataset_is_not_copied_or_counted_against_quota(proctor):
    with open(proctor.scratch_directory / "big.bin", "wb") as file:
        file.truncate(1 << 32)
    result = proctor.run(
        "import os; s = os.stat('big.bin'); print(s.st_size, s.st_ino)", "--data", "big.bin"
    )
    assert result["stdout"].split() == [
        str(1 << 32),
        str((proctor.scratch_directory / "big.bin").stat().st_ino),
    ]


def test_dataset_follows_symlinks_and_omits_sockets(namespaced_proctor):
    proctor = namespaced_proctor
    directory = proctor.write("set/a").parent
    (directory / "link").symlink_to(proctor.write("elsewhere", "linked"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(directory / "socket"))
        source = "import os; print(sorted(os.listdir('set')), open('set/link').read()); open('/tmp/t', 'w')"
        result = proctor.run(source, "--policy", "workbench", "--data", "set")
    assert result["passed"] and result["stdout"] == "['a', 'link'] linked\n"


@pytest.mark.parametrize(
    "options, expected_message",
    [(["nothing"], "No such file"), (["a:../b"], "not a valid file name"), (["a", "a"], "duplicate dataset name"),
     (["/"], "expected a regular file"), (["."], "other runs"), (["a:main.py"], "has the same name as the program")],
)  # fmt: skip
def test_invalid_data_option_is_refused(proctor, options, expected_message):
    proctor.write("a")
    completed = proctor("run", proctor.write("main.py"), *(f"--data={item}" for item in options))
    assert completed.returncode > 1 and expected_message in completed.stderr


def test_submission_cannot_replace_dataset_for_tests(proctor):
    proctor.write("d.txt", "real")
    tests = "import solution\ndef test_it(): assert (solution.seen, open('d.txt').read()) == ('real', 'real')"
    source = "import os\nseen = open('d.txt').read(); os.remove('d.txt'); open('d.txt', 'w').write('fake')"
    assert list_failures(proctor.grade_test_files(source, tests, "--data", "d.txt")) == []
    assert (
        "submissions could read it"
        in proctor("grade", "task", "answer.py", "--data", "task").stderr
    )


def test_only_operator_can_configure_server_datasets(services, proctor):
    server = services.start_server("--data", proctor.write("d.txt", "ours"))
    result = server.run(
        "print(open('d.txt').read(), open('sent').read()); open('sent', 'w')",
        files={"sent": "theirs"},
    )
    assert result["stdout"] == "ours theirs\n" and result["error"]["type"] == "PermissionError"
    refused = server.post("/v1/run", {"source": "", "data": [str(proctor.write("other"))]})
    assert refused.status_code == 400 and "only the operator" in refused.text
    assert (
        json.dumps(
            server.run("print(len(open('big').read()))", files={"big": "a" * 20_000_000})["stdout"]
        )
        == '"20000000\\n"'
    )
