"""Loads test files and their helpers as modules.

The modules are loaded from memory, so that the submission cannot read them from any path.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import _proctor_native as native
from _proctor import gradescope, outcome, state_sync
from _proctor.submission import Submission
from _proctor.suite import Suite, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from _proctor.state_views import StateViews

# CPython reads these from the builtins dict directly, without calling __missing__.
DIRECTLY_READ_BUILTINS = ("__build_class__", "getattr", "iter", "reversed")


class TestBuiltins(dict[str, object]):
    """Falls back to the builtins module, so that a test that patches the module sees the patch."""

    def __missing__(self, name: str) -> object:
        return vars(builtins)[name]


class WrittenModuleFinder:
    """The last import finder. It finds the modules that the tests of `loader` name and write."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.found_packages: set[str] = set()

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        suite, package = self.loader.suite, name.partition(".")[0]
        imports = (imported for unit in suite.units.values() for imported in unit.imports)
        is_named = suite.contains_literal(package) or suite.contains_literal(name)
        is_named = is_named or any(imported.partition(".")[0] == package for imported in imports)
        is_written = package == name or package in self.found_packages
        if not is_named or not is_written or self.loader not in sys.meta_path:
            return None
        from _proctor import written_modules

        spec = written_modules.find_spec(self.loader, name, path)
        if spec:
            self.found_packages.add(package)
        return spec


