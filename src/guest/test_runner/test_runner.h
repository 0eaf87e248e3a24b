/* test_runner.h: the main routine of a test runner, the confined process that runs an assignment's
 * tests against a sandbox. It holds the expected answers, executes none of the submission's code,
 * and reports each case to the host. */
#pragma once

/* Registers the frozen package _proctor and the module _proctor_native. Call it in the zygote,
 * before Python is initialized. */
void pr_test_runner_register_modules();
/* Initializes this module. Call it in the zygote, after Python is initialized. */
[[nodiscard]] bool pr_test_runner_init();
/* Receives the test request from the host, runs it and exits. */
[[noreturn]] void pr_test_runner_run_request();
