"""Idioms in which functions, generators and coroutines are values."""

from differential.grammar import Idiom

GENERATOR = Idiom(
    "generator",
    source="""
        events@ = []
        def count_up@(start):
            try:
                while True:
                    step = yield «start¦float(start)»
                    start += «step or 1¦1¦2»
            except «KeyError¦ValueError»:
                yield 'caught'
            finally:
                «events@.append('closed')¦pass»
        def transform@(numbers):
            return «$LAZY¦[item * 2 for item in numbers]¦map(lambda item: item * 2, numbers)»
        def split@(values):
            yield from values[«:¦1:»]
            return «len(values)¦None»
    """,
    preamble="import collections.abc\nimport inspect\nimport itertools\nimport types",
    create="count_up@($int)",
    rules={
        "LAZY": ["(item * 2 for item in numbers)", "iter([item * 2 for item in numbers])"],
        "finish": ["close()", "throw(KeyError($word))", "throw(IndexError($int))"],
        "iterator": ["obj@", "transform@([$ints])", "split@([$values])"],
    },
    checks="""
        next(obj@)
        (next(obj@), obj@.send($count))
        list(itertools.islice($iterator, $count))
        list(zip([$words], $iterator))
        list(split@([$any, $value]))
        type($iterator) is types.GeneratorType
        isinstance($iterator, types.GeneratorType)
        isinstance($iterator, collections.abc.Iterator)
        (inspect.isgenerator($iterator), inspect.isgeneratorfunction(split@))
        inspect.getgeneratorstate(obj@)
        iter(obj@) is obj@
        len($iterator)
        next(transform@([]), $scalar)
    """,
    steps="""
        generator# = count_up@($int)
        next(generator#)
        events@.clear()
        ? generator#.$finish
        ? events@

        source# = iter([$ints, $int])
        ? next(iter(transform@(source#)))
        ? list(source#)

        values# = [$ints]
        iterator# = transform@(values#)
        values#.append($int)
        $steps
        ? (list(iterator#), list(iterator#))

        def delegate#():
            yield (yield from split@([$values]))
        ? list(delegate#())
    """,
)

CLOSURE = Idiom(
    "closure and decorator",
    source="""
        import functools
        def create_counter@(start, cell=[0]):
            «cell = [start]¦cell[0] = start»
            def increment(step=«1¦2»):
                cell[0] += step
                return cell[0]
            return increment
        def create_multipliers@(count):
            return [lambda value«, factor=factor¦»: value * factor for factor in range(count)]
        def memoize@(function):
            results = {}
            «@functools.wraps(function)¦»
            def wrapper(*arguments):
                if «arguments not in results¦True»:
                    results[arguments] = function(*arguments)
                return results[arguments]
            return wrapper
        def apply@(function, values):
            return «[function(value) for value in values]¦[function(value) for value in values[::-1]]»
        @functools.lru_cache(maxsize=«None¦0¦1»)
        def fibonacci@(index):
            return index if index < 2 else fibonacci@(index - 1) + fibonacci@(index - «2¦1»)
    """,
    preamble="import functools\nimport operator",
    # As a class attribute, a bare function would become a method.
    create="[create_counter@($int)]",
    rules={
        "function": [
            "abs",
            "str",
            "obj@[0]",
            "lambda value: [value, $scalar]",
            "lambda value: $int // value",
            "functools.partial(operator.add, $int)",
            "{$int: $value}.get",
            "memoize@($function)",
        ]
    },
    checks="""
        (obj@[0](), obj@[0](step=$int))
        (create_counter@($int)(), obj@[0]())
        [multiply($int) for multiply in create_multipliers@($count)]
        apply@($function, [$ints])
        sorted([$ints], key=obj@[0])
        (fibonacci@($count * 2), fibonacci@.cache_info().hits)
        (callable(obj@[0]), obj@[0].__name__)
    """,
    steps="""
        calls# = []
        @memoize@
        def square#(value):
            'Squares a value.'
            calls#.append(value)
            return [value * value]
        ? (square#(2), square#($count), calls#)
        ? (square#.__doc__, square#(2) is square#(2))

        seen# = []
        apply@(seen#.append, [$any, $value])
        ? seen#

        def callback#(value):
            $steps
        apply@(callback#, [$int])
    """,
)

