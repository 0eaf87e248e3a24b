"""A test file and its helpers, compiled once by test discovery and reused for every submission."""

from __future__ import annotations

import marshal
from types import CodeType


class Unit:
    """One compiled Python file."""

    def __init__(self, path: str, source: str) -> None:
        self.path = path
        self.source = source
        # (test ID, code) for each top-level statement. The ID is "" unless the statement asserts.
        self.statements: list[tuple[str, CodeType]] = []
        # Each global name that the file reads, with the attributes that it reads from that name.
        self.global_reads: dict[str, set[str]] = {}
        self.string_literals: set[str] = set()
        self.imports: set[str] = set()
        # (top-level package, import statement) for each name that a top-level import binds.
        self.top_level_imports: dict[str, tuple[str, str]] = {}
        # "module.name" for each `from module import name`, which may import a submodule.
        self.imported_members: set[str] = set()
        # The docstring of each doctest, by test ID.
        self.doctests: dict[str, str] = {}


class Suite:
    def __init__(self) -> None:
        self.main_unit_name = ""
        self.units: dict[str, Unit] = {}  # by the dotted name under which each is imported
        self.package_names: set[str] = set()
        # The units of the conftest.py files that apply to the main file, outermost first, and of
        # those in other directories that define a hook for the whole session.
        self.conftest_names: list[str] = []
        self.sibling_conftest_names: list[str] = []
        self.pytest_options: list[str] = []  # the command-line form of pytest's configuration file
        self.framework_names: list[str] = []  # see frameworks.py
        # Every test that discovery collected, in order, including those that are not graded.
        self.test_ids: list[str] = []
        self.expected_failure_ids: set[str] = set()
        # Set by analysis.py.
        self.has_exact_code = False
        self.assertion_table = b""
        self.module_name = ""  # the name under which tests import the submission
        self.shadows_library = False  # true if an installed library is also called `module_name`
        # The names that the reference solution defines, and the statement for each that it imports.
        self.reference_definitions: set[str] = set()
        self.reference_imports: dict[str, str] = {}

    def contains_substring(self, *substrings: str) -> bool:
        """Return whether a unit's source or a pytest option contains any of `substrings`."""
        sources = [unit.source for unit in self.units.values()] + self.pytest_options
        return any(text in source for source in sources for text in substrings)

    def imports_module(self, module_name: str) -> bool:
        return any(module_name in unit.imports for unit in self.units.values())

    def contains_literal(self, text: object) -> bool:
        """Return whether `text` is a string literal in any unit."""
        return any(text in unit.string_literals for unit in self.units.values())

    def find_module_unit(self, module_name: str) -> Unit | None:
        """Return the unit for `module_name`. A helper is also importable as tests.NAME."""
        short_name = module_name.removeprefix("tests.").removeprefix("test.")
        return self.units.get(module_name) or self.units.get(short_name)

    def find_unit(self, path: str) -> Unit | None:
        return next((unit for unit in self.units.values() if unit.path == path), None)


def encode_suite(suite: Suite) -> bytes:
    units = {name: vars(unit) for name, unit in suite.units.items()}
    return marshal.dumps({**vars(suite), "units": units})


def decode_suite(data: bytes) -> Suite:
    """Unmarshal `data`, which is trusted: it comes from test discovery through the host."""
    suite = Suite()
    vars(suite).update(marshal.loads(data))
    for name, fields in vars(suite)["units"].items():
        suite.units[name] = Unit("", "")
        vars(suite.units[name]).update(fields)
    return suite
