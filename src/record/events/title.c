/* The source of what programs report through the runtime: events, markers and counters. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/duration.h"
#include "os/sealed_memory.h"
#include "record/events/actions.h"
#include "record/events/adopt.h"
#include "record/events/brackets.h"
#include "record/events/merge.h"
#include "record/events/obstacle.h"
#include "record/events/precedence.h"
#include "record/gpu/layer.h"
#include "record/source.h"

#define MEGABYTE (1 << 20)
#define CONNECTIONS_PER_DRAIN (4 * SOMAXCONN) /* all that honest titles can have queued */
#define REFUSAL_WARNING_LIMIT 8
#define CONTAINER_SEARCH_PERIOD_NS (500 * MILLISECOND_NS)

/* A hello, and the memory that came with it. It waits until the registry knows its sender, and is
 * then turned away, or claimed and read until the process ends or sends another. */
typedef struct Title {
    TitleConnection connection; /* its descriptor is closed */
    int64_t hello_ns;
    TitleHeader *header; /* NULL if no usable memory came */
    TitleContext context;
    TitleReader *reader; /* NULL until claimed */
    GPtrArray *threads;
    int64_t replaced_ns;
} Title;

typedef struct TitleSource {
    Session *session;
    TitleListener *listener;
    TitleClock *clocks[2]; /* by TitleClockKind */
    TitleNames *names;
    GHashTable *threads_by_id;
    GHashTable *titles_by_process; /* the latest that was claimed */
    GPtrArray *titles;             /* oldest first */
    GHashTable *hellos_ns;         /* the time of the latest from each process, by its id */
    GHashTable *obstacles;         /* static text, by the pid of each that has sent no hello */
    GArray *other_recorders;       /* NULL until needed in this drain */
    int64_t rung_ns;
    int64_t searched_ns;
    int refusal_count;
    bool has_claimed;
    bool must_ring; /* so that a title which was given up goes on to another recorder */
} TitleSource;

static void cover_clocks(TitleSource *source, int64_t time_ns)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(source->clocks); kind++)
        title_clock_cover(source->clocks[kind], kind, time_ns);
}

static int compare_hellos(const void *left, const void *right)
{
    int64_t later_ns = (*(Title *const *)left)->hello_ns - (*(Title *const *)right)->hello_ns;
    return (later_ns > 0) - (later_ns < 0);
}

static void take_connections(TitleSource *source)
{
    TitleConnection connection;
    int count = 0;
    for (; count < CONNECTIONS_PER_DRAIN &&
           title_listener_next_connection(source->listener, &connection);
         count++) {
        Title *title = g_new0(Title, 1);
        title->connection = connection;
        g_hash_table_remove(source->obstacles, GINT_TO_POINTER(connection.pid));
        title->context = (TitleContext){
            .session = source->session,
            .names = source->names,
            .threads_by_id = source->threads_by_id,
            .clock = source->clocks[connection.hello.clock == TITLE_CLOCK_TSC],
        };
        cover_clocks(source, clock_now_ns());
        title->hello_ns =
            title_clock_ns(title->context.clock, &(ClockSegment){0}, connection.hello.ticks);
        size_t size_bytes = sealed_memory_size(connection.memory_fd);
        if (size_bytes % MEGABYTE == 0 && size_bytes / MEGABYTE <= TITLE_MEMORY_LIMIT_MB)
            title->context.memory_bytes = size_bytes;
        title->header = sealed_memory_map(connection.memory_fd, title->context.memory_bytes, 0, 0);
        g_ptr_array_add(source->titles, title);
    }
    /* The hellos from before and after an exec may have come by different sockets. */
    if (count > 0)
        g_ptr_array_sort(source->titles, compare_hellos);
}

static char *describe_other_recorder(uint32_t pid)
{
    g_autofree char *which = pid ? g_strdup_printf(" (pid %u)", pid) : g_strdup("");
    return g_strdup_printf("reports its events to another recorder%s, so this capture lacks them "
                           "until that one ends",
                           which);
}

