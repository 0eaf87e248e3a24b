/* outcome_text.h: formats the outcome of an entry for the terminal. */
#pragma once

#include "repl/executor.h"

/* Appends the traceback, verdict and rollback notice of `outcome` to `out`, and the files that the
 * entry wrote if `lists_files`. Appends nothing else for an entry that passed. */
void pr_format_entry_outcome(GString *out, const struct pr_executor_outcome *outcome,
                             int entry_number, bool lists_files);
