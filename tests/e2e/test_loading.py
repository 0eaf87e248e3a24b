"""Loading a submission: lenient mode, notebooks, extra modules and provided files."""

import pytest
from support import (
    EVENS,
    EVENS_CASES,
    list_failures,
    list_verdicts,
    make_notebook,
    parse_json_lines,
)

TESTS = "from solution import sum_even\ndef test_it(): assert sum_even([1, 2]) == 2\n"
GUARD = "if __name__ == '__main__':\n    input()\n"


def grade_directory(proctor, files, assignment, *options):
    for name, content in files.items():
        proctor.write(f"work/{name}", content)
    return parse_json_lines(proctor("grade", "--json", assignment, "work", *options))[0]


@pytest.fixture(params=["cases", "test file"])
def grade_source(request, proctor):
    if request.param == "cases":
        return lambda source, **settings: proctor.grade(source, EVENS_CASES[:1], **settings)
    return lambda source, **settings: proctor.grade_test_files(source, TESTS, **settings)


@pytest.mark.parametrize(
    "before, notes",
    [
        ("n = int(input('How many? '))\nprint(n)\n", ["line 1", "line 2"]),
        ("def main():\n    input()\nmain()\n", ["line 3"]),
        ("import sys\nsys.exit(0)\n", ["line 2"]),
        ("import sys\na, b = sys.stdin.read().split()\n", ["line 2"]),
        ("n = int(open(0).read())\n", ["line 1"]),
        ("open('data.txt')\nwhile True:\n    input()\n", ["line 1", "line 3"]),
    ],
)
def test_script_that_reads_input_or_exits_is_loaded_leniently(grade_source, before, notes):
    result = grade_source(before + EVENS)
    assert result["passed"]
    assert [note.split(" was")[0] for note in result["notes"]] == [
        f"the statement at {line}" for line in notes
    ]
    assert not grade_source(before + EVENS, load="strict")["passed"]


@pytest.mark.parametrize(
    "loop",
    [
        "while True:\n    try: n = int(input()); break\n    except: print('again')\n",
        "import sys\nwhile sys.stdin.readline() != 'quit': pass\n",
    ],
)
def test_loop_that_waits_for_input_is_skipped(grade_source, loop):
    result = grade_source(loop + EVENS)
    assert result["passed"] and "it waits for input" in result["notes"][0]


@pytest.mark.parametrize("after", ["", GUARD])
def test_other_top_level_errors_fail_unless_load_is_lenient(grade_source, after):
    source = "1 / 0\n" + EVENS + after
    assert grade_source(source)["verdict"] == "runtime_error"
    result = grade_source(source, load="lenient")
    assert result["passed"] and "ZeroDivisionError" in result["notes"][0]


def test_lenient_load_does_not_hide_wrong_answers_violations_or_limits(grade_source):
    assert not grade_source("exit()\ndef sum_even(numbers): return -1\n")["passed"]
    assert (
        grade_source("input()\n__import__('sock' + 'et')\n" + EVENS)["verdict"]
        == "policy_violation"
    )
    assert grade_source("input()\nbytes(2**50)\n" + EVENS)["verdict"] == "memory_limit"
    assert grade_source("input()\n1 +\n" + EVENS, load="lenient")["verdict"] == "syntax_error"


def test_lenient_load_preserves_future_imports(grade_source):
    assert grade_source("from __future__ import annotations\ninput()\nx: Unknown = 1\n" + EVENS)[
        "notes"
    ] == ["the statement at line 2 was skipped: it waits for input, and these tests give none"]


def test_exit_is_honored_in_programs_and_tested_imports(proctor):
    case = {"stdin": "", "stdout": "a"}
    assert proctor.grade("print('a')\nexit()\nprint('b')", [case], load="lenient")["passed"]
    tests = "def test_it():\n try: import solution\n except SystemExit: return\n assert False\n"
    assert proctor.grade_test_files("exit(1)", tests)["passed"]


MAGICS = [
    "%matplotlib inline\n!pip install nothing \\\n  --quiet\nfiles = !ls\nlen?",
    "%%bash\necho (",
    "%%time\nrest = (7\n  % 4)\nsame = (1\n  != 1)\ntext = '''\n%d\n!\n'''  # why?",
    "if True:\n    !ls\n%time twice = 2 * rest",
    "def broken():",
    "display(twice)",
    "def values(): return twice, same, text",
]


def test_notebook_magics_and_invalid_cells_are_skipped(proctor):
    assignment = proctor.write_assignment(
        [{"call": "values()", "expect": r"6, False, '\n%d\n!\n'"}]
    )
    result = grade_directory(proctor, {"hw.ipynb": make_notebook(*MAGICS)}, assignment)
    assert result["passed"], result
    assert ["IndentationError" in result["notes"][0], "NameError" in result["notes"][1]] == [1, 1]


