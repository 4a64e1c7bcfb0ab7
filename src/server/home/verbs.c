/* What the page can ask of Home. */
#include "server/home/state.h"

#include <sys/stat.h>

#include "base/error.h"
#include "os/spawn.h"
#include "record/output.h"
#include "server/home/doctor.h"
#include "server/home/request.h"

#define POINT_LIMIT 4096

static const Column state_columns[] = {
    {"connection", "Connection", COLUMN_ID, COLUMN_LINK},
    {"title", "Title", COLUMN_TEXT, COLUMN_SHOWN},
    {"pid", "PID", COLUMN_ID, COLUMN_SHOWN},
    {"program", "Program", COLUMN_TEXT, COLUMN_SHOWN},
    {"running", "Running", COLUMN_FLAG, COLUMN_SHOWN},
    {"launched", "Launched here", COLUMN_FLAG, COLUMN_SHOWN},
    {"now", "Now", COLUMN_TIME, COLUMN_SHOWN},
    {"folder", "Folder", COLUMN_TEXT, COLUMN_SHOWN},
    {"taken", "Captures taken", COLUMN_COUNT, COLUMN_SHOWN},
    {"order", "Request", COLUMN_ID, COLUMN_LINK},
    {"phase", "Phase", COLUMN_TEXT, COLUMN_SHOWN},
    {"type", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"function", "Function", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"limit", "Duration or timeout", COLUMN_DURATION, COLUMN_SHOWN},
    {"ring", "Ring", COLUMN_DURATION, COLUMN_SHOWN},
    {"file", "File", COLUMN_TEXT, COLUMN_SHOWN},
    {"command", "Command", COLUMN_TEXT, COLUMN_SHOWN},
    {"log", "Log", COLUMN_TEXT, COLUMN_SHOWN},
    {"log_size", "Size of the log", COLUMN_BYTES, COLUMN_SHOWN},
    {"crash", "Crash", COLUMN_TEXT, COLUMN_SHOWN},
    {"failed", "Failed", COLUMN_FLAG, COLUMN_SHOWN},
    {"complaints", "Warnings", COLUMN_TEXT, COLUMN_SHOWN},
    {"seen", "Programs seen", COLUMN_TEXT, COLUMN_SHOWN},
};

static Table *tell_state(Home *home, G_GNUC_UNUSED const Options *options,
                         G_GNUC_UNUSED GError **error)
{
    static const char *const phases[] = {"idle", "starting", "recording", "finishing"};
    const HomeTitle *title = home->title ? home->title : &(HomeTitle){0};
    const CaptureRequest *request = &home->request;
    const RecordOptions *asked = &request->options;
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", title->pid);
    g_autofree char *program = home->title_lives ? g_file_read_link(link, NULL) : NULL;
    g_autofree char *file = request->path ? g_path_get_basename(request->path) : NULL;
    g_autoptr(GString) seen = g_string_new(NULL);
    for (guint i = 0; title->seen && i < title->seen->len; i++)
        g_string_append_printf(seen, i ? ", %s" : "%s", (char *)title->seen->pdata[i]);

    Table *table = TABLE_NEW(state_columns);
    TABLE_ADD(
        table, cell_integer(home->connection), cell_text(title->name), cell_id(title->pid),
        cell_text(program), cell_integer(home->title_lives), cell_integer(title->was_launched),
        cell_integer(home->now_ns - home->origin_ns), cell_text(home->folder),
        cell_integer(home->taken->row_count), cell_integer(request->number),
        cell_text(listens(asked) && request->phase == PHASE_RECORDING ? "listening"
                                                                      : phases[request->phase]),
        cell_text(CAPTURE_TYPE_NAMES[asked->type]), cell_text(asked->function),
        cell_if(request->start_ns, cell_integer(request->start_ns - home->origin_ns)),
        cell_id(listens(asked) ? asked->timeout_ns : asked->duration_ns),
        cell_if(asked->ring_ns < ENDLESS_RING_NS, cell_id(asked->ring_ns)), cell_text(file),
        cell_text(request->command), cell_text(title->log ? title->log->path : NULL),
        cell_integer(title->log ? title_log_size_bytes(title->log) : 0), cell_text(title->crash),
        cell_integer(request->failed), cell_text(request->complaints), cell_text(seen->str));
    return table;
}

