/* test_file.h: an assignment that consists of one Python test file. */
#pragma once

#include "host/assignment/assignment.h"
#include "host/assignment/formats/source.h"

bool pr_test_file_detect_assignment(const struct pr_assignment_source *source);
/* Reads no other file of the directory, because those may be submissions. */
[[nodiscard]] bool pr_test_file_load_assignment(struct pr_assignment *assignment,
                                                const struct pr_assignment_source *source,
                                                struct pr_error *err);
