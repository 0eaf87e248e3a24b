#include "host/submission/main_file.h"

#include "common/base/identifier.h"
#include "common/base/import_scanner.h"
#include "common/ipc/file_list.h"

constexpr size_t MAX_READ_CANDIDATE_COUNT = 100;
constexpr size_t MAX_LISTED_FILE_COUNT = 6;

struct candidate {
    const struct pr_file_entry *entry;
    char *stem;       /* the name without its extension and copy number */
    long copy_number; /* 2 for "evens-2.py" or "evens (2).py"; 0 for an original */
    GString *source;  /* null until the source is read, and if it is unreadable */
};

struct selection {
    GPtrArray *candidates;
    const struct pr_file_selector *selector;
};

/* Returns the score of `candidate` by one criterion. A higher score is better. */
typedef long score_function(const struct selection *selection, const struct candidate *candidate);

static void free_candidate(void *pointer) {
    struct candidate *candidate = pointer;
    g_free(candidate->stem);
    pr_string_free(candidate->source);
    g_free(candidate);
}

static struct candidate *create_candidate(const struct pr_file_entry *entry) {
    struct candidate *candidate = g_new(struct candidate, 1);
    *candidate = (struct candidate){
        .entry = entry, .stem = pr_strip_submission_extension(pr_file_entry_get_name(entry))};
    char *separator = strrchr(candidate->stem, g_str_has_suffix(candidate->stem, ")") ? '(' : '-');
    if (!separator || !g_ascii_isdigit(separator[1]))
        return candidate;
    char *end;
    long copy_number = strtol(separator + 1, &end, 10);
    if (strcmp(end, *separator == '(' ? ")" : "") == 0) {
        *separator = '\0';
        g_strchomp(candidate->stem);
        candidate->copy_number = copy_number;
    }
    return candidate;
}

bool pr_file_selector_has_assignment_file(const struct pr_file_selector *selector,
                                          const char *name) {
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, selector->assignment_files) {
        if (strcmp(file.name, name) == 0)
            return true;
    }
    return false;
}

bool pr_is_test_file(const char *file_name) {
    g_autofree char *lowercase_name = g_ascii_strdown(file_name, -1);
    return g_pattern_match_simple("test_*.py", lowercase_name) ||
           g_pattern_match_simple("*_test.py", lowercase_name);
}

void pr_collect_identifiers(GHashTable *identifiers, const char *text) {
    for (size_t length; *text; text += MAX(length, 1)) {
        length = pr_get_identifier_length(text);
        if (length > 0)
            g_hash_table_add(identifiers, g_strndup(text, length));
    }
}

static long has_module_stem(const struct selection *selection, const struct candidate *candidate) {
    return g_ascii_strcasecmp(candidate->stem, selection->selector->module_name) == 0;
}

static long has_module_name(const struct selection *selection, const struct candidate *candidate) {
    return !candidate->copy_number && has_module_stem(selection, candidate);
}

static long is_student_code(const struct selection *selection, const struct candidate *candidate) {
    const char *name = pr_file_entry_get_name(candidate->entry);
    return !pr_file_selector_has_assignment_file(selection->selector, name) &&
           !pr_is_test_file(name) && strcmp(name, "__init__.py") != 0 &&
           strcmp(name, "conftest.py") != 0;
}

/* Counts the top-level functions and classes, other than `main`, whose names occur in the tests. */
static long count_tested_definitions(const struct selection *selection,
                                     const struct candidate *candidate) {
    GHashTable *test_identifiers = selection->selector->test_identifiers;
    if (!candidate->source || !test_identifiers)
        return 0;
    long count = 0;
    const char *line = pr_strip_bom(pr_string_to_span(candidate->source)).data;
    for (; *line; line += strcspn(line, "\r\n"), line += strspn(line, "\r\n")) {
        const char *cursor = line + (g_str_has_prefix(line, "async ") ? strlen("async ") : 0);
        if (!g_str_has_prefix(cursor, "def ") && !g_str_has_prefix(cursor, "class "))
            continue;
        cursor = strchr(cursor, ' ');
        cursor += strspn(cursor, " ");
        g_autofree char *name = g_strndup(cursor, pr_get_identifier_length(cursor));
        count += strcmp(name, "main") != 0 && g_hash_table_contains(test_identifiers, name);
    }
    return count;
}

static long is_not_imported(const struct selection *selection, const struct candidate *candidate) {
    for (size_t i = 0; i < selection->candidates->len; i++) {
        const struct candidate *other = selection->candidates->pdata[i];
        if (other != candidate && other->source &&
            pr_is_module_imported(pr_string_to_span(other->source), candidate->stem))
            return false;
    }
    return true;
}

static long is_main_program(const struct selection *selection, const struct candidate *candidate) {
    return !selection->selector->test_identifiers &&
           g_ascii_strcasecmp(candidate->stem, "main") == 0;
}

