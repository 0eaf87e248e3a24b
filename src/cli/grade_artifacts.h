/* grade_artifacts.h: copies the files that a graded submission wrote to the --artifacts directory.
 */
#pragma once

#include "cli/options.h"
#include "host/grading/grade.h"

/* Does nothing without --artifacts. `subdirectory` is an untrusted name, or null. The student view
 * omits the files of hidden tests. */
[[nodiscard]] bool pr_save_grade_artifacts(const struct pr_cli_options *options,
                                           const struct pr_grade *grade, const char *subdirectory,
                                           struct pr_error *err);
