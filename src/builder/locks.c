#include "builder/locks.h"

#include <inttypes.h>

#include "base/each.h"
#include "symbols/binary/address_space.h"
#include "symbols/binary/id_table.h"
#include "symbols/binary/symbol_search.h"
#include "symbols/names/demangle.h"

#define TABLE_BITS 22
#define LOCK_LIMIT 1000000
/* Conditions and the like leave the rest of the table to locks proper. */
#define UNHELD_LIMIT 100000
/* Further spans are drawn over each other in the lane's last row. */
#define SLOT_COUNT 8

typedef struct HookedProgram {
    pid_t pid;
    int64_t since_ns;
} HookedProgram;

struct Locks {
    Builder *builder;
    IdTable numbers; /* in `all`, from 1; by process image and address */
    GPtrArray *all;  /* of Lock */
    size_t unheld_count;
    GHashTable *searches; /* a SymbolSearch for each Binary */
    GMutex hooked_mutex;
    GArray *hooked; /* of HookedProgram, oldest first */
};

static void lock_free(void *lock)
{
    g_free(((Lock *)lock)->slot_ends_ns);
    g_free(lock);
}

Locks *locks_new(Builder *builder)
{
    Locks *locks = g_new(Locks, 1);
    *locks = (Locks){
        .builder = builder,
        .all = g_ptr_array_new_with_free_func(lock_free),
        .hooked = g_array_new(FALSE, FALSE, sizeof(HookedProgram)),
        .searches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbol_search_free)};
    id_table_init(&locks->numbers, TABLE_BITS);
    g_mutex_init(&locks->hooked_mutex);
    return locks;
}

void locks_free(Locks *locks)
{
    id_table_destroy(&locks->numbers);
    g_ptr_array_unref(locks->all);
    g_hash_table_unref(locks->searches);
    g_array_unref(locks->hooked);
    g_mutex_clear(&locks->hooked_mutex);
    g_free(locks);
}

void locks_note_hooks(Locks *locks, pid_t pid, int64_t time_ns)
{
    g_mutex_lock(&locks->hooked_mutex);
    g_array_append_val(locks->hooked, ((HookedProgram){pid, time_ns}));
    g_mutex_unlock(&locks->hooked_mutex);
}

bool locks_are_hooked(Locks *locks, const Process *process, int64_t time_ns)
{
    /* Polling dates an exec by when it was noticed, which may be after the hooks went in. */
    int64_t began_ns = process->polled ? 0 : MAX(process->row.start_ns, process->exec_ns);
    bool is_hooked = false;
    g_mutex_lock(&locks->hooked_mutex);
    FOR_EACH (const HookedProgram, program, locks->hooked)
        is_hooked |= program->pid == process->row.pid && program->since_ns >= began_ns &&
                     program->since_ns <= time_ns;
    g_mutex_unlock(&locks->hooked_mutex);
    return is_hooked;
}

/* Only code is mapped in an AddressSpace, and a binary's data follows its code. Sets `*address` to
 * the link-time one. */
static FoundSymbol find_symbol(Locks *locks, const Process *process, uint64_t *address)
{
    const ProcessCode *code = process->code ?: process->last_code;
    const GArray *mappings = code ? process_code_space(code)->mappings : NULL;
    const Mapping *nearest = NULL;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        if (mapping->range.start > *address)
            break;
        nearest = mapping->binary ? mapping : nearest;
    }
    if (!nearest)
        return (FoundSymbol){0};
    SymbolSearch *search = g_hash_table_lookup(locks->searches, nearest->binary);
    if (!search) {
        search = symbol_search_new(nearest->binary);
        g_hash_table_insert(locks->searches, (void *)nearest->binary, search);
    }
    uint64_t last = nearest->range.start + (nearest->range.end - nearest->range.start) / 2;
    *address += mapping_link_address(nearest, last) - last;
    return symbol_search_find(search, *address);
}

const char *locks_symbol_at(Locks *locks, const Process *process, uint64_t address)
{
    return find_symbol(locks, process, &address).name;
}

/* "g_world", or "g_pool+0x28" for a member or an element; NULL for a lock that is in no variable.
 */
