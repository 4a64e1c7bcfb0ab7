#include "record/file_io/rings.h"

#include <inttypes.h>

#include "builder/gauge.h"

/* By IORING_OP_*, whose numbers never change. */
#define NAME(name) "io_uring " #name
static const char *const call_names[] = {NAME(nop),
                                         NAME(readv),
                                         NAME(writev),
                                         NAME(fsync),
                                         NAME(read_fixed),
                                         NAME(write_fixed),
                                         NAME(poll_add),
                                         NAME(poll_remove),
                                         NAME(sync_file_range),
                                         NAME(sendmsg),
                                         NAME(recvmsg),
                                         NAME(timeout),
                                         NAME(timeout_remove),
                                         NAME(accept),
                                         NAME(async_cancel),
                                         NAME(link_timeout),
                                         NAME(connect),
                                         NAME(fallocate),
                                         NAME(openat),
                                         NAME(close),
                                         NAME(files_update),
                                         NAME(statx),
                                         NAME(read),
                                         NAME(write),
                                         NAME(fadvise),
                                         NAME(madvise),
                                         NAME(send),
                                         NAME(recv),
                                         NAME(openat2),
                                         NAME(epoll_ctl),
                                         NAME(splice),
                                         NAME(provide_buffers),
                                         NAME(remove_buffers),
                                         NAME(tee),
                                         NAME(shutdown),
                                         NAME(renameat),
                                         NAME(unlinkat),
                                         NAME(mkdirat),
                                         NAME(symlinkat),
                                         NAME(linkat),
                                         NAME(msg_ring),
                                         NAME(fsetxattr),
                                         NAME(setxattr),
                                         NAME(fgetxattr),
                                         NAME(getxattr),
                                         NAME(socket),
                                         NAME(uring_cmd),
                                         NAME(send_zc),
                                         NAME(sendmsg_zc),
                                         NAME(read_multishot),
                                         NAME(waitid),
                                         NAME(futex_wait),
                                         NAME(futex_wake),
                                         NAME(futex_waitv),
                                         NAME(fixed_fd_install),
                                         NAME(ftruncate),
                                         NAME(bind),
                                         NAME(listen),
                                         NAME(recv_zc),
                                         NAME(epoll_wait),
                                         NAME(readv_fixed),
                                         NAME(writev_fixed),
                                         NAME(pipe),
                                         NAME(nop128),
                                         NAME(uring_cmd128)};

typedef struct Ring {
    RingRow row;
    Process *owner;
    GHashTable *in_flight; /* Request, by the kernel's key */
    GArray *taken_slots;   /* words of bits */
    bool is_in_chain;      /* the next request is linked to the last */
    GHashTable *openings;  /* of that chain, by their places among the registered files */
} Ring;

/* A file that a chain opens, and that is not there yet when the rest of the chain is submitted.
 * Counted with g_rc_box_acquire. */
typedef struct Opening {
    uint64_t path_key; /* once a completion has shown it */
} Opening;

/* Counted with g_rc_box_acquire. */
typedef struct Batch {
    int64_t id;
    int64_t size;
    int64_t stack_id;
    bool has_slept;
    /* The latest request, which is charged with what the thread asks of drives until the next. */
    struct Request *latest;
    uint32_t disk_bytes;
} Batch;

typedef struct Request {
    FileIoRow row;
    uint64_t user_data;
    bool is_about_file;
    bool is_measured; /* what is asked of drives as it is issued is charged to it */
    Opening *opening; /* NULL unless its chain opens its file */
    Batch *batch;     /* NULL if a kernel thread polls the ring */
} Request;

struct Rings {
    Builder *builder;
    FilePaths *paths;
    GHashTable *by_serial;
    GHashTable *batches; /* those under way, by thread id */
    int64_t batch_count;
    LossRow *lost_offsets;
    LossRow *lost_disk_bytes;
};

