"""Idioms in which only plain values pass between a test and the submission."""

from differential.grammar import Idiom

PURE_FUNCTION = Idiom(
    "pure function",
    source="""
        def compute@(number, text, numbers, table):
            $guard
            return $expression
        def derive@(number=$int, text=«$word¦''», numbers=($ints,), *, table=None):
            numbers, table = list(numbers), table or {text: number}
            return $expression
    """,
    create="[$ints]",
    rules={
        "guard": [
            "number «+=¦-=¦*=» $int",
            "numbers = $list_expression",
            "if $bool_expression:\n    return $expression",
            "if number «<¦<=¦>» $count:\n    raise «ValueError¦TypeError¦UnicodeError»(number)",
        ],
        "string": ["$word", "$text", "$text", "$unusual_string"],
    },
    checks="""
        compute@($int, $string, $int_list, $int_dict)
        compute@($number, $string, obj@, $int_dict)
        compute@($large_int, $word, obj@, table=$int_dict)
        compute@(*($int, $word), **{'numbers': obj@, 'table': $int_dict})
        [compute@(value, $word, obj@, {}) for value in ($ints,)]
        derive@()
        derive@($int, numbers=obj@)
        derive@($int, $string, $int_list, table=$int_dict)
        derive@($scalar, $scalar)
        (derive@($int, $word, obj@), obj@)
    """,
)

ROUND_TRIP = Idiom(
    "round trip",
    source="""
        def echo@(value):
            return «value¦type(value)(value)¦[value]¦value or None»
        def describe@(*arguments, **keywords):
            return [«repr¦str»(item) for item in arguments], «list¦sorted»(keywords.items())
        def get_constant@():
            return «$CONSTANT¦$value¦str($CONSTANT)»
        def get_type_names@(values):
            return «[type(value).__name__ for value in values]¦[type(values).__name__]»
    """,
    create="$value",
    rules={"CONSTANT": ["$value"]},
    checks="""
        echo@($value)
        echo@([obj@, $any])
        echo@(obj@) == obj@
        describe@($values)
        describe@(obj@, z=$value, a=$scalar)
        describe@(**{'b c': $value, 'a': $int})
        get_constant@()
        get_type_names@([$scalar, $scalar, obj@])
        echo@()
        echo@($int, value=$int)
    """,
)

IN_PLACE_SOURCE = """
    def update@(data, number):
        «pass¦data = data.copy()»
        $change
        $change
        return «$RESULT¦$result»
    def update_both@(first, second, number):
        for data in «(first, second)¦(first,)¦(second, second)»:
            $change
        return first «==¦!=» second
    def update_and_fail@(data, number):
        $change
        raise «ValueError¦KeyError»(«data¦type(data)(data)»)
"""


def define_in_place_idiom(type_name, create, changes, test_changes):
    return Idiom(
        f"in-place change of a {type_name}",
        source=IN_PLACE_SOURCE,
        preamble="from collections import Counter, OrderedDict, defaultdict, deque",
        create=create,
        rules={
            "RESULT": ["$result"],
            "result": ["None", "data", "len(data)", "data.copy()"],
            "MAPPING": ["Counter(", "OrderedDict(", "defaultdict(int, "],
            "create": [create],
            "change": changes,
            "test_change": test_changes,
        },
        checks="""
            (update@(obj@, $int), obj@)
            update@(obj@, $count) is obj@
            (update_both@(obj@, obj@, $count), obj@)
            (update_both@($create, obj@, $count), obj@)
        """,
        steps="""
            ! update@(obj@, $count)
            ? obj@

            before# = repr(obj@)
            ! update@(number=$count, data=obj@)
            ? repr(obj@) == before#

            ! update@(obj@, $count)
            ! $test_change
            ! update@(obj@, $count)
            ? list(obj@)

            holder# = ($create, $int)
            ! update@(holder#[0], $count)
            ? holder#

            ! update_and_fail@(obj@, $count)
            ? obj@

            try:
                update_and_fail@(obj@, $count)
            except Exception as error#:
                ? [argument is obj@ for argument in error#.args]
        """,
    )


