#include "record/file_io/file_io.h"

#include <sys/syscall.h>

#include "record/file_io/drives.h"
#include "record/file_io/rings.h"
#include "store/write/ring.h"

G_STATIC_ASSERT((int)KERNEL_OP_CLOSE == FILE_OP_CLOSE && (int)KERNEL_OP_READ == FILE_OP_READ);

#define NAME(name) [SYS_##name] = #name
static const char *const call_names[] = {
    NAME(open),      NAME(creat),           NAME(openat),          NAME(openat2),   NAME(read),
    NAME(pread64),   NAME(readv),           NAME(preadv),          NAME(preadv2),   NAME(write),
    NAME(pwrite64),  NAME(writev),          NAME(pwritev),         NAME(pwritev2),  NAME(sendfile),
    NAME(splice),    NAME(copy_file_range), NAME(readahead),       NAME(fadvise64), NAME(mmap),
    NAME(madvise),   NAME(mlock),           NAME(mlock2),          NAME(msync),     NAME(fsync),
    NAME(fdatasync), NAME(syncfs),          NAME(sync_file_range), NAME(sync),      NAME(close)};

/* What one thread is inside. A part that is not under way has no op. */
typedef struct Caller {
    Thread *thread;
    FileIoRow parts[KERNEL_PART_COUNT];
} Caller;

struct FileIo {
    Builder *builder;
    BpfRecords *records;
    FilePaths *paths;
    Rings *rings;
    Drives *drives;
    GHashTable *callers; /* by serial */
    LossRow endless;     /* calls whose end did not come */
    LossRow offsets;     /* that are not known */
    LossRow aio_requests;
    LossRow disk_bytes; /* reads by io_uring of which they are not known */
    OpenSpans open_spans;
};

static void write_open_spans(void *context, Writer *writer, int64_t end_ns);

FileIo *file_io_new(Builder *builder, BpfRecords *records)
{
    FileIo *io = g_new(FileIo, 1);
    *io = (FileIo){.builder = builder,
                   .records = records,
                   .paths = file_paths_new(),
                   .drives = drives_new(builder),
                   .callers = g_hash_table_new(NULL, NULL),
                   .endless.source = "file I/O",
                   .offsets.source = "file offsets",
                   .aio_requests.source = "AIO requests",
                   .disk_bytes.source = "disk bytes",
                   .open_spans = {write_open_spans, io}};
    g_queue_push_tail(&builder->span_providers, &io->open_spans);
    io->rings = rings_new(builder, io->paths, &io->offsets, &io->disk_bytes);
    writer_add_metadata(builder->writer, "file_io", "1");
    return io;
}

static void drop_part(FileIoRow *row)
{
    file_paths_release(row);
    row->op = FILE_OP_OTHER;
}

static void write_part(Writer *writer, FileIoRow *row, int64_t end_ns)
{
    row->span.duration_ns = end_ns - row->span.start_ns;
    if (row->op != FILE_OP_READ || row->result < 0)
        row->flags &= ~(FILE_IO_FROM_DISK | FILE_IO_FROM_CACHE);
    else if (row->disk_bytes > 0)
        row->flags |= FILE_IO_FROM_DISK;
    if (row->flags & (FILE_IO_FROM_DISK | FILE_IO_NO_RESULT))
        row->flags &= ~FILE_IO_FROM_CACHE;
    writer_add(writer, STREAM_FILE_IO, row);
}

static void write_unended(Writer *writer, const Caller *caller, int64_t end_ns)
{
    for (int part = 0; part < KERNEL_PART_COUNT; part++) {
        FileIoRow row = caller->parts[part];
        row.flags |= FILE_IO_NO_RESULT;
        row.disk_bytes = 0;
        if (row.op)
            write_part(writer, &row, end_ns);
    }
}

static void write_open_spans(void *context, Writer *writer, int64_t end_ns)
{
    const FileIo *io = context;
    FOR_EACH_VALUE (const Caller, caller, io->callers)
        write_unended(writer, caller, end_ns);
    rings_write_open_spans(io->rings, writer, end_ns);
}

static void end_caller(FileIo *io, Caller *caller, int64_t end_ns)
{
    write_unended(io->builder->writer, caller, end_ns);
    for (int part = 0; part < KERNEL_PART_COUNT; part++)
        drop_part(&caller->parts[part]);
    thread_unref(caller->thread);
    g_free(caller);
}

static void begin(FileIo *io, Thread *thread, const struct KernelIoBegin *sent)
{
    const struct KernelRecord *record = &sent->record;
    Caller *caller = g_hash_table_lookup(io->callers, GUINT_TO_POINTER(record->task));
    if (!caller) {
        caller = g_new0(Caller, 1);
        caller->thread = g_rc_box_acquire(thread);
        g_hash_table_insert(io->callers, GUINT_TO_POINTER(record->task), caller);
    }
    FileIoRow *row = &caller->parts[record->detail];
    if (row->op)
        tally_loss(&io->endless, record->time_ns);
    drop_part(row);
    *row =
        (FileIoRow){.span = {thread->row.id, sent->start_ns, 0},
                    .op = sent->access.op,
                    .offset = sent->access.offset,
                    .size_bytes = MIN(sent->access.size_bytes, INT64_MAX),
                    .disk_bytes = sent->disk_bytes,
                    .flags = sent->access.is_direct ? FILE_IO_FROM_DISK : FILE_IO_FROM_CACHE,
                    .thread_id = thread->row.id,
                    .call = record->detail == KERNEL_PART_FAULT ? "page fault"
                                                                : call_names[record->system_call]};
    file_paths_name(io->paths, sent->access.path_key, row);
}

