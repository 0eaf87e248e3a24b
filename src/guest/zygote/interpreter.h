/* interpreter.h: starts CPython so that a fork of the process behaves like `python3 FILE`. */
#pragma once

#include "common/ipc/zygote_protocol.h"

/* Writes the interpreter's version, such as "3.11.2", to the `size` bytes at `version`. Works
 * before pr_interpreter_start. */
void pr_interpreter_get_version(char *version, size_t size);
/* Initializes Python, imports the preload modules of `config` and initializes the guest's modules.
 * Leaves the garbage collector disabled. */
[[nodiscard]] bool pr_interpreter_start(const struct pr_zygote_config *config,
                                        struct pr_error *err);
/* Resets the interpreter state that a confined child must not inherit. On failure, sends
 * PR_MSG_SETUP_ERROR and exits. */
void pr_interpreter_reset_for_child(const char *working_directory);
