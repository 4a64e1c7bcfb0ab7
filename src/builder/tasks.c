#include "builder/tasks.h"

#include "base/duration.h"
#include "builder/schedule.h"
#include "os/wine.h"

/* How long the dead are kept, for the events that they left in shared memory. */
#define AFTERLIFE_NS (5 * SECOND_NS)

#define COMMAND_LIMIT_BYTES 4096

typedef struct Dead {
    int64_t forget_ns;
    Process *process; /* one of the two */
    Thread *thread;
} Dead;

static void process_clear(void *data)
{
    Process *process = data;
    g_free((char *)process->row.name);
    g_free((char *)process->row.command);
    g_hash_table_unref(process->threads);
    process_code_free(process->last_code);
}

void process_unref(Process *process)
{
    if (process)
        g_rc_box_release_full(process, process_clear);
}

static void thread_clear(void *data)
{
    Thread *thread = data;
    g_free((char *)thread->row.name);
    g_free((char *)thread->row.affinity);
    off_core_clear(&thread->schedule.off_core);
    process_unref(thread->process);
}

void thread_unref(Thread *thread)
{
    if (thread)
        g_rc_box_release_full(thread, thread_clear);
}

Registry *registry_new(Builder *builder)
{
    Registry *registry = g_new(Registry, 1);
    *registry = (Registry){
        .builder = builder,
        .processes = g_hash_table_new(NULL, NULL),
        .threads = g_hash_table_new(NULL, NULL),
        .dirty_processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref),
        .dirty_threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_unref),
    };
    return registry;
}

static void touch_process(Registry *registry, Process *process)
{
    if (!process->dirty)
        g_ptr_array_add(registry->dirty_processes, g_rc_box_acquire(process));
    process->dirty = true;
}

static void touch_thread(Registry *registry, Thread *thread)
{
    if (!thread->dirty)
        g_ptr_array_add(registry->dirty_threads, g_rc_box_acquire(thread));
    thread->dirty = true;
}

static void bury(Registry *registry, Dead dead)
{
    dead.forget_ns = clock_now_ns() + AFTERLIFE_NS;
    g_queue_push_tail(&registry->dead, g_memdup2(&dead, sizeof dead));
}

/* Takes `text`. Returns whether it differs from what was there. */
static bool replace_text(const char **field, char *text)
{
    bool changed = g_strcmp0(*field, text) != 0;
    g_free((char *)*field);
    *field = text;
    return changed;
}

Process *registry_live_process(Registry *registry, pid_t pid)
{
    Process *process = g_hash_table_lookup(registry->processes, GINT_TO_POINTER(pid));
    return process && !process->row.end_ns ? process : NULL;
}

Thread *registry_live_thread(Registry *registry, pid_t tid)
{
    return g_hash_table_lookup(registry->threads, GINT_TO_POINTER(tid));
}

bool registry_wants_stacks(const Registry *registry, const Process *process)
{
    return process->code && !process->held &&
           (process->row.is_title || registry->builder->options.stacks_for_all);
}

/* The kernel keeps only the start of a long name. Windows ignores case. */
static bool names_match(const char *name, const char *wanted)
{
    if (!name)
        return false;
    size_t size_bytes = strlen(name) == TASK_NAME_BYTES - 1 ? strlen(name) : strlen(name) + 1;
    return (wine_is_program(wanted) ? g_ascii_strncasecmp : strncmp)(name, wanted, size_bytes) == 0;
}

static void consider_as_title(Registry *registry, Process *process, const char *name)
{
    const char *wanted = registry->builder->options.title_name;
    if (registry->title || !process->in_tree || !process->code ||
        !(wanted ? names_match(name, wanted)
                 : process->row.pid == registry->builder->options.root_pid))
        return;
    registry->title = g_rc_box_acquire(process);
    process->row.is_title = true;
    touch_process(registry, process);
    process_code_watch(process->code);
}

void registry_rename_process(Registry *registry, Process *process, const char *name, bool fresh)
{
    pid_t pid = process->row.pid;
    bool is_live = registry->builder->options.is_live;
    replace_text(&process->row.name,
                 is_live ? procfs_program_name(pid, name, fresh) : g_strdup(name));
    /* Arguments may hold secrets, so only the tree's are stored. */
    if (is_live && process->in_tree) {
        g_auto(GStrv) arguments = procfs_arguments(pid);
        g_autofree char *command = g_strjoinv(" ", arguments);
        replace_text(&process->row.command,
                     g_strndup(command, strnlen(command, COMMAND_LIMIT_BYTES)));
    }
    touch_process(registry, process);
    consider_as_title(registry, process, process->row.name);
}

