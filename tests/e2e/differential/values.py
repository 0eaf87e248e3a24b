"""Grammar rules for plain values, and for typed expressions over a function's parameters."""

WORDS = "a b ab Ada pear fig plum Kiwi x_1 level noon total 42 -7 3.5".split()
UNUSUAL_STRINGS = ["", " ", "a b  c", "é", "ß", "日本", "\U0001f600", "a\nb\r\n", "\0", "\ud800"]
UNUSUAL_INTEGERS = [-1, 0, 255, 256, 257, 2**31, -(2**63), 2**63, 2**64, 10**30]
UNUSUAL_FLOATS = ["0.0", "-0.0", "1.0", "0.1", "1e308", "5e-324", "float('inf')"]


def repeat_template(template, minimum=0, maximum=5):
    """Returns a rule for a comma-separated sequence of `template`."""
    return lambda rng: ", ".join([template] * rng.randint(minimum, maximum))


# A rule is a list of alternative templates, or a function from a random generator to a template.
VALUE_RULES = {
    "count": lambda rng: str(rng.randint(1, 4)),
    "index": lambda rng: str(rng.randint(-2, 3)),
    "int": lambda rng: str(rng.randint(-9, 40)),
    "large_int": lambda rng: str(rng.choice(UNUSUAL_INTEGERS) + rng.randint(0, 1)),
    "float": lambda rng: repr(rng.randint(-400, 400) / rng.choice([4, 10, 7])),
    "unusual_float": UNUSUAL_FLOATS,
    "bool": ["True", "False"],
    "word": lambda rng: repr(rng.choice(WORDS)),
    "text": lambda rng: repr(" ".join(rng.choices(WORDS, k=rng.randint(1, 4)))),
    "unusual_string": lambda rng: ascii(rng.choice(UNUSUAL_STRINGS)),
    "bytes": lambda rng: f"bytes({list(rng.randbytes(rng.randint(0, 3)))})",
    "ints": repeat_template("$int", 1, 6),
    "words": repeat_template("$word", 1),
    "keys": repeat_template("$key", 1),
    "values": repeat_template("$value", 0, 3),
    "int_items": repeat_template("$word: $int", 1, 4),
    "items": repeat_template("$key: $value", 0, 3),
    "rows": repeat_template("[$ints]", 1, 3),
    "int_list": ["[$ints]"] * 7 + ["[]"],
    "int_dict": ["{$int_items}"] * 7 + ["{}"],
    "number": ["$int", "$float"],
    # None and NaN are hashed by address, so the order of a set that has one varies between runs.
    "key": ["$int", "$word", "$word", "$bool", "$float", "($int, $word)", "frozenset([$ints])"],
    "scalar": (
        "$int $int $large_int $float $unusual_float $bool None $word $text $unusual_string $bytes "
        "complex($int,$float)"
    ).split(),
    # A set display of constants has another order when its code is loaded from a .pyc file.
    "container": ["[$values]", "[$ints]", "{$items}", "$int_dict", "set([$keys])", "[$rows]"],
    # The values whose identity proctor preserves between calls.
    "identifiable": ["$large_int", "$float", "$text", "($int, $word)", "[$any]", "{$key: $any}"],
    "value": ["$scalar", "$scalar", "$container", "$container", "($value, $value)", "()"],
}

# The parameters are `number`, `text`, `numbers` and `table`.
EXPRESSION_RULES = {
    "int_expression": [
        "«number¦-number¦float(number)»",
        "«len(numbers)¦len(set(numbers))¦len(numbers) - 1»",
        "table.get(text, «0¦None¦False»)",
        "($int_expression «+¦-» $int_expression)",
        "($int_expression «*¦+» $int)",
        "($int_expression «//¦/¦%» $count)",
        "«sum¦len¦max»($list_expression)",
        "«max¦min»($list_expression, default=$int)",
        "len($str_expression)",
        "$list_expression[«0¦-1»]",
        "($int_expression if $bool_expression else $int_expression)",
    ],
    "float_expression": [
        "(number «/¦//» $count)",
        "($int_expression * $float«¦ + 1e-9¦ + 1e-3»)",
        "round($float_expression, «2¦1¦None»)",
        "(sum(numbers) / «len(numbers)¦max(len(numbers), 1)»)",
    ],
    "bool_expression": [
        "(number «>¦>=¦<» $int)",
        "«bool¦len¦list»(numbers)",
        "(text «in¦not in» table)",
        "«bool¦int»($int_expression % 2)",
        "($bool_expression «and¦or» $bool_expression)",
        "«all¦any»(item > $int for item in $list_expression)",
    ],
    "str_expression": [
        "text«¦.strip()¦.lower()¦.encode()»",
        "«str¦repr¦hex»(number)",
        "$str_expression.«upper¦title¦casefold»()",
        "$str_expression[«::-1¦:¦1:»]",
        "«'-'¦' '».join(map(str, $list_expression))",
        "format($float_expression, «'.2f'¦'.1f'¦'g'»)",
        "($str_expression + $str_expression)",
    ],
    "list_expression": [
        "«list(numbers)¦numbers¦tuple(numbers)»",
        "«sorted¦list»(table.values())",
        "«sorted¦list¦set»($list_expression)",
        "[item «*¦+» $int_expression for item in numbers]",
        "[item for item in $list_expression if item «>¦>=¦!=» $int]",
        "($list_expression + $list_expression)",
        "$list_expression[«:¦1:¦:-1»]",
        "«list¦tuple»(range($count))",
    ],
    "dict_expression": [
        "«dict(table)¦table¦dict(reversed(table.items()))»",
        "{«item¦str(item)¦float(item)»: $int_expression for item in numbers}",
        "{**$dict_expression, text: $expression}",
        "«{key: [] for key in table}¦dict.fromkeys(table, [])»",
    ],
    "set_expression": [
        "«set¦frozenset¦sorted»(numbers)",
        "«set¦list»(text.split())",
        "(set($list_expression) «&¦|¦-» set($list_expression))",
    ],
    "expression": [
        *(f"${name}_expression" for name in "int float bool str list list dict set".split()),
        "«tuple¦list»([$expression, $expression])",
        "[$expression, $expression]",
        "($expression if $bool_expression else «None¦False¦[]»)",
    ],
}
