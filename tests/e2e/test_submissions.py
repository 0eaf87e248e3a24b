"""Loading each student's submission from a directory or an LMS download."""

import io
import os
import struct
import unicodedata
import zipfile

import pytest
from support import (
    ALL_NUMBERS,
    EVENS,
    EVENS_CASES,
    index_grades_by_student,
    list_verdicts,
    make_notebook,
    make_zip,
    parse_json_lines,
)

SOURCE_WITH_HELPER = (
    "from tools import is_even\ndef sum_even(numbers): return sum(filter(is_even, numbers))\n"
)
TOOLS = "def is_even(n): return n % 2 == 0\n"
OTHER = "def greet(): return 'hello'\n"


def make_nested_zip(depth):
    return (
        make_zip({"evens.py": EVENS})
        if depth == 1
        else make_zip({"in.zip": make_nested_zip(depth - 1)})
    )


def set_declared_size(archive, size):
    offset = archive.rindex(b"PK\x01\x02") + 24
    return archive[:offset] + struct.pack("<I", size) + archive[offset + 4 :]


def set_encrypted_flag(archive):
    offset = archive.rindex(b"PK\x01\x02") + 8
    return archive[:offset] + b"\x01" + archive[offset + 1 :]


# Each value is (submitted files, the file that is graded or the expected error message).
SUBMISSION_VARIANTS = {
    "plain": ({"evens.py": EVENS}, "evens.py"),
    "renumbered": ({"evens-2.py": EVENS}, "evens-2.py"),
    "renamed": ({"Homework 1 (final).PY": EVENS}, "Homework 1 (final).PY"),
    "digits": ({"1_2_hw.py": EVENS}, "1_2_hw.py"),
    "named": ({"draft.py": ALL_NUMBERS, "Evens.py": EVENS, "notes.pdf": "%PDF"}, "Evens.py"),
    "defining": ({"a.py": OTHER, "b.py": EVENS}, "b.py"),
    "tested": ({"hw.py": EVENS, "test_hw.py": ALL_NUMBERS}, "hw.py"),
    "copies": ({"evens-1.py": ALL_NUMBERS, "evens-2.py": EVENS}, "evens-2.py"),
    "twins": ({"a.py": EVENS, "b.py": EVENS}, "a.py"),
    "helped": ({"evens.py": SOURCE_WITH_HELPER, "tools.py": TOOLS}, "evens.py"),
    "notebook": ({"hw.ipynb": make_notebook("%matplotlib inline", EVENS)}, "hw.ipynb"),
    "exported": ({"hw.ipynb": make_notebook(ALL_NUMBERS), "hw.py": EVENS}, "hw.py"),
    "windows": ({"evens.py": b"\xef\xbb\xbf" + EVENS.replace("\n", "\r\n").encode()}, "evens.py"),
    "latin": ({"evens.py": b"# coding: latin-1\n# caf\xe9\n" + EVENS.encode()}, "evens.py"),
    "zipped": (
        {
            "hw.zip": make_zip(
                {
                    "hw/": "",
                    "hw/src/evens.py": SOURCE_WITH_HELPER,
                    "hw/src/tools.py": TOOLS,
                    "hw/src/old/evens.py": ALL_NUMBERS,
                    "hw/.ipynb_checkpoints/evens.py": ALL_NUMBERS,
                    "hw/venv/lib/evens.py": ALL_NUMBERS,
                    "hw/venv/bin/python@": "/usr/bin/python3",
                    "__MACOSX/hw/._evens.py": b"\0\5",
                }
            )
        },
        "hw.zip/hw/src/evens.py",
    ),
    "backslashes": ({"hw.ZIP": make_zip({"hw\\evens.py": EVENS})}, "hw.ZIP/hw/evens.py"),
    "nested": ({"hw.zip": make_nested_zip(4)}, "hw.zip/in.zip/in.zip/in.zip/evens.py"),
    "unclear": ({"a.py": EVENS, "b.py": ALL_NUMBERS}, "not clear which file to grade (a.py, b.py)"),
    "document": ({"hw.docx": "PK"}, "no Python file (.py or .ipynb), only hw.docx"),
    "wide": ({"evens.py": EVENS.encode("utf-16")}, "save it as UTF-8"),
    "cut": ({"hw.ipynb": make_notebook(EVENS)[:-9]}, "the notebook is not JSON"),
    "corrupt": ({"hw.zip": make_nested_zip(1)[:40]}, "the zip cannot be read"),
    "locked": ({"hw.zip": set_encrypted_flag(make_nested_zip(1))}, "it needs a password"),
    "deep": ({"hw.zip": make_nested_zip(5)}, "zips are nested more than 4 deep"),
    "bomb": (
        {"hw.zip": set_declared_size(make_nested_zip(1), 2**31)},
        "unpacks to more than the limit",
    ),
    "liar": (
        {"hw.zip": set_declared_size(make_zip({"evens.py": "#" * 2**21}), 10)},
        "larger than the limit of 1 MB",
    ),
    "crowd": (
        {"hw.zip": make_zip({"evens.py": EVENS} | {str(n): "" for n in range(10000)})},
        "more than the limit of 10000 files",
    ),
    "climber": ({"hw.zip": make_zip({"../../evens.py": EVENS})}, "a path outside the archive"),
    "rooted": ({"hw.zip": make_zip({"/evens.py": EVENS})}, "a path outside the archive"),
    "linker": (
        {"hw.zip": make_zip({"evens.py@": "../task/model.txt"})},
        "the file is a symbolic link",
    ),
}