static long get_negated_depth(const struct selection *, const struct candidate *candidate) {
    long depth = 0;
    for (const char *cursor = candidate->entry->path; *cursor; cursor++)
        depth += *cursor == '/';
    return -depth;
}

static long get_copy_number(const struct selection *, const struct candidate *candidate) {
    return candidate->copy_number;
}

static long is_script(const struct selection *, const struct candidate *candidate) {
    return pr_has_extension(candidate->entry->path, ".py");
}

/* Removes the candidates that do not have the highest score by `get_score`. */
static void filter_candidates(const struct selection *selection, score_function *get_score) {
    GPtrArray *candidates = selection->candidates;
    g_autofree long *scores = g_new(long, candidates->len);
    long best_score = LONG_MIN;
    for (size_t i = 0; i < candidates->len; i++) {
        scores[i] = get_score(selection, candidates->pdata[i]);
        best_score = MAX(best_score, scores[i]);
    }
    for (unsigned i = candidates->len; i-- > 0;)
        if (scores[i] < best_score)
            g_ptr_array_remove_index(candidates, i);
}

static bool have_same_stem(const struct candidate *left, const struct candidate *right) {
    return g_ascii_strcasecmp(left->stem, right->stem) == 0;
}

static bool have_same_source(const struct candidate *left, const struct candidate *right) {
    return left->source && right->source && g_string_equal(left->source, right->source);
}

static bool are_all_equal(const GPtrArray *candidates,
                          bool (*are_equal)(const struct candidate *, const struct candidate *)) {
    for (size_t i = 1; i < candidates->len; i++)
        if (!are_equal(candidates->pdata[0], candidates->pdata[i]))
            return false;
    return true;
}

static void filter_by_contents(const struct selection *selection, const char *submission_name) {
    static score_function *const criteria[] = {count_tested_definitions, has_module_stem,
                                               is_not_imported, is_main_program};
    static score_function *const same_stem_criteria[] = {get_negated_depth, get_copy_number,
                                                         is_script};
    for (size_t i = 0; i < selection->candidates->len; i++) {
        struct candidate *candidate = selection->candidates->pdata[i];
        candidate->source =
            pr_file_entry_read_source(candidate->entry, submission_name, &(struct pr_error){});
    }
    PR_FOR_EACH(criterion, criteria) {
        filter_candidates(selection, *criterion);
    }
    PR_FOR_EACH(criterion, same_stem_criteria) {
        if (are_all_equal(selection->candidates, have_same_stem))
            filter_candidates(selection, *criterion);
    }
}

/* Appends the path of `entry` as item `index` of a list that is truncated if it is long. */
static void append_list_item(GString *list, size_t index, const struct pr_file_entry *entry) {
    if (index <= MAX_LISTED_FILE_COUNT)
        g_string_append_printf(list, "%s%.60s", index ? ", " : "",
                               index < MAX_LISTED_FILE_COUNT ? entry->path : "and more");
}

static void set_no_candidate_error(const GPtrArray *files, const char *submission_name,
                                   struct pr_error *err) {
    g_autoptr(GString) paths = g_string_new(nullptr);
    for (size_t i = 0; i < files->len; i++)
        append_list_item(paths, i, files->pdata[i]);
    pr_error_set(err, PR_BAD_INPUT, "%s: there is no Python file (.py or .ipynb)%s%s",
                 submission_name, files->len ? ", only " : "", paths->str);
}

static void set_ambiguity_error(const struct selection *selection, const char *submission_name,
                                struct pr_error *err) {
    g_autoptr(GString) paths = g_string_new(nullptr);
    for (size_t i = 0; i < selection->candidates->len; i++)
        append_list_item(paths, i, ((struct candidate *)selection->candidates->pdata[i])->entry);
    pr_error_set(err, PR_BAD_INPUT,
                 "%s: it is not clear which file to grade (%s); submit one that is named %s.py",
                 submission_name, paths->str, selection->selector->module_name);
}

const struct pr_file_entry *pr_select_main_file(const GPtrArray *files, const char *submission_name,
                                                const struct pr_file_selector *selector,
                                                bool *is_inferred, struct pr_error *err) {
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(free_candidate);
    struct selection selection = {candidates, selector};
    for (size_t i = 0; i < files->len; i++) {
        const struct pr_file_entry *file = files->pdata[i];
        if (pr_has_extension(file->path, ".py") || pr_has_extension(file->path, ".ipynb"))
            g_ptr_array_add(candidates, create_candidate(file));
    }
    if (candidates->len == 0) {
        set_no_candidate_error(files, submission_name, err);
        return nullptr;
    }
    filter_candidates(&selection, has_module_name);
    filter_candidates(&selection, is_student_code);
    *is_inferred = candidates->len > 1;
    if (*is_inferred && candidates->len <= MAX_READ_CANDIDATE_COUNT)
        filter_by_contents(&selection, submission_name);
    if (are_all_equal(candidates, have_same_source))
        return ((struct candidate *)candidates->pdata[0])->entry;
    set_ambiguity_error(&selection, submission_name, err);
    return nullptr;
}
