#include "instrument/translate/code_cache.h"

#include <linux/rseq.h>
#include <unistd.h>

#include "arch/instruction.h"
#include "arch/snippets.h"
#include "base/duration.h"
#include "symbols/binary/elf_file.h"

/* Asking costs as much as translating several blocks, so those that may come next are done too. */
#define BLOCKS_AT_ONCE 12

#define ROOM_NEEDED_BYTES (2 * BLOCKS_AT_ONCE * TRANSLATION_LIMIT_BYTES)

#define KEY(address) GSIZE_TO_POINTER(address)

typedef struct OriginEntry {
    AddressRange range;
    CodeOrigin *origin;
} OriginEntry;

static void clear_origin_entry(void *entry)
{
    code_origin_release(((OriginEntry *)entry)->origin);
}

static void free_block(void *data)
{
    Block *block = data;
    if (block->whole == block && block->translation) {
        g_free(block->translation->operands);
        g_free(block->translation);
    }
    g_free(block);
}

static Block *add_block(CodeCache *cache, BlockRow row)
{
    Block *block = g_malloc0(sizeof *block + (row.value_count + 1) * sizeof(uint64_t));
    block->memory =
        (BlockMemory){.value_count = row.value_count, .values = (uint64_t *)(block + 1)};
    block->row = row;
    block->number = cache->blocks->len;
    block->whole = block;
    g_ptr_array_add(cache->blocks, block);
    return block;
}

static void set_chain(CodeCache *cache, size_t slot, uint32_t offset)
{
    cache->chains[slot] = offset;
    cache->shared->table[slot] = cache->address + offset;
}

void code_cache_empty(CodeCache *cache)
{
    g_ptr_array_set_size(cache->blocks, 0);
    g_ptr_array_set_size(cache->placed, 0);
    g_hash_table_remove_all(cache->by_address);
    g_hash_table_remove_all(cache->unlinked);
    g_array_set_size(cache->origins, 0);
    g_array_set_size(cache->forbidden, 0);
    g_array_set_size(cache->code.landmarks, 0);
    cache->code.offset = TRACER_CODE_OFFSET;
    translate_ask(&cache->code);
    for (size_t slot = 0; slot < TRACER_TABLE_SLOTS; slot++)
        set_chain(cache, slot, cache->code.ask_offset);
    cache->signal_mark =
        add_block(cache, (BlockRow){.value_count = 1, .exit = EXIT_SIGNAL, .stack_value = 1});
}

void code_cache_init(CodeCache *cache, Target *target, TracerMemory *shared, uint64_t address)
{
    *cache = (CodeCache){.target = target,
                         .shared = shared,
                         .address = address,
                         .code = {.memory = (uint8_t *)shared,
                                  .landmarks = g_array_new(FALSE, FALSE, sizeof(Landmark))},
                         .blocks = g_ptr_array_new_with_free_func(free_block),
                         .placed = g_ptr_array_new(),
                         .by_address = g_hash_table_new(NULL, NULL),
                         .unlinked =
                             g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free),
                         .origins = g_array_new(FALSE, FALSE, sizeof(OriginEntry)),
                         .forbidden = g_array_new(FALSE, FALSE, sizeof(AddressRange)),
                         .chains = g_new(uint32_t, TRACER_TABLE_SLOTS)};
    g_array_set_clear_func(cache->origins, clear_origin_entry);
    code_cache_empty(cache);
}

void code_cache_clear(CodeCache *cache)
{
    g_ptr_array_unref(cache->blocks);
    g_ptr_array_unref(cache->placed);
    g_hash_table_unref(cache->by_address);
    g_hash_table_unref(cache->unlinked);
    g_array_unref(cache->origins);
    g_array_unref(cache->forbidden);
    g_array_unref(cache->code.landmarks);
    g_free(cache->chains);
}

bool code_cache_is_full(const CodeCache *cache)
{
    return cache->code.offset > TRACER_MEMORY_BYTES - ROOM_NEEDED_BYTES;
}

bool code_cache_depends_on(const CodeCache *cache, AddressRange range)
{
    FOR_EACH (OriginEntry, entry, cache->origins) {
        const AddressRange *origin = &entry->range;
        if (origin->start < range.end && range.start < origin->end)
            return true;
    }
    return false;
}

/* The kernel restarts such a sequence by its address, so a copy of one would not be atomic. */
static void forbid_restartable_sequences(CodeCache *cache, const Library *library)
{
    g_autoptr(Elf) elf = library ? elf_file_read(library->binary->fd) : NULL;
    ElfSection section = {0};
    if (!elf || !elf_file_find_section(elf, "__rseq_cs", &section))
        return;
    struct rseq_cs sequence;
    for (uint64_t at = 0; at + sizeof sequence <= section.header.sh_size; at += sizeof sequence) {
        if (!target_read(cache->target, library->bias + section.header.sh_addr + at, &sequence,
                         sizeof sequence))
            return;
        AddressRange range = {sequence.start_ip, sequence.start_ip + sequence.post_commit_offset};
        g_array_append_val(cache->forbidden, range);
    }
}

