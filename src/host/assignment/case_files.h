/* case_files.h: reads input/output tests from pairs of files: NAME.in with NAME.ans or NAME.out. */
#pragma once

#include "host/assignment/assignment.h"

/* Adds a test for each pair in the assignment's directory and its subdirectories. */
[[nodiscard]] bool pr_read_case_files(struct pr_assignment *assignment, struct pr_error *err);
/* Returns the contents of the UTF-8 file at `path`, with LF line endings and no byte order mark. */
GString *pr_read_case_text(const char *path, struct pr_error *err);
