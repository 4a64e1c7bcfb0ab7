/* What each hooked function's call means. A free is reported before the call and an allocation
 * after it, so that no other thread can get between with the same address. */
#include <linux/mman.h>

#include "target/allocations/report.h"
#include "target/common/system.h"

typedef struct Hooked {
    uint64_t (*body)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
    MemoryDetour detour;
} Hooked;

/* As allocations_entry.S pushes it. */
typedef struct Call {
    uint64_t arguments[6];
    uint64_t scratch[2], base, fp;
    const Hooked *hooked;
    uint64_t result;
    uint64_t return_address;
} Call;

#define RECENT_LIMIT 4
/* The room that a `new` may ask of malloc beyond its object's, for a header or for alignment. */
#define WRAPPING_BYTES 256

typedef struct Recent {
    uint64_t address;
    uint64_t size_bytes;
} Recent;

static THREAD_LOCAL struct {
    bool in_heap;         /* one function of the malloc family may call another */
    uint32_t block_count; /* that it has reported */
    Recent recent[RECENT_LIMIT];
} thread;

static inline uint64_t run(const Call *call)
{
    const uint64_t *given = call->arguments;
    return call->hooked->body(given[0], given[1], given[2], given[3], given[4], given[5]);
}

static inline uint64_t run_in_heap(const Call *call)
{
    thread.in_heap = true;
    uint64_t result = run(call);
    thread.in_heap = false;
    return result;
}

static inline void report(const Call *call, Allocation allocation)
{
    const uint64_t caller[] = {[FRAME_SP] = (uintptr_t)(call + 1),
                               [FRAME_FP] = call->fp,
                               [FRAME_BASE] = call->base,
                               [FRAME_PC] = call->return_address};
    report_allocation(&allocation, caller);
}

static inline void report_block(const Call *call, uint64_t address, uint64_t size_bytes)
{
    if (!address)
        return;
    thread.recent[thread.block_count++ % RECENT_LIMIT] = (Recent){address, size_bytes};
    report(call, (Allocation){MEMORY_HEAP, address, size_bytes, 0});
}

static inline void allocate(Call *call, uint64_t size_bytes)
{
    call->result = run_in_heap(call);
    report_block(call, call->result, size_bytes);
}

static void duplicate(Call *call)
{
    call->result = run_in_heap(call);
    const volatile char *text = (const char *)call->result;
    uint64_t length = 0;
    while (text && text[length])
        length++;
    report_block(call, call->result, length + 1);
}

static void resize(Call *call, uint64_t old, uint64_t count, uint64_t each_bytes)
{
    if (old)
        report_release(MEMORY_RESIZE, MEMORY_HEAP, old, 0);
    allocate(call, count * each_bytes);
    if (old && !call->result && count && each_bytes)
        report_release(MEMORY_RESIZE_FAILED, MEMORY_HEAP, old, 0);
}

/* It may throw, so it sets no flag. What it got from malloc has been reported already, and stands
 * for the object; unless that is a slab for many, which are then counted in its place. */
static void construct(Call *call, uint64_t size_bytes)
{
    uint32_t first = thread.block_count;
    call->result = run(call);
    for (uint32_t age = 1; age <= thread.block_count - first && age <= RECENT_LIMIT; age++) {
        const Recent *inner = &thread.recent[(thread.block_count - age) % RECENT_LIMIT];
        if (call->result - inner->address > inner->size_bytes)
            continue;
        if (inner->size_bytes <= 2 * size_bytes + WRAPPING_BYTES)
            return;
        report_release(MEMORY_FREE, MEMORY_HEAP, inner->address, 0);
        break;
    }
    report_block(call, call->result, size_bytes);
}

static inline void handle_heap(Call *call, MemoryHook hook)
{
    const uint64_t *given = call->arguments + call->hooked->detour.skipped_argument_count;
    switch (hook) {
    case HOOK_MALLOC:
        allocate(call, given[0]);
        break;
    case HOOK_CALLOC:
        allocate(call, given[0] * given[1]);
        break;
    case HOOK_MEMALIGN:
        allocate(call, given[1]);
        break;
    case HOOK_POSIX_MEMALIGN:
        call->result = run_in_heap(call);
        report_block(call, (int)call->result == 0 ? *(const uint64_t *)given[0] : 0, given[2]);
        break;
    case HOOK_REALLOC:
    case HOOK_REALLOCARRAY:
        resize(call, given[0], given[1], hook == HOOK_REALLOC ? 1 : given[2]);
        break;
    case HOOK_STRDUP:
        duplicate(call);
        break;
    case HOOK_NEW:
    case HOOK_NEW_ARRAY:
        construct(call, hook == HOOK_NEW ? given[0] : given[0] * given[1]);
        break;
    case HOOK_UNSEEN:
        report_unseen_call(call->hooked->detour.unseen_number);
        call->result = run(call);
        break;
    default:
        if (given[0])
            report_release(MEMORY_FREE, MEMORY_HEAP, given[0], 0);
        (void)(hook == HOOK_FREE ? run_in_heap(call) : run(call));
    }
}

static uint64_t whole_pages(uint64_t size_bytes)
{
    return (size_bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static void report_unmapping(uint64_t address, uint64_t size_bytes)
{
    report_release(MEMORY_UNMAP, MEMORY_VIRTUAL, address, size_bytes);
}

static void move_break(Call *call)
{
    uint64_t before = SYSTEM_CALL(brk, 0);
    call->result = run(call);
    uint64_t after = SYSTEM_CALL(brk, 0);
    if (after > before)
        report(call, (Allocation){MEMORY_VIRTUAL, before, after - before, 0});
    else if (after < before)
        report_unmapping(after, before - after);
}

static void handle_pages(Call *call, MemoryHook hook)
{
    const uint64_t *given = call->arguments;
    if (hook == HOOK_MUNMAP && given[0] % PAGE_BYTES == 0)
        report_unmapping(given[0], whole_pages(given[1]));
    call->result = run(call);
    if (hook == HOOK_MUNMAP || (int64_t)call->result == -1)
        return;
    if (hook == HOOK_MREMAP && !(given[3] & MREMAP_DONTUNMAP))
        report_unmapping(given[0], whole_pages(given[1]));
    report(call, (Allocation){MEMORY_VIRTUAL, call->result,
                              whole_pages(given[hook == HOOK_MREMAP ? 2 : 1]), 0});
}

static void handle_custom(Call *call, MemoryHook hook)
{
    const uint64_t *given = call->arguments;
    uint32_t allocator = MEMORY_FIRST_CUSTOM + (uint16_t)given[0];
    if (hook == HOOK_CUSTOM_ALLOCATED)
        report(call, (Allocation){allocator, given[1], given[2], given[3]});
    else
        report_release(MEMORY_FREE, allocator, given[1], 0);
    run(call);
}

void memory_handle(Call *call);
void memory_handle(Call *call)
{
    MemoryHook hook = call->hooked->detour.hook;
    if (hook <= HOOK_DELETE && thread.in_heap)
        call->result = run(call);
    else if (hook <= HOOK_DELETE)
        handle_heap(call, hook);
    else if (hook == HOOK_BRK)
        move_break(call);
    else if (hook < HOOK_BRK)
        handle_pages(call, hook);
    else
        handle_custom(call, hook);
}
