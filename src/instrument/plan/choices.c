#include "instrument/plan/choices.h"

static int compare_with_address(const void *address, const void *choice)
{
    uint64_t wanted = *(const uint64_t *)address;
    uint64_t start = ((const HookChoice *)choice)->function->range.start;
    return (wanted > start) - (wanted < start);
}

/* The choice at `address`, if it is hooked in all the roles of `choice`; or NULL. */
static const HookChoice *find_cover(GArray *choices, const HookChoice *choice, uint64_t address)
{
    const HookChoice *cover = address ? bsearch(&address, choices->data, choices->len,
                                                sizeof *cover, compare_with_address)
                                      : NULL;
    return cover && !cover->function->skip_reason && !(choice->roles & ~cover->roles) ? cover
                                                                                      : NULL;
}

void choices_count_once(GArray *choices)
{
    g_autoptr(GArray) all = g_array_copy(choices);
    g_array_set_size(choices, 0);
    FOR_EACH (const HookChoice, choice, all) {
        if (!find_cover(all, choice, choice->function->forward_address))
            g_array_append_vals(choices, choice, 1);
    }
    FOR_EACH (HookChoice, part, choices) {
        const HookChoice *head = find_cover(choices, part, part->function->head_address);
        part->head = head ? head - (const HookChoice *)choices->data + 1 : 0;
    }
}
