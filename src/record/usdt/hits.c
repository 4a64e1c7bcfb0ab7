#include "record/usdt/hits.h"

#include "record/events/brackets.h"
#include "record/model/registry.h"
#include "store/event_names/arguments.h"
#include "store/streams/rows_events.h"

#define UNREADABLE "?"

/* Lanes for one thread's events that cross others. */
#define SPARE_LANE_LIMIT 256

_Static_assert(TAG_BRACKET + USDT_REQUEST_LIMIT < TAG_BRACKET_LIMIT, "each pair has a tag");

struct UsdtHits {
    Session *session;
    GPtrArray *sites;     /* arrays of UsdtUse */
    GHashTable *threads;  /* ProbedThread, by Thread */
    GHashTable *site_ids; /* of this epoch, by the argument types and the format */
    uint32_t epoch;
    GString *key;
    ArgumentPack pack;
    int64_t lone_end_counts[USDT_REQUEST_LIMIT];
    const char *lone_end_names[USDT_REQUEST_LIMIT];
};

typedef struct SpareLane {
    EventLane *events;
    int64_t free_ns;
} SpareLane;

typedef struct ProbedThread {
    UsdtHits *hits;
    Thread *thread; /* claimed */
    BracketLane *lane;
    GArray *spare_lanes;
    uint32_t hit_count; /* as the kernel counts them */
    int64_t latest_ns;
    uint32_t text_hit_count; /* of the hit that `texts` are for */
    char *texts[USDT_ARGUMENT_LIMIT];
} ProbedThread;

/* A hit, while it waits for the title's own events before it. */
typedef struct Hit {
    ProbedThread *thread;
    struct KernelUsdtHit kernel;
    char *texts[USDT_ARGUMENT_LIMIT];
} Hit;

UsdtHits *usdt_hits_new(Session *session)
{
    UsdtHits *hits = g_new0(UsdtHits, 1);
    hits->session = session;
    hits->sites = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    hits->threads = g_hash_table_new(NULL, NULL);
    hits->site_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    hits->key = g_string_new(NULL);
    return hits;
}

void usdt_hits_free(UsdtHits *hits)
{
    for (int number = 0; number < USDT_REQUEST_LIMIT; number++) {
        if (hits->lone_end_counts[number])
            builder_warn(hits->session->builder,
                         "Hits of %s that ended no event, since the capture has no begin for "
                         "them: %ld.",
                         hits->lone_end_names[number], hits->lone_end_counts[number]);
    }
    g_ptr_array_unref(hits->sites);
    g_hash_table_unref(hits->threads);
    g_hash_table_unref(hits->site_ids);
    g_string_free(hits->key, TRUE);
    g_free(hits);
}

int usdt_hits_add_site(UsdtHits *hits, GArray *uses)
{
    if (hits->sites->len == USDT_SITE_LIMIT) {
        g_array_unref(uses);
        return -1;
    }
    g_ptr_array_add(hits->sites, uses);
    return (int)hits->sites->len - 1;
}

/* ---- Arguments ---- */

static int shown_count(const UsdtUse *use)
{
    const char *types = use->request->types;
    return (int)MIN(use->note->operands.count, types ? strlen(types) : USDT_ARGUMENT_LIMIT);
}

static Argument text_argument(const char *text)
{
    return (Argument){ARGUMENT_STRING, .text = text, .text_size = strlen(text)};
}

static Argument real_argument(uint64_t bits, int size_bytes)
{
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {bits};
    if (size_bytes == sizeof(float))
        value.real = value.single;
    return size_bytes < (int)sizeof(float) ? text_argument(UNREADABLE)
                                           : (Argument){ARGUMENT_DOUBLE, .bits = value.bits};
}

