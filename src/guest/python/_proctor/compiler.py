"""Compiles a test file to a Unit: finds its top-level asserts, and instruments it for feedback."""

import __future__

import ast
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from types import CodeType

from _proctor import state_reads
from _proctor.bytecode import find_global_reads
from _proctor.suite import Unit

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


def wrap_in_call(function_name: str, node: ast.expr, *extra_args: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(function_name, ast.Load()), [node, *extra_args], [])
    return ast.copy_location(call, node)


def instrument_assert(node: ast.Assert) -> None:
    """Make `node` record its operands if it compares with == or is."""
    test = node.test
    if (
        isinstance(test, ast.Compare)
        and len(test.ops) == 1
        and isinstance(test.ops[0], ast.Eq | ast.Is)
    ):
        is_identity = ast.Constant(isinstance(test.ops[0], ast.Is))
        call = wrap_in_call("__proctor_compare__", test.left, test.comparators[0], is_identity)
        node.test = ast.copy_location(call, test)


def instrument_tree(tree: ast.Module, unit: Unit) -> None:
    """Instrument the asserts of `tree`, its attribute changes and its calls of type()."""
    reads = state_reads.find_state_reads(tree)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Assert):
            instrument_assert(node)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            name = ast.Constant(node.attr)
            node.value = wrap_in_call("__proctor_track_attribute__", node.value, name)
        elif isinstance(node, ast.Call) and is_name(node.func, "type") and len(node.args) == 1:
            if not node.keywords and not isinstance(node.args[0], ast.Starred):
                node.args.insert(0, node.func)
                node.func = ast.Name("__proctor_get_type__", ast.Load())
    state_reads.instrument_state_access(tree, unit, reads)
    ast.fix_missing_locations(tree)


