/* batch.h: `proctor batch`, which grades a roster of submissions and writes the reports. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_batch_command;
