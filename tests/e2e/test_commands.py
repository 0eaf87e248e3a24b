"""The command line: input files, output, exit statuses and invalid input."""

import json
import os
import pty
import signal

import pytest
from support import SOURCE_ROOT, list_verdicts, parse_json_lines

ECHO = "print(input())"
COMMANDS = ["run", "screen", "grade", "batch", "exec", "policy", "doctor"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_refuses_unknown_options(proctor, command):
    assert f"proctor {command}" in proctor("--help").stdout
    assert "--json" in proctor(command, "--help").stdout
    refused = proctor(command, "--nonsense")
    assert (
        refused.returncode == (125 if command == "exec" else 2) and "--nonsense" in refused.stderr
    )


def test_run_forwards_streams_and_arguments(proctor):
    program = proctor.write(
        "é x.py", "import sys\nprint(input(), sys.argv)\nprint('e', file=sys.stderr)"
    )
    completed = proctor("run", program, "--", "--json", "ü", input="in\n")
    assert (completed.returncode, completed.stdout, completed.stderr) == (
        0,
        "in ['é x.py', '--json', 'ü']\n",
        "e\n",
    )
    assert proctor("run", "-", input="print(2)").stdout == "2\n"
    with open(proctor.write("input", "from a file\n")) as file:
        assert proctor("run", proctor.write("a.py", ECHO), stdin=file).stdout == "from a file\n"


def test_run_exits_silently_when_stdout_is_closed(proctor):
    with proctor.start("run", proctor.write("a.py", "for n in range(10**6): print(n)")) as host:
        assert host.stdout.readline() == b"0\n"
        host.stdout.close()
        assert (host.wait(20), host.stderr.read()) == (-signal.SIGPIPE, b"")


def test_run_prints_failure_reason(proctor):
    completed = proctor("run", proctor.write("a.py", "x = 1\nimport socket"))
    assert completed.returncode == 1 and completed.stdout == ""
    assert (
        "a.py:2:1: importing 'socket' is not allowed" in completed.stderr
        and "policy show" in completed.stderr
    )


def test_screen_reports_every_file_in_order(proctor):
    files = [
        proctor.write(f"{n}.py", source)
        for n, source in enumerate(["print(1)", "import socket", "("])
    ]
    completed = proctor("screen", "--json", *files, "missing.py")
    assert [line["verdict"] for line in parse_json_lines(completed)] == [
        "pass",
        "policy_violation",
        "syntax_error",
        "no_submission",
    ]
    assert [
        completed.returncode,
        proctor("screen", *files).returncode,
        proctor("screen", files[0]).returncode,
    ] == [2, 1, 0]


def test_policy_list_and_show_print_policies(proctor):
    assert [line.split()[0] for line in proctor("policy", "list").stdout.splitlines()] == [
        "open",
        "science",
        "standard",
        "strict",
        "workbench",
    ]
    assert "heapq" in proctor("policy", "show", "standard").stdout
    strict = parse_json_lines(proctor("policy", "show", "strict", "--json"))[0]
    assert (strict["limits"]["memory"], strict["views"], strict["imports"]["allow"]) == (
        "128M",
        {},
        ["__future__"],
    )


def test_example_submissions_get_expected_grades(proctor):
    example = SOURCE_ROOT / "examples/evens"
    completed = proctor(
        "batch", "--json", example / "assignment", example / "class", "--out", "graded"
    )
    assert {
        grade["student"]: (grade["verdict"], grade["score"])
        for grade in parse_json_lines(completed)
    } == {
        "always_equal": ("wrong_answer", 0),
        "correct": ("pass", 8),
        "looks_for_answers": ("policy_violation", 0),
        "off_by_one": ("runtime_error", 7),
        "skips_negatives": ("wrong_answer", 7),
        "too_slow": ("time_limit", 6),
    }
    assert (
        completed.returncode == 0
        and (proctor.scratch_directory / "graded/results.jsonl").read_text() == completed.stdout
    )


@pytest.mark.parametrize(
    ("output", "passes"),
    [
        ("a\nb\n", True),
        ("a  \r\nb\n\n\n", True),
        ("a\nb", True),
        ("a\n", False),
        ("a\nb\nc\n", False),
        ("", False),
        (" a\nb\n", False),
        ("a\n\nb\n", False),
        ("A\nb\n", False),
    ],
)
def test_output_is_compared_by_whole_lines(proctor, output, passes):
    assert proctor.grade(f"print({output!r}, end='')", [{"stdout": "a\nb\n"}])["passed"] == passes


@pytest.mark.parametrize("policy", ["standard", "open"])
def test_output_passes_with_or_without_input_prompts(proctor, policy):
    source = "print('é', end=' ')\na = input('Number 1: ')\nprint(a)\nprint(input(2) + input())"
    outputs = ["é 1\n23", "é Number 1: 1\n223", "é 1\n223", "é Number 1: 1\n2", "1\n23"]
    grade = proctor.grade(
        source, [{"stdin": "1\n2\n3", "stdout": out} for out in outputs], policy=policy
    )
    assert list_verdicts(grade) == ["pass"] * 2 + ["wrong_answer"] * 3
    assert grade["tests"][0]["stdout"] == "é Number 1: 1\n223\n"


def test_correct_output_with_nonzero_exit_is_runtime_error(proctor):
    assert list_verdicts(proctor.grade("print(1)\nexit(2)", [{"stdout": "1"}])) == ["runtime_error"]


def test_difference_beyond_excerpt_is_reported(proctor):
    grade = proctor.grade("print('x' * 10**5 + 'y')", [{"stdout": "x" * 10**5 + "z"}])
    assert grade["verdict"] == "wrong_answer" and "xz', but got '...x" in grade["message"]


def test_case_files_honor_points_and_hidden_settings(proctor):
    for name in ("10", "2", "secret/1"):
        proctor.write(f"task/{name}.in", name)
        proctor.write(
            f"task/{name}.{'out' if name == '2' else 'ans'}", name.replace("secret", "other")
        )
    proctor.write(
        "task/assignment.yaml", "tests:\n  '*': {points: 0.1}\n  'secret/*': {hidden: yes}"
    )
    completed = proctor("grade", "--json", "task", proctor.write("a.py", ECHO))
    grade = parse_json_lines(completed)[0]
    assert [(t["name"], t["score"], t["hidden"]) for t in grade["tests"]] == [
        ("2", 0.1, False),
        ("10", 0.1, False),
        ("secret/1", 0, True),
    ]
    assert (grade["score"], grade["max_score"], completed.returncode) == (0.2, 0.3, 1)


def test_bom_crlf_and_uppercase_names_give_same_grade(proctor):
    settings = "title: T\nsetup: |\n  k = 1\ncases:\n  - {call: 'f()', expect: '1'}\n"
    source = "def f(): return k\nif __name__ == '__main__': print(repr(input()))\n"
    files = {"assignment.yaml": settings, "1.in": "a\n", "1.ans": "'a'\n", "solution.py": source}
    grades = []
    for directory in ("clean", "windows"):
        for name, text in files.items():
            if directory == "windows":
                name, text = (
                    name.upper(),
                    "\ufeff" + text.replace("title", "Title").replace("\n", "\r\n"),
                )
            proctor.write(f"{directory}/{name}", text.encode())
        grades += parse_json_lines(proctor("grade", "--json", directory, directory))
    assert grades[0]["passed"] and grades[1]["passed"]
    assert grades[0]["assignment_hash"] == grades[1]["assignment_hash"]


def test_case_files_accept_cr_line_endings(proctor):
    proctor.write("task/1.in", b"a\rb\r")
    proctor.write("task/1.ans", b"b\ra\r")
    assert (
        proctor(
            "grade", "task", proctor.write("a.py", "print(*[input(), input()][::-1], sep='\\n')")
        ).returncode
        == 0
    )


def test_invalid_submission_does_not_affect_rest_of_batch(proctor):
    bad = {
        "binary.py": b"\x7fELF\0",
        "huge.py": b"#" * (2 << 20),
        "essay.docx": b"words",
        "nothing/notes.txt": b"",
        "several/a.py": b"",
        "several/b.py": b"pass",
        "utf16.py": ECHO.encode("utf-16"),
    }
    good = [
        "a.py",
        "folder/main.py",
        "folder/.hidden.py",
        "named/solution.py",
        "named/x.py",
        "z.PY",
    ]
    for name, content in [
        *bad.items(),
        *((name, ECHO) for name in good),
        (".DS_Store", b""),
        ("link/x", b""),
    ]:
        proctor.write(f"class/{name}", content)
    os.mkfifo(proctor.scratch_directory / "class/pipe.py")
    os.symlink("../a.py", proctor.scratch_directory / "class/link/solution.py")
    os.symlink("gone", proctor.scratch_directory / "class/dangling.py")
    completed = proctor(
        "batch", "--json", proctor.write_assignment([{"stdin": "1", "stdout": "1"}]), "class"
    )
    grades = parse_json_lines(completed)
    assert [grade["submission"] for grade in grades if grade["passed"]] == [
        "a.py",
        "folder",
        "named",
        "z.PY",
    ]
    refused = [grade for grade in grades if grade["verdict"] == "no_submission"]
    assert (completed.returncode, len(refused), len(grades)) == (0, 9, 13)
    assert all(grade["submission"] in grade["message"] and grade["score"] == 0 for grade in refused)


CASE = "cases:\n  - "
BAD_ASSIGNMENTS = [
    ("", "has no tests"),
    ("title: a\ncases: [", "assignment.yaml:3: invalid YAML"),
    ("title: a\nlimtis: {}", "assignment.yaml:2: unknown key 'limtis'"),
    ("title: a\ntitle: b", "assignment.yaml:2: duplicate key 'title'"),
    ("limits:\n\ttime: 1s", "the line contains a tab"),
    ("title:\u00a0a\nmodule: b", "no-break space"),
    (b"\ntitle: \xe9\n", "assignment.yaml:2: invalid YAML"),
    ("version: 2", "assignment.yaml:1: this proctor reads version 1"),
    ("limits: {memory: 256}", "assignment.yaml:1: memory: '256' is not between"),
    ("limits: {cpu: 1s}", "assignment.yaml:1: unknown limit 'cpu'"),
    ("module: a/b", "assignment.yaml:1: module must be a Python name"),
    ("cases: " + "[" * 100000, "nested more than 32"),
    ("a: 1\n---\nb: 2", "assignment.yaml:2: a second YAML document"),
    (CASE + "{call: f()}", "assignment.yaml:2: a call case needs exactly one"),
    (CASE + "{stdin: '1'}", "assignment.yaml:2: a case needs a call, or the stdout"),
    (CASE + "{call: f(), expect: [1]}", "assignment.yaml:2: expected a single value"),
    (CASE + "{call: f(), expect: 1, points: -1}", "assignment.yaml:2: points must be"),
    (CASE + "{call: 'f(', expect: 1}", "assignment.yaml:2: call is not a Python expression"),
    (CASE + "{call: f(), expect: hello}", "assignment.yaml:2: expect is a Python expression"),
    (CASE + "{call: f(), expect: 1/0}", "assignment.yaml:2: expect fails: ZeroDivisionError"),
    (
        CASE + "{call: 'max(1, 2)', expect: 2}",
        "assignment.yaml:2: call uses nothing from the submission",
    ),
    (CASE + "{call: f(), raises: print}", "assignment.yaml:2: raises: print is not an exception"),
    (
        CASE + "{call: f(), expect: 1}\nsetup: 1/0",
        "assignment.yaml:3: the assignment's setup fails",
    ),
    (CASE + "{stdout: a}\nsetup: 1/0", "assignment.yaml:3: the assignment's setup fails"),
    (CASE + "{stdout: a}\npolicy: lax", "assignment.yaml:3: no policy is named 'lax'"),
    (CASE + "{stdout: a}\ntests: {big*: {}}", "assignment.yaml:3: no test's name matches"),
]


@pytest.mark.parametrize(
    ("settings", "message"), BAD_ASSIGNMENTS, ids=[row[1] for row in BAD_ASSIGNMENTS]
)
def test_invalid_assignment_error_names_cause(proctor, settings, message):
    proctor.write("task/assignment.yaml", settings)
    completed = proctor("grade", "task", proctor.write("a.py"))
    assert (completed.returncode, completed.stdout) == (2, "") and message in completed.stderr, (
        completed.stderr
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"1.in": ""}, "task/1.in: the answer file is missing"),
        ({"1.ans": ""}, "task/1.ans: this answer has no .in file"),
        ({"1.in": "", "1.ans": "", "1.out": ""}, "another answer file has the same base name"),
        ({"1.in": "", "1.ans": "a".encode("utf-16")}, "task/1.ans:1: the file contains a NUL byte"),
        (
            {"1.in": "", "1.ans": "", "test_a.py": ""},
            "task/test_a.py: the tests import nothing",
        ),
    ],
)
def test_invalid_case_file_error_names_cause(proctor, files, message):
    for name, content in files.items():
        proctor.write(f"task/{name}", content)
    completed = proctor("grade", "task", proctor.write("a.py"))
    assert completed.returncode == 2 and message in completed.stderr, completed.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.py", "missing.py: No such file"),
        ("run binary.py", "binary.py:2: the file contains a NUL byte"),
        ("run huge.py", "huge.py: the file is larger than the limit of 1 MB"),
        ("run /dev/zero", "larger than the limit"),
        ("run a.py --time soon", "--time: cannot parse 'soon'"),
        ("run a.py --policy typo.yaml", "typo.yaml:2: unknown key 'import'"),
        ("run a.py --policy builtin.yaml", "builtin.yaml:1: 'evl' is not a builtin"),
        ("run a.py --policy circle.yaml", "circle.yaml:1: the policies extend each other"),
        ("run a.py --allow-import 1x", "'1x' is not the name of a module"),
        ("grade missing a.py", "missing: No such file"),
        ("grade task missing.py", "missing.py: No such file"),
        ("batch task missing", "missing: No such file"),
        ("batch task empty", "empty: the directory contains no submissions"),
        ("batch task task --jobs 0", "--jobs: expected a number"),
        ("grade task", "usage: proctor grade"),
        ("garde", "there is no command 'garde'"),
    ],
)
def test_usage_error_names_cause(proctor, arguments, message):
    proctor.write_assignment([{"stdout": ""}])
    files = {"a.py": "", "binary.py": b"\n\0", "huge.py": b"#" * (2 << 20), "empty/.keep": ""}
    files |= {
        "typo.yaml": "extends: standard\nimport: []",
        "builtin.yaml": "builtins: {deny: [evl]}",
    }
    for name, content in {**files, "circle.yaml": "extends: circle.yaml"}.items():
        proctor.write(name, content)
    completed = proctor(*arguments.split())
    assert (completed.returncode, completed.stdout) == (2, "") and message in completed.stderr, (
        completed.stderr
    )


