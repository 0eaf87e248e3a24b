/* policy.h: `proctor policy`, which lists the built-in policies or shows one policy. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_policy_command;
