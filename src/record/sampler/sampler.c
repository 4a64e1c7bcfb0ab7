#include "record/sampler/sampler.h"

#include "arch/system_calls.h"
#include "base/duration.h"
#include "builder/schedule.h"
#include "instrument/patch/leak_check.h"
#include "record/crash.h"
#include "record/kernel/merge.h"
#include "record/model/process_scan.h"
#include "record/sampler/host.h"
#include "record/sampler/states.h"
#include "record/source.h"

typedef struct SamplerSource {
    MergeInput input;
    Session *session;
    ObserverHost *host;
    bool has_host_died;
    bool is_alone;        /* there are no perf events */
    GHashTable *watched;  /* 1 plus whether stacks are taken, by process id */
    GHashTable *subjects; /* by tid */
    GQueue observations;
    int64_t end_ns;
    int64_t sample_count;
    int64_t stop_count; /* that gave those samples */
    LossRow cut_stacks;
    LossRow shed_stacks;
    LossRow missed_samples;
} SamplerSource;

int64_t sampler_period_ns(const RecordOptions *options)
{
    return MAX(sample_period_ns(options), ROUND_NS);
}

bool sampler_is_wanted(const Session *session)
{
    return session->options->type == CAPTURE_TIMING &&
           (session->privileges->access == ACCESS_NONE || !session->options->no_switch_stacks);
}

bool sampler_takes_samples(const Session *session)
{
    return sampler_is_wanted(session) && session->privileges->access == ACCESS_NONE &&
           session->options->sample_rate_hz && !session->options->hands_off;
}

static void subject_free(void *subject)
{
    thread_unref(((Subject *)subject)->thread);
    g_free(subject);
}

static Subject *subject_of(SamplerSource *source, const Observation *observation)
{
    void *key = GINT_TO_POINTER(observation->tid);
    Subject *subject = g_hash_table_lookup(source->subjects, key);
    if (!subject) {
        subject = g_new(Subject, 1);
        *subject = (Subject){.pid = observation->pid,
                             .tid = observation->tid,
                             .is_newborn = observation->is_newborn};
        g_hash_table_insert(source->subjects, key, subject);
    }
    return subject;
}

/* The highest top serves all fibers below it. */
static void give_hint(SamplerSource *source, const Observation *observation,
                      const StoredStack *stored)
{
    Subject *subject = subject_of(source, observation);
    StackHint hint = subject->hint;
    hint.runs_go |= stored->has_go;
    if (stored->complete &&
        (stored->top > hint.top || observation->stack.address + STACK_COPY_BYTES < hint.top))
        hint.top = stored->top;
    if (stored->ran_out)
        hint.top = 0;
    Order order = {ORDER_HINT, .pid = subject->pid, .tid = subject->tid, .hint = hint};
    if ((hint.top != subject->hint.top || hint.runs_go != subject->hint.runs_go) &&
        channel_order(&source->host->channel, &order))
        subject->hint = hint;
}

static int64_t store_stack(SamplerSource *source, const Thread *thread,
                           const Observation *observation)
{
    int64_t time_ns = observation->reading.time_ns;
    if (observation->is_shed)
        tally_loss(&source->shed_stacks, time_ns);
    if (!observation->has_registers ||
        !registry_wants_stacks(source->session->builder->registry, thread->process))
        return 0;
    StackSnapshot snapshot = {.registers = observation->registers,
                              .memory = observation->stack,
                              .interrupted = observation->other_stack,
                              .go = observation->go,
                              .is_32_bit = observation->is_32_bit,
                              .time_ns = time_ns};
    StoredStack stored = process_code_store_stack(thread->process->code, &snapshot);
    give_hint(source, observation, &stored);
    if (stored.ran_out)
        tally_loss(&source->cut_stacks, time_ns);
    return stored.id;
}

static ThreadStateRow describe_wait(SamplerSource *source, const Thread *thread,
                                    const Observation *observation)
{
    char state = observation->state;
    return (ThreadStateRow){.state = THREAD_WAITING,
                            .stack_id = store_stack(source, thread, observation),
                            .system_call = system_call_id(observation->system_call),
                            .wait_flags = state == 'D'                   ? WAIT_UNINTERRUPTIBLE
                                          : state == 'T' || state == 't' ? WAIT_STOPPED
                                                                         : 0};
}

/* perf has reported the wait itself. */
static void complete_wait(SamplerSource *source, const Observation *observation)
{
    Thread *thread = registry_live_thread(source->session->builder->registry, observation->tid);
    ThreadStateRow *open = thread && thread->schedule.known ? &thread->schedule.open : NULL;
    if (!open || open->state != THREAD_WAITING ||
        open->span.start_ns > observation->reading.time_ns)
        return;
    ThreadStateRow wait = describe_wait(source, thread, observation);
    open->stack_id = wait.stack_id;
    open->system_call = wait.system_call;
    open->wait_flags = wait.wait_flags;
    thread->schedule.noted_round = 0;
}

