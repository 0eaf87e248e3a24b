"""ICPC problem packages as assignments."""

import json

import pytest
from support import index_tests_by_name, list_verdicts, parse_json_lines

FORMAT_2025 = "problem_format_version: 2025-09\n"
ECHO = "print(input())"


def write_package(proctor, problem, files):
    proctor.write("p/problem.yaml", problem)
    for name, content in files.items():
        if isinstance(content, tuple):
            proctor.write(f"p/data/{name}.in", content[0])
            proctor.write(f"p/data/{name}.ans", content[1])
        else:
            proctor.write(f"p/{name}", content)


def grade_source(proctor, source, *options):
    return parse_json_lines(
        proctor("grade", "--json", "p", proctor.write("answer.py", source), *options)
    )[0]


def make_source_failing_on(*inputs):
    return f"n = input()\nprint('no' if n in {inputs} else n)"


def make_numbered_cases(*names):
    return {name: (name[-1], name[-1]) for name in names}


def test_pass_fail_problem_is_graded(proctor):
    others = {
        "data/sample/1.out": "not the answer",
        "data/invalid_input/1.in": "",
        "input_validators/check.in": "",
        "tests/test_generator.py": "1 +",
    }
    tests = make_numbered_cases("sample/1", "secret/10", "secret/9", "secret/deep/3")
    write_package(proctor, "name: {sv: Eko, en: Echo}\nlicense: cc0\n", tests | others)
    result = grade_source(proctor, ECHO)
    assert list(index_tests_by_name(result)) == [
        "sample/1",
        "secret/10",
        "secret/9",
        "secret/deep/3",
    ]
    assert (result["passed"], result["score"]) == (True, 4)
    result = grade_source(proctor, make_source_failing_on("9"), "--view", "student")
    assert (result["verdict"], result["score"]) == ("wrong_answer", 0)
    assert ["input" in test for test in result["tests"]] == [True, False, False, False]
    assert proctor("grade", "p", "answer.py").stdout.startswith("Echo\n")


@pytest.mark.parametrize(
    "flags, answer, accepted, rejected",
    [
        ("", "Yes 1.0\n", ["yes\n\n1.0", " YES\t1.0 "], ["yes 1", "yes", "yes 1.0 x", "yes1.0"]),
        ("case_sensitive", "Yes", ["Yes \n"], ["yes"]),
        ("space_change_sensitive", "a  b\n", ["A  B\n"], ["a b\n", "a  b", " a  b\n"]),
        ("float_absolute_tolerance 0.1", "100 x", ["100.05 X", "1e2 x"], ["101 x", "nan x", "x x"]),
        ("float_relative_tolerance 0.1", "100 0", ["109 0.0"], ["111 0", "100 0.01", "inf 0"]),
        ("float_tolerance 0.1", "100 0 inf", ["109 0.05 INF"], ["100 0.2 inf", "100 0 1e999"]),
    ],
)
@pytest.mark.parametrize("where", ["problem", "group", "later group", "later case"])
def test_default_validator_honors_flags(proctor, where, flags, answer, accepted, rejected):
    listed = f"output_validator_args: {json.dumps(flags.split())}"
    problem, files = {
        "problem": (f"validator_flags: {flags}", {}),
        "group": ("", {"data/testdata.yaml": f"output_validator_flags: {flags}"}),
        "later group": (FORMAT_2025, {"data/secret/test_group.yaml": listed}),
        "later case": (FORMAT_2025, {"data/secret/1.yaml": listed}),
    }[where]
    write_package(proctor, problem, {"secret/1": ("", answer), **files})
    for number, output in enumerate(accepted + rejected):
        proctor.write(f"class/{number}.py", f"print({output!r}, end='')")
    passed = [
        result["passed"] for result in parse_json_lines(proctor("batch", "--json", "p", "class"))
    ]
    assert passed == [True] * len(accepted) + [False] * len(rejected)


GROUPS = make_numbered_cases(
    "sample/0", *(f"secret/a/{n}" for n in "123"), "secret/b/4", "secret/b/5"
)


