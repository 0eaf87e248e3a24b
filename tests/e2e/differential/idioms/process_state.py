"""Idioms whose values are plain, but whose outcome depends on addresses or on a process's state."""

from differential.grammar import Idiom

RANDOM_STATE = Idiom(
    "random state",
    source="""
        import random
        def roll@(count):
            «pass¦random.random()¦random.seed(1)»
            return [random.«randint¦randrange»(1, 6) for _ in range(count)]
        def shuffle@(values):
            «random¦random.Random(0)».shuffle(values)
        def seed@(value):
            random.seed(«value¦value + 1»)
        def draw@(generator):
            return «generator¦random.Random(2)».random()
    """,
    preamble="import random",
    create="random.seed($int) or [$ints, $ints]",
    checks="""
        roll@($count)
        (roll@($count), random.random())
        (random.seed($int), shuffle@(obj@), obj@)
        (seed@($int), random.randrange(1000), roll@(2))
    """,
    steps="""
        random.seed($int)
        $steps
        ? roll@($count)

        random.seed($int)
        state# = random.getstate()
        first# = roll@(3)
        ? random.getstate() == state#
        random.setstate(state#)
        ? first# == [random.randint(1, 6) for _ in range(3)]

        generator# = random.Random($int)
        ? (draw@(generator#), generator#.random())
    """,
)

STREAMS = Idiom(
    "streams",
    source="""
        import sys
        def greet@(name):
            «print¦str»(«'Hello, ' + name¦name»)
        def report@(values):
            print(*values, sep=«', '¦' '», end=«'.\\n'¦''», file=sys.«stdout¦stderr»)
            sys.«stderr¦stdout».write(f'{len(values)} values\\n')
        def ask@():
            return «int¦float¦str»(input(«'Number: '¦''»))
        def read_rest@():
            return sys.stdin.«read()¦readline()¦readlines()»
    """,
    preamble="import contextlib\nimport io\nimport sys",
    create="[$words]",
    steps="""
        with contextlib.redirect_stdout(io.StringIO()) as output#:
            print($word)
            greet@($word)
            $steps
            print($word)
        ? output#.getvalue()

        with contextlib.redirect_stderr(io.StringIO()) as output#:
            report@(obj@)
        ? output#.getvalue()

        saved# = sys.stdin, sys.stdout
        sys.stdin, sys.stdout = io.StringIO('$int\\n$int\\n$float\\nend\\n'), io.StringIO()
        try:
            ? ask@()
            ? $read
            ? sys.stdout.getvalue()
        finally:
            sys.stdin, sys.stdout = saved#
    """,
    rules={"read": ["read_rest@()", "sys.stdin.readline()", "(input(), ask@())"]},
    pytest_steps="""
        capsys.readouterr()
        report@(obj@)
        $steps
        greet@($word)
        ? tuple(capsys.readouterr())

        with monkeypatch.context() as patcher#:
            patcher#.setattr('sys.stdin', io.StringIO('$int\\n'))
            ? ask@()
            ? ask@()
    """,
)

WARNINGS = Idiom(
    "warnings",
    source="""
        import warnings
        def convert@(number):
            if number «<¦>» 30:
                warnings.warn(«'too small'¦'small'», «$CATEGORY¦$category», stacklevel=«2¦1»)
            return number «*¦+» $count
    """,
    preamble="import warnings",
    create="$count",
    rules={
        "CATEGORY": ["$category"],
        "category": ["UserWarning", "DeprecationWarning", "RuntimeWarning"],
        "action": ["'error'", "'error'", "'ignore'", "'always'"],
    },
    checks="convert@($int)",
    steps="""
        with warnings.catch_warnings(record=True) as caught#:
            warnings.simplefilter('always')
            convert@(obj@)
            $steps
        ? [(item.category.__name__, str(item.message)) for item in caught#]

        with warnings.catch_warnings():
            warnings.simplefilter($action, $category)
            ? convert@($int)

        with warnings.catch_warnings(record=True) as caught#:
            warnings.simplefilter('always')
            convert@(obj@)
        ? caught#[0].filename.endswith('solution.py')
    """,
    unittest_steps="""
        with self.assertWarnsRegex($CATEGORY, 'too small'):
            convert@(obj@)
    """,
    pytest_steps="""
        with pytest.warns($CATEGORY, match='too small'):
            convert@(obj@)

        recwarn.clear()
        convert@($int)
        ? len(recwarn)
    """,
)

