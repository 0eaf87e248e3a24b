"""Instruments a test file's reads of process-wide state, and its deletions of star imports.

The submission controls the sandbox's state, so a test must not take an input or a path from it. A
read whose value only reaches assertions is safe, and is the only kind that is sent to the sandbox.
"""

import ast
from collections.abc import Iterator

from _proctor.suite import Unit

SCOPE_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)
CONTAINERS = {"os.environ", "sys.modules", "sys.path"}
GETTERS = {
    "os.getcwd",
    "os.getenv",
    "pathlib.Path.cwd",
    "sys.getrecursionlimit",
    "decimal.getcontext",
}
RANDOM_PACKAGES = ("random", "numpy.random")
# These change the generator or an argument, or create another generator.
RANDOM_NON_READS = {"seed", "setstate", "set_state", "shuffle", "default_rng"}
# The submission could use these to choose which part of its result a test examines.
SAMPLING_FUNCTIONS = {"choice", "choices", "sample", "permutation"}
PURE_BUILTINS = set(
    "abs all any bool dict float frozenset int isinstance len list repr round set sorted str tuple "
    "type".split()
)
PURE_LIBRARY_FUNCTIONS = set(
    "math.isclose numpy.allclose numpy.array_equal numpy.isclose os.path.abspath os.path.basename "
    "os.path.realpath os.path.samefile pathlib.Path pytest.approx".split()
)
PURE_ATTRIBUTES = set(
    "all any copy difference endswith get intersection isdisjoint issubset items keys name prec "
    "resolve rounding startswith tolist values".split()
)
ASSERTIONS = set(
    "assertEqual assertNotEqual assertAlmostEqual assertNotAlmostEqual assertTrue assertFalse "
    "assertIs assertIsNot assertIsNone assertIsNotNone assertIn assertNotIn assertListEqual "
    "assertTupleEqual assertDictEqual assertSetEqual assertCountEqual assertGreater assertLess "
    "assertIsInstance assertSequenceEqual assertMultiLineEqual assertRegex "
    "assertGreaterEqual assertLessEqual assert_equal assert_array_equal assert_allclose".split()
)


def get_last_name(node: ast.AST) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def is_failure(statement: ast.stmt) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    is_fail_call = isinstance(call, ast.Call) and get_last_name(call.func) == "fail"
    return is_fail_call or isinstance(statement, ast.Raise)


