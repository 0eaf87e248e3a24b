#include "repl/session_file.h"

#include "host/util/file_reader.h"
#include "host/util/file_writer.h"
#include "host/util/install_paths.h"
#include "host/util/json_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define EXTENSION ".session"

constexpr int MAX_NAME_LENGTH = 100;
constexpr size_t MAX_HEADER_SIZE = 8192;
/* Version 2 renamed the functions that the state refers to. _proctor/deserializer.py loads both. */
constexpr int FORMAT_VERSION = 2;

struct pr_session_file {
    char *name, *directory, *path, *lock_path;
    int lock_fd;
};

static char *build_session_path(const char *directory, const char *name) {
    return g_strconcat(directory, "/", name, EXTENSION, nullptr);
}

static bool check_name(const char *name, struct pr_error *err) {
    bool is_valid = g_utf8_validate(name, -1, nullptr) && strlen(name) <= MAX_NAME_LENGTH &&
                    g_unichar_isalnum(g_utf8_get_char(name));
    for (const char *cursor = name; is_valid && *cursor; cursor = g_utf8_next_char(cursor))
        is_valid = g_unichar_isalnum(g_utf8_get_char(cursor)) || strchr("._- ", *cursor);
    return is_valid ||
           pr_error_set(
               err, PR_BAD_INPUT,
               "a session's name must have at most %d letters, digits, spaces and . _ -, and "
               "must begin with a letter or digit",
               MAX_NAME_LENGTH);
}

/* Returns a locked descriptor for `path`, or -1 with errno set. The holder of a lock unlinks the
 * file on release, so a lock on an unlinked file is invalid and the attempt is repeated. */
static int open_lock_file(const char *path) {
    for (;;) {
        cleanup_fd int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        struct stat status;
        if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &status) != 0)
            return -1;
        if (status.st_nlink > 0)
            return pr_take_fd(&fd);
    }
}

struct pr_session_file *pr_session_file_acquire_lock(const char *name, struct pr_error *err) {
    g_autofree char *directory =
        check_name(name, err) ? pr_create_state_directory("sessions", err) : nullptr;
    if (!directory)
        return nullptr;
    g_autofree char *lock_path = g_strconcat(directory, "/.", name, ".lock", nullptr);
    int lock_fd = open_lock_file(lock_path);
    if (lock_fd < 0 && errno == EWOULDBLOCK) {
        pr_error_set(err, PR_BAD_INPUT, "the session '%s' is open at another prompt", name);
        err->errnum = EWOULDBLOCK;
        return nullptr;
    }
    if (lock_fd < 0) {
        pr_error_set_errno(err, PR_BAD_INPUT, "cannot lock %s", lock_path);
        return nullptr;
    }
    struct pr_session_file *file = g_new(struct pr_session_file, 1);
    *file = (struct pr_session_file){.name = g_strdup(name),
                                     .directory = g_strdup(directory),
                                     .path = build_session_path(directory, name),
                                     .lock_path = TAKE_PTR(lock_path),
                                     .lock_fd = lock_fd};
    return file;
}

void pr_session_file_free(struct pr_session_file *file) {
    if (!file)
        return;
    unlink(file->lock_path);
    pr_close_fd(&file->lock_fd);
    g_free(file->name);
    g_free(file->directory);
    g_free(file->path);
    g_free(file->lock_path);
    g_free(file);
}

const char *pr_session_file_get_directory(const struct pr_session_file *file) {
    return file->directory;
}

bool pr_session_file_is_present(const struct pr_session_file *file) {
    return access(file->path, F_OK) == 0 || errno != ENOENT;
}

/* Returns the parsed header, or null if it is invalid. Leaves `fd` at the start of the state. */
static json_t *read_header(int fd) {
    char text[MAX_HEADER_SIZE];
    ssize_t size = read(fd, text, sizeof text);
    const char *end = memchr(text, '\n', (size_t)MAX(size, 0));
    return end && lseek(fd, end + 1 - text, SEEK_SET) > 0
               ? json_loadb(text, (size_t)(end - text), 0, nullptr)
               : nullptr;
}

static char *compute_checksum(struct pr_span state) {
    return g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)state.data, state.size);
}

