"""Redirects runpy, importlib and exec, so that they run the submission's file in its sandbox."""

from __future__ import annotations

import os
import sys
from types import ModuleType

import _proctor_native as native
from _proctor import reexecution, state_sync
from _proctor.remote_module import get_target
from _proctor.remote_namespace import Dict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from _proctor.loader import Loader
    from _proctor.submission import Submission

PYCF_ONLY_AST = 0x400


def is_submission_path(submission: Submission, path: object) -> bool:
    return str(path).rpartition("/")[2] == os.path.basename(submission.path)


def run_temporary_module(
    submission: Submission, name: str, path: str, init_globals: Any, alter_sys: bool
) -> dict[str, Any]:
    """Execute the submission in a new module `name`, as runpy does, and return its globals."""
    module = ModuleType(name)
    vars(module).update(init_globals or {}, __name__=name, __file__=path, __package__="")
    saved_module, saved_arguments = sys.modules.get(name), sys.argv[:1]
    if alter_sys:
        state_sync.share_argv()
        sys.modules[name], sys.argv[:1] = module, [path]
    try:
        submission.exec_module(module)
    finally:
        if alter_sys:
            reexecution.register_module(name, saved_module)
            if submission.sealed and name == submission.suite.module_name:
                target = get_target(saved_module)
                state_sync.schedule_call(name, reexecution.register_module, name, target)
            sys.argv[:1] = saved_arguments
    return vars(module) if submission.sealed else vars(module).copy()


def adapt_runpy(runpy: ModuleType, submission: Submission) -> None:
    def handle_run_path(
        original: Any, _: object, path_name: Any, init_globals: Any = None, run_name: Any = None
    ) -> object:
        if not is_submission_path(submission, path_name):
            return original(path_name, init_globals, run_name)
        name, path = run_name or "<run_path>", os.fspath(path_name)
        return run_temporary_module(submission, name, path, init_globals, True)

    def handle_run_module(
        original: Any,
        _: object,
        mod_name: str,
        init_globals: Any = None,
        run_name: str | None = None,
        alter_sys: bool = False,
    ) -> object:
        if mod_name != submission.suite.module_name:
            return original(mod_name, init_globals, run_name, alter_sys)
        name = run_name or mod_name
        return run_temporary_module(submission, name, submission.path, init_globals, alter_sys)

    state_sync.wrap_function(runpy, "run_path", handle_run_path)
    state_sync.wrap_function(runpy, "run_module", handle_run_module)


def adapt_source_loader(submission: Submission) -> None:
    """Redirect SourceFileLoader, which spec_from_file_location also uses."""
    from importlib.machinery import SourceFileLoader

    original = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        is_library = str(loader.path).startswith(library_paths)
        if is_submission_path(submission, loader.path) and not is_library:
            submission.exec_module(module)
        else:
            original(loader, module)

    library_paths = tuple(f"{path}/" for path in sys.path if path != submission.working_directory)
    SourceFileLoader.exec_module = exec_module  # type: ignore[assignment]


def adapt_shadowed_library(importlib: ModuleType, submission: Submission) -> None:
    """Redirect importlib for a submission that has a library's name, and is not in sys.modules."""

    def handle_reload(original: Any, _: object, module: ModuleType) -> object:
        if module is not submission.module:
            return original(module)
        submission.exec_module(module)
        return module

    def handle_import(original: Any, _: object, name: str, package: object = None) -> object:
        caller_path = sys._getframe(2).f_code.co_filename
        if name == submission.suite.module_name and submission.suite.find_unit(caller_path):
            return submission.import_module()
        return original(name, package)

    state_sync.wrap_function(importlib, "reload", handle_reload)
    state_sync.wrap_function(importlib, "import_module", handle_import)


def is_literal_assignment(line: str) -> bool:
    import ast

    name, _, value = line.partition("=")
    try:
        ast.literal_eval(value.strip())
    except (SyntaxError, ValueError):
        return False
    return name.strip().isidentifier()


def find_submission_text(submission: Submission, source: Any) -> str | None:
    """Return `source` as text if it is code of the submission, and otherwise None.

    A test may omit lines, and add assignments of literals. Any other added line may be an
    assertion, which must not run in the sandbox.
    """
    import ast
    from importlib.util import decode_source

    is_tree = isinstance(source, ast.Module)
    if not is_tree and (
        type(source) not in (str, bytes) or submission.suite.contains_literal(source)
    ):
        return None
    try:
        with open(submission.path, "rb") as file:
            original = decode_source(file.read())
        if is_tree:
            source = ast.unparse(ast.fix_missing_locations(source))
            original = ast.unparse(ast.parse(original))
        text: str = source if type(source) is str else decode_source(source)
    except (OSError, SyntaxError, ValueError):
        return None
    text = text.removeprefix("\ufeff")
    added_lines = {line.strip() for line in text.splitlines()}
    added_lines -= {"", *(line.strip() for line in original.splitlines())}
    return text if all(map(is_literal_assignment, added_lines)) else None


