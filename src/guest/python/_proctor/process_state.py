"""The process-wide state of a program that runs as a thread of the sandbox."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from types import ModuleType

import _proctor_sandbox as sandbox
from _proctor import remote_actions
from _proctor.remote_actions import ABSENT, exchange_item
from _proctor.remote_module import get_local_attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Each program imports its own copy of these packages, whose globals hold configuration.
STATEFUL_PACKAGES = {"concurrent", "fileinput", "logging", "random", "tempfile", "warnings"}
DEFAULT_RECURSION_LIMIT = 1000


def exchange_attribute(target: object, name: str, value: object) -> object:
    """Set the attribute `name` of `target`, or delete it if `value` is ABSENT.

    Return the previous value, or ABSENT.
    """
    previous = vars(target).get(name, ABSENT)
    if value is not ABSENT:
        setattr(target, name, value)
    elif previous is not ABSENT:
        delattr(target, name)
    return previous


def suspend_patches(stack: ExitStack) -> None:
    """Undo the tests' patches of libraries and builtins, until `stack` is closed."""
    for (target, name), original in list(remote_actions.original_attributes.items()):
        stack.callback(exchange_attribute, target, name, exchange_attribute(target, name, original))
    table = sandbox.get_restricted_builtins() or {}
    for name, original in remote_actions.original_builtins.items():
        stack.callback(exchange_item, table, name, exchange_item(table, name, original))


def is_input_module(module: Any) -> bool:
    """Return whether `module` belongs to the submission or the assignment."""
    is_module = issubclass(type(module), ModuleType)
    return is_module and "__proctor_own__" in get_local_attributes(module)


def is_private_module(name: str, module: object) -> bool:
    """Return whether a program must have its own instance of the module `name`."""
    is_stateful = name.partition(".")[0] in STATEFUL_PACKAGES
    return is_stateful or name == "__main__" or is_input_module(module)


def exchange_modules(modules: dict[str, Any]) -> dict[str, Any]:
    previous = {
        name: value for name, value in sys.modules.items() if is_private_module(name, value)
    }
    for name in previous:
        del sys.modules[name]
    sys.modules.update(modules)
    return previous


def exchange_environment(variables: dict[str, str]) -> dict[str, str]:
    previous = dict(os.environ)
    for name in previous.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables.items() - previous.items())
    return previous


def exchange_directory(path: str) -> str:
    previous = os.getcwd()
    os.chdir(path)
    return previous


def exchange_recursion_limit(limit: int) -> int:
    previous = sys.getrecursionlimit()
    sys.setrecursionlimit(limit)
    return previous


class ProcessState:
    """Holds a program's values of the state that a real process would have to itself.

    `fds` are the descriptors of its three standard streams.
    """

    def __init__(self, fds: list[int], environment: dict[str, str], directory: str) -> None:
        self.fds = fds
        self.attributes: dict[tuple[object, str], object] = {}
        # The program's value for each function that installs a value and returns the previous one.
        self.values: dict[Callable[[Any], object], Any] = {
            exchange_modules: {},
            exchange_environment: environment,
            exchange_directory: directory,
            exchange_recursion_limit: DEFAULT_RECURSION_LIMIT,
        }

    def set_attributes(self, target: object, **values: object) -> None:
        """Give the program its own `values` for attributes of `target`."""
        self.attributes.update({(target, name): value for name, value in values.items()})

    def install(self, stack: ExitStack) -> None:
        """Install the program's state, until `stack` is closed."""

        def restore_attribute(key: tuple[object, str], value: object) -> None:
            self.attributes[key] = exchange_attribute(*key, value)

        def restore_value(exchange: Callable[[Any], object], value: object) -> None:
            self.values[exchange] = exchange(value)

        for standard_fd, program_fd in enumerate(self.fds):
            saved_fd = os.dup(standard_fd)
            stack.callback(os.close, saved_fd)
            stack.callback(os.dup2, saved_fd, standard_fd)
            os.dup2(program_fd, standard_fd)
        for key, value in self.attributes.items():
            stack.callback(restore_attribute, key, exchange_attribute(*key, value))
        for exchange, value in self.values.items():
            stack.callback(restore_value, exchange, exchange(value))
