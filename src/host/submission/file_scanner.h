/* file_scanner.h: lists a submission's files by expanding its directories and zips, within limits
 * on depth, file count and uncompressed size. */
#pragma once

#include "host/submission/file_entry.h"

/* Returns a new array of the files in and below `entries`, without virtual environments. Returns
 * null if a limit is exceeded, or if a zip contains a symbolic link or an unsafe path. */
GPtrArray *pr_scan_submission_files(const GPtrArray *entries, const char *submission_name,
                                    struct pr_error *err);
