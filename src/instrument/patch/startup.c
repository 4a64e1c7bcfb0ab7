#include "instrument/patch/startup.h"

#include <elf.h>
#include <errno.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/snippets.h"
#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/setuid.h"
#include "instrument/patch/watchdog.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
#define PRELOAD_LIMIT_BYTES (32 * 1024)

bool startup_run_to_exec(Tracee *tracee)
{
    for (;;) {
        Stop stop = tracee_wait(tracee, 0);
        if (stop == STOP_EXEC || stop == STOP_GONE || stop == STOP_NONE)
            return stop == STOP_EXEC;
        tracee_resume(tracee, PTRACE_CONT);
    }
}

bool startup_run_through_exec(Tracee *tracee)
{
    int64_t deadline_ns = clock_now_ns() + EXEC_PATIENCE_NS;
    for (bool entered = false; clock_now_ns() < deadline_ns;) {
        tracee_resume(tracee, PTRACE_SYSCALL);
        Stop stop = tracee_wait(tracee, deadline_ns);
        /* While another thread's exec takes its place, the leader looks dead. */
        while (stop == STOP_GONE && entered && tracee->tid == tracee->pid &&
               thread_status(tracee->pid, "Threads") > 1 && clock_now_ns() < deadline_ns)
            stop = tracee_wait(tracee, deadline_ns);
        if (stop == STOP_EXEC || stop == STOP_GONE || stop == STOP_NONE || entered)
            return stop == STOP_EXEC;
        uint64_t number = tracee->registers.system_call;
        entered = stop == STOP_SYSCALL && (number == SYS_execve || number == SYS_execveat);
    }
    return false;
}

static void note_birth(const Tracee *parent, GHashTable *traced)
{
    unsigned long child = 0;
    if (ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &child) == 0)
        g_hash_table_add(traced, GINT_TO_POINTER(child));
}

static void keep_title(const Tracee *title, Tracee *kept)
{
    *kept = *title;
    ptrace(PTRACE_SETOPTIONS, title->tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC);
}

/* A process has its new name before its exec is over, so it may reach that stop only now. */
static void catch_late_exec(pid_t title_pid, Tracee *kept)
{
    Tracee title = {.pid = title_pid, .tid = title_pid};
    tracee_interrupt(&title);
    if (tracee_wait(&title, clock_now_ns() + EXEC_PATIENCE_NS) == STOP_EXEC)
        keep_title(&title, kept);
}

/* They are waited for in turns, since the parent of a vfork stops only once its child is free.
 * Those that do not stop in time are left to tracer_release_stragglers. */
static void release_tree(GHashTable *traced, const Tracee *kept)
{
    g_hash_table_remove(traced, GINT_TO_POINTER(kept->tid));
    g_autoptr(GArray) tracees = g_array_new(FALSE, FALSE, sizeof(Tracee));
    FOR_EACH_VALUE (void, tid, traced) {
        Tracee tracee = {.tid = GPOINTER_TO_INT(tid)};
        tracee_interrupt(&tracee);
        g_array_append_val(tracees, tracee);
    }
    int64_t deadline_ns = clock_now_ns() + SECOND_NS;
    for (guint i = 0; i < tracees->len; i++) {
        Tracee tracee = g_array_index(tracees, Tracee, i);
        pid_t tid = tracee.tid;
        tracee.pid = thread_status(tid, "Tgid");
        unsigned long child = 0;
        if (tracee_wait(&tracee, clock_now_ns()) == STOP_NONE) {
            if (clock_now_ns() < deadline_ns)
                g_array_append_val(tracees, tracee);
            continue;
        }
        if (tracee.stop == STOP_BIRTH && ptrace(PTRACE_GETEVENTMSG, tid, NULL, &child) == 0 &&
            (pid_t)child != kept->tid)
            g_array_append_vals(tracees, &(Tracee){.tid = (pid_t)child}, 1);
        tracee_release(&tracee);
    }
}