LAYOUTS = {
    "canvas": lambda name, id, n, file: f"{name}_{id}_{id}{n}_{file}",
    "moodle": lambda name, id, n, file: f"{name}_{id}_assignsubmission_file/{file}",
    "moodle-underscore": lambda name, id, n, file: f"{name}_{id}_assignsubmission_file_/{file}",
    "moodle-flat": lambda name, id, n, file: f"{name}_{id}_assignsubmission_file_{file}",
    "wrapped": lambda name, id, n, file: f"Downloads/hw 3/{name}_{id}_{id}{n}_{file}",
}


@pytest.fixture
def assignment(proctor):
    return proctor.write_assignment(EVENS_CASES, module="evens")


def grade_zip(proctor, assignment, files, *options):
    return proctor(
        "batch", "--json", assignment, proctor.write("class.zip", make_zip(files)), *options
    )


@pytest.mark.parametrize(
    "layout, unzipped", [*((name, False) for name in LAYOUTS), ("canvas", True), ("moodle", True)]
)
def test_lms_download_handles_every_submission_layout(proctor, assignment, layout, unzipped):
    files = {"__MACOSX/._first.py": b"\0\5", ".DS_Store": b"\0"}
    for id, (name, (submitted_files, _)) in enumerate(SUBMISSION_VARIANTS.items(), 100):
        for number, (file, content) in enumerate(submitted_files.items()):
            files[LAYOUTS[layout](name, id, number, file)] = content
    proctor.write("class.zip", make_zip(files))
    if unzipped:
        zipfile.ZipFile(io.BytesIO(make_zip(files))).extractall(proctor.scratch_directory / "class")
    before = set(proctor.scratch_directory.rglob("*"))
    completed = proctor("batch", "--json", assignment, "class" if unzipped else "class.zip")
    grades = index_grades_by_student(completed)
    assert (completed.returncode, len(grades)) == (0, len(SUBMISSION_VARIANTS))
    for id, (name, (_, outcome)) in enumerate(SUBMISSION_VARIANTS.items(), 100):
        grade = grades[f"{name}_{id}"]
        assert (grade["student_name"], grade["student_id"]) == (name, str(id))
        if outcome.lower().endswith((".py", ".ipynb")):
            assert (grade["file"], grade["verdict"]) == (outcome, "pass"), grade
        else:
            assert (grade["verdict"], grade["score"]) == ("no_submission", 0), grade
            assert outcome in grade["message"]
    assert set(proctor.scratch_directory.rglob("*")) - before <= {proctor.temp_directory}


def test_canvas_names_support_late_flag_accents_and_missing_files(proctor, assignment):
    files = {
        "lee_LATE_1_10_evens.py": EVENS,
        "lee_2_20_evens.py": ALL_NUMBERS,
        "de_la_cruz_late_3_30_evens.py": EVENS,
        unicodedata.normalize("NFD", "müllerzoë_4_40_évens.py"): EVENS,
        "typist_5_text.html": "<p>def</p>",
        "poster_LATE_6_link.html": "<a>",
        "forgot_the_form.py": EVENS,
    }
    grades = index_grades_by_student(grade_zip(proctor, assignment, files))
    assert {name: (grade["late"], grade["verdict"]) for name, grade in grades.items()} == {
        "lee_1": (True, "pass"),
        "lee_2": (False, "wrong_answer"),
        "de_la_cruz_3": (True, "pass"),
        "müllerzoë_4": (False, "pass"),
        "typist_5": (False, "no_submission"),
        "poster_6": (True, "no_submission"),
        "forgot_the_form": (False, "pass"),
    }


