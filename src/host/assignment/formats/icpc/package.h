/* package.h: loads an ICPC problem package, in the legacy or the 2025-09 format. */
#pragma once

#include "host/assignment/assignment.h"
#include "host/assignment/formats/source.h"

bool pr_icpc_detect_package(const struct pr_assignment_source *source);
[[nodiscard]] bool pr_icpc_load_package(struct pr_assignment *assignment,
                                        const struct pr_assignment_source *source,
                                        struct pr_error *err);
