"""The output files of `proctor batch`, and the output formats of `proctor grade`."""

import json
import signal
from xml.etree import ElementTree

import pytest
from support import (
    ALL_NUMBERS,
    EVENS,
    EVENS_CASES,
    SOURCE_ROOT,
    index_grades_by_student,
    make_zip,
    parse_json_lines,
    read_csv,
    wait_until,
)

CANVAS = {
    "ash_11_1_evens.py": EVENS,
    "birch_LATE_12_2_evens.py": ALL_NUMBERS,
    "çedar_13_3_notes.txt": "",
}
MOODLE = {
    "Ash Tree_11_assignsubmission_file/evens.py": EVENS,
    "Birch, Jr._12_assignsubmission_file/evens.py": ALL_NUMBERS,
}


def grade_zip(proctor, files, *options, cases=EVENS_CASES):
    assignment = proctor.write_assignment(cases, title="Evens")
    return proctor(
        "batch", assignment, proctor.write("class.zip", make_zip(files)), "--out", "out", *options
    )


def read_grades_csv(proctor, **options):
    return read_csv(proctor.scratch_directory / "out/grades.csv", **options)


def test_canvas_batch_writes_all_output_files(proctor):
    completed = grade_zip(proctor, CANVAS)
    out = proctor.scratch_directory / "out"
    assert {str(path.relative_to(out)) for path in out.rglob("*.*")} == {
        *("results.jsonl", "grades.csv", "report.html"),
        *(f"feedback/{name}.html" for name in ("ash_11", "birch_12", "çedar_13")),
    }
    assert read_grades_csv(proctor) == [
        ["Student", "ID", "Section", "Evens"],
        ["Points Possible", "", "", "2"],
        ["ash", "11", "", "2"],
        ["birch", "12", "", "1"],
        ["çedar", "13", "", "0"],
    ]
    assert (completed.returncode, completed.stderr) == (0, "")
    assert (
        "çedar_13" in completed.stdout
        and "ash" not in completed.stdout
        and "1 late" in completed.stdout
    )
    assert grade_zip(proctor, CANVAS, "--json").stdout == (out / "results.jsonl").read_text()


def test_moodle_and_generic_grades_csv_are_written(proctor):
    completed = grade_zip(proctor, MOODLE | {"stray.py": EVENS})
    assert read_grades_csv(proctor) == [
        ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"],
        ["Participant 11", "Ash Tree", "2", "2", "-"],
        ["Participant 12", "Birch, Jr.", "1", "2", "-"],
    ]
    assert "no row for 1 of the submissions" in completed.stderr and "stray.py" in completed.stderr
    grade_zip(proctor, {"ash.py": EVENS})
    assert read_grades_csv(proctor)[1] == ["ash", "2", "2", "pass", "false", "ash.py"]


GRADEBOOK = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Evens (8),Current Score
    Points Possible,,,,,5.00,2.00,(read only)
