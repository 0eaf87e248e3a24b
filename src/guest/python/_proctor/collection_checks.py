"""Finds the test functions that are not collected or cannot fail. Only test discovery uses it.

Each check reports only what would let wrong code pass silently. A smoke test, which fails only if
the submission raises an exception, is valid.
"""

import ast
import builtins
import inspect
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property

from _proctor import compiler
from _proctor.compiler import FunctionNode
from _proctor.suite import Suite
from _proctor.test_item import AssignmentError, TestItem

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# A call may fail a test if the name of its function contains one of these.
FAILING_NAME_PARTS = ("assert", "fail", "raises", "warns", "deprecated_call", "exit", "set_score")
# So may such a call to a function that the assignment does not define.
LIBRARY_CHECK_PARTS = ("check", "expect", "validate", "verify", "set_leaderboard_value")
OUTPUT_FUNCTIONS = ("print", "pprint", "write", "debug", "info", "warning", "error", "critical")
CATCH_ALL_NAMES = {"AssertionError", "Exception", "BaseException"}
FIXTURE_PREFIXES = ("setup", "teardown", "asyncsetup", "asyncteardown", "pytest_", "load_tests")


class TestDefinitionError(AssignmentError):
    """An error in the definition that starts at `line` of the file `path`."""

    def __init__(self, path: str, line: int, message: str) -> None:
        super().__init__(message)
        self.location = f"{path}:{line}"


def get_last_name(node: ast.AST) -> str:
    """Return `name` for the expressions `name`, `value.name` and a call of either, or ""."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def list_referenced_names(nodes: Iterable[ast.AST]) -> set[str]:
    return {
        get_last_name(part)
        for node in nodes
        for part in ast.walk(node)
        if isinstance(part, ast.Name | ast.Attribute) and isinstance(part.ctx, ast.Load)
    }


def walk_function_body(function: FunctionNode) -> Iterator[ast.AST]:
    for statement in function.body:
        yield from compiler.walk_executed_nodes(statement)


def is_fixture(function: FunctionNode) -> bool:
    return any("fixture" in get_last_name(decorator) for decorator in function.decorator_list)


def is_test_definition(node: ast.AST) -> bool:
    """Return whether `node` is a function named like a test, or a class that contains one."""
    if isinstance(node, ast.ClassDef):
        return any(map(is_test_definition, node.body))
    return isinstance(node, FunctionNode) and node.name.startswith("test") and not is_fixture(node)


def walk_scopes(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Yield `body` and the body of each class in it, recursively."""
    yield body
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from walk_scopes(node.body)


def is_bare_call(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Expr) and compiler.get_called_name(node.value) == name


def is_constant_assert(node: ast.AST) -> bool:
    """Return whether `node` asserts a tuple, as in `assert (condition, "message")`."""
    return (
        isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple) and node.test.elts != []
    )


def is_comparison(node: ast.AST | None) -> bool:
    if isinstance(node, ast.BoolOp):
        return any(map(is_comparison, node.values))
    return isinstance(node, ast.Compare)


def find_computed_names(function: FunctionNode) -> set[str]:
    """Return the local names of `function` that may hold a result of the submission."""
    names = {argument.arg for argument in function.args.args} - {"self", "cls"}
    for node in walk_function_body(function):
        source = getattr(node, "iter", None) or getattr(node, "value", None)
        targets = [*getattr(node, "targets", []), getattr(node, "target", None)]
        if isinstance(source, ast.AST) and is_computed(source, names):
            parts = (part for target in targets if target for part in ast.walk(target))
            names |= {part.id for part in parts if isinstance(part, ast.Name)} - {"self", "cls"}
    return names


def is_computed(expression: ast.AST, computed_names: set[str]) -> bool:
    """Return whether `expression` reads `computed_names` or calls anything but a library."""
    for node in ast.walk(expression):
        if isinstance(node, ast.Name) and node.id in computed_names:
            return True
        if isinstance(node, ast.Call):
            root_name = ast.unparse(node.func).partition(".")[0]
            if not hasattr(builtins, root_name) and root_name not in sys.stdlib_module_names:
                return True
    return False


