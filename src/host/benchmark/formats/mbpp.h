/* mbpp.h: the MBPP problem format, original and sanitized. The test is a list of assertions, and
 * every function and class of the reference code is under test. */
#pragma once

#include "common/base/error.h"
#include "host/benchmark/problem.h"

#include <jansson.h>

bool pr_mbpp_detect_problem(const json_t *record);
[[nodiscard]] bool pr_mbpp_load_problem(const json_t *record, struct pr_benchmark_problem *problem,
                                        struct pr_error *err);