static Thread *find_thread(Registry *registry, Subject *subject, const Observation *observation)
{
    Process *process = registry_live_process(registry, subject->pid);
    if (subject->thread || !process)
        return subject->thread;
    ProcStat stat;
    Thread *thread = registry_live_thread(registry, subject->tid);
    if (!thread && (thread = process_scan_thread(registry, process, subject->tid, &stat)) &&
        subject->tid == subject->pid)
        registry_rename_process(registry, process, stat.name, false);
    if (!thread) {
        thread = registry_add_thread(registry, process, subject->tid, subject->tid, 0);
        registry_rename_thread(registry, thread, observation->name);
    }
    return subject->thread = g_rc_box_acquire(thread);
}

/* A stack that stands for several samples is spread over the time just before it. */
static void store_samples(SamplerSource *source, Subject *subject, const Observation *observation)
{
    Builder *builder = source->session->builder;
    int64_t time_ns = observation->reading.time_ns - 1; /* the last moment at which it ran */
    int64_t stack_id = store_stack(source, subject->thread, observation);
    int64_t room_ns = time_ns - MAX(subject->sampled_ns, builder->start_ns);
    int64_t step_ns = MIN(room_ns / observation->sample_count, ROUND_NS / 32);
    for (int i = observation->sample_count; i-- > 0;)
        schedule_sample(builder, subject->thread, time_ns - i * step_ns, observation->core,
                        stack_id);
    for (int i = 0; i < observation->missed_count; i++)
        tally_loss(&source->missed_samples, i ? time_ns : time_ns - room_ns);
    source->sample_count += observation->sample_count;
    source->stop_count++;
    subject->sampled_ns = time_ns;
    crash_note_sample(builder, subject->thread, time_ns, stack_id);
}

static void store_thread(SamplerSource *source, Observation *observation)
{
    Builder *builder = source->session->builder;
    Subject *subject = subject_of(source, observation);
    Thread *thread = find_thread(builder->registry, subject, observation);
    Reading *reading = &observation->reading;
    if (!thread || thread->row.end_ns)
        return;
    if (g_strcmp0(thread->row.name, observation->name) != 0 &&
        thread->row.tid != thread->process->row.pid)
        registry_rename_thread(builder->registry, thread, observation->name);
    if (observation->sample_count && reading->time_ns <= source->end_ns)
        store_samples(source, subject, observation);
    reading->time_ns = MIN(reading->time_ns, source->end_ns);
    ThreadStateRow wait = {0};
    if (reading->is_waiting)
        wait = describe_wait(source, thread, observation);
    states_account(builder, subject, reading, &wait);
}

static void store_exit(SamplerSource *source, const Observation *observation)
{
    Subject *subject = subject_of(source, observation);
    if (subject->thread && observation->reading.time_ns != INT64_MAX)
        registry_end_thread(source->session->builder->registry, subject->thread,
                            MIN(observation->reading.time_ns, source->end_ns));
    g_hash_table_remove(source->subjects, GINT_TO_POINTER(observation->tid));
}

static void store_code(Process *process, const Observation *observation)
{
    const Region *region = &observation->region;
    process_code_map(process->code,
                     &(MappingReport){.time_ns = observation->reading.time_ns,
                                      .address = region->range.start,
                                      .size_bytes = region->range.end - region->range.start,
                                      .file_offset = region->file_offset,
                                      .path = region->path,
                                      .inode = region->inode,
                                      .is_followed = observation->is_followed});
}

static void explain_refusal(SamplerSource *source, const Process *process)
{
    int64_t scope = procfs_setting("yama/ptrace_scope", 0);
    g_autofree char *setting = g_strdup_printf(" (kernel.yama.ptrace_scope=%ld)", scope);
    builder_warn(source->session->builder,
                 "%s (%ld) has no %sstacks of waits, because ptrace is refused for it%s; add "
                 "--elevate%s.",
                 process->row.name, process->row.pid, source->is_alone ? "samples and no " : "",
                 scope ? setting : "",
                 source->session->options->command ? ""
                                                   : ", or launch it with \"tickscope record\"");
}

static void store_process(SamplerSource *source, const Observation *observation)
{
    Builder *builder = source->session->builder;
    Process *process = registry_live_process(builder->registry, observation->pid);
    if (!process)
        return;
    if (observation->kind == OBSERVED_CODE)
        store_code(process, observation);
    else if (observation->kind == OBSERVED_32_BIT)
        builder_unavailable(builder, FEATURE_32_BIT_STACKS,
                            "A 32-bit program is not sampled without perf events; add --elevate.");
    else if (observation->kind == OBSERVED_LEAK_CHECK)
        builder_warn(builder,
                     "%s is not sampled, since ptrace would break LeakSanitizer; " LEAK_CHECK_CURE
                     ".",
                     process->row.name);
    else if (observation->kind == OBSERVED_REAL_TIME)
        builder_warn(
            builder,
            "Real-time threads are not sampled, since a stop could make them late; add --elevate.");
    else if (!thread_has_exited(observation->pid))
        explain_refusal(source, process);
}

