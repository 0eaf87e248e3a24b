/* source.h: the input of an assignment format's `detect` and `load` functions. */
#pragma once

#include "host/util/file_reader.h"

#include <jansson.h>

struct pr_assignment_source {
    const char *directory; /* null if a request defines the assignment inline */
    const char *file_path; /* the file in `directory` that the user named, or null */
    json_t *settings;      /* replaces assignment.yaml; may be null */
};

/* Returns whether `source` stands for its whole directory: it names no file, or a YAML file. */
static inline bool pr_assignment_source_is_directory(const struct pr_assignment_source *source) {
    return !source->file_path || pr_has_extension(source->file_path, ".yaml") ||
           pr_has_extension(source->file_path, ".yml");
}
