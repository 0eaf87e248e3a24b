"""Idioms in which the submission defines classes."""

from differential.grammar import Idiom

CONTAINER_CLASS = Idiom(
    "container class",
    source="""
        class Bag@:
            $SLOTS
            shared = []
            def __init__(self, items=()):
                self.items = «list(items)¦items or []¦Bag@.shared»
            def add(self, item):
                self.items.«append(item)¦insert(0, item)»
                return «$ADDED¦None¦self¦item»
            def pop(self):
                if not self.items:
                    «raise IndexError('empty')¦raise ValueError('empty')¦return None»
                return self.items.pop(«¦0»)
            $members
    """,
    members="""
        def «__len__¦length»(self):
            return len(«self.items¦self.items[1:]»)

        def __iter__(self):
            «return iter(self.items)¦return reversed(self.items)¦return iter(self.items[:])»

        def __getitem__(self, index):
            return self.items[«index¦-1»]

        def «__setitem__¦set_item»(self, index, item):
            self.items[index] = item

        def «__contains__¦contains»(self, item):
            return item «in¦not in» self.items[:2]

        def «__repr__¦__str__»(self):
            return f'Bag({«len(self.items)¦self.items[:1]»})'

        «@property¦»
        def size(self):
            return «len(self.items)¦float(len(self.items))»

        «@classmethod¦@staticmethod»
        def create_from(cls, *items):
            return cls(items)

        def to_list(self):
            return «list(self.items)¦self.items¦tuple(self.items)»
    """,
    preamble="import copy",
    create="Bag@([$values])",
    rules={
        "SLOTS": ["__slots__ = ('items',)", "'A bag.'", "'A collection.'"],
        "ADDED": ["None", "self"],
        "ATTRIBUTE": ["items", "size", "label"],
        "copy": ["copy.copy", "copy.deepcopy"],
    },
    checks="""
        obj@.add($scalar) is obj@
        obj@.pop()
        (len(obj@), bool(obj@))
        list(obj@)
        list(reversed(obj@))
        obj@[$index]
        obj@[1:]
        $scalar in obj@
        (repr(obj@)[:4], str(obj@)[:4])
        obj@.size
        obj@.items
        obj@.missing
        Bag@.create_from($values).items
        Bag@().items is Bag@().items
        (obj@ == obj@, obj@ == Bag@(), obj@ != $scalar)
        sorted(vars(obj@))
        len({obj@, obj@, Bag@()})
        (isinstance(obj@, Bag@), type(obj@) is Bag@, callable(obj@))
    """,
    steps="""
        item# = $identifiable
        obj@.add(item#)
        $steps
        ? obj@.pop() is item#

        ! obj@[$index] = $value
        ? obj@.to_list()

        ! obj@.to_list().append($scalar)
        obj@.items.append($scalar)
        ? obj@.items[-2:]

        items# = [$ints]
        bag# = Bag@(items#)
        bag#.add($value)
        ? items#

        ! obj@.$ATTRIBUTE = [$ints]
        ? obj@.$ATTRIBUTE

        bag# = Bag@([$rows])
        copy# = $copy(bag#)
        copy#.items[0].append($int)
        ? bag#.items
    """,
)

