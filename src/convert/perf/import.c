#include "convert/perf/import.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "builder/schedule.h"
#include "convert/perf/stack.h"
#include "convert/perf/survey.h"
#include "symbols/binary/elf_file.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define MAGIC_BYTES 8

#define THREAD_LIMIT 1000000

/* In a tracepoint's common_flags, and in sched_switch's prev_state. */
#define IN_INTERRUPT 0x18
#define STATE_IS_ASLEEP 0xff
#define STATE_IS_UNINTERRUPTIBLE 2

typedef struct PerfImport {
    PerfSurvey survey;
    Builder *builder;
    bool is_native; /* from this architecture */
    bool is_of_this_boot;
    int64_t thread_count;
    int64_t skipped_count; /* samples of other events */
    LossRow cut_stacks;
    bool has_foreign_stacks;
    /* If perf ran in a PID namespace, tracepoints have other numbers for threads than its records.
     * This has each Thread by its number in tracepoints, and is empty otherwise. */
    GHashTable *renumbered;
} PerfImport;

static bool starts_with(const char *path, const char *magic)
{
    char start[MAGIC_BYTES];
    int fd = regular_file_open(path);
    bool matches = fd >= 0 && pread(fd, start, sizeof start, 0) == sizeof start &&
                   memcmp(start, magic, sizeof start) == 0;
    if (fd >= 0)
        close(fd);
    return matches;
}

bool is_perf_data(const char *path)
{
    return starts_with(path, MAGIC) || starts_with(path, SWAPPED_MAGIC);
}

static Process *add_process(PerfImport *import, int32_t pid, int32_t parent_pid, int64_t born_ns)
{
    ProcessFacts facts = {pid, parent_pid, born_ns, pid == 0 ? "swapper" : "", .in_tree = true};
    return registry_add_process(import->builder->registry, &facts);
}

/* A thread runs on for a moment after the record of its exit, so it may be one that has ended.
 * NULL if it would be one too many. */
static Thread *find_thread(PerfImport *import, int32_t pid, int32_t tid)
{
    Registry *registry = import->builder->registry;
    Process *process = g_hash_table_lookup(registry->processes, GINT_TO_POINTER(pid));
    Thread *thread = process ? g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid)) : NULL;
    if (thread || ++import->thread_count > THREAD_LIMIT)
        return thread;
    if (!process || process->row.end_ns)
        process = add_process(import, pid, 0, 0);
    return registry_add_thread(registry, process, tid, tid, 0);
}

/* A record that contradicts the thread's state shows that another record is missing. */
static void enter(PerfImport *import, Thread *thread, const PerfRecord *record,
                  ThreadStateRow state)
{
    if (!thread || thread->row.tid <= 0)
        return;
    const ThreadSchedule *schedule = &thread->schedule;
    if (schedule->known &&
        (schedule->open.state == THREAD_RUNNING) == (state.state == THREAD_RUNNING))
        schedule_forget(thread);
    state.span.start_ns = record->time_ns;
    state.cpu = record->cpu;
    schedule_enter(import->builder, thread, &state);
}

static bool has_switches(const PerfImport *import)
{
    return import->survey.has_switch_records || import->survey.has_traced_switches;
}

static void take_birth(PerfImport *import, const PerfRecord *record)
{
    Registry *registry = import->builder->registry;
    PerfBytes body = record->body;
    int32_t pid = (int32_t)perf_take_number(&body, 4),
            parent_pid = (int32_t)perf_take_number(&body, 4);
    int32_t tid = (int32_t)perf_take_number(&body, 4),
            parent_tid = (int32_t)perf_take_number(&body, 4);
    if (record->time_ns == 0 || ++import->thread_count > THREAD_LIMIT)
        return;
    const Thread *maker = registry_live_thread(registry, parent_tid);
    g_autofree char *name = g_strdup(maker && maker->row.name ? maker->row.name : "");
    Process *process = pid == tid ? NULL : registry_live_process(registry, pid);
    process = process ? process : add_process(import, pid, parent_pid, record->time_ns);
    Thread *thread = registry_add_thread(registry, process, tid, tid, record->time_ns);
    registry_rename_thread(registry, thread, name);
    if (has_switches(import))
        enter(import, thread, record, (ThreadStateRow){.state = THREAD_READY});
}