def grade_scores(proctor, *failing_inputs):
    results = [grade_source(proctor, make_source_failing_on(*inputs)) for inputs in failing_inputs]
    for result in results:
        for key in "score", "max_score":
            assert sum(round(test[key] * 10**6) for test in result["tests"]) == result[key] * 10**6
    return [result["score"] for result in results]


@pytest.mark.parametrize(
    "second, expected",
    [
        ("grader_flags: min\naccept_score: 60", [100, 60, 40, 40, 100]),
        ("grader_flags: sum\naccept_score: 30", [100, 60, 40, 70, 100]),
        ("on_reject: continue\ngrader_flags: sum\naccept_score: 30", [100, 60, 70, 70, 100]),
        ("on_reject: continue\ngrader_flags: avg\naccept_score: 60", [100, 60, 70, 70, 100]),
        ("on_reject: continue\ngrader_flags: max\naccept_score: 60", [100, 60, 100, 100, 100]),
        ("grader_flags: min\naccept_score: 60\nreject_score: 5", [100, 60, 45, 45, 100]),
    ],
)
def test_legacy_format_scores_test_groups(proctor, second, expected):
    files = {
        "data/testdata.yaml": "on_reject: continue\ngrader_flags: ignore_sample",
        "data/secret/testdata.yaml": "grader_flags: first_error accept_if_any_accepted",
        "data/secret/a/testdata.yaml": "grader_flags: min\naccept_score: 40",
        "data/secret/b/testdata.yaml": second
        if "on_reject" in second
        else f"on_reject: break\n{second}",
    }
    write_package(proctor, "type: scoring", GROUPS | files)
    assert grade_scores(proctor, "", "2", "4", "5", "0") == expected


def test_format_2025_scores_test_groups(proctor):
    files = {
        "data/secret/a/test_group.yaml": "max_score: 40",
        "data/secret/b/test_group.yaml": "max_score: 60\nscore_aggregation: sum",
    }
    write_package(proctor, FORMAT_2025 + "type: scoring", GROUPS | files)
    assert grade_scores(proctor, "", "2", "4", "0") == [100, 60, 70, 100]
    proctor.write(
        "p/data/secret/b/test_group.yaml", "max_score: 60\nrequire_pass: [sample, secret/a]"
    )
    assert grade_scores(proctor, "", "2", "4", "0") == [100, 0, 40, 40]


def test_format_2025_without_groups_scores_out_of_100(proctor):
    write_package(
        proctor,
        FORMAT_2025 + "type: [scoring]",
        make_numbered_cases("secret/1", "secret/2", "secret/3"),
    )
    assert grade_scores(proctor, "", "123") == [100, 0]
    assert grade_source(proctor, make_source_failing_on("1", "2"))["score"] == 33.333334


VALIDATOR = """
import sys
from rules import is_divisor
given, answer, directory, *flags = sys.argv[1:]
assert open(answer).read() == "any" and flags == ["proper"]
number, got = int(open(given).read()), int(sys.stdin.buffer.read())
if got == 0: sys.exit(0)
if not is_divisor(got, number):
    print(got, "is no divisor", file=open(directory + "teammessage.txt", "w"))
    print("try", number // 2, file=open(directory + "judgemessage.txt", "w"))
    sys.exit(43)
SCORE
exit(42)
"""


def write_validator_package(proctor, problem, directory, score="", extra=None):
    files = {
        "secret/1": ("12", "any"),
        f"{directory}/__main__.py": VALIDATOR.replace("SCORE", score),
        f"{directory}/rules.py": "def is_divisor(d, n): return {{least}} <= d and n % d == 0",
        "data/secret/1.yaml": "output_validator_args: [proper]",
    }
    write_package(proctor, problem + "constants: {least: 2}\n", files | (extra or {}))


