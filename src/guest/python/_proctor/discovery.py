"""Compiles an assignment's test files and lists their tests. It runs once, with no submission.

The host receives the listing as JSON on stdout, and the concatenated compiled suites on stderr.
"""

import ast
import json
import re
import sys
from importlib.util import find_spec
from types import ModuleType

import _proctor_native as native
from _proctor import analysis, compiler, framework_selection, frameworks, gradescope
from _proctor.assignment_files import AssignmentFiles, SourceFile
from _proctor.collection_checks import SuiteChecker, TestDefinitionError
from _proctor.loader import Loader, TestFile
from _proctor.outcome import list_frames
from _proctor.placeholder import Placeholder, PlaceholderTestFile
from _proctor.shared_fixtures import is_skip_exception
from _proctor.submission import Submission
from _proctor.suite import Suite, Unit, encode_suite
from _proctor.test_item import AssignmentError, TestItem

LISTING_STREAM, SUITES_STREAM = 1, 2
REFERENCE_FILE_NAME = "the reference solution"
MAX_WEIGHT = 10**6
POINT_SCALE = 10**6  # The host stores points in millionths.
# A string that is the path of a script, or a command that runs one.
SCRIPT_LITERAL = re.compile(r"(?:.*python[\d.]*\s+(?:-\w+\s+)*)?(?:\./)?(\w+)\.py(?:\s.*)?")


class ReferenceSubmission(Submission):
    """Runs the trusted `reference` source in this process, or uses a Placeholder if it is empty."""

    def __init__(self, suite: Suite, reference: bytes, setup: str) -> None:
        super().__init__(suite, ModuleType(suite.module_name))
        self.reference, self.setup = reference, setup

    def share_imports(self, unit: Unit) -> None:
        """Do nothing: the reference solution has no file here, and only its top level runs."""

    def execute_source(self, module_name: str) -> None:
        self.is_executed = True
        module_globals = vars(self.module)
        if not self.reference:
            module_globals["__getattr__"] = Placeholder(self.suite.module_name).__getattr__
            return
        exec(self.setup, module_globals)
        code = compile(self.reference, REFERENCE_FILE_NAME, "exec", dont_inherit=True)
        exec(code, module_globals)


def record_reference_names(suite: Suite, reference: bytes) -> None:
    """Record in `suite` the global names that the source `reference` defines and imports."""
    for statement in ast.parse(reference, REFERENCE_FILE_NAME).body:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            suite.reference_definitions |= {
                node.id
                for node in compiler.walk_executed_nodes(statement)
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            }
            if hasattr(statement, "name"):
                suite.reference_definitions.add(vars(statement)["name"])
            continue
        namespace: dict[str, object] = {}
        try:
            exec(ast.unparse(statement), namespace)
        except ImportError:
            continue  # Grading the reference solution reports this error.
        suite.reference_imports |= dict.fromkeys(namespace, ast.unparse(statement))


def is_installed(module_name: str) -> bool:
    return (
        module_name in gradescope.MODULES
        or module_name in sys.modules
        or find_spec(module_name) is not None
    )


def describe_test(test_id: str, test: TestItem) -> dict[str, object]:
    """Return the entry of `test` in the listing, with the attributes of Gradescope's decorators."""
    function = test.function
    weight = getattr(function, "__weight__", None)
    if weight is not None and not (isinstance(weight, int | float) and 0 <= weight <= MAX_WEIGHT):
        raise AssignmentError(f"the weight of {test_id} must be a number from 0 to {MAX_WEIGHT}")
    column = getattr(function, "__leaderboard_column__", None)
    if column or test.expects_failure:
        weight = 0
    docstring = getattr(function, "__doc__", None) if function else None
    title = test.title or (docstring if isinstance(docstring, str) else "")
    metadata = {
        "title": title.strip().partition("\n")[0].strip(),
        "number": str(getattr(function, "__number__", "")),
        "tags": [str(tag) for tag in getattr(function, "__tags__", ())],
        "column": str(column or ""),
        "order": str(getattr(function, "__leaderboard_sort_order__", "")),
    }
    return {
        "id": test_id,
        "points": None if weight is None else round(weight * POINT_SCALE),
        "visibility": str(getattr(function, "__visibility__", "visible")),
    } | {key: value for key, value in metadata.items() if value}


def collect_tests(file: TestFile) -> dict[str, TestItem] | None:
    """Return the tests of `file`, or None if the whole file is skipped on purpose."""
    suite = file.loader.suite
    tests: dict[str, TestItem] = {}
    frameworks.prepare_libraries(file.loader.submission)
    try:
        suite.framework_names = framework_selection.select_frameworks(file)
        frameworks.load_tests(file, suite.framework_names, tests.update)
    except BaseException as error:
        # pytest.importorskip would drop tests silently where a library is missing.
        if is_skip_exception(error) and not str(error).startswith("could not import"):
            return None
        raise
    finally:
        sys.meta_path.remove(file.loader)
        for name in (*suite.units, *suite.package_names):
            sys.modules.pop(name, None)
        if not suite.shadows_library:
            sys.modules.pop(suite.module_name, None)
    return tests if tests or getattr(file.module, "__test__", True) else None


def list_tests(
    submission: ReferenceSubmission, files: AssignmentFiles, source_file: SourceFile
) -> list[dict[str, object]]:
    """Load and check `source_file`, and describe each of its tests that is graded."""
    suite = submission.suite
    checker = None
    if source_file.role != "doctests":
        checker = SuiteChecker(suite, files.join_importer_sources(source_file))
        checker.check_definitions()
    file = (TestFile if submission.reference else PlaceholderTestFile)(Loader(suite, submission))
    tests = collect_tests(file)
    if tests is None:
        return []
    if checker:
        checker.check_graded_tests(tests)
        checker.check_collection(tests, vars(file.module))
    if not tests and not (checker and checker.other_sources):
        raise AssignmentError(
            "the file contains no test: no test_* function, TestCase class or top-level assert"
        )
    suite.test_ids = list(tests)
    suite.expected_failure_ids = {key for key, test in tests.items() if test.expects_failure}
    return [describe_test(test_id, test) for test_id, test in tests.items() if not test.skipped]


