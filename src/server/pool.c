#include "server/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/query/label.h"
#include "base/error.h"
#include "store/read/follow.h"

#define SLOT_COUNT 4
/* Each slot decodes its own dictionaries. A file that has more of them than this gets one slot. */
#define SHARED_DICTIONARY_BYTES (32 << 20)
#define OUTDATED (-1) /* for a file id */
#define CANCEL_CHECK_US (20 * G_TIME_SPAN_MILLISECOND)

typedef struct Slot {
    Capture *capture; /* NULL while the slot is empty, or its capture is being opened */
    int file_id;
    bool taken;
    int64_t last_use; /* a count of the pool's uses; 0 while empty */
} Slot;

struct Pool {
    GMutex mutex; /* for all below */
    Table *files;
    GArray *descriptors; /* by file id: the file stays the same if its path is recorded over */
    GArray *bulky_files; /* an id set of the files that get one slot */
    GCond slot_freed;
    Slot slots[SLOT_COUNT];
    int64_t use_count;
};

static const Column file_columns[] = {
    {"id", "Id", COLUMN_ID, COLUMN_LINK},
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"path", "Path", COLUMN_TEXT, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"origin", "Start on CLOCK_MONOTONIC", COLUMN_TEXT, COLUMN_EXTRA},
    {"damage", "Damage", COLUMN_TEXT, COLUMN_SHOWN},
    {"type", "Type", COLUMN_TEXT, COLUMN_SHOWN},
    {"executable", "Executable", COLUMN_TEXT, COLUMN_SHOWN},
    {"calls", "Single calls", COLUMN_COUNT, COLUMN_EXTRA},
    {"counters", "Performance counters", COLUMN_TEXT, COLUMN_EXTRA},
    {"growing", "Being recorded", COLUMN_FLAG, COLUMN_EXTRA},
};

/* The last file that the title mapped and that is no library. Its name will not do, since that may
 * be a link's or a script's. */
static const char *find_executable(Capture *capture)
{
    for (int64_t id = capture_last_id(capture, STREAM_MAPPINGS); id > 0; id--) {
        const MappingRow *mapping = capture_get(capture, STREAM_MAPPINGS, id);
        const char *path = capture_module(capture, mapping->module_id)->path;
        const char *name = label_module(capture, mapping->module_id);
        if (capture_process(capture, mapping->process_id)->is_title && *path == '/' &&
            !g_str_has_suffix(name, ".so") && !strstr(name, ".so."))
            return path;
    }
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_PROCESSES); id++) {
        if (capture_process(capture, id)->is_title)
            return capture_process(capture, id)->name;
    }
    return NULL;
}

static int64_t dictionary_bytes(Capture *capture)
{
    int64_t size_bytes = 0;
    for (StreamKind kind = 0; (kind = stream_next(kind));) {
        const Schema *schema = schema_of(kind);
        if (!schema->timed && !schema->is_bulky)
            size_bytes += MAX(capture_last_id(capture, kind) - capture_first_id(capture, kind), 0) *
                          (int64_t)(schema->width * sizeof(int64_t));
    }
    return size_bytes;
}

static void describe_file(Pool *pool, int id, const char *path, Capture *capture)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *origin = g_strdup_printf("%" PRId64, capture_start_ns(capture));
    const Cell cells[] = {cell_integer(id),
                          cell_text(name),
                          cell_text(path),
                          cell_integer(capture_end_ns(capture) - capture_start_ns(capture)),
                          cell_text(origin),
                          cell_text(capture_damage(capture)),
                          cell_text(capture_metadata(capture, "type")),
                          cell_text(find_executable(capture)),
                          cell_integer(capture_row_count(capture, STREAM_CALLS)),
                          cell_text(capture_metadata(capture, "counters")),
                          cell_integer(capture_is_growing(capture))};
    if (id == pool->files->row_count)
        TABLE_ADD(pool->files, cell_null());
    for (size_t column = 0; column < G_N_ELEMENTS(cells); column++)
        table_set(pool->files, id, column, cells[column]);
    if (dictionary_bytes(capture) > SHARED_DICTIONARY_BYTES)
        id_set_add(pool->bulky_files, id);
    /* A table keeps the texts that were replaced, and a growing file is described again and again.
     */
    g_autoptr(Table) stale = pool->files;
    pool->files = table_copy_flat(stale);
}

/* Takes over the descriptor. */
static int place_file(Pool *pool, int descriptor, bool may_repeat)
{
    struct stat file, other;
    fstat(descriptor, &file);
    for (guint id = 0; !may_repeat && id < pool->descriptors->len; id++) {
        fstat(g_array_index(pool->descriptors, int, id), &other);
        if (other.st_dev == file.st_dev && other.st_ino == file.st_ino) {
            close(descriptor);
            return id;
        }
    }
    g_array_append_val(pool->descriptors, descriptor);
    return pool->descriptors->len - 1;
}

