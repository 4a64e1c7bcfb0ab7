/* Records when the title was throttled, because its cgroup or one above it had used up its CPU
 * quota. To the scheduler's events, such a thread looks like any other that is ready. */
#include "base/duration.h"
#include "builder/tasks.h"
#include "os/procfs.h"
#include "record/source.h"
#include "store/streams/rows_cgroup.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define READ_INTERVAL_NS (10 * MILLISECOND_NS)

/* A launcher may move the title to another cgroup, or set the quota late. */
#define LONGEST_SEARCH_INTERVAL_NS SECOND_NS

typedef struct ThrottleSource {
    Session *session;
    int64_t title_id; /* 0 until the registry has the process */
    GPtrArray *paths; /* of the cpu.stat of each cgroup that has a quota */
    int64_t next_search_ns;
    int64_t read_ns; /* when `total_ns` was read */
    int64_t total_ns;
} ThrottleSource;

/* The number in a file after `key`, or at its start for ""; 0 if there is none. */
static int64_t read_number(const char *path, const char *key)
{
    g_autofree char *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    return found ? g_ascii_strtoll(found + strlen(key), NULL, 10) : 0;
}

static int64_t read_total_ns(const GPtrArray *paths, const char *key, int64_t unit_ns)
{
    int64_t total_ns = 0;
    FOR_EACH_POINTER (const char, path, paths)
        total_ns += read_number(path, key) * unit_ns;
    return total_ns;
}

static int64_t read_throttled_ns(const GPtrArray *paths)
{
    return read_total_ns(paths, "\nthrottled_usec ", MICROSECOND_NS)
               ?: read_total_ns(paths, "\nthrottled_time ", 1);
}

/* `line` is of /proc/PID/cgroup: "0::/path" in version 2, and "3:cpu,cpuacct:/path" in version 1.
 */
static void add_limited_cgroups(GPtrArray *paths, const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);
    if (g_strv_length(fields) != 3)
        return;
    g_auto(GStrv) controllers = g_strsplit(fields[1], ",", 0);
    bool is_unified = !*fields[1];
    if (!is_unified && !g_strv_contains((const char *const *)controllers, "cpu"))
        return;
    for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
        *end = '\0';
        g_autofree char *quota = g_build_filename(
            CGROUP_ROOT, fields[1], fields[2], is_unified ? "cpu.max" : "cpu.cfs_quota_us", NULL);
        if (!g_str_equal(fields[2], "/") && read_number(quota, "") > 0)
            g_ptr_array_add(paths,
                            g_build_filename(CGROUP_ROOT, fields[1], fields[2], "cpu.stat", NULL));
    }
}

static void search(ThrottleSource *source, int64_t now_ns)
{
    g_autofree char *text = procfs_read(source->session->root_pid, "cgroup", NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    g_ptr_array_set_size(source->paths, 0);
    for (char **line = lines; *line; line++)
        add_limited_cgroups(source->paths, *line);
    source->total_ns = read_throttled_ns(source->paths);
    source->read_ns = now_ns;
    source->next_search_ns =
        now_ns + MIN(now_ns - source->session->builder->start_ns, LONGEST_SEARCH_INTERVAL_NS);
}

static void add_throttles(ThrottleSource *source, int64_t now_ns)
{
    Builder *builder = source->session->builder;
    int64_t total_ns = read_throttled_ns(source->paths);
    const Process *title = registry_live_process(builder->registry, source->session->root_pid);
    source->title_id = title ? title->row.id : source->title_id;
    if (!source->title_id)
        return;
    if (total_ns > source->total_ns && now_ns > source->read_ns)
        writer_add(builder->writer, STREAM_THROTTLES,
                   &(ThrottleRow){{source->title_id, source->read_ns, now_ns - source->read_ns},
                                  total_ns - source->total_ns});
    source->total_ns = total_ns;
    source->read_ns = now_ns;
}

static bool start(void *state, Session *session, GError **error G_GNUC_UNUSED)
{
    *(ThrottleSource *)state =
        (ThrottleSource){.session = session, .paths = g_ptr_array_new_with_free_func(g_free)};
    search(state, clock_now_ns());
    return true;
}

static bool drain(void *state, int64_t watermark_ns G_GNUC_UNUSED)
{
    ThrottleSource *source = state;
    int64_t now_ns = clock_now_ns();
    if (now_ns < source->read_ns + READ_INTERVAL_NS)
        return false;
    add_throttles(source, now_ns);
    if (source->title_id && now_ns >= source->next_search_ns)
        search(source, now_ns);
    return false;
}

static void stop(void *state, int64_t end_ns)
{
    ThrottleSource *source = state;
    add_throttles(source, end_ns);
    g_ptr_array_unref(source->paths);
}

const Source throttle_source = {
    .state_bytes = sizeof(ThrottleSource), .start = start, .drain = drain, .stop = stop};
