/* native.h: proctor's assignment format: a directory with case files, Python test files and an
 * optional assignment.yaml, or only the equivalent settings of a request. */
#pragma once

#include "host/assignment/assignment.h"
#include "host/assignment/formats/source.h"

bool pr_native_detect_assignment(const struct pr_assignment_source *source);
[[nodiscard]] bool pr_native_load_assignment(struct pr_assignment *assignment,
                                             const struct pr_assignment_source *source,
                                             struct pr_error *err);
