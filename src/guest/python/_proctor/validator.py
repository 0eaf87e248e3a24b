"""Runs a problem package's output validator in this process, as if it were a separate program."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from types import ModuleType

EXIT_ACCEPTED, EXIT_REJECTED = 42, 43
FEEDBACK_DIRECTORY = "proctor-feedback/"
SCORE_FILE_NAMES = ("score.txt", "score_multiplier.txt")
MAX_FEEDBACK_LENGTH = 1000
# The host rounds a test's points to millionths, and a validator may round its score too.
SCORE_TOLERANCE = 2e-6
# The credit that tells the test runner that the validator itself failed.
VALIDATOR_ERROR = -1.0


class JudgeError(Exception):
    """The validator violated the format. The message completes "the output validator"."""


def read_feedback(file_name: str) -> str:
    try:
        with open(FEEDBACK_DIRECTORY + file_name, errors="replace") as file:
            return file.read(MAX_FEEDBACK_LENGTH).strip()
    except FileNotFoundError:
        return ""


def flush_open_streams() -> None:
    """Flush the files that the validator left open, as the exit of a separate process would."""
    for candidate in gc.get_objects():
        if issubclass(type(candidate), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            try:
                candidate.flush()
            except ValueError:
                continue  # The stream is closed or detached.


def run_validator(program: str, io_data: list[bytes], flags: list[str]) -> object:
    """Run the file `program` as __main__, and return its exit status."""
    paths = [f"proctor-{name}" for name in ("input", "answer", "output")]
    for path, data in zip(paths, io_data, strict=True):
        with open(path, "wb") as file:
            file.write(data)
    os.mkdir(FEEDBACK_DIRECTORY)
    os.dup2(os.open(paths[2], os.O_RDONLY), 0)
    sys.stdin = open(0, errors="surrogateescape", closefd=False)
    sys.argv = [program, *paths[:2], FEEDBACK_DIRECTORY, *flags]
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = program
    with open(program, "rb") as source_file:
        code = compile(source_file.read(), "<validator>", "exec", dont_inherit=True)
    try:
        exec(code, vars(module))
    except SystemExit as system_exit:
        return system_exit.code
    finally:
        atexit._run_exitfuncs()
        flush_open_streams()
    return 0


def read_credit(is_accepted: bool, score_mode: str, max_points: float) -> float:
    """Return the fraction of `max_points` that the validator's score files award.

    `score_mode` says whether a score file is "forbidden", "ignored", "optional" or "required".
    """
    file_names = [name for name in SCORE_FILE_NAMES if os.path.exists(FEEDBACK_DIRECTORY + name)]
    if is_accepted and score_mode == "required" and file_names != ["score.txt"]:
        raise JudgeError("must write score.txt, and no other score file, when it accepts an output")
    if not file_names or score_mode == "ignored":
        return float(is_accepted)
    if len(file_names) > 1:
        raise JudgeError("wrote both score.txt and score_multiplier.txt")
    (file_name,) = file_names
    if not is_accepted or score_mode == "forbidden":
        subject = "a test that takes no score" if is_accepted else "an output that it rejected"
        raise JudgeError(f"wrote {file_name} for {subject}")
    try:
        score = float(read_feedback(file_name))
    except ValueError:
        raise JudgeError(f"wrote no number to {file_name}") from None
    max_score, tolerance = (max_points, SCORE_TOLERANCE) if file_name == "score.txt" else (1.0, 0.0)
    if abs(score - max_score) <= tolerance:
        return 1.0
    # A legacy test without points is a sample, whose score does not count.
    if score_mode == "required" and not max_points:
        return 1.0
    if not 0 <= score <= max_score:
        raise JudgeError(f"gave a score outside the range 0 to {max_score:.15g}")
    return score / max_score


def validate_output(
    program: str, io_data: list[bytes], arguments: list[str], max_points: float
) -> tuple[bool, float, str, str]:
    """Run the validator `program`, and return (accepted, credit, message, judge's message).

    `io_data` holds the test's input, its expected output and the actual output. `arguments` holds
    the score mode, followed by the validator's flags. A student sees only the first message.
    """
    score_mode, *flags = arguments
    try:
        status = run_validator(program, io_data, flags)
        if status not in (EXIT_ACCEPTED, EXIT_REJECTED):
            number = status if isinstance(status, int) else int(status is not None)
            raise JudgeError(f"exited with {number}, not {EXIT_ACCEPTED} or {EXIT_REJECTED}")
        is_accepted = status == EXIT_ACCEPTED
        credit = read_credit(is_accepted, score_mode, max_points)
    except JudgeError as error:
        problem, judge_message = str(error), read_feedback("judgemessage.txt")
    except Exception as error:
        problem, judge_message = f"failed with {type(error).__name__}", str(error)
    else:
        message, judge_message = map(read_feedback, ("teammessage.txt", "judgemessage.txt"))
        return is_accepted, credit, message, judge_message
    return False, VALIDATOR_ERROR, f"the output validator {problem}", judge_message