Rings *rings_new(Builder *builder, FilePaths *paths, LossRow *lost_offsets,
                 LossRow *lost_disk_bytes)
{
    Rings *rings = g_new(Rings, 1);
    *rings = (Rings){builder,
                     paths,
                     g_hash_table_new(NULL, NULL),
                     g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release),
                     0,
                     lost_offsets,
                     lost_disk_bytes};
    return rings;
}

static Batch *batch_of(const Rings *rings, const Thread *thread)
{
    return thread ? g_hash_table_lookup(rings->batches, GSIZE_TO_POINTER(thread->row.id)) : NULL;
}

static void charge_latest(Batch *batch, uint32_t disk_bytes)
{
    if (batch->latest)
        batch->latest->row.disk_bytes += (uint32_t)(disk_bytes - batch->disk_bytes);
    batch->latest = NULL;
    batch->disk_bytes = disk_bytes;
}

void rings_begin_batch(Rings *rings, const Thread *thread, int64_t stack_id)
{
    Batch *batch = g_rc_box_new0(Batch);
    *batch = (Batch){.id = ++rings->batch_count, .stack_id = stack_id};
    g_hash_table_insert(rings->batches, GSIZE_TO_POINTER(thread->row.id), batch);
}

void rings_end_batch(Rings *rings, const Thread *thread, uint32_t disk_bytes)
{
    Batch *batch = batch_of(rings, thread);
    if (!batch)
        return;
    charge_latest(batch, disk_bytes);
    g_hash_table_remove(rings->batches, GSIZE_TO_POINTER(thread->row.id));
}

static Ring *add_ring(Rings *rings, const Thread *thread, const struct KernelRequest *request)
{
    Writer *writer = rings->builder->writer;
    Ring *ring = g_new(Ring, 1);
    int64_t id = writer_new_id(writer, STREAM_RINGS);
    *ring = (Ring){{id, thread->row.process_id, request->ring_entries,
                    gauge_new(writer, "Ring %" PRId64 " queue depth", id)},
                   g_rc_box_acquire(thread->process),
                   g_hash_table_new(NULL, NULL),
                   g_array_new(FALSE, TRUE, sizeof(uint64_t)),
                   false,
                   g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release)};
    writer_add(writer, STREAM_RINGS, &ring->row);
    g_hash_table_insert(rings->by_serial, GUINT_TO_POINTER(request->ring), ring);
    return ring;
}

static int64_t take_slot(Ring *ring)
{
    GArray *words = ring->taken_slots;
    guint word = 0;
    while (word < words->len && g_array_index(words, uint64_t, word) == UINT64_MAX)
        word++;
    if (word == words->len)
        g_array_set_size(words, word + 1);
    int bit = __builtin_ctzll(~g_array_index(words, uint64_t, word));
    g_array_index(words, uint64_t, word) |= UINT64_C(1) << bit;
    return (int64_t)word * 64 + bit;
}

static void write_request(Writer *writer, const Request *request, int64_t end_ns)
{
    FileIoRow row = request->row;
    row.span.duration_ns = end_ns - row.span.start_ns;
    row.op = request->is_about_file ? row.op : FILE_OP_OTHER;
    if (row.op != FILE_OP_READ)
        row.flags &= ~(FILE_IO_FROM_CACHE | FILE_IO_FROM_DISK);
    else if (row.disk_bytes || row.flags & FILE_IO_FROM_DISK)
        row.flags = (row.flags & ~FILE_IO_FROM_CACHE) | FILE_IO_FROM_DISK;
    row.batch_size = request->batch ? request->batch->size : row.batch_size;
    writer_add(writer, STREAM_RING_REQUESTS, &row);
    row.span.lane = row.thread_id;
    if (request->is_about_file)
        writer_add(writer, STREAM_FILE_IO, &row);
}

