"""Reads pytest's configuration files. Each setting is honored, has no effect, or is refused."""

from fnmatch import fnmatchcase

from _proctor.test_item import AssignmentError

# The files in pytest's order of precedence, each with its section.
SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
# The hooks that pytest calls for the whole session, whichever conftest.py defines them.
SESSION_HOOKS = (
    "pytest_addoption",
    "pytest_collection_modifyitems",
    "pytest_configure",
    "pytest_sessionfinish",
    "pytest_sessionstart",
)
DEFAULT_IGNORED_DIRECTORIES = "*.egg _darcs build CVS dist node_modules venv {arch}"

# The tables hold glob patterns. proctor selects the files itself, with the path settings.
PATH_SETTINGS = "norecursedirs python_files pythonpath testpaths"
PLAIN_TEST_SETTINGS = "filterwarnings python_classes python_functions usefixtures"
FORWARDED_SETTINGS = (
    f"{PLAIN_TEST_SETTINGS} disable_test_id_escaping* empty_parameter_set_mark log_date_format "
    "log_format log_level markers strict strict_* xfail_strict"
)
INEFFECTIVE_SETTINGS = (
    "asyncio_* cache_dir consider_namespace_packages console_output_style doctest_* "
    "enable_assertion_pass_hook faulthandler_* junit_* log_auto_indent log_cli* log_file* "
    "minversion tmp_path_retention_* truncation_limit_* verbosity_*"
)
PLAIN_TEST_OPTIONS = "--deselect --pythonwarnings -k -m"
FORWARDED_OPTIONS = f"{PLAIN_TEST_OPTIONS} --log-level --runxfail --strict --strict-*"
# proctor runs every test, so the options that stop a run early have no effect either.
INEFFECTIVE_OPTIONS = (
    "--assert --asyncio-mode --cache-clear --capture --code-highlight --color --cov --cov-* "
    "--disable-*warnings --dist --durations* --exitfirst --full-trace --import-mode --junit* "
    "--log-cli-* --log-file* --maxfail --no-cov* --no-header --no-summary --numprocesses --quiet "
    "--show-capture --showlocals --tb --verbose --verbosity -[lnqrsvx]"
)
SHORT_OPTIONS_WITH_VALUE = "Wkmnopr"


def matches_table(name: str, table: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in table.split())


def affects_plain_tests(options: list[str]) -> bool:
    """Return whether `options` can change the outcome of a test that does not use pytest."""
    names = (option.removeprefix("--override-ini=").partition("=")[0] for option in options)
    return any(matches_table(name, f"{PLAIN_TEST_SETTINGS} {PLAIN_TEST_OPTIONS}") for name in names)


def parse_toml_section(text: str, section: str) -> dict[str, str] | None:
    import shlex
    import tomllib

    table = tomllib.loads(text)
    for key in section.split("."):
        if key not in table:
            return None
        table = table[key]

    def format_value(key: str, value: object) -> str:
        if not isinstance(value, list):
            return str(value)
        is_line_list = key in ("filterwarnings", "markers")
        return "\n".join(map(str, value)) if is_line_list else shlex.join(map(str, value))

    return {key: format_value(key, value) for key, value in table.get("ini_options", table).items()}


def parse_ini_section(text: str, section: str) -> dict[str, str] | None:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return dict(parser[section]) if parser.has_section(section) else None


def parse_settings(path: str, text: str) -> dict[str, str] | None:
    """Return the pytest settings in the file `path`, or None if it does not configure pytest."""
    file_name = path.rpartition("/")[2]
    is_dedicated = "pytest." in file_name
    if not is_dedicated and "pytest" not in text:
        return None
    parse_section = parse_toml_section if file_name.endswith(".toml") else parse_ini_section
    try:
        settings = parse_section(text, SECTIONS[file_name])
    except Exception as error:
        raise AssignmentError(f"{path}: {' '.join(str(error).split())}") from None
    return {} if settings is None and is_dedicated else settings


def split_options(arguments: list[str]) -> list[tuple[str, str | None]]:
    """Return (name, value) for each option. A positional argument has the name ""."""
    options: list[tuple[str, str | None]] = []
    pending = list(arguments)
    while pending:
        argument = pending.pop(0)
        has_operand = bool(pending) and not pending[0].startswith("-")
        if not argument.startswith("-"):
            options.append(("", argument))
        elif argument.startswith("--"):
            name, separator, value = argument.partition("=")
            options.append((name, value if separator else pending.pop(0) if has_operand else None))
        elif argument[1:2] in SHORT_OPTIONS_WITH_VALUE:
            options.append((argument[:2], argument[2:] or (pending.pop(0) if pending else "")))
        else:
            options.append((argument[:2], None))
            pending[:0] = [f"-{argument[2:]}"] if argument[2:] else []
    return options


