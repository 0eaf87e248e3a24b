"""Analyzes a suite once, during discovery: whether its code is exact, and what its assertions test."""

from __future__ import annotations

import ast
import builtins
import marshal
import re
from collections.abc import Callable, Iterator
from types import CodeType
from typing import TYPE_CHECKING

import _proctor_native as native
from _proctor.suite import Suite, Unit

if TYPE_CHECKING:
    from _proctor.outcome import Assertion, Position

MAX_SOURCE_LENGTH = 300
EXPECTED_NAME = re.compile(r"(?:^|[._])(?:expect|want|exp(?:$|_))", re.IGNORECASE)
# The methods that return what the submission has printed or written.
OUTPUT_METHODS = {"getvalue", "read", "readline", "readlines", "readouterr", "read_text"}


def is_singleton(node: ast.expr) -> bool:
    """Return whether `node` is None, True, False or a builtin class."""
    if isinstance(node, ast.Name):
        return isinstance(vars(builtins).get(node.id), type)
    return isinstance(node, ast.Constant) and (node.value is None or type(node.value) is bool)


def compile_for_allowlist(source: str) -> CodeType:
    """Compile `source`, with assertEqual in place of each assertIs that compares to a singleton."""
    tree = ast.parse(source) if "assertIs(" in source or "assertIsNot(" in source else None
    for node in ast.walk(tree) if tree else ():
        if (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and node.func.attr in ("assertIs", "assertIsNot")
            and any(map(is_singleton, node.args[:2]))
        ):
            node.func.attr = "assertEqual"
    code: CodeType = compile(tree or source, "", "exec", dont_inherit=True)
    return code


def has_exact_code(suite: Suite) -> bool:
    """Return whether the allowlist accepts every unit of `suite`, and what `import *` adds."""
    if any(native.is_assignment_module(name) for name in suite.units):
        return False
    sources = [unit.source for unit in suite.units.values()]
    if suite.contains_substring("import *") or any(unit.doctests for unit in suite.units.values()):
        names = {name for unit in suite.units.values() for name in unit.global_reads}
        sources += [text for name, text in suite.reference_imports.items() if name in names]
    try:
        codes = tuple(map(compile_for_allowlist, sources))
    except (SyntaxError, ValueError):
        return False  # A doctest may expect a SyntaxError.
    helper_names = {*suite.units}
    for unit in suite.units.values():
        parts = unit.path.removesuffix(".py").split("/")
        helper_names |= {".".join(parts), *parts}
    return native.is_exact_code(codes, suite.module_name, helper_names)


def get_dotted_name(node: ast.AST) -> str:
    """Return "name" or "name.attribute" if `node` is such an expression, and otherwise ""."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return f"{node.value.id}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def list_names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    """Return the dotted names in `node` with `context`. `self.x` and `cls.x` become ".x"."""
    children = (c for c in ast.walk(node) if isinstance(getattr(c, "ctx", None), context))
    names = {re.sub(r"^(self|cls)\b", "", get_dotted_name(child)) for child in children}
    return names - {""}


def list_inputs(node: ast.AST) -> set[str]:
    """Return the names that `node` reads, and "()" followed by each method name in it."""
    methods = {f"(){child.attr}" for child in ast.walk(node) if isinstance(child, ast.Attribute)}
    return list_names(node, ast.Load) | methods


def list_bindings(tree: ast.AST) -> Iterator[tuple[set[str], ast.AST]]:
    """Yield (names, node) for each place where `names` get a value that depends on `node`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
            if node.value:
                yield list_names(node, ast.Store), node.value
        elif isinstance(node, ast.For | ast.AsyncFor | ast.comprehension):
            yield list_names(node.target, ast.Store), node.iter
        elif isinstance(node, ast.withitem) and node.optional_vars:
            yield list_names(node.optional_vars, ast.Store), node.context_expr
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for child in ast.walk(node):
                if isinstance(child, ast.Return | ast.Yield) and child.value:
                    yield {node.name, f".{node.name}"}, child.value


def find_dependent_names(tree: ast.Module, module_name: str) -> set[str]:
    """Return the names in `tree` whose value may come from the submission, in any scope."""
    bindings = list(list_bindings(tree))
    names = {f"(){method}" for method in OUTPUT_METHODS}
    bound_names = {*vars(builtins), *(name for targets, _ in bindings for name in targets)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                is_submission = (getattr(node, "module", None) or alias.name) == module_name
                (names if is_submission else bound_names).add(name)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.arg):
            bound_names.add(node.arg if isinstance(node, ast.arg) else node.name)
    if "*" in names:
        names |= {name for name in list_names(tree, ast.Load) if "." not in name} - bound_names
    readers: dict[str, set[str]] = {}
    for targets, value in bindings:
        for name in list_inputs(value):
            readers.setdefault(name, set()).update(targets)
    pending_names = list(names)
    while pending_names:
        new_names = readers.get(pending_names.pop(), set()) - names
        names |= new_names
        pending_names += new_names
    return names


