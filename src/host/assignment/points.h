/* points.h: fixed-point scores. Every score is an integer number of millionths of a point, so that
 * sums are exact. */
#pragma once

#include "host/util/yaml_reader.h"

#include <stdint.h>

constexpr int64_t PR_POINT = 1'000'000;

/* Rounds the non-negative `millionths` to the nearest integer. */
static inline int64_t pr_round_points(double millionths) {
    return (int64_t)(millionths + 0.5); // NOLINT(bugprone-incorrect-roundings): never negative
}

/* Parses a plain decimal number from 0 to 1,000,000. Stores 0 in `points` if `text` is invalid. */
[[nodiscard]] bool pr_parse_points(const char *text, int64_t *points);
/* Reads a YAML scalar into an int64_t with pr_parse_points. */
pr_yaml_reader pr_points_read_yaml;
