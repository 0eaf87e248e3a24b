"""Replicates in the sandbox the global state that a test changes.

That state is patched library attributes, random seeds, the working directory, the environment and
the recursion limit. Each change is recorded when it happens, and sent before the next RPC request.
state_watchers handles other state, and state_views the opposite direction.
"""

from __future__ import annotations

import builtins
import posix
import sys
from types import ModuleType

import _proctor_native as native
from _proctor import remote_actions
from _proctor.remote_actions import original_attributes
from _proctor.remote_module import get_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from _proctor.submission import Submission

# These functions inspect an object's implementation, so they run in the process that owns it.
INTROSPECTION_FUNCTIONS = {
    "inspect": "ismodule isfunction ismethod isbuiltin isroutine isgenerator isgeneratorfunction "
    "iscoroutinefunction isasyncgen isasyncgenfunction isabstract signature getfullargspec "
    "getsource getsourcelines getdoc getgeneratorstate getattr_static",
    "dataclasses": "is_dataclass fields asdict astuple replace",
    "typing": "get_type_hints",
}
# The names of the state's getter and setter in each module with a global random number generator.
RANDOM_MODULES = {"random": ("getstate", "setstate"), "numpy.random": ("get_state", "set_state")}
PATCHING_MODULES = ("unittest.mock", "_pytest.monkeypatch")
ADAPTED_MODULES = (
    *INTROSPECTION_FUNCTIONS,
    *RANDOM_MODULES,
    *PATCHING_MODULES,
    "unittest.case",
)
# A suite that contains one of these words may change the state that the name refers to.
SEARCH_PATH_WORDS = ("sys.path", "syspath_prepend", "sys import path")
MODULES_WORDS = ("sys.modules", "sys import modules")
DECIMAL_WORDS = ("getcontext", "setcontext", "localcontext")

is_enabled = False  # stays false for unsealed tests, which share the submission's process
sandbox_recursion_limit = 1000
# The unsent updates. A later update of the same state has the same key and replaces the earlier.
pending_updates: dict[object, Callable[[], object]] = {}
# Each of these runs before every request, and sends the changes of some state.
watchers: dict[str, Callable[[], None]] = {}
is_argv_shared = False
# The value of __file__ in each test module that reads it.
test_file_paths: set[str] = set()
adapted_module_names: set[str] = set()
# The source module of each (test module name, name) that `import *` bound.
star_imports: dict[tuple[str, str], ModuleType] = {}


def schedule_update(key: object, send_update: Callable[[], object]) -> None:
    if is_enabled:
        pending_updates[key] = send_update
        native.defer_call(send_pending_updates)


def schedule_call(key: object, function: object, *args: object) -> None:
    """Schedule a call of `function` with `args` in the sandbox."""
    schedule_update(key, lambda: native.call_in_sandbox(function, *args))


def send_pending_updates() -> None:
    try:
        while pending_updates:
            pending_updates.pop(next(iter(pending_updates)))()
        for send_changes in list(watchers.values()):
            send_changes()
    finally:
        if watchers:
            native.defer_call(send_pending_updates)


def share_argv() -> None:
    """Make sys.argv one list for both processes, so that changes in place reach the other."""
    global is_argv_shared
    if not is_argv_shared:
        is_argv_shared = True
        schedule_call("argv", setattr, sys, "argv", sys.argv)


def send_attribute(target: object, name: str) -> None:
    """Make the sandbox's attribute `name` of `target` match the test runner's."""
    value: Any = vars(target).get(name, remote_actions.ABSENT)
    # The sandbox's output already reaches a replaced stream. Only a mock must receive each call.
    is_forwarded_stream = (
        target is sys and name in ("stdout", "stderr") and not hasattr(value, "mock_calls")
    )
    is_original = value is original_attributes[target, name] or value is remote_actions.ABSENT
    if is_original or is_forwarded_stream:
        native.call_in_sandbox(remote_actions.restore_attribute, target, name)
        return
    if type(value) in (staticmethod, classmethod):
        value = native.call_in_sandbox(type(value), value.__func__)
    native.call_in_sandbox(remote_actions.patch_attribute, target, name, value)


