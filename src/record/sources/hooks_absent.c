/* Stands in for the probe's reader, and so refuses every capture of hooked functions. */
#include "base/error.h"
#include "record/sources/hooks_read.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

bool hooks_counters_check(const RecordOptions *options, GError **error)
{
    return error_set(error, "this version cannot hook functions; take a timing capture");
}

HooksMemory *hooks_memory_new(const RecordOptions *options, pid_t pid, ProbeCaller *call,
                              void *context, GError **error)
{
    return (HooksMemory *)options;
}
void hooks_memory_free(HooksMemory *memory)
{
}
HooksReader *hooks_reader_new(Session *session, Process *process, HooksMemory *memory,
                              HookDescriber *describe, void *context)
{
    return NULL;
}
void hooks_reader_add_code(HooksReader *reader, uint64_t address, uint32_t size_bytes,
                           uint64_t original_address)
{
}
bool hooks_reader_drain(HooksReader *reader, int64_t watermark_ns)
{
    return false;
}
void hooks_reader_release(HooksReader *reader)
{
}
void hooks_reader_finish(HooksReader *reader, int64_t end_ns)
{
}
