#include "record/memory/blocks.h"

#include "base/duration.h"
#include "builder/gauge.h"
#include "store/streams/rows_memory.h"
#include "store/write/ring.h"

#define USE_STEP_NS MILLISECOND_NS

/* Among a block's flags, and never stored: it has been written as an unfinished row. */
#define BLOCK_NOTED (1U << 31)

/* With more new blocks than this share of the table's slots, a walk of the table is cheaper. */
#define SLOTS_FOR_EACH_LOOKUP 16

typedef struct BlockKey {
    uint64_t address;
    uint32_t allocator;
} BlockKey;

typedef struct Use {
    int64_t time_ns;
    uint64_t size_bytes;
} Use;

typedef struct Allocator {
    AllocatorRow row;
    Rate rate;
    Use now;
    Use peak;            /* of this step */
    int64_t step_end_ns; /* 0 if all has been written */
} Allocator;

struct Blocks {
    Builder *builder;
    MemoryStacks *stacks;
    BlockTable table;
    GTree *mappings;    /* the blocks of virtual memory, which never overlap; each is its own key */
    BlockKey *new_keys; /* of the table's blocks since the last notes, as many as fit */
    size_t new_count;
    size_t new_capacity;
    GPtrArray *used;
    Allocator *allocators[MEMORY_ALLOCATOR_LIMIT];
    OpenSpans open_spans;
};

