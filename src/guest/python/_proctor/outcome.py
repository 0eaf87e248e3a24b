"""Records the outcome of one test for a student: the call, and the expected and actual values."""

from __future__ import annotations

import marshal

import _proctor_native as native
from _proctor import gradescope
from _proctor.suite import Suite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType, TracebackType

    Position = tuple[int, int]  # (line, column)
    # The source text, start and end of an assertion; for each operand, the end of the call that
    # produced it, or None; the index of the submission's operand, or -1 if that is unknown; and
    # whether the assertion records its operands.
    Assertion = tuple[str, Position, Position, list[Position | None], int, bool]

# The unittest methods that compare their argument with a constant.
CONSTANT_ASSERTIONS = {"assertTrue": True, "assertFalse": False, "assertIsNone": None}
# The modules that define the exceptions with which frameworks skip or fail a test.
FRAMEWORK_MODULES = ("unittest.case", "builtins", "_pytest.outcomes")

# The assertions on each line of each unit, which the first failure loads.
assertions_by_path: dict[str, dict[int, list[Assertion]]] = {}
# The operands of the last instrumented assert statement, if it failed. Those of a passing one are
# not kept, because a test may check that they are freed.
failed_operands: list[object] = []


def compare_operands(left: object, right: object, is_identity: bool) -> bool:
    """Evaluate `left is right` or `left == right` for an assert statement."""
    is_true = left is right if is_identity else bool(left == right)
    failed_operands[:] = () if is_true else (left, right)
    return is_true


def get_source_range(code: CodeType, offset: int) -> tuple[Position, Position]:
    """Return the start and end of the source of the instruction at `offset` in `code`."""
    for index, (line, end_line, column, end_column) in enumerate(code.co_positions()):
        if index == offset // 2:
            return (line or 0, column or 0), (end_line or 0, end_column or 0)
    return (0, 0), (0, 0)


def list_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """Return (frame, line number) for each entry of the traceback of `error`, outermost first."""
    frames = []
    entry = error.__traceback__
    while entry:
        frames.append((entry.tb_frame, entry.tb_lineno))
        entry = entry.tb_next
    return frames


def get_message(error: BaseException) -> str:
    try:
        return str(error).strip()
    except BaseException:
        return ""


