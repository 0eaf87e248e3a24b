/* hash.h: the assignment hash, which results and journals store. It covers what determines a grade
 * and not the files' bytes, so reformatting assignment.yaml does not change it. A new setting must
 * add nothing to the hash at its default value, so that existing hashes stay valid. */
#pragma once

#include "host/assignment/assignment.h"

/* Returns the newly allocated hexadecimal SHA-256 of `assignment`, whose settings must be final. */
char *pr_compute_assignment_hash(const struct pr_assignment *assignment);
