/* exec.h: `proctor exec`, which runs any program in a sandbox. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_exec_command;