/* `room` may get its text. */
static Argument argument_of(const UsdtUse *use, const Hit *hit, int index,
                            char room[static USDT_TEXT_BYTES])
{
    char type = use->request->types ? use->request->types[index] : 'd';
    int size_bytes = use->note->operands.list[index].size_bytes;
    int unused_bits = 64 - 8 * size_bytes;
    uint64_t top = hit->kernel.values[index] << unused_bits, bits = top >> unused_bits;
    if (!hit->kernel.is_read[index])
        return text_argument(UNREADABLE);
    if (type == 's' && (hit->texts[index] || !bits))
        return text_argument(hit->texts[index] ?: "(null)");
    /* The kernel program cannot fault a page in, and a literal's may never have been touched. */
    if (type == 's')
        return text_argument(
            usdt_read_constant(use->file_fd, bits - hit->kernel.address + use->note->address, room)
                ? room
                : UNREADABLE);
    if (type == 'x')
        return (Argument){ARGUMENT_POINTER, .bits = bits};
    if (use->note->kinds[index] == USDT_REAL)
        return real_argument(bits, size_bytes);
    if (use->note->kinds[index] == USDT_UNSIGNED)
        return (Argument){ARGUMENT_UINT64, .bits = bits};
    return (Argument){size_bytes <= 4 ? ARGUMENT_INT32 : ARGUMENT_INT64,
                      .bits = (uint64_t)((int64_t)top >> unused_bits)};
}

static const char *conversion_of(ArgumentType type)
{
    static const char *const conversions[] = {
        [ARGUMENT_INT32] = " %d",     [ARGUMENT_INT64] = " %ld", [ARGUMENT_UINT64] = " %lu",
        [ARGUMENT_POINTER] = " %#lx", [ARGUMENT_DOUBLE] = " %g", [ARGUMENT_STRING] = " %s"};
    return conversions[type];
}

/* Returns the site of the hit's name, and leaves the arguments in `hits->pack`. */
static int64_t store_name(UsdtHits *hits, const UsdtUse *use, const Hit *hit)
{
    Writer *writer = hits->session->builder->writer;
    int count = shown_count(use);
    GString *key = g_string_assign(hits->key, use->request->label ?: use->note->name);
    if (count > 0)
        g_string_replace(key, "%", "%%", 0);
    char types[USDT_ARGUMENT_LIMIT + 1] = "";
    argument_pack_reset(&hits->pack);
    for (int index = 0; index < count; index++) {
        char room[USDT_TEXT_BYTES];
        Argument argument = argument_of(use, hit, index, room);
        argument_pack_add(&hits->pack, &argument);
        types[index] = argument.type;
        g_string_append(key, conversion_of(argument.type));
    }
    g_string_prepend(g_string_prepend_c(key, ' '), types);

    if (hits->epoch != writer_epoch(writer))
        g_hash_table_remove_all(hits->site_ids);
    hits->epoch = writer_epoch(writer);
    int64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(hits->site_ids, key->str));
    if (!id) {
        id = writer_new_id(writer, STREAM_SITES);
        writer_add(writer, STREAM_SITES, &(SiteRow){id, 0, SITE_API, key->str + count + 1, types});
        g_hash_table_insert(hits->site_ids, g_strdup(key->str), GSIZE_TO_POINTER(id));
    }
    return id;
}

/* An end's arguments become the event's, with the keys "end0", "end1" and so on. */
static void store_end_arguments(Writer *writer, const UsdtUse *use, const Hit *hit, EventRow event)
{
    for (int index = 0; index < shown_count(use); index++) {
        char room[USDT_TEXT_BYTES], key[sizeof "end-2147483648"];
        Argument argument = argument_of(use, hit, index, room);
        g_snprintf(key, sizeof key, "end%d", index);
        EventArgumentRow row = {{event.span.lane, event.span.start_ns, 0}, event.id, .key = key};
        if (argument.type == ARGUMENT_POINTER)
            g_snprintf(room, sizeof room, "%#lx", argument.bits);
        if (argument.type == ARGUMENT_POINTER || argument.type == ARGUMENT_STRING) {
            row.type = VALUE_TEXT;
            row.text = argument.text ?: room;
        } else if (argument.type == ARGUMENT_DOUBLE) {
            row.type = VALUE_REAL;
            memcpy(&row.real, &argument.bits, sizeof row.real);
        } else {
            row.integer = (int64_t)argument.bits;
        }
        writer_add(writer, STREAM_EVENT_ARGUMENTS, &row);
    }
}

