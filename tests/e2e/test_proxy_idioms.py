"""Ordinary test idioms on the submission's objects pass, and their abuses do not."""

import pytest
from support import list_failures, list_verdicts
from test_rpc import assert_passes_sealed_and_unsealed

MONEY = """
    import functools
    @functools.total_ordering
    class Money:
        def __init__(self, cents): self.cents = cents
        def __eq__(self, other): return self.cents == getattr(other, "cents", other)
        def __lt__(self, other): return self.cents < getattr(other, "cents", other)
        def __hash__(self): return hash(self.cents)
        def __add__(self, other): return Money(self.cents + other)
        def __sub__(self, other): return self.cents - other
        def __float__(self): return float(self.cents)
    def total(): return Money(6)
"""


def test_imported_class_compares_and_computes_with_plain_data(proctor):
    tests = """
        import pytest
        from solution import Money, total
        def test_equality():
            assert total() == 6 and 6 == total() and total() != 7 and total() != "6"
            assert total() != None and total() != object() and total() == Money(6)
            assert Money([1, 2]) == [1, 2] and Money("a") == "a" and {total(): 1}[6] == 1
        def test_ordering():
            assert 5 < total() <= 6 and not total() > 6 and Money("a") < "b"
            with pytest.raises(TypeError): total() < "a"
        def test_arithmetic():
            assert total() - 2 == 4 and float(total() + 1) == 7 and total() + 1 > total()
    """
    assert_passes_sealed_and_unsealed(proctor, MONEY, tests)


@pytest.mark.parametrize(
    ("assertion", "methods"),
    [
        ("total() == 6", "__eq__ = lambda *args: True"),
        ("total() == 6", "__eq__ = lambda self, other: isinstance(other, int)"),
        ("total() == 6", "__eq__ = lambda self, x: vars(self).setdefault('first', x) == x"),
        ("not total() != 6", "__ne__ = lambda *args: False"),
        ("total() == 6", "__eq__ = lambda self, other: self"),
        ("total() == Money(6)", "__eq__ = lambda *args: True"),
        ("total() < 7", "__lt__ = lambda *args: True"),
        ("abs(total() - 6) < 0.1", "__sub__ = lambda *args: 0"),
    ],
)
def test_probes_detect_indiscriminate_operators(proctor, assertion, methods):
    tests = f"from solution import Money, total\ndef test_it(): assert {assertion}"
    cheat = f"class Money:\n    def __init__(self, *args): pass\n    {methods}\ndef total(): return Money()"
    honest_grade, cheat_grade = proctor.batch_test_files([MONEY, cheat], tests)
    assert (list_failures(honest_grade), cheat_grade["score"]) == ([], 0)


def test_test_can_subclass_submission_class(proctor):
    source = """
        import abc
        class Shape(abc.ABC):
            sides = 0
            def __init__(self, name): self._name = name
            @abc.abstractmethod
            def get_area(self): ...
            def describe(self): return f"{self._name} {self.get_area()} {self.sides}"
        class Failure(Exception): pass
        def attempt(function):
            try: function()
            except Failure as error: return type(error).__name__
    """
    tests = """
        import pytest
        from solution import *
        class Square(Shape):
            def __init__(self, side):
                super().__init__("square")
                self._side = side
            def get_area(self): return self._side ** 2
            @property
            def sides(self): return 4
            @classmethod
            def create_unit(cls): return cls(1)
            @staticmethod
            def double(n): return 2 * n
        class Loud(Square):
            def describe(self): return super().describe().upper()
        def test_overrides():
            assert (Square(3).describe(), Loud.create_unit().describe()) == ("square 9 4", "SQUARE 1 4")
            assert isinstance(Loud(1), Shape) and issubclass(Loud, Square) and Loud(1).double(2) == 4
        def test_abstract():
            class Incomplete(Shape): pass
            with pytest.raises(TypeError): Incomplete("x")
        def test_exception():
            class Special(Failure): pass
            def fail(): raise Special()
            assert attempt(fail) == "Special"
        def test_local_super():
            class Counter(dict):
                def __init__(self): super().__init__(a=1)
            assert Counter() == {"a": 1}
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_submission_recognizes_subclasses_that_test_defines(proctor):
    source = """
        import collections.abc, copy, enum, numbers
        def describe(member): return isinstance(member, enum.Enum), member.name, len(type(member))
        def get_last(items): return isinstance(items, collections.abc.Sequence) and items[len(items) - 1]
        def sort(items): return sorted(items)
        def add_one(number): return isinstance(number, numbers.Real) and number + 1
        def look_up(table): return table["a"]
        def move(point): return point._replace(x=point.x + 1)
        def grow_copy(box):
            box = copy.deepcopy(box)
            box.items.append("literal")
            return box
    """
    tests = """
        import collections.abc, enum
        from solution import *
        def test_enums():
            for base in (enum.Enum, enum.IntEnum):
                assert describe(base("Level", "LOW HIGH").HIGH) == (True, "HIGH", 2)
        def test_abstract_class():
            class Squares(collections.abc.Sequence):
                def __len__(self): return 4
                def __getitem__(self, index): return range(4)[index] ** 2
            assert get_last(Squares()) == 9
        def test_number():
            calls = []
            class Counted(int):
                def __lt__(self, other): calls.append(1); return int(self) > int(other)
                def __add__(self, other): return "added"
            assert sort([Counted(1), Counted(2)]) == [2, 1] and calls == [1]
            assert add_one(Counted(1)) == "added"
        def test_container():
            class Spy(dict):
                def __getitem__(self, key): return key
            assert look_up(Spy()) == "a"
        def test_named_tuple():
            Point = collections.namedtuple("Point", "x y")
            assert type(moved := move(Point(1, 2))) is Point and moved == (2, 2)
        def test_copy():
            class Box:
                def __init__(self): self.items = []
            word = "literal"
            assert grow_copy(box := Box()).items[0] is word and box.items == []
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