static const Parameter monitor_parameters[] = {{"from", PARAMETER_DURATION},
                                               {"to", PARAMETER_DURATION},
                                               {"points", PARAMETER_INTEGER, .fallback = "300"},
                                               {0}};

static Table *tell_monitor(Home *home, const Options *options, G_GNUC_UNUSED GError **error)
{
    int64_t to_ns =
        options_has(options, "to") ? options_number(options, "to") : home->now_ns - home->origin_ns;
    int64_t point_count = options_number(options, "points");
    return history_table(home->history, options_number(options, "from"), to_ns,
                         CLAMP(point_count, 1, POINT_LIMIT));
}

static Table *tell_form(G_GNUC_UNUSED Home *home, G_GNUC_UNUSED const Options *options,
                        G_GNUC_UNUSED GError **error)
{
    return capture_request_form();
}

static Table *tell_taken(Home *home, G_GNUC_UNUSED const Options *options,
                         G_GNUC_UNUSED GError **error)
{
    return table_copy_flat(home->taken);
}

static Table *tell_log(Home *home, G_GNUC_UNUSED const Options *options,
                       G_GNUC_UNUSED GError **error)
{
    return title_log_tail(home->title ? home->title->log : NULL);
}

static Table *tell_processes(G_GNUC_UNUSED Home *home, G_GNUC_UNUSED const Options *options,
                             G_GNUC_UNUSED GError **error)
{
    return home_title_candidates();
}

static Table *tell_doctor(Home *home, G_GNUC_UNUSED const Options *options, GError **error)
{
    return doctor_examine(false, home->helper_fd, error);
}

static Table *tell_recent(Home *home, G_GNUC_UNUSED const Options *options, GError **error)
{
    static const Column columns[] = {{"name", "Name", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"written", "Written", COLUMN_TEXT, COLUMN_SHOWN},
                                     {"size", "Size", COLUMN_BYTES, COLUMN_SHOWN}};
    g_autoptr(GDir) folder = g_dir_open(home->folder, 0, error);
    Table *table = folder ? TABLE_NEW(columns) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = home_capture_path(home, name, NULL);
        struct stat status;
        if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(status.st_mtime);
        g_autofree char *written = time ? g_date_time_format(time, "%F %T") : NULL;
        TABLE_ADD(table, cell_text(name), cell_text(written), cell_integer(status.st_size));
    }
    if (table)
        table_sort(table, "-written", NULL);
    return table;
}

char *home_capture_path(const Home *home, const char *name, GError **error)
{
    if (name && g_str_has_suffix(name, ".tks") && !strchr(name, '/'))
        return g_build_filename(home->folder, name, NULL);
    error_set(error, "only a .tks file in %s opens from here; give others to \"tickscope view\"",
              home->folder);
    return NULL;
}

static bool check_idle(const Home *home, GError **error)
{
    return !home->request.job ||
           error_set(error, "a %s capture of %s is under way; stop it, or wait for it to end",
                     CAPTURE_TYPE_NAMES[home->request.options.type], home->title->name);
}

static bool check_title(const Home *home, GError **error)
{
    if (!home->title)
        return error_set(error, "no title is connected; launch or attach to one on the Home page");
    if (!home->title_lives)
        return error_set(error, "%s has exited; launch it again on the Home page",
                         home->title->name);
    return home->title->pid ||
           error_set(error, "%s has not been started yet; wait for it, or check the title's name",
                     home->title->name);
}

/* Nothing could end a running title that was launched here, once another had taken its place. */
static bool check_free(const Home *home, GError **error)
{
    return check_idle(home, error) &&
           (!home->title_lives || !home->title->was_launched ||
            error_set(error, "%s is running; end it, or disconnect from it, first",
                      home->title->name));
}

static Table *connect_to(Home *home, HomeTitle *title)
{
    if (!title)
        return NULL;
    home_connect(home, title);
    return tell_state(home, NULL, NULL);
}

