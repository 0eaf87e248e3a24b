/* history.h: the history file, a JSON Lines file that all of a user's REPLs append to concurrently.
 * The REPL works without it, so failures are ignored. */
#pragma once

#include <glib.h>

constexpr int PR_MAX_HISTORY_COUNT = 1000;

/* Returns the most recent entries as strings, oldest first. The caller owns the array. Truncates
 * the file to those entries if they are less than half of it. */
GPtrArray *pr_history_load_entries();
/* Appends `entry`, unless it is larger than 16 KB. */
void pr_history_append_entry(const char *entry);
