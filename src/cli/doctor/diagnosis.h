/* diagnosis.h: finds the isolation features that work on this machine, by running a job with each.
 */
#pragma once

#include "cli/doctor/finding.h"
#include "common/base/error.h"

struct pr_diagnosis {
    GPtrArray *features, *libraries, *tests; /* Arrays of struct pr_finding. */
    const char *isolation_mode;              /* Null if no sandbox can be started. */
    char *summary;
    bool has_passed;
};

/* Fills in the zeroed `diagnosis`, including the libraries of the policy `policy_name`. Clear
 * `diagnosis` even after a failure. */
[[nodiscard]] bool pr_diagnose_system(struct pr_diagnosis *diagnosis, const char *policy_name,
                                      struct pr_error *err);
void pr_diagnosis_clear(struct pr_diagnosis *diagnosis);

#define cleanup_diagnosis [[gnu::cleanup(pr_diagnosis_clear)]]
