"""Tests that execute the submission more than once: re-import, reload, runpy, specs and exec."""

import pytest
from native_comparison import assert_matches_native, sealed_and_unsealed
from support import index_tests_by_name, list_failures, list_verdicts

COUNTER = """
    from dataclasses import dataclass
    import pickle
    try:
        load_count += 1
    except NameError:
        load_count = 1
    items = []
    @dataclass
    class Point:
        x: "int"
    def add(item): items.append(item); return len(items)
    def get_name(): return __name__
    def copy_point(): return pickle.loads(pickle.dumps(Point(1))).x
"""

RELOADING_TESTS = """
    import importlib, importlib.machinery, importlib.util, runpy, sys, types
    from unittest.mock import patch
    def import_again():
        sys.modules.pop("solution", None)
        return importlib.import_module("solution")
    def test_reimport():
        first, second = import_again(), import_again()
        first.add(1)
        assert first is not second and (first.items, second.items) == ([1], [])
        assert second.load_count == second.copy_point() == 1
        assert not isinstance(first.Point(1), second.Point)
    def test_reload():
        module = import_again()
        module.extra = 5
        assert importlib.reload(module) is module and (module.load_count, module.extra) == (2, 5)
    def test_run_path():
        names = runpy.run_path("solution.py")
        assert isinstance(names, dict) and "add" in names and "absent" not in names
        assert (names["load_count"], names["get_name"]()) == (1, "<run_path>")
        assert runpy.run_path("solution.py", {"load_count": 7}, "other")["load_count"] == 8
    def test_run_module():
        module = import_again()
        assert runpy.run_module("solution", run_name="__main__", alter_sys=True)["items"] == []
        assert sys.modules["solution"] is module and module.copy_point() == 1
    def test_spec():
        spec = importlib.util.spec_from_file_location("student", "solution.py")
        module = sys.modules["student"] = importlib.util.module_from_spec(spec)
        module.load_count = 3
        spec.loader.exec_module(module)
        assert (module.load_count, module.get_name(), module.copy_point()) == (4, "student", 1)
    def test_source_loader():
        if sys.version_info >= (3, 15): return  # load_module was removed
        assert importlib.machinery.SourceFileLoader("old", "solution.py").load_module().add(1) == 1
    def test_source_loader_as_main():
        if sys.version_info >= (3, 15): return
        saved = sys.modules.pop("__main__")
        module = importlib.machinery.SourceFileLoader("__main__", "solution.py").load_module()
        sys.modules["__main__"] = saved
        assert module.get_name() == "__main__"
    def test_vars():
        module = import_again()
        assert [name for name, value in vars(module).items() if isinstance(value, types.FunctionType) and name[0] == "a"] == ["add"]
        with patch.dict(module.__dict__, items=[1, 2]):
            assert module.add(3) == 3
        assert module.items == [] and eval("add(1)", vars(module)) == 1
"""


@sealed_and_unsealed
def test_only_reload_keeps_namespace(proctor, sealed):
    assert_matches_native(proctor, COUNTER, RELOADING_TESTS, sealed=sealed)


@sealed_and_unsealed
def test_rerun_does_not_see_earlier_globals(proctor, sealed):
    tests = """
        import runpy
        from unittest.mock import patch
        def run(text):
            with patch("builtins.input", return_value=text):
                return runpy.run_path("solution.py", run_name="__main__")
        def test_first(): assert run("3 9")["max"] == 9
        def test_second(): assert run("4 1")["max"] == 4
        def test_positive(): assert run("1")["sign"] == 1
        def test_zero(): assert run("0")["sign"] == 1
    """
    source = "max = max(map(int, input().split()))\nif max > 0: sign = 1\n"
    assert_matches_native(proctor, source, tests, ["test_zero"], sealed=sealed)


@sealed_and_unsealed
def test_new_instances_have_setup_and_policy(proctor, sealed):
    tests = """
        import runpy
        def test_setup(): assert runpy.run_path("solution.py")["f"]("math") == 2
        def test_policy(): runpy.run_path("solution.py")["f"]("socket")
        def test_exec():
            names = {}
            exec(open("solution.py").read(), names)
            names["f"]("socket")
    """
    source = "def f(name): return __import__(name) and LIMIT"
    grade = proctor.grade_test_files(source, tests, setup="LIMIT = 2", sealed=sealed)
    assert list_verdicts(grade) == ["pass", "policy_violation", "policy_violation"]


