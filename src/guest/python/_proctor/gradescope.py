"""A replacement for gradescope_utils, so that its test files run unchanged without the package."""

from __future__ import annotations

import os

import _proctor_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Decorator = Callable[[Any], Any]

NO_CREDIT_SET = -1.0
SUBMISSION_BASE = "/autograder/submission"
MAX_LEADERBOARD_TEXT_LENGTH = 80

awarded_credit = NO_CREDIT_SET
main_file_name = ""  # the name under which the submission's main file is graded


def create_attribute_decorator(attribute: str, value: object) -> Decorator:
    """Return a decorator that sets `attribute` of a function to `value`."""

    def set_attribute(function: Any) -> Any:
        setattr(function, attribute, value)
        return function

    return set_attribute


def create_argument_decorator(keyword: str, argument: object, decorator: Decorator) -> Decorator:
    """Return a decorator that passes `argument` as `keyword`, and then applies `decorator`."""

    def wrap_function(function: Any) -> Any:
        import functools

        @functools.wraps(function)
        def call_with_argument(*args: object, **keywords: object) -> object:
            return function(*args, **keywords, **{keyword: argument})

        return decorator(call_with_argument)

    return wrap_function


def create_partial_credit_decorator(weight: float) -> Decorator:
    def set_score(score: float) -> None:
        global awarded_credit
        credit = float(score) / weight if weight else 1.0
        awarded_credit = min(credit, 1.0) if credit > 0 else 0.0

    set_weight = create_attribute_decorator("__weight__", weight)
    return create_argument_decorator("set_score", set_score, set_weight)


def take_credit() -> float:
    """Return and reset the fraction of its points that the last test awarded, or NO_CREDIT_SET."""
    global awarded_credit
    credit, awarded_credit = awarded_credit, NO_CREDIT_SET
    return credit


def set_leaderboard_value(value: Any) -> None:
    """Report `value`, which is a number or a string. Any other value is reported as null."""
    import json
    import numbers

    if native.is_remote_object(value) or not isinstance(value, str | numbers.Number):
        plain_value: object = None
    elif isinstance(value, str):
        plain_value = value[:MAX_LEADERBOARD_TEXT_LENGTH]
    else:
        number: Any = value
        is_small_integer = isinstance(value, numbers.Integral) and abs(number) < 2**63
        plain_value = int(number) if is_small_integer else float(number)
    native.set_leaderboard_value(json.dumps(plain_value))


def create_leaderboard_decorator(column_name: str, sort_order: str = "desc") -> Decorator:
    set_column = create_attribute_decorator("__leaderboard_column__", column_name)
    set_order = create_attribute_decorator("__leaderboard_sort_order__", sort_order)
    return create_argument_decorator(
        "set_leaderboard_value",
        set_leaderboard_value,
        lambda function: set_order(set_column(function)),
    )


def check_submitted_files(paths: Iterable[Any], base: Any = SUBMISSION_BASE) -> list[Any]:
    """Return the `paths` that are not in the host's list of the submitted files.

    Students often wrap their work in a directory, so a path may be relative to any directory that
    contains the main file.
    """
    submitted_paths = os.fsdecode(native.get_submitted_paths()).split("\0")
    directories = submitted_paths[0].split("/")[:-1]
    roots = ["/".join(directories[:depth]) for depth in range(len(directories) + 1)]
    submitted_paths.append(os.path.join(roots[-1], main_file_name))

    def is_submitted(path: Any) -> bool:
        full_path = os.path.normpath(os.path.join(base, path))
        relative_path = full_path.removeprefix(f"{SUBMISSION_BASE}/")
        if os.path.isabs(relative_path):
            return os.path.isfile(full_path)
        return any(os.path.join(root, relative_path) in submitted_paths for root in roots)

    return [path for path in paths if not is_submitted(path)]


DECORATORS = {
    "weight": lambda val: create_attribute_decorator("__weight__", val),
    "visibility": lambda val: create_attribute_decorator("__visibility__", val),
    "number": lambda val: create_attribute_decorator("__number__", str(val)),
    "tags": lambda *tags: create_attribute_decorator("__tags__", tags),
    "hide_errors": lambda val="Test failed": create_attribute_decorator("__hide_errors__", val),
    "partial_credit": create_partial_credit_decorator,
    "leaderboard": create_leaderboard_decorator,
}

# The attributes of each emulated module.
MODULES: dict[str, dict[str, Any]] = {
    "gradescope_utils": {},
    "gradescope_utils.autograder_utils": {},
    "gradescope_utils.autograder_utils.decorators": DECORATORS,
    "gradescope_utils.autograder_utils.files": {
        "SUBMISSION_BASE": SUBMISSION_BASE,
        "check_submitted_files": check_submitted_files,
    },
    "gradescope_utils.autograder_utils.json_test_runner": {"JSONTestRunner": None},
}
