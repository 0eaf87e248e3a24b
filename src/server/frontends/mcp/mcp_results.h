/* mcp_results.h: formats the results of session requests as text for a language model. Long output
 * is truncated so that it does not fill the model's context. Does no I/O. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Appends the output, value, error and variable state in the execution's `result` to `output`. */
void pr_mcp_results_append_execution(GString *output, const json_t *result);
/* Appends the list of artifacts in `result`, if it has any, to `output`. */
void pr_mcp_results_append_artifact_list(GString *output, const json_t *result);
/* Appends a summary of `artifact` to `output`, followed by `contents` if the file is text. For a
 * binary file within the size limit, returns a new MCP content item; otherwise returns null. */
json_t *pr_mcp_results_append_artifact(GString *output, const json_t *artifact,
                                       const GString *contents);