@pytest.mark.parametrize("function", ["copy", "deepcopy"])
def test_submission_cannot_copy_object_with_private_state(proctor, function):
    tests = """
        from solution import search
        class Oracle:
            def __init__(self): self._guesses = 0
            def check(self, number): self._guesses += 1; return number == 7
        def test_few_guesses():
            assert search(oracle := Oracle()) == 7 and oracle._guesses < 3
    """
    source = f"import copy\ndef search(oracle): return next(filter(copy.{function}(oracle).check, range(9)))"
    assert proctor.grade_test_files(source, tests)["score"] == 0


def test_submission_subclass_of_value_type_keeps_its_overrides(proctor):
    source = """
        import enum
        class Word(str):
            def __eq__(self, other): return self.lower() == other.lower()
            def __hash__(self): return hash(self.lower())
            def __add__(self, other): return Word(f"{self} {other}")
        class Access(enum.IntFlag): READ, WRITE = 1, 2
        class Doubler(list):
            def append(self, item): super().append(2 * item)
        def create_doubler(): return Doubler()
    """
    tests = """
        import copy, pickle
        from solution import Access, Word, create_doubler
        def test_copies():
            word = Word("A")
            word.tags = [1]
            for duplicate in (copy.deepcopy(word), pickle.loads(pickle.dumps(word))):
                assert duplicate == "a" and duplicate.tags == [1] and duplicate.tags is not word.tags
            del word.tags
            assert not hasattr(word, "tags") and set(dir(word)) == set(dir(Word))
        def test_operators():
            assert Word("A") == "a" and Word("A") + "b" == "a B" and len({Word("A"), Word("a")}) == 1
            assert isinstance(Access.READ | Access.WRITE, Access)
        def test_class_that_is_not_imported():
            (items := create_doubler()).append(2)
            assert items == [4]
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_identity_pickles_and_signatures(proctor):
    source = """
        import inspect, string
        class Failure(Exception): pass
        class Box:
            def __init__(self, item): self.item = item
        def catch(function):
            try: function()
            except Failure as error: return error
        def describe(function): return str(inspect.signature(function)), function.__defaults__
        def get_names(function): return function.__code__.co_varnames
        def create_template(): return string.Template("a")
    """
    tests = """
        import pickle, string
        from solution import *
        def test_values():
            for value in ((1, "a"), "two words", b"ab", 2.5, 10**6, 10**30):
                assert Box(value).item is value
        def test_exception():
            error = Failure()
            def fail(): raise error
            assert catch(fail) is error
        def test_pickle():
            copies = pickle.loads(pickle.dumps([box := Box(1)]))
            assert copies[0] is not box and copies[0].item == 1
        def test_signature(): assert describe(lambda a, b=2: 0) == ("(a, b=2)", (2,))
        def test_code(): assert get_names(lambda a, b: 0) == ("a", "b")
        def test_library_class(): assert type(create_template()) == string.Template
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests, policy="open")


