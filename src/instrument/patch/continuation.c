#include "instrument/patch/continuation.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/snippets.h"
#include "instrument/patch/remainder.h"
#include "instrument/patch/remote.h"
#include "os/maps.h"

#define CODE_LIMIT_BYTES 112

extern const uint8_t continuation_code[], continuation_after_poll[], continuation_after_call[],
    continuation_code_end[];

#define CODE_OFFSET(label) ((uintptr_t)(label) - (uintptr_t)continuation_code)
#define CODE_BYTES CODE_OFFSET(continuation_code_end)

/* At the stack pointer. It is written only for a call site in libc, since a goroutine's stack may
 * have no room for it. */
typedef struct UnwindFrame {
    uint64_t return_address;
    SignalContext context; /* as the original call would return */
} UnwindFrame;

/* What continuation_code.S finds above that. */
typedef struct ContinuationFrame {
    uint64_t arguments[CALL_ARGUMENT_COUNT]; /* of the rest */
    int64_t number;
    int64_t late_result;
    int64_t start_ns;
    uint64_t call_site;
    uint64_t own_base;
    uint64_t done;
    uint64_t own_arguments[CALL_ARGUMENT_COUNT];
    uint64_t flags;
    uint64_t pc;
    uint64_t sp;
} ContinuationFrame;

G_STATIC_ASSERT(sizeof(SignalContext) == 176 && offsetof(ContinuationFrame, done) == 88);

/* The places in one program that a continuation needs. */
typedef struct ContinuationSite {
    char *auxiliary_vector; /* tells one program from another */
    size_t vector_bytes;
    AddressRange libc;
    uint64_t code_address; /* or 0 if there is no room */
    uint64_t call_site;    /* in libc, as is the next; or 0 */
    uint64_t return_site;
    bool has_searched_libc;
} ContinuationSite;

static int open_memory(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    return open(path, O_RDWR | O_CLOEXEC);
}

static bool holds_code(int memory_fd, uint64_t address, const uint8_t *code)
{
    uint8_t bytes[CODE_LIMIT_BYTES];
    return pread(memory_fd, bytes, CODE_BYTES, (off_t)address) == (ssize_t)CODE_BYTES &&
           memcmp(bytes, code, CODE_BYTES) == 0;
}

static bool has_room(int memory_fd, uint64_t address)
{
    static const uint8_t zeros[CODE_LIMIT_BYTES];
    return holds_code(memory_fd, address, continuation_code) ||
           holds_code(memory_fd, address, zeros);
}

static void read_places(ContinuationSite *places, pid_t tid, int memory_fd)
{
    g_autoptr(GArray) regions = maps_read(tid);
    FOR_EACH (const Region, region, regions) {
        if (!region->is_private_code || region->is_writable)
            continue;
        bool is_libc = strstr(region->path, "/libc.so.6") || strstr(region->path, "/libc-2.");
        bool is_vdso = g_str_equal(region->path, "[vdso]");
        uint64_t address = region->range.end - REMOTE_CODE_BYTES - CODE_LIMIT_BYTES;
        if (is_libc)
            places->libc = region->range;
        if ((is_vdso || (!places->code_address && (is_libc || strstr(region->path, "/ld-")))) &&
            has_room(memory_fd, address))
            places->code_address = address;
    }
}

/* A process may have thousands of threads that wait, so its mappings are read once. */
static ContinuationSite *find_places(pid_t tid, int memory_fd)
{
    static ContinuationSite places;
    size_t size_bytes;
    g_autofree char *vector = procfs_read(tid, "auxv", &size_bytes);
    if (!places.code_address || !size_bytes || size_bytes != places.vector_bytes ||
        memcmp(vector, places.auxiliary_vector, size_bytes) != 0 ||
        !has_room(memory_fd, places.code_address)) {
        g_free(places.auxiliary_vector);
        places = (ContinuationSite){.auxiliary_vector = g_steal_pointer(&vector),
                                    .vector_bytes = size_bytes};
        read_places(&places, tid, memory_fd);
    }
    return &places;
}

