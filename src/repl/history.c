#include "repl/history.h"

#include "common/base/os.h"
#include "host/report/json_output.h"
#include "host/util/file_reader.h"
#include "host/util/install_paths.h"
#include "host/util/json_writer.h"

#include <fcntl.h>
#include <sys/file.h>

constexpr size_t MAX_ENTRY_SIZE = 16 << 10;
constexpr size_t MAX_FILE_SIZE = 256 << 20;

static int open_locked_file() {
    g_autofree char *directory = pr_create_state_directory(nullptr, &(struct pr_error){});
    g_autofree char *path =
        directory ? g_build_filename(directory, "history.jsonl", nullptr) : nullptr;
    cleanup_fd int fd = path ? open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    return fd >= 0 && flock(fd, LOCK_EX) == 0 ? pr_take_fd(&fd) : -1;
}

/* Returns the position after the `count`th newline from the end of `text`, or the start of `text`.
 */
static const char *find_last_lines(const GString *text, size_t count) {
    const char *cursor = text->str + text->len;
    while (cursor && count-- > 0)
        cursor = memrchr(text->str, '\n', (size_t)(cursor - text->str));
    return cursor ? cursor + 1 : text->str;
}

GPtrArray *pr_history_load_entries() {
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    cleanup_fd int fd = open_locked_file();
    g_autoptr(GString) text =
        fd < 0 ? nullptr : pr_read_descriptor(fd, "", MAX_FILE_SIZE, &(struct pr_error){});
    if (!text)
        return entries;
    pr_normalize_text(text);
    const char *recent = find_last_lines(text, PR_MAX_HISTORY_COUNT + 1);
    if ((size_t)(recent - text->str) > text->len / 2 && ftruncate(fd, 0) == 0)
        (void)!pr_write_all(fd, pr_span_from_string(recent));
    for (const char *end; *recent; recent = end + (*end != '\0')) {
        end = strchrnul(recent, '\n');
        json_auto_t *line = json_loadb(recent, (size_t)(end - recent), 0, nullptr);
        const char *entry = json_string_value(json_object_get(line, "entry"));
        if (entry)
            g_ptr_array_add(entries, g_strdup(entry));
    }
    return entries;
}

void pr_history_append_entry(const char *entry) {
    cleanup_fd int fd = strlen(entry) <= MAX_ENTRY_SIZE ? open_locked_file() : -1;
    if (fd < 0)
        return;
    g_autoptr(GString) line = g_string_new(nullptr);
    /* Terminate a partial line that an interrupted writer left. */
    char last_byte = '\n';
    if (pread(fd, &last_byte, 1, lseek(fd, 0, SEEK_END) - 1) == 1 && last_byte != '\n')
        g_string_append_c(line, '\n');
    pr_json_append_line(line, json_pack("{si so}", "format_version", PR_FORMAT_VERSION, "entry",
                                        pr_string_to_json(entry)));
    (void)!pr_write_all(fd, pr_string_to_span(line));
}
