"""The files of an assignment: what `provide` refuses, misnamed files, encodings and YAML merges."""

import json
import os

import pytest
from support import list_verdicts, parse_json_lines

FILES = {
    "cases/one.in": "1",
    "cases/one.ans": "1",
    "check.py": "def check(input, expected, actual): return True",
    "model.py": '""">>> 1\n1\n"""',
    "labels.csv": "a",
    "solutions/pass/good.py": "print(1)",
    "solutions/fail/project/solution.py": "print(2)",
    "tests/unit/test_deep.py": "import solution\ndef test_it(): assert solution",
    "tests/conftest.py": "",
    "shared/words.txt": "word",
}
SETTINGS = {"checker": "check.py", "doctests": "model.py", "private": ["labels.csv"]}
CONFIDENTIAL_FILES = [
    ("cases/one.in", "a test case's input"),
    ("cases/one.ans", "a test case's answer"),
    ("check.py", "a checker"),
    ("model.py", "a test file"),
    ("assignment.yaml", "the assignment's settings file"),
    ("solutions/pass/good.py", "part of a solution"),
    ("solutions/fail/project/solution.py", "part of a solution"),
    ("tests/unit/test_deep.py", "a test file"),
    ("tests/conftest.py", "a test file"),
]


def write_files(proctor, files):
    for name, content in files.items():
        proctor.write(f"task/{name}", content)
    return proctor.scratch_directory / "task"


def assert_refused(proctor, expected_message):
    completed = proctor("grade", "task", proctor.write("answer.py", "print(1)"))
    assert completed.returncode == 2 and expected_message in completed.stderr, completed.stderr


@pytest.mark.parametrize("name, description", CONFIDENTIAL_FILES)
def test_confidential_file_cannot_be_provided_by_any_spelling(proctor, name, description):
    for spelling in name, f".//{name}", name.replace("/", "\\"):
        write_files(
            proctor, FILES | {"assignment.yaml": json.dumps(SETTINGS | {"provide": spelling})}
        )
        assert_refused(proctor, f"assignment.yaml:1: {name} is {description}")


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
@pytest.mark.parametrize(
    "name, description", [*CONFIDENTIAL_FILES, ("labels.csv", "a private file")]
)
def test_confidential_file_cannot_be_provided_through_link(proctor, create_link, name, description):
    settings = json.dumps(SETTINGS | {"provide": "shared"})
    directory = write_files(proctor, FILES | {"assignment.yaml": settings})
    create_link(directory / name, directory / "shared/innocent.dat")
    assert_refused(proctor, f"shared/innocent.dat is {description}")


@pytest.mark.parametrize("name", ["cases", "solutions", "solutions/fail", "tests", "tests/unit"])
def test_directory_with_confidential_file_cannot_be_provided(proctor, name):
    write_files(proctor, FILES | {"assignment.yaml": f"provide: {name}"})
    assert_refused(proctor, "so submissions must not read it")


@pytest.mark.parametrize(
    "name", ["data/secret", "data/sample/1.ans", "problem.yaml", "submissions", "output_validator"]
)
def test_confidential_part_of_package_cannot_be_provided(proctor, name):
    files = {
        f"data/{group}/1.{kind}": "1" for group in ("sample", "secret") for kind in ("in", "ans")
    }
    files |= {
        "problem.yaml": "problem_format_version: 2025-09",
        "submissions/accepted/a.py": "print(1)",
        "output_validator/validate.py": "exit(42)",
        "assignment.yaml": f"provide: {name}",
    }
    write_files(proctor, files)
    assert_refused(proctor, "so submissions must not read it")


def test_data_next_to_cases_or_linked_from_solution_can_be_provided(proctor):
    files = {
        "data/1.in": "",
        "data/1.ans": "word",
        "data/words.txt": "word",
        "solutions/pass/project/solution.py": "print(open('data/words.txt').read())",
        "assignment.yaml": "provide: data/words.txt",
    }
    directory = write_files(proctor, files)
    (directory / "solutions/pass/project/words.txt").symlink_to("../../../data/words.txt")
    assert proctor("grade", "task", "task/solutions/pass/project/solution.py").returncode == 0


CASE = {"1.in": "", "1.ans": "1"}


@pytest.mark.parametrize(
    "names, expected_name",
    [
        (["assignment.yaml.txt"], "assignment.yaml"),
        (["assignment.yaml.txt", "assignment.yaml"], "assignment.yaml"),
        (["assignments.yaml"], "assignment.yaml"),
        (["test_a.py.txt"], "test_a.py"),
        (["tests/unit/a_test.py.TXT"], "a_test.py"),
        (["conftest.py.txt"], "conftest.py"),
        (["more/2.in.txt", "more/2.out.txt"], "2.in"),
    ],
)
def test_misnamed_file_is_refused(proctor, names, expected_name):
    write_files(proctor, CASE | dict.fromkeys(names, ""))
    assert_refused(
        proctor, f"{names[0]}: proctor would ignore this file; rename it to {expected_name}"
    )


def test_similar_names_of_other_files_are_accepted(proctor):
    names = ["assignment.txt", "assignment.yaml.bak", "assignment2.yaml", "test_data.txt"]
    names += ["class/ada/test_a.py.txt", "2.in.txt", "2.out.txt"]
    settings = {"assignment.yaml": "private: [2.in.txt, 2.out.txt]"}
    write_files(proctor, CASE | dict.fromkeys(names, "") | settings)
    assert proctor("grade", "task", proctor.write("answer.py", "print(1)")).returncode == 0


@pytest.mark.parametrize("name", CASE)
def test_case_file_in_another_encoding_is_refused(proctor, name):
    write_files(proctor, CASE | {name: "first\nna\xefve\n".encode("latin-1")})
    assert_refused(proctor, f"task/{name}:2: the byte 0xEF is not valid UTF-8")


def test_merge_key_shares_settings_between_cases(proctor):
    settings = """
        cases:
          - &secret {stdout: "1", hidden: true, points: 3}
          - {<<: *secret, stdout: "2"}
          - {hidden: false, <<: [{points: 5}, *secret]}
    """
    write_files(proctor, {"assignment.yaml": settings})
    (grade,) = parse_json_lines(
        proctor("grade", "--json", "--view=student", "task", proctor.write("a.py", "print(1)"))
    )
    assert list_verdicts(grade) == ["pass", "wrong_answer", "pass"]
    assert [test["max_score"] for test in grade["tests"]] == [3, 3, 5]
    assert ["expected" in test for test in grade["tests"]] == [False, False, True]


def test_numbers_in_inline_cases_keep_their_digits(proctor):
    numbers = ["2.50", "-0.0", "1e3", "0.30000000000000004", str(10**30)]
    cases = [f'{{"stdin": {number}, "stdout": "{number}"}}' for number in numbers]
    cases += [f'{{"stdin": "{number}", "stdout": {number}, "points": 2.0}}' for number in numbers]
    cases += [f'{{"call": "f()", "expect": {number}}}' for number in (10**30, 10**30 + 1)]
    source = json.dumps("f = lambda: 10**30\nif __name__ == '__main__': print(input())")
    request = f'{{"id": 1, "op": "grade", "source": {source}, "assignment": {{"cases": [{",".join(cases)}]}}}}\n'
    (reply,) = parse_json_lines(proctor("serve", "--stdio", "--quiet", input=request))
    assert list_verdicts(reply["result"]) == ["pass"] * 11 + ["wrong_answer"]