static char *variable_at(Locks *locks, const Process *process, const Lock *lock)
{
    /* Versions of glibc differ by this much in how far a condition's futex lies from its start. */
    uint64_t doubt_bytes = lock->kind == LOCK_CONDITION ? 8 : 0;
    uint64_t address = lock->address + doubt_bytes;
    FoundSymbol found = find_symbol(locks, process, &address);
    if (!found.name)
        return NULL;
    FunctionName name = function_name_from_symbol(found.name);
    uint64_t offset = MAX(address - doubt_bytes, found.range.start) - found.range.start;
    char *text =
        offset ? g_strdup_printf("%s+%#" PRIx64, name.signature, offset) : g_strdup(name.signature);
    function_name_clear(&name);
    return text;
}

static uint64_t image_key(const Process *process)
{
    return (uint64_t)process->row.id << 44 ^ process->exec_ns;
}

Lock *locks_find(Locks *locks, const Process *process, uint64_t address)
{
    int64_t number = id_table_get(&locks->numbers, image_key(process), address);
    return number ? locks->all->pdata[number - 1] : NULL;
}

static void store_lock(Locks *locks, const Process *process, Lock *lock, int64_t stack_id)
{
    Writer *writer = locks->builder->writer;
    g_autofree char *variable = variable_at(locks, process, lock);
    lock->has_variable = variable != NULL;
    lock->epoch = stack_id ? writer_epoch(writer) : UINT32_MAX;
    writer_add(writer, STREAM_LOCKS,
               &(LockRow){lock->id, process->row.id, (int64_t)lock->address, lock->kind,
                          variable ?: "", stack_id});
}

bool locks_want_stack(const Locks *locks, const Lock *lock)
{
    return !lock->has_variable && lock->epoch != writer_epoch(locks->builder->writer);
}

static Lock *add_lock(Locks *locks, const Process *process, Lock lock)
{
    if (!lock_kind_is_held(lock.kind) && locks->unheld_count++ >= UNHELD_LIMIT)
        return NULL;
    if (locks->all->len >= LOCK_LIMIT) {
        builder_warn(locks->builder, "Locks after the first million are not told apart, and have "
                                     "no holds; record a shorter stretch.");
        return NULL;
    }
    lock.id = writer_new_id(locks->builder->writer, STREAM_LOCKS);
    g_ptr_array_add(locks->all, g_memdup2(&lock, sizeof lock));
    id_table_set(&locks->numbers, image_key(process), lock.address, locks->all->len);
    return locks->all->pdata[locks->all->len - 1];
}

Lock *locks_meet(Locks *locks, const Process *process, uint64_t address, LockKind kind,
                 int64_t stack_id, uint64_t maker)
{
    Lock *lock = locks_find(locks, process, address);
    bool is_new = !lock || lock->kind != kind || (maker && lock->maker && maker != lock->maker);
    if (is_new)
        lock = add_lock(locks, process, (Lock){.kind = kind, .address = address});
    if (!lock)
        return NULL;
    /* The kernel's report of a wait can come before the hook's of the init call. */
    bool learns_maker = maker && !lock->maker;
    if (is_new || (stack_id && (learns_maker || locks_want_stack(locks, lock))))
        store_lock(locks, process, lock, stack_id);
    lock->maker = maker ?: lock->maker;
    return lock;
}

/* Spans come in order of their ends, so the end of the latest says whether a row is free. */
static int64_t take_slot(Lock *lock, const Span *span, bool is_final)
{
    if (!lock->slot_ends_ns)
        lock->slot_ends_ns = g_new0(int64_t, SLOT_COUNT);
    int slot = 1;
    while (slot < SLOT_COUNT - 1 && lock->slot_ends_ns[slot] > span->start_ns)
        slot++;
    if (is_final)
        lock->slot_ends_ns[slot] = span_end_ns(span);
    return slot;
}

void locks_add_wait(Locks *locks, Lock *lock, LockWaitRow *wait, RowAdder *add)
{
    wait->span.lane = lock->id;
    wait->slot = take_slot(lock, &wait->span, add == writer_add);
    add(locks->builder->writer, STREAM_LOCK_WAITS, wait);
}

void locks_add_hold(Locks *locks, Lock *lock, LockHoldRow *hold, RowAdder *add)
{
    hold->span.lane = lock->id;
    bool overlaps = hold->span.start_ns < lock->released_ns[LOCK_SHARED];
    hold->slot = overlaps ? take_slot(lock, &hold->span, add == writer_add) : 0;
    add(locks->builder->writer, STREAM_LOCK_HOLDS, hold);
}
