"""The pytest adapter. It runs pytest on modules in memory, so pytest reads no file or plugin."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Generator, Iterator
from fnmatch import fnmatch
from inspect import iscoroutinefunction
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

import _proctor_native as native
from _proctor import state_sync, unittests
from _proctor.loader import TestFile
from _proctor.outcome import Outcome
from _proctor.shared_fixtures import OutputGate, is_skip_exception, record_concealed_failure
from _proctor.test_item import AssignmentError, TestItem, is_code_under_test, run_to_completion

if TYPE_CHECKING:
    from _proctor.test_item import TestsCallback

DISABLED_PLUGINS = "cacheprovider stepwise terminal faulthandler doctest junitxml pastebin"
# These plugins only issue warnings, which change an outcome only under a warning filter.
WARNING_PLUGINS = "unraisableexception threadexception"
# The hooks that replace the way in which files are found or tests are started.
UNSUPPORTED_HOOKS = (
    "pytest_cmdline_main pytest_collect_directory pytest_collect_file pytest_collection "
    "pytest_make_collect_report pytest_pycollect_makemodule pytest_runtestloop"
)


class LoadedModule(pytest.Module):  # type: ignore[misc]
    """A collector for a module that has already been executed."""

    loaded_module: ModuleType

    def _getobj(self) -> ModuleType:
        return self.loaded_module


def collect_items(node: Any) -> Iterator[Any]:
    node.ihook.pytest_collectstart(collector=node)
    for child in node.collect():
        if isinstance(child, pytest.Item):
            node.ihook.pytest_itemcollected(item=child)
            yield child
        else:
            yield from collect_items(child)


def read_static_properties(test: TestItem) -> None:
    """Set the attributes of `test` that test discovery reads."""
    item = test.node
    xfail = evaluate_xfail_marks(item) if not item.config.option.runxfail else None
    test.skipped |= bool(
        evaluate_skip_marks(item)
        or getattr(item.cls, "__unittest_skip__", False)
        or (xfail and not xfail.run)
    )
    is_case = hasattr(item.cls, "assertEqual")
    test.expects_failure = bool(xfail) or (
        is_case and unittests.is_expected_failure(item.cls, test.function)
    )
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    known_names = {"request", *item._fixtureinfo.name2fixturedefs, *parameters}
    test.missing_fixture_names = [name for name in item.fixturenames if name not in known_names]


def is_ignored(path: Path, conftests: list[ModuleType], config: Any) -> bool:
    """Return whether a hook or a list in `conftests` excludes the file at `path` from collection."""
    paths = [path, *(parent for parent in path.parents if config.rootpath in parent.parents)]
    for conftest in conftests:
        directory = os.path.dirname(conftest.__file__ or "")
        patterns = [glob.escape(str(name)) for name in getattr(conftest, "collect_ignore", ())]
        for pattern in (*patterns, *getattr(conftest, "collect_ignore_glob", ())):
            full_pattern = os.path.normpath(os.path.join(directory, pattern))
            if any(fnmatch(str(part), full_pattern) for part in paths):
                return True
        if hook := getattr(conftest, "pytest_ignore_collect", None):
            names = hook.__code__.co_varnames[: hook.__code__.co_argcount]
            for part in paths:
                legacy_path = sys.modules["_pytest.compat"].legacy_path(part)
                arguments = {"collection_path": part, "path": legacy_path, "config": config}
                if hook(*(arguments[name] for name in names)):
                    return True
    return False


class ItemRunner:
    """A plugin that runs one item at a time, and records its reports in an Outcome."""

    test: TestItem
    outcome: Outcome

    def __init__(self, sealed: bool, conftests: list[ModuleType]) -> None:
        self.tests: list[TestItem] = []
        self.conftests = conftests
        self.gate = OutputGate(sealed)
        self.error: BaseException | None = None  # the exception behind the current report
        self.subtest_outcomes: set[str] = set()
        self.shared_setup_errors: list[BaseException] = []
        self.ran_concealed_teardown = False

    def create_test(self, item: Any) -> TestItem:
        test: TestItem = TestItem(
            lambda outcome, next_test: self.run_item(test, outcome, next_test), item.obj, item
        )
        self.tests.append(test)
        return test

    def run_item(self, test: TestItem, outcome: Outcome, next_test: TestItem | None) -> None:
        self.test, self.outcome, item = test, outcome, test.node
        self.subtest_outcomes, self.ran_concealed_teardown = set(), False
        # This has an effect only if pytest.exit or KeyboardInterrupt ended the previous test.
        item.session._setupstate.teardown_exact(item)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_test and next_test.node)
        if self.subtest_outcomes == {"skipped"}:
            outcome.record_failure(pytest.skip.Exception("every subtest was skipped"))
        if not next_test:
            self.finish_session(item.session)

    def finish_session(self, session: Any) -> None:
        """Fail if the pytest_sessionfinish hook of a conftest.py fails the session."""
        if not any(hasattr(conftest, "pytest_sessionfinish") for conftest in self.conftests):
            return
        session.exitstatus = status = pytest.ExitCode.OK
        try:
            session.config.hook.pytest_sessionfinish(session=session, exitstatus=status)
        except (AssertionError, pytest.fail.Exception):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        except (OSError, AttributeError):
            pass  # The hook writes a report, to a directory or a terminal that does not exist here.
        if session.exitstatus != status:
            raise AssertionError("the final check in pytest_sessionfinish failed")

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        """Mute the setup and the teardown of a fixture that a hidden test shares."""
        is_shared = fixturedef.scope != "function" and any(
            test.is_hidden
            and fixturedef.argname in test.node.fixturenames
            and request.node in test.node.listchain()
            for test in self.tests
        )
        if not is_shared:
            yield
            return
        # Finalizers run in reverse order, so these two enclose those of the fixture.
        fixturedef.addfinalizer(self.unmute_fixture)
        self.mute_fixture()
        result = yield
        self.unmute_fixture()
        fixturedef.addfinalizer(self.mute_teardown)
        if result.excinfo:
            self.shared_setup_errors.append(result.excinfo[1])

    def mute_fixture(self) -> None:
        if not self.test.is_hidden:
            self.gate.mute()

    def mute_teardown(self) -> None:
        self.ran_concealed_teardown = not self.test.is_hidden
        self.mute_fixture()

    def unmute_fixture(self) -> None:
        if not self.test.is_hidden:
            self.gate.unmute()

    @pytest.hookimpl(tryfirst=True)  # type: ignore[misc]
    def pytest_runtest_call(self, item: Any) -> None:
        native.begin_case()
        self.ran_concealed_teardown = False
        is_sync_case = hasattr(item.cls, "assertEqual") and not hasattr(item.cls, "asyncSetUp")
        if is_sync_case and iscoroutinefunction(item.obj):
            item.obj = unittests.wrap_async_method(item.obj)

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        """Run an async test function, which pytest cannot do without a plugin."""
        if not iscoroutinefunction(pyfuncitem.obj):
            return None
        names = pyfuncitem._fixtureinfo.argnames
        run_to_completion(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
        return True

    def pytest_runtest_makereport(self, item: Any, call: Any) -> object:
        """Create the report for `call`. The default hook would format an unused traceback."""
        error = self.error = call.excinfo and call.excinfo.value
        status = "passed" if error is None else "skipped" if is_skip_exception(error) else "failed"
        summary = None if error is None else type(error).__name__
        keywords = dict.fromkeys(item.keywords, 1)
        return pytest.TestReport(item.nodeid, item.location, keywords, status, summary, call.when)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Record `report`, which xfail marks and the hooks of a conftest.py may have changed."""
        error: Any = self.error
        self.error = None
        if type(report).__name__ == "SubtestReport":
            self.subtest_outcomes.add(report.outcome)
            if report.skipped:
                return
        is_xfail = report.skipped and hasattr(report, "wasxfail")
        if report.passed or (is_xfail and self.test.expects_failure):
            return
        if report.skipped and not (error and is_skip_exception(error)):
            error = pytest.skip.Exception("it is expected to fail" if is_xfail else "")
        elif isinstance(error, pytest.FixtureLookupError):
            error = LookupError(f"fixture {error.argname!r} is not defined")
        elif error is None:
            is_xpass = str(report.longrepr).startswith("[XPASS")
            message = "the test is expected to fail, but it passed" if is_xpass else report.longrepr
            error = AssertionError(str(message or ""))
        is_shared = any(error is shared_error for shared_error in self.shared_setup_errors)
        if self.ran_concealed_teardown or (is_shared and not self.test.is_hidden):
            record_concealed_failure(self.outcome, error)
        else:
            self.outcome.record_failure(error, "(in teardown)" if report.when == "teardown" else "")


