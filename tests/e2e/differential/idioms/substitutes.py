"""Idioms in which the test supplies objects: mocks, patches and instances of its own classes."""

from differential.grammar import Idiom

MOCK_ARGUMENT = Idiom(
    "mock argument",
    source="""
        class Mailer@:
            def «send¦post»(self, address, body=«''¦None»):
                raise NotImplementedError
        def notify@(mailer, addresses):
            results = []
            for address in «addresses¦addresses[:1]¦addresses * 2»:
                try:
                    results.append(mailer.«send¦post»(address, «body=¦»$TEXT))
                except «OSError¦Exception¦KeyError»:
                    results.append(«None¦False»)
            return results
        def read_all@(resource):
            with resource as handle:
                return «len(resource)¦0», «list¦tuple»(handle.lines)
    """,
    preamble="from unittest import mock",
    create="$mock",
    rules={
        "TEXT": ["$text"],
        "mock": [
            "mock.Mock(**{'send.return_value': $value})",
            "mock.Mock(spec=Mailer@, **{'send.return_value': $scalar})",
            "mock.Mock(spec=['send'], **{'send.return_value': $scalar})",
            "mock.create_autospec(Mailer@, instance=True, **{'send.return_value': $int})",
        ],
        "effect": ["[$value, OSError(), $value]", "ValueError($word)", "lambda *a, **k: list(a)"],
    },
    checks="""
        notify@(obj@, [$words])
        (notify@(obj@, [$words]), obj@.send.call_count)
        isinstance(obj@, Mailer@)
        hasattr(obj@, 'post')
    """,
    steps="""
        obj@.send.reset_mock(side_effect=True)
        notify@(obj@, ['ada'])
        obj@.send.assert_called_once_with('ada', body=$TEXT)

        obj@.send.side_effect = $effect
        ? notify@(obj@, [$word, $word])
        obj@.send.side_effect = None
        ? obj@.send.call_args

        address# = $identifiable
        notify@(obj@, [address#])
        ? obj@.send.call_args.args[0] is address#

        resource# = mock.MagicMock()
        resource#.__len__.return_value = $count
        resource#.__enter__.return_value.lines = [$words]
        ? read_all@(resource#)
        ? resource#.__exit__.call_count
    """,
)

PATCH = Idiom(
    "patch",
    source="""
        import random
        import time
        from time import time as get_time@
        RATE@ = $count
        def fetch@(key):
            return len(key)
        def get_price@(key):
            return «fetch@(key)¦len(key)¦fetch@(key) + 0 * fetch@(key)» * «RATE@¦2»
        def get_age@(start):
            return «time.time()¦get_time@()» - start
        def choose@(values):
            return «random.choice(values)¦values[0]¦random.choice(values[1:] or values)»
        def prompt@():
            print(«'Hello'¦'Hi'», input(«'Name: '¦''»))
        def read_header@(path):
            with open(path«¦, 'rb'») as file:
                return file.«readline()¦read()»
        class Client@:
            def request(self, key):
                return key
            def get(self, key):
                return [«self.request(key)¦key¦Client@.request(self, key)»]
    """,
    preamble="from unittest import mock",
    create="Client@()",
    checks="(get_price@($word), obj@.get($scalar))",
    steps="""
        with mock.patch('solution.fetch@', return_value=$int) as fetch#:
            ? get_price@($word)
            $steps
        ? fetch#.call_args_list

        with mock.patch.object(solution, 'fetch@', wraps=solution.fetch@) as fetch#:
            ? (get_price@($word), fetch#.call_count)

        with mock.patch.object(solution, 'RATE@', $number):
            $steps
            ? get_price@($word)

        with mock.patch('time.time', return_value=$float):
            ? get_age@($int)

        with mock.patch('$choice', side_effect=lambda values: values[-1]) as choice#:
            ? (choose@([$words]), choice#.call_args)

        with mock.patch('builtins.input', side_effect=[$word]) as input#:
            with mock.patch('builtins.print') as print#:
                prompt@()
        ? (input#.mock_calls, print#.mock_calls)

        with mock.patch('builtins.open', mock.mock_open(read_data='a\\nb')) as open#:
            header# = read_header@($word)
        ? (header#, open#.call_args)

        with mock.patch.object($owner, 'request', return_value=$value) as request#:
            ? obj@.get($scalar)
        ? (request#.call_args, obj@.get($int))

        with mock.patch.object(Client@, 'request', autospec=True, return_value=$int) as request#:
            obj@.get(1)
        request#.assert_called_once_with(obj@, 1)

        @mock.patch('solution.fetch@', side_effect=KeyError($word))
        def check#(fetch):
            ? get_price@($word)
        check#()
    """,
    pytest_steps="""
        with monkeypatch.context() as patcher#:
            patcher#.setattr(solution, 'fetch@', lambda key: $int)
            patcher#.setattr(Client@, 'request', lambda self, key: $value)
            ? (get_price@($word), obj@.get($int))
    """,
    rules={"owner": ["Client@", "obj@"], "choice": ["random.choice", "solution.random.choice"]},
)

