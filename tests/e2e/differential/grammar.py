"""Expands idioms into source text.

The notation of a template:

    $name     a random alternative of the rule `name`
    $NAME     the same, but chosen once for each subject; `$$name` in it is expanded at each use
    $members  a random subset of the idiom's `members`
    $steps    one or two steps of any subject in scope, which is how idioms nest
    $any      a plain value, or the object of any subject in scope
    name@     an identifier that is unique to the subject
    name#     an identifier that is unique to the step
    ? expr    a check: an assertion about whatever `expr` returns or raises for the right submission
    ! stmt    a statement that may raise
"""

import collections
import itertools
import re
import textwrap
from dataclasses import dataclass, field

from differential.exactness import prefer_exact
from differential.values import EXPRESSION_RULES, VALUE_RULES

SYMBOL = re.compile(r"\$(\$?\w+)")
COMMON_RULES = VALUE_RULES | EXPRESSION_RULES
MAX_RULE_DEPTH = 4
MAX_STEP_DEPTH = 2

CONTROL_FLOW_STEPS = [
    "for _ in range(2):\n    $steps",
    "def helper#():\n    $steps\nhelper#()",
    "try:\n    $steps\nfinally:\n    $steps",
]
SUBTEST_STEP = "with self.subTest(label=$word):\n    $steps"


@dataclass(frozen=True)
class Idiom:
    """The rules for one kind of definition in a submission, and for the tests that use it.

    `members` and the three kinds of steps hold alternatives that blank lines separate.
    """

    name: str
    source: str  # the submission's definitions, with mutation points
    create: str  # the expression that a test or a fixture assigns to `obj@`
    checks: str = ""  # one expression on each line; each is a step
    steps: str = ""
    unittest_steps: str = ""
    pytest_steps: str = ""
    members: str = ""
    preamble: str = ""  # imports and definitions of the test file
    rules: dict = field(default_factory=dict)

    def list_steps(self, style):
        style_steps = {"unittest": self.unittest_steps, "pytest": self.pytest_steps}.get(style, "")
        checks = [f"? {line.strip()}" for line in self.checks.strip().splitlines()]
        return checks + 2 * (split_paragraphs(self.steps) + split_paragraphs(style_steps))


def split_paragraphs(text):
    return [paragraph for paragraph in textwrap.dedent(text).strip().split("\n\n") if paragraph]


class Subject:
    """One instance of an idiom in a program."""

    def __init__(self, idiom, number, rng):
        self.idiom, self.number, self.rng = idiom, number, rng
        self.variable = f"obj{number}"
        self.constants = {}
        self.rules = COMMON_RULES | idiom.rules | {"members": self.choose_members}
        self.source = self.expand(textwrap.dedent(idiom.source).strip())
        self.preamble = self.expand(textwrap.dedent(idiom.preamble).strip())

    def choose_members(self, rng):
        members = split_paragraphs(self.idiom.members)
        return "\n".join(member for member in members if rng.random() < 0.85) or "pass"

    def choose_template(self, name, depth):
        rule = self.rules[name]
        if callable(rule):
            return rule(self.rng)
        if depth >= MAX_RULE_DEPTH:
            fewest_symbols = min(template.count("$") for template in rule)
            rule = [template for template in rule if template.count("$") == fewest_symbols]
        return self.rng.choice(rule)

    def expand(self, template, scope_rules=None, depth=0):
        """Returns `template` with no symbol left. `scope_rules` maps symbols to functions."""

        def expand_symbol(match):
            name = match[1]
            if name.startswith("$"):
                return name
            if scope_rules and name in scope_rules:
                text = scope_rules[name]()
            elif name.isupper():
                if name not in self.constants:
                    self.constants[name] = self.expand(self.choose_template(name, 0))
                text = self.constants[name]
            else:
                text = self.choose_template(name, depth)
            line = template[template.rfind("\n", 0, match.start()) + 1 :]
            indentation = line[: len(line) - len(line.lstrip(" "))]
            return self.expand(text, scope_rules, depth + 1).replace("\n", "\n" + indentation)

        return re.sub(r"(?<=\w)@", str(self.number), SYMBOL.sub(expand_symbol, template))


class StepGenerator:
    """Generates the steps of one file, from a random subset of each idiom's steps.

    One inexact step makes all later tests inexact. With subsets, many files lack that step, and
    so test whether the other steps are exact.
    """

    def __init__(self, rng, prefers_exact):
        self.rng, self.prefers_exact = rng, prefers_exact
        self.enabled_fraction = rng.choice([0.3, 0.6, 1])
        self.is_enabled = collections.defaultdict(lambda: rng.random() < self.enabled_fraction)
        self.step_numbers = itertools.count()

    def generate_steps(self, subjects, style, step_count, depth=0):
        return "\n".join(self.generate_step(subjects, style, depth) for _ in range(step_count))

    def generate_step(self, subjects, style, depth):
        rng = self.rng
        subject = rng.choice(subjects)
        templates = prefer_exact(subject.idiom.list_steps(style), self.prefers_exact)
        if depth >= MAX_STEP_DEPTH:
            templates = [template for template in templates if "$steps" not in template]
        templates = [template for template in templates if self.is_enabled[template]] or templates
        if depth < MAX_STEP_DEPTH and rng.random() < 0.08:
            templates = CONTROL_FLOW_STEPS + [SUBTEST_STEP] * 2 * (style == "unittest")
        scope_rules = {
            "steps": lambda: self.generate_steps(subjects, style, rng.randint(1, 2), depth + 1),
            "any": lambda: rng.choice(["$value", "$scalar", rng.choice(subjects).variable]),
        }
        step_number = next(self.step_numbers)
        text = subject.expand(rng.choice(templates), scope_rules)
        return re.sub(r"(?<=\w)#", f"_{step_number}", text)