static void search_libc(ContinuationSite *places, int memory_fd)
{
    size_t size_bytes = places->libc.end - places->libc.start;
    g_autofree uint8_t *code = g_malloc(size_bytes);
    places->has_searched_libc = true;
    if (!code ||
        pread(memory_fd, code, size_bytes, (off_t)places->libc.start) != (ssize_t)size_bytes)
        return;
    const uint8_t *call = memmem(code, size_bytes, libc_call_code, sizeof libc_call_code);
    const uint8_t *restorer =
        memmem(code, size_bytes, libc_restorer_code, sizeof libc_restorer_code);
    if (!call || !restorer)
        return;
    places->call_site = places->libc.start + (call - code) + LIBC_CALL_SITE;
    places->return_site = places->libc.start + (restorer - code) + sizeof libc_restorer_code;
}

/* A thread that is cancelled, or that throws from a signal handler, is unwound from where it waits.
 * The copied code has no unwind rules, so the thread waits in libc, under a signal frame. */
static bool borrow_libc(ContinuationSite *places, const CutCall *call)
{
    if (!places->has_searched_libc)
        search_libc(places, call->memory_fd);
    uint8_t bytes[sizeof return_site_code];
    off_t address = (off_t)places->return_site;
    if (!address || thread_has_shadow_stack(call->tid) ||
        pread(call->memory_fd, bytes, sizeof bytes, address) != sizeof bytes)
        return false;
    return memcmp(bytes, return_site_code, sizeof bytes) == 0 ||
           (memcmp(bytes, restorer_padding, sizeof bytes) == 0 &&
            pwrite(call->memory_fd, return_site_code, sizeof bytes, address) == sizeof bytes);
}

/* The thread is left as if the call in the copied code had been interrupted. A signal that is
 * waiting then has the effect that it would have had on the original call. */
static bool enter_code(Tracee *tracee, CutCall *call, const Remainder *remainder,
                       ContinuationSite *places)
{
    ThreadRegisters *registers = &tracee->registers;
    uint64_t address = places->code_address;
    bool is_in_libc =
        address && range_holds(&places->libc, registers->pc) && borrow_libc(places, call);
    UnwindFrame unwind = {places->return_site, signal_context_of(registers)};
    ContinuationFrame frame = {.call_site = is_in_libc ? places->call_site : address,
                               .own_base = registers->base,
                               .number = call->number,
                               .late_result = remainder->late_result,
                               .start_ns = tracee->call_start_ns,
                               .done = call->done,
                               .flags = registers->flags,
                               .pc = registers->pc,
                               .sp = registers->sp};
    memcpy(frame.arguments, remainder->arguments, sizeof frame.arguments);
    memcpy(frame.own_arguments, call->arguments, sizeof frame.own_arguments);
    uint64_t frame_address = cut_call_push(call, &frame, sizeof frame);
    if (!address || !frame_address ||
        (is_in_libc && !cut_call_push(call, &unwind, sizeof unwind)) ||
        pwrite(call->memory_fd, continuation_code, CODE_BYTES, (off_t)address) !=
            (ssize_t)CODE_BYTES)
        return false;
    registers_set_arguments(registers, remainder->arguments);
    registers->sp = frame_address - sizeof unwind;
    registers->pc = frame.call_site + SYSCALL_INSTRUCTION_BYTES;
    registers->base = address + CODE_OFFSET(continuation_after_call);
    if (remainder->poll_address) {
        registers->base = address + CODE_OFFSET(continuation_after_poll);
        registers->system_call = SYS_poll;
        registers->argument1 = remainder->poll_address;
        registers->argument2 = 1;
        registers->argument3 = remainder->poll_ms;
    }
    return true;
}