static void end_request(Rings *rings, Ring *ring, void *key, int64_t time_ns)
{
    Writer *writer = rings->builder->writer;
    Request *request = NULL;
    if (!g_hash_table_steal_extended(ring->in_flight, key, NULL, (void **)&request))
        return;
    write_request(writer, request, time_ns);
    if (request->batch) {
        if (request->batch->latest == request)
            request->batch->latest = NULL;
        g_rc_box_release(request->batch);
    }

    g_clear_pointer(&request->opening, g_rc_box_release);

    FileIoRow *row = &request->row;
    bool moves = row->op == FILE_OP_READ || row->op == FILE_OP_WRITE;
    if (request->is_about_file && moves && row->offset < 0 && row->result >= 0)
        tally_loss(rings->lost_offsets, time_ns);
    bool is_cached = (row->flags & (FILE_IO_FROM_CACHE | FILE_IO_FROM_DISK)) == FILE_IO_FROM_CACHE;
    if (request->is_about_file && row->op == FILE_OP_READ && row->result >= 0 &&
        !request->is_measured && !row->disk_bytes && !is_cached)
        tally_loss(rings->lost_disk_bytes, time_ns);
    g_array_index(ring->taken_slots, uint64_t, row->slot / 64) &= ~(UINT64_C(1) << row->slot % 64);
    gauge_set(writer, ring->row.depth_counter_id, time_ns, g_hash_table_size(ring->in_flight));
    file_paths_release(row);
    g_free(request);
}

/* Returns the opening that the request makes or depends on, or NULL. */
static Opening *follow_chain(Ring *ring, const struct KernelRequest *sent)
{
    void *place = GUINT_TO_POINTER(sent->place);
    ring->is_in_chain = sent->record.detail & KERNEL_REQUEST_LINKS;
    if (ring->is_in_chain && place && sent->access.op == KERNEL_OP_OPEN)
        g_hash_table_insert(ring->openings, place, g_rc_box_new0(Opening));
    bool shares = ring->is_in_chain || sent->access.op != KERNEL_OP_OPEN;
    Opening *opening = shares ? g_hash_table_lookup(ring->openings, place) : NULL;
    opening = opening ? g_rc_box_acquire(opening) : NULL;
    if (!ring->is_in_chain)
        g_hash_table_remove_all(ring->openings);
    return opening;
}

void rings_submit(Rings *rings, const Thread *thread, const struct KernelRequest *sent)
{
    int64_t time_ns = sent->record.time_ns;
    void *key = GSIZE_TO_POINTER(sent->request);
    Ring *ring = g_hash_table_lookup(rings->by_serial, GUINT_TO_POINTER(sent->ring));
    ring = ring ? ring : add_ring(rings, thread, sent);
    end_request(rings, ring, key, time_ns);

    Request *request = g_new0(Request, 1);
    g_hash_table_insert(ring->in_flight, key, request);
    request->user_data = sent->user_data;
    bool is_linked = ring->is_in_chain;
    request->opening = follow_chain(ring, sent);
    uint64_t path_key = request->opening ? 0 : sent->access.path_key;
    request->is_about_file = path_key || sent->access.op == KERNEL_OP_OPEN;
    request->row = (FileIoRow){
        .span = {ring->row.id, time_ns, 0},
        .op = sent->access.op,
        .offset = sent->access.offset,
        .size_bytes = sent->access.size_bytes,
        .flags = FILE_IO_NO_RESULT | (path_key && sent->access.is_direct ? FILE_IO_FROM_DISK : 0) |
                 (sent->record.detail & KERNEL_REQUEST_REGISTERED ? FILE_IO_REGISTERED : 0),
        .thread_id = thread->row.id,
        .ring_id = ring->row.id,
        .slot = take_slot(ring),
        .queue_depth = g_hash_table_size(ring->in_flight),
        .call = sent->opcode < G_N_ELEMENTS(call_names) ? call_names[sent->opcode] : "io_uring"};
    file_paths_name(rings->paths, path_key, &request->row);
    gauge_set(rings->builder->writer, ring->row.depth_counter_id, time_ns,
              request->row.queue_depth);

    Batch *batch = batch_of(rings, thread);
    if (batch && !is_linked) { /* only the head of a chain is issued at once */
        charge_latest(batch, sent->disk_bytes);
        batch->latest = request;
        request->is_measured = true;
    }
    if (batch) {
        batch->size++;
        request->batch = g_rc_box_acquire(batch);
        request->row.batch_id = batch->id;
        request->row.stack_id = batch->stack_id;
    }
    if (sent->record.detail & KERNEL_REQUEST_SILENT)
        end_request(rings, ring, key, time_ns);
}