CONTEXT_MANAGER = Idiom(
    "context manager",
    source="""
        import contextlib
        class Transaction@:
            def __init__(self, data):
                self.data = data
            def __enter__(self):
                self.backup = «list(self.data)¦self.data»
                return «self.data¦self¦list(self.data)»
            def __exit__(self, error_class, error, traceback):
                if error_class «is not¦is» None:
                    self.data[:] = self.backup
                return «error_class is KeyError¦False¦True»
        @contextlib.contextmanager
        def append_temporarily@(data, value):
            data.append(value)
            try:
                yield «len(data)¦None»
            «finally¦except ValueError»:
                data.pop()
    """,
    create="[$ints]",
    rules={"error": ["KeyError($word)", "ValueError($int)"]},
    steps="""
        with Transaction@(obj@) as data#:
            data#.append($scalar)
        ? obj@

        def run#():
            with Transaction@(obj@) as data#:
                data#.append($value)
                raise $error
        ? run#()
        ? obj@

        with append_temporarily@(obj@, $scalar) as length#:
            ? (length#, obj@)
            $steps
        ? obj@
    """,
)

COROUTINE = Idiom(
    "coroutine",
    source="""
        import asyncio
        «async def¦def» double@(value):
            return value «*¦+» 2
        async def collect@(function, values):
            await asyncio.sleep(0)
            return «list¦tuple»([await function(value) for value in values«¦[1:]»])
        async def stream@(count):
            for index in range(«count¦1, count»):
                yield index
    """,
    preamble="""
        import asyncio
        import inspect
        async def negate@(value):
            return -value
        async def consume@(count):
            return [item async for item in stream@(count)] + [await double@(count)]
    """,
    create="[$ints]",
    checks="""
        asyncio.run(double@($value))
        asyncio.run(collect@(double@, obj@))
        asyncio.run(collect@(negate@, obj@))
        asyncio.run(consume@($count))
        inspect.iscoroutinefunction(double@)
    """,
)

INTROSPECTION = Idiom(
    "introspection",
    source="""
        import typing
        def scale@(«values¦items»: «$HINT¦$hint», «*, ¦»factor: int = «$FACTOR¦$int») -> «$HINT¦None»:
            «'Scales the values.'¦pass¦'TODO'»
            return «[value * factor for value in values]¦list(map(lambda value: value * factor, values))»
        class Meter@:
            «'A meter.'¦pass»
            unit: str = «$UNIT¦$word»
            def __init__(self, value=«0¦None»):
                self.«_value¦__value¦value» = value
            «@property¦»
            def reading(self):
                return 1
            «@staticmethod¦@classmethod¦»
            def convert(value=1):
                return value
            def «reset¦clear»(self):
                pass
    """,
    preamble="import inspect\nimport types\nimport typing",
    create="Meter@($int)",
    rules={
        "HINT": ["$hint"],
        "hint": ["list", "list[int]", "typing.List[float]", "typing.Optional[int]", "int | None"],
        "FACTOR": ["$count"],
        "UNIT": ["$word"],
        "member": ["'reading'", "'convert'", "'reset'", "'unit'", "'_value'"],
        "target": ["scale@", "Meter@", "Meter@.convert", "obj@.reset"],
    },
    checks="""
        ($target.__name__, $target.__doc__, $target.__module__)
        inspect.getdoc($target)
        str(inspect.signature($target))
        inspect.signature(scale@).parameters['factor'].kind is inspect.Parameter.KEYWORD_ONLY
        scale@.__annotations__['return'] == $HINT
        typing.get_type_hints(scale@)['values'] == $HINT
        (scale@.__defaults__, scale@.__kwdefaults__)
        (scale@.__code__.co_argcount, scale@.__code__.co_varnames[:2])
        'map' in scale@.__code__.co_names
        'lambda' in inspect.getsource(scale@)
        (inspect.isfunction($target), inspect.ismethod($target), inspect.isclass($target))
        type($target) is types.FunctionType
        isinstance($target, types.FunctionType)
        hasattr(obj@, $member)
        isinstance(inspect.getattr_static(Meter@, $member, None), (property, staticmethod))
        isinstance(Meter@.reading, property)
        type(vars(Meter@).get($member)).__name__
        [name for name in dir(obj@) if not name.endswith('__')]
        [name for name, _ in inspect.getmembers(Meter@, inspect.isfunction) if name[0] != '_']
        obj@.__dict__
        (hasattr(solution, 'scale@'), 'Meter@' in dir(solution), inspect.ismodule(solution))
    """,
)

IDIOMS = [GENERATOR, CLOSURE, CONTEXT_MANAGER, COROUTINE, INTROSPECTION]
