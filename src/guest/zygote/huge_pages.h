/* huge_pages.h: makes a zygote cheaper to fork by moving its memory onto transparent huge pages.
 *
 * The kernel copies and releases the page table entries of one huge page in batches, so writable
 * memory is moved. A fork does not copy the page tables of file-backed code, which each child would
 * have to fault in again, so the code that every child runs is moved too. This is only an
 * optimization: any range that cannot be moved stays as it is. */
#pragma once

/* Opens /proc/self/maps. Must be called while /proc is still accessible. */
void pr_huge_pages_open_maps();
/* Moves the memory, keeping every address. Must be called with a single thread, as the last
 * change to memory before the first fork. */
void pr_huge_pages_remap_memory();