static void *oldest_with_user_data(const Ring *ring, uint64_t user_data)
{
    void *oldest = NULL;
    int64_t oldest_ns = INT64_MAX;
    FOR_EACH_ENTRY (key, value, ring->in_flight) {
        const Request *request = value;
        if (request->user_data == user_data && request->row.span.start_ns < oldest_ns) {
            oldest = key;
            oldest_ns = request->row.span.start_ns;
        }
    }
    return oldest;
}

void rings_complete(Rings *rings, const Thread *thread, const struct KernelRequest *sent)
{
    Ring *ring = g_hash_table_lookup(rings->by_serial, GUINT_TO_POINTER(sent->ring));
    if (!ring)
        return;
    void *key = sent->request ? GSIZE_TO_POINTER(sent->request)
                              : oldest_with_user_data(ring, sent->user_data);
    Request *request = g_hash_table_lookup(ring->in_flight, key);
    if (!request)
        return;
    FileIoRow *row = &request->row;
    Batch *batch = batch_of(rings, thread);
    if (batch)
        charge_latest(batch, sent->disk_bytes);
    if (batch && batch == request->batch && !batch->has_slept)
        row->flags |= FILE_IO_FROM_CACHE;
    uint64_t path_key = sent->access.path_key;
    if (request->opening && path_key)
        request->opening->path_key = path_key;
    else if (request->opening)
        path_key = request->opening->path_key;
    if (path_key)
        file_paths_name(rings->paths, path_key, row);
    if (path_key || (row->op == FILE_OP_OPEN && sent->request && sent->result >= 0))
        request->is_about_file = path_key;
    if (row->offset < 0 || sent->record.detail & KERNEL_REQUEST_APPENDED)
        row->offset = sent->access.offset;
    row->flags |= sent->access.is_direct ? FILE_IO_FROM_DISK : 0;
    row->result = sent->result;
    row->flags &= ~FILE_IO_NO_RESULT;
    end_request(rings, ring, key, sent->record.time_ns);
}

void rings_charge(Rings *rings, const struct KernelRequest *sent)
{
    const Ring *ring = g_hash_table_lookup(rings->by_serial, GUINT_TO_POINTER(sent->ring));
    Request *request =
        ring ? g_hash_table_lookup(ring->in_flight, GSIZE_TO_POINTER(sent->request)) : NULL;
    if (request)
        request->row.disk_bytes += sent->disk_bytes;
}

void rings_note_sleep(Rings *rings, const Thread *thread)
{
    Batch *batch = batch_of(rings, thread);
    if (batch)
        batch->has_slept = true;
}

/* A request ends with its process at the latest. */
static int64_t last_time_ns(const Ring *ring, int64_t end_ns)
{
    return ring->owner->row.end_ns ? ring->owner->row.end_ns : end_ns;
}

void rings_write_open_spans(const Rings *rings, Writer *writer, int64_t end_ns)
{
    FOR_EACH_VALUE (const Ring, ring, rings->by_serial) {
        FOR_EACH_VALUE (Request, request, ring->in_flight)
            write_request(writer, request, last_time_ns(ring, end_ns));
    }
}

void rings_finish(Rings *rings, int64_t end_ns)
{
    FOR_EACH_VALUE (Ring, ring, rings->by_serial) {
        g_autoptr(GList) keys = g_hash_table_get_keys(ring->in_flight);
        for (GList *key = keys; key; key = key->next)
            end_request(rings, ring, key->data, last_time_ns(ring, end_ns));
        process_unref(ring->owner);
        g_hash_table_unref(ring->in_flight);
        g_array_unref(ring->taken_slots);
        g_hash_table_unref(ring->openings);
        g_free(ring);
    }
    g_hash_table_unref(rings->by_serial);
    g_hash_table_unref(rings->batches);
    g_free(rings);
}
