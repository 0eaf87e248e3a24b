#include "host/submission/file_scanner.h"

constexpr size_t MAX_ENTRY_COUNT = 10'000;
constexpr int MAX_DIRECTORY_DEPTH = 16;
constexpr int MAX_ZIP_DEPTH = 4;
constexpr size_t MAX_NESTED_ZIP_SIZE = 64 << 20;
constexpr size_t MAX_UNCOMPRESSED_SIZE = 512 << 20;

struct scanner {
    GPtrArray *files;
    const char *submission_name;
    size_t entry_count;
    uint64_t uncompressed_size;
    struct pr_error *err;
};

struct nesting {
    int directory_depth, zip_depth;
};

/* Returns whether `path` is in a directory of installed packages, which students often submit with
 * their project. */
static bool is_dependency_path(const char *path) {
    static const char *const patterns[] = {"/venv/",    "/site-packages/", "/node_modules/",
                                           "/env/bin/", "/env/lib",        "/env/scripts/"};
    g_autofree char *lowercase_path = g_ascii_strdown(path, -1);
    g_autofree char *rooted_path = g_strconcat("/", lowercase_path, nullptr);
    PR_FOR_EACH(pattern, patterns) {
        if (strstr(rooted_path, *pattern))
            return true;
    }
    return false;
}

static struct pr_zip_member get_zip_member(const struct pr_file_entry *entry) {
    return pr_zip_get_member(entry->zip, entry->zip_index);
}

static bool scan_entries(struct scanner *scanner, const GPtrArray *entries, struct nesting nesting);

static bool scan_directory(struct scanner *scanner, const struct pr_file_entry *directory,
                           const char *location, struct nesting nesting) {
    if (++nesting.directory_depth > MAX_DIRECTORY_DEPTH)
        return pr_error_set(scanner->err, PR_BAD_INPUT,
                            "%s: directories are nested more than %d deep", location,
                            MAX_DIRECTORY_DEPTH);
    g_autoptr(GPtrArray) names = pr_list_directory(directory->disk_path, scanner->err);
    if (!names)
        return false;
    g_autoptr(GPtrArray) children = pr_file_entries_new();
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(directory->path, names->pdata[i], nullptr);
        g_autofree char *disk_path =
            g_build_filename(directory->disk_path, names->pdata[i], nullptr);
        pr_file_entries_add_path(children, path, disk_path)->is_symlink =
            g_file_test(disk_path, G_FILE_TEST_IS_SYMLINK);
    }
    return scan_entries(scanner, children, nesting);
}

static struct pr_zip *open_zip_entry(struct scanner *scanner, const struct pr_file_entry *entry,
                                     const char *location) {
    if (entry->disk_path)
        return pr_zip_open_file(entry->disk_path, location, scanner->err);
    GString *bytes = pr_file_entry_read_bytes(entry, location, MAX_NESTED_ZIP_SIZE, scanner->err);
    if (!bytes)
        return nullptr;
    /* check_entry counted the declared size, which may be smaller than the actual size. */
    if (entry->zip)
        scanner->uncompressed_size += bytes->len - MIN(bytes->len, get_zip_member(entry).size);
    return pr_zip_open_bytes(bytes, location, scanner->err);
}

static bool scan_zip(struct scanner *scanner, const struct pr_file_entry *entry,
                     const char *location, struct nesting nesting) {
    if (++nesting.zip_depth > MAX_ZIP_DEPTH)
        return pr_error_set(scanner->err, PR_BAD_INPUT, "%s: zips are nested more than %d deep",
                            location, MAX_ZIP_DEPTH);
    cleanup_zip struct pr_zip *zip = open_zip_entry(scanner, entry, location);
    if (!zip)
        return false;
    g_autoptr(GPtrArray) members = pr_file_entries_new();
    pr_file_entries_add_zip_members(members, zip, entry->path);
    return scan_entries(scanner, members, nesting);
}

/* Counts `entry` against the limits, and rejects a zip member that is a link or has an unsafe
 * path. */
static bool check_entry(struct scanner *scanner, const struct pr_file_entry *entry,
                        const char *location) {
    if (entry->zip)
        scanner->uncompressed_size += MIN(get_zip_member(entry).size, MAX_UNCOMPRESSED_SIZE + 1);
    if (entry->has_unsafe_path)
        return pr_error_set(scanner->err, PR_BAD_INPUT,
                            "%s: the zip contains a path outside the archive: %s",
                            scanner->submission_name, get_zip_member(entry).name);
    /* Reading a link always fails, and sets the error message. */
    if (entry->zip && entry->is_symlink)
        return pr_file_entry_read_bytes(entry, location, 0, scanner->err) != nullptr;
    if (scanner->uncompressed_size > MAX_UNCOMPRESSED_SIZE)
        return pr_error_set(scanner->err, PR_BAD_INPUT,
                            "%s: the submission unpacks to more than the limit of %zu MB",
                            scanner->submission_name, MAX_UNCOMPRESSED_SIZE >> 20);
    return ++scanner->entry_count <= MAX_ENTRY_COUNT ||
           pr_error_set(scanner->err, PR_BAD_INPUT,
                        "%s: the submission contains more than the limit of %zu files",
                        scanner->submission_name, MAX_ENTRY_COUNT);
}

static bool scan_entry(struct scanner *scanner, const struct pr_file_entry *entry,
                       struct nesting nesting) {
    g_autofree char *location = pr_file_entry_format_location(entry, scanner->submission_name);
    if (!check_entry(scanner, entry, location))
        return false;
    if (entry->disk_path && !entry->is_symlink && g_file_test(entry->disk_path, G_FILE_TEST_IS_DIR))
        return scan_directory(scanner, entry, location, nesting);
    if (!entry->is_symlink && pr_has_extension(entry->path, ".zip"))
        return scan_zip(scanner, entry, location, nesting);
    pr_file_entries_add_copy(scanner->files, entry);
    return true;
}

static bool scan_entries(struct scanner *scanner, const GPtrArray *entries,
                         struct nesting nesting) {
    for (size_t i = 0; i < entries->len; i++) {
        const struct pr_file_entry *entry = entries->pdata[i];
        bool is_skipped = !entry->has_unsafe_path && (is_dependency_path(entry->path) ||
                                                      pr_file_entry_is_zip_directory(entry));
        if (!is_skipped && !scan_entry(scanner, entry, nesting))
            return false;
    }
    return true;
}

GPtrArray *pr_scan_submission_files(const GPtrArray *entries, const char *submission_name,
                                    struct pr_error *err) {
    g_autoptr(GPtrArray) files = pr_file_entries_new();
    struct scanner scanner = {.files = files, .submission_name = submission_name, .err = err};
    return scan_entries(&scanner, entries, (struct nesting){}) ? g_steal_pointer(&files) : nullptr;
}