def test_anonymous_canvas_names_are_parsed(proctor, assignment):
    files = {"anon_a1B2c_7_evens.py": EVENS, "LATE_anon_Zz9yX_8_evens.py": EVENS}
    grades = index_grades_by_student(grade_zip(proctor, assignment, files))
    assert {name: grade["late"] for name, grade in grades.items()} == {
        "anon_a1B2c": False,
        "anon_Zz9yX": True,
    }


def test_moodle_online_text_empty_directories_and_traversal_are_no_submission(proctor, assignment):
    files = {
        "José Ñandú_1_assignsubmission_file/evens.py": EVENS,
        "José Ñandú_1_assignsubmission_onlinetext/onlinetext.html": "<p>",
        "Only Text_2_assignsubmission_onlinetext_onlinetext.html": "<p>",
        "Empty_3_assignsubmission_file/": "",
        "Litter_4_assignsubmission_file/.DS_Store": "",
        "Climber_5_assignsubmission_file/../Empty_3_assignsubmission_file/evens.py": EVENS,
        "Linker_6_assignsubmission_file/evens.py@": "../x",
    }
    grades = index_grades_by_student(grade_zip(proctor, assignment, files))
    assert grades.pop("José Ñandú_1")["passed"]
    assert [grade["verdict"] for grade in grades.values()] == ["no_submission"] * 5


def test_zip_names_in_cp437_are_decoded(proctor, assignment):
    archive = make_zip({"Zo#_1_assignsubmission_file/evens.py": EVENS}).replace(b"Zo#", b"Zo\x89")
    completed = proctor("batch", "--json", assignment, proctor.write("class.zip", archive))
    assert list(index_grades_by_student(completed)) == ["Zoë_1"]


@pytest.mark.parametrize(
    "names",
    [
        ["hw_1_2_ann.py", "hw_1_2_bo.py"],
        ["ann_2024_10_hw.py", "bo_2024_11_hw.py"],
        ["ann.py", "Ann.py", "ann/evens.py"],
    ],
)
def test_similar_file_names_are_not_merged_into_one_student(proctor, assignment, names):
    grades = index_grades_by_student(grade_zip(proctor, assignment, dict.fromkeys(names, EVENS)))
    assert len({name.casefold() for name in grades}) == len(names)
    assert all(grade["passed"] for grade in grades.values())


def test_invalid_or_empty_class_zip_is_refused(proctor, assignment):
    completed = proctor(
        "batch", assignment, proctor.write("class.zip", "<html>Please log in</html>")
    )
    assert completed.returncode == 2 and "class.zip: the zip cannot be read" in completed.stderr
    completed = grade_zip(proctor, assignment, {"__MACOSX/._a": ""})
    assert completed.returncode == 2 and "the zip contains no submissions" in completed.stderr


def test_assignment_and_output_directories_are_not_graded(proctor, assignment):
    proctor.write("ann.py", EVENS)
    for _ in range(2):
        grades = index_grades_by_student(proctor("batch", "--json", "task", ".", "--out", "graded"))
        assert grades.keys() - {"tmp"} == {"ann"}


def test_symlinked_directory_is_not_followed(proctor, assignment):
    proctor.write("class/ann/evens.py", EVENS)
    proctor.write("class/bo/readme.txt")
    os.symlink("../ann", proctor.scratch_directory / "class/bo/work")
    grades = index_grades_by_student(proctor("batch", "--json", assignment, "class"))
    assert [grade["verdict"] for grade in grades.values()] == ["pass", "no_submission"]


@pytest.mark.parametrize(
    "name, content, verdict",
    [
        ("hw.zip", make_nested_zip(2), "pass"),
        ("hw.ipynb", make_notebook(EVENS), "pass"),
        ("hw.zip", make_zip({"hw.txt": EVENS}), "no_submission"),
    ],
    ids=["zip", "notebook", "nothing"],
)
def test_grade_accepts_zips_and_notebooks(proctor, assignment, name, content, verdict):
    completed = proctor("grade", "--json", assignment, proctor.write(name, content))
    assert (parse_json_lines(completed)[0]["verdict"], completed.returncode) == (
        verdict,
        verdict != "pass",
    )


def test_main_file_is_selected_by_imports(proctor):
    assignment = proctor.write_assignment([{"stdin": "4", "stdout": "True"}])
    files = {"s/run.py": "import tools\nprint(tools.is_even(int(input())))", "s/tools.py": TOOLS}
    files |= {"t/main.py": "print(True)", "t/scratch.py": "print(0)"}
    grades = index_grades_by_student(grade_zip(proctor, assignment, files))
    assert [list_verdicts(grade) for grade in grades.values()] == [["pass"], ["pass"]]
    assert grades["s"]["notes"] == ["of several files, run.py was graded"]
