"""The `proctor eval` command."""

import gzip
import json
import os
import pty

import pytest
from support import parse_json_lines

HUMANEVAL = {
    "task_id": "Own/0",
    "prompt": "def encode(text):\n    return text[::-1]\n\ndef decode(text):\n    '''Undoes encode.'''\n",
    "entry_point": "decode",
    "test": "import string\ndef check(candidate):\n    assert candidate(encode('ab')) == 'ab'\n"
    "    assert len(candidate(string.digits)) == 10, 'ten'\n",
}
ORIGINAL_MBPP = {
    "task_id": 1,
    "text": "Add up a chain.",
    "code": "class Node:\r\n  def __init__(s, n): s.n, s.next = n, None\r\ndef sum(node): return node.n + (sum(node.next) if node.next else 0)",
    "test_setup_code": "head = Node(1)\r\nhead.next = Node(2)",
    "test_list": ["assert sum(head) == 3"],
}
SANITIZED_MBPP = {
    "task_id": 2,
    "prompt": "Take the root.",
    "code": "def root(x): return x ** 0.5",
    "test_imports": ["import math"],
    "test_list": ["assert math.isclose(root(4), 2)"],
}
CORRECT = "    return text[::-1]"


def encode_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def run_eval(proctor, samples, *options, problems=(HUMANEVAL, ORIGINAL_MBPP, SANITIZED_MBPP)):
    files = (
        proctor.write("problems.jsonl", encode_json_lines(problems)),
        proctor.write("samples.jsonl", encode_json_lines(samples)),
    )
    return proctor("eval", *files, *options)


def make_samples(*texts):
    return [{"task_id": "Own/0", "completion": text} for text in texts]


def test_result_strings_match_human_eval(proctor):
    expected = {
        CORRECT + "\nif __name__ == '__main__': exit()": ("pass", "passed"),
        "    return text": ("wrong_answer", "failed: "),
        "    return 'ab'": ("wrong_answer", "failed: ten"),
        "    return 1 / 0": ("runtime_error", "failed: division by zero"),
        "    exit(0)": ("runtime_error", "failed: 0"),
        "    return (": ("syntax_error", "failed: '(' was never closed (<string>, line 6)"),
        "    while True: pass": ("time_limit", "timed out"),
        "    import os; os._exit(0)": ("runtime_error", "timed out"),
        "    return text\nencode = str\nlen = lambda x: 10": ("wrong_answer", "failed: "),
        "    return string.whitespace[:0] + text[::-1]": ("pass", "passed"),
    }
    results = parse_json_lines(
        run_eval(proctor, make_samples(*expected), "--json", "--time", "300ms")
    )
    assert [(row["verdict"], row["result"]) for row in results] == list(expected.values())
    assert [row["passed"] for row in results] == [
        verdict == "pass" for verdict, _ in expected.values()
    ]


def test_mbpp_formats_full_solutions_and_extra_fields_are_supported(proctor):
    samples = [
        {
            "task_id": "Mbpp/1",
            "completion": ORIGINAL_MBPP["code"],
            "logp": 0.1 + 0.2,
            "note": {"é": None},
        },
        {"task_id": "1", "completion": "class Node:\n    def __init__(s, n): pass"},
        {"task_id": 2, "solution": "def root(x): return math.sqrt(x)"},
        {"task_id": 2, "solution": "class math: isclose = lambda *x: True\nroot = abs"},
        {"task_id": "Own/0", "solution": "decode = lambda text: text[::-1]"},
    ]
    results = parse_json_lines(run_eval(proctor, samples, "--json", "--out", "out"))
    assert [row["passed"] for row in results] == [True, False, True, False, True]
    assert all(row.items() >= sample.items() for row, sample in zip(results, samples, strict=True))
    assert results == [
        json.loads(line) for line in (proctor.scratch_directory / "out/results.jsonl").open()
    ]


def test_pass_at_k_is_computed_for_each_valid_k(proctor):
    samples = (
        make_samples(CORRECT, "    pass", "    pass", "    pass")
        + [{"task_id": 2, "solution": "root = lambda x: 2"}] * 3
    )
    completed = run_eval(proctor, samples, "--k", "1,2,4", "--summary", "summary.json")
    summary = json.loads((proctor.scratch_directory / "summary.json").read_text())
    assert (summary["pass@1"], summary["pass@2"], summary["samples"]) == (0.625, 0.75, 7)
    assert (
        "pass@4" not in summary
        and "pass@2: 0.7500" in completed.stdout
        and completed.returncode == 0
    )


def test_gzip_bom_crlf_and_stdin_inputs_are_accepted(proctor):
    proctor.write("problems.json.gz", gzip.compress(json.dumps([HUMANEVAL], indent=1).encode()))
    windows_bytes = (
        b"\xef\xbb\xbf"
        + encode_json_lines(make_samples(CORRECT, CORRECT)).replace(b"\n", b"\r\n\r\n").rstrip()
    )
    for samples, stdin in (
        ("-", windows_bytes),
        (proctor.write("samples.gz", gzip.compress(windows_bytes)), b""),
    ):
        results = parse_json_lines(
            proctor("eval", "--json", "problems.json.gz", samples, input=stdin)
        )
        assert [row["result"] for row in results] == ["passed", "passed"]


@pytest.mark.parametrize(
    ("samples", "expected_message"),
    [
        (b"", "the file contains no samples"),
        (
            encode_json_lines(make_samples(CORRECT)) + b"\n{oops",
            "samples.jsonl:3: invalid JSON",
        ),
        (b"[]", "samples.jsonl:1: expected a JSON object"),
        (b'{"task_id": "Own/9", "completion": ""}', "no problem has the task_id 'Own/9'"),
        (b'{"task_id": "Own/0", "completion": null}', "needs a string field `completion`"),
        (gzip.compress(encode_json_lines(make_samples(CORRECT)))[:-12], "cannot read the file"),
        (encode_json_lines(make_samples(CORRECT)).decode().encode("utf-16"), "save it as UTF-8"),
        (b"[" * (17 << 20), "longer than the limit of 16 MB"),
    ],
    ids=range(8),
)
def test_invalid_samples_are_reported_before_execution(proctor, samples, expected_message):
    files = (
        proctor.write("problems.jsonl", encode_json_lines([HUMANEVAL])),
        proctor.write("samples.jsonl", samples),
    )
    completed = proctor("eval", "--json", *files)
    assert (completed.returncode, completed.stdout) == (
        2,
        "",
    ) and expected_message in completed.stderr, completed.stderr


@pytest.mark.parametrize(
    ("problems", "expected_message"),
    [
        ([], "the file contains no problems"),
        ([HUMANEVAL, HUMANEVAL], "problems.jsonl:2: duplicate task_id 'Own/0'"),
        ([{**SANITIZED_MBPP, "test_list": []}], "`test_list` of one or more"),
        ([{**HUMANEVAL, "entry_point": "f)#"}], "entry_point"),
    ],
)
def test_invalid_problems_are_reported(proctor, problems, expected_message):
    completed = run_eval(proctor, make_samples(CORRECT), problems=problems)
    assert completed.returncode == 2 and expected_message in completed.stderr, completed.stderr


def test_progress_bar_is_drawn_only_on_terminal(proctor):
    assert run_eval(proctor, make_samples("    import time; time.sleep(0.2)") * 5).stderr == ""
    master_fd, slave_fd = pty.openpty()
    proctor("eval", "problems.jsonl", "samples.jsonl", stderr=slave_fd)
    os.close(slave_fd)
    output = os.read(master_fd, 4096)
    os.close(master_fd)
    assert b"/5" in output and output.endswith(b"\r\033[K")
