/* token_rules.h: the token comparison of the default output validator of ICPC problem packages. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct pr_token_rules {
    bool case_sensitive, space_sensitive;
    double absolute_tolerance, relative_tolerance; /* negative if unset */
};

/* Initializes `rules` from the null-terminated validator arguments `flags`. */
[[nodiscard]] bool pr_token_rules_parse_flags(char *const *flags, struct pr_token_rules *rules,
                                              struct pr_error *err);
/* Returns whether the token `actual` matches the token `expected` under `rules`. */
bool pr_token_rules_match_token(const struct pr_token_rules *rules, struct pr_span expected,
                                struct pr_span actual);