@pytest.mark.parametrize(
    "problem, directory",
    [("validation: custom\n", "output_validators/divides"), (FORMAT_2025, "output_validator")],
)
def test_python_output_validator_decides_verdict(confined_proctor, problem, directory):
    write_validator_package(confined_proctor, problem, directory)
    assert grade_source(confined_proctor, "import os\nprint(3 * len(os.listdir()))")["passed"]
    assert grade_source(confined_proctor, "print(5)")["message"] == "5 is no divisor"
    for source, expected_message in ("print(0)", "exited with 0"), ("print('x')", "ValueError"):
        result = grade_source(confined_proctor, source)
        assert (result["verdict"], result["score"]) == ("internal_error", None)
        assert expected_message in result["message"]


@pytest.mark.parametrize("file, value", [("score", "got * 10"), ("score_multiplier", "got / 10")])
def test_validator_score_file_sets_score(proctor, file, value):
    line = f"open(directory + '{file}.txt', 'w').write(str({value}))"
    write_validator_package(proctor, FORMAT_2025 + "type: scoring\n", "output_validator", line)
    assert [grade_source(proctor, f"print({n})")["score"] for n in (3, 6, 5, 12)] == [
        30,
        60,
        0,
        None,
    ]


def test_legacy_validator_score_uses_group_range(proctor):
    line = "open(directory + 'score.txt', 'w').write(str(got))"
    extra = {"data/secret/testdata.yaml": "range: 0 20"}
    write_validator_package(
        proctor, "type: scoring\nvalidation: custom score\n", "output_validators/v", line, extra
    )
    result = grade_source(proctor, "print(6)")
    assert (result["score"], result["max_score"]) == (6, 20)


def test_case_arguments_files_and_included_code_are_provided(proctor):
    files = {
        "secret/1": ("", "a b 7"),
        "data/secret/1.yaml": "args: [a]",
        "data/secret/1.files/word.txt": "b",
        "include/python3/numbers_given.py": "N = 7",
    }
    write_package(proctor, FORMAT_2025, files)
    source = "import sys, numbers_given as n\nprint(sys.argv[1], open('word.txt').read(), n.N)"
    assert grade_source(proctor, source)["passed"]


@pytest.mark.parametrize(
    "problem, files, expected_message",
    [
        ("validation: custom interactive", {}, "problem.yaml:1: proctor cannot grade interactive"),
        (FORMAT_2025 + "type: [scoring, interactive]", {}, "cannot grade interactive"),
        (FORMAT_2025 + "type: multi-pass", {}, "cannot grade multi-pass"),
        ("validation: custom", {"output_validators/v/validate.cpp": ""}, "no compiled validator"),
        (FORMAT_2025, {"output_validator/validate.cc": ""}, "no compiled validator"),
        ("validator_flags: sloppy", {}, "the default validator has no flag 'sloppy'"),
        ("validator_flags: float_tolerance", {}, "needs a number"),
        ("problem_format_version: 2031-01", {}, "reads the formats legacy and 2025-09"),
        ("type: scoring", {"data/testdata.yaml": "grading: custom"}, "custom graders"),
        ("type: scoring\ngrading: {objective: min}", {}, "lowest score"),
        (
            FORMAT_2025 + "type: scoring",
            {"data/secret/test_group.yaml": "max_score: unbounded"},
            "max_score",
        ),
        (
            FORMAT_2025 + "type: scoring",
            {"data/secret/test_group.yaml": "require_pass: z"},
            "no earlier group",
        ),
        ("", {"data/secret/2.in": ""}, "2.ans: No such file"),
        ("", {"assignment.yaml": "cases: [{stdout: a}]"}, "cannot add tests"),
    ],
)
def test_unsupported_or_invalid_package_is_refused(proctor, problem, files, expected_message):
    write_package(proctor, problem, make_numbered_cases("secret/1") | files)
    completed = proctor("grade", "p", proctor.write("answer.py", ECHO))
    assert completed.returncode == 2 and expected_message in completed.stderr


@pytest.mark.parametrize(
    "problem, files, limit",
    [
        (FORMAT_2025 + "limits: {time_limit: 0.2}", {}, "200ms"),
        ("", {".timelimit": "0.3\n"}, "300ms"),
        (
            FORMAT_2025 + "limits: {time_resolution: 0.4}",
            {"submissions/accepted/a.py": ECHO},
            "400ms",
        ),
        (
            FORMAT_2025 + "limits: {time_limit: 9}",
            {"assignment.yaml": "limits: {time: 100ms}"},
            "100ms",
        ),
    ],
)
def test_time_limit_is_read_from_each_source(proctor, problem, files, limit):
    write_package(proctor, problem, make_numbered_cases("secret/1") | files)
    assert (
        f"more than {limit} of CPU"
        in grade_source(proctor, "for _ in range(10**9): pass")["message"]
    )