static void end(FileIo *io, const Thread *thread, const union KernelIoEnd *sent, size_t size_bytes)
{
    const struct KernelRecord *record = &sent->record;
    bool is_fault = record->detail == KERNEL_PART_FAULT;
    if (record->system_call == SYS_io_uring_enter) {
        rings_end_batch(io->rings, thread, sent->disk_bytes);
        return;
    }
    if (record->system_call == SYS_io_submit) {
        for (int i = 0; i < sent->result; i++)
            tally_loss(&io->aio_requests, record->time_ns);
        return;
    }
    Caller *caller = g_hash_table_lookup(io->callers, GUINT_TO_POINTER(record->task));
    int64_t stack_id = bpf_records_store_stack(io->records, thread, record, size_bytes);
    uint32_t disk_bytes = sent->disk_bytes;
    for (int part = record->detail; caller && part < KERNEL_PART_FAULT + is_fault; part++) {
        FileIoRow *row = &caller->parts[part];
        if (!row->op)
            continue;
        if (!is_fault && row->call != call_names[record->system_call]) {
            tally_loss(&io->endless, record->time_ns);
            drop_part(row);
            continue;
        }
        uint32_t before = row->disk_bytes;
        row->disk_bytes = (uint32_t)(disk_bytes - before);
        disk_bytes = before; /* a copy's reads are not its write's too */
        if (sent->raced_parts >> part & 1) {
            row->offset = -1;
            tally_loss(&io->offsets, record->time_ns);
        }
        row->result = sent->result;
        row->stack_id = stack_id;
        write_part(io->builder->writer, row, record->time_ns);
        drop_part(row);
    }
}

void file_io_handle(FileIo *io, const struct KernelRecord *record, size_t size_bytes)
{
    Thread *thread = bpf_records_thread(io->records, record->task);
    const void *whole = record;
    if (record->type == KERNEL_IO_PATH)
        file_paths_add(io->paths, whole, size_bytes);
    else if (record->type == KERNEL_IO_DRIVE_ISSUE || record->type == KERNEL_IO_DRIVE_DONE)
        drives_handle(io->drives, whole);
    else if (record->type == KERNEL_IO_COMPLETE)
        rings_complete(io->rings, thread, whole);
    else if (record->type == KERNEL_IO_WORKER_READ)
        rings_charge(io->rings, whole);
    else if (!thread)
        tally_loss(&io->endless, record->time_ns);
    else if (record->type == KERNEL_IO_BEGIN)
        begin(io, thread, whole);
    else if (record->type == KERNEL_IO_END)
        end(io, thread, whole, size_bytes);
    else if (record->type == KERNEL_IO_SUBMIT)
        rings_submit(io->rings, thread, whole);
    else
        rings_begin_batch(io->rings, thread,
                          bpf_records_store_stack(io->records, thread, record, size_bytes));
}

/* A read that waits for anything but a drive, such as a server, has no known source. */
void file_io_note_switch(FileIo *io, const struct KernelRecord *record)
{
    if (record->detail & KERNEL_WAITING && record->system_call == SYS_io_uring_enter)
        rings_note_sleep(io->rings, bpf_records_thread(io->records, record->task));
    void *serial = GUINT_TO_POINTER(record->task);
    Caller *caller = record->detail & (KERNEL_WAITING | KERNEL_DEAD)
                         ? g_hash_table_lookup(io->callers, serial)
                         : NULL;
    if (caller && record->detail & KERNEL_DEAD) {
        g_hash_table_remove(io->callers, serial);
        end_caller(io, caller, record->time_ns);
    } else if (caller && record->detail & KERNEL_FOR_DISK) {
        caller->parts[KERNEL_PART_CALL].flags |= FILE_IO_FROM_DISK;
    } else if (caller && !(record->detail & KERNEL_STOPPED)) {
        caller->parts[KERNEL_PART_CALL].flags &= ~FILE_IO_FROM_CACHE;
    }
}

static void report_losses(FileIo *io)
{
    builder_lose_tally(io->builder, &io->endless);
    builder_lose_tally(io->builder, &io->offsets);
    builder_lose_tally(io->builder, &io->aio_requests);
    builder_lose_tally(io->builder, &io->disk_bytes);
}

void file_io_drain(FileIo *io, int64_t watermark_ns)
{
    drives_drain(io->drives, watermark_ns);
    report_losses(io);
}

void file_io_finish(FileIo *io, int64_t end_ns)
{
    FOR_EACH_VALUE (Caller, caller, io->callers)
        end_caller(io, caller, end_ns);
    g_queue_remove(&io->builder->span_providers, &io->open_spans);
    g_hash_table_unref(io->callers);
    rings_finish(io->rings, end_ns);
    report_losses(io);
    drives_finish(io->drives, end_ns);
    file_paths_free(io->paths);
    g_free(io);
}