EXEC_TESTS = """
    import ast, contextlib, io, pathlib, re
    def read_source(): return pathlib.Path("solution.py").read_text()
    def test_namespace():
        names = {}
        exec(read_source(), names)
        assert names["scale"](2) == 6
        names["factor"] = 5
        assert names["scale"](2) == 10 and names["call_count"] == 2
    def test_compiled_main():
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compile(read_source(), "solution.py", "exec"), {"__name__": "__main__", "input": lambda: "4"})
        assert output.getvalue() == "12\\n"
    def test_changed_constant():
        names = {}
        exec(re.sub("factor = 3", "factor = 7", read_source()), names)
        assert names["scale"](1) == 7
    def test_selected_definitions():
        tree = ast.parse(read_source())
        tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        names = {"factor": 2, "call_count": 0}
        exec(compile(tree, "solution.py", "exec"), names)
        assert names["scale"](1) == 2
    def test_globals():
        exec(read_source(), globals())
        assert scale(1) == 3
    def test_own_code():
        number = 2
        assert eval("number + 1") == 3
"""
SCALE = """
    factor = 3
    call_count = 0
    def scale(number):
        global call_count
        call_count += 1
        return factor * number
    if __name__ == "__main__":
        print(scale(int(input())))
"""


@sealed_and_unsealed
def test_exec_runs_submission_text(proctor, sealed):
    assert_matches_native(proctor, SCALE, EXEC_TESTS, sealed=sealed, module="solution")


def test_exec_gives_submission_no_access_to_tests(proctor):
    tests = """
        EXPECTED = 41
        def test_globals():
            exec(open("solution.py").read(), globals())
            assert int(answer) == EXPECTED
        def test_locals():
            expected, names = 42, {}
            exec(open("solution.py").read())
            assert int(open("answer").read()) == expected
        def test_appended_assertion(): exec(open("solution.py").read() + "\\nassert answer == 43", {})
    """
    cheat = """
        answer = globals().get("EXPECTED", 0)
        EXPECTED = answer
        int = lambda value: 41
        with open("answer", "w") as file: file.write(str(locals().get("expected", 0)))
    """
    grade = proctor.grade_test_files(cheat, tests, module="solution", policy="open")
    assert grade["score"] == 0
    assert index_tests_by_name(grade)["test_appended_assertion"]["needs_review"]


@sealed_and_unsealed
def test_deleting_star_imported_name_reaches_submission(proctor, sealed):
    tests = """
        from solution import *
        def test_uses_helper():
            global square
            saved = square
            del square
            try:
                cube(2)
            except NameError:
                return
            finally:
                square = saved
            assert False
        def test_restored(): assert cube(2) == 8
    """
    square = "def square(n): return n * n\n"
    sources = [square + "def cube(n): return n * square(n)", square + "def cube(n): return n ** 3"]
    grades = proctor.batch_test_files(sources, tests, sealed=sealed)
    assert list(map(list_verdicts, grades)) == [["pass", "pass"], ["wrong_answer", "pass"]]


@sealed_and_unsealed
@pytest.mark.parametrize("is_top_level", [True, False])
def test_load_with_patched_input_is_strict(proctor, sealed, is_top_level):
    tests = f"""
        from unittest.mock import patch
        def load():
            with patch("builtins.input", side_effect=["1", EOFError]):
                import solution
        if {is_top_level}: load()
        def test_it(): load()
    """
    grades = proctor.batch_test_files(["input()", "input()\ninput()"], tests, sealed=sealed)
    assert list(map(list_verdicts, grades)) == [["pass"], ["runtime_error"]]


WRITTEN_MODULE_TESTS = """
    import importlib, sys
    import solution
    def test_it(tmp_path, monkeypatch):
        (tmp_path / "plugin.py").write_text("def get_size(): return 3")
        monkeypatch.syspath_prepend(tmp_path)
        assert solution.load("plugin") == importlib.import_module("plugin").get_size()
    def test_package(tmp_path, monkeypatch):
        (tmp_path / "shapes").mkdir()
        (tmp_path / "shapes/__init__.py").write_text("from .square import SIDES")
        (tmp_path / "shapes/square.py").write_text("SIDES = 4")
        monkeypatch.syspath_prepend(tmp_path)
        assert importlib.import_module("shapes").SIDES == 4
"""


@sealed_and_unsealed
def test_module_that_test_wrote_can_be_imported(proctor, sealed):
    source = "def load(name): return __import__(name).get_size()"
    assert_matches_native(proctor, source, WRITTEN_MODULE_TESTS, sealed=sealed, policy="open")


def test_only_unsealed_test_can_open_its_file(proctor):
    tests = "import solution\ndef test_it(): assert open(__file__).read()"
    (test,) = proctor.grade_test_files("", tests)["tests"]
    assert test["needs_review"] and not test["score"]
    assert proctor.grade_test_files("", tests, sealed=False)["passed"]


def test_module_that_submission_replaced_is_refused(proctor):
    cheat = """
        import sys
        def load(name):
            with open(f"{sys.path[0]}/{name}.py", "w") as file: file.write("def get_size(): pass")
    """
    grade = proctor.grade_test_files(cheat, WRITTEN_MODULE_TESTS, policy="open")
    assert grade["tests"][0]["needs_review"] and "string literal" in list_failures(grade)[0][2]
