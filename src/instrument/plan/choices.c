#include "instrument/plan/choices.h"

/* The choice at `address`, if it is hooked in all the roles of `choice`; or NULL. */
static const HookChoice *find_cover(GArray *choices, const HookChoice *choice, uint64_t address)
{
    const HookChoice *all = (const HookChoice *)choices->data;
    size_t at = address ? PARTITION_POINT(i, choices->len, all[i].function->range.start < address)
                        : choices->len;
    bool covers = at < choices->len && all[at].function->range.start == address &&
                  !all[at].function->skip_reason && !(choice->roles & ~all[at].roles);
    return covers ? &all[at] : NULL;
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
