"""Describes what each check returns or raises. The oracle's fork calls it from a recording file."""

import builtins
import re
import sys

MAX_TEXT_LENGTH = 400
LIBRARY_MODULES = {"array", "collections", "datetime", "decimal", "fractions", "pathlib", "uuid"}
LITERAL_BUILTINS = {type_.__name__: type_ for type_ in (set, frozenset, bytearray, range)}
# Addresses and absolute paths differ between processes.
UNSTABLE_TEXT = re.compile(r"0x[0-9a-f]{6}|id='|['( ]/\w+/")

observations = {}  # the distinct observations of each check, by check index


def add_observation(check_index, observation):
    previous = observations.setdefault(check_index, [])
    if observation not in previous:
        previous.append(observation)


def format_stable_text(formatter, value):
    """Returns formatter(value), or None if it fails, is long, or differs between processes."""
    try:
        text = formatter(value)
    except Exception:
        return None
    return None if len(text) > MAX_TEXT_LENGTH or UNSTABLE_TEXT.search(text) else text


def is_literal(text, value, test_globals):
    """Returns whether `text` evaluates to `value` in the test file, without the submission."""
    try:
        code = compile(text, "<literal>", "eval")
        namespace = {
            name: test_globals[name]
            for name in code.co_names
            if name in test_globals
            and getattr(test_globals[name], "__module__", name) in LIBRARY_MODULES
        }
        copy = eval(code, {"__builtins__": LITERAL_BUILTINS, **namespace})
        return type(copy) is type(value) and copy == value
    except Exception:
        return False


def record_value(check_index, value):
    text = format_stable_text(repr, value)
    has_literal = text is not None and is_literal(text, value, sys._getframe(1).f_globals)
    add_observation(
        check_index, {"type": type(value).__name__, "repr": text, "is_literal": has_literal}
    )


def find_class_expression(error, test_globals):
    """Returns the test file's expression for the most derived class of `error` that it can name."""
    for error_class in type(error).__mro__:
        name = error_class.__name__
        if test_globals.get(name, getattr(builtins, name, None)) is error_class:
            return name
        if getattr(test_globals.get("solution"), name, None) is error_class:
            return f"solution.{name}"
    raise AssertionError(f"{error!r} does not derive from BaseException")


def record_error(check_index):
    error = sys.exception()
    error_class = find_class_expression(error, sys._getframe(1).f_globals)
    add_observation(check_index, {"raises": error_class, "message": format_stable_text(str, error)})