def walk_executed_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` and its descendants, except for function and class definitions."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from walk_executed_nodes(child)


def get_called_name(node: ast.AST) -> str:
    """Return the name of the function if `node` calls a plain name, and otherwise ""."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def is_assertion(node: ast.AST, asserting_functions: set[str]) -> bool:
    """Return whether `node` is an assert, or calls an assert* method or `asserting_functions`."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr.startswith("assert")
    return isinstance(node, ast.Assert) or get_called_name(node) in asserting_functions


def find_asserting_functions(functions: list[FunctionNode]) -> set[str]:
    """Return the names of the `functions` that assert, directly or through one another."""
    names: set[str] = set()
    while new_names := {
        function.name
        for function in functions
        if function.name not in names
        and any(is_assertion(node, names) for node in ast.walk(function))
    }:
        names |= new_names
    return names


def count_required_arguments(function: FunctionNode) -> int:
    return len(function.args.posonlyargs + function.args.args) - len(function.args.defaults)


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def is_test_invocation(node: ast.stmt, test_names: set[str]) -> bool:
    """Return whether `node` calls unittest.main, pytest.main or a function in `test_names`."""
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return False
    return ast.unparse(node.value.func) in {"unittest.main", "pytest.main", *test_names}


def select_statements(tree: ast.Module, functions: list[FunctionNode]) -> list[ast.stmt]:
    """Return the top-level statements of a test file that the test runner executes.

    Calls that start tests are removed, because the test runner runs each test exactly once. If the
    file has no test function or class, the body of its __main__ guard is moved to the top level.
    """
    test_names = {
        function.name
        for function in functions
        if function.name.startswith("test") and not count_required_arguments(function)
    }
    has_tests = test_names or any(
        isinstance(node, ast.Call | ast.ClassDef) and "Test" in ast.unparse(part)
        for node in tree.body
        for part in [*getattr(node, "bases", []), ast.Name(getattr(node, "name", ""))]
    )
    statements = [
        statement
        for node in tree.body
        for statement in (vars(node)["body"] if is_main_guard(node) and not has_tests else [node])
    ]
    return [node for node in statements if not is_test_invocation(node, test_names)]


def record_global_reads(code: CodeType, unit: Unit) -> None:
    for name, attribute in find_global_reads(code):
        unit.global_reads.setdefault(name, set()).update([attribute] if attribute else [])


def record_imports_and_literals(tree: ast.AST, unit: Unit) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            unit.imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            unit.imports.add(node.module)
            unit.imported_members |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            unit.imports |= {alias.name for alias in node.names if alias.name != "*"}
        elif isinstance(node, ast.Assign) and is_name(node.targets[0], "pytest_plugins"):
            constants = (part for part in ast.walk(node.value) if isinstance(part, ast.Constant))
            unit.imported_members |= {str(constant.value) for constant in constants}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            unit.string_literals.add(node.value)
            # A literal such as the one in patch(__name__ + ".helper") refers to a global.
            if node.value.startswith(".") and node.value[1:].isidentifier():
                unit.global_reads.setdefault(node.value[1:], set())


def record_top_level_imports(tree: ast.Module, unit: Unit) -> None:
    for node in tree.body:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            single_import = type(node)(**{**vars(node), "names": [alias]})
            module_name = getattr(node, "module", None) or alias.name
            name = alias.asname or alias.name.partition(".")[0]
            unit.top_level_imports[name] = module_name.partition(".")[0], ast.unparse(single_import)


def compile_file(
    path: str, source: bytes, is_test_file: bool, resolve_import: Callable[[ast.ImportFrom], None]
) -> Unit:
    """Compile `source`. Top-level asserts become tests only if `is_test_file` is true.

    `resolve_import` receives each relative import, and may make it absolute.
    """
    tree = ast.parse(source, path)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            resolve_import(node)
    unit = Unit(path, decode_source(source))
    record_imports_and_literals(tree, unit)
    record_top_level_imports(tree, unit)
    functions = [
        node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    asserting_functions = find_asserting_functions(functions)
    statements = select_statements(tree, functions) if is_test_file else tree.body
    test_flags = [
        is_test_file
        and not is_main_guard(statement)
        and any(is_assertion(node, asserting_functions) for node in walk_executed_nodes(statement))
        for statement in statements
    ]
    instrument_tree(tree, unit)
    annotations_flag = __future__.annotations.compiler_flag
    flags = compile(tree, path, "exec", dont_inherit=True).co_flags & annotations_flag
    used_ids: set[str] = set()
    for statement, is_test in zip(statements, test_flags, strict=True):
        test_id = f"{path}:{statement.lineno}" if is_test else ""
        if is_test and test_id in used_ids:
            test_id += f":{statement.col_offset + 1}"
        used_ids.add(test_id)
        code = compile(ast.Module([statement], []), path, "exec", flags, dont_inherit=True)
        record_global_reads(code, unit)
        unit.statements.append((test_id, code))
    return unit


def find_docstrings(
    node: ast.Module | ast.ClassDef | FunctionNode, qualified_name: str
) -> Iterator[tuple[str, str]]:
    """Yield (qualified name, docstring) for `node` and its public classes and functions."""
    yield qualified_name, ast.get_docstring(node, clean=False) or ""
    for child in [] if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else node.body:
        if not isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        # A submission need not define the reference solution's private helpers.
        if not child.name.startswith("_") or child.name.endswith("__"):
            yield from find_docstrings(child, f"{qualified_name}.{child.name}".lstrip("."))


def compile_doctests(path: str, source: bytes) -> Unit:
    """Return a Unit with only the doctests of `source`, which omits a reference solution's code."""
    import doctest  # It takes longer to import than most files take to discover.

    if path.lower().endswith(".py"):
        docstrings = list(find_docstrings(ast.parse(source, path), ""))
    else:
        docstrings = [("", decode_source(source))]
    unit = Unit(path, "")
    for name, docstring in docstrings:
        examples = doctest.DocTestParser().get_examples(docstring, path)
        if examples:
            test_id = f"doctest {name or path}"
            unit.doctests[test_id] = f"{unit.doctests.get(test_id, '')}\n{docstring}"
        for example in examples:
            unit.source += example.source
            try:
                record_imports_and_literals(ast.parse(example.source), unit)
                record_global_reads(compile(example.source, path, "exec"), unit)
            except SyntaxError:
                continue  # The example may expect a SyntaxError.
    return unit