INHERITANCE = Idiom(
    "inheritance",
    source="""
        import abc
        class Shape@(«$BASE¦object¦abc.ABC»):
            instance_count = 0
            def __init__(self, size):
                self.size = size
                «Shape@¦type(self)¦self».instance_count += 1
            @abc.abstractmethod
            def get_area(self):
                raise NotImplementedError
            def describe(self):
                return ['shape', «self.get_area()¦self.size»]
        class Named@:
            def describe(self):
                return ['named', *«super().describe()¦[]»]
        class Square@(Shape@):
            def «get_area¦area»(self):
                return self.size «*¦+» self.size
        class Tile@(«Named@, Square@¦Square@, Named@¦Square@»):
            def __init__(self, size, color=$word):
                «super().__init__(size)¦self.size = size»
                self.color = color
            $members
        def measure@(shapes):
            return [«shape.get_area()¦Square@.get_area(shape)» for shape in shapes]
    """,
    members="""
        def «describe¦description»(self):
            return [self.color, *«super()¦Square@(self.size)».describe()]

        def «get_area¦area»(self):
            return super().get_area() «-¦+» $count
    """,
    preamble="import inspect",
    create="$class($count)",
    rules={
        "BASE": ["object", "abc.ABC"],
        "class": ["Square@", "Tile@"],
        "any_class": ["Shape@", "Named@", "Square@", "Tile@"],
    },
    checks="""
        obj@.describe()
        measure@([obj@, $class($int)])
        Shape@($int).get_area()
        Shape@.instance_count
        isinstance(obj@, $any_class)
        issubclass($class, ($any_class, int))
        type(obj@) is $class
        obj@.__class__.__name__
        [base.__name__ for base in $class.__mro__]
        Tile@.__bases__ == (Named@, Square@)
        'get_area' in vars($any_class)
        $class.describe is Shape@.describe
        Square@.get_area(obj@)
        inspect.isabstract($any_class)
        (inspect.isclass($class), isinstance($class, type), type($class).__name__)
        sorted(vars(obj@).items())
    """,
    steps="""
        obj@.size = $number
        ? obj@.describe()

        Shape@.instance_count = $int
        $steps
        ? $class(1).instance_count
    """,
)

OPERATORS = Idiom(
    "operators",
    source="""
        import functools
        @functools.total_ordering
        class Vector@:
            def __init__(self, x, y):
                self.x, self.y = «x, y¦y, x¦float(x), y»
            def «__eq__¦equals»(self, other):
                if not isinstance(other, Vector@):
                    return «NotImplemented¦False¦True»
                return «(self.x, self.y) == (other.x, other.y)¦self.x == other.x¦True»
            def __lt__(self, other):
                return (self.x, self.y) «<¦<=¦>» (other.x, other.y)
            def __repr__(self):
                return f'Vector({self.x}, {self.«y¦x»})'
            $members
    """,
    members="""
        def __add__(self, other):
            return «Vector@¦complex»(self.x + other.x, self.y «+¦-» other.y)

        def «__iadd__¦add»(self, other):
            self.x += other.x
            return «self¦Vector@(self.x, self.y)¦None»

        def __mul__(self, factor):
            return Vector@(self.x * factor, self.y «*¦+» factor)
        «__rmul__¦multiply» = __mul__

        def __matmul__(self, other):
            return self.x * other.x «+¦-» self.y * other.y

        def __neg__(self):
            return Vector@(-self.x, «-¦»self.y)

        def __abs__(self):
            return «abs¦float»(self.x) + abs(self.y)

        def «__hash__¦get_hash»(self):
            return hash((self.x, «self.y¦0»))

        def «__bool__¦is_nonzero»(self):
            return self.x «>¦<» 10

        def __format__(self, specification):
            return format(self.«x¦y», specification)

        def __call__(self, factor=«1¦2»):
            return self.x * factor

        def «__index__¦__int__»(self):
            return int(self.x)
    """,
    create="Vector@($int, $int)",
    rules={
        "vector": ["obj@", "obj@", "Vector@($int, $count)", "Vector@(obj@.x, $count)", "$compound"],
        "compound": [
            "($vector + $vector)",
            "($vector * $count)",
            "($count * $vector)",
            "(-$vector)",
        ],
        "comparison": ["==", "!=", "<", "<=", ">", ">="],
    },
    checks="""
        $compound
        $compound.y
        $vector $comparison $vector
        obj@ == Vector@(obj@.x, obj@.y)
        [obj@] == [Vector@(obj@.x, obj@.y)]
        obj@ == None
        $vector @ $vector
        (abs($vector), bool($vector))
        sorted([$vector, $vector, $vector])
        max($vector, $vector).x
        sum([$vector, $vector], Vector@(0, 0))
        len({obj@, Vector@(obj@.x, obj@.y), $vector})
        {obj@: $int}.get(Vector@(obj@.x, obj@.y))
        f'{obj@:>5}'
        obj@($count)
        list(range(50))[obj@]
        obj@ - obj@
    """,
    steps="""
        total# = obj@
        ! total# += $vector
        ? (total# is obj@, obj@)
    """,
    unittest_steps="""
        self.assertEqual(Vector@(obj@.x, obj@.y), obj@)
        self.assertNotEqual(Vector@(obj@.x, obj@.y + 1), obj@)
    """,
)