LOGGING = Idiom(
    "logging",
    source="""
        import logging
        def process@(value):
            logger = logging.getLogger(«'shop@'¦'other'»)
            logger.«info¦debug¦error»('processing %s', «value¦repr(value)»)
            logger.«warning¦info»('done')
    """,
    preamble="import io\nimport logging",
    create="$word",
    steps="""
        handler# = logging.StreamHandler(io.StringIO())
        logging.getLogger('shop@').addHandler(handler#)
        logging.getLogger('shop@').setLevel($level)
        process@(obj@)
        logging.getLogger('shop@').removeHandler(handler#)
        ? handler#.stream.getvalue()
    """,
    rules={"level": ["logging.INFO", "logging.WARNING"]},
    unittest_steps="""
        with self.assertLogs('shop@', $level) as logs#:
            process@($text)
        ? logs#.output
    """,
    pytest_steps="""
        with caplog.at_level($level, logger='shop@'):
            process@($text)
        ? caplog.record_tuples
    """,
)

REIMPORT = Idiom(
    "re-import",
    source="""
        load_count@ = «globals().get('load_count@', 0) + 1¦1»
        names@ = «[]¦globals().get('names@', [])¦[None]»
        def register@(name):
            names@.append(name)
            return «len(names@)¦1»
        if __name__ «==¦!=» '__main__':
            result@ = register@($word)
    """,
    preamble="import importlib\nimport importlib.util\nimport runpy\nimport sys",
    create="$word",
    checks="""
        register@(obj@)
        solution.names@[-2:]
        (solution.load_count@, solution.register@($word))
        importlib.import_module('solution') is solution
        hasattr(solution, 'result@')
    """,
    steps="""
        solution.register@(obj@)
        $reimport
    """,
    rules={
        "reimport": [
            "importlib.reload(solution)\n? (solution.names@, solution.load_count@)",
            "? runpy.run_module('solution', run_name='__main__').get('result@')",
            "? runpy.run_path(solution.__file__)['names@']\n? solution.names@[-1:]",
            "del sys.modules['solution']\n"
            "try:\n    fresh# = importlib.import_module('solution')\n"
            "finally:\n    sys.modules['solution'] = solution\n"
            "? (fresh#.names@, fresh#.load_count@, solution.names@[-1:])",
            "spec# = importlib.util.spec_from_file_location('other', solution.__file__)\n"
            "fresh# = importlib.util.module_from_spec(spec#)\n"
            "spec#.loader.exec_module(fresh#)\n"
            "? (fresh#.register@($word), fresh#.names@ is solution.names@)",
        ]
    },
)

FILES = Idiom(
    "files and environment",
    source="""
        import os
        def save@(path, lines):
            with open(path, «'w'¦'a'», encoding='utf-8') as file:
                file.write(«'\\n'¦' '».join(lines))
        def load@(path):
            with open(path, encoding='utf-8') as file:
                return file.«read().splitlines()¦readlines()»
        def write_to@(file, text):
            file.write(«text¦text.upper()»)
            «pass¦file.close()»
        def get_setting@():
            return os.environ.«get¦pop»('SETTING@', «None¦''»)
        def set_setting@(value):
            os.environ[«'SETTING@'¦'OTHER'»] = value
    """,
    preamble="import io\nimport os\nimport tempfile",
    create="[$words]",
    checks="""
        load@('file@.txt')
        (save@('file@.txt', obj@), os.path.getsize('file@.txt'))
        get_setting@()
        (set_setting@($word), os.environ.get('SETTING@'))
    """,
    steps="""
        with open('file@.txt', 'w') as file#:
            print($text, file=file#)
            write_to@(file#, $word)
            ? file#.closed
        ? load@('file@.txt')

        with tempfile.TemporaryDirectory() as directory#:
            save@(os.path.join(directory#, 'a.txt'), obj@)
            ? (os.listdir(directory#), load@(os.path.join(directory#, 'a.txt')))

        buffer# = io.StringIO()
        write_to@(buffer#, $text)
        ? buffer#.getvalue()

        os.environ['SETTING@'] = $word
        ? (get_setting@(), 'SETTING@' in os.environ)
    """,
    pytest_steps="""
        save@(tmp_path / 'a.txt', obj@)
        ? (tmp_path / 'a.txt').read_text()

        monkeypatch.setenv('SETTING@', $word)
        ? get_setting@()
    """,
)