IN_PLACE_IDIOMS = [
    define_in_place_idiom(
        "list",
        "[$ints]",
        [
            "data.«append(number)¦insert(0, number)¦append(float(number))»",
            "«data.sort()¦sorted(data)¦data.sort(reverse=True)»",
            "«data.reverse()¦data = data[::-1]»",
            "«data[:]¦data» = [item * number for item in data]",
            "data[:] = [«float¦int¦bool»(item) for item in data]",
            "«data += [number]¦data = data + [number]»",
            "«del data[:1]¦del data[-1:]¦data.clear()»",
            "data[«0¦-1»] = «number¦-0.0¦True»",
        ],
        ["obj@.append($int)", "obj@[0] = float(obj@[0])", "obj@.reverse()", "obj@.pop()"],
    ),
    define_in_place_idiom(
        "dict",
        "{$int_items}",
        [
            "data[«str¦int¦float»(number)] = number",
            "data.«setdefault¦get¦__setitem__»($word, number)",
            "for key in list(data)[:1]:\n    data[key] = data.«pop¦get»(key)",
            "data.update({key: «float¦int»(value) for key, value in data.items()})",
            "«data.pop($word, None)¦data.clear()¦data.popitem()»",
            "«data |= {$int_items}¦data = data | {$int_items}»",
        ],
        ["obj@[$word] = $int", "obj@[list(obj@)[0]] = obj@.pop(list(obj@)[0])", "obj@.popitem()"],
    ),
    define_in_place_idiom(
        "set",
        "set([$ints, $words])",
        [
            "data.«add¦discard»(«number¦float(number)»)",
            "«data |= set([$ints])¦data = data | set([$ints])¦data ^= set([$ints])»",
            "data.«difference_update¦intersection_update¦difference»(set([$ints, $words]))",
            "data.add(«number¦str(number)»)\ndata.pop()",
        ],
        ["obj@.add($key)", "obj@.pop()", "obj@.update(range(20))", "obj@.discard($int)"],
    ),
    define_in_place_idiom(
        "nested list",
        "[$rows]",
        [
            "for row in data:\n    «row.append(number)¦row = row + [number]¦row.insert(0, number)»",
            "data.append(«list(data[0])¦data[0]¦tuple(data[0])»)",
            "«data[0][:]¦data[0]» = sorted(data[0])",
            "data[0], data[-1] = «data[-1], data[0]¦list(data[-1]), list(data[0])»",
            "data[-1][0] «+=¦-=¦=» number",
        ],
        ["obj@[0].append($int)", "obj@.append(obj@[0])", "obj@[0] = list(obj@[0])"],
    ),
    define_in_place_idiom(
        "deque",
        "deque([$ints], 4 + $index)",
        [
            "data.«append¦appendleft»(number)",
            "data.rotate(«number¦0¦-number»)",
            "data[0] «+=¦*=» 1",
        ],
        ["obj@.append($int)", "obj@.popleft()", "obj@.rotate()"],
    ),
    define_in_place_idiom(
        "dict subclass",
        "$MAPPING{$int_items})",
        [
            "data[$word] «+=¦=¦-=» number",
            "for key in list(data)[:1]:\n    data[key] = data.«pop¦get»(key)",
            "data[«str¦int»(number)] = data.get($word, «0¦None»)",
        ],
        ["obj@[$word] = $int", "obj@[$word] += 1", "obj@.popitem()"],
    ),
    define_in_place_idiom(
        "bytearray",
        "bytearray($bytes)",
        ["data.«append(number % 256)¦insert(0, 1)»", "«data.reverse()¦data = data[::-1]»"],
        ["obj@.append($count)", "obj@.reverse()"],
    ),
]