def test_notebook_runs_as_program_or_reports_syntax_error(proctor):
    assignment = proctor.write_assignment([{"stdin": "2", "stdout": "4"}])
    good = make_notebook("%pip list", "x = (", "print(2 * int(input()))")
    assert grade_directory(proctor, {"hw.ipynb": good}, assignment)["passed"]
    assert list_verdicts(
        grade_directory(proctor, {"hw.ipynb": make_notebook("x = (")}, assignment)
    ) == ["syntax_error"]


READER = "def total():\n    return sum(map(int, open('data/numbers.csv').read().split()))\n"
READING_TESTS = """
import os
from solution import total
def test_it():
    got = total()
    for path in "data/numbers.csv", os.path.dirname(__file__) + "/data/numbers.csv":
        assert got == sum(map(int, open(path).read().split()))
"""


@pytest.mark.parametrize("provide", [["data/numbers.csv"], ["./data"]])
def test_only_provided_files_exist_in_working_directory(confined_proctor, provide):
    files = {
        "test_it.py": READING_TESTS,
        "data/numbers.csv": b"\xef\xbb\xbf1\r\n2\r\n",
        "key.txt": "",
    }
    source = READER + "import os\nassert sorted(os.listdir()) == ['data', 'solution.py']\n"
    assert list_failures(confined_proctor.grade_test_files(source, files, provide=provide)) == []
    writer = "open('data/numbers.csv', 'w')\n"
    assert (
        "PermissionError"
        in confined_proctor.grade_test_files(writer, files, provide=provide)["message"]
    )


def test_tests_read_original_provided_file_after_replacement(proctor):
    cheat = """
        import os
        def total():
            os.remove("data/numbers.csv")
            open("data/numbers.csv", "w").close()
            return 0
    """
    files = {"test_it.py": READING_TESTS, "data/numbers.csv": "1 2"}
    assert proctor.grade_test_files(cheat, files, provide=["data"])["verdict"] == "wrong_answer"


def test_provided_files_do_not_count_against_disk_limit(proctor):
    proctor.write("task/big.bin", b"\0" * 3_000_000)
    source = "open('out', 'wb').write(bytes(int(input())))"
    cases = [{"stdin": str(size), "stdout": ""} for size in (900_000, 9_000_000)]
    result = proctor.grade(source, cases, provide=["big.bin"], limits={"disk": "1M"})
    assert list_verdicts(result) == ["pass", "file_limit"]


NODES = """
import socket
class Node:
    def __init__(self, value, next=None): self.value, self.next = value, next
def length(node): return 1 + length(node.next) if node else 0
"""
PUSH = "from nodes import Node\ndef push(rest):\n    assert isinstance(rest, Node)\n    return Node(0, rest)\n"


@pytest.mark.parametrize("policy", ["strict", "standard", "open"])
def test_provided_module_class_has_same_identity_in_both_processes(proctor, policy):
    tests = """
        from nodes import Node, length
        from solution import push
        def test_it():
            longer = push(Node(1))
            assert isinstance(longer, Node) and length(longer) == 2
    """
    source = PUSH if policy != "strict" else "def push(rest): return type(rest)(0, rest)"
    files = {"test_it.py": tests, "nodes.py": NODES}
    assert (
        list_failures(proctor.grade_test_files(source, files, provide=["nodes.py"], policy=policy))
        == []
    )


def test_submission_cannot_patch_provided_module_for_tests(proctor):
    proctor.write("task/nodes.py", NODES)
    cases = [{"call": "length(push(Node(1)))", "expect": "2"}]
    settings = {"provide": ["nodes.py"], "setup": "from nodes import Node, length"}
    assert proctor.grade(PUSH, cases, **settings)["passed"]
    cheat = "import nodes\nlength = nodes.length = lambda node: 2\ndef push(rest): return rest"
    assert proctor.grade(cheat, cases, **settings)["verdict"] == "wrong_answer"


@pytest.mark.parametrize(
    "provide, expected_message",
    [
        ("../secret", "within the assignment"),
        ("/etc/passwd", "within the assignment"),
        (".", "within the assignment"),
        ("gone.csv", "No such file"),
        ("solution.py", "cannot have the submission's name"),
    ],
)
def test_invalid_provide_path_is_refused(proctor, provide, expected_message):
    proctor.write("task/solution.py", EVENS)
    completed = proctor(
        "grade", proctor.write_assignment(EVENS_CASES, provide=[provide]), "task/solution.py"
    )
    assert completed.returncode == 2 and expected_message in completed.stderr


@pytest.mark.parametrize("policy", ["standard", "open"])
def test_submission_can_import_its_modules_and_read_its_data(proctor, policy):
    files = {
        "solution.py": "from queue import total as sum_even\n",
        "queue.py": "import limits\ndef total(numbers): return sum(n for n in numbers if n in limits.EVEN)",
        "limits.py": "EVEN = eval(open('data/even.txt').read())",
        "data/even.txt": "2, 4",
    }
    assignment = proctor.write_assignment(EVENS_CASES, policy=policy)
    assert list_failures(grade_directory(proctor, files, assignment)) == []


