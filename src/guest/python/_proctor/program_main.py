"""Does what the python3 command does for a program: finds its code, runs it and shuts it down."""

from __future__ import annotations

import builtins
import gc
import os
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

import _proctor_sandbox as sandbox
from _proctor import reexecution
from _proctor.process_state import is_input_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EXIT_USAGE = 2
SIGINT = 2


def read_source(path: str, submission_path: str) -> bytes:
    """Return the content of `path`. The submission's file name is valid in any directory."""
    source = sandbox.get_submission_source()
    is_submission = os.path.basename(path) == os.path.basename(submission_path)
    if is_submission and source is not None and not os.path.exists(path):
        return source
    with open(path, "rb") as file:
        return file.read()


def compile_file(path: str, submission_path: str, module: ModuleType) -> CodeType:
    """Return the code of the file `path`, and prepare `module` for it."""
    directory, file_name = os.path.split(os.path.abspath(path))
    vars(module).update(__file__=os.path.join(directory, file_name), __cached__=None)
    if directory == os.path.dirname(submission_path) and file_name.endswith(".py"):
        if code := sandbox.compile_input_module(file_name.removesuffix(".py"), vars(module)):
            return code
    source = read_source(path, submission_path)
    reexecution.prepare_module(module)
    return sandbox.compile_source(source, file_name, vars(module))


class SubmissionFinder:
    """The import finder and loader through which a program imports the submission at `path`."""

    def __init__(self, path: str) -> None:
        self.path = path

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        is_submission = f"{name}.py" == os.path.basename(self.path)
        return ModuleSpec(name, loader, origin=self.path) if is_submission else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile_file(self.path, self.path, module), vars(module))


def execute_main(option: str, operand: str, submission_path: str) -> None:
    """Execute `operand` as __main__. It is a path if `option` is "", and code if it is "-c"."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __annotations__={})
    if option == "-c":
        code = compile(operand, "<string>", "exec", dont_inherit=True)
    elif option == "-":
        reexecution.prepare_module(module)
        code = sandbox.compile_source(operand or sys.stdin.read(), "<stdin>", vars(module))
    else:
        try:
            code = compile_file(operand, submission_path, module)
        except (FileNotFoundError, IsADirectoryError) as error:
            message = f"[Errno {error.errno}] {error.strerror}"
            path = os.path.abspath(operand)
            print(f"{sys.executable}: can't open file {path!r}: {message}", file=sys.stderr)
            raise SystemExit(EXIT_USAGE) from None
    exec(code, vars(module))


def report_exception(error: BaseException) -> int:
    """Print the uncaught exception `error` as python3 does, and return the exit status."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        print(error.code, file=sys.stderr)
        return 1
    entry = error.__traceback__
    while entry and entry.tb_frame.f_globals["__name__"].startswith("_proctor"):
        entry = entry.tb_next
    sys.excepthook(type(error), error.with_traceback(entry), entry)
    return -SIGINT if isinstance(error, KeyboardInterrupt) else 1


def release_modules() -> None:
    """Release the objects of the program's modules, whose finalizers flush the unclosed files."""
    for name, module in list(sys.modules.items()):
        if name == "__main__" or is_input_module(module):
            global_names = vars(module)
            for key in reversed(list(global_names)):
                is_definition = callable(global_names[key]) or isinstance(
                    global_names[key], ModuleType
                )
                if not is_definition and not key.startswith("__"):
                    global_names[key] = None
            del sys.modules[name]
    module = global_names = None  # type: ignore[assignment]
    gc.collect()


class ExitHandlers:
    """A program's replacement for the functions of the atexit module."""

    def __init__(self) -> None:
        self.calls: list[tuple[Callable[..., object], tuple[object, ...], dict[str, object]]] = []

    def register(
        self, function: Callable[..., object], /, *args: object, **keywords: object
    ) -> object:
        self.calls.append((function, args, keywords))
        return function

    def unregister(self, function: object) -> None:
        self.calls = [call for call in self.calls if call[0] != function]

    def run_all(self) -> None:
        while self.calls:
            function, args, keywords = self.calls.pop()
            try:
                function(*args, **keywords)
            except Exception as error:
                report_exception(error)