"Tree, Ash",11,s1,atree,A,4.00,,80.00
"Tree, Birch",12,s2,btree,A,3.00,0.50,60.00
"Tree, Çedar",13,s3,ctree,B,,EX,
"Tree, Dogwood",14,s4,dtree,B,1.00,,20.00
"""
FILE_VARIANTS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "empty rows": lambda text: ",,\n\n" + text.replace("\n", "\n,,,,,,,\n"),
    "title": lambda text: (
        "Autumn term\n" + text.replace("Section", "SECTION").replace("Evens", "evens")
    ),
    "semicolons": lambda text: text.replace(",", ";").replace("; ", ", "),
    "tabs": lambda text: text.replace(",", "\t").replace("\t ", ", "),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_canvas_gradebook_is_filled_in(proctor, variant):
    gradebook = proctor.write("book.csv", FILE_VARIANTS[variant](GRADEBOOK).encode())
    completed = grade_zip(proctor, CANVAS, "--gradebook", gradebook)
    assert (completed.returncode, completed.stderr) == (0, "")
    rows = read_grades_csv(proctor, delimiter=";" if variant == "semicolons" else ",")
    assert [row[6] for row in rows[1:]] == ["2.00", "2", "1", "EX", ""]
    assert rows[3] == ["Tree, Birch", "12", "s2", "btree", "A", "3.00", "1", "60.00"]


def test_column_option_scales_scores_and_reports_unmatched_students(proctor):
    gradebook = proctor.write("book.csv", GRADEBOOK)
    completed = grade_zip(
        proctor, CANVAS | {"elm_99_9_e.py": EVENS}, "--gradebook", gradebook, "--column", "quiz"
    )
    assert [row[5:7] for row in read_grades_csv(proctor)[2:4]] == [["5", ""], ["2.5", "0.50"]]
    assert "elm_99" in completed.stderr and "scaled from 2 to the gradebook's 5" in completed.stderr


def test_files_named_by_login_match_gradebook_rows(proctor):
    grade_zip(proctor, {"BTree.py": EVENS}, "--gradebook", proctor.write("book.csv", GRADEBOOK))
    assert [row[6] for row in read_grades_csv(proctor)[2:4]] == ["", "2"]


WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,Last modified (submission),Last modified (grade),Feedback comments
Participant 11,Ash Tree,ash@example.org,Submitted for grading - 2 hours late,,100.00,Yes,"Monday, 1 June",-,"<p>Good
work</p>"
Participant 12,"Birch, Jr.",birch@example.org,Submitted for grading,,100.00,Yes,-,-,
Participant 13,No One,none@example.org,No submission,,100.00,Yes,-,-,
"""
GERMAN = """\
ID;Vollständiger Name;Status;Bewertung;Bestwertung;Bewertung kann geändert werden;Zuletzt geändert
Teilnehmer/in11;Ash Tree;Abgegeben;;15,00;Ja;-
Teilnehmer/in12;Birch, Jr.;Abgegeben;;15,00;Ja;-
"""


def test_moodle_worksheet_is_filled_in_with_late_penalty(proctor):
    sheet = proctor.write("sheet.csv", WORKSHEET)
    grade_zip(proctor, MOODLE, "--gradebook", sheet, "--late-penalty", "25%")
    expected = read_csv(sheet)
    expected[1][4], expected[2][4] = "75", "50"
    assert read_grades_csv(proctor) == expected


def test_localized_worksheet_is_filled_in(proctor):
    grade_zip(proctor, MOODLE, "--gradebook", proctor.write("sheet.csv", GERMAN))
    assert [row[3] for row in read_grades_csv(proctor, delimiter=";")] == ["Bewertung", "15", "7,5"]