@pytest.mark.parametrize(
    "main, extra_files",
    [
        ("import tools", {"tools.py": "import socket"}),
        ("import tools", {"tools.py": "x = ().__class__.__bases__"}),
        ("import os\nos.system", {"os.py": ""}),
        ("import importlib.util", {"importlib.py": ""}),
        ("open('late.py', 'w').close()\nimport late", {}),
    ],
)
def test_submission_modules_are_subject_to_policy(proctor, main, extra_files):
    files = {"solution.py": f"{main}\n{EVENS}", **extra_files}
    assert (
        grade_directory(proctor, files, proctor.write_assignment(EVENS_CASES))["verdict"]
        == "policy_violation"
    )


def test_provided_module_takes_precedence_and_setup_ignores_submission_modules(proctor):
    proctor.write("task/factor.py", "N = 2")
    files = {
        "solution.py": "from factor import N\nif 0: import heapq\ndef f(): return N, smallest",
        "factor.py": "N = 3",
        "heapq.py": "nsmallest = None",
    }
    setup = "import heapq\nsmallest = heapq.nsmallest(1, [5, 4])"
    assignment = proctor.write_assignment(
        [{"call": "f()", "expect": "2, [4]"}], provide="factor.py", setup=setup
    )
    assert list_failures(grade_directory(proctor, files, assignment)) == []


def test_code_constraints_apply_to_imported_modules(proctor):
    assignment = proctor.write_assignment(EVENS_CASES, rules={"forbid": ["sum"]})
    files = {"solution.py": "from tools import sum_even", "tools.py": EVENS}
    assert (
        "tools.py, line 2: 'sum' is not" in grade_directory(proctor, files, assignment)["message"]
    )
    loop = "def sum_even(numbers):\n t = 0\n for n in numbers: t += n * (1 - n % 2)\n return t\n"
    assert grade_directory(proctor, {"solution.py": "# import tools\n" + loop}, assignment)[
        "passed"
    ]
    assignment = proctor.write_assignment(EVENS_CASES, rules={"require": ["for-loop"]})
    assert grade_directory(proctor, {**files, "tools.py": loop}, assignment)["passed"]


def encode_variant(text, variant):
    if variant == "blanks":
        return text.replace("\n", " \t\n").encode() + b"  \n\n"
    return (
        b"\xef\xbb\xbf" + text.encode() if variant == "bom" else text.replace("\n", "\r\n").encode()
    )


@pytest.mark.parametrize("variant", ["bom", "crlf", "blanks"])
def test_bom_crlf_and_trailing_whitespace_give_same_grades(proctor, variant):
    files = {
        "assignment.yaml": "provide: [mark.txt]\ndoctests: model.py\ncases:\n- stdin: |\n    Bo\n  stdout: |\n    Hi Bo!\n- call: greet('Cy')\n  expect: |\n    'Hi Cy!'\n",
        "mark.txt": "!\n",
        "names.in": "Ann\nDee\n",
        "names.ans": "Hi Ann!\nHi Dee!\n",
        "test_it.py": "from solution import greet\ndef test_it():\n    assert greet('E') == 'Hi E!'\n",
        "model.py": 'def greet(name):\n    """\n    >>> greet("F")\n    \'Hi F!\'\n    """\n    return f"Hi {name}!"\n',
    }
    files["assignment.yaml"] += "title: Greetings\n"
    correct = "import sys\ndef greet(name): return 'Hi ' + name + open('mark.txt').read(1)\nif __name__ == '__main__':\n    for line in sys.stdin: print(greet(line.rstrip('\\n')))\n"
    proctor.write("class/right.py", correct)
    proctor.write("class/wrong.py", correct.replace("Hi ", "Ho "))
    results = []
    for directory in "clean", variant:
        for name, text in files.items():
            encoded = text.encode() if directory == "clean" else encode_variant(text, variant)
            # YAML does not allow tabs.
            proctor.write(
                f"{directory}/{name}", encoded.replace(b"\t", b" ") if "yaml" in name else encoded
            )
        grades = parse_json_lines(proctor("batch", "--json", directory, "class"))
        results.append(
            [
                (grade_source["score"], list_verdicts(grade_source), grade_source["message"])
                for grade_source in grades
            ]
        )
    assert results[0] == results[1] and [score for score, *_ in results[0]] == [5, 0]


def test_trailing_whitespace_in_input_can_be_significant(proctor):
    proctor.write("task/count.in", "a  \n\n")
    proctor.write("task/count.ans", "3 0\n")
    counter = "print(len(input()), len(input()))"
    assert proctor.grade(counter, [])["passed"]
    assert "expected '3 0'" in proctor.grade("input(); input(); print(9)", [])["message"]
    proctor.write("task/count.ans", "1\n")
    stripping_source = "print(len(input()))"
    assert proctor.grade(stripping_source, [])["passed"]
    assert not proctor.grade(stripping_source, [], compare="exact")["passed"]
    quoted = [{"stdin": "a  \n", "stdout": "1"}]
    assert list_verdicts(proctor.grade(stripping_source, quoted)) == ["pass", "wrong_answer"]
