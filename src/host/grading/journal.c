/* The file is a sequence of records, each followed by its CRC-32. A record holds a key, an optional
 * constraint violation, and for each test either a result or a flag that repeats the previous one.
 */
#include "host/grading/journal.h"

#include "common/base/os.h"
#include "config.h"
#include "host/grading/stored_result.h"

#include <fcntl.h>
#include <sys/file.h>
#include <zlib.h>

struct pr_journal {
    const struct pr_grader *grader;
    char *path, *conditions;
    int fd;
    GMappedFile *mapping; /* the contents of the file when it was opened */
    GHashTable *records;  /* key -> struct pr_reader at the results; both point into `mapping` */
};

static char *compute_record_key(const struct pr_journal *journal,
                                const struct pr_submission *submission) {
    cleanup_buffer struct pr_buffer input = {};
    pr_put_string(&input, journal->conditions);
    pr_put_string(&input, submission->author.key);
    pr_put_int(&input, submission->is_notebook);
    pr_put_bytes(&input, pr_string_to_span(submission->source));
    pr_put_bytes(&input, pr_buffer_get_span(&submission->extra_files));
    pr_put_bytes(&input, pr_string_to_span(submission->file_paths));
    if (input.failed)
        g_error("out of memory while computing a journal record's key");
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)input.data, input.size);
}

static int64_t compute_checksum(struct pr_span bytes) {
    return (int64_t)crc32_z(1, (const Bytef *)bytes.data, bytes.size);
}

/* Fills `journal->records`, and returns the total size of the intact records. A crash may have
 * truncated the last record. */
static size_t index_records(struct pr_journal *journal) {
    size_t file_size = g_mapped_file_get_length(journal->mapping), intact_size = 0;
    struct pr_reader file = {
        .remaining = {g_mapped_file_get_contents(journal->mapping), file_size}};
    while (file.remaining.size > 0) {
        struct pr_reader record = {.remaining = pr_get_bytes(&file)};
        if (pr_get_int(&file) != compute_checksum(record.remaining) || file.failed)
            break;
        const char *key = pr_get_string(&record);
        g_hash_table_insert(journal->records, (char *)key, g_memdup2(&record, sizeof record));
        intact_size = file_size - file.remaining.size;
    }
    return intact_size;
}

static bool open_journal_file(struct pr_journal *journal, const char *directory,
                              struct pr_error *err) {
    if (g_mkdir_with_parents(directory, 0777) == 0)
        journal->fd = open(journal->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (journal->fd < 0)
        return pr_error_set_errno(err, PR_BAD_INPUT, "--out %s", directory);
    if (flock(journal->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return pr_error_set(err, PR_BAD_INPUT,
                            "--out %s: another batch is writing to this directory", directory);
    journal->mapping = g_mapped_file_new_from_fd(journal->fd, false, nullptr);
    return (journal->mapping && ftruncate(journal->fd, (off_t)index_records(journal)) == 0) ||
           pr_error_set_system(err, "cannot read the journal %s", journal->path);
}

struct pr_journal *pr_journal_open(const char *directory, const struct pr_grader *grader,
                                   const char *conditions, struct pr_error *err) {
    cleanup_journal struct pr_journal *journal = g_new(struct pr_journal, 1);
    *journal = (struct pr_journal){
        .grader = grader,
        .path = g_build_filename(directory, "batch.journal", nullptr),
        .conditions = g_strjoin(" ", PACKAGE_VERSION, grader->zygote_info.python_version,
                                grader->assignment->hash, conditions, nullptr),
        .fd = -1,
        .records = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free)};
    return open_journal_file(journal, directory, err) ? TAKE_PTR(journal) : nullptr;
}

void pr_journal_close(struct pr_journal *journal) {
    if (!journal)
        return;
    g_hash_table_unref(journal->records);
    g_clear_pointer(&journal->mapping, g_mapped_file_unref);
    pr_close_fd(&journal->fd);
    g_free(journal->path);
    g_free(journal->conditions);
    g_free(journal);
}

struct pr_grade *pr_journal_find_grade(const struct pr_journal *journal,
                                       struct pr_submission *submission) {
    if (submission->load_error || g_hash_table_size(journal->records) == 0)
        return nullptr;
    g_autofree char *key = compute_record_key(journal, submission);
    const struct pr_reader *record = g_hash_table_lookup(journal->records, key);
    if (!record)
        return nullptr;
    struct pr_reader reader = *record;
    cleanup_grade struct pr_grade *grade = pr_grade_new(journal->grader, submission);
    grade->constraint_violation = pr_get_int(&reader) ? pr_stored_result_decode(&reader) : nullptr;
    for (size_t i = 0; i < grade->test_count; i++) {
        bool repeats_previous = pr_get_int(&reader) && i > 0;
        grade->results[i] = repeats_previous ? pr_result_ref(grade->results[i - 1])
                                             : pr_stored_result_decode(&reader);
    }
    if (!pr_reader_is_complete(&reader))
        return nullptr;
    pr_grade_compute_score(grade);
    return TAKE_PTR(grade);
}

bool pr_journal_append_grade(struct pr_journal *journal, const struct pr_grade *grade,
                             struct pr_error *err) {
    if (grade->verdict == PR_INTERNAL_ERROR || grade->submission->load_error)
        return true;
    g_autofree char *key = compute_record_key(journal, grade->submission);
    cleanup_buffer struct pr_buffer record = {}, output = {};
    pr_put_string(&record, key);
    pr_put_int(&record, grade->constraint_violation != nullptr);
    if (grade->constraint_violation)
        pr_stored_result_encode(&record, grade->constraint_violation);
    for (size_t i = 0; i < grade->test_count; i++) {
        bool repeats_previous = i > 0 && grade->results[i] == grade->results[i - 1];
        pr_put_int(&record, repeats_previous);
        if (!repeats_previous)
            pr_stored_result_encode(&record, grade->results[i]);
    }
    pr_put_bytes(&output, pr_buffer_get_span(&record));
    pr_put_int(&output, compute_checksum(pr_buffer_get_span(&record)));
    return (!record.failed && !output.failed &&
            pr_write_all(journal->fd, pr_buffer_get_span(&output))) ||
           pr_error_set_system(err, "cannot append to the journal %s", journal->path);
}

void pr_journal_remove_file(const struct pr_journal *journal) {
    unlink(journal->path);
}