class Loader:
    """The import finder and loader for `suite`, `submission` and gradescope_utils."""

    def __init__(self, suite: Suite, submission: Submission) -> None:
        self.suite = suite
        self.submission = submission
        self.builtins = TestBuiltins(
            __import__=self.import_for_test,
            **{name: vars(builtins)[name] for name in DIRECTLY_READ_BUILTINS},
            __proctor_compare__=outcome.compare_operands,
            __proctor_track_attribute__=state_sync.track_attribute,
            __proctor_read_state__=self.read_state,
            __proctor_star_names__=state_sync.star_names,
            setattr=state_sync.set_attribute,
            delattr=state_sync.delete_attribute,
            **native.create_class_checks(),
        )
        self.state_views: StateViews | None = None
        sys.meta_path.insert(0, self)
        sys.meta_path.append(WrittenModuleFinder(self))

    def get_state_views(self) -> StateViews:
        from _proctor.state_views import StateViews

        self.state_views = self.state_views or StateViews(self.submission)
        return self.state_views

    def read_state(self, name: str, value: object) -> object:
        return self.get_state_views().read_state(name, value)

    def install_redirections(self) -> None:
        """Redirect each way of executing the submission that the suite uses, apart from import.

        Call this after the guards are enabled, and before any test code runs.
        """
        suite, submission = self.suite, self.submission
        units = suite.units.values()
        names = {name for unit in units for name in (*unit.global_reads, *unit.imports)}
        names.update(*(unit.global_reads.get("os", ()) for unit in units))
        uses_loader = suite.contains_substring("spec_from_file_location", "SourceFileLoader")
        uses_importlib = suite.shadows_library and "importlib" in names
        if uses_loader or uses_importlib or names & {"runpy", "exec", "compile"}:
            from _proctor import file_execution

            if uses_loader:
                file_execution.adapt_source_loader(submission)
            if uses_importlib:
                file_execution.adapt_shadowed_library(__import__("importlib"), submission)
            if "runpy" in names:
                file_execution.adapt_runpy(__import__("runpy"), submission)
            if names & {"exec", "compile"}:
                file_execution.Evaluators(self)
        if names & {"subprocess", "system", "popen"}:
            from _proctor.program_process import redirect_python_commands

            redirect_python_commands(submission)
        if suite.contains_substring(*state_sync.MODULES_WORDS):
            self.get_state_views()
        if not submission.sealed:
            self.expose_sources()
        if not submission.sealed and any(
            "path" in unit.global_reads.get("sys", ()) for unit in units
        ):
            from _proctor.sandbox_state import share_search_path

            share_search_path()

    def expose_sources(self) -> None:
        """Let unsealed code read the test files, through linecache or by opening __file__."""
        import linecache

        sources = {}
        for unit in self.suite.units.values():
            lines = unit.source.splitlines(keepends=True)
            linecache.cache[unit.path] = len(unit.source), None, lines, unit.path
            if "__file__" in unit.global_reads:
                sources[os.path.join(self.submission.working_directory, unit.path)] = unit.source

        def write_opened_source(event: str, args: tuple[Any, ...]) -> None:
            if event == "open" and type(args[0]) is str and args[0] in sources:
                source = sources.pop(args[0])
                if not os.path.exists(args[0]):
                    os.makedirs(os.path.dirname(args[0]), exist_ok=True)
                    with open(args[0], "w", encoding="utf-8") as file:
                        file.write(source)

        if sources:
            sys.addaudithook(write_opened_source)

    def find_unit(self, module_name: str) -> Unit | None:
        return self.suite.find_module_unit(module_name)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        if name == self.suite.module_name and not self.suite.shadows_library:
            return self.submission.create_spec()
        if name in gradescope.MODULES:
            return ModuleSpec(name, loader, is_package=True)
        if name in self.suite.package_names:
            return ModuleSpec(name, loader, is_package=True)
        return ModuleSpec(name, loader) if self.find_unit(name) else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in gradescope.MODULES:
            vars(module).update(gradescope.MODULES[module.__name__])
        elif unit := self.find_unit(module.__name__):
            self.initialize_module(module, unit)
            for _, code in unit.statements:
                exec(code, vars(module))
            if native.is_assignment_module(module.__name__):
                self.submission.share_classes(module)

    def initialize_module(self, module: ModuleType, unit: Unit) -> None:
        native.exclude_from_libraries(module)
        path = os.path.join(self.submission.working_directory, unit.path)
        vars(module).update(__builtins__=self.builtins, __file__=path)

    def create_empty_module(self, name: str) -> ModuleType:
        """Add a module for the unit `name` to sys.modules, without executing the unit."""
        module = sys.modules[name] = ModuleType(name)
        self.initialize_module(module, self.suite.units[name])
        return module

    def import_for_test(
        self,
        name: str,
        global_names: dict[str, Any] | None = None,
        local_names: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> object:
        """Implement __import__ for test files.

        The assignment's modules share one flat namespace, so a relative import is treated as an
        absolute one.
        """
        if level and not name:
            modules = {member: self.import_for_test(member) for member in fromlist or ()}
            return SimpleNamespace(**modules)
        # C code, including the RPC layer, passes `fromlist` as a list, and expects the library.
        expects_library = self.suite.shadows_library and isinstance(fromlist, list)
        if name != self.suite.module_name or expects_library:
            module = __import__(name, None, None, fromlist or ())
            state_sync.adapt_loaded_libraries(self.submission)
            return module
        module = self.submission.import_module()
        unit = self.find_unit(global_names.get("__name__", "")) if global_names else None
        if fromlist and "*" in fromlist and global_names and unit:
            imported = self.submission.resolve_star_import(unit, global_names)
            for imported_name in imported:
                state_sync.record_star_import(global_names["__name__"], imported_name, module)
            state_sync.adapt_loaded_libraries(self.submission)
            return SimpleNamespace(**imported)
        return module


class TestFile:
    """Executes the top level of the suite's main file, one statement at a time.

    A top-level statement that asserts is a test, and runs only through `run_assert`.
    """

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.unit = loader.suite.units[loader.suite.main_unit_name]
        # The index in `unit.statements` of each top-level assert, by test ID.
        self.assert_indexes = {
            test_id: index for index, (test_id, _) in enumerate(self.unit.statements) if test_id
        }
        loader.install_redirections()
        self.reset_module()

    def reset_module(self) -> None:
        self.module = self.loader.create_empty_module(self.loader.suite.main_unit_name)
        self.next_index = 0
        self.failure: BaseException | None = None

    def execute_until(self, end_index: int) -> None:
        """Execute the statements before `end_index` that are not tests and have not run yet.

        After a statement raises, every call raises that exception until `failure` is cleared.
        """
        while not self.failure and self.next_index < end_index:
            test_id, code = self.unit.statements[self.next_index]
            self.next_index += 1
            try:
                if not test_id:
                    exec(code, vars(self.module))
            except BaseException as error:
                self.failure = error
        if self.failure:
            raise self.failure

    def execute_top_level(self, stop_at_first_assert: bool) -> None:
        if stop_at_first_assert:
            self.execute_until(min(self.assert_indexes.values()))
        else:
            self.execute_until(len(self.unit.statements))

    def run_assert(self, test_id: str) -> None:
        """Run the top-level assert `test_id` in the state that the preceding statements produce."""
        index = self.assert_indexes[test_id]
        if index < self.next_index:
            self.reset_module()
        self.execute_until(index)
        native.begin_case()
        exec(self.unit.statements[index][1], vars(self.module))