static CodeOrigin *known_origin(const CodeCache *cache, uint64_t pc)
{
    const OriginEntry *entry = ranges_find(cache->origins, pc);
    return entry ? entry->origin : NULL;
}

static CodeOrigin *find_origin(CodeCache *cache, uint64_t pc)
{
    CodeOrigin *origin = known_origin(cache, pc);
    if (origin)
        return origin;
    target_refresh(cache->target);
    const Region *region = ranges_find(cache->target->regions, pc);
    if (!region || !region->is_code)
        return NULL;
    origin = g_rc_box_new(CodeOrigin);
    MappedFile file = {region->range, clock_now_ns(), region->inode, "", region->path};
    *origin = (CodeOrigin){
        *region, binary_set_open(cache->target->binaries, cache->target->live_tid, &file)};
    origin->region.path = g_strdup(region->path);

    /* The kernel may have merged it with mappings that are known. */
    OriginEntry entry = {region->range, origin};
    guint place = 0;
    for (guint i = 0; i < cache->origins->len; i++) {
        const AddressRange *other = &g_array_index(cache->origins, OriginEntry, i).range;
        place += other->start < pc;
        if (other->start < pc)
            entry.range.start = MAX(entry.range.start, other->end);
        else
            entry.range.end = MIN(entry.range.end, other->start);
    }
    g_array_insert_val(cache->origins, place, entry);
    forbid_restartable_sequences(cache, target_library_at(cache->target, pc));
    return origin;
}

/* How many bytes from `pc` on a block may have. */
static size_t allowed_bytes(const CodeCache *cache, const CodeOrigin *origin, uint64_t pc)
{
    uint64_t end = MIN(pc + BLOCK_LIMIT_BYTES, origin->region.range.end);
    const Region *next = ranges_find(cache->target->regions, end);
    if (next && next->is_code)
        end = pc + BLOCK_LIMIT_BYTES;
    FOR_EACH (const AddressRange, range, cache->forbidden) {
        if (range->end > pc)
            end = MIN(end, MAX(range->start, pc));
    }
    return end - pc;
}

static void link_edges(CodeCache *cache, const Translation *translation)
{
    g_autoptr(GSList) waiting = NULL;
    g_hash_table_steal_extended(cache->unlinked, KEY(translation->address), NULL,
                                (void **)&waiting);
    for (GSList *link = waiting; link; link = link->next)
        translate_link(&cache->code, GPOINTER_TO_UINT(link->data), translation->offset);

    for (int i = 0; i < translation->edge_count; i++) {
        const BlockEdge *edge = &translation->edges[i];
        const Block *to = g_hash_table_lookup(cache->by_address, KEY(edge->target));
        if (to) {
            translate_link(&cache->code, edge->jump_offset, to->translation->offset);
            continue;
        }
        GSList *others = NULL;
        g_hash_table_steal_extended(cache->unlinked, KEY(edge->target), NULL, (void **)&others);
        g_hash_table_insert(cache->unlinked, KEY(edge->target),
                            g_slist_prepend(others, GUINT_TO_POINTER(edge->jump_offset)));
    }
}

/* Generated code can be rewritten by any thread, at any time. */
static bool may_change(const Region *region)
{
    return region->is_writable || !region->is_private_code ||
           (!region->inode && !g_str_equal(region->path, VDSO_PATH));
}

/* How many of the bytes at `pc` come before a breakpoint that the file lacks. The kernel knows a
 * uprobe by its address, and would answer a copy of one with SIGTRAP. */
static size_t bytes_before_uprobe(const CodeOrigin *origin, uint64_t pc, const uint8_t *bytes,
                                  size_t size_bytes)
{
    const Region *region = &origin->region;
    if (g_str_has_prefix(region->path, "[uprobes"))
        return 0;
    Instruction instruction = {.flow = FLOW_NEXT};
    for (size_t at = 0; origin->binary && !instruction_ends_flow(&instruction) &&
                        instruction_decode(bytes + at, size_bytes - at, &instruction);
         at += instruction.size_bytes) {
        uint8_t original;
        if (bytes[at] == TRAP_OPCODE && region->inode &&
            (pread(origin->binary->fd, &original, 1,
                   (off_t)(pc + at - region->range.start + region->file_offset)) != 1 ||
             original != TRAP_OPCODE))
            return at;
    }
    return size_bytes;
}

