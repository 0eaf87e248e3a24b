/* eval.h: `proctor eval`, which grades benchmark samples and computes pass@k. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_eval_command;