def describe_unused_check(function: FunctionNode, is_test: bool) -> str:
    """Describe a check in `function` whose result fails no test, or return "".

    The caller of a helper may use its return value, so a return counts only if `is_test`.
    """
    computed_names = find_computed_names(function)

    def is_check(node: ast.AST | None) -> bool:
        return node is not None and is_comparison(node) and is_computed(node, computed_names)

    def reports_result(node: ast.AST) -> bool:
        is_output = isinstance(node, ast.Call) and get_last_name(node) in OUTPUT_FUNCTIONS
        returned = node.value if is_test and isinstance(node, ast.Return) else None
        return is_output or (isinstance(returned, ast.Constant) and returned.value is not None)

    for node in walk_function_body(function):
        line = getattr(node, "lineno", 0)
        if is_constant_assert(node):
            return f"line {line} asserts a tuple, which is always true"
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare):
            return f"line {line} discards the result of a comparison"
        if is_test and isinstance(node, ast.Return) and is_check(node.value):
            return f"line {line} returns the result of a comparison"
        if isinstance(node, ast.Call) and reports_result(node):
            if any(is_check(part) for part in ast.walk(node)):
                return f"line {line} only prints the result of a comparison"
        elif isinstance(node, ast.If) and is_computed(node.test, computed_names):
            branch_nodes = (part for child in node.body + node.orelse for part in ast.walk(child))
            if any(map(reports_result, branch_nodes)):
                return f"the check on line {line} only prints or returns its result"
    return ""