ALIASING = Idiom(
    "aliasing",
    source="""
        def create_grid@(height, width, cell):
            return «[[cell] * width for _ in range(height)]¦[[cell] * width] * height»
        def clone@(rows):
            return «[list(row) for row in rows]¦list(rows)¦rows»
        def wrap@(value):
            return {'first': value, 'second': («value¦list(value)», $scalar)}
        def find_longest@(rows):
            return «max(rows, key=len)¦list(max(rows, key=len))¦max(rows[::-1], key=len)»
        def create_cycle@(value):
            node = [value]
            node.append(«node¦[value]¦list(node)»)
            return node
    """,
    create="[$rows]",
    checks="""
        clone@(obj@) is obj@
        clone@(obj@)[0] is obj@[0]
        wrap@(obj@)['second'][0] is obj@
        [row is find_longest@(obj@) for row in obj@]
        create_grid@($count, $count, $scalar)
        create_cycle@($scalar)
    """,
    steps="""
        grid# = create_grid@($count, $count, $any)
        grid#[0][0] = $scalar
        ? grid#

        copy# = clone@(obj@)
        copy#[0].append($int)
        $steps
        ? (obj@, copy#)

        find_longest@(obj@).append($scalar)
        ? obj@

        wrapped# = wrap@(obj@)
        obj@.append([$int])
        ? wrapped#

        cycle# = create_cycle@($value)
        ? cycle#[1][-1] is cycle#
    """,
)

MODULE_STATE = Idiom(
    "module state",
    source="""
        history@ = []
        table@ = {$int_items}
        call_count@ = 0
        LIMIT@ = «$LIMIT¦$int¦$LIMIT.0»
        def record@(value):
            global call_count@
            call_count@ += «1¦2¦0»
            history@.«append(value)¦insert(0, value)¦append(repr(value))»
            return «call_count@¦len(history@)»
        def get_history@():
            return «$HISTORY¦history@¦list(history@)¦tuple(history@)»
        def reset@():
            global history@
            «$RESET¦history@ = []¦history@.clear()¦pass»
        def look_up@(key):
            return table@.«get¦pop¦setdefault»(key, «LIMIT@¦$LIMIT»)
    """,
    create="[$ints]",
    rules={
        "LIMIT": ["$int"],
        "HISTORY": ["history@", "list(history@)"],
        "RESET": ["history@ = []", "history@.clear()"],
    },
    checks="""
        record@($scalar)
        (record@(obj@), history@[-1:])
        get_history@()[-2:]
        get_history@() is solution.history@
        (call_count@, solution.call_count@)
        (LIMIT@, look_up@($word))
        (reset@(), len(history@))
    """,
    steps="""
        record@(obj@)
        obj@.append($int)
        $steps
        ? get_history@()[-1:]

        history# = get_history@()
        record@($scalar)
        ? history#[-2:]

        ! get_history@().append($scalar)
        ? len(get_history@())

        table@[$word] = $value
        ? [look_up@(key) for key in list(table@)]

        solution.LIMIT@ = $scalar
        ? look_up@(None)

        solution.history@ = obj@
        record@($int)
        ? obj@[-3:]
        solution.history@ = []
    """,
)

RETAINED_VALUE = Idiom(
    "retained value",
    source="""
        cache@ = {}
        attached@ = [{}]
        def attach@(table):
            attached@[0] = «table¦dict(table)»
        def increment@(key):
            attached@[0][key] = attached@[0].get(key, 0) + «1¦1.0¦2»
        def get_total@():
            return «sum(attached@[0].values())¦len(attached@[0])»
        def append_to@(value, target=«None¦[]»):
            target = [] if «target is None¦not target» else target
            target.append(value)
            return target
        def get_cached@(key, default):
            return cache@.«setdefault¦get»((key,), «default¦list(default)»)
        def list_squares@(count):
            squares = cache@.setdefault(count, [index «*¦+» index for index in range(count)])
            return «$SQUARES¦squares¦list(squares)»
    """,
    create="{$int_items}",
    rules={"SQUARES": ["squares", "list(squares)"], "many": ["3"] * 12 + ["20", "20", "250"]},
    checks="""
        (append_to@($scalar), append_to@($value))
        list_squares@($count) is list_squares@($count)
        (increment@($word), obj@)
        get_total@()
    """,
    steps="""
        attach@(obj@)
        $steps
        increment@($word)
        ? obj@

        attach@(obj@)
        obj@[$word] = $int
        ? get_total@()

        table# = {index: index for index in range($many)}
        attach@(table#)
        total# = 0
        for index# in range($many):
            increment@(index# % 7)
            table#[index# % 5] = table#.get(index# % 5, 0) + 1
            total# += get_total@() + table#[0]
        ? total#

        inner# = [$ints]
        append_to@($int, get_cached@($word, inner#))
        inner#.append($int)
        ? (inner#, get_cached@($word, []))

        outer# = {'rows': [[$ints]]}
        keys# = outer#.keys()
        get_cached@($key, outer#['rows']).append($scalar)
        attach@(outer#)
        increment@($word)
        ? (list(keys#), outer#)
        attach@({})

        list_squares@(3).append($int)
        ? list_squares@(3)

        target# = $int_list
        append_to@($any, target#)
        ? len(target#)
    """,
)

