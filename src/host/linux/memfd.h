/* memfd.h: sealed in-memory files for a sandbox's stdin. A pipe is not sufficient, because some
 * programs get the size of their input from fstat. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Returns the descriptor of an empty file that can be sealed, or -1 with errno set. */
int pr_memfd_create_file();
/* Writes `contents` to `fd`, rewinds the file and makes it immutable. A negative `fd` fails with
 * the current errno. */
[[nodiscard]] bool pr_memfd_write_and_seal(int fd, struct pr_span contents, struct pr_error *err);
/* Returns the descriptor of a sealed copy of the regular file `source_fd`, from the current offset
 * to the end, or -1 on error. */
int pr_memfd_copy_file(int source_fd, struct pr_error *err);
