#include "host/assignment/formats/native.h"

#include "host/assignment/case_files.h"
#include "host/assignment/misnamed_files.h"
#include "host/assignment/python_files.h"
#include "host/assignment/settings_file.h"

bool pr_native_detect_assignment(const struct pr_assignment_source *source) {
    return pr_assignment_source_is_directory(source);
}

bool pr_native_load_assignment(struct pr_assignment *assignment,
                               const struct pr_assignment_source *source, struct pr_error *err) {
    if ((source->directory && !pr_read_case_files(assignment, err)) ||
        !pr_read_assignment_settings(assignment, source->settings, source->file_path, err) ||
        (source->directory &&
         !(pr_check_test_file_names(assignment, err) && pr_read_python_files(assignment, err))))
        return false;
    return assignment->tests->len > 0 || pr_assignment_has_python_tests(assignment) ||
           pr_error_set(err, PR_BAD_INPUT,
                        "%s: the assignment has no tests; add test_NAME.py, NAME.in with NAME.ans, "
                        "or `cases:` in assignment.yaml",
                        source->file_path ? source->file_path : assignment->path);
}
