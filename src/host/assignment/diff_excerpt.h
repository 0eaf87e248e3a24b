/* diff_excerpt.h: selects the part of a long line that shows where it differs from another line. */
#pragma once

#include "common/base/buffer.h"

/* Returns the size of the common prefix of `a` and `b`, rounded down to a UTF-8 character boundary.
 */
size_t pr_get_common_prefix_size(struct pr_span a, struct pr_span b);
/* Returns a newly allocated excerpt of `line` around the byte at `offset`. An omitted part becomes
 * "...", and a NUL byte becomes "\0". */
char *pr_make_line_excerpt(struct pr_span line, size_t offset);
