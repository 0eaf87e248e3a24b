"""Stops the test runner from executing code that the submission supplies.

The test runner shares its working directory with the sandbox. A test that imports from that
directory, evaluates a string from the submission or unpickles its data would otherwise execute the
submission's code in the process that holds the expected answers.

guest/test_runner/guards.c installs the hooks, and calls the `check_` methods of Guards.
"""

from __future__ import annotations

import builtins
import sys

import _proctor_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    from _proctor.suite import Suite

PYCF_ONLY_AST = 0x400
# The constructors of plain data, by module. A pickle or an evaluated string may call them.
DATA_CONSTRUCTOR_TABLE = (
    "builtins: bytearray bytes complex dict float frozenset int list object range set slice str "
    "tuple; collections: Counter OrderedDict defaultdict deque; copyreg: _reconstructor; "
    "datetime: date datetime time timedelta timezone; decimal: Decimal; fractions: Fraction; "
    "pathlib: PosixPath PurePosixPath; _codecs: encode"
)
DATA_CONSTRUCTORS = {
    module_name.strip(): set(names.split())
    for module_name, names in (row.split(":") for row in DATA_CONSTRUCTOR_TABLE.split(";"))
}
# The AST nodes, besides Name and Attribute, that an evaluated string may contain.
DATA_NODE_TYPES = (
    "Expression Constant List Tuple Set Dict UnaryOp BinOp USub UAdd Add Sub Mult Div FloorDiv Mod "
    "Pow Call keyword Load"
)
# The package that evaluates an AST without compiling it.
AST_INTERPRETER = "pandas.core.computation."


def get_module_name(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "")) if frame else ""


