/* humaneval.h: the HumanEval problem format. The test defines check(), which receives the function
 * under test. */
#pragma once

#include "common/base/error.h"
#include "host/benchmark/problem.h"

#include <jansson.h>

bool pr_humaneval_detect_problem(const json_t *record);
[[nodiscard]] bool pr_humaneval_load_problem(const json_t *record,
                                             struct pr_benchmark_problem *problem,
                                             struct pr_error *err);
