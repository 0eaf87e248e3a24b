/* finding.h: one line of the report of `proctor doctor`. */
#pragma once

#include "common/base/cleanup.h"

#include <glib.h>

struct pr_finding {
    char *name, *detail;
    char *remedy; /* Shown only if the finding is not OK. May be null otherwise. */
    bool is_ok;
};

/* Returns an empty array that owns its struct pr_finding elements. */
GPtrArray *pr_findings_new();
PR_PRINTF(5, 6)
void pr_add_finding(GPtrArray *findings, const char *name, bool is_ok, const char *remedy,
                    const char *detail_format, ...);
/* Returns whether any element of `findings` is not OK. */
bool pr_findings_has_failure(const GPtrArray *findings);