class CompiledSubmission:
    """The result of compile() for the submission's text. Only exec and eval accept it."""

    def __init__(self, source: str, create_code: Callable[[], object]) -> None:
        self.source = source
        self.create_code = create_code

    def __getattr__(self, name: str) -> object:
        if not name.startswith("co_"):
            raise AttributeError(name)
        return getattr(self.create_code(), name)


class Evaluators:
    """Wraps exec, eval and compile in the tests' builtins of `loader`.

    The previous entries, which guard a sealed test, receive all code but the submission's.
    """

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.submission = loader.submission
        table: dict[str, Any] = loader.builtins
        self.table = table
        self.previous = {name: table[name] for name in ("exec", "eval", "compile")}
        # The (id of a test module's globals, name) of each global that exec has defined.
        self.defined_names: set[tuple[int, str]] = set()
        self.shared_namespaces: list[dict[str, Any]] = []
        table.update(
            exec=self.wrap_evaluator("exec"),
            eval=self.wrap_evaluator("eval"),
            compile=self.compile_source,
        )

    def compile_source(
        self, source: Any, filename: Any, mode: str, flags: int = 0, *args: Any, **keywords: Any
    ) -> object:
        def create_code() -> object:
            return self.previous["compile"](source, filename, mode, flags, *args, **keywords)

        is_module = mode == "exec" and not flags & PYCF_ONLY_AST
        text = find_submission_text(self.submission, source) if is_module else None
        return create_code() if text is None else CompiledSubmission(text, create_code)

    def wrap_evaluator(self, name: str) -> Callable[..., object]:
        def evaluate_source(source: Any, /, globals: Any = None, locals: Any = None) -> object:
            global_names, local_names = globals, locals
            if globals is None:
                caller = sys._getframe(1)
                global_names = caller.f_globals
                local_names = caller.f_locals if locals is None else locals
            if type(source) is CompiledSubmission:
                text: str | None = source.source
            else:
                text = find_submission_text(self.submission, source) if name == "exec" else None
            if text is None:
                if isinstance(global_names, dict):
                    # The tests' builtins must not reach the sandbox through a shared dict.
                    is_shared = any(global_names is shared for shared in self.shared_namespaces)
                    Dict.setdefault(global_names, "__builtins__", {} if is_shared else self.table)
                return self.previous[name](source, global_names, local_names)
            if local_names is global_names:
                local_names = None
            elif locals is None and local_names is not None and self.submission.sealed:
                local_names = {}  # A test function's variables may be expected values.
            self.execute_text(text, global_names, local_names)
            return None

        return evaluate_source

    def execute_text(self, text: str, global_names: dict[str, Any], local_names: Any) -> None:
        submission = self.submission
        # A copy of a test module's globals has the marker too, and must be as private.
        is_test_namespace = Dict.__contains__(global_names, "__proctor_own__")
        unit = None
        if is_test_namespace:
            suite = self.loader.suite
            module_name = global_names.get("__name__", "")
            unit = self.loader.find_unit(module_name) or suite.units[suite.main_unit_name]
        file_name = os.path.basename(submission.path)
        if not submission.sealed:
            try:
                reexecution.execute_text(text, file_name, global_names, local_names)
            finally:
                if unit:
                    global_names["__builtins__"] = self.table
        elif not unit:
            if dict.get(global_names, "__builtins__") is self.table:
                del global_names["__builtins__"]
            self.shared_namespaces.append(global_names)
            target = getattr(global_names, "proxy", global_names)
            native.call_in_sandbox(reexecution.execute_text, text, file_name, target, local_names)
        else:
            # The sandbox may not read or replace a test's globals, so it gets a new module, whose
            # names the test receives as from `import *`.
            module = ModuleType(global_names["__name__"])
            submission.prepare_module(module)
            target = get_target(module)
            native.call_in_sandbox(reexecution.execute_text, text, file_name, target, local_names)
            retained = {
                name: value
                for name, value in global_names.items()
                if name.startswith("_")
                or (value is not None and (id(global_names), name) not in self.defined_names)
            }
            for name, value in submission.resolve_names(module, unit, retained).items():
                global_names[name] = value
                self.defined_names.add((id(global_names), name))
                state_sync.record_star_import(global_names["__name__"], name, module)