pid_t startup_search_tree(pid_t root_pid, TitleTest *test, void *context, Tracee *tracee)
{
    g_autoptr(GHashTable) traced = g_hash_table_new(NULL, NULL);
    g_hash_table_add(traced, GINT_TO_POINTER(root_pid));
    pid_t title_pid = 0;
    *tracee = (Tracee){0};
    while (!title_pid && !tracer_is_cancelled() && !watchdog_is_stop_due()) {
        Tracee next;
        Stop stop = tracee_wait_any(&next);
        if (stop == STOP_GONE) {
            g_hash_table_remove(traced, GINT_TO_POINTER(next.tid));
            /* The root's status is for the recorder's main thread to collect. */
            if (!next.tid || next.tid == root_pid)
                g_usleep(1000);
            /* A process that was released to gain privileges may yet start the title. */
            if (!next.tid)
                title_pid = test(0, context);
        } else if (stop == STOP_NONE) {
            title_pid = test(0, context);
        } else if (stop == STOP_EXEC && setuid_start_again(&next)) {
            g_hash_table_remove(traced, GINT_TO_POINTER(next.pid));
        } else if (stop == STOP_EXEC && (title_pid = test(next.pid, context)) == next.pid) {
            keep_title(&next, tracee);
        } else {
            g_hash_table_add(traced, GINT_TO_POINTER(next.tid));
            if (stop == STOP_BIRTH)
                note_birth(&next, traced);
            tracee_resume(&next, PTRACE_CONT);
        }
    }
    if (title_pid && !tracee->tid)
        catch_late_exec(title_pid, tracee);
    release_tree(traced, tracee);
    return title_pid;
}

/* Where the loader's empty function for debuggers has room for a few bytes of code; or 0. */
static uint64_t find_loader_notice(const Target *target)
{
    uint64_t address = library_export(target_loader(target), "_dl_debug_state").start;
    uint8_t code[16];
    if (!address || address % sizeof code || !target_read(target, address, code, sizeof code))
        return 0;
    return notice_place(code, address);
}

/* What the kernel leaves at the stack pointer: argc, argv, 0, envp, 0, and the auxiliary vector. */
typedef struct StartVector {
    GArray *words;
    size_t environment_start;
    size_t environment_end;
} StartVector;

static bool read_start_vector(const Target *target, uint64_t address, StartVector *vector)
{
    const Region *stack = ranges_find(target->regions, address);
    size_t count = stack ? (stack->range.end - address) / WORD_BYTES : 0;
    g_array_set_size(vector->words, count);
    const uint64_t *words = (const uint64_t *)vector->words->data;
    if (!count || !target_read(target, address, vector->words->data, count * WORD_BYTES))
        return false;
    size_t at = vector->environment_start = words[0] + 2;
    while (at < count && words[at])
        at++;
    vector->environment_end = at++;
    while (at < count && words[at] != AT_NULL)
        at += 2;
    g_array_set_size(vector->words, MIN(at + 2, count));
    return at + 2 <= count;
}

/* The title's own preloads keep their place, and AddressSanitizer insists on being first. */
static char *preload_setting(const Target *target, const StartVector *vector, const char *path)
{
    g_autofree char *own = library_needed(target->libraries->pdata[0], "asan");
    g_autofree char *text = g_malloc0(PRELOAD_LIMIT_BYTES + 1);
    for (size_t i = vector->environment_start; i < vector->environment_end; i++) {
        uint64_t address = g_array_index(vector->words, uint64_t, i);
        if (target_read(target, address, text, strlen(PRELOAD_PREFIX)) &&
            g_str_has_prefix(text, PRELOAD_PREFIX)) {
            target_read_some(target, address, text, PRELOAD_LIMIT_BYTES);
            g_free(own);
            own = g_strdup(text + strlen(PRELOAD_PREFIX));
        }
    }
    return g_strconcat(PRELOAD_PREFIX, own ? own : "", ":", path, NULL);
}

/* Builds a second vector below the first, with the setting twice at the end of the environment: the
 * loader takes the last that it finds. Returns the address of those two words, or 0. */
