"""The Python files of an assignment: which of them are tests, and which file an import names."""

import ast
from typing import NamedTuple

from _proctor import compiler, pytest_config
from _proctor.pytest_config import Config
from _proctor.suite import Suite, Unit
from _proctor.test_item import AssignmentError

DOCTESTS_UNIT = "__doctests__"


class SourceFile(NamedTuple):
    file_index: int  # the file's index in the request
    role: str  # see struct pr_test_source
    path: str
    source: bytes

    @property
    def directory(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def stem(self) -> str:
        return self.path.rpartition("/")[2][: -len(".py")]


def join_path(*parts: str) -> str:
    return "/".join(filter(None, parts))


def list_ancestors(directory: str) -> list[str]:
    """Return `directory` and each directory above it. The last is "", the assignment's own."""
    parts = directory.split("/") if directory else []
    return ["/".join(parts[:length]) for length in range(len(parts), -1, -1)]


def has_only_doctests(unit: Unit) -> bool:
    has_definitions = "def test" in unit.source or "def load_tests" in unit.source
    has_asserts = any(test_id for test_id, _ in unit.statements)
    return ">>> " in unit.source and not (has_definitions or has_asserts)


class AssignmentFiles:
    """The files of a discovery request, which holds (role, path, source) for each.

    A file is compiled on first use, so an invalid helper that no test imports is not an error.
    """

    def __init__(self, request_files: list[tuple[str, bytes, bytes]], module_name: str) -> None:
        files = [
            SourceFile(index, role, path.decode(errors="replace"), source)
            for index, (role, path, source) in enumerate(request_files)
        ]
        self.explicit_module_name = module_name
        self.units: dict[int, Unit] = {}
        # The importable files, by path without the extension.
        self.modules = {
            join_path(file.directory, file.stem): file
            for file in files
            if file.role in ("test", "helper")
        }
        self.conftests = [file for file in self.modules.values() if file.stem == "conftest"]
        self.configs = self.read_configs([file for file in files if file.role == "config"])
        self.test_files = [file for file in files if self.is_test_file(file)]
        # The order of pytest, which sorts the entries of each directory by name.
        self.test_files.sort(key=lambda file: (file.role != "doctests", file.path.split("/")))
        # A single file with only doctests is a reference solution.
        if len(files) == 1 and files[0].role == "test":
            if has_only_doctests(self.compile_unit(files[0])):
                self.test_files = [files[0]._replace(role="doctests")]
                self.modules, self.units = {}, {}
        if not self.test_files:
            path = next((config.path for config in self.configs.values()), files[0].path)
            raise AssignmentError(f"{path}: pytest's settings exclude every test file")

    def read_configs(self, files: list[SourceFile]) -> dict[str, Config]:
        """Return the pytest configuration of each directory that has one."""
        conftest_text = b"".join(file.source for file in self.conftests).decode(errors="replace")
        precedence = list(pytest_config.SECTIONS)
        configs: dict[str, Config] = {}
        for file in sorted(files, key=lambda file: precedence.index(file.path.split("/")[-1])):
            if file.directory not in configs:
                text = file.source.decode(errors="replace")
                if (settings := pytest_config.parse_settings(file.path, text)) is not None:
                    configs[file.directory] = Config(file.path, settings, conftest_text)
        return configs

    def get_config(self, file: SourceFile) -> Config:
        directories = (name for name in list_ancestors(file.directory) if name in self.configs)
        return self.configs.get(next(directories, "")) or Config("", {}, "")

    def is_test_file(self, file: SourceFile) -> bool:
        if file.role in ("doctests", "config"):
            return file.role == "doctests"
        config = self.get_config(file)
        if not config.is_test_file(file.path, file.role != "helper"):
            return False
        if config.is_excluded(file.path):
            return False
        if file.role == "stray":
            raise AssignmentError(
                f"{file.path}: this test file would not run; move it into tests/, or list "
                f"{file.path.partition('/')[0]} under norecursedirs in pytest.ini"
            )
        return True

    def resolve_relative_import(self, importer: SourceFile, node: ast.ImportFrom) -> None:
        """Make `node` absolute if it names a file that its base name alone does not identify.

        The loader treats every other relative import as absolute, so it may name the submission.
        """
        ancestors = list_ancestors(importer.directory)
        if node.level >= len(ancestors):
            return
        package = ancestors[node.level - 1]
        target = join_path(package, (node.module or "").replace(".", "/"))
        names = [node.module] if node.module else [alias.name for alias in node.names]
        if {"solution", self.explicit_module_name} & {*names}:
            return
        stems = [file.stem for file in self.modules.values()]
        is_flat = "/" not in package and all(
            stems.count(name) == 1 and join_path(package, name) in self.modules for name in names
        )
        exists = any(f"{path}/".startswith(f"{target}/") for path in self.modules)
        init_file = self.modules.get(join_path(package, "__init__"))
        has_members = node.module or all(
            any(f"{path}/".startswith(f"{package}/{name}/") for path in self.modules)
            or (init_file and name.encode() in init_file.source)
            for name in names
        )
        if exists and has_members and not is_flat:
            node.module, node.level = target.replace("/", "."), 0

    def compile_unit(self, file: SourceFile) -> Unit:
        if file.file_index in self.units:
            return self.units[file.file_index]
        try:
            if file.role == "doctests":
                unit = compiler.compile_doctests(file.path, file.source)
            else:
                unit = compiler.compile_file(
                    file.path,
                    file.source,
                    file in self.test_files,
                    lambda node: self.resolve_relative_import(file, node),
                )
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", None)
            location = f"{file.path}:{line}" if line else file.path
            raise AssignmentError(f"{location}: {getattr(error, 'msg', error)}") from None
        self.units[file.file_index] = unit
        return unit

    def list_search_path(self, test_file: SourceFile) -> list[str]:
        """Return the directories in which `test_file` and its helpers find modules."""
        config = self.get_config(test_file)
        top_directories = {path.partition("/")[0] for path in self.modules if "/" in path}
        return [
            *(list_ancestors(test_file.directory) if test_file.role != "doctests" else [""]),
            *config.list_paths(config.patterns.get("pythonpath", [])),
            *sorted(top_directories),
        ]

    def find_module(self, name: str, search_path: list[str]) -> SourceFile | None:
        """Return the file of the module `name`, or the __init__.py of the package `name`."""
        relative_path = name.replace(".", "/")
        for directory in search_path:
            # The subpackages of a package are not importable by their short names.
            is_package = directory and join_path(directory, "__init__") in self.modules
            path = join_path(directory, relative_path)
            file = self.modules.get(f"{path}/__init__") if not is_package else None
            if file := file or self.modules.get(path):
                return file
        short_name = name.removeprefix("tests.").removeprefix("test.")
        return self.find_module(short_name, search_path) if short_name != name else None

    def add_conftests(self, suite: Suite, test_file: SourceFile) -> dict[str, SourceFile]:
        """Set the conftest names of `suite`, and return the file for each name."""
        ancestors = list_ancestors(test_file.directory)
        own_files = [file for file in self.conftests if file.directory in ancestors]
        own_files.sort(key=lambda file: len(file.directory))
        sibling_files = [
            file
            for file in self.conftests
            if file not in own_files
            and any(hook.encode() in file.source for hook in pytest_config.SESSION_HOOKS)
        ]
        # `import conftest` gives the nearest one.
        names = {file: f"conftest_{file.file_index}" for file in own_files + sibling_files}
        names |= dict.fromkeys(own_files[-1:], "conftest")
        suite.conftest_names = [names[file] for file in own_files]
        suite.sibling_conftest_names = [names[file] for file in sibling_files]
        return {name: file for file, name in names.items()}

    def create_suite(self, test_file: SourceFile, module_name: str) -> Suite:
        """Return a suite with `test_file`, its conftest.py files, and all that they import."""
        suite = Suite()
        suite.module_name = module_name
        suite.main_unit_name = DOCTESTS_UNIT if test_file.role == "doctests" else test_file.stem
        pending_files = {suite.main_unit_name: test_file}
        if test_file.role != "doctests":
            pending_files |= self.add_conftests(suite, test_file)
            suite.pytest_options = self.get_config(test_file).options
        if test_file.role != "doctests" and test_file.directory:
            suite.package_names = {test_file.directory.partition("/")[0]} - {module_name}
        search_path = self.list_search_path(test_file)
        while pending_files:
            name = next(iter(pending_files))
            file = pending_files.pop(name)
            unit = suite.units[name] = self.compile_unit(file)
            parents = [path.replace("/", ".") for path in list_ancestors(name.replace(".", "/"))]
            suite.package_names |= {*parents[0 if file.stem == "__init__" else 1 : -1]}
            for imported_name in sorted({*unit.imports, *unit.imported_members, *parents[1:-1]}):
                is_known = imported_name in suite.units or imported_name in pending_files
                if is_known or imported_name.partition(".")[0] == module_name:
                    continue
                if imported_file := self.find_module(imported_name, search_path):
                    pending_files[imported_name] = imported_file
        return suite

    def join_importer_sources(self, file: SourceFile) -> str:
        """Return the concatenated sources of the compiled files that import `file`."""
        return "\n".join(
            unit.source
            for unit in self.units.values()
            if unit.path != file.path
            and any(file.stem in name.split(".") for name in unit.imports | unit.imported_members)
        )

    def find_reference(self, module_name: str) -> SourceFile | None:
        """Return the file among the tests and helpers that is a reference solution."""
        modules = (
            self.find_module(module_name, self.list_search_path(file)) for file in self.test_files
        )
        doctest_files = (file for file in self.test_files if file.role == "doctests")
        candidates = (file for file in (*modules, *doctest_files) if file)
        return next((file for file in candidates if file.path.lower().endswith(".py")), None)
