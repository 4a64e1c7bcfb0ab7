#include "instrument/translate/logs.h"

#define WORD_SIZE sizeof(uint32_t)
#define RECORD_LIMIT_BYTES (WORD_SIZE + BLOCK_VALUE_LIMIT * sizeof(uint64_t))

/* A few records can follow the one that fills a log. */
#define ROOM_BYTES (TRACER_LOG_BYTES + TRACER_LOG_SLACK_BYTES - RECORD_LIMIT_BYTES)

static uint64_t start_in_title(const Logs *logs)
{
    return logs->cache->address + TRACER_LOG_OFFSET(logs->filling);
}

static uint8_t *log_bytes(const Logs *logs, int number)
{
    return (uint8_t *)logs->cache->shared + TRACER_LOG_OFFSET(number);
}

static size_t filled_bytes(const Logs *logs)
{
    uint64_t cursor = __atomic_load_n(&logs->cache->shared->slots.cursor, __ATOMIC_RELAXED);
    uint64_t size_bytes = cursor - start_in_title(logs);
    return MIN(size_bytes, ROOM_BYTES);
}

void logs_init(Logs *logs, CodeCache *cache, Archive *archive, int64_t instruction_limit)
{
    *logs = (Logs){.cache = cache, .archive = archive, .instruction_limit = instruction_limit};
    cache->shared->slots.cursor = start_in_title(logs);
}

void logs_append(Logs *logs, const Block *block, bool taken)
{
    TracerSlots *slots = &logs->cache->shared->slots;
    size_t size_bytes = filled_bytes(logs);
    size_t values_bytes = block->memory.value_count * sizeof(uint64_t);
    uint8_t *record = log_bytes(logs, logs->filling) + size_bytes;
    memcpy(record, &(uint32_t){block->number * 2 + taken}, WORD_SIZE);
    memcpy(record + WORD_SIZE, &slots->values[1], values_bytes);
    slots->cursor = start_in_title(logs) + size_bytes + WORD_SIZE + values_bytes;
}

bool logs_are_full(const Logs *logs)
{
    return filled_bytes(logs) >= TRACER_LOG_BYTES;
}

void logs_swap(Logs *logs)
{
    logs_archive(logs);
    logs->waiting_bytes = filled_bytes(logs);
    logs->filling = !logs->filling;
    logs->cache->shared->slots.cursor = start_in_title(logs);
}

static void archive_block(Archive *archive, Block *block)
{
    Translation *translation = block->translation;
    if (translation) {
        if (!translation->row.first_code_id)
            archive_add_code(archive, translation, block->origin);
        block->row.first_code_id = translation->row.first_code_id;
        block->row.first_operand_id = translation->row.first_operand_id;
    }
    block->memory.id = archive_add_block(archive, block->row);
}

void logs_archive(Logs *logs)
{
    if (!logs->waiting_bytes)
        return;
    Archive *archive = logs->archive;
    Block *const *blocks = (Block **)logs->cache->blocks->pdata;
    size_t block_count = logs->cache->blocks->len;
    int64_t left = logs->is_damaged ? 0 : logs->instruction_limit - archive->instruction_count;
    int64_t left_before = left;
    const uint8_t *at = log_bytes(logs, !logs->filling), *end = at + logs->waiting_bytes;
    while (at < end && left > 0) {
        uint32_t word;
        memcpy(&word, at, WORD_SIZE);
        if (G_UNLIKELY(word / 2 >= block_count)) {
            logs->is_damaged = true;
            break;
        }
        Block *block = blocks[word / 2];
        if (G_UNLIKELY(block->row.instruction_count > left))
            block = code_cache_part(logs->cache, block, left);
        if (G_UNLIKELY(!block->memory.id))
            archive_block(archive, block);
        left -= block->row.instruction_count;
        const uint8_t *values = at + WORD_SIZE;
        at = values + block->memory.value_count * sizeof(uint64_t);
        segment_writer_add(&archive->segment, &block->memory, word & 1, values);
    }
    archive->instruction_count += left_before - left;
    logs->waiting_bytes = 0;
    archive_end_segment(archive);
}
