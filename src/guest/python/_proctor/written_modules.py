"""Imports the modules that a test has written to the working directory or added to sys.path."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from textwrap import dedent
from types import ModuleType

import _proctor_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _proctor.loader import Loader


class WrittenModuleLoader:
    """Loads the file at `path`, whose content is `source`."""

    def __init__(self, path: str, source: str) -> None:
        self.path = path
        self.source = source

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        native.exclude_from_libraries(module)
        vars(module).update(__file__=self.path)
        exec(compile(self.source, f"<{self.path}>", "exec", dont_inherit=True), vars(module))


def normalize_source(source: str) -> str:
    return dedent(source).strip()


def find_spec(loader: Loader, name: str, package_path: list[str] | None) -> ModuleSpec | None:
    """Return the spec of the module `name` in `package_path` or sys.path, or None if it is absent.

    The submission can replace the file, so a sealed test accepts only a string literal of its own.
    """
    directories = package_path or [*sys.path, loader.submission.working_directory]
    stems = (os.path.join(directory, name.rpartition(".")[2]) for directory in directories)
    paths = (stem + suffix for stem in stems for suffix in ("/__init__.py", ".py"))
    path = next(filter(os.path.isfile, paths), None)
    if not path:
        return None
    with open(path, "rb") as file:
        source = decode_source(file.read())
    if loader.submission.sealed and source.strip():
        literals = (text for unit in loader.suite.units.values() for text in unit.string_literals)
        if normalize_source(source) not in map(normalize_source, literals):
            native.raise_refusal(
                f"a sealed test can import {name} from the working directory only if its content "
                "is a string literal of the tests"
            )
    module_loader: Any = WrittenModuleLoader(path, source)
    spec = ModuleSpec(name, module_loader, origin=path)
    if path.endswith("/__init__.py"):
        spec.submodule_search_locations = [os.path.dirname(path)]
    return spec