def is_library_frame(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    if path.startswith("<frozen "):
        return not path.startswith("<frozen _proctor")
    return native.is_library_path(path)


def convert_to_text(source: Any) -> str | None:
    """Return the text of the argument `source` of eval, exec or compile, or None if it has none."""
    if isinstance(source, str):
        return str.__str__(source)
    try:
        return str(source, "utf-8", "replace")
    except TypeError:
        import ast

        return ast.unparse(source) if issubclass(type(source), ast.AST) else None


def create_name_resolver(
    frame: FrameType | None, global_names: Any, local_names: Any
) -> Callable[[str], object]:
    """Return a function that looks a name up as eval does when `frame` passes it these scopes."""
    if global_names is None and frame:
        global_names = frame.f_globals
        local_names = frame.f_locals if local_names is None else local_names
    table = (global_names or {}).get("__builtins__", builtins)
    scopes = (local_names, global_names, vars(table) if table is builtins else table)

    def resolve_name(name: str) -> object:
        for scope in scopes:
            try:
                return scope[name]
            except (KeyError, TypeError):
                continue
        return None

    return resolve_name


class Guards:
    """The guards for `suite`. `on_other_event` receives every audit event."""

    def __init__(
        self, suite: Suite, on_other_event: Callable[[str, Any], None] | None = None
    ) -> None:
        self.suite = suite
        self.on_other_event = on_other_event
        self.submission: object = None
        # The file names under which trusted text has been compiled.
        self.compiled_paths: set[str] = set()

    def enable_checks(self, submission: object, tables: tuple[dict[str, object], ...]) -> None:
        """Activate the guards, and add eval, exec and compile to the tests' builtins `tables`."""
        self.submission = submission
        guarded_builtins = native.enable_guards(self)
        for table in tables:
            table.update(guarded_builtins)
        if self.on_other_event:
            sys.addaudithook(self.on_other_event)

    def check_executed_file(self, path: str) -> None:
        """Check the execution of code from `path`, which is not a library's file."""
        is_file = "/" in path or ".py" in path
        if is_file and path not in self.compiled_paths and not self.suite.find_unit(path):
            file_name = path.rpartition("/")[2]
            native.raise_refusal(f"a sealed test cannot execute {file_name} in the test runner")

    def check_audit_event(self, event: str, args: tuple[Any, ...]) -> None:
        """Check an `event` that unpickles a class, loads a shared library or starts a program."""
        if event == "pickle.find_class":
            module_name, name = args[0], args[1]
            is_plain_data = name in DATA_CONSTRUCTORS.get(module_name, ())
            is_proxy = (module_name, name) == ("_proctor.proxy_support", "unpickle_in_sandbox")
            if not (is_plain_data or is_proxy) and module_name not in self.suite.units:
                native.raise_refusal(
                    f"a sealed test can unpickle only plain data, not {module_name}.{name}"
                )
        elif event == "ctypes.dlopen":
            import os

            path = os.fsdecode(args[0] or "")
            is_system_path = path.startswith(("/usr/", "/lib", f"{sys.prefix}/"))
            if "/" in path and (".." in path or not is_system_path):
                if not native.is_library_path(os.path.normpath(path)):
                    self.check_executed_file(path)
        elif self.submission is not None:
            # Other programs are no refusal: libraries probe for them and handle the failure.
            if any(name in repr(args[:2]) for name in (self.suite.module_name, sys.executable)):
                native.raise_refusal("a sealed test cannot run the submission as a program")

    def is_trusted_source(self, source: str) -> bool:
        """Return whether `source` is a string literal of the tests, and not a bare name."""
        return self.suite.contains_literal(source) and not source.strip().isidentifier()

    def is_data_expression(self, source: str, resolve_name: Callable[[str], object]) -> bool:
        """Return whether `source` only constructs data and calls the submission, as a repr does."""
        import ast

        def is_safe_node(node: ast.AST) -> bool:
            if isinstance(node, ast.Attribute):
                return isinstance(node.value, ast.Name) and not node.attr.startswith("_")
            if not isinstance(node, ast.Name):
                return type(node).__name__ in DATA_NODE_TYPES.split()
            value = resolve_name(node.id)
            is_submission = value is self.submission and value is not None
            if is_submission or (native.is_remote_object(value) and callable(value)):
                return True
            module_name = getattr(value, "__module__", "") if type(value) is type else ""
            return node.id in DATA_CONSTRUCTORS.get(module_name, ()) and node.id != "str"

        try:
            tree: Any = compile(source.strip(), "<string>", "eval", PYCF_ONLY_AST)
        except (SyntaxError, ValueError):
            return False
        return all(map(is_safe_node, ast.walk(tree)))

    def check_evaluation(
        self,
        function_name: str,
        args: tuple[Any, ...],
        keywords: dict[str, Any] | None,
        frame: FrameType | None,
        is_test_code: bool,
    ) -> None:
        """Check that `frame` may call eval, exec or compile with `args` and `keywords`."""
        is_compile = function_name == "compile"
        names = ("filename", "mode", "flags") if is_compile else ("globals", "locals")
        arguments = {**dict(zip(("source", *names), args, strict=False)), **(keywords or {})}
        is_parse_only = is_compile and arguments.get("flags", 0) & PYCF_ONLY_AST
        if is_parse_only:
            frame = frame.f_back if frame and get_module_name(frame) == "ast" else frame
            if not get_module_name(frame).startswith(AST_INTERPRETER):
                return
        source = convert_to_text(arguments.get("source"))
        if source is None:
            return  # The builtin raises TypeError.
        resolve_name = create_name_resolver(
            frame, arguments.get("globals"), arguments.get("locals")
        )
        if self.is_trusted_source(source):
            pass
        elif frame and not is_test_code and is_library_frame(frame):
            self.check_library_source(source, frame, resolve_name, str(arguments.get("filename")))
        elif is_compile:
            native.raise_refusal("a sealed test can compile only a string from the tests")
        elif not self.is_data_expression(source, resolve_name):
            native.raise_refusal(
                "a sealed test can evaluate only a string from the tests, or plain values"
            )
        if is_compile and not is_parse_only:
            self.compiled_paths.add(str(arguments.get("filename")))

    def check_library_source(
        self, source: str, frame: FrameType, resolve_name: Callable[[str], object], path: str
    ) -> None:
        """Check `source`, which the library in `frame` evaluates or compiles as the file `path`."""
        from _proctor import library_guards

        frames = [frame]
        while frames[-1].f_back and is_library_frame(frames[-1].f_back):
            frames.append(frames[-1].f_back)
        package = get_module_name(frame).partition(".")[0]
        if package in ("importlib", "_frozen_importlib", "_frozen_importlib_external", "runpy"):
            file_name = path.rpartition("/")[2]
            if not native.is_library_path(path):
                native.raise_refusal(f"a sealed test cannot execute {file_name} in the test runner")
        elif not library_guards.is_safe_source(source, frames, resolve_name, self.suite):
            native.raise_refusal(
                f"a sealed test can have {package} evaluate only a string from the tests, or a "
                "plain formula"
            )
