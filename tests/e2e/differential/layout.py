"""Arranges generated steps into a test file: tests, classes, and fixtures at each scope."""

import itertools
import re
import textwrap

from differential.assertions import set_check_style
from differential.exactness import prefer_exact
from differential.grammar import StepGenerator

PYTEST_FIXTURES = re.compile(r"\b(capsys|caplog|monkeypatch|recwarn|tmp_path)\b")
# How a subject's object reaches a test. Those with a wider scope make tests depend on earlier ones.
PROVIDERS = {
    "plain": ["local", "local", "method_setup", "global", "class_setup", "module_setup"],
    "unittest": ["local", "method_setup", "method_setup", "global", "class_setup", "module_setup"],
    "pytest": ["local", "method_setup", "global", "class_setup", "module_setup"]
    + [f"{scope}_fixture" for scope in ("function", "function", "class", "module", "session")],
}
XUNIT_HOOKS = {
    "method_setup": ("setup_method(self)", "teardown_method(self)"),
    "class_setup": ("setup_class(cls)", "teardown_class(cls)"),
    "module_setup": ("setup_module()", "teardown_module()"),
}
UNITTEST_HOOKS = {
    "method_setup": ("setUp(self)", "tearDown(self)"),
    "class_setup": ("setUpClass(cls)", "tearDownClass(cls)"),
    "module_setup": ("setUpModule()", "tearDownModule()"),
}
MARKS = {
    "unittest": ["@unittest.skip('later')", "@unittest.expectedFailure"],
    "pytest": ["@pytest.mark.skip", "@pytest.mark.xfail", "@pytest.mark.xfail(strict=True)"],
}


def format_block(header, *parts):
    return f"{header}:\n" + textwrap.indent("\n".join(filter(None, parts)), "    ")


def format_creation(subject):
    return f"{subject.variable} = {subject.expand(subject.idiom.create)}"


