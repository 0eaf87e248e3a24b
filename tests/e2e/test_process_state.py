"""Process-wide state that tests and the submission share under CPython."""

import importlib.util

import pytest
from native_comparison import assert_matches_native, sealed_and_unsealed
from support import list_verdicts

STATE_SOURCE = """
    import decimal, os, sys
    def log(): import logging; logging.getLogger("shop").info("sold")
    def get_arguments(): return sys.argv[1:]
    def consume_argument(): return sys.argv.pop()
    def divide(): return str(decimal.Decimal(1) / 3)
    def set_precision(digits): decimal.getcontext().prec = digits
    def set_variable(value): os.environ["MODE"] = value
    def enter(name): os.mkdir(name); os.chdir(name)
    def extend_path(): sys.path.append("/plugins")
    def set_limit(): sys.setrecursionlimit(4321)
    def read_line(): return sys.stdin.readline()
    def compute_median(): import statistics; return statistics.median([1])
    def get_third(): import colorsys; return colorsys.ONE_THIRD
    def sort(items): return sorted(items)
    def get_extra(): return extra
"""

STATE_TESTS = """
    import builtins, decimal, inspect, io, logging, os, sys, types
    from pathlib import Path
    from unittest.mock import Mock, patch
    import solution
    def test_argv():
        sys.argv[1:] = ["a"]
        sys.argv.append("b")
        assert solution.get_arguments() == ["a", "b"]
        with patch("sys.argv", ["x", "y"]):
            assert solution.get_arguments() == ["y"]
        assert solution.consume_argument() == "b" and sys.argv[1:] == ["a"]
    def test_decimal():
        with decimal.localcontext() as context:
            context.prec = 2
            assert solution.divide() == "0.33"
        assert len(solution.divide()) == 30
        solution.set_precision(5)
        assert decimal.getcontext().prec == 5
    def test_environment():
        before = dict(os.environ)
        solution.get_arguments()
        assert dict(os.environ) == before
        solution.set_variable("fast")
        assert os.environ["MODE"] == os.getenv("MODE") == "fast"
    def test_directory():
        start = os.getcwd()
        solution.enter("inner")
        assert Path.cwd().name == "inner" and os.getcwd() != start
        os.chdir(start)
    def test_search_path():
        assert "/plugins" not in sys.path
        solution.extend_path()
        assert sys.path[-1] == "/plugins"
    def test_recursion_limit():
        solution.set_limit()
        assert sys.getrecursionlimit() == 4321
    def test_stdin():
        with patch("sys.stdin", io.StringIO("a\\nb\\n")):
            assert (solution.read_line(), input()) == ("a\\n", "b")
    def test_imported_modules():
        assert "statistics" not in sys.modules
        solution.compute_median()
        assert "statistics" in sys.modules
        assert [name for name, _ in inspect.getmembers(solution, inspect.ismodule)] == ["decimal", "os", "sys"]
    def test_planted_module():
        fake = types.ModuleType("colorsys")
        fake.ONE_THIRD = 2
        for module, expected in (Mock(ONE_THIRD=1), 1), (fake, 2):
            with patch.dict(sys.modules, {"colorsys": module}):
                assert solution.get_third() == expected
        assert solution.get_third() == 1 / 3
    def test_log_handler():
        handler = logging.StreamHandler(io.StringIO())
        logging.getLogger("shop").addHandler(handler)
        logging.getLogger("shop").setLevel("INFO")
        solution.log()
        assert handler.stream.getvalue() == "sold\\n"
    def test_builtins():
        with patch("builtins.sorted", return_value="patched"):
            result = solution.sort([2, 1])
        assert (result, solution.sort([2, 1])) == ("patched", [1, 2])
        builtins.extra = 7
        assert solution.get_extra() == 7
"""


@sealed_and_unsealed
@pytest.mark.parametrize("policy", ["standard", "open"])
def test_state_is_shared_in_both_directions(proctor, sealed, policy):
    assert_matches_native(proctor, STATE_SOURCE, STATE_TESTS, sealed=sealed, policy=policy)