class Config:
    """The `settings` of the configuration file `path`.

    A name that appears in `conftest_text` is forwarded to pytest, since a conftest.py may define it.
    """

    def __init__(self, path: str, settings: dict[str, str], conftest_text: str) -> None:
        self.path, self.conftest_text = path, conftest_text
        self.directory = path.rpartition("/")[0]
        self.options: list[str] = []
        self.patterns = {"norecursedirs": DEFAULT_IGNORED_DIRECTORIES.split()}
        self.ignored_paths: list[str] = []
        for name, value in settings.items():
            self.add_setting(name, value)

    def split_words(self, text: str) -> list[str]:
        import shlex

        try:
            return shlex.split(text)
        except ValueError as error:
            raise AssignmentError(f"{self.path}: {error} in {text!r}") from None

    def is_defined_by_conftest(self, name: str) -> bool:
        return f'"{name}"' in self.conftest_text or f"'{name}'" in self.conftest_text

    def add_setting(self, name: str, value: str) -> None:
        if name == "addopts":
            for option in split_options(self.split_words(value)):
                self.add_option(*option)
        elif matches_table(name, PATH_SETTINGS):
            self.patterns[name] = self.split_words(value)
        elif matches_table(name, FORWARDED_SETTINGS) or self.is_defined_by_conftest(name):
            self.options.append(f"--override-ini={name}={value.strip()}")
        elif not matches_table(name, INEFFECTIVE_SETTINGS):
            raise AssignmentError(f"{self.path}: the pytest setting {name} is not supported")

    def add_option(self, name: str, value: str | None) -> None:
        name = "--pythonwarnings" if name == "-W" else name
        if name in ("-o", "--override-ini") and value:
            setting, _, setting_value = value.partition("=")
            self.add_setting(setting, setting_value)
        elif name in ("--ignore", "--ignore-glob") and value:
            self.ignored_paths.append(value)
        elif not name and value and "::" not in value:
            self.patterns.setdefault("testpaths", []).append(value)
        elif name == "-p" and value == "no:warnings":
            self.options.append("-pno:warnings")
        elif matches_table(name, FORWARDED_OPTIONS) or self.is_defined_by_conftest(name):
            self.options.append(name if value is None else f"{name}={value}")
        elif not matches_table(name, INEFFECTIVE_OPTIONS) and value != "no:cacheprovider":
            option = f"{name} {value or ''}".strip()
            raise AssignmentError(f"{self.path}: the pytest option {option} is not supported")

    def list_paths(self, patterns: list[str]) -> list[str]:
        """Return `patterns` relative to the assignment's directory, which is ""."""
        from posixpath import join, normpath

        paths = (normpath(join(self.directory, pattern)) for pattern in patterns)
        return ["" if path == "." else path for path in paths]

    def is_excluded(self, path: str) -> bool:
        """Return whether the settings exclude the file at `path` from collection."""
        parts = path.split("/")
        prefixes = ["/".join(parts[:length]) for length in range(len(parts) + 1)]

        def matches_prefix(patterns: list[str]) -> bool:
            paths = self.list_paths(patterns)
            return any(fnmatchcase(prefix, pattern) for prefix in prefixes for pattern in paths)

        ignored_directories = self.patterns["norecursedirs"]
        return (
            any(fnmatchcase(name, glob) for name in parts[:-1] for glob in ignored_directories)
            or matches_prefix([glob for glob in ignored_directories if "/" in glob])
            or matches_prefix(self.ignored_paths)
            or not matches_prefix(self.patterns.get("testpaths") or ["."])
        )

    def is_test_file(self, path: str, has_default_name: bool) -> bool:
        patterns = self.patterns.get("python_files")
        if patterns is None:
            return has_default_name
        file_name = path.rpartition("/")[2]
        return file_name not in ("conftest.py", "__init__.py") and any(
            fnmatchcase(f"/{path}", f"*/{glob}") if "/" in glob else fnmatchcase(file_name, glob)
            for glob in patterns
        )
