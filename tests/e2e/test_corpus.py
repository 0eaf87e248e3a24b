"""Public corpora with known verdicts. The complete Refactory classes run in tests/slow."""

import gzip
import json

import pytest
from support import CORPUS, parse_json_lines

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason=f"there is no corpus at {CORPUS}")


def read_corpus(name):
    with gzip.open(CORPUS / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def test_screen_accepts_every_correct_benchmark_solution(proctor):
    prompts = {row["task_id"]: row["prompt"] for row in read_corpus("humaneval-problems")}
    samples = [
        row
        for row in read_corpus("humaneval-samples") + read_corpus("mbpp-samples")
        if row["expected_pass"]
    ]
    sources = [prompts.get(row["task_id"], "") + row["completion"] for row in samples]
    files = [proctor.write(f"{n}.py", source.encode()).name for n, source in enumerate(sources)]
    screenings = parse_json_lines(proctor("screen", "--json", *files))
    assert len(screenings) == len(files) > 590
    assert [screening for screening in screenings if not screening["passed"]] == []


@pytest.mark.parametrize("name", ["question_1", "question_3", "question_5"])
def test_refactory_verdicts_match_for_terminating_submissions(proctor, name):
    (question,) = [row for row in read_corpus("refactory-questions") if row["question"] == name]
    attempts = [
        row
        for row in read_corpus("refactory-submissions")
        if row["question"] == name and not row["loops"]
    ]
    sources = [row["source"].encode() for row in attempts]
    grades = proctor.grade_batch(
        sources, question["cases"], "--time", "200ms", setup=question["setup"]
    )
    assert [grade["passed"] for grade in grades] == [row["expected_pass"] for row in attempts]


@pytest.mark.parametrize(("name", "count"), [("humaneval", 820), ("mbpp", 427)])
def test_benchmark_samples_get_expected_verdicts(proctor, name, count):
    files = (CORPUS / f"{name}-{part}.jsonl.gz" for part in ("problems", "samples"))
    results = parse_json_lines(proctor("eval", "--json", "--time", "10s", *files))
    assert len(results) == count
    assert [row for row in results if row["passed"] != row["expected_pass"]] == []


STUB = """
class Anything:
    __eq__ = __le__ = __lt__ = __ge__ = __gt__ = __contains__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __hash__ = lambda self: 0
    __sub__ = __rsub__ = __abs__ = lambda self, *other: 0
def __getattr__(name): return lambda *args, **more: Anything()
"""


@pytest.mark.parametrize("name", ["humaneval", "mbpp"])
def test_always_equal_stub_passes_no_task(proctor, name):
    stubs = [
        {"task_id": row["task_id"], "solution": STUB} for row in read_corpus(f"{name}-problems")
    ]
    samples = proctor.write("stubs.jsonl", "\n".join(map(json.dumps, stubs)))
    results = parse_json_lines(
        proctor("eval", "--json", "--policy", "open", CORPUS / f"{name}-problems.jsonl.gz", samples)
    )
    assert len(results) == len(stubs) and [row["task_id"] for row in results if row["passed"]] == []