Process *registry_add_process(Registry *registry, const ProcessFacts *facts)
{
    Builder *builder = registry->builder;
    Process *previous = g_hash_table_lookup(registry->processes, GINT_TO_POINTER(facts->pid));
    if (previous)
        registry_end_process(registry, previous, facts->born_ns ? facts->born_ns : clock_now_ns());
    Process *parent = facts->born_ns ? registry_live_process(registry, facts->parent_pid) : NULL;

    Process *process = g_rc_box_new0(Process);
    *process = (Process){
        .row = {.id = writer_new_id(builder->writer, STREAM_PROCESSES),
                .pid = facts->pid,
                .parent_pid = facts->parent_pid,
                .start_ns = facts->born_ns},
        .in_tree = facts->in_tree,
        .polled = facts->polled,
        .held = builder->options.from_launch && facts->pid == builder->options.root_pid &&
                !facts->polled && !facts->born_ns,
        .threads = g_hash_table_new(NULL, NULL),
        .previous = previous,
    };
    g_hash_table_insert(registry->processes, GINT_TO_POINTER(facts->pid), process);
    touch_process(registry, process);
    if (parent) {
        process->row.name = g_strdup(parent->row.name);
        process->row.command = g_strdup(parent->row.command);
    } else if (!process->held) {
        registry_rename_process(registry, process, facts->name, false);
    }

    process->code = process_code_new(builder->stacks, process->row.id, facts->pid,
                                     parent ? parent->code : NULL);
    process_code_set_in_tree(process->code, facts->in_tree);
    bool may_have_stacks = builder->options.stacks_for_all || (facts->in_tree && !registry->title);
    bool may_have_jit_files = facts->in_tree && builder->options.jit_launch.runtimes_with_files;
    if (!parent && !process->held && ((may_have_stacks && !facts->polled) || may_have_jit_files))
        process_code_read_proc(process->code, MAX(facts->born_ns, builder->start_ns));
    if (builder->options.stacks_for_all)
        process_code_watch(process->code);
    consider_as_title(registry, process, process->row.name);
    return process;
}

static void link_thread(Registry *registry, Thread *thread, pid_t tid, pid_t own_tid)
{
    GHashTable *siblings = thread->process->threads;
    thread->row.tid = tid;
    thread->own_tid = own_tid;
    thread->previous = g_hash_table_lookup(siblings, GINT_TO_POINTER(own_tid));
    g_hash_table_insert(siblings, GINT_TO_POINTER(own_tid), thread);
    touch_thread(registry, thread);
}

static void unlink_from_process(Thread *thread)
{
    GHashTable *siblings = thread->process->threads;
    void *key = GINT_TO_POINTER(thread->own_tid);
    Thread *newest = g_hash_table_lookup(siblings, key);
    Thread **link = &newest;
    while (*link != thread)
        link = &(*link)->previous;
    *link = thread->previous;
    if (newest)
        g_hash_table_insert(siblings, key, newest);
    else
        g_hash_table_remove(siblings, key);
}

static Thread *new_thread(Registry *registry, Process *process, int64_t born_ns)
{
    Thread *thread = g_rc_box_new0(Thread);
    thread->row = (ThreadRow){.id = writer_new_id(registry->builder->writer, STREAM_THREADS),
                              .process_id = process->row.id,
                              .start_ns = born_ns};
    thread->process = g_rc_box_acquire(process);
    return thread;
}

