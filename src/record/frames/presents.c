/* The source of frames between presents. It only watches which libraries the title and its
 * descendants load, and touches none of them until one has a library that can present. */
#include "base/duration.h"
#include "builder/tasks.h"
#include "instrument/patch/leak_check.h"
#include "record/frames/present_agent.h"
#include "record/frames/present_functions.h"
#include "record/frames/uprobes.h"
#include "record/live/feed.h"
#include "record/source.h"
#include "symbols/binary/address_space.h"

/* Where the kernel reports no mappings, /proc is asked this often: more for a young process. */
#define YOUTH_NS (5 * SECOND_NS)
#define POLL_REST_NS (100 * MILLISECOND_NS)

/* A small program presents within this time of loading its graphics libraries, and only a few
 * milliseconds after it has made a Vulkan device. */
#define FIRST_PRESENT_NS (500 * MILLISECOND_NS)

/* A process is looked at for a debugger this often. A tracer that stays for less is none. */
#define DEBUGGER_REST_NS (100 * MILLISECOND_NS)

typedef struct Watched {
    Process *process; /* counted */
    int64_t met_ns;
    int64_t next_poll_ns;
    uint64_t version;   /* changes with its mappings */
    uint64_t libraries; /* changes with those that may present; 0 for none */
    int64_t next_debugger_look_ns;
    int64_t traced_since_ns; /* 0 if it had no tracer at the last look */
    int leader_changes;
    Uprobes *uprobes;
} Watched;

typedef struct PresentSource {
    Session *session;
    int program_fd; /* for uprobes; -1 if there are none */
    BinarySet *binaries;
    GHashTable *watched; /* by Process */
    PresentAgent *agent;
    bool has_given_up;
} PresentSource;

static void watched_free(void *data)
{
    Watched *watched = data;
    g_clear_pointer(&watched->uprobes, uprobes_free);
    process_unref(watched->process);
    g_free(watched);
}

static uint64_t poll_libraries(Watched *watched, int64_t now_ns)
{
    pid_t pid = watched->process->row.pid;
    if (now_ns < watched->next_poll_ns)
        return watched->libraries;
    if (now_ns - watched->met_ns > YOUTH_NS)
        watched->next_poll_ns = now_ns + POLL_REST_NS;
    uint64_t version = thread_status(pid, "VmLib");
    if (version == watched->version)
        return watched->libraries;
    watched->version = version;
    uint64_t sum = 0;
    g_autoptr(GArray) regions = maps_read(pid);
    FOR_EACH (const Region, region, regions)
        sum += region->is_code && path_may_present(region->path) ? region->range.start : 0;
    return sum;
}

static uint64_t sum_libraries(Watched *watched)
{
    const AddressSpace *space = process_code_space(watched->process->code);
    uint64_t version = space->version << 24 ^ space->mappings->len;
    if (version == watched->version)
        return watched->libraries;
    watched->version = version;
    uint64_t sum = 0;
    FOR_EACH (const Mapping, mapping, space->mappings) {
        const char *path = mapping->unopened ? mapping->unopened->path
                           : mapping->binary ? mapping->binary->path
                                             : "";
        sum += path_may_present(path) ? mapping->range.start + mapping->range.end : 0;
    }
    return sum;
}

/* A present comes long after the load of its library. */
static void ignore_miss(G_GNUC_UNUSED int64_t count, G_GNUC_UNUSED int64_t since_ns,
                        G_GNUC_UNUSED const char *cause, G_GNUC_UNUSED void *context)
{
}

/* The injector serves one process. The System Monitor leaves it to the captures that Home takes. */
static void start_hooks(PresentSource *source, pid_t pid)
{
    Session *session = source->session;
    source->has_given_up = true;
    if (session->options->is_monitor)
        feed_tell(session->options, FEED_GRAPHICS, 0, 0, "");
    if (session->options->is_monitor || injector_has_agents(session->injector))
        return;
    g_autoptr(GArray) regions = maps_read(pid);
    if (process_checks_leaks(pid, regions)) {
        builder_unavailable(session->builder, FEATURE_PRESENTS,
                            "Presents are not recorded, since the ptrace that hooks need would "
                            "break LeakSanitizer; " LEAK_CHECK_CURE ".");
        return;
    }
    source->agent = present_agent_new(session);
    session->builder->own_code = injector_own_code(session->injector);
    injector_start(session->injector, &(Route){pid, .fail = present_agent_fail, .miss = ignore_miss,
                                               .context = source->agent,
                                               .despite_seccomp = session->options->despite_seccomp,
                                               .returns_at_once = true});
}

static void take_refusal(PresentSource *source, pid_t pid, int failure)
{
    Session *session = source->session;
    source->has_given_up = true;
    if (session->options->command && !injector_has_agents(session->injector))
        start_hooks(source, pid);
    else
        builder_unavailable(session->builder, FEATURE_PRESENTS,
                            "Presents are not recorded, since the kernel refused a uprobe (%s); "
                            "before Linux 6.6, record as root, or add --access perf to use hooks.",
                            g_strerror(failure));
}

static bool has_foreign_tracer(pid_t pid)
{
    int64_t tracer = thread_status(pid, "TracerPid");
    return tracer > 0 && thread_status((pid_t)tracer, "Tgid") != getpid();
}

