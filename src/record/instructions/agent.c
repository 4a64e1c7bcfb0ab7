#include "record/instructions/agent.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/gate.h"
#include "instrument/patch/watchdog.h"
#include "os/sealed_memory.h"

#define PATIENCE_NS (10 * SECOND_NS)
#define RETRY_REST_US 200

void trace_message_free(TraceMessage *message)
{
    g_clear_pointer(&message->bytes, g_bytes_unref);
    archive_free(message->archive);
    g_free(message->result.ending);
    g_free(message);
}

static void tell(InstructionsAgent *agent, TraceMessage message)
{
    message.time_ns = message.time_ns ? message.time_ns : clock_now_ns();
    /* The registry knows the thread once the kernel's records have got that far. */
    message_queue_push(agent->messages, &message, sizeof message,
                       message.kind == TRACE_BEGUN ? message.time_ns : 0);
}

static TracerPhase phase_of(const InstructionsAgent *agent)
{
    return g_atomic_int_get(&agent->shared->phase);
}

static void set_phase(InstructionsAgent *agent, TracerPhase phase)
{
    g_atomic_int_set(&agent->shared->phase, phase);
    syscall(SYS_futex, &agent->shared->phase, FUTEX_WAKE, INT_MAX);
}

static bool survey(Agent *base, ProcessImage *process_image, GError **error)
{
    Agent *hooks = &((InstructionsAgent *)base)->hooks->agent;
    return hooks->survey(hooks, process_image, error);
}

static bool enter(Agent *base, Remote *remote, const Library *own, GError **error)
{
    InstructionsAgent *agent = (InstructionsAgent *)base;
    uint64_t open_memory = library_export(own, TRACER_OPEN_SYMBOL).start;
    if (!open_memory || !library_export(own, TRACER_CLOSE_SYMBOL).start)
        return error_set(error, "cannot trace %d: it has %s of another version; restart it",
                         remote->target->pid, own->file.path);
    int fd = (int)remote_call(remote, open_memory, ARGUMENTS(0));
    agent->shared =
        fd >= 0 ? sealed_memory_map(remote_take_file(remote, fd), TRACER_MEMORY_BYTES, 0, 0) : NULL;
    if (!agent->shared)
        return error_set(error,
                         "cannot trace %d: it cannot share executable memory with the recorder "
                         "(%s); check its sandbox and its \"ulimit -v\"",
                         remote->target->pid, g_strerror(fd < 0 ? -fd : EACCES));
    target_read_regions(remote->target);
    agent->shared->gate_address = gate_find_page(remote->target);
    agent->shared_address = agent->shared->address;
    agent->hooks->stub_address = library_export(own, PROBE_STUB_SYMBOL).start;
    set_phase(agent, agent->is_done ? TRACER_OFF : TRACER_ARMED);
    return true;
}

static void on_library(Agent *base, ProcessImage *process_image, const Library *library)
{
    Agent *hooks = &((InstructionsAgent *)base)->hooks->agent;
    hooks->on_library(hooks, process_image, library);
}

static bool is_calling(const Agent *base)
{
    return phase_of((const InstructionsAgent *)base) == TRACER_ASKING;
}

/* Holds the thread in the stub's wait, and not in a signal handler on top of it. Leaves no thread
 * held if it has given up or gone. */
static bool hold_asking_thread(InstructionsAgent *agent, ProcessImage *process_image,
                               GError **error)
{
    Tracee *tracee = &process_image->held;
    pid_t pid = process_image->target->pid;
    uint64_t phase_address = agent->shared->first_page_address + offsetof(TracerMemory, phase);
    pid_t tid = gate_find_thread(&(GateRequest){.word = agent->shared->tid}, pid);
    int failure = tid ? tracee_seize(tracee, pid, tid, 0) : ESRCH;
    if (failure)
        return failure == ESRCH || tracee_explain_refusal(pid, tid, failure, error);
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    while (phase_of(agent) == TRACER_ASKING && !tracer_is_cancelled()) {
        tracee_interrupt(tracee);
        if (!tracee_wait_until_held(tracee, deadline_ns) || clock_now_ns() > deadline_ns)
            break;
        if (tracee->registers.system_call == SYS_futex &&
            tracee->registers.argument1 == phase_address && phase_of(agent) == TRACER_ASKING)
            return true;
        tracee_resume(tracee, PTRACE_CONT);
        g_usleep(RETRY_REST_US);
    }
    tracee_release(tracee);
    return true;
}

/* Where the function starts that a hook is on; 0 if the title has spoilt the hook. */
static uint64_t hooked_address(InstructionsAgent *agent, const Target *target,
                               uint64_t hook_address)
{
    ProbeHook probe_hook;
    Hook hook;
    if (!target_read(target, hook_address, &probe_hook, sizeof probe_hook) ||
        !hooks_agent_find(agent->hooks, probe_hook.number, &hook))
        return 0;
    FOR_EACH_POINTER (const Library, library, target->libraries) {
        if (library->binary == hook.binary)
            return library->bias + hook.function->range.start;
    }
    return 0;
}

/* Gives the held thread the registers with which the trace starts: those at the function's entry,
 * or those after a PIXBeginCapture that succeeded. Returns false if it is to be left alone. */
