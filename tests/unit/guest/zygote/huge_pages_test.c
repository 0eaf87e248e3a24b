#include "guest/zygote/huge_pages.h"
#include "guest/zygote/memory_mapping.h"
#include "unit.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* Returns the PROT_* flags of the mapping that contains `address`, or -1. */
static int find_protection(uintptr_t address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    ck_assert_ptr_nonnull(maps);
    int protection = -1;
    struct pr_memory_mapping mapping;
    for (char line[PATH_MAX + 128]; fgets(line, sizeof line, maps);)
        if (pr_memory_mapping_parse_line(line, &mapping) &&
            address - (uintptr_t)mapping.range.start < mapping.range.size)
            protection = mapping.range.protection;
    fclose(maps);
    return protection;
}

/* Asserts that the whole RELRO pages of `object` are read-only, and counts such objects in the int
 * at `context`. */
static int assert_relro_read_only(struct dl_phdr_info *object, size_t, void *context) {
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (int i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        uintptr_t end = start + object->dlpi_phdr[i].p_memsz;
        if (object->dlpi_phdr[i].p_type == PT_GNU_RELRO && start / page_size < end / page_size) {
            ck_assert_int_eq(find_protection(start), PROT_READ);
            ++*(int *)context;
        }
    }
    return 0;
}

START_TEST(test_remap_preserves_data_and_keeps_relro_read_only) {
    static char data[1 << 20];
    memset(data, 'x', sizeof data);
    pr_huge_pages_open_maps();
    pr_huge_pages_remap_memory();
    ck_assert(data[0] == 'x' && memcmp(data, data + 1, sizeof data - 1) == 0);
    ck_assert_int_eq(find_protection((uintptr_t)data + sizeof data / 2), PROT_READ | PROT_WRITE);
    int object_count = 0;
    dl_iterate_phdr(assert_relro_read_only, &object_count);
    ck_assert_int_gt(object_count, 0);
}
END_TEST

PR_TEST_SUITE("guest/zygote/huge_pages") {
    /* The remapper cannot copy a sanitizer's shadow memory or the red zones between objects. */
#ifndef __SANITIZE_ADDRESS__
    tcase_add_test(test_case, test_remap_preserves_data_and_keeps_relro_read_only);
#else
    (void)test_case;
    (void)test_remap_preserves_data_and_keeps_relro_read_only;
#endif
}
