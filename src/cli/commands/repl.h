/* repl.h: `proctor repl`, which starts an interactive Python prompt. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_repl_command;
