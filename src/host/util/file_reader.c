#include "host/util/file_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

constexpr size_t INITIAL_READ_SIZE = 4096;

bool pr_error_set_file_too_large(struct pr_error *err, const char *display_name, size_t max_size) {
    return pr_error_set(err, PR_BAD_INPUT, "%s: the file is larger than the limit of %zu MB",
                        display_name, max_size >> 20);
}

GString *pr_read_descriptor(int fd, const char *display_name, size_t max_size,
                            struct pr_error *err) {
    g_autoptr(GString) bytes = g_string_new(nullptr);
    for (ssize_t read_size = 1; read_size > 0;) {
        size_t offset = bytes->len;
        size_t capacity = MIN(MAX(offset, INITIAL_READ_SIZE), max_size + 1 - offset);
        g_string_set_size(bytes, offset + capacity);
        read_size = TEMP_FAILURE_RETRY(read(fd, bytes->str + offset, capacity));
        if (read_size < 0) {
            pr_error_set_errno(err, PR_BAD_INPUT, "%s", display_name);
            return nullptr;
        }
        g_string_truncate(bytes, offset + (size_t)read_size);
        if (bytes->len > max_size) {
            pr_error_set_file_too_large(err, display_name, max_size);
            return nullptr;
        }
    }
    return g_steal_pointer(&bytes);
}

GString *pr_read_file(const char *path, const char *display_name, size_t max_size, bool allow_pipes,
                      struct pr_error *err) {
    cleanup_fd int fd =
        open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (allow_pipes ? 0 : O_NONBLOCK));
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        pr_error_set_errno(err, errno == EMFILE || errno == ENFILE ? PR_SYSTEM : PR_BAD_INPUT, "%s",
                           display_name);
    else if (!allow_pipes && !S_ISREG(status.st_mode))
        pr_error_set(err, PR_BAD_INPUT, "%s: not a regular file", display_name);
    else
        return pr_read_descriptor(fd, display_name, max_size, err);
    return nullptr;
}

/* Returns the 1-based number of the line of `bytes` that contains `position`. */
static int get_line_number(const GString *bytes, const char *position) {
    int line_number = 1;
    for (const char *cursor = bytes->str; cursor < position; cursor++)
        line_number += *cursor == '\n';
    return line_number;
}

bool pr_check_is_text(const GString *bytes, const char *display_name, struct pr_error *err) {
    const char *nul_byte = memchr(bytes->str, '\0', bytes->len);
    return !nul_byte || pr_error_set(err, PR_BAD_INPUT,
                                     "%s:%d: the file contains a NUL byte, so it is binary or "
                                     "UTF-16; save it as UTF-8 text",
                                     display_name, get_line_number(bytes, nul_byte));
}

bool pr_check_is_utf8(const GString *bytes, const char *display_name, struct pr_error *err) {
    const char *invalid_byte;
    return g_utf8_validate_len(bytes->str, bytes->len, &invalid_byte) ||
           pr_error_set(err, PR_BAD_INPUT,
                        "%s:%d: the byte 0x%02X is not valid UTF-8; save the file as UTF-8 text",
                        display_name, get_line_number(bytes, invalid_byte),
                        (unsigned char)*invalid_byte);
}

GString *pr_read_source(const char *path, struct pr_error *err) {
    bool is_stdin = strcmp(path, "-") == 0;
    const char *display_name = is_stdin ? "standard input" : path;
    g_autoptr(GString) source =
        is_stdin ? pr_read_descriptor(STDIN_FILENO, display_name, PR_MAX_SOURCE_SIZE, err)
                 : pr_read_file(path, display_name, PR_MAX_SOURCE_SIZE, true, err);
    return source && pr_check_is_text(source, display_name, err) ? g_steal_pointer(&source)
                                                                 : nullptr;
}

struct pr_span pr_strip_bom(struct pr_span text) {
    constexpr size_t BOM_SIZE = sizeof PR_UTF8_BOM - 1;
    if (text.size < BOM_SIZE || memcmp(text.data, PR_UTF8_BOM, BOM_SIZE) != 0)
        return text;
    return (struct pr_span){text.data + BOM_SIZE, text.size - BOM_SIZE};
}

void pr_normalize_text(GString *text) {
    g_string_erase(text, 0, pr_strip_bom(pr_string_to_span(text)).data - text->str);
    char *output = memchr(text->str, '\r', text->len);
    if (!output)
        return;
    for (const char *input = output; input < text->str + text->len; input++)
        if (input[0] != '\r' || input[1] != '\n')
            *output++ = *input;
    g_string_truncate(text, (size_t)(output - text->str));
}

bool pr_is_ignored_file_name(const char *name) {
    static const char *const ignored_names[] = {"__MACOSX", "__pycache__", "Thumbs.db",
                                                "desktop.ini"};
    PR_FOR_EACH(ignored_name, ignored_names) {
        if (g_ascii_strcasecmp(name, *ignored_name) == 0)
            return true;
    }
    return name[0] == '.' || g_str_has_suffix(name, "~");
}

static int compare_names_naturally(const void *left, const void *right) {
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *pr_list_directory(const char *path, struct pr_error *err) {
    cleanup_dir DIR *directory = opendir(path);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *entry; directory && (errno = 0, entry = readdir(directory));)
        if (!pr_is_ignored_file_name(entry->d_name))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    if (errno != 0) {
        pr_error_set_errno(err, PR_BAD_INPUT, "%s", path);
        return nullptr;
    }
    g_ptr_array_sort(names, compare_names_naturally);
    return g_steal_pointer(&names);
}

bool pr_has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

bool pr_is_contained_path(const char *path) {
    g_autofree char *delimited_path = g_strconcat("/", path, "/", nullptr);
    return *path && *path != '/' && !strstr(delimited_path, "/../");
}
