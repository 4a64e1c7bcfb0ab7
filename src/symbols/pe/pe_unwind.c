#include "symbols/pe/pe_unwind.h"

#include <xxhash.h>

#include "os/wine.h"
#include "symbols/pe/pe_image.h"

struct WindowsRules {
    GHashTable *images;   /* WindowsImage by Binary */
    GHashTable *distinct; /* of WindowsRule, each of which serves many addresses */
};

static void image_free(void *data)
{
    g_free((void *)((WindowsImage *)data)->functions);
    g_free(data);
}

static guint rule_hash(const void *rule)
{
    return (guint)XXH3_64bits(rule, sizeof(WindowsRule));
}

static gboolean rule_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(WindowsRule)) == 0;
}

WindowsRules *windows_rules_new(void)
{
    WindowsRules *rules = g_new(WindowsRules, 1);
    rules->images = g_hash_table_new_full(NULL, NULL, NULL, image_free);
    rules->distinct = g_hash_table_new_full(rule_hash, rule_equal, g_free, NULL);
    return rules;
}

void windows_rules_free(WindowsRules *rules)
{
    g_hash_table_unref(rules->images);
    g_hash_table_unref(rules->distinct);
    g_free(rules);
}

static const WindowsImage *image_of(WindowsRules *rules, const Binary *binary)
{
    WindowsImage *image = g_hash_table_lookup(rules->images, binary);
    if (!image) {
        image = g_new(WindowsImage, 1);
        *image = pe_image_read_functions(binary->pe);
        g_hash_table_insert(rules->images, (void *)binary, image);
    }
    return image;
}

bool windows_rules_find(WindowsRules *rules, const Binary *binary, uint64_t pc, bool is_return,
                        const CodeWindow *code, UnwindRule *rule)
{
    WindowsRule found;
    if (!binary->pe) {
        if (!is_return || !wine_is_ntdll(binary->path) || !wine_dispatcher_rule(code, &found))
            return false;
    } else if (binary->pe->is_32_bit ||
               !windows_rule_find(image_of(rules, binary), pc, is_return, &found)) {
        *rule = (UnwindRule){.kind = RULE_NONE};
        return true;
    }
    if (!is_return && wine_code_clears_stack(code)) {
        *rule = (UnwindRule){.kind = RULE_ROOT};
        return true;
    }
    WindowsRule *kept = g_hash_table_lookup(rules->distinct, &found);
    if (!kept) {
        kept = g_memdup2(&found, sizeof found);
        g_hash_table_add(rules->distinct, kept);
    }
    *rule = (UnwindRule){.kind = RULE_WINDOWS, .windows = kept};
    return true;
}

static uint64_t address_of(const UnwindState *state, StackPlace place)
{
    return state->registers[place.base] + place.offset;
}

StepResult windows_step(const WindowsRule *rule, const AddressSpace *space, UnwindState *state)
{
    uint64_t pc;
    uint64_t stack = address_of(state, rule->stack);
    if (!unwind_state_read(state, address_of(state, rule->pc), &pc) ||
        (rule->is_stack_saved ? !unwind_state_read(state, stack, &stack)
                              : stack <= state->registers[REGISTER_STACK]))
        return STEP_FAILED;
    /* Some assembly without an entry pushes all the same, such as MinGW's stack probe. */
    if (rule->is_leaf && !address_space_find(space, pc))
        return unwind_guess_stub(space, state);

    uint64_t addresses[WINDOWS_SAVED_LIMIT];
    for (int i = 0; i < rule->saved_count; i++)
        addresses[i] = address_of(state, rule->saved_places[i]);
    for (int i = 0; i < rule->saved_count; i++)
        unwind_state_peek(state, addresses[i], &state->registers[rule->saved_registers[i]]);
    bool is_dispatcher = rule->is_stack_saved && !rule->is_interrupted;
    state->has_left_copy |= is_dispatcher && !state->interrupted.size_bytes;
    state->registers[REGISTER_PC] = pc;
    state->registers[REGISTER_STACK] = stack;
    return rule->is_interrupted ? STEP_INTERRUPTED : STEP_RETURNED;
}
