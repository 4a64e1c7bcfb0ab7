#include "record/instructions/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "instrument/patch/gate.h"
#include "instrument/patch/watchdog.h"

#define PATIENCE_NS (10 * SECOND_NS)
#define RETRY_REST_US 200

void trace_news_free(TraceNews *news)
{
    g_clear_pointer(&news->bytes, g_bytes_unref);
    archive_free(news->archive);
    g_free(news->result.ending);
    g_free(news);
}

static void tell(InstructionsGuest *guest, TraceNews news)
{
    news.time_ns = news.time_ns ? news.time_ns : clock_now_ns();
    g_async_queue_push(guest->news, g_memdup2(&news, sizeof news));
}

static TracerPhase phase_of(const InstructionsGuest *guest)
{
    return g_atomic_int_get(&guest->shared->phase);
}

static void set_phase(InstructionsGuest *guest, TracerPhase phase)
{
    g_atomic_int_set(&guest->shared->phase, phase);
    syscall(SYS_futex, &guest->shared->phase, FUTEX_WAKE, INT_MAX);
}

static bool survey(Guest *base, Host *host, GError **error)
{
    Guest *hooks = &((InstructionsGuest *)base)->hooks->guest;
    return hooks->survey(hooks, host, error);
}

/* Takes `fd`. Memory that could shrink would crash the recorder. */
static TracerMemory *map_shared(int fd)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    bool is_sound = seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &status) == 0 &&
                    status.st_size == TRACER_MEMORY_BYTES;
    void *memory = is_sound
                       ? mmap(NULL, TRACER_MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool enter(Guest *base, Remote *remote, const Library *own, GError **error)
{
    InstructionsGuest *guest = (InstructionsGuest *)base;
    uint64_t open_memory = library_export(own, TRACER_OPEN_SYMBOL).start;
    if (!open_memory || !library_export(own, TRACER_CLOSE_SYMBOL).start)
        return error_set(error, "cannot trace %d: it has %s of another version; restart it",
                         remote->target->pid, own->file.path);
    int fd = (int)remote_call(remote, open_memory, ARGUMENTS(0));
    guest->shared = fd >= 0 ? map_shared(remote_take_file(remote, fd)) : NULL;
    if (!guest->shared)
        return error_set(error,
                         "cannot trace %d: it cannot share executable memory with the recorder "
                         "(%s); check its sandbox and its \"ulimit -v\"",
                         remote->target->pid, g_strerror(fd < 0 ? -fd : EACCES));
    target_read_regions(remote->target);
    guest->shared->gate_address = gate_find_page(remote->target);
    guest->shared_address = guest->shared->address;
    guest->hooks->stub_address = library_export(own, PROBE_STUB_SYMBOL).start;
    set_phase(guest, guest->is_done ? TRACER_OFF : TRACER_ARMED);
    return true;
}

static void meet(Guest *base, Host *host, const Library *library)
{
    Guest *hooks = &((InstructionsGuest *)base)->hooks->guest;
    hooks->meet(hooks, host, library);
}

static bool is_calling(const Guest *base)
{
    return phase_of((const InstructionsGuest *)base) == TRACER_ASKING;
}

/* Holds the thread in the stub's wait, and not in a signal handler on top of it. Leaves no thread
 * held if it has given up or gone. */
static bool hold_asking_thread(InstructionsGuest *guest, Host *host, GError **error)
{
    Tracee *tracee = &host->held;
    pid_t pid = host->target->pid;
    uint64_t phase_address = guest->shared->first_page_address + offsetof(TracerMemory, phase);
    pid_t tid = gate_find_thread(&(GateRequest){.word = guest->shared->tid}, pid);
    int failure = tid ? tracee_seize(tracee, pid, tid, 0) : ESRCH;
    if (failure)
        return failure == ESRCH || tracee_explain_refusal(pid, tid, failure, error);
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    while (phase_of(guest) == TRACER_ASKING && !tracer_is_cancelled()) {
        tracee_interrupt(tracee);
        if (!tracee_wait_until_held(tracee, deadline_ns) || clock_now_ns() > deadline_ns)
            break;
        if (tracee->registers.orig_rax == SYS_futex && tracee->registers.rdi == phase_address &&
            phase_of(guest) == TRACER_ASKING)
            return true;
        tracee_resume(tracee, PTRACE_CONT);
        g_usleep(RETRY_REST_US);
    }
    tracee_release(tracee);
    return true;
}

/* Where the function starts that a hook is on; 0 if the title has spoilt the hook. */
static uint64_t hooked_address(InstructionsGuest *guest, const Target *target,
                               uint64_t hook_address)
{
    ProbeHook probe_hook;
    Hook hook;
    if (!target_read(target, hook_address, &probe_hook, sizeof probe_hook) ||
        !hooks_guest_find(guest->hooks, probe_hook.number, &hook))
        return 0;
    for (guint i = 0; i < target->libraries->len; i++) {
        const Library *library = target->libraries->pdata[i];
        if (library->binary == hook.binary)
            return library->bias + hook.function->range.start;
    }
    return 0;
}

/* Gives the held thread the registers with which the trace starts: those at the function's entry,
 * or those after a PIXBeginCapture that succeeded. Returns false if it is to be left alone. */
static bool take_from_stub(InstructionsGuest *guest, Host *host, FollowRequest *request)
{
    const Target *target = host->target;
    uint64_t frame_address = guest->shared->frame_address;
    TracerFrame frame;
    if (!target_read(target, frame_address, &frame, sizeof frame))
        return false;
    ThreadRegisters registers = host->held.registers;
    translate_undo_stub(&frame, frame_address, &registers);
    if (guest->hooks->options->function) {
        registers.rip = hooked_address(guest, target, frame.hook);
    } else {
        const Library *runtime = target_library_named(target, "libtickscope.so");
        request->stop_address = library_export(runtime, "tickscope_end_capture").start;
        registers.rip = frame.return_address;
        registers.rsp += sizeof frame.return_address;
        registers.rax = 0;
    }
    if (registers.rip)
        host->held.registers = registers;
    return registers.rip;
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
    tell(context, (TraceNews){.kind = TRACE_SEGMENT, .bytes = bytes, .first_seq = first_seq});
}

static void trace(InstructionsGuest *guest, Host *host, const FollowRequest *request)
{
    Tracee *tracee = &host->held;
    uint64_t stack_pointer = tracee->registers.rsp;
    set_phase(guest, TRACER_TRACING);
    tell(guest,
         (TraceNews){.kind = TRACE_BEGUN, .pid = tracee->pid, .own_tid = guest->shared->tid});
    g_autoptr(Archive) archive = archive_new(send_segment, guest);
    guest->shared->has_thread = true;
    FollowResult result = follow_thread(tracee, request, archive);
    guest->shared->has_thread = false;
    bool was_stopped = !result.is_whole && watchdog_is_stop_due();
    int64_t end_ns = clock_now_ns();

    TracerPhase phase = phase_of(guest);
    bool is_at_end = request->stop_address && result.is_whole;
    bool is_discarded = is_at_end ? (uint32_t)tracee->registers.rdi : phase == TRACER_DISCARDED;
    result.is_whole |= phase == TRACER_ENDED;
    guest->is_done = !is_discarded;
    set_phase(guest, is_discarded ? TRACER_ARMED : TRACER_OFF);
    tracee_release(tracee);
    if (is_discarded) {
        g_free(result.ending);
        tell(guest, (TraceNews){.kind = TRACE_DISCARDED});
        return;
    }
    archive_add_data(archive, host->target, stack_pointer);
    tell(guest, (TraceNews){.kind = TRACE_KEPT,
                            .time_ns = end_ns,
                            .archive = g_steal_pointer(&archive),
                            .result = result,
                            .was_stopped = was_stopped});
}

/* One call is traced, so its hook is taken out first: the trace has the function's own bytes. */
static bool attend(Guest *base, Host *host, GError **error)
{
    InstructionsGuest *guest = (InstructionsGuest *)base;
    const RecordOptions *options = guest->hooks->options;
    FollowRequest request = {.target = host->target,
                             .shared = guest->shared,
                             .shared_address = guest->shared_address,
                             .instruction_limit = options->instruction_limit,
                             .must_end = must_end,
                             .context = guest};
    bool worked = hold_asking_thread(guest, host, error);
    if (worked && host->held.tid && options->function)
        worked = host_restore(host, error);
    if (worked && host->held.tid && take_from_stub(guest, host, &request))
        trace(guest, host, &request);
    else
        set_phase(guest, TRACER_OFF);
    tracee_release(&host->held);
    return worked;
}

static void part(Guest *base, Host *host)
{
    const Library *own = target_library_named(host->target, base->library_name);
    uint64_t close_memory = library_export(own, TRACER_CLOSE_SYMBOL).start;
    Remote remote;
    if (!close_memory || !host_borrow(host, &remote, NULL))
        return;
    remote_call(&remote, close_memory, ARGUMENTS(0));
    remote_end(&remote);
}

static void leave(Guest *base, int64_t time_ns)
{
    (void)time_ns;
    InstructionsGuest *guest = (InstructionsGuest *)base;
    set_phase(guest, TRACER_OFF);
    /* A fork, or a title that could not be made to unmap it, keeps only empty memory. */
    size_t kept_bytes = offsetof(TracerMemory, slots);
    madvise((char *)guest->shared + kept_bytes, TRACER_MEMORY_BYTES - kept_bytes, MADV_REMOVE);
    munmap(g_steal_pointer(&guest->shared), TRACER_MEMORY_BYTES);
}

static void free_guest(Guest *base)
{
    InstructionsGuest *guest = (InstructionsGuest *)base;
    for (HooksNews *news; (news = g_async_queue_try_pop(guest->hooks->news)); g_free(news))
        detour_set_unref(news->detours);
    guest->hooks->guest.free(&guest->hooks->guest);
    g_async_queue_unref(guest->news);
    g_free(guest);
}

Guest *instructions_guest_new(HooksGuest *hooks)
{
    InstructionsGuest *guest = g_new(InstructionsGuest, 1);
    *guest = (InstructionsGuest){.guest = {.library_name = TRACER_LIBRARY_NAME,
                                           .survey = survey,
                                           .enter = enter,
                                           .meet = meet,
                                           .leave = leave,
                                           .free = free_guest,
                                           .is_calling = is_calling,
                                           .attend = attend,
                                           .part = part},
                                 .hooks = hooks,
                                 .news = g_async_queue_new_full((GDestroyNotify)trace_news_free)};
    return &guest->guest;
}