class Collector:
    """A plugin that collects the tests of `file`, and calls `on_loaded` as the test loop."""

    def __init__(
        self, file: TestFile, conftests: list[ModuleType], on_loaded: TestsCallback
    ) -> None:
        self.file, self.conftests, self.on_loaded = file, conftests, on_loaded
        self.suite = file.loader.suite
        self.runner = ItemRunner(file.loader.submission.sealed, conftests)
        self.all_items: list[Any] = []  # including those that hooks or options deselect
        self.is_finished = False
        self.failure: BaseException | None = None

    def pytest_configure(self, config: Any) -> None:
        config.addinivalue_line("markers", "asyncio: an async test")

    def pytest_internalerror(self, excinfo: Any) -> bool:
        self.failure = self.failure or excinfo.value
        return True

    def collect_file(self, session: Any) -> None:
        config, module = session.config, self.file.module
        path = Path(module.__file__ or "")
        if is_ignored(path, self.conftests, config):
            raise pytest.skip.Exception("a conftest.py ignores the file")
        self.file.execute_top_level(stop_at_first_assert=False)
        if "load_tests" in vars(module):
            raise AssignmentError("the file runs under pytest, which does not call its load_tests")
        config.pluginmanager.consider_module(module)
        node = LoadedModule.from_parent(session, path=path)
        node.loaded_module = module
        self.all_items = list(collect_items(node))
        session.items = list(self.all_items)
        config.hook.pytest_collection_modifyitems(
            session=session, config=config, items=session.items
        )
        session.testscollected = len(session.items)
        config.hook.pytest_collection_finish(session=session)

    @pytest.hookimpl(tryfirst=True)  # type: ignore[misc]
    def pytest_collection(self, session: Any) -> bool:
        try:
            self.collect_file(session)
        except BaseException as error:
            self.failure = error
        return True

    @pytest.hookimpl(tryfirst=True)  # type: ignore[misc]
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> object:
        # Before version 7.3, pytest omits class methods without a warning.
        if type(obj) is classmethod and pytest.version_tuple < (7, 3):
            hook = collector.ihook.pytest_pycollect_makeitem
            return hook(collector=collector, name=name, obj=obj.__func__)
        return [] if is_code_under_test(obj, self.suite.module_name) else None

    def create_tests(self, selected_items: list[Any]) -> dict[str, TestItem]:
        """Return the tests of `selected_items`, followed by the deselected ones as skipped."""
        tests: dict[str, TestItem] = {}
        selected_ids = {id(item) for item in selected_items}
        deselected_items = [item for item in self.all_items if id(item) not in selected_ids]
        for item in (*selected_items, *deselected_items):
            test = self.runner.create_test(item)
            test.skipped |= id(item) not in selected_ids
            if not self.suite.test_ids:
                read_static_properties(test)
            test_id = item.nodeid.partition("::")[2]
            tests[f"{test_id}[{len(tests)}]" if test_id in tests else test_id] = test
        return tests

    @pytest.hookimpl(tryfirst=True)  # type: ignore[misc]
    def pytest_runtestloop(self, session: Any) -> bool:
        try:
            if not self.failure:
                self.on_loaded(self.create_tests(session.items))
        except BaseException as error:
            self.failure = error
        self.is_finished = True
        # Their final hooks must not run in test discovery, where no test has run.
        for conftest in self.conftests:
            session.config.pluginmanager.unregister(conftest)
        return True


