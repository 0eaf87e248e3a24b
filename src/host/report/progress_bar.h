/* progress_bar.h: draws a progress bar on standard error, if that is a terminal. */
#pragma once

#include <stddef.h>

struct pr_progress_bar;

struct pr_progress_bar *pr_progress_bar_new(size_t total_count);
/* Frees `bar`, which may be null, without erasing it. */
void pr_progress_bar_free(struct pr_progress_bar *bar);

static inline void pr_progress_bar_freep(struct pr_progress_bar **bar) {
    pr_progress_bar_free(*bar);
}

#define cleanup_progress_bar [[gnu::cleanup(pr_progress_bar_freep)]]

/* Redraws `bar` with `done_count` items complete, at most ten times a second. */
void pr_progress_bar_update(struct pr_progress_bar *bar, size_t done_count);
/* Clears the line of `bar`. Call this before any other terminal output, and at the end. */
void pr_progress_bar_erase(struct pr_progress_bar *bar);
