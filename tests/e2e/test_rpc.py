"""The RPC layer: correct code passes sealed tests. Each suite also runs unsealed as a control."""

import pytest
from support import list_failures, list_verdicts


def assert_passes_sealed_and_unsealed(proctor, source, tests, **settings):
    for sealed in (False, True):
        grade = proctor.grade_test_files(source, tests, sealed=sealed, **settings)
        assert (sealed, list_failures(grade)) == (sealed, [])


def test_in_place_mutation_is_visible_in_both_processes(proctor):
    source = """
        import collections
        TABLE = {}
        class Box:
            def __init__(self, items): self.items = items
            def add(self, item): self.items.append(item)
            def size(self): return len(self.items)
        def same(value): return value
        def grow(rows, seen, data, queue): rows[1].append(0); seen.add(1); data[0] = 65; queue.rotate()
        def each(items, visit):
            for item in list(items): items.append(visit(item))
        def look(key): return TABLE[key]
        def total(items): return sum(items)
    """
    tests = """
        import collections
        from unittest.mock import patch
        from solution import *
        import solution
        def test_later_calls():
            items = []
            box = Box(items)
            box.add(1)
            items.append(2)
            assert (items, box.size()) == ([1, 2], 2) and box.items is items
        def test_through_an_attribute():
            box = Box([])
            box.items.append(1)
            assert box.size() == 1
        def test_identity():
            for value in ([], {}, (1, [2]), "x" * 99, set(), tuple(range(999))):
                assert same(value) is value
        def test_kinds():
            given = [[[], []], set(), bytearray(1), collections.deque([1, 2])]
            grow(*given)
            assert given == [[[], [0]], {1}, b"A", collections.deque([2, 1])]
        def test_within_a_callback():
            items = [1, 2]
            each(items, lambda item: len(items))
            assert items == [1, 2, 2, 3]
        def test_a_patched_table():
            with patch.dict(solution.TABLE, a=1): assert look("a") == 1
            assert solution.TABLE == {}
        def test_a_large_argument_that_changes():
            items = list(range(50000))
            for step in range(5):
                items[-step] += 1
                assert total(items) == total(items) == sum(items)
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_proxies_support_object_protocols(proctor):
    source = """
        import collections, dataclasses, enum, functools, io, re
        class Colour(enum.IntEnum): RED = 1
        @dataclasses.dataclass
        class Point:
            x: int
            def __iadd__(self, other): self.x += other.x; return self
            @staticmethod
            def origin(): return Point(0)
        class Folded(dict):
            def __setitem__(self, key, value): super().__setitem__(key.lower(), value)
            def __getitem__(self, key): return super().__getitem__(key.lower())
        class Quiet:
            def __enter__(self): return 5
            def __exit__(self, kind, error, frames): self.kind = kind; return kind is KeyError
        def count(n): yield from range(n)
        def find(text): return re.search("a+", text)
        def colour(): return Colour.RED
        def read(stream): return isinstance(stream, io.TextIOBase) and [*stream]
        def logged(function):
            @functools.wraps(function)
            def wrapper(*args): return function(*args)
            return wrapper
        def apply(function, *args): return function(*args)
    """
    tests = """
        import collections.abc, copy, dataclasses, enum, inspect, io, operator, re, types
        from unittest.mock import ANY, patch
        from solution import *
        def test_classes():
            assert isinstance(count(1), types.GeneratorType) and inspect.isgeneratorfunction(count)
            assert isinstance(find("a"), re.Match) and issubclass(Colour, enum.Enum)
            assert not isinstance(Point(1), collections.abc.Iterable) and colour() is Colour.RED
            assert dataclasses.asdict(Point(1)) == vars(Point(1)) == {"x": 1}
            assert list(inspect.signature(count).parameters) == ["n"]
        def test_copies_and_operators():
            first = point = Point(1)
            second = copy.deepcopy(point)
            point += Point(2)
            assert (first.x, second.x, [point]) == (3, 1, [ANY])
            items = [9]
            items += count(2)
            assert items == [9, 0, 1]
        def test_a_subclass_s_own_methods():
            table = Folded()
            table["A"] = 1
            assert table["A"] == 1 and table == {"a": 1}
        def test_with():
            with (quiet := Quiet()) as five: raise KeyError(five)
            assert quiet.kind is KeyError
        def test_the_test_s_objects():
            def double(n): "Twice."; return 2 * n
            assert (logged(double)(2), logged(double).__name__, logged(double).__doc__) == (4, "double", "Twice.")
            assert read(io.StringIO("a\\nb")) == ["a\\n", "b"]
            assert (apply(operator.add, 1, 2), apply(str.upper, "a")) == (3, "A")
        def test_a_patched_class():
            with patch.object(Point, "origin", return_value=1): assert Point.origin() == 1
            assert Point(5).origin().x == 0
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_exceptions_preserve_attributes_and_identity(proctor):
    source = """
        import json
        class Short(ValueError):
            def __init__(self, by): super().__init__(f"short by {by}"); self.by = by
        def spend(): raise Short(3) from KeyError(1)
        def parse(): json.loads("{")
        def read(): open("absent.txt")
        def decode(): b"\\xff".decode()
        def attempt(function):
            try: function()
            except json.JSONDecodeError as error: return error.pos
    """
    tests = """
        import json, pytest
        from solution import *
        def caught(kind, function, *args): return pytest.raises(kind, function, *args).value
        def test_own():
            error = caught(Short, spend)
            assert (error.by, str(error), type(error.__cause__)) == (3, "short by 3", KeyError)
        def test_libraries():
            assert caught(json.JSONDecodeError, parse).pos == attempt(lambda: json.loads("{")) == 1
            assert str(caught(FileNotFoundError, read)).endswith(": 'absent.txt'")
            assert "invalid start byte" in str(caught(UnicodeDecodeError, decode))
        def test_the_test_s_own_comes_back():
            error = KeyError()
            def fail(): raise error
            assert caught(KeyError, attempt, fail) is error
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


@pytest.mark.parametrize("policy", ["standard", "open"])
def test_patches_streams_and_process_state_apply_to_submission(proctor, policy):
    source = """
        import os, pathlib, random, sys, time
        def helper(): return 1
        def outer(): return helper() + time.time()
        def first_line(path):
            with open(path) as file: return file.readline()
        def there(): return os.path.exists("x"), pathlib.Path("y").exists()
        def echo(): print(input().upper()); print("!", file=sys.stderr)
        def state(): return os.path.basename(os.getcwd()), os.getenv("MODE"), random.random()
        def depth(n): return n and 1 + depth(n - 1)
    """
    tests = """
        import builtins, io, os, random, sys, tempfile, unittest
        from unittest.mock import call, mock_open, patch
        import solution
        class World(unittest.TestCase):
            @patch("time.time", return_value=10)
            @patch("solution.helper", return_value=5)
            def test_functions(self, helper, clock):
                self.assertEqual(solution.outer(), 15)
                helper.assert_called_once_with()
            def test_open(self):
                with patch("builtins.open", mock_open(read_data="a\\nb")) as opened:
                    self.assertEqual(solution.first_line("f"), "a\\n")
                opened.assert_called_once_with("f")
                self.assertRaises(FileNotFoundError, solution.first_line, "f")
            def test_library_classes(self):
                with patch("os.path.exists", return_value=1), patch("pathlib.Path.exists", lambda path: path.name):
                    self.assertEqual(solution.there(), (1, "y"))
                self.assertEqual(solution.there(), (False, False))
            @patch("sys.stderr", new_callable=io.StringIO)
            @patch("sys.stdout", new_callable=io.StringIO)
            def test_streams(self, out, err):
                sys.stdin = io.StringIO("é\\n")
                solution.echo()
                self.assertEqual((out.getvalue(), err.getvalue()), ("É\\n", "!\\n"))
            def test_print(self):
                real, builtins.input = input, lambda: "a"
                with patch("builtins.print") as printed: solution.echo()
                builtins.input = real
                self.assertEqual(printed.mock_calls[0], call("A"))
            def test_state(self):
                os.chdir(directory := tempfile.mkdtemp())
                random.seed(1)
                expected = [random.random(), random.random()]
                random.seed(1)
                random.random()
                with patch.dict(os.environ, MODE="test"):
                    self.assertEqual(solution.state(), (os.path.basename(directory), "test", expected[1]))
                self.assertIsNone(solution.state()[1])
            def test_recursion_limit(self):
                self.assertEqual(sys.getrecursionlimit(), 1000)
                sys.setrecursionlimit(9000)
                self.assertEqual(solution.depth(5000), 5000)
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests, policy=policy)