def run_on_terminal(proctor, *arguments, **options):
    master_fd, slave_fd = pty.openpty()
    with proctor.start(*arguments, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd, **options):
        os.close(slave_fd)
        output = b""
        try:
            while chunk := os.read(master_fd, 4096):
                output += chunk
        except OSError:  # Reading a pseudo-terminal raises EIO after its slave is closed.
            pass
    os.close(master_fd)
    return output


def test_student_text_cannot_inject_terminal_escapes(proctor):
    source = "import os\nprint('\\x1b]0;é\\x07\\x9b', os.isatty(0), os.isatty(1))\nraise ValueError('\\x1b[2J')"
    path = proctor.write("class/\x1b[2J.py", source)
    assignment = proctor.write_assignment([{"stdout": "a"}])
    for command in (
        ["run", path],
        ["grade", assignment, path],
        ["batch", assignment, "class"],
        ["screen", path],
    ):
        output = run_on_terminal(proctor, *command, env={"NO_COLOR": "1"})
        assert b"\\x1b" in output and not any(
            code in output for code in (b"\x1b", b"\x07", "\x9b".encode())
        )
    assert "é\\x07\\x9b False False".encode() in run_on_terminal(proctor, "run", path)
    assert json.loads(run_on_terminal(proctor, "run", "--json", path).decode("ascii"))


def test_color_is_used_only_on_terminals(proctor):
    path = proctor.write("a.py")
    assert b"\x1b[32mpass" in run_on_terminal(proctor, "screen", path)
    assert "\x1b" not in proctor("screen", path).stdout
