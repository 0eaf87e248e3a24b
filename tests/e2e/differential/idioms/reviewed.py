"""Idioms for which the right submission may need review. No difference may be silent."""

import dataclasses

from differential.grammar import Idiom
from differential.idioms.plain_data import IN_PLACE_IDIOMS
from differential.idioms.process_state import IDENTITY

COMPARISON_WITH_DATA = Idiom(
    "comparison with plain data",
    source="""
        class Amount@:
            def __init__(self, value):
                self.value = «value¦value + 1»
            def __eq__(self, other):
                return «self.value == other¦True¦False»
            def __lt__(self, other):
                return «self.value < other¦True»
            def __sub__(self, other):
                return «self.value - other¦0»
            def __repr__(self):
                return 'Amount'
    """,
    create="$int",
    checks="""
        Amount@(obj@) == obj@
        [obj@] == [Amount@(obj@)]
        Amount@(obj@) < $int
        Amount@(obj@) - $int
        Amount@(obj@) in ($ints, obj@)
    """,
)

COMPOUND_IDENTITY = dataclasses.replace(
    IDENTITY,
    name="identity of frozen sets and nested tuples",
    rules={"immutable": ["frozenset([$ints])", "tuple([[$ints], $word])"]},
)

# The tests import nothing, so only the submission's code shows that the process is involved.
SUBMISSION_SETTINGS = Idiom(
    "settings that the submission changes",
    source="""
        import decimal
        import sys
        def configure@(digits):
            «$CHANGE¦pass»
        def get_number@(value):
            return $NUMBER
    """,
    create="$count",
    rules={
        "CHANGE": [
            "decimal.getcontext().prec = digits",
            "decimal.setcontext(decimal.Context(prec=digits))",
            "decimal.getcontext().clear_traps()",
            "sys.set_int_max_str_digits(640 + digits)",
        ],
        "NUMBER": ["decimal.Decimal(value)", "decimal.Decimal(value)", "10 ** 700 + value"],
    },
    checks="""
        (configure@(obj@), str(get_number@($int) / 7)[:9])
        (configure@($count), len(str(get_number@($int))))
        str(get_number@($count) / 0)
    """,
)

# With StopIteration, a submission could end a test's loop before any comparison.
STOP_ITERATION = Idiom(
    "StopIteration in a test's loop",
    source="""
        def validate@(number):
            if number «<¦>» $int:
                raise «StopIteration¦ValueError»(number)
            return number
    """,
    create="[$ints]",
    checks="""
        list(map(validate@, obj@))
        list(filter(validate@, [$ints]))
    """,
)

ITERATION_STEPS = """
    data# = $create
    iterator# = iter(data#)
    ! update@(data#, $count)
    ? list(iterator#)

    data# = $create
    visited# = []
    def iterate#():
        for item in data#:
            visited#.append(repr(item))
            if len(visited#) < 3:
                update@(data#, len(visited#))
    ! iterate#()
    ? visited#
"""

IDIOMS = [
    COMPARISON_WITH_DATA,
    COMPOUND_IDENTITY,
    SUBMISSION_SETTINGS,
    STOP_ITERATION,
    *(
        dataclasses.replace(
            idiom, name=f"{idiom.name} during iteration", checks="", steps=ITERATION_STEPS
        )
        for idiom in IN_PLACE_IDIOMS
    ),
]