/* The kernel takes a debugger's breakpoint at a uprobe for the uprobe, and the debugger never sees
 * it hit. Returns whether the process must be without uprobes for now. */
static bool yield_to_debugger(PresentSource *source, Watched *watched, int64_t now_ns)
{
    const ProcessRow *row = &watched->process->row;
    if (now_ns >= watched->next_debugger_look_ns || !watched->uprobes) {
        watched->next_debugger_look_ns = now_ns + DEBUGGER_REST_NS;
        watched->traced_since_ns =
            has_foreign_tracer(row->pid) ? watched->traced_since_ns ?: now_ns : 0;
        if (watched->traced_since_ns && now_ns - watched->traced_since_ns >= DEBUGGER_REST_NS) {
            g_clear_pointer(&watched->uprobes, uprobes_free);
            builder_warn(
                source->session->builder,
                "The presents of %s (%ld) are not recorded while a debugger is attached to "
                "it, since a uprobe would hide breakpoints.",
                row->name, row->pid);
        }
    }
    return watched->traced_since_ns && !watched->uprobes;
}

static void watch(PresentSource *source, Process *process, int64_t now_ns)
{
    Session *session = source->session;
    pid_t pid = process->row.pid;
    Watched *watched = g_hash_table_lookup(source->watched, process);
    if (!watched) {
        watched =
            g_memdup2(&(Watched){g_rc_box_acquire(process), .met_ns = now_ns}, sizeof *watched);
        g_hash_table_insert(source->watched, process, watched);
    }
    if (watched->leader_changes != process->leader_changes)
        g_clear_pointer(&watched->uprobes, uprobes_free_now);
    watched->leader_changes = process->leader_changes;
    bool is_polled = process->polled || session->builder->options.polls_mappings;
    uint64_t libraries = is_polled ? poll_libraries(watched, now_ns) : sum_libraries(watched);
    bool has_changed = libraries != watched->libraries;
    watched->libraries = libraries;
    if (!libraries)
        return;
    if (source->program_fd < 0) {
        if (process->row.is_title || !session->options->title_name)
            start_hooks(source, pid);
        return;
    }
    if (yield_to_debugger(source, watched, now_ns))
        return;
    has_changed |= !watched->uprobes;
    if (has_changed)
        session->busy_until_ns = now_ns + FIRST_PRESENT_NS;
    if (!watched->uprobes)
        watched->uprobes = uprobes_new(
            source->program_fd, source->binaries, pid,
            pid == session->options->pid ? privileges_fd(session->privileges, HELPER_MEMORY, 0)
                                         : -1,
            hooks_functions(session->options) && injector_has_agents(session->injector));
    int failure =
        has_changed ? uprobes_cover_libraries(watched->uprobes, session->options->gpu) : 0;
    failure = failure ?: uprobes_cover_devices(watched->uprobes, session->options->gpu);
    failure = failure ?: uprobes_cover_jumps(watched->uprobes);
    if (failure)
        take_refusal(source, pid, failure);
}

static gboolean has_ended(void *process, G_GNUC_UNUSED void *watched, G_GNUC_UNUSED void *context)
{
    return ((const Process *)process)->row.end_ns != 0;
}

static bool drain(void *state, int64_t watermark_ns)
{
    PresentSource *source = state;
    if (source->agent)
        present_agent_drain(source->agent, watermark_ns);
    if (source->has_given_up)
        return false;
    int64_t now_ns = clock_now_ns();
    Registry *registry = source->session->builder->registry;
    if (registry->title && registry->title->code && !registry->title->held)
        watch(source, registry->title, now_ns);
    FOR_EACH_VALUE (Process, process, registry->processes) {
        if (process->in_tree && process != registry->title && process->code && !process->held &&
            !process->row.end_ns && !source->has_given_up)
            watch(source, process, now_ns);
    }
    g_hash_table_foreach_remove(source->watched, has_ended, NULL);
    return false;
}

static bool start(void *state, Session *session, G_GNUC_UNUSED GError **error)
{
    PresentSource *source = state;
    *source =
        (PresentSource){session, privileges_fd(session->privileges, HELPER_PRESENT_PROGRAM, 0),
                        binary_set_new(), g_hash_table_new_full(NULL, NULL, NULL, watched_free),
                        .has_given_up = session->options->hands_off};
    binary_set_tell_copies_apart(source->binaries);
    if (session->options->hands_off) {
        builder_unavailable(session->builder, FEATURE_PRESENTS,
                            "Presents are not recorded, so a game may have no frames; leave out "
                            "--hands-off.");
    } else if (source->program_fd < 0 && injector_has_agents(session->injector)) {
        /* The title is entered anyway. */
        source->agent = present_agent_new(session);
        source->has_given_up = true;
    }
    return true;
}

static void stop(void *state, int64_t end_ns)
{
    PresentSource *source = state;
    if (source->agent)
        present_agent_stop(source->agent, end_ns);
    g_hash_table_unref(source->watched);
    binary_set_free(source->binaries);
}

static bool is_wanted(const Session *session)
{
    return session->options->type == CAPTURE_TIMING && !session->options->frame_function;
}

const Source presents_source = {.state_bytes = sizeof(PresentSource),
                                .is_wanted = is_wanted,
                                .start = start,
                                .drain = drain,
                                .stop = stop};
