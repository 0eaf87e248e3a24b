#include "server/core/execution_output.h"

#include "host/report/json_output.h"
#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/request_parser.h"

/* A more deeply nested value could overflow the stack of a client's JSON parser. */
constexpr int MAX_VALUE_DEPTH = 200;

static bool is_within_depth(json_t *value, int max_depth) {
    const char *name;
    json_t *child;
    json_object_foreach(value, name, child) {
        if (max_depth == 0 || !is_within_depth(child, max_depth - 1))
            return false;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        if (max_depth == 0 || !is_within_depth(json_array_get(value, i), max_depth - 1))
            return false;
    return true;
}

/* Returns the value of `serialized`, or null if it is invalid or nested too deeply. */
static json_t *parse_sandbox_json(struct pr_span serialized) {
    json_auto_t *value = pr_parse_json_value(serialized, &(struct pr_error){});
    return value && is_within_depth(value, MAX_VALUE_DEPTH) ? json_incref(value) : nullptr;
}

/* Returns the stripped line `line_number` of `source`, or the last line if `source` is shorter. */
static json_t *extract_source_line(struct pr_span source, int line_number) {
    const char *newline;
    while ((newline = memchr(source.data, '\n', source.size)) && --line_number > 0)
        source = (struct pr_span){newline + 1, source.size - (size_t)(newline + 1 - source.data)};
    g_autofree char *line =
        g_strndup(source.data, newline ? (size_t)(newline - source.data) : source.size);
    return pr_string_to_json(g_strstrip(line));
}

json_t *pr_execution_output_render_outcome(const struct pr_execution_outcome *outcome,
                                           struct pr_span source) {
    static const char *const string_fields[] = {"repr", "value_withheld"};
    json_t *response = pr_execution_result_to_json(outcome->result, outcome->variables);
    json_auto_t *report = parse_sandbox_json(pr_string_to_span(outcome->data));
    json_t *value = json_object_get(report, "value");
    pr_json_set_field(response, "value", value ? json_incref(value) : json_null());
    PR_FOR_EACH(name, string_fields) {
        if (json_is_string(json_object_get(report, *name)))
            json_object_set(response, *name, json_object_get(report, *name));
    }
    if (outcome->result->error.line > 0)
        pr_json_set_field(json_object_get(response, "error"), "source",
                          extract_source_line(source, outcome->result->error.line));
    return response;
}

static bool is_valid_tool_call(json_t *call, const json_t *tool_names) {
    const char *name;
    size_t name_length;
    json_t *args, *kwargs;
    return json_unpack(call, "{ss% so so !}", "name", &name, &name_length, "args", &args, "kwargs",
                       &kwargs) == 0 &&
           json_object_getn(tool_names, name, name_length) && json_is_array(args) &&
           json_is_object(kwargs);
}

json_t *pr_execution_output_parse_tool_calls(struct pr_span serialized, const json_t *tool_names) {
    json_auto_t *calls = parse_sandbox_json(serialized);
    for (size_t i = 0; i < json_array_size(calls); i++)
        if (!is_valid_tool_call(json_array_get(calls, i), tool_names))
            return nullptr;
    return json_array_size(calls) > 0 ? json_incref(calls) : nullptr;
}
