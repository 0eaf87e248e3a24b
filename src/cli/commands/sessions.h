/* sessions.h: `proctor sessions`, which lists and removes saved sessions. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_sessions_command;
