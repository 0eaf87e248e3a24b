#include "guest/zygote/huge_pages.h"

#include "common/base/cleanup.h"
#include "guest/zygote/memory_mapping.h"

#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

constexpr size_t HUGE_PAGE_SIZE = 2 << 20;
/* A move discards a mapping's advice, such as MADV_WIPEONFORK. Mappings with advice are smaller
 * than this. */
constexpr size_t MIN_RANGE_SIZE = 64 << 10;
constexpr size_t MAX_RANGE_COUNT = 4'096;
constexpr size_t MAX_MAPS_FILE_SIZE = 4 << 20;

static int maps_fd = -1;

struct remap_plan {
    struct pr_memory_range ranges[MAX_RANGE_COUNT];
    size_t range_count, total_size;
};

void pr_huge_pages_open_maps() {
    maps_fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
}

static void add_range(struct remap_plan *plan, struct pr_memory_range range) {
    if (range.size >= MIN_RANGE_SIZE && plan->range_count < MAX_RANGE_COUNT) {
        plan->ranges[plan->range_count++] = range;
        plan->total_size += range.size;
    }
}

/* Returns the whole huge pages at the start of a non-PIE executable that hold only code and
 * constants, or an empty range. A huge page has one protection, so the constants become executable.
 * The range ends before the writable segment, which contains the RELRO pages. */
static struct pr_memory_range find_aligned_program_code() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    uintptr_t page_size = getauxval(AT_PAGESZ), start = 0, end = 0;
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        if (segments[i].p_flags & PF_W || (end && segments[i].p_vaddr > end))
            break;
        start = end ? start : segments[i].p_vaddr;
        end = (segments[i].p_vaddr + segments[i].p_memsz + page_size - 1) / page_size * page_size;
    }
    if (start == 0 || start % HUGE_PAGE_SIZE != 0)
        return (struct pr_memory_range){};
    return (struct pr_memory_range){.start = (char *)start, // NOLINT(performance-no-int-to-ptr)
                                    .size = (end - start) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE,
                                    .protection = PROT_READ | PROT_EXEC};
}

/* Adds the resident parts of `range`, merging those that are less than MIN_RANGE_SIZE apart. */
static void add_resident_ranges(struct remap_plan *plan, struct pr_memory_range range) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE), page_count = range.size / page_size;
    cleanup_free unsigned char *residency = malloc(page_count);
    if (!residency || mincore(range.start, range.size, residency) != 0)
        return;
    size_t first_page = 0, end_page = 0;
    for (size_t page = 0; page <= page_count; page++) {
        bool has_open_range = end_page > first_page;
        if (page < page_count && residency[page] & 1) {
            first_page = has_open_range ? first_page : page;
            end_page = page + 1;
        } else if (has_open_range &&
                   (page == page_count || (page - end_page) * page_size >= MIN_RANGE_SIZE)) {
            add_range(plan, (struct pr_memory_range){.start = range.start + first_page * page_size,
                                                     .size = (end_page - first_page) * page_size,
                                                     .protection = range.protection});
            first_page = end_page;
        }
    }
}

/* Adds the part of the code `range` that lies after `program_code`, which is already planned. */
static void add_code_range(struct remap_plan *plan, struct pr_memory_range range,
                           struct pr_memory_range program_code) {
    uintptr_t offset = (uintptr_t)range.start - (uintptr_t)program_code.start;
    size_t overlap_size = offset < program_code.size ? program_code.size - offset : 0;
    if (overlap_size >= range.size)
        return;
    range.start += overlap_size;
    range.size -= overlap_size;
    add_range(plan, range);
}

static void add_mapping(struct remap_plan *plan, const struct pr_memory_mapping *mapping,
                        struct pr_memory_range program_code) {
    int protection = mapping->range.protection;
    if (!mapping->is_private || !(protection & PROT_READ))
        return;
    if (protection & PROT_WRITE && (*mapping->name != '[' || strcmp(mapping->name, "[heap]") == 0))
        add_resident_ranges(plan, mapping->range);
    else if (protection & PROT_EXEC &&
             (strstr(mapping->name, "/libc.so") || strstr(mapping->name, "/proctor-zygote")))
        add_code_range(plan, mapping->range, program_code);
}

static void build_plan(struct remap_plan *plan) {
    /* As the first range, the program's code is copied to an aligned address. It then keeps its
     * huge page table entries, and a fork copies one entry for each 2 MiB. */
    struct pr_memory_range program_code = find_aligned_program_code();
    add_range(plan, program_code);
    /* The buffer is a shared mapping, so that it is not added to the plan itself. */
    char *text = mmap(nullptr, MAX_MAPS_FILE_SIZE, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
        return;
    for (ssize_t offset = 0, size = 1; size > 0; offset += size)
        size = pread(maps_fd, text + offset, MAX_MAPS_FILE_SIZE - 1 - (size_t)offset, offset);
    struct pr_memory_mapping mapping;
    for (char *remaining = text, *line; (line = strsep(&remaining, "\n"));)
        if (pr_memory_mapping_parse_line(line, &mapping))
            add_mapping(plan, &mapping, program_code);
    munmap(text, MAX_MAPS_FILE_SIZE);
}

/* Replaces `range` with a copy made at `destination`. mremap() makes the switch atomically, so
 * `range` may contain the running code. */
static void move_range(const struct pr_memory_range *range, char *destination) {
    memcpy(destination, range->start, range->size);
    if (mprotect(destination, range->size, range->protection) == 0)
        mremap(destination, range->size, range->size, MREMAP_MAYMOVE | MREMAP_FIXED, range->start);
}

/* Faults in the `size` bytes at the aligned `start` as huge pages. The advice is then reversed, so
 * that a child's later faults in a moved range allocate ordinary pages. */
static bool populate_huge_pages(char *start, size_t size) {
    if (madvise(start, size, MADV_HUGEPAGE) != 0)
        return false;
    for (size_t offset = 0; offset < size; offset += HUGE_PAGE_SIZE)
        *(volatile char *)(start + offset) = 0;
    return madvise(start, size, MADV_NOHUGEPAGE) == 0;
}

void pr_huge_pages_remap_memory() {
    static struct remap_plan plan;
    build_plan(&plan);
    pr_close_fd(&maps_fd);
    size_t aligned_size = (plan.total_size / HUGE_PAGE_SIZE + 1) * HUGE_PAGE_SIZE;
    size_t region_size = aligned_size + HUGE_PAGE_SIZE;
    char *region =
        mmap(nullptr, region_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED)
        return;
    char *destination = region + -(uintptr_t)region % HUGE_PAGE_SIZE;
    if (populate_huge_pages(destination, aligned_size))
        for (size_t i = 0; i < plan.range_count; i++) {
            move_range(&plan.ranges[i], destination);
            destination += plan.ranges[i].size;
        }
    munmap(region, region_size);
}
