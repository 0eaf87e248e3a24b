"""Lets test discovery execute a test file when the assignment has no reference solution."""

import ast
import sys
from types import CodeType
from typing import Any

from _proctor.loader import TestFile
from _proctor.shared_fixtures import is_skip_exception
from _proctor.test_item import AssignmentError

# The functions of unittest and pytest that skip a test if a condition is true.
SKIP_CONDITION_EVALUATORS = ("skipIf", "evaluate_condition")


class Placeholder:
    """A value of the submission `module_name`. pytest uses `name` in the ID of a parameter."""

    def __init__(self, module_name: str, name: str = "") -> None:
        self.__module__ = module_name
        if name:
            self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_pytest", "pytest")):
            raise AttributeError(name)
        return Placeholder(self.__module__, name)

    def __call__(self, *args: object, **keywords: object) -> Any:
        return Placeholder(self.__module__)

    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __call__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rpow__ = __call__
    __neg__ = __getitem__ = __call__

    def __repr__(self) -> str:
        """Return text without an address, because it may become part of a test's name."""
        return str(vars(self).get("__name__", "value"))

    def __bool__(self) -> bool:
        """Return the value with which a condition on the submission does not skip a test."""
        return sys._getframe(1).f_code.co_name not in SKIP_CONDITION_EVALUATORS

    def __eq__(self, other: object) -> Any:
        """Leave the result of a test file's comparison undecided, as it may be such a condition."""
        return self if sys._getframe(1).f_globals.get("__spec__") is None else self is other

    def __ne__(self, other: object) -> Any:
        return self if sys._getframe(1).f_globals.get("__spec__") is None else self is not other

    __hash__ = object.__hash__

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (type("Base", (), {}),)

    def __iter__(self) -> Any:
        raise AssignmentError("the test file generates tests from a value of the submission")


class PlaceholderTestFile(TestFile):
    """A test file that imports Placeholders."""

    def find_assigned_names(self, code: CodeType) -> list[str]:
        """Return the names that the top-level statement `code` binds, if it is an assignment."""
        lines = {line for _, _, line in code.co_lines()}
        return [
            part.id
            for node in ast.parse(self.unit.source).body
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.lineno in lines
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            for part in ast.walk(target)
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
        ]

    def execute_top_level(self, stop_at_first_assert: bool) -> None:
        """Ignore the failure of a statement, which may compute with a Placeholder.

        An assignment that fails binds Placeholders. Any other failure is fatal if the statement
        could have defined a test.
        """
        for end_index, (_, code) in enumerate(self.unit.statements, 1):
            try:
                self.execute_until(end_index)
            except Exception as error:
                names = self.find_assigned_names(code)
                has_definition = any(isinstance(constant, CodeType) for constant in code.co_consts)
                may_define_test = not names and (
                    has_definition or isinstance(error, AssignmentError)
                )
                if may_define_test or isinstance(error, ImportError) or is_skip_exception(error):
                    raise
                module_name = self.loader.suite.module_name
                vars(self.module).update({name: Placeholder(module_name) for name in names})
                self.failure = None
