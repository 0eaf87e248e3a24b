#include "host/util/json_file.h"

#include "common/base/os.h"

#include <fcntl.h>
#include <zlib.h>

constexpr size_t MAX_LINE_SIZE = 16 << 20;
constexpr size_t MAX_FILE_SIZE = 512 << 20;
constexpr size_t COPY_CHUNK_SIZE = 64 << 10;

struct pr_json_file {
    char *display_name;
    gzFile stream;
    size_t line_number;
    GString *buffer;
};

/* Returns a descriptor of an unlinked file with the remaining bytes of `source_fd`, or -1. */
static int copy_to_temporary_file(int source_fd) {
    g_autofree char *path = nullptr;
    cleanup_fd int copy_fd = g_file_open_tmp("proctor-XXXXXX", &path, nullptr);
    if (copy_fd < 0 || unlink(path) != 0)
        return -1;
    char chunk[COPY_CHUNK_SIZE];
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(source_fd, chunk, sizeof chunk))) != 0;)
        if (size < 0 || !pr_write_all(copy_fd, (struct pr_span){chunk, (size_t)size}))
            return -1;
    return lseek(copy_fd, 0, SEEK_SET) == 0 ? pr_take_fd(&copy_fd) : -1;
}

struct pr_json_file *pr_json_file_open(const char *path, struct pr_error *err) {
    bool is_stdin = strcmp(path, "-") == 0;
    cleanup_fd int input_fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int seekable_fd = input_fd < 0 || lseek(input_fd, 0, SEEK_CUR) >= 0
                          ? pr_take_fd(&input_fd)
                          : copy_to_temporary_file(input_fd);
    gzFile stream = seekable_fd >= 0 ? gzdopen(seekable_fd, "r") : nullptr;
    if (!stream) {
        pr_error_set_errno(err, PR_BAD_INPUT, "%s", path);
        return nullptr;
    }
    struct pr_json_file *file = g_new(struct pr_json_file, 1);
    *file = (struct pr_json_file){.display_name = g_strdup(is_stdin ? "standard input" : path),
                                  .stream = stream,
                                  .buffer = g_string_new(nullptr)};
    return file;
}

void pr_json_file_close(struct pr_json_file *file) {
    if (!file)
        return;
    gzclose(file->stream);
    g_string_free(file->buffer, true);
    g_free(file->display_name);
    g_free(file);
}

void pr_json_file_rewind(struct pr_json_file *file) {
    gzrewind(file->stream);
    file->line_number = 0;
}

bool pr_json_file_add_error_location(const struct pr_json_file *file, struct pr_error *err) {
    return pr_error_add_context(err, "%s:%zu", file->display_name, file->line_number);
}

static bool check_stream(struct pr_json_file *file, struct pr_error *err) {
    int status;
    /* zlib's message has the form "<fd:N>: cause". */
    const char *cause = strchr(gzerror(file->stream, &status), ':');
    return status == Z_OK || pr_error_set(err, PR_BAD_INPUT, "%s: cannot read the file%s",
                                          file->display_name, cause ? cause : "");
}

/* Replaces `file->buffer` with the bytes up to and including `delimiter`, which may be EOF. The
 * buffer is empty at the end of the file. */
static bool read_until(struct pr_json_file *file, int delimiter, size_t max_size,
                       struct pr_error *err) {
    g_string_truncate(file->buffer, 0);
    file->line_number++;
    for (int byte = ~delimiter; byte != delimiter && (byte = gzgetc(file->stream)) >= 0;) {
        g_string_append_c(file->buffer, (char)byte);
        if (file->buffer->len > max_size)
            return pr_error_set(err, PR_BAD_INPUT,
                                "%s:%zu: the %s is longer than the limit of %zu MB",
                                file->display_name, file->line_number,
                                delimiter == EOF ? "file" : "line", max_size >> 20);
    }
    if (!check_stream(file, err) ||
        (file->line_number == 1 && !pr_check_is_text(file->buffer, file->display_name, err)))
        return false;
    if (file->line_number == 1)
        pr_normalize_text(file->buffer);
    return true;
}

/* Parses the value at the start of `text` and sets `text->size` to the number of bytes consumed.
 * With `allow_trailing_data`, `text` may span lines and continue after the value. */
static json_t *parse_value(struct pr_json_file *file, struct pr_span *text,
                           bool allow_trailing_data, struct pr_error *err) {
    json_error_t error;
    size_t flags = JSON_ALLOW_NUL | (allow_trailing_data ? JSON_DISABLE_EOF_CHECK : 0);
    json_t *value = json_loadb(text->data, text->size, flags, &error);
    if (!value) {
        size_t line_offset = allow_trailing_data ? (size_t)pr_max(error.line, 1) - 1 : 0;
        pr_error_set(err, PR_BAD_INPUT, "%s:%zu: invalid JSON: %s", file->display_name,
                     file->line_number + line_offset, error.text);
    }
    text->size = (size_t)error.position;
    return value;
}

static bool check_is_object(const struct pr_json_file *file, json_t *value, struct pr_error *err) {
    return json_is_object(value) ||
           pr_error_set(err, PR_BAD_INPUT, "%s:%zu: expected a JSON object", file->display_name,
                        file->line_number);
}

static size_t count_leading_whitespace(const char *text) {
    return strspn(text, " \t\r\n");
}

json_t *pr_json_file_read_object(struct pr_json_file *file, struct pr_error *err) {
    *err = (struct pr_error){};
    while (read_until(file, '\n', MAX_LINE_SIZE, err) && file->buffer->len > 0) {
        struct pr_span line = pr_string_to_span(file->buffer);
        if (count_leading_whitespace(line.data) == line.size)
            continue;
        json_auto_t *value = parse_value(file, &line, false, err);
        return value && check_is_object(file, value, err) ? json_incref(value) : nullptr;
    }
    return nullptr;
}

/* Returns `cursor + size`, and adds the skipped newlines to `file->line_number`. */
static const char *advance_cursor(struct pr_json_file *file, const char *cursor, size_t size) {
    for (size_t i = 0; i < size; i++)
        file->line_number += cursor[i] == '\n';
    return cursor + size;
}

bool pr_json_file_visit_objects(struct pr_json_file *file, pr_json_object_visitor *visit,
                                void *context, struct pr_error *err) {
    if (!read_until(file, EOF, MAX_FILE_SIZE, err))
        return false;
    const char *cursor = file->buffer->str, *end = cursor + file->buffer->len;
    while ((cursor = advance_cursor(file, cursor, count_leading_whitespace(cursor))) < end) {
        struct pr_span text = {cursor, (size_t)(end - cursor)};
        json_auto_t *value = parse_value(file, &text, true, err);
        if (!value)
            return false;
        for (size_t i = 0; i < (json_is_array(value) ? json_array_size(value) : 1); i++) {
            json_t *object = json_is_array(value) ? json_array_get(value, i) : value;
            if (!check_is_object(file, object, err))
                return false;
            if (!visit(object, context, err))
                return pr_json_file_add_error_location(file, err);
        }
        cursor = advance_cursor(file, cursor, text.size);
    }
    return true;
}
