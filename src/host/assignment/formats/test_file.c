#include "host/assignment/formats/test_file.h"

#include "host/assignment/python_files.h"

bool pr_test_file_detect_assignment(const struct pr_assignment_source *source) {
    return source->file_path && pr_has_extension(source->file_path, ".py");
}

bool pr_test_file_load_assignment(struct pr_assignment *assignment,
                                  const struct pr_assignment_source *source, struct pr_error *err) {
    g_autofree char *name = g_path_get_basename(source->file_path);
    return pr_add_python_file(assignment, name, "test", err);
}
