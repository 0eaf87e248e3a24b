/* misnamed_files.h: rejects a file whose name is almost that of an assignment's file, such as
 * assignment.yaml.txt. Ignoring it would drop tests, or show the hidden ones. */
#pragma once

#include "host/assignment/assignment.h"

/* Returns whether `name` resembles `stem`.yaml: it has a YAML extension, possibly misspelled or
 * followed by others, after `stem`, a misspelling of `stem`, or `stem` with a suffix. */
bool pr_resembles_settings_file(const char *name, const char *stem);

/* Fails if `directory` has a misnamed `stem`.yaml. If the correctly named file exists, as
 * `has_settings_file` says, only a copy with an editor's extension such as .txt is an error. */
[[nodiscard]] bool pr_check_settings_file_names(const char *directory, const char *stem,
                                                bool has_settings_file, struct pr_error *err);

/* Fails if an editor's extension hides a test file or a pair of case files of `assignment`. Case
 * files that `provide:` or `private:` names are data, so call it after reading the settings. */
[[nodiscard]] bool pr_check_test_file_names(const struct pr_assignment *assignment,
                                            struct pr_error *err);
