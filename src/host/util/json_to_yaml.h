/* json_to_yaml.h: converts a JSON value to a libyaml document. The document is built node by node,
 * because libyaml's parser does not accept all JSON text. */
#pragma once

#include "common/base/error.h"

#include <glib.h>
#include <jansson.h>
#include <yaml.h>

/* Initializes `document` from `value`, omitting object fields that are null. Appends to
 * `node_locations` a newly allocated location for each node in order, such as
 * "`root_name`.cases[2].call". The caller deletes `document`, also after a failure. */
[[nodiscard]] bool pr_convert_json_to_yaml(json_t *value, const char *root_name,
                                           yaml_document_t *document, GPtrArray *node_locations,
                                           struct pr_error *err);