OWN_CLASS = Idiom(
    "the test's own class",
    source="""
        import copy
        class Anything@:
            def __eq__(self, other):
                return True
        def find_largest@(cards):
            return «max(cards)¦min(cards)¦copy.copy(max(cards))¦Anything@()»
        def promote@(card):
            «pass¦card = copy.copy(card)»
            card.rank «+=¦-=» 1
            card.notes.append(«card.rank¦str(card.rank)»)
        def duplicate@(card):
            return «type(card)(card.rank)¦card¦Anything@()¦copy.deepcopy(card)»
        def sort_cards@(cards):
            «cards.sort()¦cards.sort(key=lambda card: -card.rank)¦sorted(cards)»
        def describe@(card):
            return type(card).__name__, «repr(card)¦card.rank», «card.get_label()¦None»
    """,
    preamble="""
        import dataclasses
        $DEFINITION
            def __lt__(self, other):
                Card@.comparison_count += 1
                return self.rank < other.rank
            def get_label(self):
                return f'rank {self.rank}'
        Card@.comparison_count = 0
    """,
    create="Card@($int)",
    rules={
        "DEFINITION": [
            "@dataclasses.dataclass\nclass Card@:\n    rank: int\n"
            "    notes: list = dataclasses.field(default_factory=list)",
            "class Card@:\n"
            "    def __init__(self, rank):\n        self.rank, self.notes = rank, []\n"
            "    def __repr__(self):\n        return f'Card({self.rank})'\n"
            "    def __eq__(self, other):\n"
            "        return self.rank == other.rank if isinstance(other, Card@) else NotImplemented",
        ]
    },
    checks="""
        find_largest@([obj@, Card@($int)]) is obj@
        find_largest@([Card@($int), Card@(50)]) == Card@(50)
        (promote@(obj@), obj@.rank, obj@.notes)
        duplicate@(obj@) == Card@(obj@.rank)
        (duplicate@(obj@) is obj@, type(duplicate@(obj@)) is Card@)
        describe@(obj@)
    """,
    steps="""
        cards# = [Card@(rank) for rank in [$ints]] + [obj@]
        Card@.comparison_count = 0
        sort_cards@(cards#)
        ? (cards#, Card@.comparison_count)
    """,
)

OWN_VALUE_TYPES = Idiom(
    "the test's own enum and subclasses",
    source="""
        import collections.abc
        import enum
        def get_name@(member):
            return member.«name¦value», isinstance(member, «enum.Enum¦int»)
        def get_last@(member):
            return list(type(member))[«-1¦0»]
        def search@(values, target):
            for index in range(len(values)):
                if values[index] == target«¦ and index¦ and list(values)»:
                    return index
        def classify@(value):
            return isinstance(value, collections.abc.«Sequence¦Mapping»), type(value) «is¦is not» int
        def move@(point):
            return «point._replace(x=point.x + 1)¦(point.x + 1, point.y)¦point»
    """,
    preamble="""
        import collections
        import collections.abc
        import enum
        class Suit@($ENUM):
            CLUBS = 1
            HEARTS = 2
        class Meters@(int):
            pass
        class CountingList@($SEQUENCE):
            def __init__(self, values):
                self.values, self.read_count = values, 0
            def __len__(self):
                return len(self.values)
            def __getitem__(self, index):
                self.read_count += 1
                return self.values[index]
            def __repr__(self):
                return 'CountingList'
        Point@ = collections.namedtuple('Point@', 'x y')
    """,
    create="CountingList@([$ints, 7])",
    rules={
        "ENUM": ["enum.Enum", "enum.IntEnum"],
        "SEQUENCE": ["collections.abc.Sequence", "object", "list"],
    },
    checks="""
        get_name@(Suit@.CLUBS)
        get_last@(Suit@.CLUBS) is Suit@.HEARTS
        (search@(obj@, 7), obj@.read_count)
        classify@(obj@)
        classify@(Meters@($int))
        move@(Point@($int, $scalar))
        type(move@(Point@($int, $int))) is Point@
    """,
)

DERIVED_CLASS = Idiom(
    "the test's subclass of the submission's class",
    source="""
        class Report@:
            def __init__(self, title):
                self.title = «title¦title.upper()»
            def get_rows(self):
                return []
            def render(self):
                return [self.title, *«self.get_rows()¦Report@.get_rows(self)¦[]»]
    """,
    create="$word",
    steps="""
        class Sales#(Report@):
            def get_rows(self):
                return [*super().get_rows(), $value]
        ? Sales#(obj@).render()
        ? isinstance(Sales#(obj@), Report@)
    """,
)

IDIOMS = [MOCK_ARGUMENT, PATCH, OWN_CLASS, OWN_VALUE_TYPES, DERIVED_CLASS]
