/* compare.h: compares a program's output with the expected output. docs/assignments.md describes
 * each mode. The actual output is untrusted, and may contain any bytes. */
#pragma once

#include "common/ipc/sandbox_protocol.h"
#include "host/assignment/token_rules.h"

#include <glib.h>

enum pr_compare_mode {
    PR_COMPARE_UNSET,
    PR_COMPARE_LINES,
    PR_COMPARE_TOKENS,
    PR_COMPARE_EXACT,
    PR_COMPARE_CONTAINS,
    PR_COMPARE_REGEX,
    PR_COMPARE_PACKAGE,   /* the default validator of problem packages */
    PR_COMPARE_VALIDATOR, /* a package's custom validator, which runs in a test runner */
    PR_COMPARE_MODE_COUNT
};

/* The values of the `compare` setting. They are also part of the assignment hash. */
extern const char *const pr_compare_mode_names[PR_COMPARE_MODE_COUNT];

struct pr_comparison {
    enum pr_compare_mode mode;
    double tolerance;                         /* for PR_COMPARE_LINES and PR_COMPARE_TOKENS */
    const GRegex *pattern;                    /* for PR_COMPARE_REGEX */
    const struct pr_token_rules *token_rules; /* for PR_COMPARE_PACKAGE */
};

struct pr_difference {
    size_t line; /* starts at 1; 0 in the modes that compare the output as a whole */
    /* The differing lines or tokens. `data` is null for a side that had already ended. */
    struct pr_span expected, actual;
};

/* Returns whether `actual` matches `expected`. If not, `difference` describes the first mismatch
 * and points into the two arguments. */
[[nodiscard]] bool pr_compare_output(const struct pr_comparison *comparison,
                                     struct pr_span expected, struct pr_span actual,
                                     struct pr_difference *difference);
/* Compiles `expected` into a new regular expression that must match the whole output. */
GRegex *pr_compile_output_pattern(struct pr_span expected, struct pr_error *err);

/* Appends `output` to `stripped`, without the byte ranges in `prompts`. The sandbox reports those
 * ranges, so any that is out of order or out of bounds is ignored. */
void pr_strip_prompts(struct pr_buffer *stripped, struct pr_span output,
                      const struct pr_prompt *prompts, size_t prompt_count);
/* Returns whether the `prompts` of `output` alone contain `text`, trimmed as for
 * PR_COMPARE_CONTAINS. */
bool pr_prompts_contain_text(struct pr_span text, struct pr_span output,
                             const struct pr_prompt *prompts, size_t prompt_count);
/* An empty `first_prompt` marks the position in `output` of the first call of input(). Extends it
 * to the start of that line, which is a prompt that the program wrote with print(..., end=""). */
void pr_extend_printed_prompt(struct pr_prompt *first_prompt, struct pr_span output);
