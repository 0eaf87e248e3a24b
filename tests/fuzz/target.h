/* target.h: the interface of a fuzz target, which tests one parser of bytes from a sandboxed
 * process and aborts when a property does not hold. libFuzzer drives a target in scripts/fuzz, and
 * property.c drives it in every test run. */
#pragma once

#include "common/base/buffer.h"

#include <stdint.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Calls `add_seed` with each of a few valid inputs. */
void generate_fuzz_seeds(void (*add_seed)(struct pr_span seed));
/* The number of inputs that the parser has accepted as well formed. */
extern size_t fuzz_accepted_count;

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))
