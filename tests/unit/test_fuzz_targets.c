/* Each target of tests/fuzz, on its seeds with a few bytes changed, the same in every run. */
#include "support/unit.h"

#include <stdlib.h>

#include "target.h"

static void mutate(GByteArray *input, GRand *random)
{
    for (int left = g_rand_int_range(random, 0, 5); left > 0 && input->len > 0; left--) {
        uint8_t *byte = &input->data[g_rand_int(random) % input->len];
        switch (g_rand_int_range(random, 0, 10)) {
        case 0:
            g_byte_array_set_size(input, byte - input->data);
            break;
        case 1:
        case 2:
            *byte = input->data[g_rand_int(random) % input->len];
            break;
        case 3:
        case 4:
            *byte = g_rand_int(random);
            break;
        default:
            *byte ^= 1 << g_rand_int_range(random, 0, 8);
        }
    }
}

static void changed_seeds_break_no_promise(void **state)
{
    const FuzzTarget *target = *state;
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    target->add_seeds(seeds);
    int deep_count = 0;
    for (int round = 0; round < target->test_round_count; round++) {
        GBytes *seed = seeds->pdata[g_rand_int(random) % seeds->len];
        g_autoptr(GByteArray) input = g_bytes_unref_to_array(g_bytes_ref(seed));
        mutate(input, random);
        g_autofree uint8_t *exact = g_memdup2(input->data, input->len);
        deep_count += target->run((Input){exact, input->len});
    }
    assert_true(deep_count > target->test_round_count / 20);
}

int main(void)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    int failed_count = 0;
    for (const FuzzTarget *const *target = fuzz_targets; *target; target++) {
        const struct CMUnitTest tests[] = {{.name = (*target)->name,
                                            .test_func = changed_seeds_break_no_promise,
                                            .initial_state = (void *)*target}};
        failed_count += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
