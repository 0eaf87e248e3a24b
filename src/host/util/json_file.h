/* json_file.h: reads files of JSON objects, plain or gzip-compressed. Error messages have the form
 * "FILE:LINE: cause". */
#pragma once

#include "host/util/file_reader.h"

#include <jansson.h>

struct pr_json_file;

/* Receives a borrowed `object`. Returns false, with `err` set, to stop the iteration. */
typedef bool pr_json_object_visitor(json_t *object, void *context, struct pr_error *err);

/* Opens `path`, or standard input if `path` is "-". Input that is not seekable is first copied to a
 * temporary file, so that it can be rewound. Returns null on failure. */
struct pr_json_file *pr_json_file_open(const char *path, struct pr_error *err);
/* Closes and frees `file`, which may be null. */
void pr_json_file_close(struct pr_json_file *file);

static inline void pr_json_file_freep(struct pr_json_file **file) {
    pr_json_file_close(*file);
}

#define cleanup_json_file [[gnu::cleanup(pr_json_file_freep)]]

/* Returns a new reference to the object on the next nonblank line. Returns null on an error, and
 * also at the end of the file, where `err->kind` is 0. */
json_t *pr_json_file_read_object(struct pr_json_file *file, struct pr_error *err);
void pr_json_file_rewind(struct pr_json_file *file);
/* Calls `visit` for each object in `file`. The objects may be concatenated or in an array, and may
 * span lines. */
[[nodiscard]] bool pr_json_file_visit_objects(struct pr_json_file *file,
                                              pr_json_object_visitor *visit, void *context,
                                              struct pr_error *err);
/* Prefixes the message of `err` with the location of the last object read. Returns false. */
bool pr_json_file_add_error_location(const struct pr_json_file *file, struct pr_error *err);
