/* code_constraints.h: the names and constructs that an assignment forbids or requires, which are
 * the `rules:` of assignment.yaml. A sandbox checks them. */
#pragma once

#include "host/util/yaml_reader.h"

#include <stdint.h>

/* These values are part of the assignment hash. */
enum pr_violation_action { PR_VIOLATION_ZERO_SCORE, PR_VIOLATION_WARN, PR_VIOLATION_DEDUCT_POINTS };

struct pr_code_constraints {
    GPtrArray *entries; /* null-terminated strings: "-name" forbids and "+name" requires */
    enum pr_violation_action action;
    int64_t penalty; /* 0 unless `action` is PR_VIOLATION_DEDUCT_POINTS */
};

/* Reads `rules:` into a struct pr_code_constraints whose `entries` array exists. */
pr_yaml_reader pr_code_constraints_read_yaml;
