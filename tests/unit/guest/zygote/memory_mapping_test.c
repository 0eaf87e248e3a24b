#include "guest/zygote/memory_mapping.h"
#include "unit.h"

#include <stdint.h>
#include <sys/mman.h>

START_TEST(test_parse_line_reads_file_mapping_with_spaces_in_path) {
    struct pr_memory_mapping mapping;
    ck_assert(pr_memory_mapping_parse_line(
        "7f0000001000-7f0000004000 r-xp 00026000 fe:01 1234      /opt/my lib/libc.so.6", &mapping));
    ck_assert_uint_eq((uintptr_t)mapping.range.start, 0x7f00'0000'1000);
    ck_assert_uint_eq(mapping.range.size, 0x3000);
    ck_assert_int_eq(mapping.range.protection, PROT_READ | PROT_EXEC);
    ck_assert(mapping.is_private);
    ck_assert_str_eq(mapping.name, "/opt/my lib/libc.so.6");
}
END_TEST

START_TEST(test_parse_line_reads_anonymous_shared_mapping) {
    struct pr_memory_mapping mapping;
    ck_assert(pr_memory_mapping_parse_line("1000-2000 rw-s 00000000 00:00 0 ", &mapping));
    ck_assert_int_eq(mapping.range.protection, PROT_READ | PROT_WRITE);
    ck_assert(!mapping.is_private);
    ck_assert_str_eq(mapping.name, "");
}
END_TEST

static const char *const MALFORMED_LINES[] = {"", "1000-2000", "1000-2000 rw-p 00000000",
                                              "2000-1000 rw-p 00000000 00:00 0"};

START_TEST(test_parse_line_rejects_malformed_line) {
    ck_assert(!pr_memory_mapping_parse_line(MALFORMED_LINES[_i], &(struct pr_memory_mapping){}));
}
END_TEST

PR_TEST_SUITE("guest/zygote/memory_mapping") {
    tcase_add_test(test_case, test_parse_line_reads_file_mapping_with_spaces_in_path);
    tcase_add_test(test_case, test_parse_line_reads_anonymous_shared_mapping);
    PR_ADD_LOOP_TEST(test_case, test_parse_line_rejects_malformed_line, MALFORMED_LINES);
}
