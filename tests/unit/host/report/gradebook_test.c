#include "host/file_fixtures.h"
#include "host/report/class_fixture.h"
#include "host/report/gradebook.h"
#include "unit.h"

#define CANVAS_FILES "ash_1_10_a.py elm_2_11_a.py"
#define MOODLE_FILES "Ash_1_assignsubmission_file Elm_2_assignsubmission_file"

static struct pr_gradebook *load_gradebook(struct class_fixture *fixture, const char *text,
                                           const char *column_heading, struct pr_error *err) {
    create_text_file("book.csv", text);
    return pr_gradebook_load("book.csv", column_heading, &fixture->assignment, &fixture->roster,
                             err);
}

/* Gives the first student 7 of 10 points and the second an internal error, saves `gradebook` and
 * compares grades.csv with `expected`. */
static void assert_saved_grades(struct pr_gradebook *gradebook, struct class_fixture *fixture,
                                const char *expected) {
    ck_assert_ptr_nonnull(gradebook);
    add_score(fixture, 0, PR_WRONG_ANSWER, 7);
    add_score(fixture, 1, PR_INTERNAL_ERROR, 0);
    struct pr_error err = {};
    g_autoptr(GString) warnings = g_string_new(nullptr);
    ck_assert(pr_gradebook_save(gradebook, &fixture->statistics, "out", warnings, &err));
    g_autoptr(GString) text = pr_read_source("out/grades.csv", &err);
    pr_normalize_text(text);
    ck_assert_str_eq(text->str, expected);
}

static const struct {
    const char *file_names, *expected;
} new_gradebooks[] = {
    {"ash.py elm.py", "student,score,max_score,verdict,late,submission\n"
                      "ash,7,10,wrong_answer,false,ash.py\nelm,,10,internal_error,false,elm.py\n"},
    {CANVAS_FILES, "Student,ID,Section,Evens\nPoints Possible,,,10\nash,1,,7\nelm,2,,\n"},
    {MOODLE_FILES, "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)\n"
                   "Participant 1,Ash,7,10,-\nParticipant 2,Elm,,10,-\n"},
};

START_TEST(test_new_gradebook_uses_format_of_download) {
    cleanup_class_fixture struct class_fixture *fixture =
        create_class_fixture(new_gradebooks[_i].file_names);
    cleanup_gradebook struct pr_gradebook *gradebook = pr_gradebook_new();
    assert_saved_grades(gradebook, fixture, new_gradebooks[_i].expected);
}
END_TEST

static const struct {
    const char *file_names, *column_heading, *input, *expected;
} loaded_gradebooks[] = {
    {.file_names = CANVAS_FILES,
     .input = "Student,ID,Section,Evens\n\"  Points Possible\",,,5\nA,1,,\n",
     .expected = "Student,ID,Section,Evens\n  Points Possible,,,5\nA,1,,3.5\n"},
    {.file_names = CANVAS_FILES,
     .input = "ID,Student,Section,Evens\n,Points\u00A0Possible,,5\n1,A,,\n",
     .expected = "ID,Student,Section,Evens\n,Points\u00A0Possible,,5\n1,A,,3.5\n"},
    {.file_names = CANVAS_FILES,
     .input = "Export\nStudent,ID,Section,evens (8)\nPoints Possible,,,5\nA,1,,\nE,2,,3\n",
     .expected = "Student,ID,Section,evens (8)\nPoints Possible,,,5\nA,1,,3.5\nE,2,,3\n"},
    {.file_names = CANVAS_FILES,
     .input = "Student,ID,Section,Evens\nA,1,,EX\n",
     .expected = "Student,ID,Section,Evens\nA,1,,EX\n"},
    {.file_names = "ash.py elm.py",
     .column_heading = "Quiz",
     .input = "Student,ID,SIS Login ID,Section,Evens,Quiz (7)\nA,1,ASH,,,\n",
     .expected = "Student,ID,SIS Login ID,Section,Evens,Quiz (7)\nA,1,ASH,,,7\n"},
    {.file_names = MOODLE_FILES,
     .input = "Kennung;Name;Bewertung;Bestwertung\nTeilnehmer/in1;Ash;;5,00\n",
     .expected = "Kennung;Name;Bewertung;Bestwertung\nTeilnehmer/in1;Ash;\"3,5\";\"5,00\"\n"},
};

START_TEST(test_loaded_gradebook_changes_only_grade_cells) {
    auto row = &loaded_gradebooks[_i];
    cleanup_class_fixture struct class_fixture *fixture = create_class_fixture(row->file_names);
    cleanup_gradebook struct pr_gradebook *gradebook =
        load_gradebook(fixture, row->input, row->column_heading, &(struct pr_error){});
    assert_saved_grades(gradebook, fixture, row->expected);
}
END_TEST

START_TEST(test_moodle_status_marks_late_students) {
    cleanup_class_fixture struct class_fixture *fixture = create_class_fixture(MOODLE_FILES);
    cleanup_gradebook struct pr_gradebook *gradebook = load_gradebook(
        fixture, "Identifier,Status,Grade\nParticipant 1,2 days late,\nParticipant 2,Translated,\n",
        nullptr, &(struct pr_error){});
    ck_assert_ptr_nonnull(gradebook);
    ck_assert(pr_roster_get_student(&fixture->roster, 0)->author.is_late);
    ck_assert(!pr_roster_get_student(&fixture->roster, 1)->author.is_late);
}
END_TEST

static const struct {
    const char *input, *expected_error;
} invalid_gradebooks[] = {
    {"name,grade\nash,1\n", "book.csv: the file is neither a Canvas gradebook"},
    {"Student,ID,Section,Evens (1),Evens (2)\n", "--column; the columns are Evens (1), Evens (2)"},
    {"Student,ID,Section,Evens\nPoints Possible,,,n/a\n", "'n/a', which is not a number"},
    {"Student,ID,Section,Evens\nOak,3,,\n", "lists none of these students"},
    {"Student,ID,Section,Evens\nAsh,1,,\nOak,1,,\n", "lists none of these students"},
};

START_TEST(test_invalid_gradebook_reports_cause) {
    struct pr_error err = {};
    cleanup_class_fixture struct class_fixture *fixture = create_class_fixture(CANVAS_FILES);
    ck_assert_ptr_null(load_gradebook(fixture, invalid_gradebooks[_i].input, nullptr, &err));
    assert_input_error(&err, invalid_gradebooks[_i].expected_error);
}
END_TEST

PR_TEST_SUITE("host/report/gradebook") {
    use_temporary_directory(test_case);
    PR_ADD_LOOP_TEST(test_case, test_new_gradebook_uses_format_of_download, new_gradebooks);
    PR_ADD_LOOP_TEST(test_case, test_loaded_gradebook_changes_only_grade_cells, loaded_gradebooks);
    tcase_add_test(test_case, test_moodle_status_marks_late_students);
    PR_ADD_LOOP_TEST(test_case, test_invalid_gradebook_reports_cause, invalid_gradebooks);
}
