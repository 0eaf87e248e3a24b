"""Decides whether a library may evaluate a string in the test runner.

Libraries transform their input, as sympify and DataFrame.query do, and also generate code of their
own. A string is safe if it cannot contain the submission's text, or if it is a plain formula.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType
from typing import Any

import _proctor_native as native
from _proctor.suite import Suite

CO_VARARGS, CO_VARKEYWORDS = 0x4, 0x8
MAX_ARGUMENT_DEPTH = 4
# The (module, function) pairs that put only identifiers into the code that they generate.
CODE_GENERATORS = {
    ("unittest.mock", "_set_signature"),
    ("unittest.mock", "_set_async_signature"),
    ("inspect", "wrap_value"),
    ("_pytest.mark.expression", "compile"),
    ("_pytest.mark.expression", "evaluate"),
}
FORMULA_NODES = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Attribute, ast.Call, ast.keyword, ast.Load),
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Slice, ast.Starred),
    *(ast.List, ast.Tuple, ast.Set, ast.Dict, ast.operator, ast.boolop, ast.unaryop, ast.cmpop),
)
FORMULA_BUILTINS = "abs complex divmod float int len max min pow range round sum"
FORMULA_ATTRIBUTES = (
    "T abs between contains day diff dt endswith evalf expand factor hour isin isna isnull len "
    "lower max mean median min month notna notnull round simplify startswith std str strip subs "
    "sum upper year"
)


def get_module_name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def is_formula_value(name: str, value: object, package: str) -> bool:
    """Return whether a formula of `package` may call or pass `value`, which `name` resolves to."""
    if value is None or value is vars(builtins).get(name):
        return name not in vars(builtins) or name in FORMULA_BUILTINS.split()
    if isinstance(value, ModuleType):
        return False
    owner = str(getattr(value, "__module__", "")).partition(".")[0]
    is_own_function = owner == package and package not in sys.stdlib_module_names
    return not callable(value) or is_own_function or owner in ("math", "cmath")


def is_formula(tree: ast.AST, resolve_name: Callable[[str], object], package: str) -> bool:
    """Return whether `tree` has only operators, public names and mathematical calls."""
    nodes = list(ast.walk(tree))
    has_call = any(isinstance(node, ast.Call) for node in nodes)
    # pandas resolves a name to a column, and its strings are data.
    is_query = package == "pandas"

    def is_safe_node(node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute):
            is_public = not node.attr.startswith("_")
            return node.attr in FORMULA_ATTRIBUTES.split() if has_call else is_public
        if isinstance(node, ast.Name):
            return not node.id.startswith("__") and (
                is_query
                or not has_call
                or is_formula_value(node.id, resolve_name(node.id), package)
            )
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and has_call:
            # The name of a symbol can become part of the code that the library generates later.
            text = node.value
            is_number = not text.strip("0123456789+-./eEjJ_")
            return is_query or is_number or (text.isidentifier() and not text.startswith("_"))
        return isinstance(node, FORMULA_NODES)

    return all(map(is_safe_node, nodes))


def flatten_value(value: Any, depth: int) -> Iterator[object]:
    if depth < MAX_ARGUMENT_DEPTH and type(value) in (list, tuple, set, frozenset, dict):
        for item in value.values() if type(value) is dict else value:
            yield from flatten_value(item, depth + 1)
    else:
        yield value


def list_arguments(frame: FrameType) -> list[object]:
    """Return the arguments of `frame`, with each container replaced by its items."""
    code, variables = frame.f_code, frame.f_locals
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & CO_VARARGS) + bool(code.co_flags & CO_VARKEYWORDS)
    arguments = [variables.get(name) for name in code.co_varnames[:count]]
    # A namespace holds variables, which the library does not read as text.
    return list(
        flatten_value([a for a in arguments if type(a) is not dict or "__name__" not in a], 0)
    )


def is_derived_from_tests(source: str, entry_frame: FrameType, suite: Suite) -> bool:
    """Return whether the library built `source` from no other text than the tests' own.

    `entry_frame` is the library's function that the test called.
    """
    has_literal = False
    for value in list_arguments(entry_frame):
        if native.is_remote_object(value) or any(value is f for f in (eval, exec, compile)):
            return False
        if isinstance(value, bytes | bytearray):
            return False
        if isinstance(value, str) and value and not value.isidentifier():
            if not suite.contains_literal(str(value)):
                return False
            has_literal = True
    return has_literal or source.lstrip().startswith(("def ", "class ", "async def ", "@"))


def is_doctest_example(source: str, suite: Suite) -> bool:
    """Return whether each line of `source` follows a prompt in a docstring of `suite`."""
    docstrings = [text for unit in suite.units.values() for text in unit.doctests.values()]
    texts = docstrings + [text for unit in suite.units.values() for text in unit.string_literals]
    return all(
        any(f"{'...' if index else '>>>'} {line}" in text.expandtabs() for text in texts)
        for index, line in enumerate(source.splitlines())
        if line.strip()
    )


def is_safe_source(
    source: str, frames: list[FrameType], resolve_name: Callable[[str], object], suite: Suite
) -> bool:
    """Return whether `frames[0]` may evaluate `source`. `frames[-1]` is called by a test."""
    module_name = get_module_name(frames[0])
    package = module_name.partition(".")[0]
    if (module_name, frames[0].f_code.co_name) in CODE_GENERATORS or any(
        frame.f_code.co_filename.startswith("<frozen importlib._bootstrap") for frame in frames
    ):
        return True  # A library that is being imported has received no text.
    if source in frames[0].f_code.co_consts:
        return True
    if package == "timeit":
        # timeit compiles the setup, then the setup and the statement, and then its template `src`.
        variables = frames[0].f_locals
        statement = source.removeprefix(variables.get("stmtprefix", ""))
        if (
            source == variables.get("src")
            or statement == "pass"
            or suite.contains_literal(statement)
        ):
            return True
        source = statement
    if package == "doctest":
        return is_doctest_example(source, suite)
    # The standard modules also take their text from files and annotations.
    if package not in sys.stdlib_module_names and is_derived_from_tests(source, frames[-1], suite):
        return True
    try:
        tree = ast.parse(source.strip(), mode="eval")
    except (SyntaxError, ValueError):
        return False
    # Unlike a query, pandas.eval resolves names to the test's variables.
    if get_module_name(frames[-1]) == "pandas.core.computation.eval":
        return not any(isinstance(node, ast.Name) for node in ast.walk(tree))
    return is_formula(tree, resolve_name, package)