static int compare_blocks(const void *first, const void *second, void *unused G_GNUC_UNUSED)
{
    const Block *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

static void write_open_spans(void *context, Writer *writer, int64_t end_ns);

Blocks *blocks_new(Builder *builder)
{
    Blocks *blocks = g_new0(Blocks, 1);
    blocks->builder = builder;
    blocks->table = block_table_new();
    blocks->mappings = g_tree_new_full(compare_blocks, NULL, g_free, NULL);
    blocks->used = g_ptr_array_new_with_free_func(g_free);
    blocks->open_spans = (OpenSpans){write_open_spans, blocks};
    g_queue_push_tail(&builder->span_providers, &blocks->open_spans);
    return blocks;
}

void blocks_use_stacks(Blocks *blocks, MemoryStacks *stacks)
{
    blocks->stacks = stacks;
}

static Allocator *add_allocator(Blocks *blocks, uint32_t number)
{
    Writer *writer = blocks->builder->writer;
    g_autofree char *custom = g_strdup_printf("custom %u", number - MEMORY_FIRST_CUSTOM);
    const char *name = number == MEMORY_HEAP      ? "heap"
                       : number == MEMORY_VIRTUAL ? "virtual"
                                                  : custom;
    Allocator *allocator = blocks->allocators[number] = g_new0(Allocator, 1);
    AllocatorRow *row = &allocator->row;
    *row = (AllocatorRow){.id = writer_new_id(writer, STREAM_ALLOCATORS),
                          .name = g_intern_string(name)};
    row->use_counter_id = gauge_new(writer, "%s: bytes in use", name);
    row->rate_counter_id = allocator->rate.gauge_id =
        gauge_new(writer, "%s: allocations a second", name);
    gauge_set(writer, row->use_counter_id, blocks->builder->start_ns, 0);
    gauge_set(writer, row->rate_counter_id, blocks->builder->start_ns, 0);
    writer_add(writer, STREAM_ALLOCATORS, row);
    g_ptr_array_add(blocks->used, allocator);
    return allocator;
}

static void end_step(Writer *writer, Allocator *allocator)
{
    int64_t gauge_id = allocator->row.use_counter_id;
    if (allocator->peak.time_ns != allocator->now.time_ns)
        gauge_set(writer, gauge_id, allocator->peak.time_ns, allocator->peak.size_bytes);
    gauge_set(writer, gauge_id, allocator->now.time_ns, allocator->now.size_bytes);
    allocator->step_end_ns = 0;
}

static inline void change_use(Blocks *blocks, Allocator *allocator, int64_t time_ns,
                              uint64_t added_bytes)
{
    if (allocator->step_end_ns && time_ns >= allocator->step_end_ns)
        end_step(blocks->builder->writer, allocator);
    allocator->now = (Use){time_ns, allocator->now.size_bytes + added_bytes};
    if (!allocator->step_end_ns || allocator->now.size_bytes > allocator->peak.size_bytes ||
        time_ns == allocator->peak.time_ns)
        allocator->peak = allocator->now;
    if (!allocator->step_end_ns)
        allocator->step_end_ns = time_ns + USE_STEP_NS;
}

static inline AllocationRow row_of(const Blocks *blocks, const Block *block, int64_t end_ns,
                                   uint32_t flags)
{
    return (AllocationRow){{block->thread_id, block->start_ns, end_ns - block->start_ns},
                           blocks->allocators[block->allocator]->row.id,
                           block->address,
                           block->size_bytes,
                           memory_stacks_store(blocks->stacks, block->stack),
                           (block->flags & ~BLOCK_NOTED) | flags,
                           block->metadata};
}

static inline void store_block(const Blocks *blocks, Writer *writer, const Block *block,
                               int64_t end_ns, uint32_t flags)
{
    AllocationRow row = row_of(blocks, block, end_ns, flags);
    writer_add(writer, STREAM_ALLOCATIONS, &row);
}

static void write_block(Blocks *blocks, const Block *block, int64_t end_ns, uint32_t flags)
{
    store_block(blocks, blocks->builder->writer, block, end_ns, flags);
    if (!(flags & ALLOCATION_NOT_FREED))
        change_use(blocks, blocks->allocators[block->allocator], end_ns, -block->size_bytes);
}

static void write_open_spans(void *context, Writer *writer, int64_t end_ns)
{
    const Blocks *blocks = context;
    for (size_t i = 0; i < blocks->table.slot_count; i++) {
        if (blocks->table.slots[i].start_ns)
            store_block(blocks, writer, &blocks->table.slots[i], end_ns, ALLOCATION_NOT_FREED);
    }
    for (GTreeNode *node = g_tree_node_first(blocks->mappings); node; node = g_tree_node_next(node))
        store_block(blocks, writer, g_tree_node_key(node), end_ns, ALLOCATION_NOT_FREED);
}

static void note_block(Blocks *blocks, Block *block)
{
    if (!block->start_ns || block->flags & BLOCK_NOTED)
        return;
    block->flags |= BLOCK_NOTED;
    AllocationRow row = row_of(blocks, block, block->start_ns, ALLOCATION_NOT_FREED);
    writer_add_unfinished(blocks->builder->writer, STREAM_ALLOCATIONS, &row);
}

void blocks_note_in_use(Blocks *blocks)
{
    const BlockTable *table = &blocks->table;
    if (blocks->new_count > blocks->new_capacity) {
        for (size_t i = 0; i < table->slot_count; i++)
            note_block(blocks, &table->slots[i]);
    } else {
        for (size_t i = 0; i < blocks->new_count; i++)
            note_block(blocks, block_table_slot(table, blocks->new_keys[i].allocator,
                                                blocks->new_keys[i].address));
    }
    for (GTreeNode *node = g_tree_node_first(blocks->mappings); node; node = g_tree_node_next(node))
        note_block(blocks, g_tree_node_key(node));
    blocks->new_count = 0;
    blocks->new_capacity = table->slot_count / SLOTS_FOR_EACH_LOOKUP;
    blocks->new_keys = g_renew(BlockKey, blocks->new_keys, blocks->new_capacity);
}

static void count_block(Blocks *blocks, const Block *block)
{
    Allocator *allocator = blocks->allocators[block->allocator];
    allocator = allocator ? allocator : add_allocator(blocks, block->allocator);
    change_use(blocks, allocator, block->start_ns, block->size_bytes);
    if (!(block->flags & ALLOCATION_REMAINDER))
        rate_add(blocks->builder->writer, &allocator->rate, block->start_ns, 1);
}

static void add_mapping(Blocks *blocks, const Block *block)
{
    Block *copy = g_memdup2(block, sizeof *block);
    g_tree_insert(blocks->mappings, copy, copy);
    count_block(blocks, block);
}

void blocks_add(Blocks *blocks, const Block *block)
{
    if (block->allocator == MEMORY_VIRTUAL) {
        if (block->address + block->size_bytes <= block->address)
            return;
        blocks_unmap(blocks, block->address, block->size_bytes, block->start_ns);
        add_mapping(blocks, block);
        return;
    }
    Block *slot = block_table_slot(&blocks->table, block->allocator, block->address);
    if (slot->start_ns)
        write_block(blocks, slot, block->start_ns, 0);
    block_table_put(&blocks->table, slot, block);
    if (blocks->new_count++ < blocks->new_capacity)
        blocks->new_keys[blocks->new_count - 1] = (BlockKey){block->address, block->allocator};
    count_block(blocks, block);
}

void blocks_expect(const Blocks *blocks, uint32_t allocator, uint64_t address)
{
    const Block *home = &blocks->table.slots[block_table_home(&blocks->table, allocator, address)];
    __builtin_prefetch(home);
    __builtin_prefetch(&home[1].start_ns);
}

void blocks_end(Blocks *blocks, uint32_t allocator, uint64_t address, int64_t time_ns, Block *ended)
{
    Block *slot = block_table_slot(&blocks->table, allocator, address);
    if (ended) {
        *ended = *slot;
        ended->flags &= ~BLOCK_NOTED;
    }
    if (!slot->start_ns)
        return;
    write_block(blocks, slot, time_ns, 0);
    block_table_remove(&blocks->table, slot);
}

/* The last mapping that overlaps the range; or NULL. */
static const Block *find_mapping(const Blocks *blocks, uint64_t address, uint64_t end)
{
    GTreeNode *after = g_tree_lower_bound(blocks->mappings, &(Block){.address = end});
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(blocks->mappings);
    const Block *block = node ? g_tree_node_key(node) : NULL;
    return block && block->address + block->size_bytes > address && end > address ? block : NULL;
}

static void keep_part(Blocks *blocks, Block block, uint64_t address, uint64_t end, int64_t time_ns)
{
    block.address = address;
    block.size_bytes = end - address;
    block.start_ns = time_ns;
    block.flags = ALLOCATION_REMAINDER;
    if (end > address)
        add_mapping(blocks, &block);
}

void blocks_unmap(Blocks *blocks, uint64_t address, uint64_t size_bytes, int64_t time_ns)
{
    uint64_t end = address + size_bytes;
    for (const Block *found; (found = find_mapping(blocks, address, end));) {
        Block block = *found;
        g_tree_remove(blocks->mappings, found);
        write_block(blocks, &block, time_ns, 0);
        keep_part(blocks, block, block.address, address, time_ns);
        keep_part(blocks, block, end, block.address + block.size_bytes, time_ns);
    }
}

void blocks_drain(Blocks *blocks, int64_t time_ns)
{
    FOR_EACH_POINTER (Allocator, allocator, blocks->used) {
        if (allocator->step_end_ns && time_ns >= allocator->step_end_ns)
            end_step(blocks->builder->writer, allocator);
        rate_add(blocks->builder->writer, &allocator->rate, time_ns, 0);
    }
}

void blocks_end_all(Blocks *blocks, int64_t time_ns, uint32_t flags)
{
    for (size_t i = 0; i < blocks->table.slot_count; i++) {
        if (blocks->table.slots[i].start_ns)
            write_block(blocks, &blocks->table.slots[i], time_ns, flags);
    }
    for (GTreeNode *node = g_tree_node_first(blocks->mappings); node; node = g_tree_node_next(node))
        write_block(blocks, g_tree_node_key(node), time_ns, flags);
    g_free(blocks->table.slots);
    blocks->table = block_table_new();
    g_tree_remove_all(blocks->mappings);
}

void blocks_finish(Blocks *blocks, int64_t end_ns)
{
    blocks_drain(blocks, end_ns);
    FOR_EACH_POINTER (Allocator, allocator, blocks->used) {
        if (allocator->step_end_ns)
            end_step(blocks->builder->writer, allocator);
        rate_finish(blocks->builder->writer, &allocator->rate);
    }
    g_free(blocks->table.slots);
    g_free(blocks->new_keys);
    g_queue_remove(&blocks->builder->span_providers, &blocks->open_spans);
    g_tree_unref(blocks->mappings);
    g_ptr_array_unref(blocks->used);
    g_free(blocks);
}
