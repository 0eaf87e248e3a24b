/* input_files.h: makes a job's input files available in the working directory. The originals stay
 * in memory, because the submission can replace any file in that directory. Each `file_list` is
 * encoded as in common/ipc/file_list.h. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Writes the files of `file_list` to the working directory. Skips a file whose name already exists
 * or belongs to a dataset. */
[[nodiscard]] bool pr_input_files_write(struct pr_span file_list, bool read_only,
                                        struct pr_error *err);
/* Redirects later read-only opens in the working directory, so that tests never read a file that
 * the submission has replaced. A file of `file_list` opens as an unnamed copy, and a dataset opens
 * at its real path. `file_list` must stay valid until the process exits. */
[[nodiscard]] bool pr_input_files_redirect_reads(struct pr_span file_list, struct pr_error *err);