/* ---- Events. All of this runs in the order of the thread's events. ---- */

static int64_t off_core_ns(const ProbedThread *thread, int64_t time_ns)
{
    return thread_off_core_ns(thread->thread, time_ns, &(int64_t){0});
}

static uint64_t tag_of(int request_number)
{
    return TAG_BRACKET + 1 + request_number;
}

/* A lane that has been free since `start_ns`; NULL past the limit. */
static SpareLane *find_spare_lane(ProbedThread *thread, int64_t start_ns)
{
    GArray *lanes = thread->spare_lanes;
    FOR_EACH (SpareLane, lane, lanes) {
        if (lane->free_ns <= start_ns)
            return lane;
    }
    if (lanes->len == SPARE_LANE_LIMIT)
        return NULL;
    Writer *writer = thread->hits->session->builder->writer;
    const ThreadRow *row = &thread->thread->row;
    g_autofree char *name = g_strdup_printf("Probes %u", lanes->len + 1);
    SpareLane lane = {
        event_lane_new(writer, writer_add_lane(writer, "async", name, row->process_id, row->id)),
        0};
    return &g_array_index(g_array_append_val(lanes, lane), SpareLane, lanes->len - 1);
}

/* An event that ends before one inside it moves to a lane of its own, so that both keep their
 * times. */
static void end_event(ProbedThread *thread, EventLane *events, int depth, int64_t time_ns,
                      bool truncated)
{
    SpareLane *spare =
        depth + 1 < event_lane_open_count(events)
            ? find_spare_lane(thread, event_lane_open_row(events, depth)->span.start_ns)
            : NULL;
    if (!spare) {
        event_lane_end_at(events, depth, time_ns, off_core_ns(thread, time_ns), truncated);
        return;
    }
    event_lane_move(events, depth, 1, &spare->events);
    event_lane_end(spare->events, time_ns, 0, truncated);
    spare->free_ns = time_ns;
}

static void serve(const UsdtUse *use, const Hit *hit, EventLane *events, int64_t time_ns)
{
    ProbedThread *thread = hit->thread;
    UsdtHits *hits = thread->hits;
    Builder *builder = hits->session->builder;
    int number = use->request->number;
    if (use->request->role == USDT_END) {
        int depth = event_lane_find(events, tag_of(number));
        hits->lone_end_counts[number] += depth < 0;
        hits->lone_end_names[number] = use->request->pattern;
        if (depth < 0)
            return;
        store_end_arguments(builder->writer, use, hit, *event_lane_open_row(events, depth));
        end_event(thread, events, depth, time_ns, false);
        return;
    }
    int64_t site_id = store_name(hits, use, hit);
    if (use->request->role == USDT_MARKER) {
        writer_add(builder->writer, STREAM_MARKERS,
                   &(MarkerRow){.span = {thread->thread->row.id, time_ns, 0},
                                .site_id = site_id,
                                .first_argument = hits->pack.first_argument,
                                .more_arguments = argument_pack_blob(&hits->pack)});
        return;
    }
    event_lane_begin(events, time_ns, off_core_ns(thread, time_ns), site_id,
                     hits->pack.first_argument, argument_pack_blob(&hits->pack));
    event_lane_tag(events, tag_of(number));
}

/* For when the ends of the open events may never be seen. */
static void cut_events(EventLane *events, int64_t time_ns, void *thread)
{
    for (int depth = event_lane_open_count(events); depth-- > 0;) {
        uint64_t tag = event_lane_tag_at(events, depth);
        if (tag_is_bracket(tag) && tag != TAG_BRACKET)
            end_event(thread, events, depth, time_ns, true);
    }
}

static void clear_texts(char **texts)
{
    for (int index = 0; index < USDT_ARGUMENT_LIMIT; index++)
        g_clear_pointer(&texts[index], g_free);
}

