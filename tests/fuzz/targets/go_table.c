/* The reader of Go's table of functions. The input is the table, and its data of inlined calls. */
#include "symbols/go/go_unwind.h"
#include "target.h"

#define TEXT_ADDRESS 0x1000
#define TEXT_BYTES 96
#define STACK_ADDRESS 0x7000

static bool run(Input input)
{
    g_autofree uint8_t *bytes = g_memdup2(input.bytes, input.size_bytes);
    Bytes whole = {bytes, input.size_bytes};
    GoTable *table = go_table_new_from(whole, TEXT_ADDRESS, whole);
    bool has_rule = false;
    for (uint64_t address = TEXT_ADDRESS; table && address < TEXT_ADDRESS + TEXT_BYTES;
         address += 15) {
        CodeLocations places;
        code_locations_init(&places);
        bool is_named = go_table_describe(table, address, &places);
        g_assert_cmpint(is_named, ==, places.items->len > 0);
        code_locations_destroy(&places);

        UnwindRule rule;
        if (!go_rule_find(table, address, &rule) || rule.kind != RULE_GO)
            continue;
        has_rule = true;
        UnwindState state = {.registers[REGISTER_STACK] = STACK_ADDRESS,
                             .stack = {STACK_ADDRESS, bytes, input.size_bytes}};
        input_fill(&input, &state.go.stacks, sizeof state.go.stacks);
        go_step(&rule, &state, address % 2);
    }
    go_table_free(table);
    return has_rule;
}

/* One function of 64 bytes, all of which are an inlined call. */
static void add_seeds(GPtrArray *seeds)
{
    const struct Seed {
        uint32_t magic;
        uint8_t sizes[4];
        uint64_t header[8];
        char names[24];
        uint8_t values[8];
        uint32_t index[4];
        uint32_t function[18];
    } seed = {0xfffffff1,
              {0, 0, 1, 8},
              {1, 1, 0, offsetof(struct Seed, names), 24, offsetof(struct Seed, names),
               offsetof(struct Seed, values), offsetof(struct Seed, index)},
              "runtime.systemstack",
              {0, 18, 64, 0, 2, 64},
              {0, 16, 64},
              {[4] = 1, 4, 1, 3, [10] = 0x04000200, [13] = 4, [17] = 16}};
    g_ptr_array_add(seeds, g_bytes_new(&seed, sizeof seed));
}

const FuzzTarget go_table_target = {"go_table", add_seeds, run, 1000};