def import_conftest(name: str) -> ModuleType:
    __import__(name)
    module = sys.modules[name]
    for hook_name in UNSUPPORTED_HOOKS.split():
        if hook_name in vars(module):
            raise AssignmentError(f"the hook {hook_name} of its conftest.py is not supported")
    return module


def import_sibling_conftest(name: str) -> ModuleType:
    """Return the hooks of the conftest.py `name` that apply outside of its directory."""
    from _proctor.pytest_config import SESSION_HOOKS

    hooks = ModuleType(f"{name} hooks")
    members = vars(import_conftest(name))
    vars(hooks).update({hook: members[hook] for hook in SESSION_HOOKS if hook in members})
    hooks.__file__ = ""
    return hooks


def run_session(file: TestFile, on_loaded: TestsCallback) -> None:
    """Start a pytest session, and call `on_loaded` with the tests of `file` during the session."""
    suite, submission = file.loader.suite, file.loader.submission
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    state_sync.adapt_loaded_libraries(submission)
    conftests = [import_conftest(name) for name in suite.conftest_names]
    conftests += [import_sibling_conftest(name) for name in suite.sibling_conftest_names]
    collector = Collector(file, conftests, on_loaded)
    disabled_plugins = DISABLED_PLUGINS.split()
    if not suite.contains_substring("warnings"):
        disabled_plugins += WARNING_PLUGINS.split()
    options = ["--noconftest", "--assert=plain", "--capture=no", "-c", os.devnull]
    options += [f"--rootdir={submission.working_directory}", os.devnull, *suite.pytest_options]
    options += [f"-pno:{name}" for name in disabled_plugins]
    # pytest calls the later of two equal hooks first, so a conftest.py can override the runner.
    status = pytest.main(options, plugins=[collector.runner, *conftests, collector])
    if collector.failure:
        raise collector.failure
    if not collector.is_finished:
        raise AssignmentError(
            f"pytest exited with status {int(status)} before it collected tests; check its "
            f"conftest.py files and options: {' '.join(suite.pytest_options) or 'none'}"
        )
