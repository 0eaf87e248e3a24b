/* submission.h: loads one student's work into the form that is graded: the source of the main file
 * and the extra files that it uses. */
#pragma once

#include "host/submission/file_entry.h"
#include "host/submission/main_file.h"

struct pr_author {
    char *submission_name; /* the name of the submitted file or directory */
    char *key;             /* unique within a roster, and valid as a file name */
    char *name, *id;       /* from the LMS; null without one */
    bool is_late;
};

/* A submission is reference-counted. */
struct pr_submission {
    struct pr_author author;
    struct pr_error *load_error; /* if this is not null, the members below are not usable */
    char *main_file_path;        /* relative to the submission */
    GString *file_paths; /* the path of each submitted file and a NUL; the main file is first */
    GString *source;
    bool is_notebook;
    bool is_main_file_inferred;   /* the file names alone left several candidates */
    struct pr_buffer extra_files; /* see file_list.h */
};

/* Loads the submission that consists of `entries`, and copies `author`. Never returns null: a
 * failure is stored in `load_error`, whose message calls the submission `display_name`. */
struct pr_submission *pr_submission_load_entries(const struct pr_author *author,
                                                 const GPtrArray *entries, const char *display_name,
                                                 const struct pr_file_selector *selector);
/* Loads the directory, zip or notebook at `path`. Any other file is read as source, and "-" is
 * standard input. Returns null if `path` is inaccessible or such a source file is invalid. */
struct pr_submission *pr_submission_load_path(const char *path,
                                              const struct pr_file_selector *selector,
                                              struct pr_error *err);
/* Returns a submission of one file called `name`, with a copy of `source`. */
struct pr_submission *pr_submission_new(const char *name, struct pr_span source);
struct pr_submission *pr_submission_ref(struct pr_submission *submission);
/* Releases a reference to `submission`, which may be null. */
void pr_submission_unref(struct pr_submission *submission);

static inline void pr_submission_freep(struct pr_submission **submission) {
    pr_submission_unref(*submission);
}

#define cleanup_submission [[gnu::cleanup(pr_submission_freep)]]

/* Returns the name that identifies `author` in messages. */
static inline const char *pr_author_get_label(const struct pr_author *author) {
    return author->id ? author->key : author->submission_name;
}

/* Frees the strings of `author`. */
void pr_author_clear(struct pr_author *author);
