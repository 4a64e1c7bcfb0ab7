#include "record/memory/stacks.h"

#include "builder/stacks.h"
#include "symbols/binary/id_table.h"

#define STACK_LIMIT_BITS 26
#define FRAME_LIMIT (1 << 28)
#define ADDRESS_CACHE_BITS 20

typedef struct KeptStack {
    int64_t id;
    uint32_t epoch; /* in which it has that id */
    uint32_t first_frame;
    uint32_t depth;
    bool complete;
    bool is_tickscopes;
} KeptStack;

struct MemoryStacks {
    Builder *builder;
    ProcessCode *code; /* it has no mappings: the libraries say where each address lies */
    GArray *libraries;
    AddressRange own_work; /* the Vulkan layer is never unloaded */
    IdTable frame_ids;     /* by address and generation; -1 for one in no library */
    IdTable numbers;       /* by hash */
    GArray *kept;
    GArray *frames; /* ids, innermost first */
};

MemoryStacks *memory_stacks_new(Builder *builder)
{
    MemoryStacks *stacks = g_new(MemoryStacks, 1);
    *stacks = (MemoryStacks){.builder = builder,
                             .code = process_code_new(builder->stacks, 0, 0, NULL),
                             .libraries = g_array_new(FALSE, FALSE, sizeof(MemoryLibrary)),
                             .kept = g_array_new(FALSE, TRUE, sizeof(KeptStack)),
                             .frames = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_array_set_size(stacks->kept, 1);
    id_table_init(&stacks->frame_ids, ADDRESS_CACHE_BITS);
    id_table_init(&stacks->numbers, STACK_LIMIT_BITS);
    return stacks;
}

void memory_stacks_free(MemoryStacks *stacks)
{
    process_code_free(stacks->code);
    g_array_unref(stacks->libraries);
    id_table_destroy(&stacks->frame_ids);
    id_table_destroy(&stacks->numbers);
    g_array_unref(stacks->kept);
    g_array_unref(stacks->frames);
    g_free(stacks);
}

void memory_stacks_add_library(MemoryStacks *stacks, const MemoryLibrary *library)
{
    g_array_append_vals(stacks->libraries, library, 1);
    if (library->own_work.end)
        stacks->own_work = library->own_work;
}

/* The newest that was there by then; or else the next, which ran before it was met. */
static const MemoryLibrary *find_library(const MemoryStacks *stacks, uint64_t address,
                                         uint64_t generation)
{
    const MemoryLibrary *found = NULL;
    for (guint i = stacks->libraries->len;
         i-- > 0 && !(found && found->generation <= generation);) {
        const MemoryLibrary *library = &g_array_index(stacks->libraries, MemoryLibrary, i);
        if (address >= library->code.start && address < library->code.end)
            found = library;
    }
    return found;
}

/* Tickscope's own frames are in no library, and so are left out. */
static int64_t frame_id(MemoryStacks *stacks, uint64_t address, uint64_t generation)
{
    int64_t id = id_table_get(&stacks->frame_ids, address, generation);
    if (id)
        return id;
    const MemoryLibrary *library = find_library(stacks, address, generation);
    id = library ? process_code_frame_id(stacks->code, library->binary, address - library->bias)
                 : -1;
    id_table_set(&stacks->frame_ids, address, generation, id);
    return id;
}

static bool is_entry_code(const MemoryStacks *stacks, uint64_t address, uint64_t generation)
{
    const MemoryLibrary *library = find_library(stacks, address, generation);
    return library && address - library->bias - library->binary->entry_address < ENTRY_CODE_BYTES;
}

/* It is, if the innermost caller outside libc and the loader is Tickscope's; or if the stack passes
 * through the Vulkan layer's own work. */
static bool is_tickscopes(const MemoryStacks *stacks, const uint64_t *address, const uint64_t *end,
                          uint64_t generation)
{
    for (; address < end; address++) {
        const MemoryLibrary *library = find_library(stacks, *address - 1, generation);
        if (library && library->role == LIBRARY_OF_TICKSCOPE)
            return true;
        if (!library || library->role != LIBRARY_OF_SYSTEM)
            break;
    }
    for (; address < end; address++) {
        if (*address > stacks->own_work.start && *address <= stacks->own_work.end)
            return true;
    }
    return false;
}

void memory_stacks_define(MemoryStacks *stacks, const uint64_t *words, size_t word_count)
{
    uint64_t hash = words[0], generation = words[1];
    const uint64_t *end = words + word_count - 1;
    if (memory_stacks_find(stacks, hash) || !id_table_has_room(&stacks->numbers, 1) ||
        stacks->frames->len > FRAME_LIMIT)
        return;
    KeptStack kept = {.first_frame = stacks->frames->len,
                      .complete =
                          *end == STACK_COMPLETE || is_entry_code(stacks, end[-1], generation),
                      .is_tickscopes = is_tickscopes(stacks, words + 2, end, generation)};
    for (const uint64_t *address = words + 2; address < end; address++) {
        int64_t id = frame_id(stacks, *address - 1, generation);
        if (id > 0)
            g_array_append_vals(stacks->frames, &(uint32_t){id}, 1);
    }
    kept.depth = stacks->frames->len - kept.first_frame;
    id_table_set(&stacks->numbers, hash, 0, stacks->kept->len);
    g_array_append_val(stacks->kept, kept);
}

uint32_t memory_stacks_find(const MemoryStacks *stacks, uint64_t hash)
{
    return id_table_get(&stacks->numbers, hash, 0);
}

bool memory_stacks_is_tickscopes(const MemoryStacks *stacks, uint32_t number)
{
    return g_array_index(stacks->kept, KeptStack, number).is_tickscopes;
}

int64_t memory_stacks_store(MemoryStacks *stacks, uint32_t number)
{
    Builder *builder = stacks->builder;
    KeptStack *kept = &g_array_index(stacks->kept, KeptStack, number);
    if (kept->depth > 0 && (!kept->id || kept->epoch != writer_epoch(builder->writer))) {
        kept->id = stacks_store_frames(builder->stacks,
                                       &g_array_index(stacks->frames, uint32_t, kept->first_frame),
                                       kept->depth, kept->complete);
        kept->epoch = writer_epoch(builder->writer);
    }
    return kept->id;
}
