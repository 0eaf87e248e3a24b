"""Generates the Program of a seed."""

import itertools
import random
import re

from differential import assertions, mutation
from differential.grammar import Subject
from differential.idioms import (
    OBJECT_IDIOMS,
    PLAIN_DATA_IDIOMS,
    PROCESS_STATE_IDIOMS,
    REVIEWED_IDIOMS,
)
from differential.layout import Layout
from differential.program import Program

# The two lengths are coprime, so any 42 consecutive seeds cover every combination. A case costs
# several times as much under pytest as in the other styles.
STYLES = ["unittest", "pytest", "plain", "unittest", "unittest", "plain"]
PROFILES = ["plain_data", "mixed", "plain_data", "process_state", "mixed", "plain_data", "reviewed"]
TEST_PATHS = ["test_it.py", "test_it.py", "tests/test_it.py", "tests/unit/it_test.py"]
TOP_LEVEL_NAME = re.compile(r"^(?:class |def |async def )?([A-Za-z]\w*\d)\b(?![.\[])", re.MULTILINE)
IMPORT = re.compile(r"^(?:import|from) .*\n?", re.MULTILINE)
MAX_TESTS_PER_SUBJECT = 7
MAX_PYTEST_SUBMISSION_COUNT = 8
MUTATION_COUNTS = [0, 1, 1, 1, 1, 2, 2, 2, 3, 3]


def choose_idioms(rng, profile):
    """Returns the idioms of one file.

    A plain-data file is graded without a cross-check. The next two profiles add idioms for which
    proctor must notice that it needs one, and few enough that they do not conceal each other.
    """
    if profile == "plain_data":
        return rng.sample(PLAIN_DATA_IDIOMS, rng.randint(2, 6))
    if profile == "process_state":
        return rng.sample(PLAIN_DATA_IDIOMS, 2) + [rng.choice(PROCESS_STATE_IDIOMS)] * 3
    if profile == "reviewed":
        return rng.sample(PLAIN_DATA_IDIOMS, 2) + rng.sample(REVIEWED_IDIOMS, 2)
    return rng.sample(PLAIN_DATA_IDIOMS + PROCESS_STATE_IDIOMS, 4) + rng.sample(OBJECT_IDIOMS, 8)


def join_blocks(blocks):
    """Joins `blocks` into a module that starts with their distinct top-level imports."""
    text = "\n".join(filter(None, blocks)) + "\n"
    return "".join(dict.fromkeys(IMPORT.findall(text))) + IMPORT.sub("", text)


def format_test_module(rng, style, subjects, blocks):
    """Returns a module with `blocks`, which imports each subject in one of three ways."""
    imports = [] if style == "plain" else [f"import {style}"]
    text = "\n".join(blocks)
    subjects = [subject for subject in subjects if re.search(rf"\b{subject.variable}\b", text)]
    text = join_blocks([*(subject.preamble for subject in subjects), text])
    uses_star_import = rng.random() < 0.15
    for subject in subjects:
        names = list(dict.fromkeys(TOP_LEVEL_NAME.findall(subject.source)))
        if uses_star_import:
            imports.append("from solution import *")
        elif rng.random() < 0.3:
            text = re.sub(rf"(?<![\w.'])({'|'.join(names)})\b", r"solution.\1", text)
        else:
            imports.append(f"from solution import {', '.join(names)}")
    return join_blocks([*imports, "import solution" * ("solution" in text), text])


def add_tests(rng, layout, idioms, test_count):
    """Adds at least `test_count` tests to `layout`, and returns their subjects."""
    subjects = []
    shuffled_idioms = itertools.cycle(rng.sample(idioms, len(idioms)))
    while len(layout.tests) < test_count:
        group = [
            Subject(next(shuffled_idioms), len(subjects) + offset, rng)
            for offset in range(rng.randint(1, 3))
        ]
        subjects += group
        layout.add_group(group, rng.randint(3, MAX_TESTS_PER_SUBJECT) * len(group))
    layout.add_module_hooks()
    return subjects


def generate_definitions(rng, subjects, submission_count):
    """Returns the source of each subject for each submission. The first submission is right."""
    right = {subject: mutation.render_right(subject.source) for subject in subjects}
    return [right] + [
        {
            subject: mutation.render_mutant(subject.source, rng, rng.choice(MUTATION_COUNTS))
            for subject in subjects
        }
        for _ in range(submission_count - 1)
    ]


def hash_case(template, sources):
    """Returns a hash that ignores the numbers in generated identifiers."""
    return hash(re.sub(r"(?<=[A-Za-z_])\d+", "", "\n".join([template, *sources])))


def generate_program(seed, oracle, test_count, submission_count, idioms=None, style=None):
    """Returns a Program with at least `test_count` test functions.

    The seed selects `idioms` and `style` if they are None.
    """
    rng = random.Random(seed)
    style = style or STYLES[seed % len(STYLES)]
    idioms = idioms or choose_idioms(rng, PROFILES[seed % len(PROFILES)])
    prefers_exact = rng.random() < 0.93 and not any(idiom in OBJECT_IDIOMS for idiom in idioms)
    layout = Layout(rng, style, prefers_exact)
    subjects = add_tests(rng, layout, idioms, test_count)
    test_path = rng.choice(TEST_PATHS)
    templates = {test_path: format_test_module(rng, style, subjects, layout.blocks)}
    if layout.conftest_blocks:
        templates["conftest.py"] = format_test_module(rng, style, subjects, layout.conftest_blocks)
    if layout.needs_pytest:
        submission_count = min(submission_count, MAX_PYTEST_SUBMISSION_COUNT)
    definitions = generate_definitions(rng, subjects, submission_count)
    submissions = [join_blocks(sources.values()) for sources in definitions]

    recording = Program(style, test_path, assertions.render_recording(templates), submissions[:1])
    (recorded,) = oracle.run_program(recording)
    may_need_review = any(idiom in REVIEWED_IDIOMS for idiom in idioms)
    # proctor rejects an assignment whose reference solution needs review.
    has_reference = rng.random() < 0.5 and not may_need_review
    return Program(
        style,
        test_path,
        assertions.render_assertions(templates, recorded.observations, rng, prefers_exact),
        submissions,
        reference=submissions[0] if has_reference else None,
        settings={"tests": {"*test_*1*": {"hidden": True}}} if rng.random() < 0.2 else {},
        may_need_review=may_need_review,
        idioms={
            name: [subject.idiom for subject in used] for name, (used, _) in layout.tests.items()
        },
        case_hashes={
            name: [hash_case(template, map(sources.get, used)) for sources in definitions]
            for name, (used, template) in layout.tests.items()
        },
    )