class DataFlow:
    """Follows values through the file `tree`."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.aliases = find_import_aliases(tree)
        self.parents = {
            child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)
        }

    def is_pure_function(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name) and node.id not in self.aliases:
            return node.id in PURE_BUILTINS
        return resolve_name(node, self.aliases) in PURE_LIBRARY_FUNCTIONS

    def find_scope(self, node: ast.AST) -> ast.AST:
        node = self.parents[node]
        return node if isinstance(node, SCOPE_NODES) else self.find_scope(node)

    def find_uses(self, scope: ast.AST, name: str) -> list[ast.AST]:
        return [
            node
            for node in ast.walk(scope)
            if isinstance(node, ast.Name | ast.Attribute)
            and isinstance(node.ctx, ast.Load)
            and get_last_name(node) == name
        ]

    def find_consumers(self, node: ast.AST) -> list[ast.AST] | None:
        """Return the expressions that receive the value of `node`, or None if it may escape."""
        parent = self.parents[node]
        match parent:
            case ast.Assert() | ast.Expr():
                return []
            case ast.If(body=[statement], orelse=[]) if is_failure(statement):
                return []
            case ast.Call(func=function) if function is node:
                return [parent]
            case ast.Call(func=function, args=args) if get_last_name(function) in ASSERTIONS:
                is_member = get_last_name(function).endswith("In") and args[0] is node
                return None if is_member else []
            case ast.Call(func=function) if self.is_pure_function(function):
                return [parent]
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn(), *_]) if left is node:
                is_literal = isinstance(parent.comparators[0], ast.Tuple | ast.List | ast.Set)
                return [parent] if is_literal else None
            case ast.Compare() | ast.UnaryOp() | ast.BinOp() | ast.Tuple() | ast.List():
                return [parent]
            case ast.BoolOp(op=ast.And()) | ast.FormattedValue() | ast.JoinedStr():
                return [parent]
            case ast.Attribute(attr=name, ctx=ast.Load()) if name in PURE_ATTRIBUTES:
                return [parent]
            case ast.Subscript(value=value, ctx=ast.Load()) if value is node:
                return [parent]
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return [parent]
            case ast.comprehension(target=ast.Name(id=name)):
                owner = self.parents[parent]
                return [owner, *(self.find_uses(owner, name) if parent.iter is node else [])]
            case ast.Assign(targets=[ast.Name(id=name)]):
                scope = self.find_scope(parent)
                is_global = any(
                    isinstance(child, ast.Global | ast.Nonlocal) for child in ast.walk(scope)
                )
                return self.find_uses(self.tree if is_global else scope, name) or None
            case ast.Return():
                # A function that this file does not call may be a fixture or a helper.
                uses = self.find_uses(self.tree, getattr(self.find_scope(parent), "name", ""))
                calls = [self.parents[use] for use in uses]
                is_called = all(getattr(self.parents[use], "func", None) is use for use in uses)
                return calls if calls and is_called else None
        return None

    def is_only_asserted(self, node: ast.AST) -> bool:
        pending, visited = [node], set()
        while pending:
            node = pending.pop()
            consumers = [] if node in visited else self.find_consumers(node)
            if consumers is None:
                return False
            visited.add(node)
            pending += consumers
        return True


def find_import_aliases(tree: ast.Module) -> dict[str, str]:
    """Return the qualified name of each name that an import in `tree` binds."""
    aliases = {}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            if isinstance(node, ast.ImportFrom):
                aliases[alias.asname or alias.name] = f"{node.module}.{alias.name}"
            else:
                package = alias.name.partition(".")[0]
                aliases[alias.asname or package] = alias.name if alias.asname else package
    return aliases


def resolve_name(node: ast.AST, aliases: dict[str, str]) -> str:
    if isinstance(node, ast.Attribute):
        return f"{resolve_name(node.value, aliases)}.{node.attr}"
    return aliases.get(node.id, "") if isinstance(node, ast.Name) else ""


def is_state_getter(name: str, call: ast.Call) -> bool:
    package, _, function = name.rpartition(".")
    if package not in RANDOM_PACKAGES:
        return name in GETTERS
    has_variable = any(isinstance(node, ast.Name) for arg in call.args for node in ast.walk(arg))
    is_sampling = function in SAMPLING_FUNCTIONS and has_variable
    return function.islower() and function not in RANDOM_NON_READS and not is_sampling


def find_state_reads(tree: ast.Module) -> dict[ast.AST, str]:
    """Return the qualified name of each container or function that reads the sandbox's state.

    Call this before any other instrumentation of `tree`.
    """
    flow = DataFlow(tree)
    reads: dict[ast.AST, str] = {}
    for node, parent in flow.parents.items():
        name = resolve_name(node, flow.aliases)
        if not name or not isinstance(vars(node)["ctx"], ast.Load):
            continue
        is_call = (
            isinstance(parent, ast.Call) and parent.func is node and is_state_getter(name, parent)
        )
        if (is_call or name in CONTAINERS) and flow.is_only_asserted(node):
            reads[node] = name
    return reads


def find_global_statements(
    scope: ast.AST, global_names: set[str] | None = None
) -> Iterator[tuple[ast.Delete | ast.Assign, list[str]]]:
    """Yield each del and assignment in `scope`, with its targets that are global names.

    `global_names` are the names that `scope` declares as global, or None at the top level.
    """
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.Delete | ast.Assign):
            names = [target.id for target in node.targets if isinstance(target, ast.Name)]
            yield node, [name for name in names if global_names is None or name in global_names]
        elif isinstance(node, (*SCOPE_NODES, ast.ClassDef)):
            declarations = (child for child in ast.walk(node) if isinstance(child, ast.Global))
            declared = {name for declaration in declarations for name in declaration.names}
            yield from find_global_statements(node, declared)
        elif not isinstance(node, ast.expr):
            yield from find_global_statements(node, global_names)


def instrument_star_deletions(tree: ast.Module, unit: Unit) -> None:
    """Make the deletion of a star-imported name, and its later assignments, reach the submission."""
    if "*" not in find_import_aliases(tree):
        return
    statements = list(find_global_statements(tree))
    deleted = {name for node, names in statements if isinstance(node, ast.Delete) for name in names}
    for node, names in statements:
        for name in sorted(deleted.intersection(names)):
            unit.global_reads.setdefault(name, set())
            key = ast.Tuple([ast.Name("__name__", ast.Load()), ast.Constant(name)], ast.Load())
            context = ast.Del() if isinstance(node, ast.Delete) else ast.Store()
            table = ast.Name("__proctor_star_names__", ast.Load())
            node.targets.append(ast.Subscript(table, key, context))


def instrument_state_access(tree: ast.Module, unit: Unit, reads: dict[ast.AST, str]) -> None:
    """Instrument `tree`. `reads` is the result of find_state_reads."""

    class Transformer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if node not in reads or not isinstance(node, ast.expr):
                return self.generic_visit(node)
            function = ast.Name("__proctor_read_state__", ast.Load())
            return ast.copy_location(
                ast.Call(function, [ast.Constant(reads[node]), node], []), node
            )

    if reads:
        Transformer().visit(tree)
    instrument_star_deletions(tree, unit)
