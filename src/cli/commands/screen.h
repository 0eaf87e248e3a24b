/* screen.h: `proctor screen`, which checks files against a policy without running them. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_screen_command;