static bool continue_call(Tracee *tracee, CutCall *call)
{
    Remainder remainder;
    uint64_t free_stack = call->free_stack;
    if (!remainder_find(call, &remainder))
        return false;
    ContinuationSite *places = find_places(tracee->tid, call->memory_fd);
    /* libc has no use for the arguments afterwards. This keeps the stack of an event loop, the most
     * common case, as it is. */
    if (!call->done && call->free_stack == free_stack &&
        range_holds(&places->libc, tracee->registers.pc))
        registers_set_arguments(&tracee->registers, remainder.arguments);
    else if (!enter_code(tracee, call, &remainder, places))
        return false;
    tracee->registers.result = -RESTART_UNLESS_HANDLED;
    tracee_store_registers(tracee);
    return true;
}

bool continuation_begin(Tracee *tracee)
{
    const ThreadRegisters *own = &tracee->registers;
    bool needs_restart_syscall = (int64_t)own->result == -RESTART_WITH_TIME_LEFT;
    if (tracee->is_continued ||
        !remainder_is_possible(needs_restart_syscall ? tracee->tid : 0,
                               (int64_t)own->system_call) ||
        ((int64_t)own->result <= 0 && !registers_will_restart(own)))
        return tracee->is_continued;
    CutCall call = {.tid = tracee->tid,
                    .memory_fd = open_memory(tracee->tid),
                    .number = (int64_t)own->system_call,
                    .arguments = {own->argument1, own->argument2, own->argument3, own->argument4,
                                  own->argument5, own->argument6},
                    .done = MAX((int64_t)own->result, 0),
                    .needs_restart_syscall = needs_restart_syscall,
                    .elapsed_ns = clock_now_ns() - tracee->call_start_ns,
                    .free_stack = own->sp - RED_ZONE_BYTES};
    tracee->is_continued = continue_call(tracee, &call);
    close(call.memory_fd);
    return tracee->is_continued;
}

ThreadRegisters continuation_prepare(const Tracee *tracee)
{
    Tracee copy = *tracee;
    if (copy.stop == STOP_INTERRUPT)
        continuation_begin(&copy);
    return copy.registers;
}

static bool read_frame(const Tracee *tracee, uintptr_t offset, ContinuationFrame *frame)
{
    const ThreadRegisters *registers = &tracee->registers;
    uint64_t address = registers->base - offset;
    if ((address + CODE_LIMIT_BYTES + REMOTE_CODE_BYTES) % PAGE_BYTES != 0)
        return false;
    int fd = open_memory(tracee->tid);
    bool is_read = holds_code(fd, address, continuation_code) &&
                   pread(fd, frame, sizeof *frame, (off_t)(registers->sp + sizeof(UnwindFrame))) ==
                       sizeof *frame &&
                   frame->call_site + SYSCALL_INSTRUCTION_BYTES == registers->pc;
    close(fd);
    return is_read;
}

void continuation_undo(Tracee *tracee)
{
    ThreadRegisters *registers = &tracee->registers;
    ContinuationFrame frame;
    int64_t result = (int64_t)registers->result;
    if ((int64_t)registers->system_call < 0)
        return;
    bool polls = result <= 0 && read_frame(tracee, CODE_OFFSET(continuation_after_poll), &frame);
    if (!polls && !read_frame(tracee, CODE_OFFSET(continuation_after_call), &frame))
        return;
    if (polls)
        result = result == 0 ? frame.late_result : -EINTR;
    registers_set_arguments(registers, frame.own_arguments);
    registers->result = frame.done ? frame.done + MAX(result, 0) : (uint64_t)result;
    registers->system_call = frame.number;
    registers->pc = registers->system_call_pc = frame.pc;
    registers->sp = frame.sp;
    registers->base = frame.own_base;
    registers->flags = registers->system_call_flags = frame.flags;
    tracee->call_start_ns = frame.start_ns;
    tracee_store_registers(tracee);
}