static int add_file(Pool *pool, const char *path, bool may_repeat, GError **error)
{
    g_autoptr(Capture) capture = capture_follow(path, error);
    int descriptor = capture ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (capture && descriptor < 0)
        error_set(error, "cannot keep %s open: %s; view fewer files at once", path,
                  g_strerror(errno));
    if (descriptor < 0)
        return -1;

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->mutex);
    int id = place_file(pool, descriptor, may_repeat);
    describe_file(pool, id, path, capture);
    for (Slot *slot = pool->slots; slot < pool->slots + SLOT_COUNT; slot++)
        slot->file_id = slot->file_id == id ? OUTDATED : slot->file_id;
    if (pool->use_count == 0 && !pool->slots[0].taken)
        pool->slots[0] = (Slot){g_steal_pointer(&capture), id, .last_use = ++pool->use_count};
    return id;
}

int pool_add(Pool *pool, const char *path, GError **error)
{
    return add_file(pool, path, false, error);
}

Pool *pool_new(char *const *paths, GError **error)
{
    g_autoptr(Pool) pool = g_new0(Pool, 1);
    pool->files = TABLE_NEW(file_columns);
    pool->descriptors = g_array_new(false, false, sizeof(int));
    pool->bulky_files = id_set_new();
    g_mutex_init(&pool->mutex);
    g_cond_init(&pool->slot_freed);
    for (; *paths; paths++) {
        if (add_file(pool, *paths, true, error) < 0)
            return NULL;
    }
    return g_steal_pointer(&pool);
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;
    pool_trim(pool);
    for (guint i = 0; i < pool->descriptors->len; i++)
        close(g_array_index(pool->descriptors, int, i));
    g_array_unref(pool->descriptors);
    g_array_unref(pool->bulky_files);
    table_free(pool->files);
    g_cond_clear(&pool->slot_freed);
    g_mutex_clear(&pool->mutex);
    g_free(pool);
}

Table *pool_files(Pool *pool)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->mutex);
    return table_copy_flat(pool->files);
}

int pool_file_count(Pool *pool)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->mutex);
    return pool->files->row_count;
}

/* The free slot of this file with the warmest cache; or else the one that is the least loss. */
static Slot *choose_slot(Pool *pool, int file_id)
{
    Slot *warmest = NULL;
    Slot *coldest = NULL;
    for (Slot *slot = pool->slots; slot < pool->slots + SLOT_COUNT; slot++) {
        if (slot->taken && slot->file_id == file_id && id_set_has(pool->bulky_files, file_id))
            return NULL;
        if (slot->taken)
            continue;
        bool fits = slot->capture && slot->file_id == file_id;
        if (fits && (!warmest || slot->last_use > warmest->last_use))
            warmest = slot;
        if (!coldest || slot->last_use < coldest->last_use)
            coldest = slot;
    }
    return warmest ? warmest : coldest;
}

static void release_slot(Pool *pool, Slot *slot)
{
    slot->taken = false;
    slot->last_use = slot->capture ? ++pool->use_count : 0;
    g_cond_broadcast(&pool->slot_freed);
}

Capture *pool_open(Pool *pool, int file_id, GError **error)
{
    g_mutex_lock(&pool->mutex);
    g_autofree char *path =
        g_strdup_printf("/proc/self/fd/%d", g_array_index(pool->descriptors, int, file_id));
    g_mutex_unlock(&pool->mutex);
    return capture_follow(path, error);
}

Capture *pool_take(Pool *pool, int file_id, const atomic_bool *cancel, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->mutex);
    Slot *slot;
    while (!(slot = choose_slot(pool, file_id))) {
        g_cond_wait_until(&pool->slot_freed, &pool->mutex,
                          g_get_monotonic_time() + CANCEL_CHECK_US);
        if (atomic_load(cancel)) {
            error_set(error, "the request was cancelled");
            return NULL;
        }
    }
    slot->taken = true;
    bool fits = slot->capture && slot->file_id == file_id;
    if (fits && !capture_is_growing(slot->capture))
        return slot->capture;

    Capture *capture = g_steal_pointer(&slot->capture);
    slot->file_id = file_id;
    g_mutex_unlock(&pool->mutex);
    if (!fits || !capture_catch_up(capture)) {
        capture_free(capture);
        capture = pool_open(pool, file_id, error);
    }
    g_mutex_lock(&pool->mutex);
    slot->capture = capture;
    if (!capture)
        release_slot(pool, slot);
    return capture;
}

Table *pool_describe(Pool *pool, int file_id, Capture *capture)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->mutex);
    describe_file(pool, file_id, table_cell(pool->files, file_id, "path").text, capture);
    Table *files = table_copy_flat(pool->files);
    table_page(files, file_id, 1);
    return files;
}

void pool_give_back(Pool *pool, Capture *capture)
{
    g_mutex_lock(&pool->mutex);
    for (Slot *slot = pool->slots; slot < pool->slots + SLOT_COUNT; slot++) {
        if (slot->capture == capture)
            release_slot(pool, slot);
    }
    g_mutex_unlock(&pool->mutex);
}

void pool_trim(Pool *pool)
{
    g_mutex_lock(&pool->mutex);
    for (Slot *slot = pool->slots; slot < pool->slots + SLOT_COUNT; slot++) {
        if (!slot->taken) {
            capture_free(slot->capture);
            *slot = (Slot){0};
        }
    }
    g_mutex_unlock(&pool->mutex);
}