GString *pr_session_file_read_state(const struct pr_session_file *file, int *entry_count,
                                    struct pr_error *err) {
    cleanup_fd int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        pr_error_set_errno(err, PR_BAD_INPUT, "cannot open %s", file->path);
        return nullptr;
    }
    json_auto_t *header = read_header(fd);
    if (json_integer_value(json_object_get(header, "format_version")) > FORMAT_VERSION &&
        !pr_error_set(err, PR_BAD_INPUT,
                      "%s was saved by a later proctor, with a format version above %d", file->path,
                      FORMAT_VERSION))
        return nullptr;
    g_autoptr(GString) state = pr_read_descriptor(fd, file->path, PR_MAX_SESSION_STATE_SIZE, err);
    if (!state)
        return nullptr;
    g_autofree char *actual_checksum = compute_checksum(pr_string_to_span(state));
    const char *expected_checksum;
    if (json_unpack(header, "{si ss}", "entries", entry_count, "md5", &expected_checksum) == 0 &&
        strcmp(actual_checksum, expected_checksum) == 0)
        return TAKE_PTR(state);
    pr_error_set(
        err, PR_BAD_INPUT,
        "%s is damaged (invalid header or checksum); delete it with `proctor sessions remove`",
        file->path);
    return nullptr;
}

bool pr_session_file_write_state(const struct pr_session_file *file, const char *policy_name,
                                 int entry_count, struct pr_span state, struct pr_error *err) {
    g_autofree char *name = g_path_get_basename(file->path), *checksum = compute_checksum(state);
    g_autoptr(GString) header = g_string_new(nullptr);
    pr_json_append_line(header, json_pack("{si so si ss}", "format_version", FORMAT_VERSION,
                                          "policy", pr_string_to_json(policy_name), "entries",
                                          entry_count, "md5", checksum));
    cleanup_atomic_file struct pr_atomic_file *output =
        pr_atomic_file_open(file->directory, name, err);
    if (!output || !pr_atomic_file_write(output, pr_string_to_span(header), err) ||
        !pr_atomic_file_write(output, state, err))
        return false;
    int fd = pr_atomic_file_get_fd(output);
    if (fchmod(fd, 0600) != 0 || fsync(fd) != 0)
        return pr_error_set_system(err, "cannot write %s", file->path);
    return pr_atomic_file_commit(output, err);
}

char *pr_session_file_create_backup(const struct pr_session_file *file, struct pr_error *err) {
    for (int number = 1;; number++) {
        g_autofree char *name = g_strdup_printf("%s.%d", file->name, number);
        g_autofree char *path = build_session_path(file->directory, name);
        if (link(file->path, path) == 0)
            return TAKE_PTR(name);
        if (errno != EEXIST && !pr_error_set_system(err, "cannot create %s", path))
            return nullptr;
    }
}

bool pr_session_file_delete_state(const struct pr_session_file *file, struct pr_error *err) {
    if (!pr_session_file_is_present(file))
        return pr_error_set(err, PR_BAD_INPUT, "there is no saved session '%s'", file->name);
    return unlink(file->path) == 0 || pr_error_set_system(err, "cannot delete %s", file->path);
}

static json_t *describe_session(const char *directory, const char *file_name) {
    g_autofree char *path = g_build_filename(directory, file_name, nullptr);
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status = {};
    json_auto_t *header = fd >= 0 && fstat(fd, &status) == 0 ? read_header(fd) : nullptr;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(status.st_mtime);
    g_autofree char *saved_at = g_date_time_format_iso8601(time);
    return json_pack(
        "{so sI ss sO? sO?}", "name",
        pr_span_to_json((struct pr_span){file_name, strlen(file_name) - strlen(EXTENSION)}), "size",
        (json_int_t)status.st_size, "saved_at", saved_at, "policy",
        json_object_get(header, "policy"), "entries", json_object_get(header, "entries"));
}

json_t *pr_list_saved_sessions(struct pr_error *err) {
    g_autofree char *directory = pr_create_state_directory("sessions", err);
    g_autoptr(GPtrArray) file_names = directory ? pr_list_directory(directory, err) : nullptr;
    json_t *sessions = file_names ? json_array() : nullptr;
    for (size_t i = 0; file_names && i < file_names->len; i++)
        if (g_str_has_suffix(file_names->pdata[i], EXTENSION))
            json_array_append_new(sessions, describe_session(directory, file_names->pdata[i]));
    return sessions;
}
