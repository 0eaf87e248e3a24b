#include "host/util/zip_reader.h"

#include <sys/stat.h>
#include <zip.h>

constexpr size_t READ_CHUNK_SIZE = 32 << 10;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_file_t, zip_fclose)

struct pr_zip {
    zip_t *archive;
    GString *bytes; /* the storage of an in-memory archive; null for a file */
};

static void set_zip_error(zip_error_t *error, const char *display_name, struct pr_error *err) {
    int code = zip_error_code_zip(error);
    pr_error_set(err, code == ZIP_ER_MEMORY ? PR_SYSTEM : PR_BAD_INPUT,
                 "%s: the zip cannot be read: %s", display_name,
                 code == ZIP_ER_NOPASSWD ? "it needs a password" : zip_error_strerror(error));
    err->errnum = zip_error_system_type(error) == ZIP_ET_SYS ? zip_error_code_system(error) : 0;
}

static void clear_zip(void *pointer) {
    struct pr_zip *zip = pointer;
    zip_discard(zip->archive);
    pr_string_free(zip->bytes);
}

/* Opens `bytes` and takes ownership of it, or opens `path` if `bytes` is null. */
static struct pr_zip *open_zip(const char *path, GString *bytes, const char *display_name,
                               struct pr_error *err) {
    cleanup_zip struct pr_zip *zip = g_rc_box_new0(struct pr_zip);
    zip->bytes = bytes;
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = bytes ? zip_source_buffer_create(bytes->str, bytes->len, 0, &error)
                                 : zip_source_file_create(path, 0, -1, &error);
    zip->archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
    if (!zip->archive) {
        zip_source_free(source);
        set_zip_error(&error, display_name, err);
    }
    zip_error_fini(&error);
    return zip->archive ? TAKE_PTR(zip) : nullptr;
}

struct pr_zip *pr_zip_open_file(const char *path, const char *display_name, struct pr_error *err) {
    struct stat status;
    if (stat(path, &status) != 0)
        pr_error_set_errno(err, PR_BAD_INPUT, "%s", display_name);
    else if (!S_ISREG(status.st_mode))
        pr_error_set(err, PR_BAD_INPUT, "%s: not a regular file", display_name);
    else
        return open_zip(path, nullptr, display_name, err);
    return nullptr;
}

struct pr_zip *pr_zip_open_bytes(GString *bytes, const char *display_name, struct pr_error *err) {
    return open_zip(nullptr, bytes, display_name, err);
}

struct pr_zip *pr_zip_ref(struct pr_zip *zip) {
    return g_rc_box_acquire(zip);
}

void pr_zip_unref(struct pr_zip *zip) {
    if (zip)
        g_rc_box_release_full(zip, clear_zip);
}

size_t pr_zip_count_members(const struct pr_zip *zip) {
    return (size_t)zip_get_num_entries(zip->archive, 0);
}

struct pr_zip_member pr_zip_get_member(const struct pr_zip *zip, size_t index) {
    zip_stat_t status;
    zip_uint8_t system;
    zip_uint32_t attributes;
    if (zip_stat_index(zip->archive, index, 0, &status) != 0 ||
        zip_file_get_external_attributes(zip->archive, index, 0, &system, &attributes) != 0)
        return (struct pr_zip_member){};
    return (struct pr_zip_member){.name = status.name,
                                  .size = status.size,
                                  .is_symlink =
                                      system == ZIP_OPSYS_UNIX && S_ISLNK(attributes >> 16)};
}

GString *pr_zip_read_member(const struct pr_zip *zip, size_t index, const char *display_name,
                            size_t max_size, struct pr_error *err) {
    g_autoptr(GString) bytes = g_string_new(nullptr);
    g_autoptr(zip_file_t) file = zip_fopen_index(zip->archive, index, 0);
    char chunk[READ_CHUNK_SIZE];
    zip_int64_t read_size = -1;
    while (file && bytes->len <= max_size && (read_size = zip_fread(file, chunk, sizeof chunk)) > 0)
        g_string_append_len(bytes, chunk, read_size);
    if (read_size == 0)
        return g_steal_pointer(&bytes);
    if (read_size > 0)
        pr_error_set_file_too_large(err, display_name, max_size);
    else
        set_zip_error(file ? zip_file_get_error(file) : zip_get_error(zip->archive), display_name,
                      err);
    return nullptr;
}
