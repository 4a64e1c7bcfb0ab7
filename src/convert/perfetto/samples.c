#include "convert/perfetto/samples.h"

#include "base/each.h"

#define INTERN(packets, ...)                                                                       \
    PACKETS_WRITE(packets, .interned = MESSAGE(Interned, interned, __VA_ARGS__))

static uint64_t intern_module(Packets *packets, int64_t module_id)
{
    uint64_t id = declared_id(DECLARED_MODULE, module_id);
    if (packets_is_new(packets, id)) {
        /* Perfetto puts a slash before each part of a path. */
        char *path = packets_text(packets, capture_module(packets->capture, module_id)->path);
        INTERN(packets, .path = MESSAGE(Text, text, .id = id, .text = path + (*path == '/')),
               .mapping = MESSAGE(Mapping, mapping, .id = id, .path_id = id));
    }
    return id;
}

static uint64_t intern_function(Packets *packets, int64_t function_id)
{
    uint64_t id = declared_id(DECLARED_FUNCTION, function_id);
    if (packets_is_new(packets, id))
        INTERN(packets, .function_name = MESSAGE(
                            Text, text, .id = id,
                            .text = packets_text(
                                packets, capture_function(packets->capture, function_id)->name)));
    return id;
}

/* Each inlined call is a frame of its own, and so a named frame goes by its location. */
static uint64_t intern_frame(Packets *packets, const StackEntry *entry)
{
    int64_t function_id = entry->location->function_id;
    uint64_t id = declared_id(DECLARED_FRAME,
                              function_id ? entry->location->id * 2 : entry->frame->id * 2 + 1);
    if (packets_is_new(packets, id))
        INTERN(packets,
               .frame = MESSAGE(Frame, frame, .id = id, .has_name_id = function_id != 0,
                                .name_id = intern_function(packets, function_id),
                                .mapping_id = intern_module(packets, entry->frame->module_id),
                                .address = entry->frame->address));
    return id;
}

static uint64_t intern_stack(Packets *packets, int64_t stack_id, GArray *entries)
{
    uint64_t id = declared_id(DECLARED_STACK, stack_id);
    if (!stack_id || !packets_is_new(packets, id))
        return id;
    capture_expand_stack(packets->capture, stack_id, entries);
    g_autofree uint64_t *frame_ids = g_new(uint64_t, entries->len);
    size_t place = entries->len;
    FOR_EACH (const StackEntry, entry, entries)
        frame_ids[--place] = intern_frame(packets, entry);
    INTERN(packets, .stack = MESSAGE(Stack, stack, .id = id, .n_frame_ids = entries->len,
                                     .frame_ids = frame_ids));
    return id;
}

void perfetto_write_samples(Packets *packets)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(StackEntry));
    g_autoptr(Scan) scan = filter_scan(packets->filter, STREAM_SAMPLES);
    for (const SampleRow *sample; (sample = scan_next(scan));) {
        const ThreadRow *thread = capture_thread(packets->capture, sample->span.lane);
        PACKETS_WRITE(packets, .has_time_ns = true, .time_ns = sample->span.start_ns,
                      .sample =
                          MESSAGE(Sample, sample, .cpu = MAX(sample->cpu, 0),
                                  .pid = capture_process(packets->capture, thread->process_id)->pid,
                                  .tid = thread->tid, .has_stack_id = sample->stack_id != 0,
                                  .stack_id = intern_stack(packets, sample->stack_id, entries)));
    }
}
