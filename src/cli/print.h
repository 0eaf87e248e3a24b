/* print.h: writes a command's output to a standard stream. */
#pragma once

#include "common/base/os.h"
#include "host/util/file_reader.h"

[[nodiscard]] static inline bool pr_print_text(int fd, const GString *text, struct pr_error *err) {
    return pr_write_all(fd, pr_string_to_span(text)) ||
           pr_error_set_system(err, "cannot write the results to %s",
                               fd == STDERR_FILENO ? "standard error" : "standard output");
}
