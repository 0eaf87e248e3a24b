#include "server/frontends/mcp/mcp_results.h"

#include "host/util/file_reader.h"
#include "host/util/mime_type.h"
#include "server/core/encoding.h"
#include "server/core/request_parser.h"

/* A string longer than MAX_UNTRUNCATED_SIZE is reduced to EXCERPT_SIZE bytes from each end. */
constexpr size_t EXCERPT_SIZE = 10'000;
constexpr size_t MAX_UNTRUNCATED_SIZE = 3 * EXCERPT_SIZE;
constexpr size_t MAX_LISTED_FILE_COUNT = 100;
constexpr size_t MAX_BINARY_FILE_SIZE = 5 << 20;

/* Appends `heading`, `contents` and a final newline to `output`, unless `contents` is empty. */
static void append_section(GString *output, const char *heading, struct pr_span contents) {
    if (contents.size == 0)
        return;
    g_string_append(output, heading);
    if (contents.size > MAX_UNTRUNCATED_SIZE) {
        g_string_append_len(output, contents.data, EXCERPT_SIZE);
        g_string_append_printf(output, "\n[%zu bytes omitted]\n", contents.size - 2 * EXCERPT_SIZE);
        g_string_append_len(output, contents.data + contents.size - EXCERPT_SIZE, EXCERPT_SIZE);
    } else {
        g_string_append_len(output, contents.data, (gssize)contents.size);
    }
    if (output->str[output->len - 1] != '\n')
        g_string_append_c(output, '\n');
}

void pr_mcp_results_append_artifact_list(GString *output, const json_t *result) {
    const json_t *artifacts = pr_json_get_field(result, "artifacts");
    size_t file_count = json_array_size(artifacts);
    if (file_count > 0)
        g_string_append(output, "Files, for get_artifact:\n");
    for (size_t i = 0; i < MIN(file_count, MAX_LISTED_FILE_COUNT); i++) {
        const json_t *artifact = json_array_get(artifacts, i);
        g_string_append_printf(output, "  %s (%" JSON_INTEGER_FORMAT " bytes)\n",
                               pr_json_get_field_span(artifact, "path").data,
                               json_integer_value(pr_json_get_field(artifact, "size")));
    }
    if (file_count > MAX_LISTED_FILE_COUNT)
        g_string_append_printf(output, "  and %zu more\n", file_count - MAX_LISTED_FILE_COUNT);
}

void pr_mcp_results_append_execution(GString *output, const json_t *result) {
    struct pr_span traceback =
        pr_json_get_field_span(pr_json_get_field(result, "error"), "traceback");
    const char *variables_state = pr_json_get_field_span(result, "variables").data;
    append_section(output, "", pr_json_get_field_span(result, "stdout"));
    append_section(output, "Standard error:\n", pr_json_get_field_span(result, "stderr"));
    append_section(output, "", pr_json_get_field_span(result, "repr"));
    append_section(output, "", traceback);
    if (traceback.size == 0 || pr_json_get_field(result, "violations") ||
        pr_json_get_field(result, "limit") || pr_json_get_field(result, "denied"))
        append_section(output, "Failed: ", pr_json_get_field_span(result, "message"));
    if (strcmp(variables_state, "lost") == 0)
        g_string_append(output, "The session restarted, and its variables were lost.\n");
    else if (strcmp(variables_state, "kept") != 0)
        g_string_append(output,
                        "The variables were rolled back to their values before this call.\n");
}

json_t *pr_mcp_results_append_artifact(GString *output, const json_t *artifact,
                                       const GString *contents) {
    const char *mime_type = pr_json_get_field_span(artifact, "type").data;
    const char *path = pr_json_get_field_span(artifact, "path").data;
    bool is_image = pr_mime_type_is_raster_image(mime_type);
    g_string_append_printf(output, "%s: %s, %zu bytes\n", path, mime_type, contents->len);
    if (!is_image && g_utf8_validate_len(contents->str, contents->len, nullptr)) {
        append_section(output, "", pr_string_to_span(contents));
        return nullptr;
    }
    if (contents->len > MAX_BINARY_FILE_SIZE) {
        g_string_append_printf(output,
                               "The contents are omitted because the file exceeds %zu MB.\n",
                               MAX_BINARY_FILE_SIZE >> 20);
        return nullptr;
    }
    json_t *encoded = pr_base64_encode(pr_string_to_span(contents));
    if (is_image)
        return json_pack("{ss ss so}", "type", "image", "mimeType", mime_type, "data", encoded);
    g_autofree char *escaped_path = g_uri_escape_string(path, "/", false);
    return json_pack("{ss s{ss+ ss so}}", "type", "resource", "resource", "uri", "artifact:///",
                     escaped_path, "mimeType", mime_type, "blob", encoded);
}