ORDERING = Idiom(
    "iteration order",
    source="""
        def list_members@(values):
            return «list¦sorted¦tuple»(values)
        def deduplicate@(values):
            return «$UNIQUE¦set(values)¦dict.fromkeys(values)¦list(set(values))»
        def build_set@(count):
            members = set(range(«count * 8¦count * 9»))
            members -= set(range(«0¦1», count * 8, 3)) | set(range(count * 6))
            return members
        def take@(values):
            return values.«pop()¦copy().pop()»
    """,
    create="$set",
    rules={
        "set": [
            "set([$words])",
            "set([$ints])",
            "set([$keys])",
            "set(range(40)) - set(range($int))",
        ],
        "UNIQUE": ["set(values)", "dict.fromkeys(values)", "frozenset(values)"],
    },
    checks="""
        list_members@(obj@) == list(obj@)
        list_members@({$items})
        list_members@(frozenset([$keys]))
        list(deduplicate@([$keys, $keys]))
        list(build_set@($count))
        list(build_set@($count) | set([$ints]))
        build_set@($count).pop()
        (take@(obj@), list(obj@))
    """,
    steps="""
        members# = build_set@($count)
        members#.add($int)
        ? list(members#)

        ! obj@.pop()
        obj@.add($key)
        ? take@(obj@)
    """,
)

BUILTIN_EXCEPTION = Idiom(
    "built-in exception",
    source="""
        def validate@(number):
            if number «<¦<=¦>» $int:
                «raise¦return» «$ERROR¦$error»
            return number
        def parse@(text):
            try:
                return «int¦float»(text)
            except «ValueError¦Exception¦TypeError» as cause:
                error = $ERROR
                «error.add_note(text)¦pass»
                error.position = «[len(text)]¦(len(text),)»
                raise error«$CHAIN¦ from None¦ from cause¦»
    """,
    create="$number",
    rules={
        "ERROR": ["$error"],
        "CHAIN": ["", " from cause", " from None"],
        "error": [
            "ValueError($text)",
            "KeyError($key)",
            "IndexError()",
            "TypeError($word, $value)",
            "ZeroDivisionError($text)",
            "FileNotFoundError(2, $text, $word)",
            "StopIteration($value)",
            "AssertionError($text)",
            "AttributeError($text, name=$word)",
            "NotImplementedError()",
            "SystemExit($count)",
            "UnicodeDecodeError('utf-8', b'ab', 0, 1, $text)",
            "ExceptionGroup($word, [ValueError($int), KeyError($word)])",
        ],
        "property": [
            "args",
            "__cause__",
            "__context__",
            "__suppress_context__",
            "__notes__",
            "position",
            "filename",
            "value",
            "code",
            "name",
            "exceptions",
        ],
    },
    checks="""
        validate@(obj@)
        validate@(-10)
        validate@($scalar)
        parse@($word)
        [validate@(number) for number in [41, $ints]]
    """,
    steps="""
        try:
            parse@('x' + $word)
        except BaseException as error#:
            ? error#.$property
            ? error#.__context__

        try:
            parse@('x' + $word)
        except BaseException as error#:
            ? (error#, error#.args, str(error#))

        try:
            ? validate@(41)
            validate@($int)
        except (LookupError, ValueError):
            $steps
        except BaseException as error#:
            ? error#.args
    """,
)

IDIOMS = [
    PURE_FUNCTION,
    PURE_FUNCTION,
    ROUND_TRIP,
    *IN_PLACE_IDIOMS,
    ALIASING,
    MODULE_STATE,
    RETAINED_VALUE,
    ORDERING,
    BUILTIN_EXCEPTION,
]
