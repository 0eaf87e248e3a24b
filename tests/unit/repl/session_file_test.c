#include "repl/session_file.h"
#include "repl/state_directory.h"
#include "unit.h"

#include <sys/stat.h>

#define MD5_OF_ABC "\"900150983cd24fb0d6963f7d28e17f72\""

static struct pr_session_file *lock_session(const char *name) {
    struct pr_error err = {};
    struct pr_session_file *file = pr_session_file_acquire_lock(name, &err);
    ck_assert_msg(file != nullptr, "%s", err.message);
    return file;
}

START_TEST(test_session_file_round_trips_binary_state_privately) {
    cleanup_session_file struct pr_session_file *file = lock_session("my notes");
    struct pr_error err;
    ck_assert(!pr_session_file_is_present(file));
    ck_assert(pr_session_file_write_state(file, "open", 7, (struct pr_span){"a\n\0b", 4}, &err));
    int entry_count;
    g_autoptr(GString) state = pr_session_file_read_state(file, &entry_count, &err);
    ck_assert_int_eq(state->len, 4);
    ck_assert_mem_eq(state->str, "a\n\0b", 4);
    ck_assert_int_eq(entry_count, 7);
    g_autofree char *path =
        g_build_filename(pr_session_file_get_directory(file), "my notes.session", nullptr);
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    ck_assert_int_eq(status.st_mode & 0777, 0600);
}
END_TEST

START_TEST(test_session_file_accepts_version_1_header) {
    write_state_file("sessions/s.session",
                     "{\"format_version\": 1, \"entries\": 3, \"md5\": " MD5_OF_ABC "}\nabc");
    cleanup_session_file struct pr_session_file *file = lock_session("s");
    int entry_count;
    g_autoptr(GString) state = pr_session_file_read_state(file, &entry_count, &(struct pr_error){});
    ck_assert_str_eq(state->str, "abc");
    ck_assert_int_eq(entry_count, 3);
}
END_TEST

static const struct {
    const char *contents, *expected_message;
} invalid_files[] = {
    {"", "is damaged"},
    {"not json\nabc", "is damaged"},
    {"{\"format_version\": 2, \"md5\": " MD5_OF_ABC "}\nabc", "is damaged"},
    {"{\"format_version\": 2, \"entries\": 3, \"md5\": " MD5_OF_ABC "}\nabd", "is damaged"},
    {"{\"format_version\": 3, \"entries\": 3, \"md5\": " MD5_OF_ABC "}\nabc", "a later proctor"},
};

START_TEST(test_session_file_rejects_invalid_header_or_checksum) {
    write_state_file("sessions/s.session", invalid_files[_i].contents);
    cleanup_session_file struct pr_session_file *file = lock_session("s");
    struct pr_error err;
    ck_assert_ptr_null(pr_session_file_read_state(file, &(int){}, &err));
    ck_assert_ptr_nonnull(strstr(err.message, invalid_files[_i].expected_message));
}
END_TEST

static const char *const invalid_names[] = {"", "../s", "a/b", ".hidden", "-s", "a\n", "a\xff"};

START_TEST(test_session_lock_rejects_invalid_name) {
    struct pr_error err;
    ck_assert_ptr_null(pr_session_file_acquire_lock(invalid_names[_i], &err));
    ck_assert_ptr_nonnull(strstr(err.message, "a session's name"));
}
END_TEST

START_TEST(test_session_lock_is_exclusive_until_released) {
    struct pr_session_file *file = lock_session("s");
    struct pr_error err;
    ck_assert_ptr_null(pr_session_file_acquire_lock("s", &err));
    ck_assert_int_eq(err.errnum, EWOULDBLOCK);
    pr_session_file_free(file);
    pr_session_file_free(lock_session("s"));
}
END_TEST

START_TEST(test_session_backup_uses_first_unused_name) {
    write_state_file("sessions/s.session", "{\"policy\": \"open\"}\n");
    write_state_file("sessions/s.1.session", "");
    cleanup_session_file struct pr_session_file *file = lock_session("s");
    struct pr_error err;
    g_autofree char *name = pr_session_file_create_backup(file, &err);
    ck_assert_str_eq(name, "s.2");
    ck_assert(pr_session_file_delete_state(file, &err));
    json_auto_t *sessions = pr_list_saved_sessions(&err);
    ck_assert_int_eq(json_array_size(sessions), 2);
    ck_assert(json_is_null(json_object_get(json_array_get(sessions, 0), "policy")));
    ck_assert_str_eq(json_string_value(json_object_get(json_array_get(sessions, 1), "policy")),
                     "open");
}
END_TEST

PR_TEST_SUITE("repl/session_file") {
    tcase_add_checked_fixture(test_case, create_state_directory, remove_state_directory);
    tcase_add_test(test_case, test_session_file_round_trips_binary_state_privately);
    tcase_add_test(test_case, test_session_file_accepts_version_1_header);
    PR_ADD_LOOP_TEST(test_case, test_session_file_rejects_invalid_header_or_checksum,
                     invalid_files);
    PR_ADD_LOOP_TEST(test_case, test_session_lock_rejects_invalid_name, invalid_names);
    tcase_add_test(test_case, test_session_lock_is_exclusive_until_released);
    tcase_add_test(test_case, test_session_backup_uses_first_unused_name);
}