def is_literal(node: ast.AST) -> bool:
    return not any(isinstance(child, ast.Name) for child in ast.walk(node))


def find_actual_index(left: ast.expr, right: ast.expr, dependent_names: set[str]) -> int:
    """Return 0 if `left` is the submission's value, 1 if `right` is, and -1 if that is unknown."""
    operands = (left, right)
    criteria: tuple[Callable[[ast.expr], object], ...] = (
        is_literal,
        lambda operand: not list_inputs(operand) & dependent_names,
        lambda operand: EXPECTED_NAME.search(get_dotted_name(operand)),
    )
    for is_expected in criteria:
        matches = [bool(is_expected(operand)) for operand in operands]
        if matches[0] != matches[1]:
            return matches.index(False)
    return -1


def get_end_position(node: ast.expr | ast.stmt) -> Position:
    return node.end_lineno or 0, node.end_col_offset or 0


def get_call_position(node: ast.AST) -> Position | None:
    """Return the position that identifies `node`, if it calls a function other than a builtin."""
    if isinstance(node, ast.Call) and get_dotted_name(node.func) not in vars(builtins):
        return get_end_position(node)
    return None


def list_operands(node: ast.AST) -> list[ast.expr] | None:
    """Return the values that `node` tests, or None if it is not an assertion."""
    if isinstance(node, ast.Assert):
        test = node.test
        while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test = test.operand
        return [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.args[:2] if node.func.attr.startswith(("assert", "raises")) else None
    if isinstance(node, ast.With) and list_operands(node.items[0].context_expr) is not None:
        last_statement = node.body[-1]
        is_expression = isinstance(last_statement, ast.Expr | ast.Assign)
        return [vars(last_statement)["value"]] if is_expression else []
    return None


class AssertionFinder(ast.NodeVisitor):
    """Describes the assertions of one unit, by line."""

    def __init__(self, dependent_names: set[str]) -> None:
        self.dependent_names = dependent_names
        self.assertions: dict[int, list[Assertion]] = {}
        # The call whose result each variable holds. Code that uses the variable may modify that
        # result, and so removes the entry.
        self.origins: dict[str, Position | None] = {}

    def add_assertion(self, node: ast.stmt | ast.expr, operands: list[ast.expr]) -> None:
        source = ast.unparse(ast.Assert(node.test) if isinstance(node, ast.Assert) else node)
        test = getattr(node, "test", None)
        is_equality = (
            isinstance(test, ast.Compare)
            and len(test.ops) == 1
            and isinstance(test.ops[0], ast.Eq | ast.Is)
        )
        assertion: Assertion = (
            " ".join(line.strip() for line in source.splitlines())[:MAX_SOURCE_LENGTH],
            (node.lineno, node.col_offset),
            get_end_position(node),
            [get_call_position(o) or self.origins.get(get_dotted_name(o)) for o in operands],
            find_actual_index(operands[0], operands[1], self.dependent_names)
            if len(operands) == 2
            else len(operands) - 1,
            is_equality,
        )
        for line in range(node.lineno, get_end_position(node)[0] + 1):
            self.assertions.setdefault(line, []).append(assertion)

    def visit(self, node: ast.AST) -> None:
        operands = list_operands(node)
        if operands is not None and isinstance(node, ast.stmt | ast.expr):
            self.add_assertion(node, operands)
            if not isinstance(node, ast.With):
                return
        self.origins.pop(get_dotted_name(node), None)
        for child in ast.iter_child_nodes(node):
            self.visit(child)
        if isinstance(node, ast.Assign) and (name := get_dotted_name(node.targets[0])):
            self.origins[name] = get_call_position(node.value)


def describe_assertions(unit: Unit, module_name: str) -> dict[int, list[Assertion]]:
    """Return the assertions on each line of `unit`, outermost first."""
    if unit.doctests:
        return {}
    tree = ast.parse(unit.source)
    finder = AssertionFinder(find_dependent_names(tree, module_name))
    try:
        finder.visit(tree)
    except RecursionError:
        return {}  # The feedback then has no call and no source text.
    return finder.assertions


def analyze_suite(suite: Suite) -> None:
    """Set `suite.has_exact_code` and `suite.assertion_table`."""
    suite.has_exact_code = has_exact_code(suite)
    units = suite.units.values()
    table = {unit.path: describe_assertions(unit, suite.module_name) for unit in units}
    suite.assertion_table = marshal.dumps(table)