class SuiteChecker:
    """Checks the main file of `suite`. `other_sources` is the text of the files that import it."""

    def __init__(self, suite: Suite, other_sources: str) -> None:
        self.unit = suite.units[suite.main_unit_name]
        self.other_sources = other_sources
        sources = {unit.path: unit.source for unit in suite.units.values()}
        self.trees = {path: ast.parse(source) for path, source in sources.items()}
        self.body = self.trees[self.unit.path].body
        self.definitions: dict[str, list[Definition]] = {}
        self.functions_by_location: dict[tuple[str, int], FunctionNode] = {}
        for path, tree in self.trees.items():
            for node in ast.walk(tree):
                if isinstance(node, Definition):
                    self.definitions.setdefault(node.name, []).append(node)
                if isinstance(node, FunctionNode):
                    first_line = min(part.lineno for part in (node, *node.decorator_list))
                    self.functions_by_location[path, first_line] = node

    def create_error(self, node: ast.stmt, message: str) -> TestDefinitionError:
        return TestDefinitionError(self.unit.path, node.lineno, message)

    def find_reachable_definitions(self, roots: list[ast.AST]) -> list[Definition]:
        """Return the functions and classes whose names `roots` refer to, transitively."""
        reachable: list[Definition] = []
        visited_names: set[str] = set()
        while names := list_referenced_names(roots) - visited_names:
            visited_names |= names
            found = [node for name in sorted(names) for node in self.definitions.get(name, ())]
            reachable += found
            roots = [*found]
        return reachable

    def check_duplicates(self, scope: list[ast.stmt]) -> None:
        previous_indexes: dict[str, int] = {}
        for index, node in enumerate(scope):
            if not isinstance(node, Definition):
                continue
            previous_index = previous_indexes.get(node.name, index)
            previous_indexes[node.name] = index
            previous = scope[previous_index]
            if not is_test_definition(previous) or previous is node:
                continue
            users: list[ast.AST] = [*node.decorator_list, *getattr(node, "bases", [])]
            users += [
                statement
                for statement in scope[previous_index + 1 : index]
                if not isinstance(statement, FunctionNode)
                and not (is_bare_call(statement, node.name) and not vars(statement)["value"].args)
            ]
            if node.name not in list_referenced_names(users) and ast.dump(previous) != ast.dump(
                node
            ):
                raise self.create_error(
                    previous,
                    f"{node.name} is not collected, because line {node.lineno} defines that name "
                    "again; rename one of them",
                )

    def check_definitions(self) -> None:
        """Reject shadowed tests and generators. This does not need the file to be executed."""
        for scope in walk_scopes(self.body):
            self.check_duplicates(scope)
            for node in scope:
                if is_constant_assert(node):
                    raise self.create_error(node, "this assert of a tuple cannot fail")
                if (
                    isinstance(node, FunctionNode)
                    and is_test_definition(node)
                    and any(isinstance(part, ast.Yield) for part in walk_function_body(node))
                    and not any("skip" in ast.unparse(part) for part in node.decorator_list)
                    and node.name not in self.helper_names
                ):
                    raise self.create_error(
                        node, f"{node.name} is a generator, so no framework runs its body"
                    )

    @cached_property
    def helper_names(self) -> set[str]:
        """The names that the code which runs refers to, other than calls that start a test."""
        roots: list[ast.AST] = []
        assert_lines = {test_id.split(":")[-1] for test_id, _ in self.unit.statements if test_id}
        for node in self.body:
            if isinstance(node, FunctionNode):
                is_called_by_framework = node.name.lower().startswith(("test", *FIXTURE_PREFIXES))
                roots += [node] if is_called_by_framework or node.decorator_list else []
            elif compiler.is_main_guard(node):
                statements = vars(node)["body"]
                roots += [part for part in statements if str(part.lineno) in assert_lines]
            elif not isinstance(node, ast.Expr) or str(node.lineno) in assert_lines:
                roots.append(node)
            elif not compiler.get_called_name(node.value).startswith("test"):
                roots.append(node)
        return list_referenced_names([*roots, *self.find_reachable_definitions(roots)])

    def can_fail_directly(self, node: ast.AST) -> bool:
        """Return whether `node` has an assertion or a raise whose exception leaves it."""
        if isinstance(node, ast.Try) and self.suppresses_assertions(node):
            return any(map(self.can_fail_directly, node.orelse + node.finalbody))
        if isinstance(node, ast.Assert | ast.Raise):
            return not is_constant_assert(node)
        if isinstance(node, ast.Name | ast.Attribute):
            name = get_last_name(node)
            is_library_name = name not in self.definitions
            # A local variable such as `failure` is not a function.
            if isinstance(node, ast.Attribute) and name.startswith(("assert", "fail")):
                return is_library_name
        if isinstance(node, ast.Call) and get_last_name(node) not in self.definitions:
            name = get_last_name(node).lower()
            if any(part in name for part in FAILING_NAME_PARTS + LIBRARY_CHECK_PARTS):
                return True
        return any(map(self.can_fail_directly, ast.iter_child_nodes(node)))

    def suppresses_assertions(self, node: ast.Try) -> bool:
        """Return whether the handlers of `node` only print an AssertionError, or ignore it."""

        def is_inert(statement: ast.stmt) -> bool:
            is_output = (
                isinstance(statement, ast.Expr)
                and get_last_name(statement.value) in OUTPUT_FUNCTIONS
            )
            return is_output or isinstance(statement, ast.Pass | ast.Continue)

        return any(
            not handler.type or list_referenced_names([handler.type]) & CATCH_ALL_NAMES
            for handler in node.handlers
        ) and all(is_inert(statement) for handler in node.handlers for statement in handler.body)

    def can_fail(self, nodes: list[ast.AST]) -> bool:
        return any(map(self.can_fail_directly, nodes)) or any(
            map(self.can_fail_directly, self.find_reachable_definitions(nodes))
        )

    @cached_property
    def has_checking_fixture(self) -> bool:
        """Whether a fixture or a hook may fail a test for what the test printed or recorded."""
        return self.can_fail(
            [
                function
                for function in self.functions_by_location.values()
                if is_fixture(function) or function.name.lower().startswith(FIXTURE_PREFIXES)
            ]
        )

    def explain_inability_to_fail(self, function: FunctionNode) -> str:
        """Return why `function` checks a result but cannot fail, or "" if it can fail."""
        if self.can_fail([function]) or self.has_checking_fixture:
            return ""
        for node in walk_function_body(function):
            # Such a handler hides the failed checks, and the submission's exceptions too.
            if isinstance(node, ast.Try) and self.suppresses_assertions(node):
                if self.can_fail([*node.body]):
                    return f"the try statement on line {node.lineno} suppresses its failures"
        statements = (node for node in walk_function_body(function) if isinstance(node, ast.Expr))
        helpers = [
            helper
            for statement in statements
            for helper in self.definitions.get(get_last_name(statement.value), ())
            if isinstance(helper, FunctionNode)
        ]
        reasons = (describe_unused_check(node, node is function) for node in (function, *helpers))
        return next(filter(None, reasons), "")

    def check_can_fail(self, path: str, function: FunctionNode) -> None:
        if reason := self.explain_inability_to_fail(function):
            message = f"{function.name} cannot fail: {reason}; use an assertion"
            raise TestDefinitionError(path, function.lineno, message)

    def find_location(self, test: TestItem) -> tuple[str, int]:
        code = getattr(inspect.unwrap(test.function), "__code__", None) if test.function else None
        return (code.co_filename, code.co_firstlineno) if code else ("", 0)

    def check_graded_tests(self, tests: dict[str, TestItem]) -> None:
        """Reject a test that lacks a fixture or cannot fail. Mark a helper as skipped."""
        checked_locations = set()
        for test_id, test in tests.items():
            if test.skipped:
                continue
            location = self.find_location(test)
            function = self.functions_by_location.get(location)
            if test.missing_fixture_names and function and function.name in self.helper_names:
                test.skipped = True
            elif test.missing_fixture_names:
                raise TestDefinitionError(
                    *(location if function else (self.unit.path, 1)),
                    f"{test_id.partition('[')[0]} needs the argument "
                    f"{test.missing_fixture_names[0]!r}, which no fixture provides",
                )
            elif function and location not in checked_locations:
                checked_locations.add(location)
                self.check_can_fail(location[0], function)

    def is_excluded_on_purpose(self, node: Definition, value: object) -> bool:
        """Return whether `node`, whose object is `value`, is a helper or opts out of collection."""
        return (
            node.name in self.helper_names
            or (isinstance(node, ast.ClassDef) and node.name in self.other_sources)
            or value is None
            or not getattr(value, "__test__", True)
            or inspect.isabstract(value)
        )

    def check_class(self, node: ast.ClassDef, value: object, class_names: set[str]) -> None:
        """Check `node` and its nested classes. `class_names` have collected tests."""
        if node.name not in class_names and self.is_excluded_on_purpose(node, value):
            return
        methods: list[ast.AST] = [part for part in node.body if isinstance(part, FunctionNode)]
        methods = list(filter(is_test_definition, methods))
        if node.name not in class_names and self.can_fail(methods):
            if not node.name.startswith("Test"):
                reason = "its name does not start with Test, and it is not a top-level TestCase"
            elif hasattr(value, "assertEqual"):
                reason = "unittest does not search nested classes"
            else:
                reason = "it has a constructor, or is nested in a TestCase"
            raise self.create_error(
                node,
                f"{node.name}::{vars(methods[0])['name']} is not collected: the class {node.name} "
                f"is no test class, because {reason}",
            )
        for child in node.body:
            if isinstance(child, ast.ClassDef):
                self.check_class(child, getattr(value, child.name, None), class_names)

    def check_nested_functions(self, function: FunctionNode) -> None:
        for node in function.body:
            if (
                isinstance(node, FunctionNode)
                and node.name.startswith("test_")
                and not node.decorator_list
                and node.name not in list_referenced_names([function])
                and self.can_fail_directly(node)
            ):
                raise self.create_error(
                    node, f"{node.name} is not collected, because it is inside {function.name}"
                )

    def check_function(self, node: FunctionNode, value: object, test_names: set[str]) -> None:
        """Check the top-level function `node`. `test_names` are the collected functions."""
        is_collected = node.name in test_names or (
            bool(node.decorator_list) and any(name.startswith(node.name) for name in test_names)
        )
        if is_collected or self.is_excluded_on_purpose(node, value):
            return
        self.check_can_fail(self.unit.path, node)
        is_called = any(is_bare_call(statement, node.name) for statement in self.body)
        if is_called or not self.can_fail([node]) or f"{node.name}(" in self.other_sources:
            return
        if not callable(value):
            reason = "the file assigns another value to its name"
        elif compiler.count_required_arguments(node):
            reason = f"no fixture provides its argument {node.args.args[0].arg!r}"
        else:
            reason = "it is not a plain function"
        raise self.create_error(node, f"{node.name} is not collected, because {reason}")

    def check_collection(
        self, tests: dict[str, TestItem], module_globals: dict[str, object]
    ) -> None:
        """Reject a test of the main file that is not among `tests`, the collected tests."""
        name_parts = [test_id.partition("[")[0].split("::") for test_id in tests]
        class_names = {name for parts in name_parts for name in parts[:-1]}
        function_names = {parts[0] for parts in name_parts}
        for scope in walk_scopes(self.body):
            for node in scope:
                if isinstance(node, FunctionNode):
                    self.check_nested_functions(node)
        for node in filter(is_test_definition, self.body):
            value = module_globals.get(vars(node)["name"])
            if isinstance(node, ast.ClassDef):
                self.check_class(node, value, class_names)
            elif isinstance(node, FunctionNode):
                self.check_function(node, value, function_names)