class Outcome:
    """Describes a test's first failure when it occurs, because later calls may mutate the values."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.error: BaseException | None = None
        self.is_assertion_failure = self.skipped = self.has_unknown_sides = False
        self.message = self.call = self.expected = self.actual = ""

    def run_action(self, action: Callable[[], object]) -> None:
        """Call `action`, and record any exception that it raises."""
        try:
            action()
        except BaseException as error:
            self.record_failure(error)

    def record_failure(self, error: BaseException, context: str = "") -> None:
        """Record `error` unless a failure is already recorded. Append `context` to the message."""
        if self.error:
            return
        self.error = error
        if native.is_last_result(error):
            self.call = native.get_last_call()
        module_name, class_name = type(error).__module__, type(error).__name__
        from_framework = not native.is_remote_object(error) and module_name in FRAMEWORK_MODULES
        self.skipped = from_framework and class_name in ("SkipTest", "Skipped", "XFailed")
        self.is_assertion_failure = (
            self.skipped
            or isinstance(error, AssertionError)
            or (from_framework and class_name == "Failed")
        )
        if self.skipped:
            self.message = f"the test was skipped: {get_message(error)}".rstrip(": ")
        elif self.is_assertion_failure:
            self.message = get_message(error)
            self.describe_assertion(error)
        elif isinstance(error, ImportError) and f"from {self.suite.module_name!r}" in get_message(
            error
        ):
            self.message = f"the submission does not define {get_message(error).split()[3]}"
        elif not self.call:
            self.describe_assertion(error)
        self.message = " ".join(filter(None, (self.message, context)))

    def find_assertion(self, entry: TracebackType) -> Assertion | None:
        """Return the innermost assertion that contains the instruction of `entry`."""
        code = entry.tb_frame.f_code
        if not assertions_by_path and self.suite.assertion_table:
            assertions_by_path.update(marshal.loads(self.suite.assertion_table))
        candidates = assertions_by_path.get(code.co_filename, {}).get(entry.tb_lineno, [])
        start, end = get_source_range(code, entry.tb_lasti)
        matches = [item for item in candidates if item[1] <= start and end <= item[2]]
        # From Python 3.13, a failure of __exit__ is located at the context manager's expression.
        if len(matches) > 1 and matches[-2][0].startswith(f"with {matches[-1][0]}"):
            return matches[-2]
        return matches[-1] if matches else None

    def find_called_operand(self, assertion: Assertion, frame: FrameType) -> int:
        """Return the index of the operand that the last call to the submission produced, or -1."""
        code, offset = native.get_last_call_site() or (None, 0)
        source, _, _, origins, _, _ = assertion
        if not code:
            return -1
        if not self.suite.find_unit(code.co_filename):
            # In assertRaises(error, function), the framework calls the second operand.
            function_name = native.get_last_call().partition("(")[0]
            is_raises = "raises" in source.partition("(")[0].lower()
            return 1 if is_raises and function_name in source else -1
        position = get_source_range(code, offset)[1]
        is_same_file = code.co_filename == frame.f_code.co_filename
        return origins.index(position) if is_same_file and position in origins else -1

    def describe_assertion(self, error: BaseException) -> None:
        """Describe `error` from the innermost frame of its traceback that is in a test file."""
        entry, test_entry = error.__traceback__, None
        while entry:
            if self.suite.find_unit(entry.tb_frame.f_code.co_filename):
                test_entry = entry
            entry = entry.tb_next
        assertion = self.find_assertion(test_entry) if test_entry and not self.call else None
        if not test_entry or not assertion:
            return
        source, _, _, _, actual_index, _ = assertion
        called_index = self.find_called_operand(assertion, test_entry.tb_frame)
        values = self.read_compared_values(error, test_entry, assertion)
        if values and 0 <= called_index < len(values):
            called_index = called_index if native.is_last_result(values[called_index]) else -1
        if called_index >= 0 and (called_index == actual_index or len(values) < 2):
            self.call = native.get_last_call()
        if len(values) == 2:
            self.has_unknown_sides = actual_index < 0
            expected, actual = reversed(values) if actual_index == 0 else values
            self.expected, self.actual = native.format_repr(expected), native.format_repr(actual)
        description = f"this assertion failed: {source}"
        if not self.is_assertion_failure:
            if not self.call:
                self.message = f"{type(error).__name__}: {get_message(error)} ({description})"
        elif not self.message and not (self.call and len(values) == 2):
            self.message = description
        elif len(values) == 2 and not self.call and native.get_last_call():
            self.message += f" ({description})"

    def read_compared_values(
        self, error: BaseException, entry: TracebackType, assertion: Assertion
    ) -> list[object]:
        """Return the operands of `assertion`, which failed at `entry`, or [] if they are unknown.

        For a unittest method, also reduce the message to the test's own.
        """
        if not self.is_assertion_failure:
            return []
        if not entry.tb_next:
            return failed_operands[:] if assertion[5] else []
        frames = [frame for frame, _ in list_frames(error)]
        callees = frames[len(frames) - frames[::-1].index(entry.tb_frame) :]
        frame = next((callee for callee in callees if "__unittest" in callee.f_globals), None)
        if not frame:
            return []
        name, arguments = frame.f_code.co_name, frame.f_locals
        operands = [arguments.get(parameter) for parameter in frame.f_code.co_varnames[1:3]]
        if name in CONSTANT_ASSERTIONS:
            self.expected = repr(CONSTANT_ASSERTIONS[name])
            self.actual = native.format_repr(operands[0])
            self.message = ""
            return operands[:1]
        is_equality = name == "assertIs" or name.endswith(("Equal", "Equals"))
        if not is_equality or any(word in name for word in ("Not", "Greater", "Less")):
            return []
        self.message = arguments["msg"] if type(arguments.get("msg")) is str else ""
        if name == "assertAlmostEqual":
            # This method rebinds `msg` to its standard message, " : " and the test's message.
            self.message = self.message.rpartition(" : ")[2] if " : " in self.message else ""
        return operands

    def send_report(self, function: object = None) -> None:
        """Send the outcome to the host. `function` carries the test's decorator attributes."""
        credit = gradescope.take_credit()
        call = self.call if self.error else native.get_last_call()
        fields = (self.message, call, self.expected, self.actual, self.has_unknown_sides)
        if self.error and (replacement := getattr(function, "__hide_errors__", None)):
            self.error, self.is_assertion_failure = AssertionError(), True
            fields = (replacement, "", "", "", False)
        failed_operands.clear()
        if not self.suite.has_exact_code:
            native.mark_inexact()
        native.send_report(self.error, self.is_assertion_failure, self.skipped, credit, *fields)
