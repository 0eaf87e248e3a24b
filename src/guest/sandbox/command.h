/* command.h: the main routine of a confined process that executes a program for `proctor exec`. */
#pragma once

/* Receives the task from the host and executes its command, with HOME and TMPDIR set to
 * `working_directory`. */
[[noreturn]] void pr_command_run_task(const char *working_directory);
