"""Replaces the checks of a test file template, first with recording calls and then with assertions."""

import itertools
import re

from differential.exactness import prefer_exact

CHECK = re.compile(r"^( *)([?!])(\w*) (.*)$", re.MULTILINE)
RECORDER_IMPORT = "from differential.recorder import record_error, record_value\n"
BUILTIN_TYPES = "bool int float complex str bytes bytearray list tuple dict set frozenset".split()

# In a form, ACTUAL is the checked expression or statement. It is evaluated exactly once.
VALUE_FORMS = {
    "plain": {
        "any": [
            "assert (ACTUAL) == EXPECTED",
            "assert (ACTUAL) == EXPECTED",
            "assert EXPECTED == (ACTUAL), 'wrong result'",
            "assert not (ACTUAL) != EXPECTED",
        ],
        "builtin": [
            "actual = ACTUAL\nassert actual == EXPECTED\nassert type(actual) is TYPE",
            "actual = ACTUAL\nassert isinstance(actual, TYPE) and actual == EXPECTED",
            "assert repr(ACTUAL) == REPR",
        ],
        "bool": ["assert (ACTUAL) is EXPECTED", "assert bool(ACTUAL) == EXPECTED"],
        "NoneType": ["assert (ACTUAL) is None"] * 4,
        "int": ["assert EXPECTED <= (ACTUAL) < EXPECTED + 1"],
        "float": ["assert abs((ACTUAL) - EXPECTED) < 1e-6"],
        "list": ["assert list(ACTUAL) == EXPECTED", "assert len(ACTUAL) == len(EXPECTED)"],
        "str": ["assert EXPECTED in (ACTUAL)"],
    },
    "pytest": {"float": ["assert (ACTUAL) == pytest.approx(EXPECTED)"] * 4},
    "unittest": {
        "any": ["self.assertEqual(ACTUAL, EXPECTED)", "self.assertEqual(EXPECTED, ACTUAL)"] * 3,
        "builtin": [
            "actual = ACTUAL\nself.assertIsInstance(actual, TYPE)\nself.assertEqual(actual, EXPECTED)"
        ],
        "bool": ["self.assertIs(ACTUAL, EXPECTED)", "self.assertTrue((ACTUAL) == EXPECTED)"],
        "NoneType": ["self.assertIsNone(ACTUAL)"] * 4,
        "int": ["self.assertGreaterEqual(ACTUAL, EXPECTED)"],
        "float": ["self.assertAlmostEqual(ACTUAL, EXPECTED)"] * 4,
        "list": [f"self.assert{kind}Equal(ACTUAL, EXPECTED)" for kind in ("List", "Count")],
        "tuple": [f"self.assert{kind}Equal(ACTUAL, EXPECTED)" for kind in ("Tuple", "Sequence")],
        "dict": ["self.assertDictEqual(ACTUAL, EXPECTED)"] * 2,
        "set": ["self.assertSetEqual(ACTUAL, EXPECTED)"] * 2,
        "str": ["self.assertMultiLineEqual(ACTUAL, EXPECTED)", "self.assertIn(EXPECTED, ACTUAL)"],
    },
}
# For each style: the form that checks only the class, and then those that check the message too.
ERROR_FORMS = {
    "plain": [
        "try:\n    ACTUAL\nexcept TYPE:\n    pass\nelse:\n    assert False, 'no exception'",
        "try:\n    ACTUAL\nexcept TYPE as raised:\n    assert str(raised) == MESSAGE\n"
        "else:\n    raise AssertionError('no exception')",
    ],
    "pytest": [
        "with pytest.raises(TYPE):\n    ACTUAL",
        "with pytest.raises(TYPE, match=PATTERN):\n    ACTUAL",
        "with pytest.raises(TYPE) as caught:\n    ACTUAL\nassert str(caught.value) == MESSAGE",
    ],
    "unittest": [
        "with self.assertRaises(TYPE):\n    ACTUAL",
        "with self.assertRaisesRegex(TYPE, PATTERN):\n    ACTUAL",
        "with self.assertRaises(TYPE) as caught:\n    ACTUAL\n"
        "self.assertEqual(str(caught.exception), MESSAGE)",
    ],
}


def set_check_style(template, style):
    """Returns `template` with `style` on each check that has no style yet."""
    return re.sub(r"^( *[?!]) ", rf"\1{style} ", template, flags=re.MULTILINE)


def replace_checks(files, render_check):
    """Replaces each check in `files` with render_check(index, is_expression, style, code)."""
    indexes = itertools.count()

    def replace_check(match):
        indentation, marker, style, code = match.groups()
        text = render_check(next(indexes), marker == "?", style or "plain", code)
        return indentation + text.replace("\n", "\n" + indentation)

    return {path: CHECK.sub(replace_check, template) for path, template in files.items()}


def render_recording(files):
    def render_check(index, is_expression, style, code):
        statement = f"record_value({index}, {code})"
        if not is_expression:
            statement = f"{code}; record_value({index}, None)"
        return f"try:\n    {statement}\nexcept (Exception, SystemExit):\n    record_error({index})"

    recording_files = replace_checks(files, render_check)
    return {path: RECORDER_IMPORT + source for path, source in recording_files.items()}


def fill_form(form, **fields):
    return re.sub("|".join(fields), lambda match: fields[match[0]], form)


def render_error_assertion(rng, style, code, observation):
    message = observation["message"]
    forms = ERROR_FORMS[style]
    return fill_form(
        rng.choice(forms) if message and rng.random() < 0.5 else forms[0],
        ACTUAL=code,
        TYPE=observation["raises"],
        MESSAGE=ascii(message),
        PATTERN=ascii(re.escape(message or "")),
    )


def render_value_assertion(rng, style, code, observation, prefers_exact):
    type_name, text = observation["type"], observation["repr"]
    if text is None and type_name in BUILTIN_TYPES:
        return f"assert isinstance({code}, {type_name})"
    if text is None:
        return f"assert type({code}).__name__ == {type_name!r}"
    if not observation["is_literal"]:
        return f"assert repr({code}) == {text!a}"
    categories = ["any", type_name] + ["builtin"] * (type_name in BUILTIN_TYPES)
    forms = [
        form
        for form_style in dict.fromkeys(["plain", style])
        for category in categories
        for form in VALUE_FORMS[form_style].get(category, [])
    ]
    return fill_form(
        rng.choice(prefer_exact(forms, prefers_exact)),
        ACTUAL=code,
        EXPECTED=text,
        TYPE=type_name,
        REPR=ascii(text),
    )


def render_assertions(files, observations, rng, prefers_exact):
    """Returns `files` with assertions that hold for `observations`, which the recorder made."""

    def render_check(index, is_expression, style, code):
        observed = observations.get(str(index), [])
        errors = [observation for observation in observed if "raises" in observation]
        if errors:
            if len(observed) > 1:
                classes = ", ".join(sorted({error["raises"] for error in errors}))
                return f"try:\n    {code}\nexcept ({classes}):\n    pass"
            return render_error_assertion(rng, style, code, errors[0])
        if not is_expression:
            return code
        if len(observed) == 1:
            return render_value_assertion(rng, style, code, observed[0], prefers_exact)
        if observed and all(observation["is_literal"] for observation in observed):
            return f"assert ({code}) in [{', '.join(item['repr'] for item in observed)}]"
        return code

    return replace_checks(files, render_check)