Thread *registry_add_thread(Registry *registry, Process *process, pid_t tid, pid_t own_tid,
                            int64_t born_ns)
{
    process->live_thread_count++;
    Thread *previous = registry_live_thread(registry, tid);
    if (previous)
        registry_end_thread(registry, previous, born_ns ? born_ns : clock_now_ns());
    Thread *thread = new_thread(registry, process, born_ns);
    link_thread(registry, thread, tid, own_tid);
    g_hash_table_insert(registry->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

Thread *registry_add_unseen_thread(Registry *registry, Process *process, pid_t own_tid)
{
    Thread *thread = new_thread(registry, process, 0);
    thread->unseen = true;
    link_thread(registry, thread, own_tid, own_tid);
    bury(registry, (Dead){.thread = thread});
    return thread;
}

void registry_rename_thread(Registry *registry, Thread *thread, const char *name)
{
    if (thread->process->held)
        return;
    if (!thread->named_by_program && replace_text(&thread->row.name, g_strdup(name)))
        touch_thread(registry, thread);
    if (thread->row.tid != thread->process->row.pid)
        return;
    /* Wine loads a Windows program without an exec, and then takes its name. */
    if (wine_is_loader(thread->process->row.name) && !wine_is_loader(name))
        registry_rename_process(registry, thread->process, name, true);
    consider_as_title(registry, thread->process, name);
}

void registry_name_thread(Registry *registry, Thread *thread, const char *name)
{
    thread->named_by_program = true;
    if (replace_text(&thread->row.name, g_strdup(name)))
        touch_thread(registry, thread);
}

static char *format_cores(const uint64_t *mask, size_t word_count)
{
    GString *text = g_string_new(NULL);
    size_t first = 0;
    for (size_t cpu = 0; cpu <= word_count * 64; cpu++) {
        if (cpu < word_count * 64 && mask[cpu / 64] >> cpu % 64 & 1)
            continue;
        if (cpu > first)
            g_string_append_printf(text, "%s%zu", text->len ? "," : "", first);
        if (cpu > first + 1)
            g_string_append_printf(text, "-%zu", cpu - 1);
        first = cpu + 1;
    }
    return g_string_free(text, FALSE);
}

void registry_set_policy(Registry *registry, Thread *thread, int priority, const uint64_t *affinity,
                         size_t word_count)
{
    bool moved =
        affinity && replace_text(&thread->row.affinity, format_cores(affinity, word_count));
    if (moved || priority != thread->row.priority)
        touch_thread(registry, thread);
    thread->row.priority = priority;
}

void registry_exec(Registry *registry, Thread *thread, pid_t own_tid, const char *name,
                   int64_t time_ns)
{
    Process *process = thread->process;
    if (thread->row.tid != process->row.pid) {
        Thread *first = registry_live_thread(registry, process->row.pid);
        if (first)
            registry_end_thread(registry, first, time_ns);
        g_hash_table_remove(registry->threads, GINT_TO_POINTER(thread->row.tid));
        unlink_from_process(thread);
        link_thread(registry, thread, process->row.pid, own_tid);
        g_hash_table_insert(registry->threads, GINT_TO_POINTER(thread->row.tid), thread);
        process->leader_changes++;
    }
    process->exec_ns = time_ns;
    process->held = false;
    thread->named_by_program = false;
    registry_rename_process(registry, process, name, true);
    registry_rename_thread(registry, thread, process->row.name);
}

void registry_end_thread(Registry *registry, Thread *thread, int64_t time_ns)
{
    if (thread->row.end_ns)
        return;
    schedule_end(registry->builder, thread, time_ns, false);
    thread->row.end_ns = time_ns;
    touch_thread(registry, thread);
    if (thread->unseen)
        return;
    g_hash_table_remove(registry->threads, GINT_TO_POINTER(thread->row.tid));
    bury(registry, (Dead){.thread = thread});
    if (--thread->process->live_thread_count == 0 && !thread->process->polled)
        registry_end_process(registry, thread->process, time_ns);
}

void registry_end_process(Registry *registry, Process *process, int64_t time_ns)
{
    if (process->row.end_ns)
        return;
    process->row.end_ns = time_ns;
    g_autoptr(GList) threads = g_hash_table_get_values(process->threads);
    for (GList *link = threads; link; link = link->next)
        registry_end_thread(registry, link->data, time_ns);
    process->last_code = g_steal_pointer(&process->code);
    touch_process(registry, process);
    bury(registry, (Dead){.process = process});
}

static void forget_process(Registry *registry, Process *process)
{
    /* The dead are forgotten in order, so this is the oldest of its pid. */
    void *key = GINT_TO_POINTER(process->row.pid);
    Process *later = g_hash_table_lookup(registry->processes, key);
    if (later == process)
        g_hash_table_remove(registry->processes, key);
    while (later != process && later->previous != process)
        later = later->previous;
    later->previous = NULL;
    process_unref(process);
}

static void forget_dead(Registry *registry, int64_t now_ns)
{
    while (registry->dead.length && ((Dead *)registry->dead.head->data)->forget_ns <= now_ns) {
        g_autofree Dead *dead = g_queue_pop_head(&registry->dead);
        if (dead->process) {
            forget_process(registry, dead->process);
        } else {
            unlink_from_process(dead->thread);
            thread_unref(dead->thread);
        }
    }
}

static void write_changes(Registry *registry)
{
    FOR_EACH_POINTER (Process, process, registry->dirty_processes) {
        writer_add(registry->builder->writer, STREAM_PROCESSES, &process->row);
        process->dirty = false;
    }
    FOR_EACH_POINTER (Thread, thread, registry->dirty_threads) {
        writer_add(registry->builder->writer, STREAM_THREADS, &thread->row);
        thread->dirty = false;
    }
    g_ptr_array_set_size(registry->dirty_processes, 0);
    g_ptr_array_set_size(registry->dirty_threads, 0);
}

void registry_checkpoint(Registry *registry)
{
    FOR_EACH_VALUE (Thread, thread, registry->threads)
        schedule_note_unfinished(registry->builder, thread);
    write_changes(registry);
    forget_dead(registry, clock_now_ns());
}

void registry_finish(Registry *registry, int64_t end_ns)
{
    write_changes(registry);
    forget_dead(registry, INT64_MAX);
    FOR_EACH_VALUE (Thread, thread, registry->threads) {
        schedule_end(registry->builder, thread, end_ns, true);
        thread_unref(thread);
    }
    FOR_EACH_VALUE (Process, process, registry->processes) {
        g_clear_pointer(&process->code, process_code_free);
        process_unref(process);
    }
    thread_unref(registry->last_stack.thread);
    process_unref(registry->title);
    process_unref(registry->busiest);
    g_hash_table_unref(registry->threads);
    g_hash_table_unref(registry->processes);
    g_ptr_array_unref(registry->dirty_threads);
    g_ptr_array_unref(registry->dirty_processes);
    g_free(registry);
}