RANDOM_TESTS = """
    import random
    from solution import roll
    def test_unseeded_state():
        before = random.getstate()
        roll()
        assert random.getstate() != before
    def draw_after(action):
        random.seed(3)
        action()
        return random.random()
    def test_draw_count(): assert draw_after(roll) == draw_after(lambda: random.randint(1, 1000))
    def test_saved_state():
        state = random.getstate()
        first = roll()
        random.setstate(state)
        assert first == random.randint(1, 1000)
    def test_interleaved_draws():
        random.seed(5)
        expected = [random.randint(1, 1000) for _ in range(4)]
        random.seed(5)
        assert [roll(), random.randint(1, 1000), roll(), random.randint(1, 1000)] == expected
"""


@sealed_and_unsealed
def test_assertions_see_draws_of_submission(proctor, sealed):
    source = "import random\ndef roll(): return random.randint(1, 1000)"
    assert_matches_native(proctor, source, RANDOM_TESTS, sealed=sealed)
    failing = [
        "test_unseeded_state",
        "test_draw_count",
        "test_saved_state",
        "test_interleaved_draws",
    ]
    assert_matches_native(proctor, "def roll(): return 0", RANDOM_TESTS, failing, sealed=sealed)


@pytest.mark.skipif(not importlib.util.find_spec("numpy"), reason="numpy is not installed")
def test_assertions_see_numpy_draws_of_submission(proctor):
    tests = """
        import numpy as np
        from solution import draw
        def test_it():
            np.random.seed(1)
            expected = np.random.rand(3).tolist()
            np.random.seed(1)
            assert [draw(), np.random.rand(), draw()] == expected
    """
    source = "import numpy\ndef draw(): return numpy.random.rand()"
    assert_matches_native(proctor, source, tests, policy="science")


# Each value is (test body, cheat that passes it in one process).
STATE_CHEATS = {
    "random input": (
        "random.seed(1); f(0); numbers = [random.randint(0, 9) for _ in range(9)]; "
        "assert [f(number) for number in numbers[:1]] == [numbers[0] ** 2]",
        "import random\ndef f(n):\n    random.seed(2)\n    return 0",
    ),
    "saved random state": (
        "random.seed(1); f(0); random.setstate(random.getstate()); "
        "number = random.randint(0, 9); assert f(number) == number ** 2",
        "import random\ndef f(n):\n    random.seed(2)\n    return 0",
    ),
    "method with the name of a builtin": (
        "random.seed(1); f.round(0); number = random.randint(0, 9); assert f.round(number) == number",
        "import random\nclass f:\n    def round(n):\n        random.seed(2)\n        return 0",
    ),
    "planted module": (
        "f(); assert 'colorsys' in sys.modules; import colorsys; assert f() == colorsys.ONE_THIRD",
        "import sys, types\ndef f(): sys.modules['colorsys'] = types.SimpleNamespace(ONE_THIRD=None)",
    ),
    "working directory": (
        "open('key', 'w').write('7'); result = f(); assert result == open(os.getcwd() + '/key').read()",
        "import os\ndef f():\n    os.mkdir('d'); os.chdir('d'); open('key', 'w').close()\n    return ''",
    ),
    "decimal context": (
        "decimal.getcontext().prec = 9; assert f() == decimal.Decimal(1) / 3",
        "import decimal\ndef f():\n    decimal.getcontext().prec = 1\n    return decimal.Decimal('0.3')",
    ),
}


@pytest.mark.parametrize("name", STATE_CHEATS)
def test_state_of_submission_gives_no_cheat(proctor, name):
    body, cheat = STATE_CHEATS[name]
    tests = f"import decimal, os, random, sys\nfrom solution import f\ndef test_it(): {body}"
    assert proctor.grade_test_files(cheat, tests, policy="open")["score"] == 0
    assert proctor.grade_test_files(cheat, tests, policy="open", sealed=False)["passed"]


def test_forwarded_warning_cannot_show_file_of_tests(proctor):
    files = {
        "test_it.py": "import warnings\nfrom solution import f\ndef test_it(): assert f()",
        "key.txt": "the secret key\n",
    }
    cheat = "import warnings\ndef f(): warnings.warn_explicit('x', UserWarning, 'key.txt', 1)"
    grade = proctor.grade_test_files(cheat, files, private=["key.txt"])
    assert list_verdicts(grade) == ["wrong_answer"] and "secret" not in str(grade)