LIBRARY_VALUES = Idiom(
    "library values",
    source="""
        import collections
        import datetime
        import decimal
        import fractions
        def count@(words):
            return «$COUNTER¦dict(collections.Counter(words))¦collections.Counter(set(words))»
        def group@(words):
            groups = collections.defaultdict(«list¦lambda: []»)
            for word in words:
                groups[len(word)].append(word)
            return «groups¦dict(groups)»
        def rotate@(queue):
            queue.«rotate(1)¦rotate(-1)¦append(0)»
        def divide@(first, second):
            return «$NUMBER¦float»(first) «/¦//» second
        def add_days@(day, count):
            return day «+¦-» datetime.timedelta(«days¦hours»=count)
    """,
    preamble="""
        import datetime
        import decimal
        from collections import Counter, OrderedDict, defaultdict, deque
        from decimal import Decimal
        from fractions import Fraction
    """,
    create="deque([$ints], maxlen=$count + 2)",
    rules={
        "COUNTER": ["collections.Counter(words)", "collections.OrderedDict.fromkeys(words, 1)"],
        "NUMBER": ["decimal.Decimal", "fractions.Fraction"],
    },
    checks="""
        count@([$words])
        count@([$words])['missing']
        type(count@([$words])) is Counter
        group@([$words])[9]
        dict(group@([$words]))
        (rotate@(obj@), obj@)
        divide@($int, $index)
        divide@($int, 7) + 1
        add_days@(datetime.date(2024, 2, 27), $int)
        add_days@(datetime.datetime(2024, 1, $count, tzinfo=datetime.timezone.utc), $int)
    """,
    steps="""
        with decimal.localcontext() as context#:
            context#.prec = $count
            ? divide@($int, 7)
    """,
)

IDENTITY = Idiom(
    "identity of immutable values",
    source="""
        SENTINEL@ = $immutable
        def rebuild@(value):
            if isinstance(value, tuple | frozenset):
                return type(value)(list(value))
            return value[:1] + value[1:] if isinstance(value, str | bytes) else value * 1
        def select@(values, index):
            return «values[index]¦rebuild@(values[index])¦values[0]»
        def get_sentinel@():
            return «SENTINEL@¦rebuild@(SENTINEL@)¦None»
        def is_same@(first, second):
            return first «is¦==» second
        def count_distinct@(values):
            return len({«id¦repr»(value) for value in values})
        def find@(values, value):
            return «value in values¦any(item == value for item in values)»
    """,
    create="$immutable",
    rules={
        "immutable": [
            "tuple([$ints])",
            "' '.join([$text, $word])",
            "int('1000') + $int",
            "float('$float')",
            "float('nan')",
            "bytes([1, 2, $count])",
        ]
    },
    checks="""
        select@([$int, obj@], 1) is obj@
        select@([$int, obj@], 1) is not obj@
        [select@([obj@], 0)] == [obj@]
        select@([obj@], 0) in [obj@]
        get_sentinel@() is SENTINEL@
        [get_sentinel@()] == [get_sentinel@()]
        is_same@(obj@, obj@)
        is_same@(SENTINEL@, get_sentinel@())
        is_same@(obj@, rebuild@(obj@))
        find@([$scalar, obj@], obj@)
        rebuild@(obj@) is obj@
        count_distinct@([[$ints]] * 2 + [[], []])
    """,
)

INTERPRETER_STATE = Idiom(
    "interpreter state",
    source="""
        import math
        import sys
        def measure_depth@(depth):
            return «measure_depth@(depth - 1) + 1 if depth else 0¦depth»
        def get_area@(radius):
            return «math.pi¦3.141592653589793» * radius «**¦*» 2
        def normalize@(values):
            return «values¦list(values)»
        def add_search_path@(name):
            «sys.path.append(name)¦pass»
        def show@(number):
            return len(«str¦hex»(number))
    """,
    preamble="import math\nimport sys",
    create="[$ints]",
    checks="""
        id(normalize@(obj@)) == id(obj@)
        measure_depth@($count * 20)
        math.isclose(get_area@($float), $float)
        sys.modules['solution'].get_area@($count)
        measure_depth@(5000)
    """,
    steps="""
        limit# = sys.getrecursionlimit()
        sys.setrecursionlimit(300)
        try:
            ? measure_depth@(400)
        finally:
            sys.setrecursionlimit(limit#)

        pi#, math.pi = math.pi, $count
        try:
            ? get_area@($count)
        finally:
            math.pi = pi#

        add_search_path@('missing@')
        ? 'missing@' in sys.path

        sys.set_int_max_str_digits(640)
        try:
            ? show@(10 ** 700)
        finally:
            sys.set_int_max_str_digits(4300)
    """,
)

IDIOMS = [
    RANDOM_STATE,
    STREAMS,
    WARNINGS,
    LOGGING,
    REIMPORT,
    FILES,
    LIBRARY_VALUES,
    IDENTITY,
    INTERPRETER_STATE,
]