def is_test_runner_state(target: ModuleType | type, name: str) -> bool:
    """Return whether the attribute `name` of `target` must not be replicated.

    pytest patches itself, and replicating that would charge the submission for importing pytest.
    """
    module_name = target.__name__ if isinstance(target, ModuleType) else target.__module__
    if target is sys:
        return name in ("path", "modules", "meta_path")
    if is_enabled and type(target) is ModuleType:
        spec = vars(target).get("__spec__")
        # The sandbox cannot import a module that a test has created.
        if spec is None or (spec.has_location and not native.is_library_path(spec.origin)):
            return True
    return module_name.partition(".")[0] in ("pytest", "_pytest") or module_name == "unittest.case"


class UnsealedBuiltins:
    """Stands for the builtins module in an unsealed test's assignment to one of its attributes."""

    def __getattr__(self, name: str) -> object:
        return getattr(builtins, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(builtins, name, value)
        remote_actions.mirror_builtin(name)

    def __delattr__(self, name: str) -> None:
        delattr(builtins, name)
        remote_actions.mirror_builtin(name)


def track_attribute(target: object, name: str) -> object:
    """Schedule the replication of the attribute `name`, which is about to change.

    Return the object on which to change it, which is normally `target`.
    """
    if (
        isinstance(target, (ModuleType, type))
        and (native.is_library_object(target) or native.is_assignment_object(target))
        and not is_test_runner_state(target, name)
    ):
        original = vars(target).get(name, remote_actions.ABSENT)
        original_attributes.setdefault((target, name), original)
        schedule_update((target, name), lambda: send_attribute(target, name))
    return UnsealedBuiltins() if target is builtins and not is_enabled else target


def record_star_import(test_module_name: str, name: str, source_module: ModuleType) -> None:
    """Make a patch of `name` in the test module also apply to `source_module`."""
    star_imports[test_module_name, name] = source_module


class StarNames:
    """Applies a change of the item (test module name, name) to the module that `import *` read."""

    def __setitem__(self, key: tuple[str, str], value: object) -> None:
        if key in star_imports:
            setattr(star_imports[key], key[1], value)

    def __delitem__(self, key: tuple[str, str]) -> None:
        if key in star_imports and hasattr(star_imports[key], key[1]):
            delattr(star_imports[key], key[1])


star_names = StarNames()


def set_attribute(target: object, name: str, value: object) -> None:
    setattr(track_attribute(target, name), name, value)
    if type(target) is ModuleType:
        star_names[target.__name__, name] = value


def delete_attribute(target: object, name: str) -> None:
    delattr(track_attribute(target, name), name)
    if type(target) is ModuleType:
        del star_names[target.__name__, name]


def on_audit_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "os.chdir":
        schedule_update(event, lambda: native.call_in_sandbox(posix.chdir, posix.getcwd()))
    elif event == "open" and type(args[0]) is str and args[0] in test_file_paths:
        native.raise_refusal("a sealed test cannot open a test file, which is never on disk")
    elif event == "os._clearenv":
        for name in posix.environ:
            on_audit_event("os.unsetenv", (name,))
    elif event in ("os.putenv", "os.unsetenv") and not args[0].startswith(b"PYTEST_"):
        value = args[1] if event == "os.putenv" else None
        schedule_call(args[0], remote_actions.set_environment_variable, args[0], value)


def wrap_function(module: ModuleType, name: str, handler: Callable[..., object]) -> None:
    """Replace the function `name` of `module` with a wrapper that calls `handler`.

    `handler` receives the original function, the wrapper and the call's arguments. The wrapper has
    the function's qualified name, so the sandbox resolves it to the original.
    """
    original = getattr(module, name)

    def call_handler(*args: object, **keywords: object) -> object:
        return handler(original, call_handler, *args, **keywords)

    call_handler.__module__ = module.__name__
    call_handler.__name__ = call_handler.__qualname__ = name
    setattr(module, name, call_handler)


def handle_introspection(
    original: Any, wrapper: object, /, *args: object, **keywords: object
) -> object:
    if args and native.is_remote_object(args[0]):
        return native.call_in_sandbox(wrapper, *args, **keywords)
    if args and get_target(args[0]) is not args[0] and original.__name__ == "get_type_hints":
        return native.call_in_sandbox(wrapper, get_target(args[0]), *args[1:], **keywords)
    return original(*args, **keywords)


def sync_random_state(module: ModuleType) -> None:
    """Send the generator state of `module` after a test seeds it or saves its state.

    Sending the seed would be wrong, because the test may draw numbers before its next request.
    """
    module_name = module.__name__
    getter_name, setter_name = RANDOM_MODULES[module_name]

    def send_state() -> None:
        from _proctor.state_watchers import generator_watchers

        generator_watchers[module_name].send_state()

    def handle_seed(original: Any, _: object, /, *args: object, **keywords: object) -> object:
        schedule_update(module_name, send_state)
        return original(*args, **keywords)

    for name in ("seed", getter_name, setter_name):
        wrap_function(module, name, handle_seed)


def handle_set_recursion_limit(_: object, wrapper: object, limit: int) -> None:
    """Set the sandbox's recursion limit to `limit`. The test runner's limit stays high."""
    global sandbox_recursion_limit
    sandbox_recursion_limit = limit
    schedule_call("limit", wrapper, limit)


def handle_set_max_digits(original: Any, wrapper: object, maxdigits: int) -> None:
    original(maxdigits)
    schedule_call("digits", wrapper, maxdigits)


def adapt_library(module: ModuleType, submission: Submission) -> None:
    name = module.__name__
    if name in PATCHING_MODULES:
        vars(module).update(setattr=set_attribute, delattr=delete_attribute)
    elif not is_enabled:
        return
    elif name in RANDOM_MODULES:
        sync_random_state(module)
    elif name == "unittest.case":
        vars(module).update(native.create_class_checks())
    else:
        for function_name in INTROSPECTION_FUNCTIONS[name].split():
            wrap_function(module, function_name, handle_introspection)


def adapt_loaded_libraries(submission: Submission) -> None:
    """Adapt each newly loaded module of ADAPTED_MODULES. Call this after every import in a test."""
    if "numpy" in sys.modules and "numpy.random" not in sys.modules:
        # numpy 2 loads this module on first use, which no import statement shows.
        if submission.suite.contains_substring("random."):
            __import__("numpy.random")
    for name in ADAPTED_MODULES:
        if name not in adapted_module_names and name in sys.modules:
            adapted_module_names.add(name)
            adapt_library(sys.modules[name], submission)


def replay_warning(submission: Submission, warning: object, path: object, line: object) -> None:
    import warnings

    if not isinstance(warning, Warning) or type(path) is not str or type(line) is not int:
        return
    module_name = path.rpartition("/")[2].removesuffix(".py")
    # Showing a warning prints a line of its file, so the sandbox must not choose the file.
    path = submission.path if module_name == submission.suite.module_name else "<submission>"
    warnings.warn_explicit(warning, type(warning), path, line, module_name)


def replay_log_record(logger_name: object, level: object, message: object) -> None:
    import logging

    if type(logger_name) is str and type(level) is int and type(message) is str:
        logging.getLogger(logger_name).log(level, message)


def enable_sync(submission: Submission) -> None:
    global is_enabled
    is_enabled = True
    wrap_function(sys, "setrecursionlimit", handle_set_recursion_limit)
    wrap_function(sys, "set_int_max_str_digits", handle_set_max_digits)
    wrap_function(sys, "getrecursionlimit", lambda original, wrapper: sandbox_recursion_limit)
    for unit in submission.suite.units.values():
        is_provided = native.is_assignment_module(unit.path.removesuffix(".py"))
        if "__file__" in unit.global_reads and not is_provided:
            test_file_paths.add(f"{submission.working_directory}/{unit.path}")
    sys.argv[:] = [submission.path.rpartition("/")[2]]
    if submission.suite.contains_substring("argv"):
        share_argv()
    if submission.suite.contains_substring(*SEARCH_PATH_WORDS, *MODULES_WORDS, *DECIMAL_WORDS):
        from _proctor.state_watchers import add_watchers

        add_watchers(submission.suite)
    # The callbacks are lambdas, because the sandbox would resolve a named function to a local copy.
    if submission.suite.contains_substring("Warn", "warn", "deprecated_call"):
        function = remote_actions.forward_warnings
        schedule_call("warnings", function, lambda *args: replay_warning(submission, *args))
    if submission.suite.contains_substring("assertLogs", "assertNoLogs", "caplog", "addHandler"):
        schedule_call("logs", remote_actions.forward_logs, lambda *args: replay_log_record(*args))
