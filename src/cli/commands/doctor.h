/* doctor.h: `proctor doctor`, which reports the available isolation features and runs the
 * self-test. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_doctor_command;
