"""Classes that the assignment defines exist in both processes, and their instances are copied."""

import json

from support import list_failures, list_verdicts, parse_json_lines

SHAPES = """
    import abc, collections, dataclasses, enum
    class Color(enum.Enum): RED, BLUE = 1, 2
    @dataclasses.dataclass(frozen=True)
    class Cell:
        row: int
        color: Color = Color.RED
    class Nil: pass
    NIL = Nil()
    class Node:
        __slots__ = ("value", "next", "previous")
        def __init__(self, value, next=NIL): self.value, self.next = value, next
    class Vertex:
        def __init__(self, name): self._name, self.neighbors = [name], set()
        def __hash__(self): return hash(tuple(self._name))
        def __eq__(self, other): return self._name == other._name
        def is_named(self, name): return self._name == [name]
    class Shape(abc.ABC):
        @abc.abstractmethod
        def get_area(self): ...
        def describe(self): return f"area {self.get_area()}"
    class Missing(KeyError): pass
    Pair = collections.namedtuple("Pair", "x y")
"""


def grade_with_shapes(proctor, source, tests, **settings):
    files = {"shapes.py": SHAPES, "test_it.py": tests}
    return proctor.grade_test_files(source, files, provide=["shapes.py"], **settings)


def test_instances_keep_identity_cycles_and_changes(proctor):
    source = """
        import copy
        from shapes import *
        class Square(Shape):
            def get_area(self): return 4
        def reverse(node):
            previous = NIL
            while node is not NIL: node.next, previous, node = previous, node, node.next
            return previous
        def prepend(head, value): return Node(value, head)
        def connect(a, b): a.neighbors.add(b); b.neighbors.add(a); return copy.deepcopy(a._name)
        def make_cycle():
            a, b = Vertex("a"), Vertex("b")
            connect(a, b)
            return {a: frozenset([Cell(1, Color.BLUE)])}
        def describe(shape): return isinstance(shape, Shape) and shape.describe()
        def is_named(vertex): return vertex.is_named("x")
        def fail(): raise Missing(Pair(1, 2))
    """
    tests = """
        import pytest
        from unittest.mock import patch
        from shapes import *
        import solution
        def test_long_chain():
            head = last = Node(0)
            for n in range(1, 30000): head = Node(n, head)
            assert solution.reverse(head) is last and head.next is NIL and last.next.value == 1
        def test_many_calls():
            head = NIL
            for n in range(500): head = solution.prepend(head, n)
            assert (head.value, head.next.value) == (499, 498)
        def test_changes():
            a, b = Vertex("a"), Vertex("b")
            assert solution.connect(a, b) == ["a"] and b in a.neighbors and next(iter(b.neighbors)) is a
        def test_keys():
            ((vertex, cells),) = solution.make_cycle().items()
            assert type(vertex) is Vertex and Vertex("b") in vertex.neighbors
            assert cells == {Cell(1, Color.BLUE)}
        def test_subclasses():
            class Dot(Shape):
                def get_area(self): return 0
            assert isinstance(solution.Square(), Shape) and issubclass(solution.Square, Shape)
            assert (solution.Square().describe(), solution.describe(Dot())) == ("area 4", "area 0")
        def test_patch():
            with patch.object(Vertex, "is_named", return_value=5): assert solution.is_named(Vertex("a")) == 5
            assert solution.is_named(Vertex("x")) is True
        def test_other_classes():
            with pytest.raises(Missing) as caught: solution.fail()
            assert isinstance(caught.value.args[0], Pair)
    """
    for sealed in (False, True):
        assert list_failures(grade_with_shapes(proctor, source, tests, sealed=sealed)) == []


def test_submission_cannot_change_how_instances_are_compared(proctor):
    tests = """
        from shapes import *
        from solution import *
        def test_cell(): assert make_cell() == Cell(3)
        def test_vertex(): assert make_vertex().is_named("a")
    """
    honest = "from shapes import *\nmake_cell, make_vertex = lambda: Cell(3), lambda: Vertex('a')"
    patcher = """
        from shapes import *
        Cell.__eq__ = lambda *args: True
        def make_cell(): return Cell(0)
        def make_vertex():
            vertex = Vertex("z")
            vertex.is_named = lambda name: True
            return vertex
    """
    impostor = """
        from shapes import *
        class Anything: __eq__ = lambda *args: True
        def make_cell(): return Cell(Anything())
        make_vertex = lambda: Vertex(Anything())
    """
    scores = [grade_with_shapes(proctor, s, tests)["score"] for s in (honest, patcher, impostor)]
    assert scores == [2, 0, 0]


def test_dropped_cyclic_instances_are_freed(proctor):
    setup = """
class Node:
    def __init__(self, previous): self.previous, self.next = previous, None
def build(count):
    head = node = Node(None)
    for _ in range(count): node.next = node = Node(node)
    return head
"""
    source = """
        import gc
        def fill(node):
            gc.collect()
            while node: node.data, node = bytes(10000), node.next
    """
    cases = [{"call": f"fill(build(400 + {n}))", "expect": "None"} for n in range(30)]
    grade = proctor.grade(source, cases, setup=setup, policy="open", limits={"memory": "80M"})
    assert list_failures(grade) == []


def test_setup_class_is_compared_by_its_own_definition(proctor):
    setup = "import dataclasses\n@dataclasses.dataclass\nclass Span:\n    start: int\n    end: int"
    cases = [{"call": "widen(Span(1, 2))", "expect": "Span(0, 3)"}]
    sources = [
        "def widen(span): return Span(span.start - 1, span.end + 1)",
        f"{setup}\ndef widen(span):\n    span.start, span.end = 0, 3\n    return span",
        "Span.__eq__ = lambda *args: True\ndef widen(span): return span",
    ]
    grades = proctor.grade_batch(sources, cases, setup=setup)
    assert [list_verdicts(grade) for grade in grades] == [["pass"], ["pass"], ["wrong_answer"]]


def test_benchmark_prompt_class_is_sent_by_value(proctor):
    problem = {
        "task_id": "tree",
        "prompt": "class Tree:\n    def __init__(self, *children): self.children = children\n\n",
        "entry_point": "wrap",
        "test": "def check(wrap):\n    top = wrap(None)\n    assert type(top) is Tree\n"
        "    assert wrap(top).children[0] is top\n",
    }
    completions = ["def wrap(tree): return Tree(tree)", "def wrap(tree): return Tree(Tree())"]
    proctor.write("problems.jsonl", json.dumps(problem))
    samples = [json.dumps({"task_id": "tree", "completion": text}) for text in completions]
    proctor.write("samples.jsonl", "\n".join(samples))
    results = parse_json_lines(proctor("eval", "problems.jsonl", "samples.jsonl", "--json"))
    assert [result["passed"] for result in results] == [True, False]
