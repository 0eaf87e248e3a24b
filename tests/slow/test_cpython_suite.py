"""Modules of CPython's own test suite give the same outcome under `--policy open` as under python3."""

import importlib.util
import json

import pytest

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("test.test_grammar"),
    reason="CPython's test suite is not installed",
)

MODULES = """
    abc argparse array ast asyncgen augassign base64 baseexception binop bisect bool builtin bytes
    calendar class cmath codecs collections complex configparser contextlib contextlib_async copy
    coroutines csv dataclasses decimal decorators defaultdict deque descr dict dictviews difflib enum
    enumerate except_star exceptions fileinput fileio float fnmatch format fractions fstring
    functools generators genexps glob grammar graphlib hashlib heapq int iter itertools json list long
    math memoryview named_expressions operator ordered_dict pathlib patma pickle pprint property
    queue random range re scope set shlex slice sort statistics string strptime struct super syntax
    tempfile textwrap threading time tuple typing unicode weakref with yield_from zlib
""".split()

DRIVER = """
import importlib, json, sys, unittest

def main():
    outcomes = {}

    class Recorder(unittest.TestResult):
        def addSuccess(self, test): outcomes.setdefault(test.id(), 'ok')
        def addSkip(self, test, reason): outcomes[test.id()] = 'skipped: ' + reason

    from test import support
    support.use_resources, support.verbose = [], 0
    result = Recorder()
    unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(sys.argv[1])).run(result)
    for test, text in result.errors + result.failures:
        outcomes[getattr(test, 'test_case', test).id()] = 'failed: ' + text[-600:]
    print('\\n' + json.dumps(outcomes), file=sys.__stdout__)

if __name__ == '__main__':
    main()
"""

# The effects of confinement that docs/security.md lists, and the tests that each one changes.
EFFECTS = {
    "no files outside the listed ones": ["test_stdlib_validates"],
    "the library is read-only": ["test_unpickle_module_race"],
    "no user database": ["test_owner", "test_group", "test_home", "test_expanduser"],
    "no sockets": ["test_is_socket_true"],
    "no terminal": ["test_input_no_stdout_fileno"],
    "unlisted system calls fail with ENOSYS": ["test_clock_settime", "test_monotonic_settime"],
}

LIMITS = [
    "--time",
    "200s",
    "--memory",
    "4G",
    "--disk",
    "3G",
    "--files",
    "100000",
    "--threads",
    "1000",
]


def find_differences(unconfined, run_confined):
    names = unconfined.keys() | run_confined.keys()
    get_status = lambda outcome: outcome.split(":")[0]  # noqa: E731
    return {
        n: run_confined.get(n, "absent")
        for n in names
        if get_status(unconfined.get(n, "")) != get_status(run_confined.get(n, ""))
    }


@pytest.mark.parametrize("module", MODULES)
def test_cpython_test_outcomes_match_unconfined_run(namespaced_proctor, module, record_property):
    def run_confined(*options):
        result = namespaced_proctor.run_open(
            DRIVER, f"test.test_{module}", *LIMITS, *options, timeout=600
        )
        assert result["passed"], (result["message"], result["stderr"][-1000:])
        return json.loads(result["stdout"].splitlines()[-1])

    unconfined = json.loads(
        namespaced_proctor.run_unconfined(DRIVER, f"test.test_{module}").stdout.splitlines()[-1]
    )
    assert "ok" in unconfined.values()
    different = find_differences(unconfined, run_confined())
    record_property("tests", len(unconfined))
    record_property("different", len(different))
    if different:  # Most differing tests start a process, which needs --processes.
        different = find_differences(unconfined, run_confined("--processes", "64"))
    record_property("different with subprocesses", len(different))
    documented = {name for names in EFFECTS.values() for name in names}
    unexplained = [
        f"{n}: {outcome}"
        for n, outcome in different.items()
        if n.rsplit(".", 1)[-1] not in documented
    ]
    assert not unexplained, "\n".join(unexplained)
