"""The result types. docs/commands.md describes each field."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from proctor import json_codec

if TYPE_CHECKING:
    from proctor.artifacts import Artifact

Json = dict[str, Any]


class ProctorError(Exception):
    """The job could not be run. A wrong answer or a timeout is a verdict, not an exception."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Error:
    type: str
    message: str
    line: int | None
    traceback: str
    source: str = ""  # The text of the failing line; set only in a session.


@dataclass(frozen=True)
class Violation:
    rule: str
    message: str
    hint: str
    line: int | None
    column: int | None


@dataclass(frozen=True, kw_only=True)
class Result:
    verdict: str
    message: str = ""
    violations: tuple[Violation, ...] = ()
    needs_review: bool = False
    review_reason: str = ""  # Empty for a grade, whose tests have the reasons.
    raw: Json = field(default_factory=dict, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"


@dataclass(frozen=True, kw_only=True)
class Run(Result):
    stdout: str
    stderr: str
    exit_code: int | None
    cpu_ms: float
    wall_ms: float
    memory_kb: int
    error: Error | None = None
    artifacts: tuple[Artifact, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Entry(Run):
    variables: str  # One of "kept", "rolled_back" and "lost".
    value: Any = None
    repr: str = ""
    value_withheld: str = ""


@dataclass(frozen=True, kw_only=True)
class Test(Result):
    name: str
    score: float | None
    max_score: float
    hidden: bool
    input: str = ""
    expected: str = ""
    actual: str = ""
    left: str = ""  # With `right`, set if it is unknown which value is the expected one.
    right: str = ""
    judge_message: str = ""
    cross_check: str | None = None  # "agrees" or "differs", if the test was cross-checked.
    stdout: str = ""
    stderr: str = ""
    cpu_ms: float = 0
    error: Error | None = None


@dataclass(frozen=True, kw_only=True)
class Grade(Result):
    score: float | None
    max_score: float | None
    tests: tuple[Test, ...]
    notes: tuple[str, ...] = ()


class Execution(TypedDict):
    status: str
    output: str
    error: str | None
    execution_time: float


ResultType = TypeVar("ResultType")
FIELD_NAMES = {
    result_type: {result_field.name for result_field in fields(result_type)}
    for result_type in (Error, Violation, Run, Entry, Test, Grade)
}


def parse_result(result_type: type[ResultType], reply: Json, **overrides: object) -> ResultType:
    """Builds a `result_type` from `reply` and `overrides`. Unknown fields remain only in `raw`."""
    values = {name: reply[name] for name in FIELD_NAMES[result_type] if name in reply}
    if values.get("error"):
        values["error"] = parse_result(Error, values["error"])
    for name, item_type in ("violations", Violation), ("tests", Test):
        if name in values:
            values[name] = tuple(parse_result(item_type, item) for item in values[name])
    if "notes" in values:
        values["notes"] = tuple(values["notes"])
    if result_type is Entry:
        try:
            values["value"] = json_codec.decode_value(values["value"])
        except (TypeError, ValueError) as error:
            values |= {"value": None, "value_withheld": str(error)}
    if issubclass(result_type, Result):
        values["raw"] = reply
    return result_type(**(values | overrides))
