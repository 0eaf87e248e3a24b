/* yaml_reader.h: reads YAML configuration, such as policies and assignments, through tables of
 * fields and reader callbacks. Error messages have the form "FILE:LINE: cause". */
#pragma once

#include "host/util/file_reader.h"

#include <jansson.h>
#include <yaml.h>

constexpr size_t PR_MAX_YAML_SIZE = 16 << 20;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

/* A node of the document that is being read. A cursor is valid only during the read. */
struct pr_yaml_cursor {
    const char *path;
    yaml_document_t *document;
    yaml_node_t *node;
    struct pr_error *err;
    void *root_target;               /* the target that was passed for the whole document */
    const GPtrArray *node_locations; /* null unless the document was converted from JSON */
    int depth; /* the nesting level of `node`, including the levels that aliases add */
};

/* Reads the node at `cursor` into `target`. Returns false, with `cursor.err` set, on failure. */
typedef bool pr_yaml_reader(struct pr_yaml_cursor cursor, void *target);
typedef bool pr_yaml_pair_reader(struct pr_yaml_cursor key, struct pr_yaml_cursor value,
                                 void *target);

struct pr_yaml_field {
    const char *key;
    pr_yaml_reader *read;
    size_t offset; /* added to the target before `read` is called */
};

/* Calls `read` on the root node of the file at `path`. An empty file succeeds without a call. */
[[nodiscard]] bool pr_yaml_read_file(const char *path, pr_yaml_reader *read, void *target,
                                     struct pr_error *err);
/* Like pr_yaml_read_file, for `bytes` that were read from `path`. */
[[nodiscard]] bool pr_yaml_read_text(const char *path, const GString *bytes, pr_yaml_reader *read,
                                     void *target, struct pr_error *err);
/* Calls `read` on the JSON `value`, in which a null field counts as absent. Error locations have
 * the form "`root_name`.cases[2].call". */
[[nodiscard]] bool pr_yaml_read_json(json_t *value, const char *root_name, pr_yaml_reader *read,
                                     void *target, struct pr_error *err);

/* Sets `cursor.err` to the location of `cursor` and the formatted message. Returns false. */
PR_PRINTF(2, 3) bool pr_yaml_set_error(struct pr_yaml_cursor cursor, const char *format, ...);
/* Prefixes the existing message of `cursor.err` with the location of `cursor`. Returns false. */
bool pr_yaml_add_error_location(struct pr_yaml_cursor cursor);
/* Returns the location of `cursor` as a newly allocated string. */
char *pr_yaml_format_location(struct pr_yaml_cursor cursor);

/* Reads a mapping in the order of `fields`, which end with a null key. Keys are case-insensitive.
 * An unknown or duplicate key is an error. */
[[nodiscard]] bool pr_yaml_read_fields(struct pr_yaml_cursor cursor,
                                       const struct pr_yaml_field *fields, void *target);
/* Like pr_yaml_read_fields, but ignores unknown keys, as third-party formats require. */
[[nodiscard]] bool pr_yaml_read_known_fields(struct pr_yaml_cursor cursor,
                                             const struct pr_yaml_field *fields, void *target);
/* Calls `read` for each pair of a mapping with arbitrary keys. A duplicate key is an error. The
 * pairs that a merge key (<<) adds come first, without those that the mapping overrides. */
[[nodiscard]] bool pr_yaml_read_mapping(struct pr_yaml_cursor cursor, pr_yaml_pair_reader *read,
                                        void *target);
/* Calls `read` for each nonempty item of a sequence. Any other node counts as a single item. */
[[nodiscard]] bool pr_yaml_read_sequence(struct pr_yaml_cursor cursor, pr_yaml_reader *read,
                                         void *target);

/* Returns the scalar at `cursor`, borrowed from the document. Sets an error and returns null if the
 * node is not a scalar or contains a NUL character. */
const char *pr_yaml_get_string(struct pr_yaml_cursor cursor);
/* Replaces the `char *` at `target` with a newly allocated string. */
pr_yaml_reader pr_yaml_read_string;
/* Stores true/false, yes/no or on/off in the `bool` at `target`. */
pr_yaml_reader pr_yaml_read_bool;
/* Checks that the node is a supported format version. Ignores `target`. */
pr_yaml_reader pr_yaml_read_version;
