/* child.h: the entry point of every process that a zygote forks. */
#pragma once

#include "guest/isolation/confinement.h"

enum pr_interpreter_origin { PR_INTERPRETER_INHERITED, PR_INTERPRETER_STARTED_IN_CHILD };

/* Confines the calling process, then runs the role that `setup->params` specifies. */
[[noreturn]] void pr_child_run_role(const struct pr_child_setup *setup,
                                    enum pr_interpreter_origin origin);