static Block *translate(CodeCache *cache, CodeOrigin *origin, uint64_t pc, const char **reason)
{
    uint8_t bytes[BLOCK_LIMIT_BYTES];
    size_t size_bytes = allowed_bytes(cache, origin, pc);
    size_t read_bytes = target_read_some(cache->target, pc, bytes, size_bytes);
    TranslationRequest request = {.address = pc,
                                  .bytes = bytes,
                                  .size_bytes = bytes_before_uprobe(origin, pc, bytes, read_bytes),
                                  .number = cache->blocks->len,
                                  .may_change = may_change(&origin->region),
                                  .thread_pointer = cache->thread_pointer,
                                  .second_thread_pointer = cache->second_thread_pointer};
    uint32_t start_offset = cache->code.offset;
    Translation translation;
    *reason = !size_bytes   ? "it starts a restartable sequence"
              : !read_bytes ? "it cannot be read"
              : !request.size_bytes
                  ? "it has a uprobe, of another tool or of a Home that is connected"
                  : translate_block(&cache->code, &request, &translation);
    if (*reason)
        return NULL;
    Block *block = add_block(cache, translation.row);
    block->start_offset = start_offset;
    block->may_change = request.may_change;
    block->translation = g_memdup2(&translation, sizeof translation);
    block->origin = origin;
    g_ptr_array_add(cache->placed, block);
    g_hash_table_insert(cache->by_address, KEY(pc), block);
    link_edges(cache, &translation);
    return block;
}

static void add_entry(CodeCache *cache, Block *block)
{
    uint64_t address = block->translation->address;
    size_t slot = address % TRACER_TABLE_SLOTS;
    if (!block->has_entry)
        set_chain(cache, slot,
                  translate_entry(&cache->code, address, block->translation->offset,
                                  cache->chains[slot],
                                  address == cache->return_address ? cache->return_sp : 0));
    block->has_entry = true;
}

static uint64_t end_of_block(const Block *block)
{
    return block->translation->address + block->translation->starts[block->row.instruction_count];
}

static Block *translate_if_easy(CodeCache *cache, uint64_t pc)
{
    Block *block = g_hash_table_lookup(cache->by_address, KEY(pc));
    CodeOrigin *origin = known_origin(cache, pc);
    if (block || !origin || pc == cache->stop_address || may_change(&origin->region))
        return block;
    return translate(cache, origin, pc, &(const char *){NULL});
}

/* Breadth first, from the block that was placed last. */
static void translate_ahead(CodeCache *cache)
{
    guint first = cache->placed->len - 1;
    for (guint i = first; i < cache->placed->len && cache->placed->len - first < BLOCKS_AT_ONCE;
         i++) {
        const Block *block = cache->placed->pdata[i];
        for (int edge = 0; edge < block->translation->edge_count; edge++)
            translate_if_easy(cache, block->translation->edges[edge].target);
        Block *after_call =
            block->row.exit == EXIT_CALL ? translate_if_easy(cache, end_of_block(block)) : NULL;
        if (after_call)
            add_entry(cache, after_call);
    }
}

static bool has_changed(const CodeCache *cache, const Block *block)
{
    const Translation *translation = block->translation;
    uint8_t bytes[BLOCK_LIMIT_BYTES];
    size_t size_bytes = end_of_block(block) - translation->address;
    return block->may_change &&
           (!target_read(cache->target, translation->address, bytes, size_bytes) ||
            memcmp(bytes, translation->bytes, size_bytes) != 0);
}

uint64_t code_cache_enter(CodeCache *cache, uint64_t pc, bool is_indirect, const char **reason)
{
    Block *block = g_hash_table_lookup(cache->by_address, KEY(pc));
    if (!block || has_changed(cache, block)) {
        const Block *old = block;
        CodeOrigin *origin = find_origin(cache, pc);
        *reason = "there is no code there";
        if (!origin || !(block = translate(cache, origin, pc, reason)))
            return 0;
        if (old)
            translate_link(&cache->code, old->translation->offset, block->translation->offset);
        translate_ahead(cache);
    }
    if (is_indirect)
        add_entry(cache, block);
    return cache->address + block->translation->offset;
}

const Landmark *code_cache_locate(const CodeCache *cache, uint64_t pc, Block **block)
{
    uint64_t offset = pc - cache->address;
    if (offset < TRACER_CODE_OFFSET || offset >= cache->code.offset)
        return NULL;
    Block **placed = (Block **)cache->placed->pdata;
    size_t end = PARTITION_POINT(i, cache->placed->len, placed[i]->start_offset <= offset);
    *block = end ? placed[end - 1] : NULL;
    const Landmark *all = (const Landmark *)cache->code.landmarks->data;
    end = PARTITION_POINT(i, cache->code.landmarks->len, all[i].offset <= offset);
    return &all[end ? end - 1 : 0];
}

Block *code_cache_part(CodeCache *cache, Block *block, int64_t instruction_count)
{
    Block *whole = block->whole;
    if (whole->row.instruction_count == instruction_count)
        return whole;
    for (Block *part = whole->next_part; part; part = part->next_part)
        if (part->row.instruction_count == instruction_count)
            return part;
    BlockRow row = {.instruction_count = instruction_count, .value_count = whole->row.value_count};
    while (row.operand_count < whole->row.operand_count &&
           whole->translation->operands[row.operand_count].instruction < instruction_count)
        row.operand_count++;
    Block *part = add_block(cache, row);
    part->whole = whole;
    part->translation = whole->translation;
    part->origin = whole->origin;
    part->next_part = whole->next_part;
    whole->next_part = part;
    return part;
}