def test_tests_and_submission_share_working_directory_in_every_tier(confined_proctor):
    source = "def copy(a, b): open(b, 'w').write(open(a).read())"
    tests = """
        import os, solution
        def test_copy():
            with open("a", "w") as file: file.write("text")
            solution.copy("a", "b")
            assert (open("b").read(), sorted(os.listdir())) == ("text", ["a", "b", "solution.py"])
    """
    assert [
        list_failures(grade) for grade in confined_proctor.batch_test_files([source] * 6, tests)
    ] == [[]] * 6


def test_coroutines_run_concurrently(proctor):
    source = """
        import asyncio
        class Channel:
            def __init__(self): self.queue = asyncio.Queue()
            async def put(self, item): await self.queue.put(item)
            async def get(self): return await self.queue.get()
            async def __aenter__(self): return self
            async def __aexit__(self, *failure): self.closed = True
        async def fetch_all(fetch, keys): return await asyncio.gather(*map(fetch, keys))
        async def count(n):
            for i in range(n): yield i
        async def fail(): raise KeyError(1)
    """
    tests = """
        import asyncio, unittest
        from unittest.mock import AsyncMock
        from solution import *
        class Together(unittest.IsolatedAsyncioTestCase):
            async def test_gather(self):
                async with Channel() as channel:
                    self.assertEqual(await asyncio.gather(channel.get(), channel.put(1)), [1, None])
                self.assertTrue(channel.closed)
            async def test_timeout(self):
                with self.assertRaises(TimeoutError): await asyncio.wait_for(Channel().get(), 0.02)
            async def test_callbacks(self):
                async def slow(key): await asyncio.sleep(0.01); return key
                self.assertEqual(await fetch_all(slow, [1, 2]), [1, 2])
                self.assertEqual(await fetch_all(AsyncMock(return_value=0), [1]), [0])
            async def test_generator_and_failure(self):
                self.assertEqual([n async for n in count(3)], [0, 1, 2])
                with self.assertRaises(KeyError): await fail()
        def test_run(): assert asyncio.run(fetch_all(None, [])) == []
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_numpy_and_pandas_values_are_serialized_by_value(proctor):
    pytest.importorskip("pandas")
    source = """
        def same(value): return value
        def copied(value): return value.copy()
        def double(array): array *= 2
        def add_column(frame): frame["sum"] = frame.sum(axis=1); frame.drop(0, inplace=True)
    """
    tests = """
        import numpy as np, pandas as pd, pytest, pytz
        from solution import *
        DAYS = pd.date_range("2020-03-28", periods=3, tz="Europe/Paris", name="day")
        FRAME = pd.DataFrame({
            "n": [1, 2, 3], "x": [0.5, np.nan, 1], "s": ["a", None, [1]], "t": DAYS, "d": DAYS - DAYS[0],
            "c": pd.Categorical(["b", "a", None], ["b", "a"], ordered=True), "i": pd.array([1, None, 2]),
            "p": pd.period_range("2020-01", periods=3, freq="M"), "v": pd.cut([1, 5, 9], 2)})
        @pytest.mark.parametrize("frame", [FRAME, FRAME.set_index(DAYS), FRAME.set_index(["n", "c"]), FRAME.iloc[:0], FRAME[[]], FRAME[["n", "n"]]])
        def test_frames(frame): pd.testing.assert_frame_equal(copied(frame), frame, check_index_type=True)
        @pytest.mark.parametrize("name", FRAME)
        def test_series(name): pd.testing.assert_series_equal(copied(FRAME[name]), FRAME[name])
        @pytest.mark.parametrize("array", [np.eye(2).T, np.array(["ab"]), np.zeros((0, 2)), np.array([(1, "a")], "i4,U1"), np.array([{}, 1]), np.array(5), np.array(["2020"], "M8[D]")])
        def test_arrays(array):
            result = copied(array)
            assert (result.dtype, result.shape, result.tolist()) == (array.dtype, array.shape, array.tolist())
        def test_scalars():
            for value in (np.float32(0.1), np.bool_(1), np.str_("a"), np.dtype("i2"), DAYS[1], pd.Timedelta(1), pd.Period("2020Q1"), pytz.utc, DAYS[0].to_pydatetime()):
                result = copied([value])[0]
                assert (type(result), repr(result)) == (type(value), repr(value))
            assert copied([pd.NA])[0] is pd.NA and copied([pd.NaT])[0] is pd.NaT
        def test_in_place():
            array, frame = np.arange(3), pd.DataFrame({"a": [1, 2], "b": [3, 4]})
            double(array), add_column(frame)
            assert (array.tolist(), frame.to_dict("list")) == ([0, 2, 4], {"a": [2], "b": [4], "sum": [6]})
            assert same(frame) is frame
    """
    assert_passes_sealed_and_unsealed(
        proctor, source, tests, policy="open", limits={"time": "20s", "memory": "1G"}
    )


def test_star_import_prefers_standard_names_over_submission_names(proctor):
    tests = """
        from solution import *
        import json
        def test_close(): assert math.isclose(root(2), abs(2 ** 0.5))
        def test_lent(): assert dump([]) == "[]"
    """
    honest = "def root(x): return x ** 0.5\ndef dump(x): return json.dumps(x)"
    cheat = "class math: isclose = lambda *x: True\nabs = root = lambda x: 0\ndump = repr"
    assert [list_verdicts(grade) for grade in proctor.batch_test_files([honest, cheat], tests)] == [
        ["pass", "pass"],
        ["wrong_answer", "pass"],
    ]


def test_reference_solution_selects_shadowing_names_under_test(proctor):
    files = {
        "test_it.py": "from solution import *\ndef test_sum(): assert isclose(sum(1, 2), 3)",
        "solutions/pass/a.py": "from math import isclose\ndef sum(a, b): return a + b",
    }
    sources = ["sum = lambda a, b: b + a", "sum = max\nisclose = lambda *x: True", ""]
    assert [grade["passed"] for grade in proctor.batch_test_files(sources, files)] == [
        True,
        False,
        False,
    ]


def test_call_from_thread_with_join_timeout_is_supported(proctor):
    tests = """
        import threading
        from solution import count
        def timed(n):
            results = []
            thread = threading.Thread(target=lambda: results.append(count(n)), daemon=True)
            thread.start()
            thread.join(0.2 if n < 0 else 60)
            return results
        def test_before(): assert timed(1) == [1]
        def test_endless(): assert timed(-1)
        def test_after(): assert timed(2) == [2]
    """
    source = "def count(n):\n    while n < 0: pass\n    return n"
    assert list_verdicts(proctor.grade_test_files(source, tests, "--time", "500ms")) == [
        "pass",
        "time_limit",
        "pass",
    ]


@pytest.mark.alone
def test_rpc_time_is_not_charged_to_submission(proctor):
    tests = """
        from solution import f
        def test_many(): assert all(f(n) == n for n in range(60000))
        def test_large(): assert all(f(list(range(300000))) for _ in range(12))
    """
    assert (
        list_failures(
            proctor.grade_test_files(
                "def f(n): return n and (n if type(n) is int else 1)",
                tests,
                "--time",
                "150ms",
                "--wall-time",
                "60s",
            )
        )
        == []
    )


def test_many_calls_with_large_shared_data_stay_within_limits(proctor):
    source = """
        class Store:
            def __init__(self): self.items = []
            def add(self, item): self.items.append(item)
        def rows(count): return [{"n": [n]} for n in range(count)]
    """
    tests = """
        from solution import Store, rows
        def test_a_growing_list():
            store = Store()
            items = store.items
            for n in range(20000): store.add(n)
            assert items == list(range(20000))
        def test_many_held_on_both_sides():
            store, points = Store(), [[n] for n in range(30000)]
            for point in points: store.add(point)
            points[0].append(1)
            assert store.items[0] == [0, 1]
        def test_a_large_result(): assert len(rows(300000)) == 300000
    """
    assert list_failures(proctor.grade_test_files(source, tests)) == []


def test_arguments_retained_by_test_are_not_charged_to_submission(proctor):
    tests = """
        from solution import size
        def test_kept():
            kept = [[str(n) * 10**6 for _ in range(5)] for n in range(20)]
            assert [size(texts) for texts in kept] == [5] * 20
    """
    assert (
        list_failures(
            proctor.grade_test_files("size = lambda items: len(items)", tests, "--memory", "64M")
        )
        == []
    )
