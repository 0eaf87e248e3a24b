#include "host/submission/roster.h"

#include "host/submission/lms_moodle.h"

constexpr size_t MAX_KEY_SIZE = 200;
constexpr int MAX_WRAPPER_DEPTH = 4;

struct roster_builder {
    struct pr_roster *roster;
    GHashTable *students;  /* keyed by "/ID", or by the top-level name for a student with no ID */
    GHashTable *used_keys; /* case-folded, because keys name files on case-insensitive disks */
    bool has_anonymous_ids;
};

static void free_student(void *pointer) {
    struct pr_student *student = pointer;
    pr_author_clear(&student->author);
    g_ptr_array_unref(student->entries);
    g_free(student);
}

void pr_roster_clear(struct pr_roster *roster) {
    g_clear_pointer(&roster->students, g_ptr_array_unref);
}

static struct pr_file_entry *get_entry(const GPtrArray *entries, size_t index) {
    return entries->pdata[index];
}

static char *copy_top_level_name(const struct pr_file_entry *entry) {
    return g_strndup(entry->path, strcspn(entry->path, "/"));
}

static int compare_paths_naturally(const void *left, const void *right) {
    const struct pr_file_entry *a = *(void *const *)left, *b = *(void *const *)right;
    return strverscmp(a->path, b->path);
}

/* Returns whether the directory `prefix` contains all submissions, as it does when a teacher zips
 * the directory instead of its contents. */
static bool is_wrapper_directory(const GPtrArray *entries, const char *prefix) {
    size_t file_count = 0;
    for (size_t i = 0; i < entries->len; i++) {
        if (!g_str_has_prefix(get_entry(entries, i)->path, prefix))
            return false;
        file_count += !pr_file_entry_is_zip_directory(get_entry(entries, i));
    }
    return file_count > 1 && !strstr(prefix, PR_MOODLE_NAME_INFIX);
}

static void strip_wrapper_directories(GPtrArray *entries) {
    for (int depth = 0; depth < MAX_WRAPPER_DEPTH && entries->len > 0; depth++) {
        g_autofree char *name = copy_top_level_name(get_entry(entries, 0));
        g_autofree char *prefix = g_strconcat(name, "/", nullptr);
        if (!is_wrapper_directory(entries, prefix))
            return;
        for (unsigned i = entries->len; i-- > 0;) {
            char *path = get_entry(entries, i)->path;
            memmove(path, path + strlen(prefix), strlen(path) - strlen(prefix) + 1);
            if (!*path)
                g_ptr_array_remove_index(entries, i);
        }
    }
}

static bool list_zip(GPtrArray *entries, const char *path, struct pr_error *err) {
    cleanup_zip struct pr_zip *zip = pr_zip_open_file(path, path, err);
    if (!zip)
        return false;
    pr_file_entries_add_zip_members(entries, zip, "");
    g_ptr_array_sort(entries, compare_paths_naturally);
    strip_wrapper_directories(entries);
    return true;
}

static bool is_excluded_path(const char *path, const char *const *excluded_directories) {
    const char *name = strrchr(path, '/') + 1;
    for (const char *const *excluded = excluded_directories; *excluded; excluded++) {
        /* The substring test avoids a realpath() call for each student. */
        cleanup_free char *real_path = strstr(*excluded, name) ? realpath(path, nullptr) : nullptr;
        cleanup_free char *real_excluded = real_path ? realpath(*excluded, nullptr) : nullptr;
        if (real_excluded && strcmp(real_path, real_excluded) == 0)
            return true;
    }
    return false;
}

static bool list_directory(GPtrArray *entries, const char *path,
                           const char *const *excluded_directories, struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_list_directory(path, err);
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *disk_path = g_build_filename(path, names->pdata[i], nullptr);
        if (!is_excluded_path(disk_path, excluded_directories))
            pr_file_entries_add_path(entries, names->pdata[i], disk_path);
    }
    return names != nullptr;
}

/* Returns the LMS that produced `entries`, which must be sorted by path. */
static enum pr_lms_id detect_lms(const GPtrArray *entries) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < entries->len; i++) {
        g_autofree char *name = copy_top_level_name(get_entry(entries, i));
        if (names->len == 0 || strcmp(names->pdata[names->len - 1], name) != 0)
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    return pr_lms_detect_download(names);
}

/* Returns `name` as newly allocated UTF-8 in NFC, because macOS decomposes accented characters. */
static char *normalize_name(const char *name) {
    g_autofree char *valid_utf8 = g_utf8_make_valid(name, -1);
    return g_utf8_normalize(valid_utf8, -1, G_NORMALIZE_NFC);
}