static uint64_t add_preload(const Target *target, Tracee *tracee, const char *path)
{
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, WORD_BYTES);
    StartVector vector = {.words = words};
    if (!read_start_vector(target, tracee->registers.sp, &vector))
        return 0;
    g_autofree char *setting = preload_setting(target, &vector, path);
    uint64_t setting_address = tracee->registers.sp - strlen(setting) - 1;
    g_array_insert_vals(words, vector.environment_end,
                        (uint64_t[]){setting_address, setting_address}, 2);
    uint64_t address = (setting_address - words->len * WORD_BYTES) & -UINT64_C(16);
    if (!target_write(target, setting_address, setting, strlen(setting) + 1) ||
        !target_write(target, address, words->data, words->len * WORD_BYTES))
        return 0;
    tracee->registers.sp = address;
    tracee_store_registers(tracee);
    return address + vector.environment_end * WORD_BYTES;
}

/* The environment ends early, and what is left over reads as one more auxiliary entry. */
static void remove_preload(const Target *target, uint64_t address)
{
    const uint64_t words[] = {0, AT_IGNORE};
    target_write(target, address, words, sizeof words);
}

static bool run_until_loaded(const Target *target, Tracee *tracee, uint64_t notice_address)
{
    uint64_t debug_address = library_export(target_loader(target), "_r_debug").start;
    for (;;) {
        tracee_resume(tracee, PTRACE_SYSCALL);
        Stop stop = tracee_wait(tracee, 0);
        if (stop == STOP_NONE || stop == STOP_GONE || stop == STOP_EXEC)
            return false;
        struct r_debug debug;
        if (stop == STOP_SYSCALL && tracee->registers.pc == notice_address + NOTICE_FINISHED &&
            target_read(target, debug_address, &debug, sizeof debug) &&
            debug.r_state == RT_CONSISTENT)
            break;
    }
    tracee_interrupt(tracee);
    tracee_resume(tracee, PTRACE_CONT);
    if (!tracee_wait_until_held(tracee, 0))
        return false;
    /* The plain function is only the `ret`. */
    tracee->registers.pc = notice_address;
    tracee_store_registers(tracee);
    return true;
}

static bool preload(Target *target, Tracee *tracee, const char *path, GError **error)
{
    uint8_t replaced[sizeof notice_code];
    uint64_t notice_address = find_loader_notice(target);
    if (!notice_address || !target_read(target, notice_address, replaced, sizeof replaced))
        return error_set(error,
                         "cannot hook %d: its loader is of an unknown kind; attach with --pid",
                         target->pid);
    uint64_t preload_address = add_preload(target, tracee, path);
    if (!preload_address || !target_write(target, notice_address, notice_code, sizeof notice_code))
        return error_set(error, "cannot hook %d: its stack or its loader cannot be written to",
                         target->pid);
    if (!run_until_loaded(target, tracee, notice_address))
        return false;
    target_write(target, notice_address, replaced, sizeof replaced);
    remove_preload(target, preload_address);
    target_refresh(target);
    return true;
}

/* The loader splits its list at spaces and colons, so a folder that has any is reached by a link.
 */
bool startup_preload(Target *target, Tracee *tracee, char **paths, GError **error)
{
    g_autofree char *list = g_strjoinv(":", paths);
    if (!strpbrk(paths[0], " :"))
        return preload(target, tracee, list, error);
    g_autofree char *folder = g_path_get_dirname(paths[0]);
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *link = g_strconcat("/tmp/tickscope-", name, NULL);
    if (symlink(folder, link) != 0)
        return error_set(error,
                         "cannot link %s to %s: %s; install Tickscope under a path without "
                         "spaces or colons",
                         link, folder, g_strerror(errno));
    g_autoptr(GString) linked = g_string_new(list);
    g_string_replace(linked, folder, link, 0);
    bool loaded = preload(target, tracee, linked->str, error);
    unlink(link);
    return loaded;
}