static void take_exit(PerfImport *import, const PerfRecord *record)
{
    PerfBytes body = record->body;
    perf_take(&body, 8);
    Thread *thread =
        registry_live_thread(import->builder->registry, (int32_t)perf_take_number(&body, 4));
    if (thread && record->time_ns)
        registry_end_thread(import->builder->registry, thread, record->time_ns);
}

static void take_name(PerfImport *import, const PerfRecord *record)
{
    Registry *registry = import->builder->registry;
    PerfBytes body = record->body;
    int32_t pid = (int32_t)perf_take_number(&body, 4), tid = (int32_t)perf_take_number(&body, 4);
    g_autofree char *name = perf_text(body);
    Thread *thread = find_thread(import, pid, tid);
    if (!thread || thread->row.end_ns)
        return;
    bool is_exec = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    if (pid == tid && (is_exec || record->time_ns == 0))
        registry_rename_process(registry, thread->process, name, true);
    registry_rename_thread(registry, thread, name);
    if (is_exec)
        process_code_exec(thread->process->code);
    if (is_exec && has_switches(import) && !thread->schedule.known)
        enter(import, thread, record, (ThreadStateRow){.state = THREAD_RUNNING});
}

static void take_mapping(PerfImport *import, const PerfRecord *record)
{
    PerfBytes body = record->body;
    int32_t pid = (int32_t)perf_take_number(&body, 4), tid = (int32_t)perf_take_number(&body, 4);
    MappingReport report = {.time_ns = MAX(record->time_ns, import->builder->start_ns)};
    report.address = perf_take_number(&body, 8);
    report.size_bytes = perf_take_number(&body, 8);
    report.file_offset = perf_take_number(&body, 8);
    PerfBytes identity = perf_take(&body, record->header.type == PERF_RECORD_MMAP2 ? 32 : 0);
    g_autofree char *path = perf_text(body);
    uint16_t misc = record->header.misc;
    if (body.is_short || report.address + report.size_bytes <= report.address ||
        misc & PERF_RECORD_MISC_MMAP_DATA ||
        (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
        return;

    GBytes *listed = g_hash_table_lookup(import->survey.file->build_ids, path);
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size_bytes = (uint8_t)perf_take_number(&identity, 4);
        PerfBytes id = perf_take(&identity, size_bytes);
        report.build_id = id.start;
        report.build_id_size = id.size_bytes;
    } else if (listed) {
        report.build_id = g_bytes_get_data(listed, &report.build_id_size);
    } else {
        perf_take(&identity, 8);
        report.inode = perf_take_number(&identity, 8);
    }
    /* Under its own name, the vDSO would be read from the kernel that runs now. */
    report.path = g_str_equal(path, VDSO_PATH) && !import->is_of_this_boot ? "/" VDSO_PATH : path;
    const Thread *thread = find_thread(import, pid, tid);
    if (thread && thread->process->code)
        process_code_map(thread->process->code, &report);
}

static void take_switch(PerfImport *import, const PerfRecord *record)
{
    uint16_t misc = record->header.misc;
    ThreadState state = !(misc & PERF_RECORD_MISC_SWITCH_OUT)        ? THREAD_RUNNING
                        : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_READY
                                                                     : THREAD_WAITING;
    if (!import->survey.has_traced_switches && record->tid > 0)
        enter(import, find_thread(import, record->pid, record->tid), record,
              (ThreadStateRow){.state = state});
}

static int64_t store_stack(PerfImport *import, const Thread *thread, const PerfRecord *sample)
{
    import->has_foreign_stacks |= !import->is_native && sample->stack.size_bytes > 0;
    return perf_store_stack(thread->process, sample, import->is_native, &import->cut_stacks);
}

static Thread *find_traced_thread(PerfImport *import, const TraceRecord *fields, const char *name)
{
    int32_t tid = (int32_t)trace_number(fields, name);
    return g_hash_table_size(import->renumbered) > 0
               ? g_hash_table_lookup(import->renumbered, GINT_TO_POINTER(tid))
               : registry_live_thread(import->builder->registry, tid);
}

static void take_tracepoint(PerfImport *import, Thread *thread, const PerfRecord *sample,
                            const TraceFormat *format)
{
    TraceRecord fields = {format, sample->raw.start, sample->raw.size_bytes};
    int32_t traced_tid = (int32_t)trace_number(&fields, "common_pid");
    if (traced_tid != sample->tid && sample->tid >= 0)
        g_hash_table_insert(import->renumbered, GINT_TO_POINTER(traced_tid), thread);
    bool has_stack = sample->call_chain.size_bytes > 0 && sample->tid > 0;
    int64_t stack_id = has_stack ? store_stack(import, thread, sample) : 0;
    if (g_str_equal(format->name, "sched_switch")) {
        uint64_t state = trace_number(&fields, "prev_state");
        enter(import, thread, sample,
              (ThreadStateRow){.state = state & STATE_IS_ASLEEP ? THREAD_WAITING : THREAD_READY,
                               .stack_id = stack_id,
                               .wait_flags =
                                   state & STATE_IS_UNINTERRUPTIBLE ? WAIT_UNINTERRUPTIBLE : 0});
        enter(import, find_traced_thread(import, &fields, "next_pid"), sample,
              (ThreadStateRow){.state = THREAD_RUNNING});
        return;
    }
    /* sched_wakeup may run on the woken thread's core, so only sched_waking knows the waker. */
    ThreadStateRow wake = {.span.start_ns = sample->time_ns};
    if (g_str_equal(format->name, "sched_waking"))
        wake.waker_kind =
            trace_number(&fields, "common_flags") & IN_INTERRUPT ? WAKER_INTERRUPT : WAKER_THREAD;
    if (wake.waker_kind == WAKER_THREAD) {
        wake.waker_thread_id = sample->tid > 0 ? thread->row.id : 0;
        wake.waker_stack_id = stack_id;
    }
    Thread *woken = find_traced_thread(import, &fields, "pid");
    if (woken)
        schedule_wake(import->builder, woken, &wake);
}

static void take_sample(PerfImport *import, const PerfRecord *sample)
{
    Thread *thread = find_thread(import, sample->pid, sample->tid);
    const TraceFormat *format = perf_event_format(import->survey.file, sample->event);
    if (thread && sample->time_ns && perf_survey_is_sampled(&import->survey, sample->event))
        schedule_sample(import->builder, thread, sample->time_ns, sample->cpu,
                        store_stack(import, thread, sample));
    else if (thread && sample->time_ns && format && import->survey.has_traced_switches)
        take_tracepoint(import, thread, sample, format);
    else
        import->skipped_count++;
}

static void take_record(const PerfRecord *record, void *context)
{
    PerfImport *import = context;
    PerfBytes body = record->body;
    switch (record->header.type) {
    case PERF_RECORD_SAMPLE:
        take_sample(import, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(import, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(import, record);
        break;
    case PERF_RECORD_COMM:
        take_name(import, record);
        break;
    case PERF_RECORD_FORK:
        take_birth(import, record);
        break;
    case PERF_RECORD_EXIT:
        take_exit(import, record);
        break;
    case PERF_RECORD_LOST:
        perf_take(&body, 8);
        builder_lose(import->builder, "samples", 0, record->time_ns, record->time_ns,
                     (uint32_t)perf_take_number(&body, 8));
        break;
    default:
        break;
    }
}

static void describe(const PerfImport *import)
{
    const PerfFile *file = import->survey.file;
    Writer *writer = import->builder->writer;
    g_autofree char *name = g_path_get_basename(file->path);
    builder_describe(import->builder, "timing");
    writer_add(writer, STREAM_MACHINE,
               &(MachineRow){.id = writer_new_id(writer, STREAM_MACHINE),
                             .architecture = file->architecture,
                             .host = file->host});
    writer_add_metadata(writer, "command", "imported from %s", name);
    writer_add_metadata(writer, "end", "%ld", import->survey.end_ns);
    writer_add_metadata(writer, "sample_period_ns", "%ld", import->survey.sample_period_ns);
    if (file->kernel_release)
        writer_add_metadata(writer, "kernel", "Linux %s", file->kernel_release);
    if (file->cpu_count)
        writer_add_metadata(writer, "cpu_count", "%u", file->cpu_count);
}

static void warn(const PerfImport *import)
{
    Builder *builder = import->builder;
    const PerfSurvey *survey = &import->survey;
    if (survey->file->is_cut)
        builder_warn(
            builder,
            "The imported file is cut off or damaged; the records that are whole were kept.");
    if (import->skipped_count > 0)
        builder_warn(
            builder,
            "The import skipped samples of other events: %ld. It takes the first event that is no tracepoint, and the scheduler's switches and wakes if they were recorded with -a.",
            import->skipped_count);
    if (survey->sampled && !survey->sample_period_ns)
        builder_warn(
            builder,
            "The samples stand for counts of perf's event, and not for time; for time, record cpu-clock, or cycles with -F.");
    if (import->has_foreign_stacks)
        builder_warn(
            builder,
            "The file is from a machine of the kind %s, whose copied stacks cannot be unwound here; record with \"--call-graph fp\".",
            survey->file->architecture);
    if (survey->kernel_text_address && !import->is_of_this_boot)
        builder_warn(
            builder,
            "The kernel's frames have no names; import the file on the machine that recorded it, before that is restarted, and as a user who may read /proc/kallsyms.");
}

Builder *import_perf(const char *path, Writer *writer, GError **error)
{
    if (starts_with(path, SWAPPED_MAGIC)) {
        error_set(
            error,
            "%s is from a big-endian machine, whose files cannot be imported; use \"perf script\" there",
            path);
        return NULL;
    }
    g_autoptr(PerfFile) file = perf_file_open(path, error);
    g_autoptr(GHashTable) renumbered = g_hash_table_new(NULL, NULL);
    PerfImport import = {.cut_stacks.source = "cut stacks", .renumbered = renumbered};
    if (!file || !perf_survey(file, &import.survey, error))
        return NULL;
    struct utsname system;
    import.is_native = !file->architecture ||
                       (uname(&system) == 0 && g_str_equal(file->architecture, system.machine));
    import.is_of_this_boot = perf_survey_is_of_this_boot(&import.survey);
    BuilderOptions options = {.stacks_for_all = true, .root_pid = import.survey.title_pid};
    g_autoptr(Builder) builder =
        builder_new(writer, &options,
                    import.is_of_this_boot ? open("/proc/kallsyms", O_RDONLY | O_CLOEXEC) : -1);
    import.builder = builder;
    builder->start_ns = import.survey.start_ns;
    describe(&import);
    perf_file_read(file, true, take_record, &import);
    if (import.thread_count > THREAD_LIMIT) {
        error_set(error, "%s has over %d threads, which is the limit; record for less time", path,
                  THREAD_LIMIT);
        return NULL;
    }
    builder_lose_tally(builder, &import.cut_stacks);
    warn(&import);
    builder_finish(builder, import.survey.end_ns, &(int){false});
    return g_steal_pointer(&builder);
}
