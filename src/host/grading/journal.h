/* journal.h: an append-only log of a batch's results, from which an interrupted batch resumes. A
 * record matches only the same versions of proctor and Python, the same assignment and the same
 * submitted files; any other submission is graded again. */
#pragma once

#include "host/grading/grade.h"

struct pr_journal;

/* Opens and locks batch.journal in `directory`, creating both if necessary. Fails if another batch
 * holds the lock. `conditions` describes everything else that affects a result. */
struct pr_journal *pr_journal_open(const char *directory, const struct pr_grader *grader,
                                   const char *conditions, struct pr_error *err);
/* Ignores null. */
void pr_journal_close(struct pr_journal *journal);

static inline void pr_journal_freep(struct pr_journal **journal) {
    pr_journal_close(*journal);
}

#define cleanup_journal [[gnu::cleanup(pr_journal_freep)]]

/* Returns a new grade, scored from the results that an earlier run recorded for `submission`, or
 * null if there is no such record. */
struct pr_grade *pr_journal_find_grade(const struct pr_journal *journal,
                                       struct pr_submission *submission);
/* Records `grade`, unless it has an internal error or its submission could not be loaded. */
[[nodiscard]] bool pr_journal_append_grade(struct pr_journal *journal, const struct pr_grade *grade,
                                           struct pr_error *err);
/* Deletes the journal file. Call it when the batch is complete. */
void pr_journal_remove_file(const struct pr_journal *journal);