static void store_hit(EventLane *events, int64_t time_ns, void *data)
{
    g_autofree Hit *hit = data;
    const GArray *uses = hit->thread->hits->sites->pdata[hit->kernel.site];
    FOR_EACH (const UsdtUse, use, uses) {
        bool is_begin = use->request->role == USDT_BEGIN;
        /* Begins that never end must not use up the depth that the title's own events need. */
        if (is_begin && event_lane_depth(events) >= EVENT_DEPTH_LIMIT / 2)
            cut_events(events, time_ns, hit->thread);
        if (!is_begin || event_lane_depth(events) < EVENT_DEPTH_LIMIT)
            serve(use, hit, events, time_ns);
    }
    clear_texts(hit->texts);
}

static void finish_thread(EventLane *events, int64_t time_ns, void *data)
{
    g_autofree ProbedThread *thread = data;
    cut_events(events, time_ns, thread);
    FOR_EACH (const SpareLane, lane, thread->spare_lanes)
        event_lane_finish(lane->events, time_ns, 0);
    g_array_unref(thread->spare_lanes);
    clear_texts(thread->texts);
    registry_release_thread(thread->hits->session->builder->registry, thread->thread, 0);
}

/* ---- The kernel's records ---- */

static ProbedThread *probed_thread(UsdtHits *hits, Thread *thread)
{
    ProbedThread *probed = g_hash_table_lookup(hits->threads, thread);
    if (!probed) {
        probed = g_new(ProbedThread, 1);
        *probed = (ProbedThread){hits, g_rc_box_acquire(thread),
                                 bracket_lane_new(hits->session->brackets, thread->row.id),
                                 .spare_lanes = g_array_new(FALSE, FALSE, sizeof(SpareLane))};
        thread->claim_count++;
        g_hash_table_insert(hits->threads, thread, probed);
    }
    return probed;
}

void usdt_hits_take(UsdtHits *hits, Thread *thread, const struct KernelRecord *record,
                    size_t size_bytes)
{
    ProbedThread *probed = probed_thread(hits, thread);
    uint32_t hit_count = record->task_switches;
    if (probed->text_hit_count != hit_count)
        clear_texts(probed->texts);
    probed->text_hit_count = hit_count;
    if (record->type == KERNEL_USDT_TEXT) {
        probed->texts[record->detail] =
            g_strndup(((const struct KernelUsdtText *)record)->text, size_bytes - sizeof *record);
        return;
    }
    if (hit_count != probed->hit_count + 1)
        bracket_lane_call(probed->lane, probed->latest_ns, cut_events, probed);
    probed->hit_count = hit_count;
    probed->latest_ns = (int64_t)record->time_ns;
    Hit *hit = g_new(Hit, 1);
    *hit = (Hit){probed, .kernel = *(const struct KernelUsdtHit *)record};
    memcpy(hit->texts, probed->texts, sizeof hit->texts);
    memset(probed->texts, 0, sizeof probed->texts);
    bracket_lane_call(probed->lane, probed->latest_ns, store_hit, hit);
}

void usdt_hits_note_exec(UsdtHits *hits, Thread *thread, int64_t time_ns)
{
    ProbedThread *probed = g_hash_table_lookup(hits->threads, thread);
    if (!probed)
        return;
    probed->latest_ns = time_ns;
    bracket_lane_call(probed->lane, time_ns, cut_events, probed);
}

static gboolean retire(void *thread, void *value, void *capture_end_ns)
{
    ProbedThread *probed = value;
    int64_t end_ns = ((const Thread *)thread)->row.end_ns ?: *(const int64_t *)capture_end_ns;
    if (!end_ns)
        return false;
    end_ns = MAX(end_ns, probed->latest_ns);
    bracket_lane_call(probed->lane, end_ns, finish_thread, probed);
    bracket_lane_finish(probed->lane, end_ns, off_core_ns(probed, end_ns));
    return true;
}

void usdt_hits_retire_threads(UsdtHits *hits, int64_t end_ns)
{
    g_hash_table_foreach_remove(hits->threads, retire, &end_ns);
}
