"""Shows assertions the submission's process-wide state. See state_reads for which reads these are.

Every view is a copy, so nothing that the sandbox sends changes the state of the test runner.
"""

from __future__ import annotations

import os
import sys
from types import ModuleType

import _proctor_native as native
from _proctor import sandbox_state, state_sync, state_watchers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from _proctor.submission import Submission

# The packages that pytest loads, and so are in sys.modules before any test runs under CPython.
FRAMEWORK_PACKAGES = set(
    "abc argparse ast atexit bdb bisect builtins bz2 calendar cmd code codecs codeop collections "
    "contextlib copy copyreg dataclasses datetime decimal difflib dis email encodings enum errno "
    "faulthandler fnmatch functools gc genericpath gettext glob importlib inspect io itertools json "
    "keyword linecache locale logging lzma marshal math numbers opcode operator os pathlib pdb "
    "platform pluggy posix posixpath pprint pytest random re reprlib shlex shutil signal stat "
    "string struct subprocess sys tempfile textwrap threading time token tokenize traceback types "
    "typing unicodedata unittest uuid warnings weakref zipimport zlib".split()
)


def check_strings(values: Any) -> list[str]:
    if type(values) is not tuple or not all(type(value) is str for value in values):
        native.raise_refusal("the sandbox sent an invalid description of its state")
    return list(values)


class StateViews:
    """Create it before `submission` is executed."""

    def __init__(self, submission: Submission) -> None:
        self.submission = submission
        suite = submission.suite
        imports = {name for unit in suite.units.values() for name in unit.imports}
        own_packages = {name.partition(".")[0] for name in (*imports, *suite.units)}
        # A zygote loads these in advance. They stay hidden until something imports them.
        self.preloaded_packages = {name.partition(".")[0] for name in sys.modules if name[0] != "_"}
        self.preloaded_packages -= FRAMEWORK_PACKAGES | own_packages | {suite.module_name}
        if suite.contains_substring(*state_sync.MODULES_WORDS):
            self.call_before_next_request(sandbox_state.record_imports)

    def call_before_next_request(self, function: Callable[[], object]) -> None:
        if self.submission.sealed:
            state_sync.schedule_call(function, function)
        else:
            function()

    def get_modules(self) -> dict[str, ModuleType]:
        names, imported = map(
            check_strings, self.submission.call_function(sandbox_state.list_modules)
        )
        hidden = self.preloaded_packages.difference(imported)
        remote_names = set(names).difference(sys.modules, [self.submission.suite.module_name])
        modules = {name: ModuleType(name) for name in sorted(remote_names)} | sys.modules
        return {
            name: module
            for name, module in modules.items()
            if name.partition(".")[0] not in hidden and not name.startswith("_proctor")
        }

    def get_search_path(self) -> list[str]:
        """Return sys.path with the entries that the submission has added."""
        path = check_strings(self.submission.call_function(sandbox_state.list_search_path))
        known = [*sys.path, self.submission.working_directory]
        prepended, appended, _ = state_watchers.compare_search_paths(known, path)
        return [*prepended, *sys.path, *appended]

    def get_environment(self) -> dict[str, str]:
        variables = dict(map(check_strings, native.call_in_sandbox(sandbox_state.list_environment)))
        return variables | {key: os.environ[key] for key in os.environ if key.startswith("PYTEST_")}

    def get_directory(self) -> str:
        return check_strings((native.call_in_sandbox(os.getcwd),))[0]

    def get_decimal_context(self) -> object:
        import decimal

        *fields, _ = native.call_in_sandbox(sandbox_state.get_decimal_fields)
        return decimal.Context(*fields)

    def wrap_random_function(self, module_name: str, function: Any, is_getter: bool) -> object:
        """Return a version of `function` that uses the state of the sandbox's generator."""

        def call_with_sandbox_state(*args: object, **keywords: object) -> object:
            if module_name in state_sync.pending_updates:
                return function(*args, **keywords)
            state = native.call_in_sandbox(sandbox_state.get_random_state, module_name)
            own_state = sandbox_state.get_random_state(module_name)
            sandbox_state.set_random_state(module_name, state)
            try:
                return function(*args, **keywords)
            finally:
                state_sync.pending_updates.pop(module_name, None)
                new_state = sandbox_state.get_random_state(module_name)
                if state != own_state:
                    sandbox_state.set_random_state(module_name, own_state)
                if not is_getter:
                    native.call_in_sandbox(sandbox_state.set_random_state, module_name, new_state)

        return call_with_sandbox_state

    def read_state(self, name: str, value: Any) -> object:
        """Return the replacement for `value`, the container or function with the qualified `name`."""
        if name == "sys.modules" and value is sys.modules:
            return self.get_modules()
        if not self.submission.sealed or hasattr(value, "mock_calls"):
            return value
        module_name, _, function_name = name.rpartition(".")
        if module_name in state_sync.RANDOM_MODULES:
            is_getter = function_name == state_sync.RANDOM_MODULES[module_name][0]
            return self.wrap_random_function(module_name, value, is_getter)
        if name == "sys.path" and value is sys.path:
            return self.get_search_path()
        if name == "os.environ":
            return self.get_environment() if isinstance(value, os._Environ) else value
        getters: dict[str, object] = {
            "os.getenv": lambda key, default=None: self.get_environment().get(key, default),
            "os.getcwd": self.get_directory,
            "pathlib.Path.cwd": lambda: sys.modules["pathlib"].Path(self.get_directory()),
            "sys.getrecursionlimit": lambda: int.__index__(native.call_in_sandbox(value)),
            "decimal.getcontext": self.get_decimal_context,
        }
        return getters.get(name, value)