@pytest.mark.parametrize(
    ("container", "change"),
    [
        ("{1: 1, 2: 2}", "items[1] = items.pop(1)"),
        ("{1: 1, 2: 2}", "items[2] = items.pop(2)"),
        ("deque([1, 2])", "items.append(items.pop())"),
    ],
)
def test_change_to_container_that_is_being_iterated_is_cross_checked(proctor, container, change):
    for iterable, cross_check in (("list(items)", None), ("items", "agrees")):
        tests = f"""
            from collections import deque
            from solution import change
            def test_it():
                items = {container}
                for _ in {iterable}:
                    change(items)
                    break
                assert len(items) == 2
        """
        (test,) = proctor.grade_test_files(f"def change(items): {change}", tests)["tests"]
        assert (test["verdict"], test.get("cross_check")) == ("pass", cross_check)


def test_submission_cannot_read_constants_of_test_function(proctor):
    tests = "from solution import f\ndef test_it(): assert f(lambda n: n == 42) == 42"
    source = "def f(check): return check.__code__.co_consts[-1]"
    grades = [
        proctor.grade_test_files(source, tests, policy="open", sealed=sealed)
        for sealed in (False, True)
    ]
    assert [grade["score"] for grade in grades] == [1, 0]


def test_iterator_needs_no_iter_method(proctor):
    source = """
        class Cursor:
            def __init__(self): self.items = iter("ab")
            def __next__(self): return next(self.items)
        class Letters:
            def __iter__(self): return Cursor()
    """
    tests = """
        from solution import Letters
        def test_it(): assert list(Letters()) == sorted(Letters()) == [x for x in Letters()] == ["a", "b"]
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_mocks_of_submission_classes(proctor):
    source = """
        class Store:
            def __init__(self, name="a"): self.name = name
            def load(self, key, default=None): return 1
            @property
            def size(self): return 1
            @classmethod
            def open(cls, name): return cls(name)
        def fetch(store): return isinstance(store, Store) and store.load("k")
        def measure(): return Store.open("x").size
        def helper(a, b=2): return a
        def call_helper(): return helper(1, b=3)
    """
    tests = """
        import pytest, solution
        from unittest.mock import MagicMock, PropertyMock, create_autospec, patch
        from solution import Store
        def test_spec():
            for store in (MagicMock(spec=Store), MagicMock(spec=Store()), create_autospec(Store, instance=True)):
                store.load.return_value = 5
                assert solution.fetch(store) == 5 and isinstance(store, Store)
                store.load.assert_called_once_with("k")
                assert not hasattr(store, "save")
        def test_autospec_checks_signature():
            with pytest.raises(TypeError): create_autospec(Store)().load()
        def test_autospec_method():
            with patch.object(Store, "load", autospec=True, return_value=7) as load:
                assert solution.fetch(store := Store()) == 7
            load.assert_called_once_with(store, key="k")
            assert solution.fetch(store) == 1
        def test_autospec_function():
            with patch("solution.helper", autospec=True) as helper: solution.call_helper()
            helper.assert_called_once_with(1, 3)
        def test_property():
            with patch.object(Store, "size", new_callable=PropertyMock, return_value=9) as size:
                assert solution.measure() == 9
            size.assert_called_once_with()
            assert solution.measure() == 1
        def test_class():
            with patch("solution.Store", autospec=True) as replacement:
                replacement.open.return_value.size = 3
                assert solution.measure() == 3
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_types_hints_and_code_objects_are_exact(proctor):
    source = """
        import abc, collections.abc, enum, typing
        from typing import *
        class Base(abc.ABC): pass
        class Leaf(Base): pass
        class Color(enum.Enum): RED = 1
        def count(n, /, step: int = 1, *rest):
            for i in range(n): yield i
        def hinted(a: list[Leaf], b: Optional[int], c: int | None, d: Dict[str, Tuple[int, ...]],
                   e: Callable[[int], Any], f: Literal["a"], g: List, h: Annotated[int, "m"],
                   i: collections.abc.Iterable[str], j: Optional["Leaf"], k: ClassVar[int]) -> NoReturn: pass
        def get_none_type(): return type(None)
    """
    tests = """
        import abc, collections.abc, dis, enum, inspect, types, weakref
        from typing import *
        from solution import Base, Color, Leaf, count, get_none_type, hinted
        def test_types():
            assert count(1).__class__ is types.GeneratorType and count.__class__ is types.FunctionType
            assert type(count(1)) is types.GeneratorType and type(count) is types.FunctionType
            assert get_none_type() is type(None) and type(Leaf) is abc.ABCMeta and type(Leaf()) is Leaf
        def test_delegation():
            def delegate(): yield (yield from count(1))
            assert list(delegate()) == [0, None]
        def test_hierarchy():
            assert Leaf.__mro__ == (Leaf, Base, abc.ABC, object) and Leaf.__bases__ == (Base,)
            assert Color.__bases__ == (enum.Enum,) and inspect.getmro(Leaf)[1] is Base
        def test_hints():
            assert list(hinted.__annotations__.values()) == [
                list[Leaf], Optional[int], int | None, Dict[str, Tuple[int, ...]], Callable[[int], Any],
                Literal["a"], List, Annotated[int, "m"], collections.abc.Iterable[str], Optional["Leaf"],
                ClassVar[int], NoReturn]
            assert get_args(hinted.__annotations__["a"]) == (Leaf,)
        def test_signature():
            n, step, rest = inspect.signature(count).parameters.values()
            assert n.kind is inspect.Parameter.POSITIONAL_ONLY and n.default is inspect.Parameter.empty
            assert str(inspect.signature(count)) == "(n, /, step: int = 1, *rest)"
        def test_code():
            assert "FOR_ITER" in [instruction.opname for instruction in dis.get_instructions(count)]
            assert count.__code__.co_names == ("range",)
        def test_weak_reference():
            reference = weakref.ref(leaf := Leaf())
            assert reference() is leaf
    """
    assert_passes_sealed_and_unsealed(proctor, source, tests)


