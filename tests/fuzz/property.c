/* Runs a fuzz target on its seeds and on reproducible mutations of them. With a directory as its
 * argument, writes the seeds there instead. */
#include "target.h"
#include "unit.h"

constexpr size_t MAX_SEED_COUNT = 100;
constexpr size_t MUTANT_COUNT = 30'000;

static struct pr_buffer seeds[MAX_SEED_COUNT];
static size_t seed_count;

static void add_seed(struct pr_span seed) {
    REQUIRE(seed_count < MAX_SEED_COUNT && seed.size > 0);
    pr_buffer_append(&seeds[seed_count++], seed.data, seed.size);
}

static void load_seeds() {
    generate_fuzz_seeds(add_seed);
}

/* Returns a pseudo-random number in [0, `bound`). */
static size_t generate_random(size_t bound) {
    static uint64_t state = 2751;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % bound;
}

static void mutate_input(struct pr_buffer *input) {
    static const uint8_t boundary_bytes[] = {0, 1, 2, 0x7f, 0x80, 0xff};
    const struct pr_buffer *other_seed = &seeds[generate_random(seed_count)];
    size_t offset = generate_random(input->size), other_offset = generate_random(other_seed->size),
           kind = generate_random(8);
    if (kind < 3) {
        input->data[offset] = (char)boundary_bytes[generate_random(sizeof boundary_bytes)];
    } else if (kind < 6) {
        input->data[offset] = (char)generate_random(kind == 3 ? 256 : 48);
    } else {
        input->size = offset + 1;
        pr_buffer_append(input, other_seed->data + other_offset,
                         kind == 6 ? other_seed->size - other_offset : 0);
    }
}

/* Returns whether the target accepts `input`. Passes a copy in an allocation of exactly that size,
 * so that a sanitizer detects any read past the end. */
static bool run_target(const struct pr_buffer *input) {
    cleanup_free uint8_t *copy = malloc(input->size);
    ck_assert_ptr_nonnull(copy);
    memcpy(copy, input->data, input->size);
    size_t previous_count = fuzz_accepted_count;
    LLVMFuzzerTestOneInput(copy, input->size);
    return fuzz_accepted_count > previous_count;
}

START_TEST(test_parser_accepts_every_seed) {
    for (size_t i = 0; i < seed_count; i++)
        ck_assert_msg(run_target(&seeds[i]), "the parser rejected seed %zu", i);
}
END_TEST

START_TEST(test_parser_properties_hold_on_mutated_seeds) {
    size_t rejected_count = 0;
    for (size_t i = 0; i < MUTANT_COUNT; i++) {
        const struct pr_buffer *seed = &seeds[generate_random(seed_count)];
        cleanup_buffer struct pr_buffer input = {};
        pr_buffer_append(&input, seed->data, seed->size);
        for (size_t mutation_count = 1 + generate_random(3); mutation_count > 0; mutation_count--)
            mutate_input(&input);
        rejected_count += !run_target(&input);
    }
    ck_assert_msg(rejected_count > 0 && rejected_count < MUTANT_COUNT,
                  "expected both accepted and rejected mutants, but %zu of %zu were rejected",
                  rejected_count, MUTANT_COUNT);
}
END_TEST

PR_TEST_SUITE("properties") {
    tcase_add_checked_fixture(test_case, load_seeds, nullptr);
    tcase_add_test(test_case, test_parser_accepts_every_seed);
    tcase_add_test(test_case, test_parser_properties_hold_on_mutated_seeds);
}

static int write_seeds(const char *directory) {
    load_seeds();
    for (size_t i = 0; i < seed_count; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/seed-%zu", directory, i);
        FILE *file = fopen(path, "wb");
        REQUIRE(file && fwrite(seeds[i].data, seeds[i].size, 1, file) == 1 && fclose(file) == 0);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    return argc > 1 ? write_seeds(argv[1]) : pr_run_tests(argv[0]);
}
