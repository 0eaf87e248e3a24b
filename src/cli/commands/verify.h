/* verify.h: `proctor verify`, which checks an assignment against its example solutions. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_verify_command;
