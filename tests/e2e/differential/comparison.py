"""Grades a Program with proctor, and compares each test's outcome with the native one."""

import json
import re
import shutil
from dataclasses import dataclass, field

from differential.oracle import write_files

SILENT_DIFFERENCE = "silent difference"
DIFFERENT_TEST_LIST = "different test list"
REJECTED_ASSIGNMENT = "rejected assignment"
UNNECESSARY_REVIEW = "the right submission needs review"


@dataclass(frozen=True)
class Case:
    """One test of one submission."""

    test_id: str
    submission_index: int
    passes_natively: bool
    native_message: str
    result: dict  # the test's entry in proctor's JSON

    @property
    def function_name(self):
        return re.search(r"test_\w+", self.test_id)[0]

    @property
    def needs_review(self):
        return self.result.get("needs_review", False)


@dataclass(frozen=True)
class Disagreement:
    kind: str
    description: str
    case: Case | None = None


@dataclass
class Comparison:
    cases: list = field(default_factory=list)
    disagreements: list = field(default_factory=list)


def run_batch(proctor, program):
    directory = proctor.scratch_directory / "differential"
    files = {**program.files, "assignment.yaml": json.dumps(program.settings)}
    if program.reference is not None:
        files["solutions/pass/solution.py"] = program.reference
    write_files(directory / "assignment", files)
    submissions = {f"s{index:03}.py": source for index, source in enumerate(program.submissions)}
    write_files(directory / "class", submissions)
    completed = proctor("batch", "--json", directory / "assignment", directory / "class")
    shutil.rmtree(directory)
    return completed


def is_name_of(name, test_id):
    """Returns whether proctor's `name`, which is a shortest unique form, denotes `test_id`."""
    if "[#" in name:  # The parameters of a hidden test are replaced by a number.
        name, test_id = name.partition("[")[0], test_id.partition("[")[0]
    return f"::{test_id}".endswith(f"::{name}")


def find_disagreement(case, program):
    verdict = case.result["verdict"]
    if case.needs_review and verdict != "pass":
        if case.submission_index > 0 or not case.passes_natively or program.may_need_review:
            return None
        kind = UNNECESSARY_REVIEW
    elif verdict != "internal_error" and (verdict == "pass") == case.passes_natively:
        return None
    else:
        kind = SILENT_DIFFERENCE
    native = "pass" if case.passes_natively else f"fail ({case.native_message})"
    details = {
        key: case.result[key]
        for key in ("message", "expected", "actual", "cross_check", "review_reason")
        if case.result.get(key)
    }
    description = f"{case.test_id}: native: {native}; proctor: {verdict} {details}"
    return Disagreement(kind, description, case)


def compare_program(proctor, oracle, program):
    native_results = oracle.run_program(program)
    # A test that is marked as skipped is not graded.
    test_ids = [key for key, outcome in native_results[0].outcomes.items() if outcome != "skip"]
    completed = run_batch(proctor, program)
    if not completed.stdout:
        return Comparison([], [Disagreement(REJECTED_ASSIGNMENT, completed.stderr.strip())])
    comparison = Comparison()
    grades = map(json.loads, completed.stdout.splitlines())
    for index, (native, grade) in enumerate(zip(native_results, grades, strict=True)):
        names = [result["name"] for result in grade["tests"]]
        if len(names) != len(test_ids) or not all(map(is_name_of, names, test_ids)):
            description = f"native: {test_ids}; proctor: {names} {grade.get('message', '')}"
            return Comparison([], [Disagreement(DIFFERENT_TEST_LIST, description)])
        for test_id, result in zip(test_ids, grade["tests"], strict=True):
            passes_natively = native.outcomes.get(test_id) == "pass"
            message = native.messages.get(test_id, "the test did not start")
            case = Case(test_id, index, passes_natively, message, result)
            comparison.cases.append(case)
            if disagreement := find_disagreement(case, program):
                comparison.disagreements.append(disagreement)
    return comparison