def format_load_error(error: BaseException, suite: Suite, has_reference: bool) -> str:
    """Return the message for `error`, starting with its innermost location in `suite`."""
    if isinstance(error, TestDefinitionError):
        return f"{error.location}: {error}"
    locations = [(frame.f_code.co_filename, line) for frame, line in list_frames(error)]
    suite_locations = [f"{path}:{line}" for path, line in locations if suite.find_unit(path)]
    location = suite_locations[-1] if suite_locations else suite.units[suite.main_unit_name].path
    cause = str(error) if isinstance(error, AssignmentError) else f"{type(error).__name__}: {error}"
    paths = [path for path, _ in locations] + [getattr(error, "filename", "")]
    if REFERENCE_FILE_NAME in paths:
        return f"{location}: the reference solution fails: {cause}"
    if suite_locations and not has_reference and not isinstance(error, ImportError):
        return (
            f"{location}: {cause}. To list such tests, proctor needs a solution in solutions/pass"
        )
    return f"{location}: {cause}"


def infer_module_name(files: AssignmentFiles) -> str:
    """Return the name under which the tests import or run the submission."""
    if all(file.role == "doctests" for file in files.test_files):
        return "solution"
    unknown_names: set[str] = set()
    helper_names: set[str] = set()
    literals: set[str] = set()
    for file in files.test_files:
        suite = files.create_suite(file, "solution")
        imports = {name.partition(".")[0] for unit in suite.units.values() for name in unit.imports}
        unknown_names |= imports - {*suite.units, *suite.package_names, "pytest", "tests"}
        helper_names |= imports & suite.units.keys() - suite.package_names
        literals = literals.union(*(unit.string_literals for unit in suite.units.values()))
    if "solution" in unknown_names:
        return "solution"
    script_names = {match[1] for text in literals if (match := SCRIPT_LITERAL.fullmatch(text))}
    test_names = {"conftest", *(file.stem for file in files.test_files)}
    # If every import resolves, one of them may be a reference solution next to the tests.
    candidates = (
        sorted(name for name in unknown_names if not is_installed(name))
        or sorted(helper_names - test_names)
        or (["solution"] if any("solution" in text for text in literals) else [])
        or sorted(name for name in script_names - test_names if name.isidentifier())
    )
    if len(candidates) == 1:
        return candidates[0]
    problem = (
        f"the submission could be any of {', '.join(candidates)}"
        if candidates
        else "the tests import nothing that could be the submission, such as `solution`"
    )
    path = files.test_files[0].path
    raise AssignmentError(f"{path}: {problem}; name it with `module:` in assignment.yaml")


def format_import_hints(suites: list[Suite]) -> str:
    """Return the import statements from which the host selects the modules to preload."""
    names = {name for name in ("pytest", "unittest.mock") if name in sys.modules}
    for suite in suites:
        imports = {name for unit in suite.units.values() for name in unit.imports}
        names |= imports - {suite.module_name}
        names |= {"doctest"} & {*suite.framework_names}
    return "".join(f"import {name}\n" for name in sorted(names))


def write_reference_file(module_name: str, reference: bytes) -> None:
    """Create the submission's file, which the top level of a test file may read or run."""
    with open(f"{module_name}.py", "wb") as file:
        file.write(reference)


def discover_tests(setup: str, reference: bytes, files: AssignmentFiles) -> dict[str, object]:
    """Send the compiled suite of each test file to the host, and return the listing."""
    module_name = files.explicit_module_name or infer_module_name(files)
    for file in files.test_files:
        if file.stem == module_name and file.role != "doctests":
            raise AssignmentError(f"{file.path}: a test file cannot have the submission's name")
    reference_file = None if reference else files.find_reference(module_name)
    reference = reference_file.source if reference_file else reference
    shadows_library = is_installed(module_name)
    if not native.is_assignment_module(module_name):
        write_reference_file(module_name, reference)
    suites = [files.create_suite(file, module_name) for file in files.test_files]
    listed_files = []
    for file, suite in zip(files.test_files, suites, strict=True):
        suite.shadows_library = shadows_library
        try:
            record_reference_names(suite, reference)
            tests = list_tests(ReferenceSubmission(suite, reference, setup), files, file)
        except BaseException as error:
            raise AssignmentError(format_load_error(error, suite, bool(reference))) from None
        analysis.analyze_suite(suite)
        # A warning filter depends on the process that issues the warning.
        suite.has_exact_code &= not any("warnings" in option for option in suite.pytest_options)
        compiled_suite = encode_suite(suite)
        native.send_output(SUITES_STREAM, compiled_suite)
        listed_files.append({"file": file.file_index, "size": len(compiled_suite), "tests": tests})
    return {
        "module": module_name,
        "reference": reference_file.file_index if reference_file else -1,
        "imports": format_import_hints(suites),
        "files": listed_files,
    }


def run_discovery(
    module_name: str, setup: str, reference: bytes, files: list[tuple[str, bytes, bytes]]
) -> None:
    """Handle a discovery request. `module_name` and `reference` are inferred if they are empty."""
    try:
        listing = discover_tests(setup, reference, AssignmentFiles(files, module_name))
    except AssignmentError as error:
        listing = {"error": str(error)}
    encoded_listing = json.dumps(listing, ensure_ascii=False).encode(errors="replace")
    native.send_output(LISTING_STREAM, encoded_listing)
