/* Home's life, and the thread that keeps up with the title and the recorders. */
#include "server/home/state.h"

#include <unistd.h>

#include "base/duration.h"
#include "store/read/capture.h"

#define UPDATE_PERIOD_US (25 * G_TIME_SPAN_MILLISECOND)

static const Column taken_columns[] = {
    {"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
    {"type", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"duration", "Duration", COLUMN_DURATION, COLUMN_SHOWN},
    {"cause", "Cause", COLUMN_TEXT, COLUMN_SHOWN},
    {"order", "Request", COLUMN_ID, COLUMN_LINK},
};

void capture_request_clear(CaptureRequest *request)
{
    job_free(request->job);
    record_options_clear(&request->options);
    g_clear_pointer(&request->given, g_hash_table_unref);
    g_free(request->path);
    g_free(request->command);
    g_free(request->cause);
    g_free(request->complaints);
    *request = (CaptureRequest){.number = request->number};
}

static void take_values(Home *home, const FeedMessage *message)
{
    bool of_frames = message->kind == FEED_FRAMES;
    history_add(home->history, &(HistoryReading){of_frames ? "frames" : "counters", message->text,
                                                 of_frames ? "ns" : "", message->time_ns,
                                                 message->count, message->sum, message->peak});
}

static void list_capture(Home *home, const char *path, int64_t from_ns, int64_t to_ns,
                         const char *cause)
{
    CaptureRequest *request = &home->request;
    g_autofree char *name = g_path_get_basename(path);
    TABLE_ADD(home->taken, cell_text(name), cell_text(CAPTURE_TYPE_NAMES[request->options.type]),
              cell_integer(from_ns - home->origin_ns), cell_integer(to_ns - from_ns),
              cell_text(cause), cell_integer(request->number));
    request->has_saved = true;
}

/* What a recorder wrote before it failed or was killed still opens. */
static void list_partial_capture(Home *home)
{
    const CaptureRequest *request = &home->request;
    g_autoptr(Capture) capture = capture_open(request->path, NULL);
    if (capture && capture_start_ns(capture) >= request->start_ns)
        list_capture(home, request->path, capture_start_ns(capture), capture_end_ns(capture),
                     "Partial: the recorder did not finish it");
}

static void take_message(Home *home, const FeedMessage *message)
{
    CaptureRequest *request = &home->request;
    if (message->kind == FEED_BEGUN) {
        request->start_ns = message->time_ns;
        g_free(request->path);
        request->path = g_strdup(message->text);
        request->phase = MAX(request->phase, PHASE_RECORDING);
    } else if (message->kind == FEED_ENDED) {
        request->phase = PHASE_FINISHING;
    } else if (message->kind == FEED_CRASHED) {
        g_free(home->title->crash);
        home->title->crash = g_utf8_make_valid(message->text, -1);
    } else if (message->kind == FEED_CAUSE) {
        g_free(request->cause);
        request->cause = g_strdup(message->text);
    } else if (message->kind == FEED_SAVED) {
        list_capture(home, message->text, message->time_ns, message->end_ns, request->cause);
        g_clear_pointer(&request->cause, g_free);
    }
}

/* Returns whether the job has exited. */
static bool hear_out(Home *home, Job *job, bool *failed)
{
    bool exited = job_has_exited(job, failed);
    for (FeedMessage message; job_receive(job, &message);) {
        if (message.kind == FEED_FRAMES || message.kind == FEED_COUNTER)
            take_values(home, &message);
        else if (message.kind == FEED_GRAPHICS)
            home->title_has_graphics = true;
        else if (job == home->request.job)
            take_message(home, &message);
    }
    job_complaints(job);
    return exited;
}

static void follow_request(Home *home)
{
    CaptureRequest *request = &home->request;
    bool exited = hear_out(home, request->job, &request->failed);
    g_free(request->complaints);
    request->complaints = g_strdup(job_complaints(request->job));
    if (exited) {
        if (request->start_ns && !request->has_saved)
            list_partial_capture(home);
        g_clear_pointer(&request->job, job_free);
        request->phase = PHASE_IDLE;
    }
}

/* A recorder that stops no thread and keeps nothing. It asks nothing of the kernel either, but for
 * the uprobes of a title that has graphics. */
static void start_monitor(Home *home)
{
    g_autofree char *pid = g_strdup_printf("--pid=%d", home->title->pid);
    char *means = home->monitor_has_uprobes ? "--no-switch-stacks" : "--access=none";
    char *command[] = {
        "tickscope", "record", pid,         means, "--sample-rate=0", "--scope=tree", "--ring=1ms",
        "--monitor", "-o",     "/dev/null", NULL};
    home->monitor = job_start(command, home->monitor_has_uprobes ? home->helper_fd : -1, NULL);
    home->monitor_failed = !home->monitor;
}

void home_stop_monitor(Home *home)
{
    if (!home->monitor)
        return;
    job_ask_to_stop(home->monitor);
    job_wait(home->monitor);
    hear_out(home, home->monitor, &(bool){false});
    g_clear_pointer(&home->monitor, job_free);
}

void home_update(Home *home)
{
    if (home->request.job)
        follow_request(home);
    if (home->monitor && hear_out(home, home->monitor, &home->monitor_failed))
        g_clear_pointer(&home->monitor, job_free);
    home->title_lives = home->title_lives && home_title_lives(home->title);
    if (!home->title_lives)
        return;

    int64_t before_ns = home->now_ns;
    home->now_ns = clock_now_ns();
    if (!home->title->pid)
        return;
    if (!home->gauges)
        home->gauges = gauges_new(home->title->pid);
    if (home->now_ns / FEED_STEP_NS != before_ns / FEED_STEP_NS)
        gauges_read(home->gauges, home->history, home->now_ns);
    if (home->title_has_graphics && !home->monitor_has_uprobes &&
        (home->helper_fd >= 0 || geteuid() == 0)) {
        home_stop_monitor(home);
        home->monitor_has_uprobes = true;
    }
    if (!home->request.job && !home->monitor && !home->monitor_failed)
        start_monitor(home);
}

void home_connect(Home *home, HomeTitle *title)
{
    g_clear_pointer(&home->monitor, job_free);
    capture_request_clear(&home->request);
    home_title_free(home->title);
    history_free(home->history);
    g_clear_pointer(&home->gauges, gauges_free);
    table_free(home->taken);

    home->title = title;
    home->title_lives = title;
    home->monitor_failed = home->monitor_has_uprobes = home->title_has_graphics = false;
    home->connection++;
    home->now_ns = clock_now_ns();
    home->origin_ns = home->now_ns / FEED_STEP_NS * FEED_STEP_NS;
    home->history = history_new(home->origin_ns);
    home->taken = TABLE_NEW(taken_columns);
    g_cond_signal(&home->changed);
}

static void *watch(void *data)
{
    Home *home = data;
    g_mutex_lock(&home->mutex);
    while (!home->is_closing) {
        home_update(home);
        if (home->title_lives || home->request.job || home->monitor)
            g_cond_wait_until(&home->changed, &home->mutex,
                              g_get_monotonic_time() + UPDATE_PERIOD_US);
        else
            g_cond_wait(&home->changed, &home->mutex);
    }
    g_mutex_unlock(&home->mutex);
    return NULL;
}

Home *home_new(const char *folder, int helper_fd)
{
    Home *home = g_new0(Home, 1);
    home->folder = g_canonicalize_filename(folder, NULL);
    home->helper_fd = helper_fd;
    g_mutex_init(&home->mutex);
    g_cond_init(&home->changed);
    home_connect(home, NULL);
    home->watcher = g_thread_new("home", watch, home);
    return home;
}

void home_free(Home *home)
{
    if (!home)
        return;
    g_mutex_lock(&home->mutex);
    home->is_closing = true;
    home_connect(home, NULL);
    g_mutex_unlock(&home->mutex);
    g_thread_join(home->watcher);
    history_free(home->history);
    table_free(home->taken);
    g_cond_clear(&home->changed);
    g_mutex_clear(&home->mutex);
    g_free(home->folder);
    g_free(home);
}