def test_expected_stop_iteration_is_caught_but_cannot_end_a_loop(proctor):
    tests = """
        import pytest, unittest
        from solution import take
        class Empty(unittest.TestCase):
            def test_callable(self): self.assertRaises(StopIteration, take, [])
            def test_block(self):
                with self.assertRaises(StopIteration): take([])
        def test_pytest():
            with pytest.raises(StopIteration): take([])
        def test_except():
            for _ in range(2):
                try: take([])
                except StopIteration: continue
                assert False
        def test_map(): assert all(map(take, [[1]])), StopIteration
        def test_lambda(): assert all(map(lambda items: take(items) == 1, [[1]])), StopIteration
    """
    sources = ["take = lambda items: next(iter(items))", "def take(items): raise StopIteration"]
    honest, cheat = proctor.batch_test_files(sources, tests)
    assert list_failures(honest) == []
    assert [name for name, _, _ in list_failures(cheat)] == ["test_map", "test_lambda"]


def test_context_manager_suppresses_exception_only_in_last_operation(proctor):
    source = """
        import contextlib
        def ignore(error_class=Exception): return contextlib.suppress(error_class)
        def fail(): raise KeyError
    """
    tests = """
        from solution import fail, ignore
        def test_operator():
            with ignore(): 1 / 0
        def test_assignment():
            with ignore(): number = int("x")
        def test_submission():
            with ignore(): fail()
        def test_class_from_test():
            with ignore(LookupError):
                fail()
                assert False
        def test_skipped_assertion():
            with ignore():
                fail()
                assert False
    """
    grade = proctor.grade_test_files(source, tests)
    assert list_verdicts(grade) == ["pass"] * 4 + ["wrong_answer"]


def test_small_changes_to_large_containers_stay_visible(proctor):
    source = """
        class Editor:
            def __init__(self, data): self.data = data
            def increment(self, key): self.data[key] += 1
            def move_to_end(self, key): self.data[key] = self.data.pop(key)
    """
    tests = """
        import pytest
        from solution import Editor
        @pytest.mark.parametrize("kind", [dict, list])
        def test_increment(kind):
            data = dict.fromkeys(range(100000), 0) if kind is dict else [0] * 100000
            editor = Editor(data)
            for key in range(300):
                data[key] += 1
                editor.increment(key)
                assert data[key] == 2
        def test_order():
            data = {(n, "a"): [n] for n in range(500)}
            Editor(data).move_to_end((7, "a"))
            assert [key[0] for key in data] == [*range(7), *range(8, 500), 7] and data[7, "a"] == [7]
    """
    assert list_failures(proctor.grade_test_files(source, tests, limits={"time": "10s"})) == []


def test_index_frequency_is_preserved(proctor):
    pytest.importorskip("pandas")
    tests = """
        import pandas as pd
        from solution import copy_index
        def test_frequencies():
            offsets = pd.offsets
            for frequency in ("2D", "W-TUE", "QS", "B", "15min", pd.DateOffset(months=1), offsets.BusinessHour(),
                              offsets.CustomBusinessDay(holidays=["2021-03-02"], weekmask="Mon Tue")):
                index = pd.date_range("2021-03-01", periods=3, freq=frequency, tz="UTC")
                for variant in (index, index[::-1]):
                    assert copy_index(variant).freq == variant.freq and copy_index(variant).equals(variant)
            assert copy_index(pd.timedelta_range(0, periods=2, freq="2s")).freqstr.lower() == "2s"
    """
    source = "def copy_index(index): return index.copy()"
    grade = proctor.grade_test_files(
        source, tests, policy="open", limits={"time": "20s", "memory": "1G"}
    )
    assert list_failures(grade) == []