def test_package_memory_limit_is_enforced(proctor):
    write_package(proctor, "limits: {memory: 32}", {"secret/1": ("1", ""), "secret/2": ("64", "")})
    assert list_verdicts(grade_source(proctor, "x = b'a' * (int(input()) << 20)")) == [
        "pass",
        "memory_limit",
    ]


def test_verify_checks_submission_verdict_against_directory_name(proctor):
    solutions = {
        "accepted/echo.py": ECHO,
        "accepted/echo.cpp": "int main() {}",
        "accepted/java/Echo.java": "",
        "wrong_answer/one.py": make_source_failing_on("1"),
        "time_limit_exceeded/slow.py": "for _ in range(10**9): pass",
        "run_time_error/crash.py": "1 / 0",
    }
    files = {f"submissions/{name}": source for name, source in solutions.items()}
    write_package(
        proctor,
        FORMAT_2025 + "limits: {time_limit: 0.1}",
        make_numbered_cases("secret/1", "secret/2") | files,
    )
    completed = proctor("verify", "--json", "p")
    assert completed.returncode == 0 and len(parse_json_lines(completed)[0]["checks"]) == 5
    misplaced = {
        "accepted": "1 / 0",
        "wrong_answer": "1 / 0",
        "run_time_error": make_source_failing_on("1"),
    }
    misplaced |= {"time_limit_exceeded": ECHO, "partially_accepted": ECHO}
    for directory, source in misplaced.items():
        proctor.write(f"p/submissions/{directory}/x.py", source)
    completed = proctor("verify", "--json", "p")
    failed = [
        check["subject"]
        for check in parse_json_lines(completed)[0]["checks"]
        if not check["passed"]
    ]
    assert completed.returncode == 1 and {item.split("/")[1] for item in failed} == misplaced.keys()
    assert all("/x.py" in item for item in failed)


SCORING_2025 = FORMAT_2025 + "type: scoring\n"
LEGACY_SCORING = "type: scoring\n"


def test_tests_are_ordered_by_name_without_extension(proctor):
    names = ["secret/x", "secret/x+", "secret/x-big", "secret/x-group/1", "secret/x.1"]
    write_package(proctor, "", dict.fromkeys(names, ("1", "1")))
    assert list(index_tests_by_name(grade_source(proctor, ECHO))) == names


def test_constants_are_substituted_in_programs_and_group_settings(proctor):
    files = {
        "secret/1": ("{{size}}", "{{size}} 5 five 5 {{other}}"),
        "data/secret/test_group.yaml": "max_score: {{size}}\nargs: ['{{size.value}}']",
        "include/python3/given.py": "TEXT = '{{size}} {{size.word}}'",
        "submissions/accepted/a.py": "import given\nprint(input(), given.TEXT, {{size}}, '{{other}}')",
    }
    write_package(proctor, SCORING_2025 + "constants: {size: {value: 5, word: five}}", files)
    source = "import sys, given\nprint(input(), given.TEXT, sys.argv[1], '{{other}}')"
    assert grade_source(proctor, source)["score"] == 5
    assert proctor("verify", "p").returncode == 0


@pytest.mark.parametrize("subgroup_score", [0, 7, 90])
def test_pass_fail_secret_group_earns_its_own_score(proctor, subgroup_score):
    files = {
        "data/secret/test_group.yaml": "max_score: 50\nscore_aggregation: pass-fail",
        "data/secret/a/test_group.yaml": f"max_score: {subgroup_score}",
        "data/secret/b/test_group.yaml": f"max_score: {subgroup_score}",
    }
    write_package(proctor, SCORING_2025, GROUPS | files)
    assert grade_scores(proctor, "", "4", "0") == [50, 0, 50]


