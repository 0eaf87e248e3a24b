/* main_file.h: selects the file to grade among a submission's files. The heuristics scan source
 * text without Python. They only select a file, and never decide a verdict. */
#pragma once

#include "host/submission/file_entry.h"

/* The properties of an assignment that identify a submission's main file. */
struct pr_file_selector {
    const char *module_name;
    GHashTable *test_identifiers;    /* the set of identifiers in the tests; may be null */
    struct pr_span assignment_files; /* see file_list.h; a student's copies of these are ignored */
};

/* Returns the element of `files` to grade, or null if there is none or the choice is ambiguous.
 * Sets `is_inferred` if the file names alone left several candidates. */
const struct pr_file_entry *pr_select_main_file(const GPtrArray *files, const char *submission_name,
                                                const struct pr_file_selector *selector,
                                                bool *is_inferred, struct pr_error *err);
bool pr_file_selector_has_assignment_file(const struct pr_file_selector *selector,
                                          const char *name);
/* Returns whether `file_name` matches test_*.py or *_test.py, ignoring letter case. */
bool pr_is_test_file(const char *file_name);
/* Adds each identifier in `text` to the set `identifiers`, which must own its keys. */
void pr_collect_identifiers(GHashTable *identifiers, const char *text);
