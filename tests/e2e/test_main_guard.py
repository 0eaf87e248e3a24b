"""The static check of code that an import does not run."""

import pytest
from support import list_failures, list_verdicts

FUNCTION = "def double(number): return 2 * number\n"
CALL_CASES = [{"call": "double(2)", "expect": "4"}]
GUARD = "if __name__ == '__main__':\n"
REFUSED_STATEMENTS = ["import socket", "print(double.__globals__)", "breakpoint()"]


@pytest.mark.parametrize(
    "block",
    [
        *(f"{GUARD}    {statement}" for statement in REFUSED_STATEMENTS),
        "if '__main__' == __name__ and double(1): import socket",
        "if __name__ != '__main__': pass\nelse: import socket",
        "if False: import socket",
        f"def main():\n    import socket\n{GUARD}    main()",
    ],
)
def test_block_that_import_skips_does_not_fail_tests(proctor, block):
    assert list_failures(proctor.grade(FUNCTION + block, CALL_CASES)) == []


@pytest.mark.parametrize(
    "block",
    [
        f"{GUARD}    pass\nelse:\n    double.__globals__",
        f"{GUARD}    pass\ndef unused(): import socket",
        "if __name__ == '__main__' or 1: double.__globals__",
        "if __name__ == '__main__' and double.__globals__: pass",
        f"def main():\n    import socket\nentry_point = main\n{GUARD}    main()",
    ],
)
def test_code_outside_skipped_block_is_still_checked(proctor, block):
    assert proctor.grade(FUNCTION + block, CALL_CASES)["verdict"] == "policy_violation"


@pytest.mark.parametrize("load", ["strict", "lenient"])
@pytest.mark.parametrize("statement", REFUSED_STATEMENTS)
def test_skipped_block_is_refused_if_module_renames_itself(proctor, statement, load):
    source = f"{FUNCTION}__name__ = '__main__'\n{GUARD}    {statement}"
    grade = proctor.grade(source, CALL_CASES, load=load)
    assert grade["verdict"] == "policy_violation" and "line 4" in grade["message"]


def test_lenient_load_does_not_run_refused_block(proctor):
    source = f"1 / 0\nglobals()['__name__'] = '__main__'\n{FUNCTION}{GUARD}    double.__globals__"
    assert proctor.grade(source, CALL_CASES, load="lenient")["verdict"] == "policy_violation"


@pytest.mark.parametrize("statement", REFUSED_STATEMENTS)
def test_skipped_block_is_refused_if_test_runs_it(proctor, statement):
    source = f"{FUNCTION}{GUARD}    {statement}"
    grade = proctor.grade(source, [*CALL_CASES, {"stdout": ""}])
    assert list_verdicts(grade) == ["pass", "policy_violation"]
    tests = """
        import runpy, solution
        def test_function(): assert solution.double(1) == 2
        def test_script(): assert runpy.run_module('solution', run_name='__main__')
    """
    assert list_verdicts(proctor.grade_test_files(source, tests)) == ["pass", "policy_violation"]


def test_import_in_script_function_is_refused_if_test_calls_it(proctor):
    source = f"def main():\n    import socket\n{GUARD}    main()"
    grade = proctor.grade(source, [{"call": "main()", "expect": "None"}])
    assert grade["verdict"] == "policy_violation"