static bool take_from_stub(InstructionsAgent *agent, ProcessImage *process_image,
                           FollowRequest *request)
{
    const Target *target = process_image->target;
    uint64_t frame_address = agent->shared->frame_address;
    TracerFrame frame;
    if (!target_read(target, frame_address, &frame, sizeof frame))
        return false;
    ThreadRegisters registers = process_image->held.registers;
    translate_undo_stub(&frame, frame_address, &registers);
    if (agent->hooks->options->function) {
        registers.pc = hooked_address(agent, target, frame.hook);
    } else {
        const Library *runtime = target_library_named(target, "libtickscope.so");
        request->stop_address = library_export(runtime, "tickscope_end_capture").start;
        registers_return(&registers, frame.return_address, 0);
    }
    if (registers.pc)
        process_image->held.registers = registers;
    return registers.pc;
}

static const char *must_end(void *context)
{
    if (phase_of(context) != TRACER_TRACING)
        return "another thread called PIXEndCapture";
    if (watchdog_is_stop_due())
        return "the recorder was stopped, and would have held the thread";
    return tracer_is_cancelled() ? "the recording was ended, by Ctrl-C or by --duration" : NULL;
}

static void send_segment(GBytes *bytes, int64_t first_seq, void *context)
{
    tell(context, (TraceMessage){.kind = TRACE_SEGMENT, .bytes = bytes, .first_seq = first_seq});
}

static void trace(InstructionsAgent *agent, ProcessImage *process_image,
                  const FollowRequest *request)
{
    Tracee *tracee = &process_image->held;
    uint64_t stack_pointer = tracee->registers.sp;
    set_phase(agent, TRACER_TRACING);
    tell(agent,
         (TraceMessage){.kind = TRACE_BEGUN, .pid = tracee->pid, .own_tid = agent->shared->tid});
    g_autoptr(Archive) archive = archive_new(send_segment, agent);
    agent->shared->has_thread = true;
    FollowResult result = follow_thread(tracee, request, archive);
    agent->shared->has_thread = false;
    bool was_stopped = !result.is_whole && watchdog_is_stop_due();
    int64_t end_ns = clock_now_ns();

    TracerPhase phase = phase_of(agent);
    bool is_at_end = request->stop_address && result.is_whole;
    bool is_discarded =
        is_at_end ? (uint32_t)tracee->registers.argument1 : phase == TRACER_DISCARDED;
    result.is_whole |= phase == TRACER_ENDED;
    agent->is_done = !is_discarded;
    set_phase(agent, is_discarded ? TRACER_ARMED : TRACER_OFF);
    tracee_release(tracee);
    if (is_discarded) {
        g_free(result.ending);
        tell(agent, (TraceMessage){.kind = TRACE_DISCARDED});
        return;
    }
    archive_add_data(archive, process_image->target, stack_pointer);
    tell(agent, (TraceMessage){.kind = TRACE_KEPT,
                               .time_ns = end_ns,
                               .archive = g_steal_pointer(&archive),
                               .result = result,
                               .was_stopped = was_stopped});
}

/* One call is traced, so its hook is taken out first: the trace has the function's own bytes. */
static bool serve(Agent *base, ProcessImage *process_image, GError **error)
{
    InstructionsAgent *agent = (InstructionsAgent *)base;
    const RecordOptions *options = agent->hooks->options;
    FollowRequest request = {.target = process_image->target,
                             .shared = agent->shared,
                             .shared_address = agent->shared_address,
                             .instruction_limit = options->instruction_limit,
                             .must_end = must_end,
                             .context = agent};
    bool worked = hold_asking_thread(agent, process_image, error);
    if (worked && process_image->held.tid && options->function)
        worked = process_image_restore(process_image, error);
    if (worked && process_image->held.tid && take_from_stub(agent, process_image, &request))
        trace(agent, process_image, &request);
    else
        set_phase(agent, TRACER_OFF);
    tracee_release(&process_image->held);
    return worked;
}

static void on_unhooked(Agent *base, ProcessImage *process_image)
{
    const Library *own = target_library_named(process_image->target, base->library_name);
    uint64_t close_memory = library_export(own, TRACER_CLOSE_SYMBOL).start;
    Remote remote;
    if (!close_memory || !process_image_borrow(process_image, &remote, NULL))
        return;
    remote_call(&remote, close_memory, ARGUMENTS(0));
    remote_end(&remote);
}

static void on_gone(Agent *base, int64_t time_ns G_GNUC_UNUSED)
{
    InstructionsAgent *agent = (InstructionsAgent *)base;
    set_phase(agent, TRACER_OFF);
    /* A fork, or a title that could not be made to unmap it, keeps only empty memory. */
    size_t kept_bytes = offsetof(TracerMemory, slots);
    madvise((char *)agent->shared + kept_bytes, TRACER_MEMORY_BYTES - kept_bytes, MADV_REMOVE);
    munmap(g_steal_pointer(&agent->shared), TRACER_MEMORY_BYTES);
}

static void free_agent(Agent *base)
{
    InstructionsAgent *agent = (InstructionsAgent *)base;
    for (HooksMessage *message; (message = message_queue_pop(agent->hooks->messages, 0));
         g_free(message))
        detour_set_unref(message->detours);
    agent->hooks->agent.free(&agent->hooks->agent);
    message_queue_free(agent->messages);
    g_free(agent);
}

Agent *instructions_agent_new(HooksAgent *hooks)
{
    InstructionsAgent *agent = g_new(InstructionsAgent, 1);
    *agent =
        (InstructionsAgent){.agent = {.library_name = TRACER_LIBRARY_NAME,
                                      .survey = survey,
                                      .enter = enter,
                                      .on_library = on_library,
                                      .on_gone = on_gone,
                                      .free = free_agent,
                                      .is_calling = is_calling,
                                      .serve = serve,
                                      .on_unhooked = on_unhooked},
                            .hooks = hooks,
                            .messages = message_queue_new((GDestroyNotify)trace_message_free, -1)};
    return &agent->agent;
}
