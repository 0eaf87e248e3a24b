/* grade.h: `proctor grade`, which grades one submission. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_grade_command;
