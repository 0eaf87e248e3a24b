/* init.h: `proctor init`, which creates an example assignment. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_init_command;
