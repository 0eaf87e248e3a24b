"""Functions that the test runner calls in the sandbox to find and execute a submission's doctests."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The globals of the docstring whose examples are running.
example_globals: dict[str, object] = {}


def find_docstrings(
    target: object, name: str | None, recurse: bool, exclude_empty: bool
) -> list[tuple[str, str, int | None]]:
    """Return (name, docstring, line) for each doctest of `target`."""
    import doctest

    finder = doctest.DocTestFinder(recurse=recurse, exclude_empty=exclude_empty)
    return [(test.name, test.docstring or "", test.lineno) for test in finder.find(target, name)]


def begin_examples(submission: Any, owner: object, extra_names: dict[str, object]) -> None:
    """Reset the globals to those of the module of `owner`, which may be None, and `extra_names`."""
    example_globals.clear()
    example_globals["__name__"] = "__main__"
    if owner is not None:
        is_module = isinstance(owner, type(sys))
        module = owner if is_module else sys.modules.get(getattr(owner, "__module__", ""))
        example_globals.update(vars(module or submission))
    example_globals.update(extra_names, __builtins__=vars(submission)["__builtins__"])


def execute_example(source: str, file_name: str, flags: int) -> None:
    exec(compile(source, file_name, "single", flags, dont_inherit=True), example_globals)