/* Returns a newly allocated file name that is derived from `preferred_key` and not yet in use. */
static char *create_unique_key(const struct roster_builder *builder, const char *preferred_key) {
    g_autofree char *stem = normalize_name(preferred_key);
    if (strlen(stem) > MAX_KEY_SIZE)
        *g_utf8_find_prev_char(stem, stem + MAX_KEY_SIZE) = '\0';
    for (char *cursor = stem; *cursor; cursor++)
        if (g_ascii_iscntrl(*cursor) || (cursor == stem && *cursor == '.'))
            *cursor = '_';
    for (size_t number = 1;; number++) {
        g_autofree char *key =
            number == 1 && *stem ? g_strdup(stem) : g_strdup_printf("%s (%zu)", stem, number);
        if (g_hash_table_add(builder->used_keys, g_utf8_casefold(key, -1)))
            return g_steal_pointer(&key);
    }
}

static struct pr_student *find_or_add_student(struct roster_builder *builder,
                                              const char *top_level_name,
                                              const struct pr_lms_file_name *parsed) {
    const char *id = parsed->student_id;
    g_autofree char *identity = id ? g_strconcat("/", id, nullptr) : g_strdup(top_level_name);
    struct pr_student *student = g_hash_table_lookup(builder->students, identity);
    if (student)
        return student;
    g_autofree char *preferred_key = id ? g_strconcat(parsed->student_name, "_", id, nullptr)
                                        : pr_strip_submission_extension(top_level_name);
    student = g_new(struct pr_student, 1);
    *student =
        (struct pr_student){.author = {.submission_name = g_strdup(top_level_name),
                                       .key = create_unique_key(builder, preferred_key),
                                       .name = id ? normalize_name(parsed->student_name) : nullptr,
                                       .id = g_strdup(id)},
                            .entries = pr_file_entries_new()};
    g_ptr_array_add(builder->roster->students, student);
    g_hash_table_insert(builder->students, g_steal_pointer(&identity), student);
    return student;
}

/* Transfers `entry` to its student, and makes its path relative to that student's submission. */
static void assign_entry(struct roster_builder *builder, struct pr_file_entry *entry) {
    g_autofree char *top_level_name = copy_top_level_name(entry), *old_path = entry->path;
    cleanup_lms_file_name struct pr_lms_file_name parsed = {};
    pr_lms_parse_file_name(builder->roster->lms, top_level_name, &parsed);
    struct pr_student *student = find_or_add_student(builder, top_level_name, &parsed);
    student->author.is_late |= parsed.is_late;
    builder->has_anonymous_ids |= parsed.is_anonymous;
    const char *subpath = old_path + strlen(top_level_name);
    bool is_directory =
        *subpath || (entry->disk_path && g_file_test(entry->disk_path, G_FILE_TEST_IS_DIR));
    const char *prefix = parsed.student_id ? parsed.original_name
                         : is_directory    ? ""
                                           : top_level_name;
    entry->path = g_strconcat(prefix, *prefix || !*subpath ? subpath : subpath + 1, nullptr);
    g_ptr_array_add(student->entries, entry);
}

bool pr_roster_load(struct pr_roster *roster, const char *path,
                    const char *const *excluded_directories, struct pr_error *err) {
    g_autoptr(GPtrArray) entries = pr_file_entries_new();
    bool is_zip = g_file_test(path, G_FILE_TEST_IS_REGULAR) && pr_has_extension(path, ".zip");
    if (!(is_zip ? list_zip(entries, path, err)
                 : list_directory(entries, path, excluded_directories, err)))
        return false;
    *roster = (struct pr_roster){.lms = detect_lms(entries),
                                 .students = g_ptr_array_new_with_free_func(free_student)};
    g_autoptr(GHashTable) students =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GHashTable) used_keys =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    struct roster_builder builder = {
        .roster = roster, .students = students, .used_keys = used_keys};
    g_ptr_array_set_free_func(entries, nullptr);
    for (size_t i = 0; i < entries->len; i++)
        assign_entry(&builder, get_entry(entries, i));
    /* Canvas cannot import grades by anonymous ID. */
    if (builder.has_anonymous_ids)
        roster->lms = PR_LMS_NONE;
    return roster->students->len > 0 ||
           pr_error_set(err, PR_BAD_INPUT, "%s: the %s contains no submissions", path,
                        is_zip ? "zip" : "directory");
}
