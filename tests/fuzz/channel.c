/* Fuzzes the messages of a sandboxed process: frame splitting, the decoding of reports and relayed
 * output, and the rendering of a report as JSON and as terminal text. */
#include "host/report/json_output.h"
#include "host/report/terminal_output.h"
#include "target.h"

size_t fuzz_accepted_count;

static void check_rendered_report(const struct pr_report *report) {
    cleanup_result struct pr_result *result = pr_result_new();
    pr_result_apply_report(result, report);
    g_autoptr(GString) json = g_string_new(nullptr), terminal_text = g_string_new(nullptr);
    pr_json_append_line(json, pr_run_result_to_json(result));
    json_auto_t *parsed = json_loads(json->str, JSON_ALLOW_NUL, nullptr);
    REQUIRE(json_is_string(json_object_get(parsed, "message")));
    REQUIRE(json_array_size(json_object_get(parsed, "violations")) == report->violation_count);
    pr_format_run_result(terminal_text, "main.py", result);
    REQUIRE(g_utf8_validate(terminal_text->str, (gssize)terminal_text->len, nullptr) &&
            !strchr(terminal_text->str, '\033'));
}

static void check_frame(struct pr_frame *frame) {
    struct pr_report report;
    struct pr_span bytes, fields = frame->fields.remaining;
    int stream;
    if (frame->type == PR_MSG_REPORT && pr_report_decode(&frame->fields, &report)) {
        check_rendered_report(&report);
        fuzz_accepted_count++;
    } else if (frame->type == PR_MSG_OUTPUT && pr_output_decode(&frame->fields, &stream, &bytes)) {
        REQUIRE(stream == STDOUT_FILENO || stream == STDERR_FILENO);
        REQUIRE(bytes.data > fields.data && bytes.data + bytes.size < fields.data + fields.size);
        fuzz_accepted_count++;
    }
}

/* Feeds `data` to the receive buffer in small chunks, as reads from a socket do. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct pr_receive_buffer receive_buffer = {.max_frame_size = PR_MAX_REPORT_SIZE};
    enum pr_frame_status status = PR_FRAME_INCOMPLETE;
    for (size_t offset = 0, chunk_size; offset < size && status != PR_FRAME_TOO_LARGE;
         offset += chunk_size) {
        char *free_space = pr_receive_buffer_reserve_space(&receive_buffer, &chunk_size);
        chunk_size = MIN(MIN(chunk_size, size - offset), 1 + size % 61);
        memcpy(free_space, data + offset, chunk_size);
        receive_buffer.bytes.size += chunk_size;
        for (struct pr_frame frame;
             (status = pr_receive_buffer_pop_frame(&receive_buffer, &frame)) == PR_FRAME_READY;)
            check_frame(&frame);
    }
    REQUIRE(receive_buffer.bytes.capacity <= 2 * size + 8192);
    pr_buffer_free(&receive_buffer.bytes);
    return 0;
}

void generate_fuzz_seeds(void (*add_seed)(struct pr_span seed)) {
    cleanup_buffer struct pr_buffer out = {};
    pr_report_encode(&out, &(struct pr_report){.verdict = PR_RUNTIME_ERROR,
                                               .error = {.type = "OSError",
                                                         .message = "\033[2J\xff",
                                                         .traceback = "Traceback\n",
                                                         .line = 3,
                                                         .errnum = ENOSPC}});
    add_seed(pr_buffer_get_span(&out));
    out.size = 0;
    pr_output_encode(&out, STDOUT_FILENO, pr_span_from_string("printed\n"));
    add_seed(pr_buffer_get_span(&out));
    pr_report_encode(
        &out,
        &(struct pr_report){
            .verdict = PR_POLICY_VIOLATION,
            .violation_count = 2,
            .violations = {
                {.rule = "import", .message = "denied", .hint = "hint", .line = 1, .column = 2},
                {.rule = "file", .message = "é", .hint = "", .line = 3}}});
    add_seed(pr_buffer_get_span(&out));
}