static Table *launch(Home *home, const Options *options, GError **error)
{
    return check_free(home, error)
               ? connect_to(home, home_title_launch(options, home->folder, error))
               : NULL;
}

static const Parameter attach_parameters[] = {{"pid", PARAMETER_INTEGER, .most = INT32_MAX}, {0}};

static Table *attach(Home *home, const Options *options, GError **error)
{
    pid_t pid = options_number(options, "pid");
    return check_free(home, error) ? connect_to(home, home_title_attach(pid, error)) : NULL;
}

static Table *disconnect(Home *home, const Options *options, GError **error)
{
    if (!check_idle(home, error))
        return NULL;
    home_connect(home, NULL);
    return tell_state(home, options, error);
}

static Table *end_title(Home *home, const Options *options, GError **error)
{
    if (home->request.job && home->title->was_launched)
        job_expect_end(home->request.job);
    bool ended = home->title_lives ? home_title_end(home->title, error) : check_title(home, error);
    return ended ? tell_state(home, options, error) : NULL;
}

static Table *tell_command(Home *home, const Options *options, GError **error)
{
    static const Column columns[] = {{"command", "Command", COLUMN_TEXT, COLUMN_SHOWN}};
    g_auto(RecordOptions) asked = {0};
    if (!check_title(home, error) || !capture_request_read(&asked, options->given, error))
        return NULL;
    g_auto(GStrv) command = capture_request_command(&asked, options->given, home->title, NULL);
    g_autofree char *line = spawn_quote(command);
    Table *table = TABLE_NEW(columns);
    TABLE_ADD(table, cell_text(line));
    return table;
}

static Table *start(Home *home, const Options *options, GError **error)
{
    g_auto(RecordOptions) asked = {0};
    if (!check_title(home, error) || !check_idle(home, error) ||
        !capture_request_read(&asked, options->given, error))
        return NULL;
    g_autofree char *path = output_default_path(home->folder, home->title->name, ".tks");
    g_auto(GStrv) command = capture_request_command(&asked, options->given, home->title, path);
    home_stop_monitor(home);
    Job *job = job_start(command, home->helper_fd, error);
    if (!job)
        return NULL;
    capture_request_clear(&home->request);
    home->request = (CaptureRequest){.job = job,
                                     .number = home->request.number + 1,
                                     .phase = PHASE_STARTING,
                                     .given = g_hash_table_ref(options->given),
                                     .options = asked,
                                     .path = g_steal_pointer(&path),
                                     .command = spawn_quote(command)};
    asked = (RecordOptions){0};
    return tell_state(home, options, error);
}

static Table *stop(Home *home, const Options *options, GError **error)
{
    if (home->request.job) {
        job_ask_to_stop(home->request.job);
        home->request.phase = PHASE_FINISHING;
    }
    return tell_state(home, options, error);
}

static Table *save(Home *home, const Options *options, GError **error)
{
    if (home->request.phase != PHASE_RECORDING || !home->request.options.ring_ns) {
        error_set(error, "the flight recorder is not running; start it first");
        return NULL;
    }
    job_ask_to_save(home->request.job);
    return tell_state(home, options, error);
}

static const HomeVerb verbs[] = {
    {"state", false, tell_state},
    {"monitor", false, tell_monitor, monitor_parameters},
    {"taken", false, tell_taken},
    {"log", false, tell_log},
    {"processes", false, tell_processes},
    {"recent", false, tell_recent},
    {"doctor", false, tell_doctor},
    {"form", false, tell_form},
    {"command", false, tell_command},
    {"launch", true, launch, home_launch_parameters},
    {"attach", true, attach, attach_parameters},
    {"disconnect", true, disconnect},
    {"end", true, end_title},
    {"start", true, start},
    {"stop", true, stop},
    {"save", true, save},
};

const HomeVerb *home_find_verb(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (g_str_equal(verbs[i].name, name))
            return &verbs[i];
    }
    return NULL;
}

Table *home_run(Home *home, const HomeVerb *verb, GHashTable *given, GError **error)
{
    const Options options = {given, {verb->parameters}};
    if (!options_check(&options, error))
        return NULL;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&home->mutex);
    home_update(home);
    return verb->run(home, &options, error);
}
