#include "symbols/redirects.h"

#include "protocol/probe_memory.h"

typedef struct Moved {
    AddressRange range;
    uint64_t original_address;
} Moved;

struct Redirects {
    AddressRange probe_code;
    uint64_t landing_origin;
    const uint64_t *return_addresses; /* NULL once retired */
    GArray *moved;
    bool is_sorted;
};

Redirects *redirects_new(AddressRange probe_code, uint64_t landing_origin,
                         const uint64_t *return_addresses)
{
    Redirects *redirects = g_rc_box_new(Redirects);
    *redirects = (Redirects){probe_code, landing_origin, return_addresses,
                             g_array_new(false, false, sizeof(Moved)), true};
    return redirects;
}

static void clear(void *redirects)
{
    g_array_unref(((Redirects *)redirects)->moved);
}

Redirects *redirects_ref(Redirects *redirects)
{
    return redirects ? g_rc_box_acquire(redirects) : NULL;
}

void redirects_unref(Redirects *redirects)
{
    if (redirects)
        g_rc_box_release_full(redirects, clear);
}

void redirects_retire(Redirects *redirects)
{
    redirects->return_addresses = NULL;
    redirects_unref(redirects);
}

void redirects_add(Redirects *redirects, AddressRange range, uint64_t original_address)
{
    g_array_append_vals(redirects->moved, &(Moved){range, original_address}, 1);
    redirects->is_sorted = false;
}

size_t redirects_count(const Redirects *redirects)
{
    return redirects ? redirects->moved->len : 0;
}

CodePlace redirects_follow(Redirects *redirects, uint64_t pc, bool is_return)
{
    if (!redirects || !redirects->return_addresses)
        return (CodePlace){pc, is_return, false};
    uint64_t landing =
        (redirects->landing_origin + PROBE_LANDING_BYTES - 1 - pc) / PROBE_LANDING_BYTES;
    if (landing >= PROBE_LANDING_FIRST && landing < PROBE_LANDING_LIMIT) {
        pc = __atomic_load_n(&redirects->return_addresses[landing], __ATOMIC_RELAXED);
        return (CodePlace){pc, true, false};
    }
    if (pc >= redirects->probe_code.start && pc < redirects->probe_code.end)
        return (CodePlace){pc, is_return, true};
    if (is_return)
        return (CodePlace){pc, true, false};
    if (!redirects->is_sorted)
        ranges_sort(redirects->moved);
    redirects->is_sorted = true;
    const Moved *moved = ranges_find(redirects->moved, pc);
    return (CodePlace){moved ? moved->original_address : pc, false, false};
}