/* An observation tells of the time before it. So, alone, each is due at once. */
static int64_t peek(MergeInput *input)
{
    SamplerSource *source = (SamplerSource *)input;
    if (source->observations.length == 0)
        channel_take(&source->host->channel, &source->observations);
    const Observation *next = g_queue_peek_head(&source->observations);
    return !next ? MERGE_INPUT_EMPTY : source->is_alone ? 1 : next->reading.time_ns;
}

static void deliver(MergeInput *input)
{
    SamplerSource *source = (SamplerSource *)input;
    Observation *observation = g_queue_pop_head(&source->observations);
    if (observation->kind == OBSERVED_EXIT)
        store_exit(source, observation);
    else if (observation->kind != OBSERVED_THREAD)
        store_process(source, observation);
    else if (source->is_alone)
        store_thread(source, observation);
    else
        complete_wait(source, observation);
    g_free(observation);
}

static void watch_processes(SamplerSource *source)
{
    Registry *registry = source->session->builder->registry;
    FOR_EACH_VALUE (Process, process, registry->processes) {
        bool wants_stacks = registry_wants_stacks(registry, process);
        void *key = GSIZE_TO_POINTER(process->row.id);
        void *mark = GINT_TO_POINTER(1 + wants_stacks);
        if (process->row.end_ns) {
            g_hash_table_remove(source->watched, key);
        } else if (process->in_tree && (wants_stacks || source->is_alone) &&
                   g_hash_table_lookup(source->watched, key) != mark) {
            Order order = {ORDER_WATCH, .pid = (pid_t)process->row.pid,
                           .wants_stacks = wants_stacks};
            if (channel_order(&source->host->channel, &order))
                g_hash_table_insert(source->watched, key, mark);
        }
    }
}

/* This first comes once a launched title has been released, and so is no longer the recorder. */
static void look_ahead(void *state)
{
    SamplerSource *source = state;
    watch_processes(source);
    int64_t horizon_ns = channel_take(&source->host->channel, &source->observations);
    if (source->is_alone)
        source->session->horizon_ns = MAX(horizon_ns, source->session->builder->start_ns);
}

static bool drain(void *state, int64_t watermark_ns G_GNUC_UNUSED)
{
    SamplerSource *source = state;
    builder_lose_tally(source->session->builder, &source->cut_stacks);
    builder_lose_tally(source->session->builder, &source->shed_stacks);
    builder_lose_tally(source->session->builder, &source->missed_samples);
    int64_t horizon_ns = source->session->horizon_ns;
    if (horizon_ns && horizon_ns < clock_now_ns() - SECOND_NS)
        observer_host_continue(source->host);
    if (source->end_ns == INT64_MAX && !source->has_host_died &&
        channel_has_ended(&source->host->channel, 0)) {
        source->has_host_died = true;
        builder_warn(source->session->builder,
                     "The process that takes samples was killed, so the rest of the capture has no "
                     "samples and no states of threads; record again.");
    }
    return false;
}

static bool start(void *state, Session *session, GError **error)
{
    SamplerSource *source = state;
    ObserverHost *host = session->observer_host ?: observer_host_thread(error);
    if (!host)
        return false;
    *source = (SamplerSource){.input = {peek, deliver},
                              .session = session,
                              .host = host,
                              .subjects = g_hash_table_new_full(NULL, NULL, NULL, subject_free),
                              .is_alone = session->privileges->access == ACCESS_NONE,
                              .watched = g_hash_table_new(NULL, NULL),
                              .end_ns = INT64_MAX,
                              .cut_stacks.source = "cut stacks",
                              .shed_stacks.source = "stacks",
                              .missed_samples.source = "samples"};
    ObserverOptions options = {.period_ns = sampler_period_ns(session->options),
                               .reports_all = source->is_alone,
                               .stops_threads = sampler_takes_samples(session),
                               .copies_waits = !session->options->no_switch_stacks,
                               .from_launch = session->from_launch};
    channel_order(&host->channel, &(Order){ORDER_START, .options = options});
    merge_add(session->merge, &source->input);
    if (!session->from_launch)
        watch_processes(source);
    return true;
}

static void stop(void *state, int64_t end_ns)
{
    SamplerSource *source = state;
    source->end_ns = end_ns;
    observer_host_stop(source->host, &source->observations);
    while (source->observations.length)
        deliver(&source->input);
    drain(source, end_ns);
    int64_t sampled_ns = source->sample_count * sampler_period_ns(source->session->options);
    if (sampled_ns)
        writer_add_metadata(source->session->builder->writer, "stop_rate_hz", "%.0f",
                            (double)source->stop_count * SECOND_NS / (double)sampled_ns);
    merge_remove(source->session->merge, &source->input);
    g_hash_table_unref(source->watched);
    g_hash_table_unref(source->subjects);
    if (!source->session->observer_host)
        observer_host_free(source->host);
}

const Source sampler_source = {.state_bytes = sizeof(SamplerSource),
                               .stands_in_for_bpf = true,
                               .is_wanted = sampler_is_wanted,
                               .start = start,
                               .look_ahead = look_ahead,
                               .drain = drain,
                               .stop = stop};
