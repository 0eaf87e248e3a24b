"""Presents the submission to tests as a module, which is executed when a test first imports it."""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import _proctor_native as native
from _proctor import remote_actions
from _proctor.remote_module import attach_proxy, get_local_attributes, get_target
from _proctor.suite import Suite, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LIBRARY_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot"}
# The attributes of a new module that the sandbox's instance does not take from the test runner's.
UNSHARED_ATTRIBUTES = {"__spec__", "__loader__", "__builtins__"}


def find_library_object(name: str, attributes: set[str]) -> object:
    """Return the library module `name`, or its member `name`, that has all of `attributes`.

    This resolves a name such as `math` or `datetime` that a test uses without importing it. Return
    None if `attributes` is empty or neither object has them.
    """
    module_name = LIBRARY_ALIASES.get(name, name)
    if not attributes or (name not in LIBRARY_ALIASES and name not in sys.stdlib_module_names):
        return None
    try:
        __import__(module_name)
    except ImportError:
        return None
    module = sys.modules[module_name]
    for candidate in (module, getattr(module, name, None)):
        if all(hasattr(candidate, attribute) for attribute in attributes):
            return candidate
    return None


class Submission:
    """The submission of `suite`, and its import loader.

    `target` is a proxy for the sandbox's module, or the module itself if the tests are unsealed.
    It serves the first import. As in CPython, every other load but a reload creates a new module.
    """

    def __init__(self, suite: Suite, target: Any) -> None:
        self.suite = suite
        self.target = target
        self.sealed = native.is_remote_object(target)
        self.working_directory = os.getcwd()
        self.path = os.path.join(self.working_directory, f"{suite.module_name}.py")
        # The instance that was imported last, or that is being executed.
        self.module: ModuleType = (
            attach_proxy(ModuleType(suite.module_name), target) if self.sealed else target
        )
        self.unused_module: ModuleType | None = self.module
        self.is_executed = self.is_under_test = False
        self.module.__file__ = self.path
        native.exclude_from_libraries(self.module)

    def call_function(self, function: Any, *args: object) -> Any:
        """Call `function` with `args` in the submission's process."""
        return native.call_in_sandbox(function, *args) if self.sealed else function(*args)

    def prepare_module(self, module: ModuleType) -> None:
        """Make `module` an instance of the submission, unless it is one. Do not execute it."""
        import _proctor_sandbox
        from _proctor import reexecution

        attributes = get_local_attributes(module)
        if "__proctor_own__" in attributes:
            return
        attributes.setdefault("__file__", self.path)
        if not self.sealed:
            reexecution.prepare_module(module)
            return
        items = tuple(item for item in attributes.items() if item[0] not in UNSHARED_ATTRIBUTES)
        proxy = self.call_function(reexecution.create_module, module.__name__, items)
        _proctor_sandbox.mark_module_proxy(proxy)
        native.exclude_from_libraries(attach_proxy(module, proxy))

    def execute_source(self, module_name: str) -> None:
        """Execute the submission's top level in `self.module`, whose name is `module_name`."""
        module = self.module
        if module is self.unused_module:
            self.unused_module = None
            self.call_function(native.load_submission, module_name, self.is_under_test)
            self.is_executed = True
            return
        from _proctor import reexecution

        self.prepare_module(module)
        target = get_target(module)
        if self.sealed and sys.modules.get(module_name) is module:
            self.call_function(reexecution.register_module, module_name, target)
        self.call_function(reexecution.execute_module, target, self.is_under_test)

    def create_spec(self) -> ModuleSpec:
        loader: Any = self
        return ModuleSpec(self.suite.module_name, loader, origin=self.path)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.unused_module

    def exec_module(self, module: ModuleType) -> None:
        imported_module, self.module = self.module, module
        try:
            self.execute_source(module.__name__)
        finally:
            self.module = imported_module

    def import_module(self) -> ModuleType:
        """Return the submission's module, executing it on the first call.

        If a library has the same name, sys.modules keeps the library, which the test framework may
        need.
        """
        if not self.suite.shadows_library:
            self.module = __import__(self.suite.module_name)
        elif not self.is_executed:
            self.execute_source(self.suite.module_name)
        return self.module

    def share_classes(self, assignment_module: ModuleType) -> None:
        """Pair each class of `assignment_module` with the sandbox's copy.

        A class whose instances cannot be sent by value is replaced with a proxy, because isinstance
        needs one class in both processes. The module's functions stay local.
        """
        module_name = assignment_module.__name__
        native.share_assignment_objects(vars(assignment_module), module_name)
        for name, value in list(vars(assignment_module).items()):
            if native.is_assignment_object(value):
                continue
            if self.sealed and isinstance(value, type) and value.__module__ == module_name:
                proxy = self.call_function(remote_actions.import_attribute, module_name, name)
                vars(assignment_module)[name] = proxy

    def share_imports(self, unit: Unit) -> None:
        """Add the top-level imports of `unit` to the submission.

        Tests that use `import *` were often written to be appended to the submission's file.
        """
        excluded = {"__future__", "gradescope_utils", self.suite.module_name, *self.suite.units}
        statements = {
            name: statement
            for name, (package, statement) in unit.top_level_imports.items()
            if package not in excluded
        }
        if statements:
            self.call_function(remote_actions.add_imports, get_target(self.module), statements)

    def resolve_star_import(self, unit: Unit, test_globals: dict[str, Any]) -> dict[str, object]:
        """Return the names that `from submission import *` adds to `test_globals` in `unit`."""
        resolved = self.resolve_names(self.module, unit, test_globals)
        self.share_imports(unit)
        return resolved

    def resolve_names(
        self, module: ModuleType, unit: Unit, test_globals: dict[str, Any]
    ) -> dict[str, object]:
        """Return the value of each global that `unit` reads, `test_globals` lacks and `module` has.

        The submission cannot shadow a builtin or a library that the test relies on.
        """
        resolved: dict[str, object] = {}
        requested_names = []
        for name, attributes in unit.global_reads.items():
            if name in test_globals or name.startswith("_"):
                continue
            if name in self.suite.reference_definitions:
                requested_names.append(name)
            elif name in self.suite.reference_imports:
                namespace = {"__builtins__": test_globals["__builtins__"]}
                exec(self.suite.reference_imports[name], namespace)
                resolved[name] = namespace[name]
            elif library_object := find_library_object(name, attributes):
                resolved[name] = library_object
            elif not hasattr(builtins, name):
                requested_names.append(name)
        # The reply is untrusted, so it only filters the requested names.
        reported_names = self.call_function(
            remote_actions.filter_defined_names, get_target(module), tuple(requested_names)
        )
        defined_names = [name for name in requested_names if name in reported_names]
        resolved |= {name: getattr(module, name) for name in defined_names}
        # Without this error, a builtin would pass the tests in place of a missing function.
        for name in set(requested_names) - set(defined_names):
            if hasattr(builtins, name):
                raise ImportError(f"cannot import name {name!r} from {self.suite.module_name!r}")
        return resolved
