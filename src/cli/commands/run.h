/* run.h: `proctor run`, which runs one Python program in the foreground. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_run_command;
