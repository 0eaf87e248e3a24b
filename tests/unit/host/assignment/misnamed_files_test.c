#include "host/assignment/misnamed_files.h"
#include "unit.h"

static const char *const similar_names[] = {
    "assignment.yaml.txt", "Assignment.YML.rtf",  "assignments.yaml", "asignment.yaml",
    "assingment.yml",      "assignment (1).yaml", "assignment.yam",   "assignment.ymal",
    "assignment_yaml",     "assignment.yaml "};

START_TEST(test_similar_name_resembles_settings_file) {
    ck_assert(pr_resembles_settings_file(similar_names[_i], "assignment"));
}
END_TEST

static const char *const unrelated_names[] = {"assignment.txt",
                                              "assignment.xml",
                                              "assignment.html",
                                              "assignment",
                                              "environment.yaml",
                                              "policy.yaml",
                                              " "};

START_TEST(test_unrelated_name_does_not_resemble_settings_file) {
    ck_assert(!pr_resembles_settings_file(unrelated_names[_i], "assignment"));
}
END_TEST

PR_TEST_SUITE("host/assignment/misnamed_files") {
    PR_ADD_LOOP_TEST(test_case, test_similar_name_resembles_settings_file, similar_names);
    PR_ADD_LOOP_TEST(test_case, test_unrelated_name_does_not_resemble_settings_file,
                     unrelated_names);
}
