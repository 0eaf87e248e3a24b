/* assignment_files.h: packs the files that an assignment provides to submissions, or only to its
 * tests, into the format of common/ipc/file_list.h. */
#pragma once

#include "host/util/yaml_reader.h"

/* Appends `name`, a file or a directory tree inside `directory`, to `file_list`. The name ""
 * selects everything in `directory`. */
[[nodiscard]] bool pr_pack_assignment_files(struct pr_buffer *file_list, const char *directory,
                                            const char *name, struct pr_error *err);
/* Read `provide:` and `private:` into a struct pr_assignment. They must run in this order. */
pr_yaml_reader pr_read_provided_files, pr_read_private_files;