@pytest.mark.parametrize(
    "files, expected",
    [
        # A rejected sample ends the judging, even if the grader ignores it.
        ({"data/testdata.yaml": "grader_flags: ignore_sample"}, [5, 0, 1]),
        # The last verdict mode applies.
        ({"data/secret/a/testdata.yaml": "grader_flags: first_error always_accept"}, [6, 0, 4]),
        ({"data/secret/a/testdata.yaml": "grader_flags: always_accept first_error"}, [6, 0, 2]),
        # An empty group has no score.
        ({"data/secret/testdata.yaml": "grader_flags: min", "data/secret/c/notes": ""}, [2, 0, 1]),
    ],
)
def test_legacy_scores_match_default_grader(proctor, files, expected):
    write_package(proctor, LEGACY_SCORING, GROUPS | files)
    assert grade_scores(proctor, "", "0", "2") == expected


def grade_with_validator(proctor, problem, statements, *options, files=None):
    """Grades ECHO with a validator that runs `statements`, which may call write(name, value)."""
    validator = (
        "import sys\n"
        "def write(name, value): print(value, file=open(f'{sys.argv[3]}{name}.txt', 'w'))\n"
    )
    files = files or make_numbered_cases("secret/1")
    write_package(proctor, problem, files | {"output_validator/main.py": validator + statements})
    return grade_source(proctor, ECHO, *options)


@pytest.mark.parametrize("score", ["100 / 7", "'%.6f' % (100 / 7)"])
def test_maximum_score_is_accepted_despite_rounding(proctor, score):
    files = make_numbered_cases(*(f"secret/{number}" for number in range(7)))
    statements = f"write('score', {score}); exit(42)"
    assert grade_with_validator(proctor, SCORING_2025, statements, files=files)["score"] == 100


@pytest.mark.parametrize(
    "problem, statements, expected_message",
    [
        (FORMAT_2025, "write('score', 0.5); exit(42)", "a test that takes no score"),
        (LEGACY_SCORING + "validation: custom", "write('score', 1); exit(42)", "takes no score"),
        (LEGACY_SCORING + "validation: custom score", "exit(42)", "must write score.txt"),
        (SCORING_2025, "write('score', 0); exit(43)", "an output that it rejected"),
        (SCORING_2025, "write('score', 1); write('score_multiplier', 1); exit(42)", "wrote both"),
        (SCORING_2025, "write('score', ''); exit(42)", "wrote no number"),
        (SCORING_2025, "write('score', 'nan'); exit(42)", "outside the range"),
        (SCORING_2025, "write('score', 100.001); exit(42)", "outside the range"),
    ],
)
def test_invalid_score_file_is_internal_error(proctor, problem, statements, expected_message):
    result = grade_with_validator(proctor, problem, statements)
    assert result["verdict"] == "internal_error" and expected_message in result["message"]


def test_score_file_is_ignored_for_sample_and_refused_in_pass_fail_group(proctor):
    files = make_numbered_cases("sample/1", "secret/a/2")
    files["data/secret/a/test_group.yaml"] = "max_score: 100"
    result = grade_with_validator(proctor, SCORING_2025, "write('score', 9); exit(42)", files=files)
    assert list_verdicts(result) == ["pass", "internal_error"]


@pytest.mark.parametrize(
    "statements",
    [
        "import pathlib\nfile = pathlib.Path(sys.argv[3], 'score.txt').open('w')\nfile.write('12')",
        "import io\nfile = io.open(sys.argv[3] + 'score.txt', 'wb')\nfile.write(b'12')",
        "import atexit\natexit.register(write, 'score', 12)",
    ],
)
def test_validator_exit_flushes_open_files(proctor, statements):
    assert grade_with_validator(proctor, SCORING_2025, statements + "\nexit(42)")["score"] == 12