class Layout:
    """Builds the templates of one test file and its conftest.py."""

    def __init__(self, rng, style, prefers_exact):
        self.rng, self.style, self.prefers_exact = rng, style, prefers_exact
        self.step_generator = StepGenerator(rng, prefers_exact)
        self.hooks = UNITTEST_HOOKS if style == "unittest" else XUNIT_HOOKS
        # proctor runs a file of plain functions without pytest if it has no fixture.
        has_fixtures = style != "plain" or rng.random() < 0.2
        self.needs_pytest = has_fixtures and style != "unittest"
        self.providers = PROVIDERS[style] if has_fixtures else ["local", "local", "global"]
        self.blocks = []
        self.conftest_blocks = []
        self.module_setup_subjects = []
        self.tests = {}  # (subjects, template) of each test function, by name
        self.numbers = itertools.count()

    def add_group(self, subjects, test_count):
        """Adds `test_count` tests of `subjects`, and the fixtures that create their objects."""
        providers = {subject: self.rng.choice(self.providers) for subject in subjects}
        members = []
        for provider in ("class_setup", "method_setup"):
            if provided := [subject for subject in subjects if providers[subject] == provider]:
                members += self.format_class_hooks(provider, provided)
        for subject, provider in providers.items():
            if provider == "global":
                self.blocks.append(format_creation(subject))
            elif provider == "module_setup":
                self.module_setup_subjects.append(subject)
            elif provider.endswith("_fixture"):
                self.add_fixture(subject, provider.removesuffix("_fixture"))
        is_class = bool(members) or self.style == "unittest" or self.rng.random() < 0.2
        members += [self.format_test(providers, is_class) for _ in range(test_count)]
        if is_class:
            self.add_class(members)
        else:
            self.blocks += members

    def add_class(self, members):
        name = f"Test{next(self.numbers)}"
        bases = ["unittest.TestCase"] if self.style == "unittest" else []
        variant = self.rng.random()
        if variant < 0.1:
            self.blocks.append(format_block(f"class Mixin{name}", *members))
            bases, members = [f"Mixin{name}", *bases], ["pass"]
        elif variant < 0.2 and self.needs_pytest:
            members = [format_block(f"class {name}Nested", *members)]
        self.blocks.append(format_block(f"class {name}({', '.join(bases)})", *members))
        if variant > 0.95:
            self.blocks.append(format_block(f"class {name}Derived({name})", "pass"))

    def generate_teardown(self, subjects):
        return self.step_generator.generate_steps(subjects, "plain", 1)

    def format_class_hooks(self, provider, subjects):
        owner, decorator = ("cls", "@classmethod\n") if provider == "class_setup" else ("self", "")
        setup_signature, teardown_signature = self.hooks[provider]
        setup = [f"{owner}.{format_creation(subject)}" for subject in subjects]
        loads = [f"{subject.variable} = {owner}.{subject.variable}" for subject in subjects]
        teardown = [*loads, self.generate_teardown(subjects)]
        variant = self.rng.random()
        if (
            variant < 0.2
            and self.style == "unittest"
            and (owner == "self" or not self.prefers_exact)
        ):
            register = "addClassCleanup" if owner == "cls" else "addCleanup"
            setup += [format_block("def clean_up()", *teardown), f"{owner}.{register}(clean_up)"]
        hooks = [format_block(f"{decorator}def {setup_signature}", *setup)]
        if variant > 0.6:
            hooks.append(format_block(f"{decorator}def {teardown_signature}", *teardown))
        return hooks

    def add_fixture(self, subject, scope):
        variable = subject.variable
        teardown = self.generate_teardown([subject])
        finalizer = format_block("def finalize()", teardown) + "\nrequest.addfinalizer(finalize)"
        endings = [
            ("", f"return {variable}"),
            ("", f"yield {variable}\n{teardown}"),
            ("request", f"{finalizer}\nreturn {variable}"),
        ]
        parameters, ending = self.rng.choice(prefer_exact(endings, self.prefers_exact))
        options = f"scope={scope!r}" + ", params=[0, 1]" * (self.rng.random() < 0.1)
        header = f"@pytest.fixture({options})\ndef {variable}({parameters})"
        # conftest.py does not have the test file's own definitions.
        is_movable = not re.search(r"^(?!import |from )\w", subject.preamble, re.MULTILINE)
        blocks = self.conftest_blocks if is_movable and self.rng.random() < 0.2 else self.blocks
        blocks.append(format_block(header, format_creation(subject), ending))

    def format_test(self, providers, is_method):
        rng = self.rng
        subjects = rng.sample(list(providers), min(len(providers), rng.choice([1, 1, 2, 3])))
        parameters, prologue, decorators = ["self"] * is_method, [], []
        for subject in subjects:
            provider = providers[subject]
            if provider == "local":
                prologue.append(format_creation(subject))
            elif provider in ("method_setup", "class_setup"):
                prologue.append(f"{subject.variable} = self.{subject.variable}")
            elif provider.endswith("_fixture"):
                parameters.append(subject.variable)
        steps = self.step_generator.generate_steps(subjects, self.style, rng.randint(1, 3))
        if "? " not in steps:
            steps += f"\n? {subjects[0].variable} is None"
        parameters += sorted(set(PYTEST_FIXTURES.findall(steps)))
        integer_argument = re.search(r"(?<=\w\()\d+(?=[,)])", steps)
        if self.style == "pytest" and integer_argument and rng.random() < 0.3:
            steps = f"{steps[: integer_argument.start()]}argument{steps[integer_argument.end() :]}"
            arguments = [int(integer_argument[0]), int(integer_argument[0]) + 1]
            decorators.append(f"@pytest.mark.parametrize('argument', {arguments})")
            parameters.append("argument")
        body = [*prologue, set_check_style(steps, self.style)]
        name = f"test_{next(self.numbers)}"
        if self.style not in MARKS or rng.random() > 0.02:
            return self.define_test(name, subjects, decorators, parameters, body)
        # The marked test precedes an unmarked one, to which a failed teardown can be attributed.
        marks = [*decorators, rng.choice(MARKS[self.style])]
        failing_body = [*body, "raise NotImplementedError"]
        return "\n".join(
            [
                self.define_test(name, subjects, marks, parameters, failing_body),
                self.define_test(f"{name}_unmarked", subjects, decorators, parameters, body),
            ]
        )

    def define_test(self, name, subjects, decorators, parameters, body):
        header = "\n".join([*decorators, f"def {name}({', '.join(parameters)})"])
        template = format_block(header, *body)
        self.tests[name] = (subjects, template)
        return template

    def add_module_hooks(self):
        """Adds the module's setup and teardown. Call it after the last group."""
        if not (subjects := self.module_setup_subjects):
            return
        setup_signature, teardown_signature = self.hooks["module_setup"]
        declaration = "global " + ", ".join(subject.variable for subject in subjects)
        creations = map(format_creation, subjects)
        self.blocks.append(format_block(f"def {setup_signature}", declaration, *creations))
        self.blocks.append(
            format_block(f"def {teardown_signature}", self.generate_teardown(subjects))
        )