DATACLASS = Idiom(
    "dataclass",
    source="""
        import dataclasses
        @dataclasses.dataclass(«$OPTIONS¦$options¦eq=False»)
        class Item@:
            name: str
            price: «float¦int» = «$PRICE¦$int»
            tags: «list[str]¦list» = dataclasses.field(default_factory=«list¦tuple», compare=«False¦True»)
            def __post_init__(self):
                if self.price «<¦<=» 0:
                    raise ValueError('negative price')
        def discount@(item):
            return dataclasses.replace(item, price=item.price «/¦//» 2)
    """,
    preamble="import dataclasses\nimport typing",
    create="Item@($word, $count, [$words])",
    rules={
        "OPTIONS": ["$options"],
        "options": ["", "order=True", "frozen=True", "slots=True", "frozen=True, order=True"],
        "PRICE": ["$count"],
    },
    checks="""
        Item@($word)
        Item@(price=$index, name=$word).price
        discount@(obj@) == Item@(obj@.name, obj@.price / 2)
        obj@ < Item@($word, $count)
        dataclasses.asdict(obj@)
        dataclasses.astuple(discount@(obj@))
        dataclasses.replace(obj@, name=$word)
        [field.name for field in dataclasses.fields(Item@)]
        [field.type for field in dataclasses.fields(obj@)] == [str, float, list[str]]
        typing.get_type_hints(Item@)['tags'] == list[str]
        dataclasses.is_dataclass(obj@)
        len({obj@, Item@(obj@.name, obj@.price)})
    """,
    steps="""
        ! obj@.price = $count
        obj@.tags.append($word)
        ? obj@

        match obj@:
            case Item@(name#, price=price#):
                ? (name#, price#)
    """,
)

ENUM = Idiom(
    "enum and named tuple",
    source="""
        import collections
        import enum
        class Color@(«$BASE¦enum.Enum¦enum.IntEnum»):
            RED = «1¦8»
            GREEN = 2
            BLUE = «4¦2»
            def get_next(self):
                members = list(Color@)
                return members[(members.index(self) «+¦-» 1) % len(members)]«¦.value¦.name»
        Pixel@ = collections.namedtuple('Pixel@', «'x color'¦'color x'», defaults=[«None¦0»])
        def paint@(x, color):
            return «Pixel@(x, color)¦(x, color)¦Pixel@(x, color.value)»
    """,
    preamble="import enum",
    create="$color",
    rules={
        "BASE": ["enum.Enum", "enum.Enum", "enum.IntEnum", "enum.Flag"],
        "color": ["Color@.RED", "Color@.BLUE", "Color@['GREEN']", "Color@(2)"],
    },
    checks="""
        obj@.get_next() is $color
        obj@.get_next() == $color
        (obj@.name, obj@.value, str(obj@))
        [color.name for color in Color@]
        (len(Color@), obj@ in Color@)
        Color@($count)
        list(Color@.__members__)
        issubclass(Color@, enum.Enum)
        isinstance(obj@, (int, enum.Flag))
        {Color@.RED: 1, Color@.BLUE: 2}.get(obj@)
        obj@ | $color
        paint@($int, obj@).color is obj@
        paint@(1, obj@) == (1, obj@)
        isinstance(paint@($int, obj@), Pixel@)
        type(paint@($int, obj@)) is tuple
        Pixel@($value)._replace(color=$word)
        (Pixel@._fields, Pixel@($int)._asdict())
    """,
)