/* Returns NULL, or what keeps this recorder from the events. */
static char *try_to_claim(Title *title)
{
    const TitleHello *hello = &title->connection.hello;
    if (hello->version > TITLE_PROTOCOL_VERSION)
        return g_strdup_printf("has a newer libtickscope (protocol %u), so its events are missing; "
                               "update Tickscope",
                               hello->version);
    if (hello->kind == TITLE_HELLO_TAKEN)
        return describe_other_recorder(hello->detail);
    if (!title->header)
        return g_strdup_printf("could not share memory for its events (%s); lower --event-memory, "
                               "or raise \"ulimit -f\", \"-n\" or \"-v\"",
                               g_strerror(hello->detail ? (int)(hello->detail % 256) : EBADF));
    TitleClaim *claim = &title->header->claim;
    uint64_t nobody = TITLE_OWNER_NONE;
    if (!__atomic_compare_exchange_n(&claim->owner, &nobody, title_listener_token(), false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return describe_other_recorder(claim->owner_pid);
    claim->owner_pid = getpid();
    return NULL;
}

static bool is_for_another_recorder(TitleSource *source, const Title *title)
{
    TitlePrecedence own = title_precedence(source->session, title->context.process);
    if (own == TITLE_IN_RECORDED_TREE)
        return false;
    if (!source->other_recorders)
        source->other_recorders = title_listener_find_recorders(source->listener);
    return title_precedence_is_exceeded(own, source->other_recorders, &title->connection);
}

/* Finds from when on all of the title's events come in this memory. */
static void note_hello(TitleSource *source, Title *title)
{
    TitleContext *context = &title->context;
    const Session *session = source->session;
    void *key = GSIZE_TO_POINTER(context->process->row.id);
    int64_t earlier_ns = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(source->hellos_ns, key));
    g_hash_table_insert(source->hellos_ns, key, GSIZE_TO_POINTER(title->hello_ns));
    bool was_launched = session->from_launch && title->connection.pid == session->root_pid;
    context->joined_ns = earlier_ns ? title->hello_ns : source->rung_ns;
    context->has_whole_program = (was_launched && !earlier_ns) ||
                                 context->process->exec_ns > MAX(earlier_ns, source->rung_ns);
}

/* The process is in scope. */
static bool claim(TitleSource *source, Title *title)
{
    if (title->connection.uid != geteuid() &&
        title_precedence(source->session, title->context.process) == TITLE_OUTSIDE_TREE)
        return false;
    note_hello(source, title);
    if (title->header && is_for_another_recorder(source, title)) {
        /* A fork's offer has gone to this recorder alone. */
        source->must_ring |= title->connection.hello.detail != TITLE_RELATION_NONE;
        return false;
    }
    g_autofree char *obstacle = try_to_claim(title);
    if (obstacle && source->refusal_count++ < REFUSAL_WARNING_LIMIT)
        builder_warn(source->session->builder, "process %d %s", title->connection.pid, obstacle);
    else if (obstacle)
        builder_warn(source->session->builder,
                     "the events of more processes are missing; see above");
    return !obstacle;
}

/* Returns false if the title is turned away. */
static bool admit(TitleSource *source, Title *title, int64_t watermark_ns)
{
    TitleContext *context = &title->context;
    if (title->connection.pid > 0)
        context->process =
            registry_claim_process(source->session, title->connection.pid, title->hello_ns);
    if (!context->process && title->connection.pid > 0 && watermark_ns < title->hello_ns)
        return true; /* the kernel may yet report it */
    if (!context->process)
        context->process = title_adopt(source->session, &title->connection);
    if (!context->process || !claim(source, title)) {
        if (title->header)
            __atomic_fetch_add(&title->header->claim.declined_count, 1, __ATOMIC_RELEASE);
        return false;
    }
    Title *earlier = g_hash_table_lookup(source->titles_by_process, context->process);
    if (earlier)
        earlier->replaced_ns = title->hello_ns;
    g_hash_table_insert(source->titles_by_process, context->process, title);
    title->reader = title_reader_new(title->header, context->memory_bytes);
    context->gpu = gpu_title_new(source->session->builder, gpu_wants(source->session->options),
                                 context->process, source->names, title->reader);
    bool yields = title_precedence(source->session, context->process) != TITLE_IN_RECORDED_TREE;
    __atomic_store_n(&title->header->wants,
                     TITLE_WANTS_KNOWN | (yields ? TITLE_OWNER_YIELDS : 0) |
                         gpu_wants(source->session->options),
                     __ATOMIC_RELAXED);
    context->work = moving_work_new(context);
    title->threads = g_ptr_array_new_with_free_func((GDestroyNotify)title_thread_free);
    source->has_claimed = true;
    return true;
}

static void find_threads(Title *title)
{
    unsigned index = title->threads->len;
    title_reader_take_streams(title->reader, title->threads);
    for (; index < title->threads->len; index++)
        title->threads->pdata[index] =
            title_thread_new(&title->context, title->threads->pdata[index]);
}

static bool drain_threads(Title *title, int64_t until_ns)
{
    TitleLimit limit = {.ticks = title_clock_ticks(title->context.clock, until_ns),
                        .now_ns = until_ns};
    find_threads(title);
    bool has_more = title_threads_drain(title->threads, until_ns, limit);
    misuse_store(moving_work_misuse(title->context.work));
    gpu_title_drain(title->context.gpu, until_ns, has_more);
    return has_more;
}

static void finish_reading(TitleSource *source, Title *title, int64_t end_ns)
{
    /* Counted first: what a title that lives on drops from here is not the capture's loss. */
    uint64_t from_ticks;
    int64_t unreported = title_reader_lost_count(title->reader, &from_ticks);
    find_threads(title);
    title_threads_finish(&title->context, title->threads, end_ns);
    g_ptr_array_unref(title->threads);
    int64_t exit_ns = title->context.process->row.end_ns;
    moving_work_finish(title->context.work, exit_ns ? MIN(exit_ns, end_ns) : end_ns, exit_ns != 0);
    gpu_title_finish(title->context.gpu, exit_ns ? MIN(exit_ns, end_ns) : end_ns);

    unreported -= title_reader_reported_count(title->reader);
    if (title_reader_is_overwritten(title->reader)) {
        title_context_warn_of_damage(&title->context);
        unreported = 1;
    }
    int64_t from_ns = title_clock_ns(title->context.clock, &(ClockSegment){0}, from_ticks);
    if (unreported > 0)
        builder_lose(source->session->builder, "events", 0, MIN(from_ns, end_ns), end_ns,
                     unreported);
    title_reader_free(title->reader);
    if (g_hash_table_lookup(source->titles_by_process, title->context.process) == title)
        g_hash_table_remove(source->titles_by_process, title->context.process);

    /* The title may not notice for a long time, so its pages are given back from here. */
    __atomic_store_n(&title->header->claim.owner, TITLE_OWNER_CLOSED, __ATOMIC_RELEASE);
    madvise(title_block(title->header, TITLE_HEADER_BLOCKS),
            title->context.memory_bytes - TITLE_HEADER_BLOCKS * TITLE_BLOCK_BYTES, MADV_REMOVE);
}

static void dismiss(TitleSource *source, Title *title, int64_t end_ns)
{
    if (title->reader)
        finish_reading(source, title,
                       title->replaced_ns ? MIN(title->replaced_ns, end_ns) : end_ns);
    if (title->context.process)
        process_unref(title->context.process);
    if (title->header)
        munmap(title->header, title->context.memory_bytes);
    g_free(title);
}

static void admit_all(TitleSource *source, int64_t watermark_ns)
{
    unsigned kept = 0;
    FOR_EACH_POINTER (Title, title, source->titles) {
        if (title->reader || admit(source, title, watermark_ns))
            source->titles->pdata[kept++] = title;
        else
            dismiss(source, title, watermark_ns);
    }
    g_ptr_array_set_size(source->titles, (int)kept);
}

static void yield_titles(TitleSource *source, int64_t watermark_ns)
{
    for (unsigned index = source->titles->len; index-- > 0;) {
        Title *title = source->titles->pdata[index];
        if (!title->reader || !is_for_another_recorder(source, title))
            continue;
        g_ptr_array_remove_index(source->titles, index);
        dismiss(source, title, watermark_ns);
        source->must_ring = true;
    }
}

static void settle_with_other_recorders(TitleSource *source, int64_t watermark_ns)
{
    if (title_listener_is_asked_to_yield(source->listener))
        yield_titles(source, watermark_ns);
    if (source->must_ring)
        title_listener_ring(source->listener);
    source->must_ring = false;
    title_listener_answer(source->listener);
    g_clear_pointer(&source->other_recorders, g_array_unref);
}

static bool is_over(const Title *title, int64_t watermark_ns)
{
    int64_t end_ns = title->replaced_ns ? title->replaced_ns : title->context.process->row.end_ns;
    return end_ns && end_ns <= watermark_ns;
}

static void search_for_containers(TitleSource *source)
{
    FOR_EACH_VALUE (const Process, process, source->session->builder->registry->processes) {
        if (!process->row.end_ns)
            title_listener_reach(source->listener, process->row.pid);
    }
    source->searched_ns = clock_now_ns();
}

static bool drain(void *state, int64_t watermark_ns)
{
    TitleSource *source = state;
    if (watermark_ns - source->searched_ns > CONTAINER_SEARCH_PERIOD_NS)
        search_for_containers(source);
    take_connections(source);
    admit_all(source, watermark_ns);
    cover_clocks(source, watermark_ns);
    settle_with_other_recorders(source, watermark_ns);

    bool has_more = false;
    bool is_pressed = false;
    unsigned kept = 0;
    FOR_EACH_POINTER (Title, title, source->titles) {
        bool is_behind = title->reader && drain_threads(title, watermark_ns);
        has_more |= is_behind;
        is_pressed |= is_behind && title_reader_is_filling(title->reader);
        if (title->reader && !is_behind && is_over(title, watermark_ns))
            dismiss(source, title, watermark_ns);
        else
            source->titles->pdata[kept++] = title;
    }
    g_ptr_array_set_size(source->titles, (int)kept);
    writer_hurry(source->session->builder->writer, is_pressed);
    if (source->session->brackets && !has_more)
        brackets_flush(source->session->brackets, watermark_ns);
    return has_more;
}

static void note_obstacles(TitleSource *source)
{
    FOR_EACH_VALUE (const Process, process, source->session->builder->registry->processes) {
        if (process->row.end_ns ||
            title_precedence(source->session, process) != TITLE_IN_RECORDED_TREE)
            continue;
        const char *obstacle = title_find_obstacle(process->row.pid);
        if (obstacle)
            g_hash_table_insert(source->obstacles, GINT_TO_POINTER(process->row.pid),
                                (char *)obstacle);
    }
}

static void stop(void *state, int64_t end_ns)
{
    TitleSource *source = state;
    take_connections(source);
    title_listener_close(source->listener);
    admit_all(source, INT64_MAX);
    cover_clocks(source, end_ns);
    for (unsigned index = 0; index < source->titles->len; index++)
        dismiss(source, source->titles->pdata[index], end_ns);
    g_clear_pointer(&source->session->brackets, brackets_free);
    FOR_EACH_ENTRY (pid, obstacle, source->obstacles)
        builder_warn(source->session->builder, "the events of process %d are missing: %s",
                     GPOINTER_TO_INT(pid), (const char *)obstacle);
    if (source->has_claimed || source->must_ring)
        title_listener_ring(
            source->listener); /* so that they go dormant, or on to another recorder */

    title_listener_free(source->listener);
    g_ptr_array_unref(source->titles);
    g_clear_pointer(&source->other_recorders, g_array_unref);
    g_hash_table_unref(source->obstacles);
    g_hash_table_unref(source->hellos_ns);
    g_hash_table_unref(source->titles_by_process);
    g_hash_table_unref(source->threads_by_id);
    title_names_free(source->names);
    for (size_t kind = 0; kind < G_N_ELEMENTS(source->clocks); kind++)
        title_clock_free(source->clocks[kind]);
}

static bool start(void *state, Session *session, GError **error)
{
    int64_t memory_mb = (session->options->event_memory_bytes + MEGABYTE - 1) / MEGABYTE;
    memory_mb = memory_mb > 0 ? MIN(memory_mb, TITLE_MEMORY_LIMIT_MB) : TITLE_MEMORY_DEFAULT_MB;
    TitleListener *listener =
        title_listener_new(title_precedence_listing(session, memory_mb), session->wake_fd, error);
    if (!listener)
        return false;

    TitleSource *source = state;
    *source = (TitleSource){.session = session,
                            .listener = listener,
                            .clocks = {title_clock_new(), title_clock_new()},
                            .names = title_names_new(session->builder->writer),
                            .threads_by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
                            .titles_by_process = g_hash_table_new(NULL, NULL),
                            .hellos_ns = g_hash_table_new(NULL, NULL),
                            .obstacles = g_hash_table_new(NULL, NULL),
                            .titles = g_ptr_array_new()};
    session->clocks = source->clocks;
    const RecordOptions *options = session->options;
    if (options->type == CAPTURE_TIMING &&
        (options->brackets || options->saved_lists || options->usdt_probes))
        session->brackets = brackets_new(session->builder->writer);
    cover_clocks(source, 0);
    title_listener_reach(listener, session->root_pid);
    search_for_containers(source);
    if (!session->from_launch) {
        note_obstacles(source);
        title_listener_ask_to_yield(listener);
    }
    source->rung_ns = clock_now_ns();
    /* A process that has yet to start looks for recorders unasked. */
    if (!session->from_launch || session->options->scope != SCOPE_TREE)
        title_listener_ring(listener);
    return true;
}

/* The token leads a launched title's runtimes to this recorder. Without it they look for one, as
 * they do for an attach. */
static char **lead_to_recorder(const RecordOptions *options, char **environment)
{
    if (options->hands_off || g_strcmp0(g_environ_getenv(environment, TITLE_VARIABLE), "off") == 0)
        return environment;
    g_autofree char *token = g_strdup_printf("%016" PRIx64, title_listener_token());
    return g_environ_setenv(environment, TITLE_VARIABLE, token, true);
}

const Source title_source = {.state_bytes = sizeof(TitleSource),
                             .environment = lead_to_recorder,
                             .start = start,
                             .drain = drain,
                             .stop = stop};
