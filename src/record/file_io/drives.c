#include "record/file_io/drives.h"

#include "base/duration.h"
#include "builder/gauge.h"
#include "store/streams/rows_io.h"

/* The kernel gives up on a request by then, so its completion went unreported. */
#define REQUEST_LIMIT_NS (60 * SECOND_NS)
/* Requests beyond this many share the last slot. */
#define SLOT_COUNT 16

typedef struct Drive {
    DriveRow row;
    Rate reads;
    Rate writes;
    uint32_t taken_slots; /* a bit for each */
    int64_t drained_ns;
    GHashTable *in_flight; /* DriveRequestRow, by the kernel's key */
} Drive;

struct Drives {
    Builder *builder;
    GHashTable *by_name;
};

static void drive_free(void *data)
{
    Drive *drive = data;
    g_hash_table_unref(drive->in_flight);
    g_free(drive);
}

Drives *drives_new(Builder *builder)
{
    Drives *drives = g_new(Drives, 1);
    *drives = (Drives){builder, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, drive_free)};
    return drives;
}

static Drive *add_drive(Drives *drives, const char *name)
{
    Writer *writer = drives->builder->writer;
    Drive *drive = g_new0(Drive, 1);
    DriveRow *row = &drive->row;
    *row = (DriveRow){.id = writer_new_id(writer, STREAM_DRIVES), .name = g_strdup(name)};
    row->read_counter_id = drive->reads.gauge_id = gauge_new(writer, "%s reads, MB/s", name);
    row->write_counter_id = drive->writes.gauge_id = gauge_new(writer, "%s writes, MB/s", name);
    row->depth_counter_id = gauge_new(writer, "%s queue depth", name);
    for (int64_t id = row->read_counter_id; id <= row->depth_counter_id; id++)
        gauge_set(writer, id, drives->builder->start_ns, 0);
    writer_add(writer, STREAM_DRIVES, row);
    drive->in_flight = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_insert(drives->by_name, (char *)row->name, drive);
    return drive;
}

static int64_t take_slot(Drive *drive)
{
    int slot = MIN(__builtin_ctz(~drive->taken_slots), SLOT_COUNT - 1);
    drive->taken_slots |= 1U << slot;
    return slot;
}

static void release_slot(Drive *drive, const DriveRequestRow *row)
{
    drive->taken_slots &= ~(1U << row->slot);
}

static void complete(Writer *writer, Drive *drive, DriveRequestRow *row, int64_t time_ns)
{
    row->span.duration_ns = time_ns - row->span.start_ns;
    writer_add(writer, STREAM_DRIVE_REQUESTS, row);
    if (row->op == FILE_OP_READ || row->op == FILE_OP_WRITE)
        rate_add(writer, row->op == FILE_OP_READ ? &drive->reads : &drive->writes, time_ns,
                 row->size_bytes / 1e6);
}

void drives_handle(Drives *drives, const struct KernelDriveRequest *request)
{
    Writer *writer = drives->builder->writer;
    int64_t time_ns = request->record.time_ns;
    void *key = GSIZE_TO_POINTER(request->request);
    Drive *drive = g_hash_table_lookup(drives->by_name, request->drive);
    DriveRequestRow *row = drive ? g_hash_table_lookup(drive->in_flight, key) : NULL;
    if (row)
        release_slot(drive, row);
    if (request->record.type == KERNEL_IO_DRIVE_ISSUE) {
        drive = drive ? drive : add_drive(drives, request->drive);
        row = g_new(DriveRequestRow, 1);
        g_hash_table_insert(drive->in_flight, key, row);
        *row = (DriveRequestRow){{drive->row.id, time_ns, 0},
                                 request->op,
                                 request->size_bytes,
                                 g_hash_table_size(drive->in_flight),
                                 take_slot(drive)};
    } else if (row) {
        complete(writer, drive, row, time_ns);
        g_hash_table_remove(drive->in_flight, key);
    } else {
        return;
    }
    gauge_set(writer, drive->row.depth_counter_id, time_ns, g_hash_table_size(drive->in_flight));
}

static gboolean forget_if_old(void *key G_GNUC_UNUSED, void *row, void *context)
{
    Drive *drive = context;
    if (drive->drained_ns - ((const Span *)row)->start_ns <= REQUEST_LIMIT_NS)
        return false;
    release_slot(drive, row);
    return true;
}

void drives_drain(Drives *drives, int64_t watermark_ns)
{
    Writer *writer = drives->builder->writer;
    FOR_EACH_VALUE (Drive, drive, drives->by_name) {
        rate_add(writer, &drive->reads, watermark_ns, 0);
        rate_add(writer, &drive->writes, watermark_ns, 0);
        drive->drained_ns = watermark_ns;
        if (g_hash_table_foreach_remove(drive->in_flight, forget_if_old, drive))
            gauge_set(writer, drive->row.depth_counter_id, watermark_ns,
                      g_hash_table_size(drive->in_flight));
    }
}

void drives_finish(Drives *drives, int64_t end_ns)
{
    drives_drain(drives, end_ns);
    FOR_EACH_VALUE (const Drive, drive, drives->by_name) {
        rate_finish(drives->builder->writer, &drive->reads);
        rate_finish(drives->builder->writer, &drive->writes);
    }
    g_hash_table_unref(drives->by_name);
    g_free(drives);
}