@pytest.mark.parametrize(
    "content, expected_message",
    [
        (GRADEBOOK.replace("Evens", "Odds"), "with --column; the columns are Quiz (7), Odds (8)"),
        (GRADEBOOK.replace(",1", ",7"), "lists none of these students"),
        (WORKSHEET.replace("100.00", "n/a"), "is 'n/a', which is not a number"),
        (WORKSHEET, "lists none of these students"),
        ("name,grade\nash,1\n", "neither a Canvas gradebook"),
        ("", "neither a Canvas gradebook"),
        (GRADEBOOK + '"Tree, Elm,15\n', "row 7 has an unbalanced quotation mark"),
        (GRADEBOOK.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=range(8),
)
def test_invalid_gradebook_is_refused_before_grading(proctor, content, expected_message):
    completed = grade_zip(proctor, CANVAS, "--gradebook", proctor.write("book.csv", content))
    assert completed.returncode == 2 and expected_message in completed.stderr
    assert not (proctor.scratch_directory / "out").exists()


def test_student_names_cannot_inject_formulas_paths_or_escapes(proctor):
    names = ["=SUM(A1)", "+1", "-1+2", "@x", 'a"b,c', "\x1b[2Jx", "n" * 251]
    completed = grade_zip(proctor, {f"{name}.txt": "" for name in names})
    cells = [cell for row in read_grades_csv(proctor) for cell in row]
    assert "'=SUM(A1).txt" in cells and 'a"b,c.txt' in cells
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert "\x1b" not in completed.stdout + completed.stderr
    assert len(list((proctor.scratch_directory / "out/feedback").iterdir())) == len(names)


@pytest.mark.parametrize("penalty, score", [("10%", 0.9), ("0.25", 0.75), ("7", 0), ("100 %", 0)])
def test_late_penalty_reduces_score(proctor, penalty, score):
    grades = index_grades_by_student(
        grade_zip(proctor, CANVAS, "--json", "--late-penalty", penalty)
    )
    assert (grades["ash_11"]["score"], grades["birch_12"]["score"]) == (2, score)
    assert grades["birch_12"]["late_penalty"] == round(1 - score, 6)
    assert read_grades_csv(proctor)[3][3] == str(score)
    assert (
        "deducted for late submission"
        in (proctor.scratch_directory / "out/feedback/birch_12.html").read_text()
    )


@pytest.mark.parametrize("penalty", ["-1", "101%", "a lot", "%", ""])
def test_invalid_late_penalty_is_refused(proctor, penalty):
    completed = grade_zip(proctor, CANVAS, f"--late-penalty={penalty}")
    assert completed.returncode == 2 and "expected points" in completed.stderr


def test_fractional_points_sum_exactly(proctor):
    grade_zip(proctor, CANVAS, cases=[{**EVENS_CASES[0], "points": 0.1}] * 30)
    assert [row[3] for row in read_grades_csv(proctor)[1:3]] == ["3", "3"]


def test_against_option_lists_changed_scores(proctor):
    grade_zip(proctor, CANVAS)
    assert "No score changed" in grade_zip(proctor, CANVAS, "--against", "out/results.jsonl").stdout
    later = {"ash_11_1_evens.py": EVENS, "birch_12_4_evens.py": EVENS, "elm_14_5_evens.py": EVENS}
    listed = grade_zip(proctor, later, "--against", "out/results.jsonl").stdout.split(
        "3 scores changed:"
    )[1]
    assert [line.split() for line in listed.splitlines()[1:4]] == [
        ["birch_12", "1", "->", "2"],
        ["elm_14", "absent", "->", "2"],
        ["çedar_13", "0", "->", "absent"],
    ]
    completed = grade_zip(proctor, later, "--against", proctor.write("old.jsonl", '{"task_id": 1}'))
    assert completed.returncode == 2 and "old.jsonl:1: invalid grade" in completed.stderr


TIMESTAMP_SOURCE = "import time\nprint(time.time_ns())\n"


def interrupt_batch(proctor, signal_number):
    """Kills a batch with `signal_number` while only the first student is still being graded."""
    proctor.write("class/a.py", "import time\ntime.sleep(30)")
    sources = [EVENS, ALL_NUMBERS, "1 / 0", "x = bytes(2**50)"] * 3
    for number, source in enumerate(sources):
        proctor.write(f"class/s{number}.py", TIMESTAMP_SOURCE + source)
    proctor.write("class/z.py", "import socket")
    assignment = proctor.write_assignment(EVENS_CASES, limits={"wall_time": "60s"})
    with proctor.start("batch", assignment, "class", "--out", "out", "--jobs", 2) as process:
        wait_until(lambda: (proctor.scratch_directory / "out/feedback/z.html").exists())
        second = proctor("batch", assignment, "class", "--out", "out")
        process.send_signal(signal_number)
    assert second.returncode == 2 and "another batch is writing to this directory" in second.stderr
    assert not (proctor.scratch_directory / "out/results.jsonl").exists()
    proctor.write("class/a.py", EVENS)
    return {
        path.stem: path.read_text()
        for path in (proctor.scratch_directory / "out/feedback").iterdir()
    }


def read_timestamps(proctor):
    grades = map(
        json.loads, (proctor.scratch_directory / "out/results.jsonl").read_text().splitlines()
    )
    return {grade["student"]: int(grade["tests"][0]["stdout"] or 0) for grade in grades}


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_batch_resumes_without_regrading(proctor, signal_number):
    pages = interrupt_batch(proctor, signal_number)
    started = proctor.write("class/s0.py", TIMESTAMP_SOURCE + ALL_NUMBERS).stat().st_mtime_ns
    with open(proctor.scratch_directory / "out/batch.journal", "ab") as journal:
        journal.write(b"\x40\0\0\0\0\0\0\0cut short")
    completed = proctor("batch", "task", "class", "--out", "out")
    assert "12 were already graded" in completed.stdout
    assert [
        name for name, timestamp in read_timestamps(proctor).items() if timestamp > started
    ] == ["s0"]
    for name in pages.keys() - {"s0", "z"}:
        assert (proctor.scratch_directory / f"out/feedback/{name}.html").read_text() == pages[name]
    assert (
        len(read_grades_csv(proctor)) == 15
        and not (proctor.scratch_directory / "out/batch.journal").exists()
    )
    assert "already" not in proctor("batch", "task", "class", "--out", "out").stdout


@pytest.mark.parametrize("option", [["--time", "2s"], ["--allow-import", "socket"]])
def test_journal_is_ignored_when_options_change(proctor, option):
    interrupt_batch(proctor, signal.SIGKILL)
    completed = proctor("batch", "task", "class", "--out", "out", *option)
    assert completed.returncode == 0 and "already" not in completed.stdout


def test_unwritable_output_file_is_error(proctor):
    (proctor.scratch_directory / "out/feedback/ash_11.html").mkdir(parents=True)
    completed = grade_zip(proctor, CANVAS)
    assert completed.returncode == 3 and "ash_11.html" in completed.stderr


SECRET = "TOPSECRET"
HIDDEN_TESTS = f"""
import pytest
from solution import echo
@pytest.mark.parametrize("word", ["{SECRET}"])
def test_hidden(word): assert echo(word) == "{SECRET} too"
def test_visible(): assert echo("plain") == "other"
"""
LEAKS = [
    "print(word); print(word, file=sys.stderr)",
    "print('\\nproctor: ' + word, file=sys.stderr)",
    "raise type(word, (Exception,), {})(word)",
    "__import__(word)",
    "sys.exit(word)",
    "seen.append(word); open('seen', 'a').write(word); return seen, open('seen').read()",
    "exec(compile('\\n' * len(word) + '1 / 0', 'solution.py', 'exec')) if word != 'plain' else 0",
]


@pytest.mark.parametrize("leak", LEAKS)
def test_student_outputs_omit_hidden_test_data(proctor, leak):
    cases = [
        {"call": f"echo('{SECRET}')", "expect": f"'{SECRET} too'", "hidden": True},
        {"stdin": SECRET, "stdout": f"{SECRET} too", "hidden": True},
        {"call": "echo('plain')", "expect": "'other'"},
    ]
    assignment = proctor.write_test_assignment(
        HIDDEN_TESTS, cases=cases, tests={"test_hidden": {"hidden": True}}
    )
    source = f"import sys\nseen = []\ndef echo(word):\n    {leak}\nif __name__ == '__main__': echo(input())\n"
    answer = proctor.write("class/answer.py", source + "\n" * 20)
    shown = [proctor("grade", assignment, answer, "--format", "gradescope").stdout]
    for output_format in "text", "json", "junit":
        shown.append(
            proctor(
                "grade", assignment, answer, "--view", "student", "--format", output_format
            ).stdout
        )
    proctor("batch", assignment, "class", "--out", "out")
    page = (proctor.scratch_directory / "out/feedback/answer.html").read_text()
    assert all("test_hidden" in text and SECRET not in text for text in [*shown, page])
    assert 'value="10"' not in page
    assert SECRET in (proctor.scratch_directory / "out/report.html").read_text()


def test_gradescope_format_reports_scores_and_visibility(proctor):
    tests = """
        from gradescope_utils.autograder_utils.decorators import visibility, weight
        from solution import sum_even
        @weight(2.5)
        def test_a(): assert sum_even([2]) == 2
        def test_b(): assert sum_even([1]) == 0
        @visibility("after_due_date")
        def test_c(): assert sum_even([3]) == 0
        def test_d(): assert sum_even([]) == 0
    """
    assignment = proctor.write_test_assignment(tests, tests={"test_d": {"hidden": True}})
    completed = proctor(
        "grade", assignment, proctor.write("s/a.py", ALL_NUMBERS).parent, "--format", "gradescope"
    )
    (results,) = parse_json_lines(completed)
    assert (completed.returncode, results["score"], results["output_format"]) == (1, 3.5, "text")
    assert [
        (t["score"], t["max_score"], t["status"], t["visibility"]) for t in results["tests"]
    ] == [
        (2.5, 2.5, "passed", "visible"),
        (0, 1, "failed", "visible"),
        (0, 1, "failed", "after_due_date"),
        (1, 1, "passed", "hidden"),
    ]
    assert "sum_even([1])" in results["tests"][1]["output"]
    (results,) = parse_json_lines(
        proctor("grade", assignment, proctor.write("t/a.doc").parent, "--format", "gradescope")
    )
    assert results["score"] == 0 and "no Python file" in results["output"]


def test_junit_format_is_valid_escaped_xml(proctor):
    rules = {"forbid": ["sum"], "on_violation": 1}
    assignment = proctor.write_assignment(EVENS_CASES, rules=rules, title="<Evens> & co")
    source = ALL_NUMBERS + "print('\\0\\x1b]]></failure>\\uffff')"
    completed = proctor("grade", assignment, proctor.write("a.py", source), "--format", "JUnit")
    suite = ElementTree.fromstring(completed.stdout).find("testsuite")
    assert [suite.get(key) for key in ("name", "tests", "failures")] == ["<Evens> & co", "3", "2"]
    found = [failure.get("type") for failure in suite.iter("failure")]
    assert found == ["wrong_answer", "policy_violation"]
    assert "]]></failure>" in suite.find("testcase/failure").text
    assert proctor("grade", assignment, "a.py", "--format", "xls").returncode == 2
    assert proctor("grade", assignment, "a.py", "--format", "junit", "--json").returncode == 2


@pytest.mark.parametrize(
    "expected, output, shown",
    [
        ("a b", "a  b", ["expected  a·b", "got       a··b", "            ^ each · is a space"]),
        ("a b", "a\tb", ["got       a\\tb", "           ^ each · is a space"]),
        ("a b", "a\xa0b", ["got       a\\xa0b", "           ^ U+00A0 instead of U+0020"]),
        ("ab", "a\u200bb", ["got       a\\u200bb", "           ^ U+200B instead of U+0062"]),
        ("日本a", "日本A", ["got       日本A", "              ^ uppercase and lowercase differ"]),
        ("a\nb", "a", ["The first difference is in line 2 of the output:", "got       (nothing)"]),
        ("x" * 9000 + "a", "x" * 9000 + "b", [f"got       ...{'x' * 20}b", " " * 33 + "^"]),
    ],
    ids=range(7),
)
def test_first_output_difference_is_marked(proctor, expected, output, shown):
    proctor.write("task/1.in")
    proctor.write("task/1.ans", expected)
    completed = proctor("grade", "task", proctor.write("a.py", f"print({output!r})"))
    assert not set(shown) - {line[6:] for line in completed.stdout.splitlines()}, completed.stdout


def test_init_creates_assignment_that_verifies(proctor):
    assert proctor("init", "new/hw").returncode == 0
    assert proctor("verify", "new/hw").returncode == 0
    tests = proctor.write("new/hw/test_solution.py", "mine")
    completed = proctor("init", "new/hw")
    assert (
        completed.returncode == 2
        and "not empty" in completed.stderr
        and tests.read_text() == "mine"
    )


@pytest.mark.parametrize("name", ["word_counts", "receipt", "library"])
def test_example_assignments_verify_and_grade(proctor, name):
    example = SOURCE_ROOT / "examples" / name
    assert proctor("verify", example / "assignment").returncode == 0
    grades = parse_json_lines(proctor("batch", "--json", example / "assignment", example / "class"))
    assert sorted(grade["verdict"] for grade in grades) == ["pass", "runtime_error", "wrong_answer"]