CUSTOM_EXCEPTION = Idiom(
    "custom exception",
    source="""
        class BankError@(«$BASE¦Exception¦KeyError»):
            pass
        class Overdraft@(«BankError@¦Exception»):
            def __init__(self, balance, amount):
                super().__init__(f'{amount «-¦+» balance} too much')
                self.balance, self.amounts = balance, «[amount]¦amount»
            def «__str__¦describe»(self):
                return 'overdraft: ' + self.args[0]
        def withdraw@(balance, amount):
            if amount «<¦<=» 0:
                raise «BankError@¦ValueError»('negative', amount)
            if amount «>¦>=» balance:
                raise Overdraft@(balance, amount)« from KeyError(amount)¦»
            return balance - amount
        def attempt@(action):
            try:
                return action()
            except «BankError@¦Overdraft@¦Exception» as error:
                return «error¦str(error)»
    """,
    preamble="def fail@(error):\n    raise error",
    create="$int",
    rules={"BASE": ["Exception", "ValueError", "LookupError"]},
    checks="""
        withdraw@(obj@, $int)
        withdraw@($count, 50)
        withdraw@(obj@, -$count)
        issubclass(Overdraft@, (BankError@, KeyError))
        issubclass(BankError@, ValueError)
        str(Overdraft@($int, $int))
        attempt@(lambda: withdraw@(obj@, $int))
        attempt@(lambda: fail@(KeyError($word)))
        type(attempt@(lambda: fail@(BankError@($word)))) is BankError@
    """,
    steps="""
        try:
            withdraw@(obj@, 50)
        except BankError@ as error#:
            ? (error#.balance, error#.amounts, error#.__cause__)
            ? type(error#) is Overdraft@

        error# = Overdraft@($int, $int)
        ? attempt@(lambda: fail@(error#)) is error#
    """,
)

LINKED_NODES = Idiom(
    "linked nodes",
    source="""
        class Node@:
            def __init__(self, value, next=None):
                self.value, self.next = value, next
        def build@(values):
            head = None
            for value in «reversed¦list»(values):
                head = Node@(value, head)
            return head
        def reverse@(head):
            previous = None
            while head:
                node, head = «head¦Node@(head.value)», head.next
                node.next, previous = «previous¦None», node
            return previous
    """,
    preamble="""
        def list_values@(node):
            return [node.value, *list_values@(node.next)] if node else []
    """,
    create="build@([$ints])",
    checks="""
        list_values@(obj@)
        list_values@(reverse@(build@([$values])))
        list_values@(reverse@(Node@($any, Node@($int))))
        obj@.next is obj@.next
        reverse@(None)
    """,
    steps="""
        tail# = Node@($value)
        ? reverse@(Node@($int, tail#)) is tail#
        ? list_values@(tail#)

        obj@.next = Node@($scalar, obj@.next)
        ? list_values@(obj@)
    """,
)

LIFETIME = Idiom(
    "object lifetime",
    source="""
        import weakref
        class Handle@:
            open_count = 0
            instances = «weakref.WeakSet()¦set()»
            def __init__(self, payload=None):
                self.payload = payload
                Handle@.open_count += 1
                Handle@.instances.add(self)
            def «__del__¦close»(self):
                type(self).open_count -= 1
    """,
    preamble="import weakref",
    create="$count",
    steps="""
        count# = Handle@.open_count
        handles# = [Handle@($value) for _ in range(obj@)]
        ? Handle@.open_count - count#
        del handles#[0]
        ? Handle@.open_count - count#
        del handles#
        ? len(Handle@.instances)

        handle# = Handle@()
        reference# = weakref.ref(handle#)
        ? reference#() is handle#
        del handle#
        ? reference#() is None
    """,
)

BUILTIN_SUBCLASS = Idiom(
    "subclass of a built-in type",
    source="""
        class Stack@(list):
            def peek(self):
                return self[«-1¦0»]
            def «append¦push»(self, item):
                super().append(item «*¦+» 2)
        class Defaults@(dict):
            def «__missing__¦missing»(self, key):
                return «[key]¦key»
        def create_stack@(items):
            return «Stack@¦list»(items)
    """,
    create="create_stack@([$ints])",
    checks="""
        obj@.peek()
        (obj@.append($int), list(obj@))
        obj@ + [$int]
        (isinstance(obj@, list), isinstance(obj@, Stack@), type(obj@) is list)
        Stack@([1, 2]) == [1, $count]
        Defaults@({$int_items})[$word]
        dict(Defaults@(a=$value))
    """,
    steps="""
        obj@.extend([$ints])
        $steps
        ? obj@.peek()
    """,
)

IDIOMS = [
    CONTAINER_CLASS,
    INHERITANCE,
    OPERATORS,
    DATACLASS,
    ENUM,
    CUSTOM_EXCEPTION,
    LINKED_NODES,
    LIFETIME,
    BUILTIN_SUBCLASS,
]