@pytest.mark.parametrize(
    "problem, files, expected_message",
    [
        ("constants: {a: {tex: x}}", {}, "needs the key value"),
        ("grading: {accept_score: 5}", {}, "move this deprecated setting"),
        ("", {"data/secret/2.ans": ""}, "2.in: the file is missing"),
        ("", {"data/secret/test_group.yaml": "args: [a]"}, "belong in testdata.yaml"),
        ("", {"data/secret/testdata.yml": ""}, "rename it to testdata.yaml"),
        ("", {"problem.yaml.txt": ""}, "rename it to problem.yaml"),
        ("validator_flags: &a {flags: *a}", {}, "nested more than"),
        (FORMAT_2025, {"data/secret/testdata.yaml": "args: [a]"}, "belong in test_group.yaml"),
        (FORMAT_2025, {"data/secret/test_group.yaml.txt": ""}, "rename it to test_group.yaml"),
        (SCORING_2025, {"data/secret/test_group.yaml": "scoring: {score: 3}"}, "from a draft"),
        (SCORING_2025, {"data/secret/a/test_group.yaml": "max_score: 1"}, "has no tests"),
        (SCORING_2025, {"data/sample/test_group.yaml": "max_score: 1"}, "samples earn no points"),
        (
            SCORING_2025,
            {"secret/a/2": ("", ""), "data/secret/a/test_group.yaml": "max_score: 1"},
            "both test groups and tests",
        ),
    ],
)
def test_setting_that_would_be_ignored_is_refused(proctor, problem, files, expected_message):
    write_package(proctor, problem, make_numbered_cases("secret/1") | files)
    completed = proctor("grade", "p", proctor.write("answer.py", ECHO))
    assert completed.returncode == 2 and expected_message in completed.stderr, completed.stderr


def test_groups_that_exceed_secret_score_are_refused(proctor):
    files = {f"data/secret/{name}/test_group.yaml": "max_score: 60" for name in "ab"}
    write_package(proctor, SCORING_2025, GROUPS | files)
    completed = proctor("grade", "p", proctor.write("answer.py", ECHO))
    assert completed.returncode == 2 and "can earn 120 points" in completed.stderr


@pytest.mark.parametrize(
    "statements",
    [
        "write('judgemessage', 'CONFIDENTIAL'); exit(43)",
        "write('judgemessage', 'CONFIDENTIAL'); write('teammessage', 'too small'); exit(43)",
        "write('judgemessage', 'CONFIDENTIAL'); exit(42)",
        "raise ValueError('CONFIDENTIAL')",
    ],
)
def test_judge_message_is_shown_only_to_teacher(proctor, statements):
    result = grade_with_validator(proctor, FORMAT_2025, statements, files={"sample/1": ("1", "1")})
    assert result["tests"][0]["judge_message"] == "CONFIDENTIAL"
    for options in [], ["--json"], ["--format", "junit"], ["--format", "gradescope"]:
        completed = proctor("grade", "--view", "student", *options, "p", "answer.py")
        output = completed.stdout + completed.stderr
        assert completed.returncode != 2 and output and "CONFIDENTIAL" not in output
        assert ("too small" in output) == ("teammessage" in statements)


def test_draft_format_accepts_legacy_group_settings(proctor):
    files = {
        "data/testdata.yaml": "on_reject: continue\ngrader_flags: ignore_sample",
        "data/secret/testdata.yaml": "grader_flags: accept_if_any_accepted",
        "data/secret/a/testdata.yaml": "grader_flags: min\naccept_score: 25",
        "data/secret/b/testdata.yaml": "grader_flags: min\naccept_score: 75",
    }
    write_package(proctor, "problem_format_version: 2023-07-draft\ntype: scoring", GROUPS | files)
    assert grade_scores(proctor, "", "2", "4") == [100, 75, 25]


def test_output_that_validator_evaluates_cannot_set_verdict(proctor):
    statements = "sys.exit(42 if eval(input()) == eval(open(sys.argv[2]).read()) else 43)"
    files = {"secret/1": ("[1, 2]", "[1, 1 + 1]")}
    assert grade_with_validator(proctor, FORMAT_2025, statements, files=files)["passed"]
    (test,) = grade_source(proctor, "print('sys.exit(42)')")["tests"]
    assert (test["verdict"], test["needs_review"]) == ("wrong_answer", True)
