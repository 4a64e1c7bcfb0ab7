/* A fuzz target gives any bytes to one part of the product, and aborts if a promise is broken.
 * scripts/fuzz drives the targets with libFuzzer, and unit/test_fuzz_targets.c with a fixed seed.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Bytes that are taken from the front. Past their end come zeros. */
typedef struct Input {
    const uint8_t *bytes;
    size_t size_bytes;
} Input;

typedef struct FuzzTarget {
    const char *name;
    void (*add_seeds)(GPtrArray *seeds); /* of GBytes */
    /* Returns whether the input got past the first checks, so that a test can tell that some do. */
    bool (*run)(Input input);
    int test_round_count;
} FuzzTarget;

/* Ends with NULL. */
extern const FuzzTarget *const fuzz_targets[];

void input_fill(Input *input, void *into, size_t size_bytes);

/* A little-endian number of up to eight bytes. */
uint64_t input_take(Input *input, size_t size_bytes);

/* Empties the one scratch file, fills it, and returns its path. */
const char *fuzz_file(const void *bytes, size_t size_bytes);

/* The captures of tests/compat, by name; then NULL. */
char **fuzz_fixture_paths(void);

/* Fails unless there is an error that says something. */
void fuzz_check_error(const GError *error);
