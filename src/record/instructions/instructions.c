/* The source of instruction traces. */
#include "arch/processor.h"
#include "builder/stacks.h"
#include "record/calls/hooks.h"
#include "record/instructions/agent.h"
#include "record/source.h"

typedef struct InstructionsSource {
    Session *session;
    MessageQueue *messages;
    /* Of the trace that has begun. */
    int64_t thread_id;
    int64_t process_id;
    pid_t pid;
    GArray *segments;
} InstructionsSource;

static void begin(InstructionsSource *source, const TraceMessage *message, int64_t known_until_ns)
{
    Registry *registry = source->session->builder->registry;
    int64_t time_ns = MIN(message->time_ns, known_until_ns);
    source->session->window_start_ns = message->time_ns;
    source->pid = message->pid;
    g_array_set_size(source->segments, 0);
    Process *process = registry_claim_process(source->session, message->pid, time_ns);
    if (!process)
        return;
    Thread *thread =
        registry_claim_thread(source->session, process, message->own_tid, time_ns, NULL);
    source->process_id = process->row.id;
    source->thread_id = thread->row.id;
    registry_release_thread(registry, thread, 0);
    process_unref(process);
}

static void store_segment(InstructionsSource *source, const TraceMessage *message)
{
    Session *session = source->session;
    SegmentRow segment = {.id = source->segments->len + 1, .first_seq = message->first_seq};
    size_t size_bytes;
    const uint8_t *bytes = g_bytes_get_data(message->bytes, &size_bytes);
    g_autofree Blob *blob = g_malloc(sizeof *blob + PIECE_BYTES);
    for (size_t at = 0; at < size_bytes; at += blob->size_bytes) {
        blob->size_bytes = MIN(size_bytes - at, PIECE_BYTES);
        memcpy(blob->bytes, bytes + at, blob->size_bytes);
        PieceRow piece = {writer_new_id(session->builder->writer, STREAM_PIECES),
                          session->window_start_ns, blob};
        writer_add(session->builder->writer, STREAM_PIECES, &piece);
        if (segment.piece_count++ == 0)
            segment.first_piece_id = piece.id;
    }
    g_array_append_val(source->segments, segment);
}

static void store_rows(Writer *writer, StreamKind kind, GArray *rows)
{
    for (guint i = 0; i < rows->len; i++)
        writer_add(writer, kind, rows->data + (size_t)i * g_array_get_element_size(rows));
}

static void store_code(InstructionsSource *source, const Archive *archive)
{
    Session *session = source->session;
    ProcessCode *process =
        process_code_new(session->builder->stacks, source->process_id, source->pid, NULL);
    g_autofree Blob *blob = g_malloc(sizeof *blob + sizeof(ArchivedCode));
    for (guint i = 0; i < archive->code->len; i++) {
        const ArchivedCode *code = &g_array_index(archive->code, ArchivedCode, i);
        const Binary *binary = code->origin->binary;
        const Region *region = &code->origin->region;
        uint64_t file_offset = code->address - region->range.start + region->file_offset;
        uint64_t address = binary ? binary_address_at(binary, file_offset) : code->address;
        blob->size_bytes = code->size_bytes;
        memcpy(blob->bytes, code->bytes, code->size_bytes);
        CodeRow row = {i + 1, (int64_t)code->address,
                       process_code_frame_id(process, binary, address), blob};
        writer_add(session->builder->writer, STREAM_CODE, &row);
    }
    process_code_free(process);
}

static void store_geometry(Writer *writer)
{
    static const char *const keys[] = CACHE_LEVEL_NAMES;
    for (int level = 0; level < CACHE_LEVEL_COUNT; level++) {
        CacheShape shape = processor_cache_shape(level);
        g_autofree char *key = g_strconcat("cache_", keys[level], NULL);
        if (shape.size > 0 && shape.way_count > 0)
            writer_add_metadata(writer, key, "%ld,%ld", shape.size, shape.way_count);
    }
}

static void keep(InstructionsSource *source, const TraceMessage *message)
{
    Session *session = source->session;
    const Archive *archive = message->archive;
    store_code(source, archive);
    store_rows(session->builder->writer, STREAM_OPERANDS, archive->operands);
    store_rows(session->builder->writer, STREAM_BLOCKS, archive->blocks);
    store_rows(session->builder->writer, STREAM_SEGMENTS, source->segments);
    store_rows(session->builder->writer, STREAM_DATA, archive->data);
    store_geometry(session->builder->writer);
    writer_add(session->builder->writer, STREAM_TRACES,
               &(TraceRow){1, source->thread_id, archive->instruction_count,
                           message->result.is_whole, message->result.ending,
                           session->options->function});
    if (!message->result.is_whole)
        builder_warn(session->builder, "The trace ends early, after %ld instructions: %s.",
                     archive->instruction_count, message->result.ending);
    if (message->was_stopped)
        builder_lose(session->builder, "instructions", source->thread_id, message->time_ns,
                     message->time_ns, 1);
    session->traced_count = archive->instruction_count;
    session->window_end_ns = message->time_ns;
}

static void read_messages(InstructionsSource *source, int64_t watermark_ns, bool is_last)
{
    for (TraceMessage *message;
         (message = message_queue_pop(source->messages, is_last ? INT64_MAX : watermark_ns));
         trace_message_free(message)) {
        if (message->kind == TRACE_BEGUN)
            begin(source, message, watermark_ns);
        else if (message->kind == TRACE_SEGMENT)
            store_segment(source, message);
        else if (message->kind == TRACE_KEPT)
            keep(source, message);
        else
            source->session->window_start_ns = 0;
    }
}

static bool drain(void *state, int64_t watermark_ns)
{
    read_messages(state, watermark_ns, false);
    return false;
}

static void stop(void *state, int64_t end_ns)
{
    InstructionsSource *source = state;
    read_messages(source, end_ns, true);
    g_array_unref(source->segments);
}

static bool prepare(const Session *session, GError **error)
{
    HooksAgent *hooks = hooks_agent_new(session->options, error);
    if (hooks)
        injector_add_agent(session->injector, instructions_agent_new(hooks));
    return hooks && hooks_check_title(hooks, session->injector, error);
}

static bool start(void *state, Session *session, GError **error G_GNUC_UNUSED)
{
    Agent *agent = injector_find_agent(session->injector, TRACER_LIBRARY_NAME);
    InstructionsSource *source = state;
    *source = (InstructionsSource){.session = session,
                                   .messages = ((InstructionsAgent *)agent)->messages,
                                   .segments = g_array_new(FALSE, FALSE, sizeof(SegmentRow))};
    return true;
}

static bool is_wanted(const Session *session)
{
    return session->options->type == CAPTURE_INSTRUCTIONS;
}

const Source instructions_source = {.state_bytes = sizeof(InstructionsSource),
                                    .is_wanted = is_wanted,
                                    .prepare = prepare,
                                    .start = start,
                                    .drain = drain,
                                    .stop = stop};
