#include "symbols/unwind/redirects.h"

#include <sys/uio.h>

#include "arch/snippets.h"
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
    pid_t pid; /* to ask in place of the table; or 0 */
};

Redirects *redirects_new(AddressRange probe_code, uint64_t landing_origin,
                         const uint64_t *return_addresses)
{
    Redirects *redirects = g_rc_box_new(Redirects);
    *redirects = (Redirects){probe_code,
                             landing_origin,
                             return_addresses,
                             g_array_new(false, false, sizeof(Moved)),
                             true,
                             0};
    return redirects;
}

Redirects *redirects_new_for_leftovers(AddressRange probe_code, pid_t pid)
{
    Redirects *redirects = redirects_new(probe_code, 0, NULL);
    redirects->pid = pid;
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

static bool peek(pid_t pid, uint64_t address, void *bytes, size_t size_bytes)
{
    return process_vm_readv(pid, &(struct iovec){bytes, size_bytes}, 1,
                            &(struct iovec){(void *)address, size_bytes}, 1, 0) > 0;
}

/* Takes the way of the landings' own unwind rules; see probe_stub.S. Returns `pc` if it
 * fails. */
static uint64_t follow_leftover(pid_t pid, uint64_t pc)
{
    Jump jump;
    if (!peek(pid, pc, &jump, sizeof jump) || jump.opcode != JUMP_OPCODE)
        return pc;
    uint32_t table_offset;
    uint64_t offset_address = pc + sizeof jump + jump.distance - sizeof table_offset;
    uint64_t entry_offset = jump.distance / PROBE_LANDING_BYTES * sizeof pc;
    if (peek(pid, offset_address, &table_offset, sizeof table_offset))
        peek(pid, offset_address + table_offset + entry_offset, &pc, sizeof pc);
    return pc;
}

CodePlace redirects_follow(Redirects *redirects, uint64_t pc, bool is_return)
{
    if (redirects && redirects->pid && is_return && range_holds(&redirects->probe_code, pc))
        pc = follow_leftover(redirects->pid, pc);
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
