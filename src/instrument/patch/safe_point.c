#include "instrument/patch/safe_point.h"

#include "base/duration.h"
#include "protocol/probe.h"
#include "symbols/unwind/unwinder.h"

#define STOP_PATIENCE_NS SECOND_NS
#define STACK_COPY_BYTES (256 * 1024)

/* An allocator's inner functions have no exported names, and its outer ones leave no frame when
 * they end in a jump. The linker puts the inner ones this near to the outer. */
#define ALLOCATOR_REACH_BYTES (24 * 1024)

static const char *const allocator_names[] = {"malloc", "free", "calloc", "realloc", NULL};

static const char *const locking_names[] = {
    "fork",   "pthread_create", "pthread_exit", "pthread_detach", "dl_iterate_phdr", "exit",
    "dlopen", "dlclose",        "dlsym",        "dlerror",        "posix_spawn",     "vfork",
    NULL};

typedef struct CodeAddress {
    const Binary *binary;
    uint64_t address; /* link-time */
} CodeAddress;

struct SafePoints {
    const Target *target;
    AddressSpace *space;
    Unwinder *unwinder;
    GArray *places;    /* by frame id, less one */
    GArray *forbidden; /* of AddressRange, in the process */
    CallStack stack;
    uint64_t frame_ends[UNWIND_DEPTH_LIMIT];
    uint8_t stack_bytes[STACK_COPY_BYTES];
};

static int64_t identify_frame(const Binary *binary, uint64_t address, void *context)
{
    SafePoints *points = context;
    g_array_append_vals(points->places, &(CodeAddress){binary, address}, 1);
    return points->places->len;
}

typedef struct ExportScan {
    SafePoints *points;
    const Library *library;
} ExportScan;

static void forbid_export(const char *name, AddressRange range, void *context)
{
    const ExportScan *scan = context;
    const Target *target = scan->points->target;
    bool is_libc = scan->library == target_libc(target);
    if (g_strv_contains(allocator_names, name)) {
        bool does_more = is_libc || scan->library == target->libraries->pdata[0];
        range = does_more ? (AddressRange){range.start - ALLOCATOR_REACH_BYTES,
                                           range.end + ALLOCATOR_REACH_BYTES / 4}
                          : scan->library->code;
    } else if (!is_libc || !g_strv_contains(locking_names, name)) {
        return;
    }
    g_array_append_val(scan->points->forbidden, range);
}

SafePoints *safe_points_new(const Target *target)
{
    SafePoints *points = g_new0(SafePoints, 1);
    points->target = target;
    points->stack.frame_ends = points->frame_ends;
    points->space = address_space_new(NULL);
    address_space_read_proc(points->space, target->live_tid, clock_now_ns());
    address_space_open_files(points->space, target->binaries, target->live_tid, NULL, NULL);
    const Library *probe = target_library_named(target, PROBE_LIBRARY_NAME);
    if (probe)
        points->space->redirects = redirects_new_for_leftovers(probe->code, target->live_tid);
    points->unwinder = unwinder_new(identify_frame);
    points->places = g_array_new(FALSE, FALSE, sizeof(CodeAddress));
    points->forbidden = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    g_array_append_val(points->forbidden, target_loader(target)->code);
    FOR_EACH_POINTER (const Library, library, target->libraries) {
        if (library_export(library, "malloc").start)
            library_each_export(library, forbid_export, &(ExportScan){points, library});
    }
    return points;
}

void safe_points_free(SafePoints *points)
{
    unwinder_free(points->unwinder);
    redirects_unref(points->space->redirects);
    address_space_free(points->space);
    g_array_unref(points->places);
    g_array_unref(points->forbidden);
    g_free(points);
}

static const CodeAddress *frame_place(const SafePoints *points, size_t depth)
{
    return &g_array_index(points->places, CodeAddress, points->stack.frame_ids[depth] - 1);
}

static bool is_forbidden(const SafePoints *points, uint64_t address)
{
    FOR_EACH (AddressRange, range, points->forbidden)
        if (range_holds(range, address))
            return true;
    return false;
}

static bool frame_is_forbidden(const SafePoints *points, const CodeAddress *place)
{
    FOR_EACH_POINTER (const Library, library, points->target->libraries) {
        if (library->binary == place->binary &&
            is_forbidden(points, library->bias + place->address))
            return true;
    }
    return false;
}

static bool walk(SafePoints *points, const ThreadRegisters *registers)
{
    uint64_t numbered[REGISTER_COUNT];
    registers_in_dwarf_order(&registers->kernel, numbered);
    size_t copied_bytes =
        target_read_some(points->target, registers->sp, points->stack_bytes, STACK_COPY_BYTES);
    StackCopy copy = {.space = points->space,
                      .registers = numbered,
                      .stack = {registers->sp, points->stack_bytes, copied_bytes},
                      .context = points};
    return unwinder_walk(points->unwinder, &copy, &points->stack);
}

bool safe_points_accept(SafePoints *points, const ThreadRegisters *registers, bool strict)
{
    if (is_forbidden(points, registers->pc))
        return false;
    if (!walk(points, registers) && strict)
        return false;
    for (size_t depth = 0; depth < points->stack.depth; depth++)
        if (frame_is_forbidden(points, frame_place(points, depth)))
            return false;

    /* Deep in libc it may hold any of that library's locks, unless it has gone to sleep there. */
    const Library *libc = target_libc(points->target);
    return !libc || !range_holds(&libc->code, registers->pc) || registers_will_restart(registers) ||
           (points->stack.depth > 1 && frame_place(points, 1)->binary != libc->binary) || !strict;
}

void safe_points_each_call(SafePoints *points, const ThreadRegisters *registers, CallVisitor *visit,
                           void *context)
{
    /* The outermost frame was called by nobody. */
    for (size_t depth = walk(points, registers) ? points->stack.depth : 0; depth-- > 1;) {
        const CodeAddress *place = frame_place(points, depth - 1);
        FOR_EACH_POINTER (const Library, library, points->target->libraries) {
            if (library->binary == place->binary)
                visit(library, place->address, points->frame_ends[depth - 1] - WORD_BYTES, context);
        }
    }
}

void safe_points_each_call_of(SafePoints *points, pid_t tid, const Tracee *held, CallVisitor *visit,
                              void *context)
{
    Tracee tracee;
    if (tid == held->tid) {
        safe_points_each_call(points, &held->registers, visit, context);
    } else if (tracee_seize(&tracee, points->target->pid, tid, 0) == 0) {
        tracee_interrupt(&tracee);
        if (tracee_wait_until_held(&tracee, clock_now_ns() + STOP_PATIENCE_NS))
            safe_points_each_call(points, &tracee.registers, visit, context);
        tracee_release(&tracee);
    }
}
