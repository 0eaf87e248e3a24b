#include "host/report/failure_groups.h"

#include "host/report/grade_view.h"

constexpr size_t MAX_GROUPS_PER_STUDENT = 10;
constexpr size_t MAX_MESSAGE_LENGTH = 200;

static void free_group(void *pointer) {
    struct pr_failure_group *group = pointer;
    g_free(group->test_name);
    g_free(group->message);
    g_free(group);
}

GHashTable *pr_failure_groups_new() {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_group);
}

/* Returns a newly allocated message for `result` without line numbers and file names, which differ
 * between students. */
static char *normalize_message(const struct pr_result *result) {
    if (result->verdict == PR_NO_SUBMISSION)
        return g_strdup("no file that could be graded");
    if (result->violations->len > 0)
        return g_strndup(g_array_index(result->violations, struct pr_violation, 0).message,
                         MAX_MESSAGE_LENGTH);
    const char *message = result->message, *colon = strstr(message, ": ");
    return g_strndup(g_str_has_prefix(message, "line ") && colon ? colon + 2 : message,
                     MAX_MESSAGE_LENGTH);
}

static struct pr_failure_group *
find_or_add_group(GHashTable *groups, const struct pr_result *result, const char *test_name) {
    bool is_test_specific = result->verdict == PR_WRONG_ANSWER || result->limit;
    g_autofree char *message = normalize_message(result);
    g_autofree char *key =
        g_strdup_printf("%d\n%s\n%s", result->verdict, is_test_specific ? test_name : "", message);
    struct pr_failure_group *group = g_hash_table_lookup(groups, key);
    if (group)
        return group;
    group = g_new(struct pr_failure_group, 1);
    *group =
        (struct pr_failure_group){.id = g_hash_table_size(groups),
                                  .verdict = result->verdict,
                                  .test_name = is_test_specific ? g_strdup(test_name) : nullptr,
                                  .message = g_steal_pointer(&message)};
    g_hash_table_insert(groups, g_steal_pointer(&key), group);
    return group;
}

/* Returns whether both results have the same exception type and line. One bug often raises in every
 * test, with different values in the message. */
static bool has_same_exception_site(const struct pr_result *result,
                                    const struct pr_result *previous) {
    return previous && result->error.line > 0 && result->error.line == previous->error.line &&
           strcmp(result->error.type, previous->error.type) == 0;
}

void pr_failure_groups_add_grade(GHashTable *groups, const struct pr_grade *grade,
                                 GString *group_ids) {
    g_autoptr(GPtrArray) student_groups = g_ptr_array_new();
    const struct pr_result *previous = nullptr;
    /* The last iteration handles the code constraint violation. */
    for (size_t i = 0; i <= grade->test_count && student_groups->len < MAX_GROUPS_PER_STUDENT;
         i++) {
        bool is_test = i < grade->test_count;
        const struct pr_result *result = is_test ? grade->results[i] : grade->constraint_violation;
        if (!result || result->verdict == PR_PASS)
            continue;
        bool is_repeated = has_same_exception_site(result, previous);
        previous = result;
        if (is_repeated)
            continue;
        struct pr_failure_group *group = find_or_add_group(
            groups, result,
            is_test ? pr_grade_get_test_view(grade, i, PR_AUDIENCE_TEACHER).name : "");
        if (g_ptr_array_find(student_groups, group, nullptr))
            continue;
        g_ptr_array_add(student_groups, group);
        group->student_count++;
        g_string_append_printf(group_ids, " %u", group->id);
    }
}

static int compare_groups(const void *left, const void *right) {
    const struct pr_failure_group *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->student_count != b->student_count)
        return a->student_count < b->student_count ? 1 : -1;
    int test_order = g_strcmp0(a->test_name, b->test_name);
    return test_order ? test_order : strcmp(a->message, b->message);
}

GPtrArray *pr_failure_groups_sort_by_count(GHashTable *groups) {
    GPtrArray *sorted_groups = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, groups);
    for (void *group; g_hash_table_iter_next(&iterator, nullptr, &group);)
        g_ptr_array_add(sorted_groups, group);
    g_ptr_array_sort(sorted_groups, compare_groups);
    return sorted_groups;
}
